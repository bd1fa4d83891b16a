use prox_core::{BlockPenalty, multiple};
use prox_iterates::SparseVector;

use crate::certificate::Assessment;
use crate::driver::{Fit, smallest_strength_for_zero};
use crate::results::Reason;

/// How often a point may pass on its working set and fail on the same groups in the full check.
const MAX_DISAGREEMENTS: usize = 3;
/// How often a stalled point may be tried again with more groups.
const MAX_STALLS: usize = 30;
/// Continuation is for points with a larger relative error than this.
const MIN_CONTINUATION_ERROR: f64 = 0.5;
/// It aims this many times below the strength that would keep the point where it is, and at least
/// halves its multiple. A multiple below this is skipped.
const CONTINUATION_RATIO: f64 = 10.0;

/// The state of one strength.
#[derive(Default)]
pub struct StageState {
    pub point: SparseVector,
    pub iterations: usize,
    /// What ended the last attempt on the working set, if it did not succeed.
    pub ended: Option<Reason>,
    /// Whether the last attempt met the tolerance on the working set.
    pub seemed_done: bool,
    pub disagreements: usize,
    stalls: usize,
    /// Continuation: the multiple of the penalty that is being solved on the way to it.
    pub multiple: f64,
    /// The latest full check.
    pub checked: Option<Checked>,
    pub fit: Option<Fit>,
    /// The checked point with the least objective. Continuation may lead uphill.
    best: Option<(SparseVector, Assessment)>,
}

pub struct Checked {
    pub loss: f64,
    /// On all columns. It is dropped once nothing starts or is predicted from it.
    pub gradient: Vec<f64>,
    pub assessment: Assessment,
    /// Whether every group outside the working set is optimal at zero.
    pub is_complete: bool,
    /// Whether one that is not would make a notable difference.
    pub lacks_a_group: bool,
}

impl StageState {
    pub fn new(point: SparseVector) -> Self {
        Self { point, multiple: f64::INFINITY, ..Self::default() }
    }

    pub fn checked(&self) -> &Checked {
        self.checked.as_ref().expect("stages are checked before the next batch")
    }

    /// Takes the result of a full check.
    pub fn record(&mut self, point: SparseVector, checked: Checked) {
        let assessment = checked.assessment;
        let is_worse = |best: &Assessment| assessment.objective > best.objective + best.rounding();
        if !self.best.as_ref().is_some_and(|best| is_worse(&best.1)) {
            self.best = Some((point.clone(), assessment));
        }
        (self.point, self.checked) = (point, Some(checked));
    }

    /// Ends with the latest point if it has a certificate, and otherwise with the best.
    pub fn finish(&mut self, ended: Option<Reason>) {
        let latest = self.checked().assessment;
        let best = self.best.take().filter(|_| latest.certificate.is_none());
        let (point, assessment) = best.unwrap_or_else(|| (self.point.clone(), latest));
        self.fit = Some(Fit::new(point, &assessment, self.iterations, ended));
    }

    /// Chooses the next multiple of `penalty` to solve. Far below the strength that would keep the
    /// point where it is, sweeps pick up many wrong groups, and take long to drop them.
    pub fn choose_multiple(&mut self, penalty: &dyn BlockPenalty, is_joint: bool) {
        let Checked { gradient, assessment, .. } = self.checked();
        let mut overload = 0.0;
        if self.multiple > 1.0 && assessment.relative_error > MIN_CONTINUATION_ERROR {
            overload = if is_joint {
                // It is a norm, so its dual norm spares a bisection with a sort in every step.
                let descent =
                    Vec::from_iter(penalty.groups().group(0).iter().map(|&j| -gradient[j]));
                penalty.block_dual_scale(0, &descent).map_or(0.0, f64::recip)
            } else {
                smallest_strength_for_zero(multiple(penalty, 1.0).as_ref(), gradient).unwrap_or(0.0)
            };
        }
        let next = (overload / CONTINUATION_RATIO).min(self.multiple / 2.0);
        self.multiple = if next >= CONTINUATION_RATIO { next } else { 1.0 };
    }

    /// After a check: the reason to give up if it was not passed, or `None` to go on.
    pub fn verdict(&mut self, interruption: Option<Reason>) -> Option<Reason> {
        let Checked { is_complete, assessment, .. } = *self.checked();
        self.disagreements += usize::from(is_complete && self.seemed_done);
        match interruption.or(self.ended) {
            Some(Reason::Stalled)
                if !is_complete && assessment.objective.is_finite() && self.stalls < MAX_STALLS =>
            {
                self.stalls += 1;
                None
            }
            None if self.disagreements > MAX_DISAGREEMENTS => Some(Reason::Stalled),
            ended => ended,
        }
    }
}
