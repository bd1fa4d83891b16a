//! The lists of methods that wrappers in this crate pass on with [`prox_core::forward`].

/// Every method of `Design` but `genotypes`, for a thin shell around another design.
macro_rules! forward_design {
    ($self:ident => $inner:expr) => {
        prox_core::forward! { $self => $inner;
            fn n_rows(&Self) -> usize;
            fn n_cols(&Self) -> usize;
            fn add_product(&Self, columns: &[usize], coefficients: &[f64], out: &mut [f64]);
            fn transpose_product(&Self, columns: &[usize], vectors: &[f64], out: &mut [f64]);
            fn gram(&Self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]);
            fn shifted(&Self, shifts: &[f64]) -> Box<dyn crate::Design + '_>;
            fn hints(&Self, columns: &[usize]) -> crate::Hints;
            fn squared_norms(&Self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]);
            fn range(&Self, weights: &[f64], columns: &[usize]) -> [f64; 2];
            fn sparse_column(&Self, j: usize) -> Option<crate::SparseColumn<'_>>;
            fn fetch(&Self, columns: &[usize]);
            fn repacked(&Self) -> Option<crate::Repacked>;
            fn swept(&Self, weights: Option<&[f64]>, rounding: Option<crate::Rounding>)
                -> crate::SweptStore<'_>;
        }
    };
}

/// The methods of `SweptColumns` that name no columns, for a view whose store is `self.inner`.
macro_rules! forward_changes {
    () => {
        prox_core::forward! { self => self.inner;
            fn change_len(&Self) -> usize;
            fn add_constant(&mut Self, step: f64, change: &mut [f64]);
            fn constant_product(&mut Self, change: &[f64]) -> f64;
            fn inner(&Self, a: &[f64], b: &[f64]) -> f64;
            fn expect(&mut Self, block: usize);
            fn hold(&mut Self, change: &[f64]);
            fn release(&mut Self, change: &mut [f64]);
            fn reweight(&mut Self, weights: &[f64]) -> bool;
        }
    };
}

/// The methods of `Design` that are the same for each view whose columns are not columns of its matrix.
macro_rules! derived_columns {
    () => {
        fn shifted(&self, shifts: &[f64]) -> Box<dyn Design + '_> {
            shifted_by_ones(self, shifts)
        }

        fn range(&self, weights: &[f64], columns: &[usize]) -> [f64; 2] {
            crate::design::range_by_products(self, weights, columns)
        }

        prox_core::decline! {
            fn sparse_column(&Self, usize) -> Option<crate::SparseColumn<'_>>;
            fn genotypes(&Self) -> Vec<(usize, &dyn crate::GenotypeColumns)>;
            fn repacked(&Self) -> Option<crate::Repacked>;
        }
    };
}

pub(crate) use {derived_columns, forward_changes, forward_design};
