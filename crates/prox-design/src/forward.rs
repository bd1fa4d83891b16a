//! Trait methods that only pass on to an inner value.

/// Every method of `Design`, passed on to `self.0.design()`.
macro_rules! same_design_as_inner {
    () => {
        crate::forward::same_design_as_inner! {
            n_rows() -> usize;
            n_cols() -> usize;
            n_stored(columns: &[usize]) -> usize;
            is_sparse() -> bool;
            add_product(columns: &[usize], coefficients: &[f64], out: &mut [f64]);
            transpose_product(columns: &[usize], vectors: &[f64], out: &mut [f64]);
            gram(weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]);
            squared_norms(weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]);
            narrowest_piece(columns: &[usize]) -> Option<usize>;
            range(weights: &[f64], columns: &[usize]) -> [f64; 2];
            sparse_column(j: usize) -> Option<crate::SparseColumn<'_>>;
            fetch(columns: &[usize]);
            repacked() -> Option<crate::Repacked>;
            shifted(shifts: &[f64]) -> Box<dyn Design + '_>;
            swept(weights: Option<&[f64]>, rounding: Option<Rounding>) -> Box<dyn SweptColumns + '_>;
        }
    };
    ($($method:ident($($name:ident: $kind:ty),*) $(-> $result:ty)?;)+) => {$(
        fn $method(&self, $($name: $kind),*) $(-> $result)? {
            self.0.design().$method($($name),*)
        }
    )+};
}

/// The methods of `SweptColumns` that do not name columns, passed on to a view's `self.inner`.
macro_rules! same_changes_as_inner {
    () => {
        crate::forward::same_changes_as_inner! {
            change_len(&Self) -> usize;
            add_constant(&mut Self, step: f64, change: &mut [f64]);
            constant_product(&mut Self, change: &[f64]) -> f64;
            inner(&Self, a: &[f64], b: &[f64]) -> f64;
            expect(&mut Self, block: usize);
            hold(&mut Self, change: &[f64]);
            release(&mut Self, change: &mut [f64]);
            reweight(&mut Self, weights: &[f64]) -> bool;
        }
    };
    ($($method:ident($receiver:ty $(, $name:ident: $kind:ty)*) $(-> $result:ty)?;)+) => {$(
        fn $method(self: $receiver, $($name: $kind),*) $(-> $result)? {
            self.inner.$method($($name),*)
        }
    )+};
}

pub(crate) use {same_changes_as_inner, same_design_as_inner};
