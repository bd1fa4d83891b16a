"""Rows that Dask keeps. It is imported only for such an X, since Dask is optional."""
