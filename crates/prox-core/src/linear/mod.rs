//! Linear operators, for terms such as `h(Lx)`.

mod closures;
mod differences;
mod sizes;
mod sparse;

pub use closures::FnOperator;
pub use differences::Differences;
pub use sizes::{rough_column_norms, rough_row_norms};
pub use sparse::SparseOperator;

/// A linear map `L`, known by its products. It needs no matrix.
///
/// Methods may panic on slices of the wrong length.
///
/// ```
/// use prox_core::LinearOperator;
///
/// /// The sum of three numbers.
/// struct Total;
///
/// impl LinearOperator for Total {
///     fn n_inputs(&self) -> usize {
///         3
///     }
///     fn n_outputs(&self) -> usize {
///         1
///     }
///     fn apply(&self, x: &[f64], out: &mut [f64]) {
///         out[0] = x.iter().sum();
///     }
///     fn adjoint(&self, y: &[f64], out: &mut [f64]) {
///         out.fill(y[0]);
///     }
/// }
///
/// assert_eq!(Total.image(&[1.0, 2.0, 3.0]), [6.0]);
/// ```
pub trait LinearOperator: Send + Sync {
    /// The length of `x`.
    fn n_inputs(&self) -> usize;

    /// The length of `Lx`.
    fn n_outputs(&self) -> usize;

    /// Overwrites `out` with `Lx`.
    fn apply(&self, x: &[f64], out: &mut [f64]);

    /// Overwrites `out` with `Lᵀy`.
    fn adjoint(&self, y: &[f64], out: &mut [f64]);

    /// The largest singular value, or a close bound above it. Otherwise a solver estimates it.
    fn norm(&self) -> Option<f64> {
        None
    }

    /// Its non-zero entries. With them, a solver may factorise where it would otherwise iterate.
    fn entries(&self) -> Option<SparseOperator> {
        None
    }

    /// `Lx`, as a new vector.
    fn image(&self, x: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; self.n_outputs()];
        self.apply(x, &mut out);
        out
    }

    /// `Lᵀy`, as a new vector.
    fn adjoint_image(&self, y: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; self.n_inputs()];
        self.adjoint(y, &mut out);
        out
    }
}

#[deny(clippy::missing_trait_methods)]
impl<L: LinearOperator + ?Sized> LinearOperator for &L {
    crate::forward! { self => **self;
        fn n_inputs(&Self) -> usize;
        fn n_outputs(&Self) -> usize;
        fn apply(&Self, x: &[f64], out: &mut [f64]);
        fn adjoint(&Self, y: &[f64], out: &mut [f64]);
        fn norm(&Self) -> Option<f64>;
        fn entries(&Self) -> Option<SparseOperator>;
        fn image(&Self, x: &[f64]) -> Vec<f64>;
        fn adjoint_image(&Self, y: &[f64]) -> Vec<f64>;
    }
}
