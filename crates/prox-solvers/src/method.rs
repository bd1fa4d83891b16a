//! What the solvers share above their iterations: checks, grids and the shape of results.

use prox_core::{BlockPenalty, at_strength};

use crate::certificate::Assessment;
use crate::lambda_max::{HeldAtZero, smallest_strength_for_zero};
use crate::monitor::Monitor;
use crate::settings::Settings;
use crate::{
    Certificate, Grid, Path, PathPoint, Reason, Report, Solution, SolveError, SparseVector,
};

/// A penalty to solve for, and its strength if it is on a path.
#[derive(Clone, Copy)]
pub struct Stage<'p> {
    pub penalty: &'p dyn BlockPenalty,
    pub lambda: Option<f64>,
    /// Whether it is only on the way to one that was asked for.
    pub is_hidden: bool,
}

impl Stage<'_> {
    /// Whether a path ends here, at `point`.
    pub fn is_last(&self, settings: &Settings<'_>, point: &SparseVector) -> bool {
        !self.is_hidden && settings.is_full(self.penalty, point)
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
        mut report: Report,
        assessment: &Assessment,
        ended: Option<Reason>,
    ) -> Self {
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

pub struct Run {
    /// One for each stage reached.
    pub fits: Vec<Fit>,
    /// The loss's gradient at the last fit, or zeros if that is all rounding error.
    pub gradient: Vec<f64>,
    /// What cut the run short, if anything did.
    pub interruption: Option<Reason>,
}

/// A solver bound to a loss.
pub trait Method {
    fn n_features(&self) -> usize;

    /// Solves `stages` in turn. They are not empty, and agree on which groups are unpenalised.
    fn run(
        &self,
        stages: &[Stage<'_>],
        start: SparseVector,
        monitor: &mut Monitor<'_, '_>,
    ) -> Result<Run, SolveError>;
}

/// One call to a solver, with its arguments checked.
pub struct Call<'c, 'a> {
    method: &'c dyn Method,
    penalty: &'c dyn BlockPenalty,
    monitor: Monitor<'c, 'a>,
}

impl<'c, 'a> Call<'c, 'a> {
    pub fn new(
        method: &'c dyn Method,
        penalty: &'c dyn BlockPenalty,
        settings: &'c Settings<'a>,
    ) -> Result<Self, SolveError> {
        let (expected, found) = (method.n_features(), penalty.groups().n_features());
        if found != expected {
            return Err(SolveError::Length { argument: "the penalty", expected, found });
        }
        settings.check(expected)?;
        Ok(Self { method, penalty, monitor: Monitor::new(settings) })
    }

    fn zero(&self) -> SparseVector {
        SparseVector::from_entries(self.method.n_features(), [])
    }

    fn start(&self) -> SparseVector {
        self.monitor.settings.warm_start.as_deref().map_or(self.zero(), SparseVector::from_dense)
    }

    fn solution(&self, fit: &Fit) -> Result<Solution, SolveError> {
        let active_groups = fit.point.active_groups(self.penalty.groups());
        let best = Solution { coefficients: fit.point.to_vec(), active_groups, report: fit.report };
        match fit.failure {
            None => Ok(best),
            Some(reason) => Err(SolveError::NotConverged { reason, best: Box::new(best) }),
        }
    }

    pub fn solve(mut self) -> Result<Solution, SolveError> {
        let stage = Stage { penalty: self.penalty, lambda: None, is_hidden: false };
        let run = self.method.run(&[stage], self.start(), &mut self.monitor)?;
        self.solution(&run.fits[0])
    }

    /// `λ_max`, and the solution there.
    pub fn lambda_max(&mut self) -> Result<(f64, SparseVector), SolveError> {
        let unit = at_strength(self.penalty, 1.0);
        let stage = Stage { penalty: &HeldAtZero(unit.as_ref()), lambda: None, is_hidden: false };
        let Run { mut fits, gradient, .. } =
            self.method.run(&[stage], self.zero(), &mut self.monitor)?;
        self.monitor.finished = 0;
        let null_fit = fits.remove(0);
        self.solution(&null_fit)?;
        Ok((smallest_strength_for_zero(self.penalty, &gradient)?, null_fit.point))
    }

    pub fn path(mut self, grid: Grid) -> Result<Path, SolveError> {
        let mut start = self.start();
        let lambdas = grid.resolve(|| {
            let (lambda_max, null_fit) = self.lambda_max()?;
            start = null_fit;
            Ok(lambda_max)
        })?;
        let mut distinct = lambdas.clone();
        distinct.sort_by(|a, b| b.total_cmp(a));
        distinct.dedup();
        let asked = distinct.clone();
        let is_hidden = |lambda: f64| asked.binary_search_by(|at| lambda.total_cmp(at)).is_err();
        if self.penalty.concavity() > 0.0 && self.monitor.settings.warm_start.is_none() {
            distinct = with_way_down(self.lambda_max()?.0, &distinct);
        }

        // A long way down starts a new run, which finds its own way there. So does strength 0, at
        // which other groups are unpenalised.
        let (mut fits, mut interruption) = (Vec::<Fit>::new(), None);
        for part in distinct.chunk_by(|&last, &next| next > 1e-2 * last) {
            let penalties: Vec<_> = part.iter().map(|&at| at_strength(self.penalty, at)).collect();
            let stages = penalties.iter().zip(part);
            let stages = stages.map(|(g, &at)| Stage {
                penalty: g.as_ref(),
                lambda: Some(at),
                is_hidden: is_hidden(at),
            });
            let start = fits.last().map_or(&start, |fit| &fit.point).clone();
            let run = self.method.run(&stages.collect::<Vec<_>>(), start, &mut self.monitor)?;
            fits.extend(run.fits);
            interruption = run.interruption;
            let unit = at_strength(self.penalty, 1.0);
            if let Some(full) = fits.iter().zip(&distinct).position(|(fit, &at)| {
                !is_hidden(at) && self.monitor.settings.is_full(unit.as_ref(), &fit.point)
            }) {
                fits.truncate(full + 1);
                break;
            } else if interruption.is_some() {
                break;
            }
        }

        let in_given_order = lambdas.iter().filter_map(|&lambda| {
            let fit = fits.get(distinct.partition_point(|&larger| larger > lambda))?;
            let active_groups = fit.point.active_groups(self.penalty.groups());
            Some(PathPoint {
                lambda,
                coefficients: fit.point.clone(),
                active_groups,
                report: fit.report,
            })
        });
        let best = Path(in_given_order.collect());
        let certified = fits
            .iter()
            .zip(&distinct)
            .take_while(|&(fit, &at)| fit.failure.is_none() || is_hidden(at))
            .count();
        let reason = interruption.or(fits.get(certified).and_then(|fit| fit.failure));
        match reason.zip(distinct.get(certified)) {
            None => Ok(best),
            Some((reason, &lambda)) => Err(SolveError::PathNotConverged { reason, lambda, best }),
        }
    }
}

/// The descending `lambdas`, with more between them wherever a step from `top` on is long. Where a
/// penalty is not convex, the solution depends on the way to it.
fn with_way_down(top: f64, lambdas: &[f64]) -> Vec<f64> {
    const LONGEST: f64 = 0.8;
    let (mut all, mut last) = (Vec::new(), top);
    for &lambda in lambdas {
        while lambda > 0.0 && lambda < LONGEST * last && last > 1e-8 * top {
            last *= LONGEST;
            all.push(last);
        }
        all.push(lambda);
        last = last.min(lambda);
    }
    all
}
