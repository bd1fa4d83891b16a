//! Many strengths in each pass.
//!
//! Each pass starts speculative steps at a further batch of strengths, from the furthest point so far. It takes one
//! Hessian, in the middle of that batch. The earlier batches take their next steps in the same pass.

use std::collections::VecDeque;
use std::rc::Rc;

use prox_core::BlockPenalty;
use prox_iterates::SparseVector;
use prox_losses::{Detail, SummedLoss};

use super::expanded::Expanded;
use super::newton::DistributedNewton;
use super::speculation::Speculation;
use crate::certificate::Assessment;
use crate::driver::{Budget, Fit, Meter, Solver, Stage};
use crate::newton::any_penalty::AnyPenalty;
use crate::results::{Result, SolveError};

/// A batch reaches down to this fraction of its first strength. One Hessian serves well over such a range.
const MIN_BATCH_RATIO: f64 = 0.6;
/// The most strengths in a batch, which bounds the work that is lost if a path ends early.
const MAX_BATCH: usize = 16;
/// Speculative steps usually arrive in half as many steps. Newton's own are then the better use of a pass.
const MAX_STEPS: usize = 16;
/// No batch starts while the Hessians of the others hold this many numbers: 64 MB.
const MAX_HESSIAN_ENTRIES: usize = 1 << 23;

pub struct LookAhead<'a> {
    newton: DistributedNewton<'a>,
    /// One for each stage from the next on.
    speculations: VecDeque<Speculation>,
    /// Of the last stage's result.
    last: Assessment,
}

impl Solver for LookAhead<'_> {
    fn advance(
        &mut self,
        stages: &[Stage<'_>],
        i: usize,
        budget: &mut Budget<'_>,
    ) -> Result<Option<Fit>> {
        // Under a concave penalty, the solution depends on that at the strength before.
        let may_speculate = self.newton.loss.shares_passes()
            && stages.len() > 1
            && stages[i].penalty().concavity() == 0.0;
        while may_speculate && budget.interruption.is_none() && self.pass(&stages[i..], budget)? {}
        let Some(mut meter) = budget.begin(stages[i].lambda()) else { return Ok(None) };
        let (penalty, mut before) = (stages[i].penalty(), None);
        if let Some(speculation) = self.speculations.pop_front() {
            let own = self.newton.termination.assess(penalty, &self.newton.point, None);
            meter.report.iterations = speculation.n_steps;
            if speculation.n_steps > 0 && speculation.estimate.is_better_than(&own) {
                self.newton.take_over(speculation.point);
                before = speculation.before;
            }
        }
        let ended;
        (self.last, ended) = self.newton.solve(penalty, before, &mut meter)?;
        let point = SparseVector::from_dense(&self.newton.point.beta);
        Ok(Some(Fit::new(point, &self.last, meter.report.iterations, ended)))
    }

    fn gradient(&mut self) -> Vec<f64> {
        let DistributedNewton { point, termination, .. } = &self.newton;
        self.last
            .denoised(point.at.gradient.clone(), |columns| termination.certifier.norms_of(columns))
    }
}

impl<'a> LookAhead<'a> {
    pub fn new(
        loss: &'a dyn SummedLoss,
        inner: AnyPenalty<'a>,
        first: &dyn BlockPenalty,
        start: &[f64],
        tol: f64,
    ) -> Result<Self> {
        let newton = DistributedNewton::new(loss, inner, first, start, tol)?;
        Ok(Self { newton, speculations: VecDeque::new(), last: Assessment::unknown() })
    }

    /// Makes a pass and returns true, unless the speculation of the first of `stages` has no use for one.
    fn pass(&mut self, stages: &[Stage<'_>], budget: &mut Budget<'_>) -> Result<bool> {
        let most = MAX_STEPS.min(budget.settings.max_iter / 2);
        let (mut proposals, mut place) = (Vec::new(), 0);
        let n_earlier = self.speculations.len();
        loop {
            if place == n_earlier {
                self.start_batch(stages, budget);
            }
            let Some(speculation) = self.speculations.get(place) else { break };
            let propose = || speculation.propose(&self.newton, stages[place].penalty());
            match (speculation.n_steps < most).then(propose).transpose()?.flatten() {
                Some(beta) => proposals.push((place, beta, Detail::Gradient)),
                None if place == 0 => {
                    self.speculations.truncate(n_earlier.max(1));
                    return Ok(false);
                }
                None => {}
            }
            place += 1;
        }
        let report = self.speculations[0].estimate.report(self.speculations[0].n_steps);
        if (Meter { budget, lambda: stages[0].lambda(), report }).iterate(None).is_err() {
            return Ok(false);
        }
        let middle =
            proposals.partition_point(|proposal| proposal.0 < n_earlier).midpoint(proposals.len());
        if let Some((.., detail)) = proposals.get_mut(middle) {
            *detail = Detail::Hessian;
        }

        let DistributedNewton { loss, termination, .. } = &self.newton;
        let points = proposals.iter().map(|(_, beta, detail)| (&beta[..], *detail));
        let found = loss.expand_all(&Vec::from_iter(points))?;
        if found.len() != proposals.len() {
            let (expected, found) = (proposals.len(), found.len());
            return Err(SolveError::Length { argument: "the list of expansions", expected, found });
        }
        let mut hessian = None;
        for ((place, beta, detail), at) in proposals.into_iter().zip(found) {
            let speculation = &mut self.speculations[place];
            let there = Expanded::new(beta, at, detail, &speculation.point.hessian)?;
            speculation.arrive(termination, stages[place].penalty(), there);
            if detail == Detail::Hessian && !speculation.has_failed {
                hessian = Some(speculation.point.hessian.clone());
            }
        }
        if let Some(hessian) = hessian {
            self.speculations.range_mut(n_earlier..).for_each(|later| later.adopt(&hessian));
        }
        Ok(true)
    }

    /// Adds speculations for the next few of `stages`, unless the furthest point is no place to start from.
    fn start_batch(&mut self, stages: &[Stage<'_>], budget: &Budget<'_>) {
        let (newton, count) = (&self.newton, self.speculations.len());
        if let Some(last) = self.speculations.back() {
            let mut held = Vec::from_iter(self.speculations.iter().map(|own| &own.point.hessian));
            held.dedup_by(|a, b| Rc::ptr_eq(a, b));
            let point = SparseVector::from_dense(&last.point.beta);
            if last.has_failed
                || held.len() * last.point.hessian.len() >= MAX_HESSIAN_ENTRIES
                || stages[count - 1].is_last(&budget.settings, &point)
            {
                return;
            }
        }
        let start = self.speculations.back().map_or(&newton.point, |last| &last.point).clone();
        let least = stages.get(count).and_then(Stage::lambda).map(|first| MIN_BATCH_RATIO * first);
        let batch =
            stages[count..].iter().take(MAX_BATCH).take_while(|stage| stage.lambda() >= least);
        for stage in batch {
            let speculation = Speculation::new(&newton.termination, stage.penalty(), start.clone());
            self.speculations.push_back(speculation);
        }
    }
}
