//! Friedman, Hastie and Tibshirani 2008, *Sparse inverse covariance estimation with the graphical lasso*: a lasso
//! for each column of the dual variable `W`, which is the estimate of the covariance.

mod lasso;

use faer::MatRef;
use prox_core::vector::{add_scaled, dot, scatter};
use prox_design::Kernels;
use prox_design::linalg::{eigen, ln_det};
use prox_solvers::certificate::TERM_ERROR;
use prox_solvers::driver::{
    Budget, Check, DEFAULT_TOL, Settings, conclude, impl_settings, iterate,
};
use prox_solvers::{Certificate, Report, Solution, SolveError};

use crate::Result;

const DEFAULT_MAX_SWEEPS: usize = 10_000;
/// Sweeps without progress before a tolerance counts as out of reach.
const PATIENCE: usize = 100;
/// How far the entries of a covariance may be from symmetric, or beyond a correlation of 1.
const INPUT_TOL: f64 = 1e-10;

/// The sparse inverse of a covariance matrix `S`:
///
/// ```text
/// minimise  ⟨S, Θ⟩ − ln det Θ + λ Σ |Θᵢⱼ|,  where the sum leaves out the diagonal
/// ```
///
/// It stops once the duality gap is `tol` times the number of variables, which is the scale of the objective in any
/// units. For another penalty on `Θ`, give [`Admm`](crate::Admm) a tilted [`LogDet`](prox_core::LogDet). The defaults
/// are a `tol` of 1e-8 and 10,000 sweeps. A warm start is not used.
///
/// ```
/// let precision = prox_splitting::GraphicalLasso::default().solve(&[1.0, 0.8, 0.8, 1.0], 0.3)?.coefficients;
/// assert!((precision[1] + 0.5 / 0.75).abs() < 1e-9);
/// # Ok::<(), prox_solvers::SolveError>(())
/// ```
#[derive(Clone, Debug)]
pub struct GraphicalLasso<'a> {
    settings: Settings<'a>,
}

impl_settings!(GraphicalLasso, DEFAULT_TOL, DEFAULT_MAX_SWEEPS, without paths);

impl GraphicalLasso<'_> {
    /// `Θ`, column by column as `covariance` is, at a finite `lambda > 0`.
    pub fn solve(&self, covariance: &[f64], lambda: f64) -> Result<Solution> {
        self.settings.check(covariance.len())?;
        let mut state = State::new(covariance, lambda)?;
        let enough = self.settings.tol * state.len as f64;
        let (mut best, mut bound) = (state.estimate(enough), f64::NEG_INFINITY);
        let mut budget = Budget::new(self.settings.clone());
        let (mut meter, start) = (budget.meter(None), Check::new(best.report, false, None));
        let ended = iterate(&mut meter, PATIENCE, start, |meter, _| {
            if let Err(reason) = meter.iterate(None) {
                return Ok(Check::new(best.report, false, Some(reason)));
            }
            Kernels::default().vectorised(|| (0..state.len).for_each(|j| state.update(j)));
            let latest = state.estimate(enough);
            let check = Check::new(latest.report, !(latest.dual_ln_det > bound), None);
            bound = latest.dual_ln_det;
            // Far from the minimiser, the columns need not make up a definite matrix.
            if latest.report.gap < best.report.gap {
                best = latest;
            }
            Ok(check)
        })?;
        let report = Report { iterations: meter.report.iterations, ..best.report };
        conclude(best.precision, vec![0], Vec::new(), report, ended)
    }
}

struct Estimate {
    precision: Vec<f64>,
    report: Report,
    /// `ln det W`, which every sweep raises.
    dual_ln_det: f64,
}

struct State<'s> {
    covariance: &'s [f64],
    lambda: f64,
    len: usize,
    /// `W`, which stays positive definite and within `λ` of `S`.
    dual: Vec<f64>,
    /// Each variable's coefficients on the others.
    regressions: Vec<f64>,
}

