use prox_core::BlockPenalty;
use prox_iterates::SparseVector;

use super::budget::Budget;
use super::settings::Settings;
use crate::certificate::Assessment;
use crate::results::{Certificate, Reason, Report, Result};

/// A solver at work on some [stages](Stage), which agree on the groups that are unpenalised.
pub trait Solver {
    /// The fit at stage `i`. Stages are asked for in turn, and a solver may work ahead.
    /// `None` if the budget was interrupted before that stage was begun.
    fn advance(
        &mut self,
        stages: &[Stage<'_>],
        i: usize,
        budget: &mut Budget<'_>,
    ) -> Result<Option<Fit>>;

    /// The loss's gradient at the only stage's fit, or zeros if that is all rounding error.
    fn gradient(&mut self) -> Vec<f64>;
}

/// One problem for a solver: a penalty alone, or at one strength `lambda` of a path.
pub enum Stage<'p> {
    Alone(&'p dyn BlockPenalty),
    /// At one strength, which may be only on the way to one that was asked for.
    OnPath {
        penalty: Box<dyn BlockPenalty + 'p>,
        lambda: f64,
        is_asked_for: bool,
    },
}

impl Stage<'_> {
    pub fn penalty(&self) -> &dyn BlockPenalty {
        match self {
            Self::Alone(penalty) => *penalty,
            Self::OnPath { penalty, .. } => penalty.as_ref(),
        }
    }

    pub fn lambda(&self) -> Option<f64> {
        if let Self::OnPath { lambda, .. } = self { Some(*lambda) } else { None }
    }

    /// Whether `point` has so many groups that the path ends here.
    pub fn is_last(&self, settings: &Settings<'_>, point: &SparseVector) -> bool {
        let Self::OnPath { penalty, is_asked_for: true, .. } = self else { return false };
        settings.max_active_groups.is_some_and(|most| {
            if let Some(groups) = &settings.counted_groups {
                return point.active_groups(groups).len() >= most;
            }
            let active = point.active_groups(penalty.groups());
            active.into_iter().filter(|&k| !penalty.is_unpenalised(k)).count() >= most
        })
    }
}

/// The result at one stage.
pub struct Fit {
    pub point: SparseVector,
    pub report: Report,
    /// Set if and only if the report has no certificate.
    pub failure: Option<Reason>,
}

impl Fit {
    /// The verdict on a point at which work has ended, for the reason `ended` if it has no proof.
    pub fn new(
        point: SparseVector,
        assessment: &Assessment,
        iterations: usize,
        ended: Option<Reason>,
    ) -> Self {
        let mut report = assessment.report(iterations);
        if ended == Some(Reason::Stalled) && assessment.is_at_floor {
            report.certificate.get_or_insert(Certificate::RoundingFloor);
        }
        let reason = match ended {
            Some(Reason::Stalled) | None if !assessment.objective.is_finite() => Reason::NotFinite,
            _ => ended.unwrap_or(Reason::Stalled),
        };
        Self { point, report, failure: report.certificate.is_none().then_some(reason) }
    }
}
