//! A small lasso from its Gram matrix: coordinate descent, with Newton steps on the signs where that crawls.

use prox_core::vector::{dot, norm_l1};
use prox_design::linalg::JitteredCholesky;

/// It is done once a pass gains this fraction of the first, or after so many.
const LAST_GAIN_RATIO: f64 = 1e-6;
const MAX_PASSES: usize = 1000;
/// A Newton step costs at least this many passes, or one for every so many coefficients.
const PASSES_PER_STEP: usize = 8;

/// Minimises `βᵀGβ/2 − ⟨target, β⟩ + λ‖β‖₁`, for a definite `G`. The less of the `variance` that leaves, the closer
/// the fit must be to keep `W` definite.
#[inline(always)]
pub fn minimise(gram: &[f64], target: &[f64], lambda: f64, variance: f64, beta: &mut [f64]) {
    let (len, mut first) = (beta.len(), None);
    for pass in 1..=MAX_PASSES {
        let mut gain = 0.0;
        for k in 0..len {
            let column = &gram[k * len..][..len];
            let correlation = target[k] - dot(column, beta) + column[k] * beta[k];
            let next = (correlation - correlation.clamp(-lambda, lambda)) / column[k];
            gain += column[k] * (next - std::mem::replace(&mut beta[k], next)).powi(2);
        }
        let noise = (len as f64 * f64::EPSILON).powi(2)
            * (0..len).map(|k| gram[k * (len + 1)] * beta[k].powi(2)).sum::<f64>();
        let left = (variance - dot(target, beta) + lambda * norm_l1(beta)).max(0.0);
        let enough = LAST_GAIN_RATIO * first.get_or_insert(gain).min(left * left / variance);
        if !(gain > noise.max(enough)) {
            return;
        } else if pass.is_multiple_of(PASSES_PER_STEP.max(len / PASSES_PER_STEP)) {
            while step_on_signs(gram, target, lambda, beta) {}
        }
    }
}

/// Goes to the minimiser with the present signs, or as far as the first that changes. Returns whether one did.
fn step_on_signs(gram: &[f64], target: &[f64], lambda: f64, beta: &mut [f64]) -> bool {
    let support = Vec::from_iter((0..beta.len()).filter(|&k| beta[k] != 0.0));
    let entry = |a: usize, b: usize| gram[support[a] + support[b] * target.len()];
    let factor = JitteredCholesky::new(support.len(), entry, 0.0);
    let Some(factor) = factor.filter(|factor| factor.jitter == 0.0) else { return false };
    let goal = factor
        .solve(&Vec::from_iter(support.iter().map(|&k| target[k] - lambda.copysign(beta[k]))));
    let reach =
        |own: f64, goal: f64| if own * goal < 0.0 { own / (own - goal) } else { f64::INFINITY };
    let length =
        support.iter().zip(&goal).map(|(&k, &goal)| reach(beta[k], goal)).fold(1.0, f64::min);
    for (&k, &goal) in support.iter().zip(&goal) {
        beta[k] =
            if reach(beta[k], goal) == length { 0.0 } else { beta[k] + length * (goal - beta[k]) };
    }
    length < 1.0
}
