//! A point with what a pass says of it, and the tests that need no further pass.

use std::rc::Rc;

use prox_core::BlockPenalty;
use prox_core::vector::gather;
use prox_iterates::WorkingSet;
use prox_losses::{Detail, Expansion};

use crate::certificate::{Assessment, Certifier, Evidence};
use crate::newton::iteration::Trial;
use crate::newton::pass::checked;
use crate::results::Result;
use crate::unpenalised::PseudoInverse;

/// One more step gains several digits, so a point gets it unless its error is below this fraction of `tol`.
const LAST_ERROR_FRACTION: f64 = 0.01;
/// Directions with less than this fraction of the largest curvature are lost in a summed Hessian.
const MIN_CURVATURE_RATIO: f64 = 1e-13;
/// A move whose square is below this fraction of the null loss could not show in an objective.
const MIN_SQUARED_MOVE: f64 = 1e-16;

#[derive(Clone)]
pub struct Expanded {
    /// In column order.
    pub beta: Vec<f64>,
    /// Without its Hessian.
    pub at: Expansion,
    /// Its own, or that of another point.
    pub hessian: Rc<[f64]>,
}

impl Expanded {
    /// Checks that `at` has the sizes which were asked for. `hessian` serves if it has none.
    pub fn new(beta: Vec<f64>, at: Expansion, detail: Detail, hessian: &Rc<[f64]>) -> Result<Self> {
        let mut at = checked(at, beta.len(), detail)?;
        let own = std::mem::take(&mut at.hessian);
        Ok(Self { beta, at, hessian: if own.is_empty() { hessian.clone() } else { own.into() } })
    }
}

/// The termination test, and what it needs of the unpenalised columns.
pub struct Termination {
    /// Of all columns.
    pub working_set: WorkingSet,
    pub certifier: Certifier,
}

impl Termination {
    /// The norm of a vector in column order, for normalised columns.
    pub fn length(&self, entry: impl Fn(usize) -> f64) -> f64 {
        let entries = self.working_set.columns().iter().map(|&j| entry(j));
        self.certifier.normalised_length(&self.working_set, entries)
    }

    pub fn penalty_at(&self, penalty: &dyn BlockPenalty, beta: &[f64]) -> f64 {
        self.working_set.penalty_at(penalty, &self.working_set.gather(beta))
    }

    /// Predictors are computed afresh in each pass, so the terms that they sum count too.
    fn rounding_scale(&self, point: &Expanded) -> f64 {
        point.at.rounding_scale.hypot(self.length(|j| point.beta[j]))
    }

    /// The certificate, given what the unpenalised columns could still gain. Without that, an estimate
    /// of it once they are minimised.
    pub fn assess(
        &self,
        penalty: &dyn BlockPenalty,
        point: &Expanded,
        free_excess: Option<f64>,
    ) -> Assessment {
        let mut gradient = self.working_set.gather(&point.at.gradient);
        if free_excess.is_none() {
            gradient[..self.working_set.n_free()].fill(0.0);
        }
        let evidence = Evidence {
            working_set: &self.working_set,
            beta: &self.working_set.gather(&point.beta),
            gradient: &gradient,
            loss: point.at.value,
            loss_gap: &|scale| Some(point.at.conjugate_gap(scale)),
            rounding_scale: Some(self.rounding_scale(point)),
            free_excess: free_excess.unwrap_or(0.0),
        };
        self.certifier.assess(penalty, evidence)
    }

    /// Whether only the unpenalised columns are left to minimise, by an `estimate` and the one `before`.
    pub fn is_due(&self, estimate: &Assessment, before: Option<&Assessment>) -> bool {
        let was_met = before.is_some_and(|at| at.certificate.is_some());
        let is_well_within = estimate.relative_error <= LAST_ERROR_FRACTION * self.certifier.tol;
        estimate.certificate.is_some() && (was_met || is_well_within)
    }

    /// The step from a point, which had the assessment `before`, `to` another.
    pub fn trial(
        &self,
        penalty: &dyn BlockPenalty,
        (from, before): (&Expanded, &Assessment),
        to: &Expanded,
    ) -> Trial {
        let moves = to.beta.iter().zip(&from.beta).map(|(new, old)| new - old);
        let slope: f64 = moves.zip(&from.at.gradient).map(|(moved, g)| moved * g).sum();
        let penalty = self.penalty_at(penalty, &to.beta);
        Trial {
            objective: to.at.value + penalty,
            ceiling: before.objective + before.rounding(),
            predicted: from.at.value + slope + penalty - before.objective,
        }
    }

    pub fn free_gradient(&self, point: &Expanded) -> Vec<f64> {
        gather(&point.at.gradient, self.working_set.free(), &mut Vec::new()).to_vec()
    }

    /// The block of a `hessian` on the unpenalised columns.
    pub fn free_block(&self, hessian: &[f64]) -> Vec<f64> {
        let (free, len) = (self.working_set.free(), self.certifier.norms.len());
        free.iter().flat_map(|j| free.iter().map(move |i| hessian[i + j * len])).collect()
    }

    pub fn free_inverse(&self, hessian: &[f64]) -> PseudoInverse {
        let block = self.free_block(hessian);
        PseudoInverse::above(MIN_CURVATURE_RATIO, &block, self.working_set.n_free())
    }

    /// `beta` after a step on the unpenalised columns.
    pub fn shifted(&self, beta: &[f64], step: &[f64]) -> Vec<f64> {
        let mut beta = beta.to_vec();
        self.working_set.free().iter().zip(step).for_each(|(&j, step)| beta[j] += step);
        beta
    }

    /// The squared norm of such a step, for normalised columns.
    pub fn free_square(&self, step: &[f64]) -> f64 {
        self.certifier.normalised_length(&self.working_set, step.iter().copied()).powi(2)
    }

    /// Whether such a step could do more than chase rounding errors.
    pub fn is_worth_a_move(&self, point: &Expanded, gradient: &[f64], step: &[f64]) -> bool {
        let (free, size) = (self.working_set.free(), self.rounding_scale(point));
        let is_flat = size.is_finite() && self.certifier.is_flat(free, gradient, size);
        !(is_flat && self.free_square(step) <= MIN_SQUARED_MOVE * self.certifier.null_loss)
    }
}
