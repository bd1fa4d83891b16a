use super::budget::Meter;
use super::stall::Stall;
use crate::results::{Reason, Report, Result, Solution, SolveError};

/// What a method found at its latest point.
#[derive(Clone, Copy, Debug)]
pub struct Check {
    /// The objective, and the gap or the residual. The [`Meter`] counts the iterations.
    pub report: Report,
    /// Whether the method has reached its goal.
    pub is_done: bool,
    /// Whether rounding errors alone explain the latest step.
    pub is_idle: bool,
    /// The reason, if no further step can be taken.
    pub ended: Option<Reason>,
}

impl Check {
    /// For a method whose goal is a certificate.
    pub fn new(report: Report, is_idle: bool, ended: Option<Reason>) -> Self {
        Self { report, is_done: report.certificate.is_some(), is_idle, ended }
    }
}

/// The loop of every solver: step, check, and stop at the goal, a limit or a stall. Returns the reason for a
/// limit or a stall.
///
/// `step` takes one or more iterations, each allowed by the meter, and checks the point that they reach. It is told
/// whether a stall is suspected. A stall is `patience` idle steps since the gap or the KKT residual last fell.
pub fn iterate(
    meter: &mut Meter<'_, '_>,
    patience: usize,
    start: Check,
    mut step: impl FnMut(&mut Meter<'_, '_>, bool) -> Result<Check>,
) -> Result<Option<Reason>> {
    let (mut check, mut stall) = (start, Stall::new(patience));
    loop {
        meter.report = Report { iterations: meter.report.iterations, ..check.report };
        if check.is_done || check.ended.is_some() {
            return Ok(check.ended);
        }
        check = step(meter, stall.is_suspected())?;
        let error = check.report.gap.or(check.report.kkt_residual).unwrap_or(f64::INFINITY);
        if !check.is_done && stall.record(error, check.is_idle) {
            check.ended.get_or_insert(Reason::Stalled);
        }
    }
}

/// A solver's result: a solution if the report has a certificate, and otherwise the error for what `ended` the run.
pub fn conclude(
    coefficients: Vec<f64>,
    active_groups: Vec<usize>,
    multipliers: Vec<Vec<f64>>,
    report: Report,
    ended: Option<Reason>,
) -> Result<Solution> {
    let best = Solution { coefficients, active_groups, multipliers, report };
    if report.certificate.is_some() {
        return Ok(best);
    }
    Err(SolveError::NotConverged { reason: ended.unwrap_or(Reason::Stalled), best: Box::new(best) })
}
