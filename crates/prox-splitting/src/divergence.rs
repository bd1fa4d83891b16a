//! Signs that `x` is still on its way. Along `−ln t` the slope vanishes, so residuals alone would pass.

use prox_core::vector::{add_scaled, difference, dot};
use prox_solvers::certificate::{IMBALANCE_RESOLUTION, PEAK_FRACTION};

use crate::composite::Composite;
use crate::primal_dual::PrimalDual;
use crate::residuals::{ResidualScales, is_balanced_to_rounding};

/// Long enough to gain visibly along a logarithm, and short enough to cost little in the entries that are right.
const STRETCH: f64 = 0.01;

/// What the imbalance promises if each entry of `x` `moves` so far downhill.
fn promised(at: &PrimalDual, sizes: &ResidualScales, moves: impl IntoIterator<Item = f64>) -> f64 {
    let slopes = at.imbalance.iter().zip(&sizes.imbalances);
    let slopes = slopes.map(|(now, first)| (now.abs() - IMBALANCE_RESOLUTION * first).max(0.0));
    slopes.zip(moves).map(|(slope, moved)| slope * moved.abs()).sum()
}

/// What is to be gained if `x` moves as far again as it has since `earlier`.
pub fn gain_by_moving(at: &PrimalDual, sizes: &ResidualScales, earlier: &[f64]) -> f64 {
    promised(at, sizes, difference(&at.x, earlier))
}

/// The same for a move by a fraction of `x`, since a short step may be all that holds it back.
pub fn gain_by_stretching(
    problem: &Composite<'_>,
    at: &PrimalDual,
    sizes: &ResidualScales,
    objective: f64,
) -> f64 {
    let is_rounding = is_balanced_to_rounding(problem, at, sizes);
    let is_real =
        |j: usize| !is_rounding || at.imbalance[j].abs() > PEAK_FRACTION * sizes.imbalances[j];
    let moves = (0..at.x.len()).map(|j| if is_real(j) { STRETCH * at.x[j] } else { 0.0 });
    let longer = Vec::from_iter(at.x.iter().map(|x| x + STRETCH * x));
    promised(at, sizes, moves).max(objective - problem.value(&longer))
}

/// What a step along the entries of the imbalance that have not fallen does gain, if it is long enough to promise
/// `goal`. However faint a slope is beside the others, it gains much over a long way.
pub fn gain_by_descending(
    problem: &Composite<'_>,
    at: &PrimalDual,
    sizes: &ResidualScales,
    [objective, goal]: [f64; 2],
) -> f64 {
    let slopes = at.imbalance.iter().zip(&sizes.imbalances);
    let slopes =
        slopes.map(|(&now, first)| if now.abs() > PEAK_FRACTION * first { now } else { 0.0 });
    let (slopes, mut x) = (Vec::from_iter(slopes), at.x.clone());
    let step = goal / dot(&slopes, &slopes);
    if !step.is_normal() {
        return 0.0;
    }
    add_scaled(&mut x, -step, &slopes);
    objective - problem.value(&x)
}
