use prox_core::BlockPenalty;
use prox_iterates::SparseVector;

use super::budget::{Budget, Meter};
use super::solver::{Fit, Solver, Stage};
use super::stall::Stall;
use crate::certificate::Assessment;
use crate::results::{Reason, Result};

/// A method that solves one stage at a time, by a step and a check.
pub trait Stepper {
    const STEPS_PER_CHECK: usize;
    /// Idle checks without progress before a tolerance counts as out of reach.
    const PATIENCE: usize;

    /// One iteration, or the reason why there can be none.
    fn step(&mut self, penalty: &dyn BlockPenalty) -> Result<Option<Reason>>;

    /// Assesses the latest point, and says whether rounding alone explains the latest step.
    fn check(&mut self, penalty: &dyn BlockPenalty) -> Result<(Assessment, bool)>;

    /// The stage's best point, from which the next stage starts.
    fn finish(
        &mut self,
        penalty: &dyn BlockPenalty,
        ended: Option<Reason>,
    ) -> Result<(SparseVector, Assessment)>;

    /// As [`Solver::gradient`].
    fn gradient(&mut self) -> Vec<f64>;

    /// Steps until a certificate, a limit or a stall, at a `stage` that has had some `iterations` already.
    fn resume(
        &mut self,
        stage: &Stage<'_>,
        iterations: usize,
        budget: &mut Budget<'_>,
    ) -> Result<Fit> {
        let (penalty, mut stall) = (stage.penalty(), Stall::new(Self::PATIENCE));
        let report = self.check(penalty)?.0.report(iterations);
        let (mut meter, mut ended) = (Meter { budget, lambda: stage.lambda(), report }, None);
        while meter.report.certificate.is_none() && ended.is_none() {
            for _ in 0..Self::STEPS_PER_CHECK {
                ended = ended.or_else(|| meter.iterate(None).err());
                if ended.is_none() {
                    ended = self.step(penalty)?;
                }
            }
            let (latest, is_idle) = self.check(penalty)?;
            meter.report = latest.report(meter.report.iterations);
            ended = ended.or(stall.record(latest.error, is_idle).then_some(Reason::Stalled));
        }
        let (point, assessment) = self.finish(penalty, ended)?;
        Ok(Fit::new(point, &assessment, meter.report.iterations, ended))
    }
}

impl<S: Stepper> Solver for S {
    fn advance(
        &mut self,
        stages: &[Stage<'_>],
        i: usize,
        budget: &mut Budget<'_>,
    ) -> Result<Option<Fit>> {
        if budget.interruption.is_some() {
            return Ok(None);
        }
        self.resume(&stages[i], 0, budget).map(Some)
    }

    fn gradient(&mut self) -> Vec<f64> {
        Stepper::gradient(self)
    }
}