impl<'s> State<'s> {
    fn new(covariance: &'s [f64], lambda: f64) -> Result<Self> {
        let (len, argument) = (covariance.len().isqrt(), "covariance");
        if !(lambda > 0.0 && lambda.is_finite()) {
            let allowed = "finite and above 0";
            return Err(SolveError::Setting { argument: "lambda", value: lambda, allowed });
        } else if len == 0 || len * len != covariance.len() {
            let (argument, value) = ("the length of covariance", covariance.len() as f64);
            return Err(SolveError::Setting { argument, value, allowed: "a square above 0" });
        }
        let spreads =
            Vec::from_iter(covariance.iter().step_by(len + 1).map(|square| square.sqrt()));
        let (above_diagonal, mut largest) =
            ((0..len).flat_map(|j| (0..j).map(move |i| (i, j))), lambda);
        for (i, j) in (0..len).map(|j| (j, j)).chain(above_diagonal) {
            let (index, most) = (i + j * len, spreads[i] * spreads[j]);
            let value = covariance[index];
            if !(most.is_normal()
                && value.abs() <= most * (1.0 + INPUT_TOL)
                && (value - covariance[j + i * len]).abs() <= INPUT_TOL * most)
            {
                let allowed = "a positive variance, or a covariance that its variances allow and that equals its mirror image";
                return Err(SolveError::Entry { argument, index, value, allowed });
            }
            if i != j {
                largest = largest.max(value.abs());
            }
        }
        let mut dual =
            Vec::from_iter(covariance.iter().map(|entry| entry * (1.0 - lambda / largest)));
        (0..len).for_each(|j| dual[j * (len + 1)] = covariance[j * (len + 1)]);
        let start = MatRef::from_column_major_slice(&dual, len, len);
        if ln_det(start.to_owned()).is_none() {
            let value = eigen(MatRef::from_column_major_slice(covariance, len, len))
                .map_or(f64::NAN, |(values, _)| values[0]);
            let allowed = "at least 0, and not lost in rounding beside lambda";
            let argument = "the least eigenvalue of covariance";
            return Err(SolveError::Setting { argument, value, allowed });
        }
        Ok(Self { covariance, lambda, len, dual, regressions: vec![0.0; len * len] })
    }

    /// Solves the lasso of variable `j`, and makes its fitted values row and column `j` of `W`.
    #[inline(always)]
    fn update(&mut self, j: usize) {
        let Self { len, lambda, ref mut dual, .. } = *self;
        let target = &self.covariance[j * len..][..len];
        let beta = &mut self.regressions[j * len..][..len];
        let mut active = Vec::from_iter((0..len).filter(|&k| beta[k] != 0.0));
        let mut fitted = vec![0.0; len];
        loop {
            let places = active.iter().flat_map(|&k| active.iter().map(move |&i| i + k * len));
            let gram = Vec::from_iter(places.map(|t| dual[t]));
            let on_active = |all: &[f64]| Vec::from_iter(active.iter().map(|&k| all[k]));
            let mut own = on_active(beta);
            lasso::minimise(&gram, &on_active(target), lambda, target[j], &mut own);
            scatter(&own, &active, beta);
            fitted.fill(0.0);
            for &k in active.iter().filter(|&&k| beta[k] != 0.0) {
                add_scaled(&mut fitted, beta[k], &dual[k * len..][..len]);
            }
            let is_new = |&k: &usize| {
                (target[k] - fitted[k]).abs() > lambda && k != j && !active.contains(&k)
            };
            let new = Vec::from_iter((0..len).filter(is_new));
            if new.is_empty() {
                break;
            }
            active.extend(new);
        }
        for k in (0..len).filter(|&k| k != j) {
            let entry = fitted[k].clamp(target[k] - lambda, target[k] + lambda);
            (dual[k + j * len], dual[j + k * len]) = (entry, entry);
        }
    }

    /// The estimate is certified if its gap is at most `enough`.
    fn estimate(&self, enough: f64) -> Estimate {
        let Self { len, lambda, dual, regressions, .. } = self;
        let columns = || dual.chunks(*len).zip(regressions.chunks(*len)).enumerate();
        let diagonal =
            Vec::from_iter(columns().map(|(j, (dual, beta))| (dual[j] - dot(dual, beta)).recip()));
        let (mut precision, mut edges) = (vec![0.0; len * len], 0.0);
        for (j, (_, beta)) in columns() {
            precision[j * (len + 1)] = diagonal[j];
            // An edge needs both of its ends.
            for i in (0..j).filter(|&i| beta[i] != 0.0 && regressions[j + i * len] != 0.0) {
                let entry =
                    -(beta[i] * diagonal[j]).midpoint(regressions[j + i * len] * diagonal[i]);
                (precision[i + j * len], precision[j + i * len], edges) =
                    (entry, entry, edges + 2.0 * entry.abs());
            }
        }
        let [of_primal, of_dual] = [&precision, dual].map(|all| {
            ln_det(MatRef::from_column_major_slice(all, *len, *len).to_owned())
                .unwrap_or(f64::NEG_INFINITY)
        });
        let objective = dot(self.covariance, &precision) - of_primal + lambda * edges;
        let gap = (objective - of_dual - *len as f64).abs() + TERM_ERROR * of_dual.abs();
        let certificate = (gap <= enough).then_some(Certificate::DualityGap);
        let report = Report { certificate, objective, gap: Some(gap), ..Report::default() };
        Estimate { precision, report, dual_ln_det: of_dual }
    }
}
