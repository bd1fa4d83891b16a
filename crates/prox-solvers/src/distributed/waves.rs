//! Many strengths in each pass.
//!
//! Each pass sends out a wave of scouts from the furthest one, and takes one Hessian, in the middle of that
//! wave. The earlier waves take their next steps in the same pass.

use std::collections::VecDeque;
use std::rc::Rc;

use prox_iterates::SparseVector;
use prox_losses::Detail;

use super::newton::ProximalNewton;
use super::point::Point;
use super::scout::Scout;
use crate::driver::{Budget, Fit, Meter, Solver, Stage, Stepper};
use crate::results::{Result, SolveError};

/// A wave reaches down to this share of its first strength. One Hessian serves well over such a range.
const REACH: f64 = 0.6;
/// The most strengths in a wave, which bounds the work that is lost if a path ends early.
const MAX_WAVE: usize = 16;
/// Scouts usually arrive in half as many steps. Newton's own are then the better use of a pass.
const MAX_STEPS: usize = 16;
/// No wave sets out while the Hessians of the others hold this many numbers: 64 MB.
const MAX_HELD: usize = 1 << 23;

pub struct Waves<'a> {
    newton: ProximalNewton<'a>,
    /// One for each stage from the next on.
    scouts: VecDeque<Scout>,
}

impl Solver for Waves<'_> {
    fn advance(
        &mut self,
        stages: &[Stage<'_>],
        i: usize,
        budget: &mut Budget<'_>,
    ) -> Result<Option<Fit>> {
        // Under a concave penalty, the solution depends on that at the strength before.
        let may_scout = self.newton.loss.shares_passes()
            && stages.len() > 1
            && stages[i].penalty().concavity() == 0.0;
        while may_scout && budget.interruption.is_none() && self.pass(&stages[i..], budget)? {}
        if budget.interruption.is_some() {
            return Ok(None);
        }
        let Some(scout) = self.scouts.pop_front() else {
            return self.newton.advance(stages, i, budget);
        };
        let own = self.newton.judge.assess(stages[i].penalty(), &self.newton.point, None);
        if scout.n_steps > 0 && scout.estimate.is_better_than(&own) {
            self.newton.take_over(scout.point, scout.before);
        }
        self.newton.resume(&stages[i], scout.n_steps, budget).map(Some)
    }

    fn gradient(&mut self) -> Vec<f64> {
        Stepper::gradient(&mut self.newton)
    }
}

impl<'a> Waves<'a> {
    pub fn new(newton: ProximalNewton<'a>) -> Self {
        Self { newton, scouts: VecDeque::new() }
    }

    /// Makes a pass and returns true, unless the scout of the first of `stages` has no use for one.
    fn pass(&mut self, stages: &[Stage<'_>], budget: &mut Budget<'_>) -> Result<bool> {
        let most = MAX_STEPS.min(budget.settings.max_iter / 2);
        let (mut proposals, mut place) = (Vec::new(), 0);
        let n_earlier = self.scouts.len();
        loop {
            if place == n_earlier {
                self.send_wave(stages, budget);
            }
            let Some(scout) = self.scouts.get(place) else { break };
            let propose = || scout.propose(&self.newton.judge, stages[place].penalty());
            match (scout.n_steps < most).then(propose).transpose()?.flatten() {
                Some(beta) => proposals.push((place, beta, Detail::Gradient)),
                None if place == 0 => {
                    self.scouts.truncate(n_earlier.max(1));
                    return Ok(false);
                }
                None => {}
            }
            place += 1;
        }
        let report = self.scouts[0].estimate.report(self.scouts[0].n_steps);
        if (Meter { budget, lambda: stages[0].lambda(), report }).iterate(None).is_err() {
            return Ok(false);
        }
        let middle = proposals.partition_point(|it| it.0 < n_earlier).midpoint(proposals.len());
        proposals.iter_mut().skip(middle).take(1).for_each(|it| it.2 = Detail::Hessian);

        let ProximalNewton { loss, judge, .. } = &self.newton;
        let found = loss.expand_all(&Vec::from_iter(proposals.iter().map(|it| (&*it.1, it.2))))?;
        if found.len() != proposals.len() {
            let (expected, found) = (proposals.len(), found.len());
            return Err(SolveError::Length { argument: "the list of expansions", expected, found });
        }
        let mut hessian = None;
        for ((place, beta, detail), at) in proposals.into_iter().zip(found) {
            let scout = &mut self.scouts[place];
            let there = Point::new(beta, at, detail, &scout.point.hessian)?;
            scout.arrive(judge, stages[place].penalty(), there);
            if detail == Detail::Hessian && !scout.has_failed {
                hessian = Some(scout.point.hessian.clone());
            }
        }
        if let Some(hessian) = hessian {
            self.scouts.range_mut(n_earlier..).for_each(|scout| scout.adopt(&hessian));
        }
        Ok(true)
    }

    /// Adds scouts for the next few of `stages`, unless the furthest point is no place to start from.
    fn send_wave(&mut self, stages: &[Stage<'_>], budget: &Budget<'_>) {
        let (newton, count) = (&self.newton, self.scouts.len());
        if let Some(last) = self.scouts.back() {
            let mut held = Vec::from_iter(self.scouts.iter().map(|scout| &scout.point.hessian));
            held.dedup_by(|a, b| Rc::ptr_eq(a, b));
            let point = SparseVector::from_dense(&last.point.beta);
            if last.has_failed
                || held.len() * last.point.hessian.len() >= MAX_HELD
                || stages[count - 1].is_last(&budget.settings, &point)
            {
                return;
            }
        }
        let start = self.scouts.back().map_or(&newton.point, |last| &last.point).clone();
        let least = stages.get(count).and_then(Stage::lambda).map(|first| REACH * first);
        let wave = stages[count..].iter().take(MAX_WAVE).take_while(|it| it.lambda() >= least);
        self.scouts.extend(wave.map(|it| Scout::new(&newton.judge, it.penalty(), start.clone())));
    }
}
