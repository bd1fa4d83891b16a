//! The test of Boyd, Parikh, Chu, Peleato and Eckstein 2011, *Distributed optimization and statistical learning
//! via the alternating direction method of multipliers*, without its absolute tolerance, which has units.

use prox_core::vector::{distance, norm, norm_linf};

use super::composite::Composite;
use super::point::Point;
use crate::certificate::ROUNDING;
use crate::results::Residuals;

/// What a residual is measured against where its own terms vanish at the minimiser.
#[derive(Clone, Copy, Default)]
pub struct Yardsticks {
    /// The sum of the magnitudes of the objective's terms.
    pub objective: f64,
    /// The largest that this has been.
    pub largest_objective: f64,
    /// The norm of the loss's gradient at the start.
    pub gradient: f64,
}

/// Each is relative to the terms that it is the difference of, once their rounding errors are taken off.
pub fn residuals(problem: &Composite<'_>, at: &Point, sizes: Yardsticks) -> Residuals {
    let share = |error: f64, noise: f64, size: f64| {
        if error <= ROUNDING * noise { 0.0 } else { (error - ROUNDING * noise) / size }
    };
    let (length, mut primals) = (norm(&at.x), Vec::new());
    let (mut forces, mut noise) = (norm(&at.gradient), sizes.gradient);
    for (((term, pair), image), pull) in
        problem.terms.iter().zip(&at.pairs).zip(&at.images).zip(&at.pulls)
    {
        let (reach, z, y) = (term.norm() * length, norm(&pair.z), norm(&pair.y));
        // Where `Lx` vanishes, what counts is the residual's worth in the objective.
        let size = norm(image).max(z).max(reach.min(sizes.objective / y));
        primals.push(share(distance(image, &pair.z), reach + z + pair.step * y, size));
        forces = forces.max(norm(pull));
        noise += term.norm() * (y + z / pair.step);
    }
    let size = forces.max(sizes.gradient.min(sizes.objective / length));
    // Under a step that is too short to move `x`, rounding would hide any imbalance.
    let hidden = share(
        f64::EPSILON * noise * length * f64::from(sizes.objective > 0.0),
        0.0,
        sizes.largest_objective,
    );
    Residuals {
        primal: norm_linf(&primals),
        dual: share(norm(&at.imbalance), noise, size) + hidden,
    }
}
