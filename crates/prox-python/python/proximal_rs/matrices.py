"""Matrices that know their structure. Each can be the X of any fit or prediction."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._input import arrays, frames
from ._input.arrays import Floats, Structured, Table

#: The calls of a .bed file that are held as floats at a time, while rows are copied from it.
DECODED = 2**22
#: The code of a missing call in those copies, which is also bed-reader's.
MISSING = -127


class Genotypes(Structured):
    """Calls of one byte each, some of them missing, with a row for each sample.

    The array is used in place. Without missing calls, it can be X as it is.

    Parameters
    ----------
    calls : ndarray of int8
        In either memory order. It may be a memory map.
    missing : int
        The code of a missing call, such as -1 or -127. Every other value stands for itself.
    means : array-like, optional
        What a missing call of each marker stands for. By default it is the mean of the marker's
        other calls, or 0 if it has none. A model keeps those of its fit, and predicts with them.
    """

    def __init__(self, calls: NDArray[np.int8], missing: int, means: ArrayLike | None = None):
        calls = arrays.unmasked(calls, "calls")
        if not (isinstance(calls, np.ndarray) and calls.dtype == np.int8 and calls.ndim == 2):
            raise TypeError("calls must be a NumPy array of int8 with two dimensions")
        code = arrays.integer(missing, "missing", -128, 127)
        self._calls, self._missing, self._means = np.asarray(calls), code, _means(means)
        #: The file that they were copied from, which has their markers.
        self._file: BedFile | None = None

    @property
    def _form(self) -> tuple[Any, ...]:  # type: ignore[override]
        file = None if self._file is None else self._file._form[2]
        return "calls", self._calls.shape, self._calls, self._missing, file, self._means

    @property
    def _column_names(self) -> list[Hashable] | None:
        return None if self._file is None else self._file._column_names

    @property
    def means(self) -> Floats:
        """What a missing call of each marker stands for."""
        return _native.marker_means(self._form)

    def _take(self, rows: Any) -> Genotypes:
        return Genotypes(self._calls[rows], self._missing, self.means)._of(self._file)

    def _of(self, file: BedFile | None) -> Genotypes:
        self._file = file
        return self


class BedFile(Structured):
    """A PLINK 1 ``.bed`` file, mapped in place, with a row for each sample.

    An entry counts the first allele of the ``.bim`` file. The file must not change while in use.
    A model keeps the markers and their alleles, and finds them in another file by name.

    Parameters
    ----------
    path : str or path
        The ``.bed`` file. Its ``.fam`` and ``.bim`` files must be beside it.
    means : array-like, optional
        What a missing call of each marker stands for. By default it is the mean of the marker's
        other calls, or 0 if it has none. A model keeps those of its fit, and predicts with them.
    """

    def __init__(self, path: str | os.PathLike[str], means: ArrayLike | None = None):
        self._path, file = os.path.abspath(path), _native.BedFile(path)
        self._form = "bed", file.shape, file, _means(means)

    def __reduce__(self) -> tuple[Any, ...]:
        return BedFile, (self._path, self._form[-1])

    @property
    def _column_names(self) -> list[Hashable]:
        return list(self._form[2].marker_names())

    @property
    def means(self) -> Floats:
        """What a missing call of each marker stands for."""
        return _native.marker_means(self._form)

    def _take(self, rows: Any) -> Genotypes:
        (n_rows, n_columns), width = self.shape, max(1, DECODED // self.shape[0])
        coded = *self._form[:-1], np.full(n_columns, float(MISSING))
        rows = np.arange(n_rows)[rows]
        calls = np.empty((len(rows), n_columns), np.int8, order="F")
        for start in range(0, n_columns, width):
            stop = min(start + width, n_columns)
            calls[:, start:stop] = arrays.written_out(coded, start, stop)[rows]
        return Genotypes(calls, MISSING, self.means)._of(self)


def _means(means: ArrayLike | None) -> Floats | None:
    return arrays.optional(arrays.vector, means, "means")


class CategoricalMatrix(Structured):
    """The indicator columns of a factor, held as one code per row.

    Parameters
    ----------
    codes : array-like of int
        Each row's level, counted from 0, as pandas' ``cat.codes``. A -1 gives a row of zeros.
    n_levels : int
        The number of columns.
    """

    def __init__(self, codes: ArrayLike, n_levels: int):
        n_levels = arrays.integer(n_levels, "n_levels", 1, 2**28)
        if "categor" in str(getattr(codes, "dtype", "")).lower():
            raise TypeError("codes holds categories: pass their codes, as cat.codes gives them")
        codes = np.asarray(arrays.unmasked(codes, "codes"))
        if codes.ndim != 1 or codes.dtype.kind not in "iu":
            raise TypeError(f"codes must be a vector of integers, not {codes.dtype} {codes.shape}")
        narrow = np.require(codes, np.int32, ["C", "A"])
        if (row := arrays.first_true(narrow != codes)) is not None:
            raise ValueError(f"codes[{row}] is {codes[row]}, but there are {n_levels} levels")
        self._form = "codes", (len(codes), n_levels), narrow

    def _take(self, rows: Any) -> CategoricalMatrix:
        return CategoricalMatrix(self._form[2][rows], self.shape[1])


class SideBySide(Structured):
    """The columns of several matrices, each of which keeps its own storage.

    Parameters
    ----------
    parts : list
        Arrays, sparse matrices, and any of `CategoricalMatrix`, `Genotypes` and `BedFile`, all with
        the same rows. Floats that are stored by rows are copied, unless they are a memory map.
        A data frame of numbers keeps its columns' names, by which a model matches them.
    """

    def __init__(self, parts: Iterable[Table]):
        if hasattr(parts, "shape"):
            raise TypeError("parts must be a list of matrices, but it is one matrix")
        self._parts: list[Table] = []
        #: Those of each part that was a frame.
        self._labels: list[list[Hashable] | None] = []
        for part in parts:
            is_nested = isinstance(part, SideBySide)
            self._parts += part._parts if is_nested else [_by_columns(part)]
            self._labels += part._labels if is_nested else [frames.column_labels(part)]
            if self._index is None:
                self._index = arrays.row_labels(part)
        if not self._parts:
            raise ValueError("parts is empty")

    @property
    def _form(self) -> tuple[Any, ...]:  # type: ignore[override]
        return "parts", self.shape, [arrays.matrix(part) for part in self._parts]

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return self._parts[0].shape[0], sum(part.shape[1] for part in self._parts)

    @property
    def groups(self) -> NDArray[np.intp]:
        """A label for each column, for ``groups``: one for each factor and each other column."""
        sizes = [
            [part.shape[1]] if isinstance(part, CategoricalMatrix) else np.ones(part.shape[1], int)
            for part in self._parts
        ]
        every = np.concatenate(sizes)
        return np.repeat(np.arange(len(every)), every)

    @property
    def _column_names(self) -> list[Hashable] | None:
        names: list[Hashable] = []
        for part, labels in zip(self._parts, self._labels, strict=True):
            own = part._column_names if isinstance(part, Structured) else _named(labels)
            names += own or range(len(names), len(names) + part.shape[1])
        return None if names == list(range(len(names))) else names

    def _in_order_of(self, names: Sequence[Hashable]) -> SideBySide:
        given = [label for labels in self._labels for label in _named(labels) or []]
        places = {name: place for place, name in enumerate(names)}
        n_unnamed = sum(name == place for place, name in enumerate(names))
        if n_unnamed >= len(given) and not any(label in places for label in given):
            return self
        if strays := [label for label in given if label not in places]:
            raise ValueError(f"X has the column {strays[0]!r}, which was not in the fit")
        ordered = self._with(list(self._parts))
        for k, labels in enumerate(map(_named, self._labels)):
            if labels:
                order = np.argsort([places[label] for label in labels])
                ordered._parts[k] = self._parts[k][:, order]
                ordered._labels[k] = [labels[j] for j in order]
        if not np.all(
            np.diff([places[label] for part in ordered._labels for label in _named(part) or []]) > 0
        ):
            raise ValueError("the frames in X must come in the order that they had in the fit")
        return ordered

    def _take(self, rows: Any) -> SideBySide:
        return self._with([part[rows] for part in self._parts])

    def _with(self, parts: list[Table]) -> SideBySide:
        other = SideBySide(parts)
        other._labels = list(self._labels)
        return other


def _named(labels: list[Hashable] | None) -> list[Hashable] | None:
    """A frame's labels, unless they only count its columns, as those of other parts would too."""
    return None if labels is None or labels == list(range(len(labels))) else labels


def _by_columns(part: Table) -> Table:
    if isinstance(part, Structured | np.memmap) and part.ndim == 2:
        return part
    if sp.issparse(part):
        return sp.csc_array(part)
    x = arrays.matrix(part)
    if isinstance(x, tuple):  # A frame of sparse columns.
        return sp.csc_array((x[4], x[3], x[2]), x[1])
    return x if x.dtype == np.int8 else np.asfortranarray(x)
