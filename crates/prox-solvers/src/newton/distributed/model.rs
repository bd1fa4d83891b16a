use prox_core::BlockPenalty;
use prox_core::vector::add_scaled;
use prox_design::linalg::{JitteredCholesky, ROUNDING_JITTER};
use prox_losses::LeastSquaresLoss;

use super::expanded::Expanded;
use crate::driver::Settings;
use crate::newton::any_penalty::AnyPenalty;
use crate::results::Result;

/// Sweeps are cheap beside a pass, so the model is solved to rounding.
const TOL: f64 = 1e-14;
/// The model only steers, so the next step goes on where these sweeps end.
const MAX_SWEEPS: usize = 5000;

/// The minimiser of `gᵀδ + damping/2 · δᵀHδ + penalty(β + δ)`, or `beta` if `H` is not finite.
///
/// With `RᵀR = damping · H`, that is least squares on `R`, with the response `Rβ − R⁻ᵀg`.
pub fn minimise(
    inner: AnyPenalty<'_>,
    Expanded { beta, at, .. }: &Expanded,
    hessian: &[f64],
    damping: f64,
    penalty: &dyn BlockPenalty,
) -> Result<Vec<f64>> {
    let len = beta.len();
    let entry = |i: usize, j: usize| damping * hessian[i + j * len];
    let Some(cholesky) = JitteredCholesky::new(len, entry, ROUNDING_JITTER) else {
        return Ok(beta.to_vec());
    };
    let (root, mut y) = (cholesky.root(), cholesky.half_solve(&at.gradient));
    y.iter_mut().for_each(|y| *y = -*y);
    (0..len).for_each(|j| add_scaled(&mut y, beta[j], root.col_as_slice(j)));

    let (loss, settings) = (LeastSquaresLoss::new(&root, &y)?, Settings::new(TOL, MAX_SWEEPS));
    Ok(inner.minimise(&loss, penalty, None, beta, settings)?.0)
}
