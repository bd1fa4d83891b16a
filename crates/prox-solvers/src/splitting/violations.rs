//! Broken constraints, entry by entry. In a norm, one large entry would hide the others.

use prox_core::vector::{norm, norm_linf};

use super::composite::Composite;
use super::point::Point;
use super::residuals::{FALLEN, Yardsticks};
use crate::certificate::projection;

/// A violation must be within `tol` of this multiple of the largest residual that its entry has had. So one
/// that stays as it is never passes, however small the units.
const OF_PEAK: f64 = 100.0;

/// The largest violation of an entry of term `k`: in the caller's units, which an offset cannot inflate, or
/// beside that entry's peak.
pub fn violation(problem: &Composite<'_>, at: &Point, k: usize, sizes: &Yardsticks) -> f64 {
    let (term, image) = (&problem.terms[k], &at.images[k]);
    let nearest = projection(term.penalty, image);
    let noise = sizes.rounding * (term.norm() * norm(&at.x) + norm(&nearest));
    let share = |error: f64, size: f64| if error <= 0.0 { 0.0 } else { error / size };
    let shares = (0..term.len).map(|i| {
        let (error, peak) = ((image[i] - nearest[i]).abs(), sizes.peaks[k][i]);
        let excused = noise.min(FALLEN * peak) + sizes.rounding * image[i].abs();
        share(error - excused, sizes.unit(k, i))
            .max(share(error - noise, OF_PEAK * peak.max(error)))
    });
    norm_linf(&Vec::from_iter(shares))
}
