use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Mat, Par};
use prox_core::BlockPenalty;
use prox_core::vector::add_scaled;
use prox_design::kernels::vector_mut;
use prox_design::linalg::{cholesky, unit};
use prox_losses::{Expansion, LeastSquaresLoss};

use crate::{BlockCd, SolveError};

/// Sweeps are cheap beside a pass, so the model is solved to rounding.
const TOL: f64 = 1e-14;
/// The model only steers, so the next step goes on where these sweeps end.
const MAX_SWEEPS: usize = 5000;

/// The minimiser of `gᵀδ + damping/2 · δᵀHδ + penalty(β + δ)`, or `beta` if `H` is not finite.
///
/// With `RᵀR = damping · H`, that is least squares on `R`, with the response `Rβ − R⁻ᵀg`.
pub fn minimise(
    at: &Expansion,
    beta: &[f64],
    damping: f64,
    penalty: &dyn BlockPenalty,
) -> Result<Vec<f64>, SolveError> {
    let len = beta.len();
    let sizes: Vec<f64> = (0..len).map(|j| at.hessian[j * (len + 1)].max(0.0).sqrt()).collect();
    let units: Vec<f64> = at.hessian.iter().step_by(len + 1).map(|&square| unit(square)).collect();
    let factor = [1e-14, 1e-12, 1e-9, 1e-6].into_iter().find_map(|jitter| {
        cholesky(Mat::from_fn(len, len, |i, j| {
            if i == j { 1.0 + jitter } else { units[i] * at.hessian[i + j * len] * units[j] }
        }))
    });
    let Some(factor) = factor else { return Ok(beta.to_vec()) };

    let root = Mat::from_fn(len, len, |i, j| factor[(j, i)] * sizes[j] * damping.sqrt());
    let mut y: Vec<f64> = (0..len).map(|j| -at.gradient[j] * units[j] / damping.sqrt()).collect();
    solve_lower_triangular_in_place(factor.as_ref(), vector_mut(&mut y), Par::Seq);
    (0..len).for_each(|j| add_scaled(&mut y, beta[j], root.col_as_slice(j)));

    let solver = BlockCd::default().tol(TOL).max_iter(MAX_SWEEPS);
    match solver.warm_start(beta).solve(&LeastSquaresLoss::new(&root, &y)?, penalty) {
        Err(SolveError::NotConverged { best, .. }) => Ok(best.coefficients),
        result => Ok(result?.coefficients),
    }
}
