use prox_core::vector::{is_zero, norm};
use prox_core::{BlockPenalty, Penalty, Separable, SmoothLoss};

use super::checker::{Checked, Checker, free_block};
use super::iteration::Iteration;
use crate::certificate::{Assessment, Certifier, has_dual};
use crate::free_block::MAX_FREE;
use crate::layout::Layout;
use crate::method::{Fit, Method, Run, Stage};
use crate::monitor::Monitor;
use crate::stall::Stall;
use crate::{Reason, SolveError, SparseVector};

const STEPS_PER_CHECK: usize = 10;
/// Checks without progress before a tolerance counts as out of reach.
const PATIENCE: usize = 100;
/// A step this short, beside the terms of the residual, may be all rounding error.
const IDLE: f64 = 16.0 * f64::EPSILON;

pub struct ByFista<'a>(pub &'a dyn SmoothLoss);

impl Method for ByFista<'_> {
    fn n_features(&self) -> usize {
        self.0.n_features()
    }

    fn run(
        &self,
        stages: &[Stage<'_>],
        start: SparseVector,
        monitor: &mut Monitor<'_, '_>,
    ) -> Result<Run, SolveError> {
        let (mut checker, mut iteration) =
            set_up(self.0, stages[0].penalty, start.to_vec(), monitor.settings.tol)?;
        let mut run = Run { fits: Vec::new(), gradient: Vec::new(), interruption: None };
        for &stage in stages {
            let (best, iterations, failure) = solve(&mut checker, &mut iteration, stage, monitor)?;
            let report = checker.certifier.report(&best.assessment, iterations);
            run.fits.push(Fit::new(
                SparseVector::from_dense(&best.beta),
                report,
                &best.assessment,
                failure,
            ));
            run.gradient = best
                .assessment
                .denoised(best.gradient, |columns| checker.certifier.norms_of(columns));
            iteration.beta = best.beta;
            monitor.finished += 1;
            run.interruption = failure.filter(|reason| reason.ends_the_run());
            let is_full =
                run.fits.last().is_some_and(|fit| stage.is_last(monitor.settings, &fit.point));
            if run.interruption.is_some() || is_full {
                break;
            }
        }
        Ok(run)
    }
}

fn solve(
    checker: &mut Checker<'_>,
    iteration: &mut Iteration<'_>,
    stage: Stage<'_>,
    monitor: &Monitor<'_, '_>,
) -> Result<(Checked, usize, Option<Reason>), SolveError> {
    iteration.restart();
    let mut best = checker.check(stage.penalty, iteration)?;
    let mut report = checker.certifier.report(&best.assessment, 0);
    let (mut stall, mut failure) = (Stall::new(PATIENCE), None);
    while best.assessment.certificate.is_none() && failure.is_none() {
        let steps = (0..STEPS_PER_CHECK).try_for_each(|_| {
            monitor.iterate(stage.lambda, &mut report)?;
            iteration.advance(stage.penalty)
        });
        let latest = checker.check(stage.penalty, iteration)?;
        let Assessment { error, magnitude, .. } = latest.assessment;
        let is_stalled = stall.record(error, !(iteration.step_length > IDLE * magnitude));
        failure = steps.err().or(is_stalled.then_some(Reason::Stalled));
        report = checker.certifier.report(&latest.assessment, report.iterations);
        if latest.assessment.is_better_than(&best.assessment) {
            best = latest;
        }
        iteration.relax();
    }
    Ok((best, report.iterations, failure))
}

fn set_up<'a>(
    loss: &'a dyn SmoothLoss,
    penalty: &dyn BlockPenalty,
    mut start: Vec<f64>,
    tol: f64,
) -> Result<(Checker<'a>, Iteration<'a>), SolveError> {
    let mut null = vec![0.0; start.len()];
    let mut gradient = null.clone();
    let mut null_loss = loss.value_and_gradient(&null, &mut gradient);
    if !(null_loss.is_finite() && gradient.iter().all(|g| g.is_finite())) {
        // Zero is outside the loss's domain, so the start gives the scale to measure against.
        null.clone_from(&start);
        null_loss = loss.value_and_gradient(&null, &mut gradient);
    }

    // For a loss that is not negative, this is a lower bound on the root of the curvature.
    let guess = norm(&gradient) / (2.0 * null_loss.abs()).sqrt();
    let guess = if guess.is_normal() { guess } else { 1.0 };
    let (layout, norms) = (Layout::all_columns(penalty), loss.column_norms());
    let is_factorised = norms.is_some() && (1..=MAX_FREE).contains(&layout.n_free());
    let free = is_factorised.then(|| free_block(loss, &null, layout.free())).flatten();
    let has_gap = has_dual(penalty)
        && (layout.n_free() == 0 || free.is_some())
        && loss.conjugate_gap(&null, null_loss, 1.0).is_some();
    let certifier = Certifier::new(tol, null_loss, norms.unwrap_or(vec![guess; start.len()]));

    // No relative test is met by only approaching a minimiser of zero.
    if is_zero(&gradient)
        || certifier.is_absurd(loss.value(&start), Separable(penalty).value(&start))
    {
        start.clone_from(&null);
    }
    let mut metric: Vec<f64> =
        (0..start.len()).map(|j| certifier.block_norm(&[j]).powi(2)).collect();
    for (k, _) in layout.members() {
        let columns = penalty.groups().group(k);
        let shared = certifier.block_norm(columns).powi(2);
        columns.iter().for_each(|&j| metric[j] = shared);
    }
    let mut checker = Checker { loss, layout, certifier, free };
    if !has_gap {
        checker.minimise_free(&mut null, &mut gradient)?;
        checker.certifier.use_kkt(penalty, &gradient);
    }
    Ok((checker, Iteration::new(loss, metric, 1.0, start)))
}
