//! Speculative BFGS steps at one strength, on a Hessian that was taken at a strength nearby.
//!
//! They only steer. They halt at the first difficulty, and `newton` goes on from there.

use std::rc::Rc;

use prox_core::BlockPenalty;
use prox_core::vector::{add_scaled, difference, dot};

use super::expanded::{Expanded, Termination};
use super::model;
use super::newton::DistributedNewton;
use crate::certificate::Assessment;

use crate::results::Result;

/// A step that found this much more or less curvature than it assumed shows rounding errors, or a
/// Hessian that no update can correct.
const CURVATURE_RATIOS: std::ops::Range<f64> = 0.1..10.0;

pub struct Speculation {
    pub point: Expanded,
    pub estimate: Assessment,
    /// The estimate before the latest step.
    pub before: Option<Assessment>,
    pub n_steps: usize,
    pub has_failed: bool,
    /// What BFGS adds to the point's Hessian: each vector times its transpose and its factor.
    corrections: Vec<(f64, Vec<f64>)>,
}

impl Speculation {
    pub fn new(termination: &Termination, penalty: &dyn BlockPenalty, point: Expanded) -> Self {
        let estimate = termination.assess(penalty, &point, None);
        Self { point, estimate, before: None, n_steps: 0, has_failed: false, corrections: vec![] }
    }

    /// Where it would go next, unless it has arrived or failed.
    pub fn propose(
        &self,
        newton: &DistributedNewton<'_>,
        penalty: &dyn BlockPenalty,
    ) -> Result<Option<Vec<f64>>> {
        let DistributedNewton { inner, termination, .. } = newton;
        if self.has_failed {
            return Ok(None);
        } else if !termination.is_due(&self.estimate, self.before.as_ref()) {
            return model::minimise(*inner, &self.point, &self.hessian(), 1.0, penalty).map(Some);
        }
        let gradient = termination.free_gradient(&self.point);
        if gradient.is_empty() {
            return Ok(None);
        }
        let mut step = vec![0.0; gradient.len()];
        termination.free_inverse(&self.hessian()).step(&gradient, &mut step);
        let goes_on = termination.is_worth_a_move(&self.point, &gradient, &step);
        Ok(goes_on.then(|| termination.shifted(&self.point.beta, &step)))
    }

    /// Moves to the point that it proposed, if that is better.
    pub fn arrive(
        &mut self,
        termination: &Termination,
        penalty: &dyn BlockPenalty,
        there: Expanded,
    ) {
        self.n_steps += 1;
        self.has_failed =
            !termination.trial(penalty, (&self.point, &self.estimate), &there).is_accepted();
        if !self.has_failed {
            self.correct(&there);
            self.before = Some(self.estimate);
            (self.estimate, self.point) = (termination.assess(penalty, &there, None), there);
        }
    }

    /// Takes a Hessian that is nearer than its own.
    pub fn adopt(&mut self, hessian: &Rc<[f64]>) {
        self.point.hessian = hessian.clone();
        self.corrections.clear();
    }

    fn hessian(&self) -> Vec<f64> {
        let mut hessian = self.point.hessian.to_vec();
        for (factor, vector) in &self.corrections {
            for (column, entry) in hessian.chunks_mut(vector.len()).zip(vector) {
                add_scaled(column, factor * entry, vector);
            }
        }
        hessian
    }

    /// Makes the Hessian agree with the change of the gradient on the way to `there`.
    fn correct(&mut self, there: &Expanded) {
        let step = difference(&there.beta, &self.point.beta);
        let found = difference(&there.at.gradient, &self.point.at.gradient);
        let assumed = Vec::from_iter(self.hessian().chunks(step.len()).map(|h| dot(h, &step)));
        let [plus, minus] = [&found, &assumed].map(|change| dot(change, &step).recip());
        if plus.is_normal() && CURVATURE_RATIOS.contains(&(minus / plus)) {
            self.corrections.extend([(plus, found), (-minus, assumed)]);
        }
    }
}
