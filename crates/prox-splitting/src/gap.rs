//! The duality gap of a sum. A dual point must balance: `∇f(x) + Σ Lᵀy = 0`. An iterate's does not quite, so
//! some part takes up what is left, and then all is scaled into the conjugates' domains.

use prox_core::vector::{add_scaled, dot, norm};
use prox_solvers::certificate::{DUAL_MARGINS, ROUNDING, TERM_ERROR};

use crate::composite::Composite;
use crate::primal_dual::PrimalDual;
use crate::values::Values;

/// The least gap that is finite, or the first within `enough`. `balanced` may hold other duals, which are meant
/// to balance as they are.
pub fn gap(
    problem: &Composite<'_>,
    at: &PrimalDual,
    values: &Values,
    balanced: Option<Vec<Vec<f64>>>,
    enough: f64,
) -> Option<f64> {
    if !values.broken.is_empty() {
        return None;
    }
    let duals = || Vec::from_iter(at.pairs.iter().map(|pair| &pair.y[..]));
    let gap_at = |duals: &[&[f64]], convexity: f64| gap_at(problem, at, values, duals, convexity);
    let convexity: f64 = problem.losses.iter().map(|loss| loss.strong_convexity()).sum();
    let by_loss = (convexity > 0.0).then(|| gap_at(&duals(), convexity)).flatten().into_iter();
    let plain = (0..at.pairs.len()).filter(|&k| problem.terms[k].operator.is_none());
    let by_penalties = plain.filter_map(|k| {
        // Not from the imbalance, in which a large dual of its own would have drowned the others.
        let mut own = Vec::from_iter(at.gradient.iter().map(|slope| -slope));
        for i in (0..at.pairs.len()).filter(|&i| i != k) {
            add_scaled(&mut own, -1.0, &at.adjoints[i]);
        }
        let mut duals = duals();
        duals[k] = &own;
        gap_at(&duals, 0.0)
    });
    let by_none = balanced.into_iter().filter_map(|duals| {
        let left = rounded_imbalance(problem, at, &duals)?;
        Some(gap_at(&Vec::from_iter(duals.iter().map(Vec::as_slice)), 0.0)? + left * norm(&at.x))
    });
    let mut least = None;
    for gap in by_loss.chain(by_penalties).chain(by_none) {
        if *least.insert(gap.min(least.unwrap_or(gap))) <= enough {
            break;
        }
    }
    least
}

/// The norm of the imbalance, if that is only rounding error.
fn rounded_imbalance(problem: &Composite<'_>, at: &PrimalDual, duals: &[Vec<f64>]) -> Option<f64> {
    let (mut left, mut size) = (at.gradient.clone(), norm(&at.gradient));
    for (k, (term, dual)) in problem.terms.iter().zip(duals).enumerate() {
        let (pair, image) = (&at.pairs[k], &at.images[k]);
        add_scaled(&mut left, 1.0, &term.adjoint_image(dual));
        size += term.norm() * (norm(dual) + norm(image).max(term.norm() * norm(&at.x)) / pair.step);
    }
    Some(norm(&left)).filter(|&left| left <= ROUNDING * size)
}

/// A sum of Fenchel–Young gaps. With a positive `convexity`, the loss takes up the imbalance.
fn gap_at(
    problem: &Composite<'_>,
    at: &PrimalDual,
    values: &Values,
    duals: &[&[f64]],
    convexity: f64,
) -> Option<f64> {
    let scales = problem.terms.iter().zip(duals).filter_map(|(term, y)| term.penalty.dual_scale(y));
    let feasible = Some(scales.fold(f64::INFINITY, f64::min)).filter(|&scale| scale > 0.0)?;
    let mut scales = DUAL_MARGINS.map(|margin| (feasible * (1.0 - margin)).min(1.0)).to_vec();
    scales.dedup();
    scales.into_iter().find_map(|scale| {
        let mut gap = 0.0;
        for (k, (term, dual)) in problem.terms.iter().zip(duals).enumerate() {
            let y = Vec::from_iter(dual.iter().map(|y| scale * y));
            let conjugate = term.penalty.conjugate(&y).filter(|value| value.is_finite())?;
            // Only rounding, or a wrong conjugate, can make a term negative.
            gap += (values.penalties[k] + conjugate - dot(&y, &at.images[k])).abs();
        }
        let losses = problem.losses.iter().zip(&values.losses);
        let of_losses = if convexity > 0.0 {
            // The slope that the loss must have is off by the imbalance, and by what scaling takes.
            (norm(&at.imbalance) + (1.0 - scale) * norm(&at.gradient)).powi(2) / (2.0 * convexity)
        } else if scale < 1.0 {
            losses.map(|(loss, &f)| loss.conjugate_gap(&at.x, f, scale)).sum::<Option<f64>>()?
        } else {
            0.0
        };
        Some(gap + of_losses.abs() + TERM_ERROR * values.magnitude).filter(|gap| gap.is_finite())
    })
}
