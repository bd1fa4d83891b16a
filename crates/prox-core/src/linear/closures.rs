use super::LinearOperator;

/// A [`LinearOperator`] made of two closures, each of which overwrites its second argument.
///
/// ```
/// use prox_core::{FnOperator, LinearOperator};
///
/// let total = FnOperator::new(1, 3, |x, out| out[0] = x.iter().sum(), |y, out| out.fill(y[0]));
/// assert_eq!(total.adjoint_image(&[2.0]), [2.0; 3]);
/// ```
#[derive(Clone)]
pub struct FnOperator<A, B> {
    shape: [usize; 2],
    apply: A,
    adjoint: B,
}

impl<A: Fn(&[f64], &mut [f64]), B: Fn(&[f64], &mut [f64])> FnOperator<A, B> {
    /// An operator with the shape of an `n_outputs × n_inputs` matrix.
    pub fn new(n_outputs: usize, n_inputs: usize, apply: A, adjoint: B) -> Self {
        Self { shape: [n_outputs, n_inputs], apply, adjoint }
    }
}

impl<A, B> LinearOperator for FnOperator<A, B>
where
    A: Fn(&[f64], &mut [f64]) + Send + Sync,
    B: Fn(&[f64], &mut [f64]) + Send + Sync,
{
    fn n_inputs(&self) -> usize {
        self.shape[1]
    }

    fn n_outputs(&self) -> usize {
        self.shape[0]
    }

    fn apply(&self, x: &[f64], out: &mut [f64]) {
        (self.apply)(x, out);
    }

    fn adjoint(&self, y: &[f64], out: &mut [f64]) {
        (self.adjoint)(y, out);
    }
}
