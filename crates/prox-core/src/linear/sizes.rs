use super::LinearOperator;

/// Each estimate is then within a factor of two, nearly always.
const TRIALS: u64 = 16;

/// The norm of each row of an operator, to about a factor of two, from a few products with fixed random vectors.
///
/// ```
/// use prox_core::{SparseOperator, rough_row_norms};
///
/// let norms = rough_row_norms(&SparseOperator::new(2, 2, [(0, 0, 1e6), (1, 1, 1.0)])?);
/// assert!((0.5e6..2e6).contains(&norms[0]) && (0.5..2.0).contains(&norms[1]));
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub fn rough_row_norms(operator: &dyn LinearOperator) -> Vec<f64> {
    rough_norms(operator.n_inputs(), operator.n_outputs(), |x, out| operator.apply(x, out))
}

/// The same for its columns.
pub fn rough_column_norms(operator: &dyn LinearOperator) -> Vec<f64> {
    rough_norms(operator.n_outputs(), operator.n_inputs(), |y, out| operator.adjoint(y, out))
}

fn rough_norms(n_inputs: usize, n_outputs: usize, apply: impl Fn(&[f64], &mut [f64])) -> Vec<f64> {
    // Knuth's linear congruential generator, scaled to a variance of 1.
    let mut state = 1u64;
    let mut draw = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        f64::from((state >> 32) as i32) * (3f64.sqrt() / f64::from(i32::MAX))
    };
    let (mut squares, mut x, mut out) =
        (vec![0.0; n_outputs], vec![0.0; n_inputs], vec![0.0; n_outputs]);
    for _ in 0..TRIALS {
        x.fill_with(&mut draw);
        apply(&x, &mut out);
        squares.iter_mut().zip(&out).for_each(|(square, out)| *square += out * out);
    }
    squares.iter().map(|square| (square / TRIALS as f64).sqrt()).collect()
}
