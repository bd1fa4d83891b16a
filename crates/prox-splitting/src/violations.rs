//! Broken constraints, entry by entry. In a norm, one large entry would hide the others.

use prox_core::vector::{norm, norm_linf};
use prox_solvers::certificate::{PEAK_FRACTION, projection};

use crate::composite::Composite;
use crate::primal_dual::PrimalDual;
use crate::residuals::ResidualScales;

/// A violation must be within `tol` of this multiple of the largest residual that its entry has had. So one
/// that stays as it is never passes, however small the units.
const PEAK_MULTIPLE: f64 = 100.0;

/// The largest violation of an entry of term `k`: in the caller's units, which an offset cannot inflate, or
/// beside that entry's peak.
pub fn violation(
    problem: &Composite<'_>,
    at: &PrimalDual,
    k: usize,
    sizes: &ResidualScales,
) -> f64 {
    let (term, image) = (&problem.terms[k], &at.images[k]);
    let nearest = projection(term.penalty, image);
    let noise = sizes.rounding * (term.norm() * norm(&at.x) + norm(&nearest));
    let relative = |error: f64, size: f64| if error <= 0.0 { 0.0 } else { error / size };
    let ratios = (0..term.len).map(|i| {
        let (error, peak) = ((image[i] - nearest[i]).abs(), sizes.peaks[k][i]);
        let excused = noise.min(PEAK_FRACTION * peak) + sizes.rounding * image[i].abs();
        relative(error - excused, sizes.unit(k, i))
            .max(relative(error - noise, PEAK_MULTIPLE * peak.max(error)))
    });
    norm_linf(&Vec::from_iter(ratios))
}
