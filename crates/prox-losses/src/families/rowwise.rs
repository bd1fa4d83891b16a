//! Vectorised loops for families whose rows do not interact.

use prox_core::Rows;
use prox_core::vector::{dot, sum};
use prox_design::vectorised;

use super::elementary::divergence;

/// The terms of this many rows stay in the nearest cache until they are summed.
const PIECE: usize = 512;

/// Implements `Family::evaluate` from one row's value and two derivatives, given as `|family, y, eta| [..]`.
macro_rules! evaluate_by_row {
    (|$family:pat_param, $y:ident, $eta:ident| $row:expr) => {
        fn evaluate(&self, rows: Rows, eta: &[f64], first: &mut [f64], second: &mut [f64]) -> f64 {
            let $family = *self;
            rowwise::evaluate(
                rows,
                eta,
                first,
                second,
                #[inline(always)]
                move |$y, $eta| $row,
            )
        }
    };
}

/// Implements `Family::conjugate_gap` from one row's term, given as `|family, y, eta, scale| term`.
macro_rules! conjugate_gap_by_row {
    (|$family:pat_param, $y:ident, $eta:ident, $scale:ident| $term:expr) => {
        fn conjugate_gap(&self, rows: Rows, eta: &[f64], $scale: f64) -> Option<f64> {
            let $family = *self;
            Some(rowwise::total(
                rows,
                eta,
                #[inline(always)]
                move |$y, $eta| $term,
            ))
        }
    };
}
pub(super) use {conjugate_gap_by_row, evaluate_by_row};

/// `Family::evaluate`, from the value and the two derivatives that `at(y, η)` gives at weight 1.
#[inline(always)]
pub fn evaluate(
    rows: Rows<'_>,
    eta: &[f64],
    gradient: &mut [f64],
    curvature: &mut [f64],
    at: impl Fn(f64, f64) -> [f64; 3] + Copy,
) -> f64 {
    vectorised!(|| {
        // A copy of what `at` has captured, which the compiler then knows that no store changes.
        let (at, mut total, mut terms) = (at, 0.0, [0.0; PIECE]);
        for start in (0..eta.len()).step_by(PIECE) {
            let len = PIECE.min(eta.len() - start);
            let [y, weights, eta] = [rows.y, rows.weights, eta].map(|all| &all[start..][..len]);
            let (gradient, curvature) =
                (&mut gradient[start..][..len], &mut curvature[start..][..len]);
            for i in 0..len {
                let ([value, first, second], w) = (at(y[i], eta[i]), weights[i]);
                (terms[i], gradient[i], curvature[i]) = (w * value, w * first, w * second);
            }
            total += sum(&terms[..len]);
        }
        total
    })
}

/// `Σ wᵢ term(yᵢ, ηᵢ)`.
#[inline(always)]
pub fn total(rows: Rows<'_>, eta: &[f64], term: impl Fn(f64, f64) -> f64 + Copy) -> f64 {
    vectorised!(|| {
        let (term, mut total, mut terms) = (term, 0.0, [0.0; PIECE]);
        for ((y, weights), eta) in
            rows.y.chunks(PIECE).zip(rows.weights.chunks(PIECE)).zip(eta.chunks(PIECE))
        {
            for (((out, &y), weight), &eta) in terms.iter_mut().zip(y).zip(weights).zip(eta) {
                *out = weight * term(y, eta);
            }
            total += sum(&terms[..eta.len()]);
        }
        total
    })
}

/// `Σ wᵢ (divergence(m, ln m, δ) + rest)`, where `parts(yᵢ, ηᵢ)` gives those four. In one loop, that would be
/// too long for the compiler to vectorise.
#[inline(always)]
pub fn total_divergence(rows: Rows<'_>, eta: &[f64], parts: impl Fn(f64, f64) -> [f64; 4]) -> f64 {
    vectorised!(|| {
        let (mut total, [mut m, mut ln_m, mut delta, mut terms]) = (0.0, [[0.0; PIECE]; 4]);
        for start in (0..eta.len()).step_by(PIECE) {
            let len = PIECE.min(eta.len() - start);
            let (y, eta) = (&rows.y[start..][..len], &eta[start..][..len]);
            for i in 0..len {
                [m[i], ln_m[i], delta[i], terms[i]] = parts(y[i], eta[i]);
            }
            for i in 0..len {
                terms[i] += divergence(m[i], ln_m[i], delta[i]);
            }
            total += dot(&terms[..len], &rows.weights[start..][..len]);
        }
        total
    })
}
