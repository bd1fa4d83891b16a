//! Runs the solver on a training problem, and puts what comes of it in the caller's terms.

use faer::MatRef;
use prox_core::{BlockPenalty, Groups, at_strength};
use prox_design::linalg::{eigen, unit};
use prox_iterates::SparseVector;
use prox_solvers::{Reason, SolveError};

use super::solver::PathTask;
use super::training::Training;
use super::widened::Widened;
use crate::error::{ModelError, Result};
use crate::model::fitted::Model;
use crate::model::path::ModelPath;

/// Unpenalised columns whose correlations have a smaller eigenvalue need the rows themselves.
const WEAKEST: f64 = 1e-6;
/// A fit that is only scored is certified at this many times `tol`, up to `LOOSEST`. Its score then moves
/// by a small share of a standard error.
const FOR_A_SCORE: f64 = 100.0;
const LOOSEST: f64 = 1e-2;

impl Training<'_> {
    /// `penalty` for the solver, if the loss has the digits for it down to the strength `least`.
    fn widen<'g>(&self, penalty: &'g dyn BlockPenalty, least: f64) -> Result<Widened<'g>> {
        if self.loss.is_summary()
            && !self.resolves_free_columns(at_strength(penalty, least).as_ref())
        {
            return Err(ModelError::NeedsRows);
        }
        Widened::new(penalty, self.loss.n_features())
    }

    fn resolves_free_columns(&self, penalty: &dyn BlockPenalty) -> bool {
        let groups = penalty.groups();
        let free =
            (0..groups.len()).filter(|&k| penalty.is_constraint(k)).flat_map(|k| groups.group(k));
        let free: Vec<usize> = free.chain(groups.ungrouped()).copied().collect();
        let mut gram = vec![0.0; free.len() * free.len()];
        self.loss.view().gram(None, &free, &free, &mut gram);
        let units: Vec<f64> =
            gram.iter().step_by(free.len() + 1).map(|&square| unit(square)).collect();
        for (t, entry) in gram.iter_mut().enumerate() {
            let (i, j) = (t % free.len(), t / free.len());
            *entry = if i == j { 1.0 } else { *entry * units[i] * units[j] };
        }
        let correlations = MatRef::from_column_major_slice(&gram, free.len(), free.len());
        free.is_empty() || eigen(correlations).is_some_and(|(values, _)| values[0] > WEAKEST)
    }

    pub fn alpha_max(&self) -> Result<f64> {
        let found =
            self.loss.lambda_max(&self.widen(self.penalty(), 1.0)?, self.problem.whole.as_deref());
        found.map_err(|error| self.explain(error))
    }

    pub fn alpha_max_of(&self, penalty: &dyn BlockPenalty) -> Result<f64> {
        self.loss.lambda_max(&self.widen(penalty, 1.0)?, None).map_err(|error| self.explain(error))
    }

    /// Solves a path without relaxing it, and counts its fits for the observer.
    pub fn solve_once(&self, job: Job<'_>) -> Result<ModelPath> {
        let advance =
            |fits: usize| self.problem.progress.advance(fits * usize::from(!job.is_aside));
        let (settings, mut counted) = (self.problem.settings, 0);
        let start =
            job.start.map(|start| self.scaled(start.coefficients, start.baselines).to_vec());
        let least = job.alphas.iter().copied().fold(f64::MAX, f64::min);
        let penalty = self.widen(job.penalty.unwrap_or(self.penalty()), least)?;
        let mut limits = settings.limits;
        // Under a concave penalty, a rough point may lead on to another stationary one.
        // A non-smooth loss stays at a rough start that passes, so its scores would lag behind the path.
        if job.is_only_scored
            && penalty.concavity() == 0.0
            && self.problem.family.nonsmooth().is_none()
        {
            limits.tol = limits.tol.max(LOOSEST.min(FOR_A_SCORE * limits.tol));
        }
        let count = |finished| advance(finished - std::mem::replace(&mut counted, finished));
        let Job { alphas, max_active_groups, .. } = job;
        let whole = self.problem.whole.as_deref().filter(|_| job.penalty.is_none());
        let blocks = |_| Groups::from_indices(self.loss.n_features(), self.problem.blocks.iter());
        let task = PathTask {
            penalty: &penalty,
            whole,
            lambdas: alphas,
            start: start.as_deref(),
            limits,
            max_active_groups,
            counted_groups: whole.and(max_active_groups).map(blocks).transpose()?,
        };
        let solved = self.loss.path(&task, count);
        self.problem.progress.check_passes()?;
        let path = match solved {
            Ok(path) => self.models(&penalty, path, job.is_only_scored),
            Err(SolveError::PathNotConverged { reason, lambda, best }) => {
                let best = self.models(&penalty, best, job.is_only_scored);
                let failure =
                    ModelError::NotConverged { reason, alpha: lambda, best: best.clone() };
                let may_go_on = reason != Reason::Stopped && !self.is_retried_after(&failure);
                let Some(warn) = settings.hooks.warn.as_ref().filter(|_| may_go_on) else {
                    return Err(failure);
                };
                warn(job.fold.into_iter().fold(failure, ModelError::in_fold));
                best
            }
            Err(error) => return Err(self.explain(error)),
        };
        let _ = advance(alphas.len().saturating_sub(counted));
        Ok(path)
    }

    /// Whether the summaries lacked the digits, and the rows can be tried instead.
    pub fn is_retried_after(&self, error: &ModelError) -> bool {
        use ModelError::{NeedsRows, NotConverged};
        self.has_fallback
            && matches!(error, NeedsRows | NotConverged { reason: Reason::Stalled, .. })
    }

    /// Puts a solver's error in the caller's terms.
    pub fn explain(&self, error: SolveError) -> ModelError {
        if self.loss.is_summary() && matches!(error, SolveError::NotConverged { .. }) {
            return ModelError::NeedsRows;
        }
        let SolveError::NoMinimiser { columns } = error else { return error.into() };
        let metadata = &self.problem.metadata;
        let is_missing = |k: usize, j: usize| {
            let variable =
                metadata.encoding.as_ref().and_then(|encoding| encoding.variables.get(k));
            let place = variable.and_then(|variable| variable.coding.missing_column());
            place.is_some_and(|place| metadata.groups.group(k)[place] == j)
        };
        let term = |j: usize| match metadata.groups.group_of(j) {
            Some(k) if is_missing(k, j) => format!("indicator of a missing {}", metadata.name(k)),
            Some(k) => format!("group {}", metadata.name(k)),
            None => metadata
                .column_names
                .as_ref()
                .map_or(format!("column {}", metadata.source(j)), |names| {
                    format!("column {}", names[metadata.source(j)])
                }),
        };
        let mut terms: Vec<String> = columns
            .into_iter()
            .map(|t| t / metadata.n_responses)
            .filter(|&j| j < metadata.groups.n_features())
            .map(term)
            .collect();
        terms.dedup();
        ModelError::NoMinimiser { terms }
    }
}

/// A warm start, in the caller's units.
#[derive(Clone, Copy)]
pub struct Start<'s> {
    pub coefficients: &'s SparseVector,
    /// Empty if unknown. Large coefficients without their intercepts saturate a link, where solvers crawl.
    pub baselines: &'s [f64],
}

impl<'s> Start<'s> {
    /// At a model of the same rows.
    pub fn at(model: &'s Model) -> Self {
        Self { coefficients: &model.coefficients, baselines: &model.baselines }
    }
}

/// One call to the solver.
#[derive(Clone, Copy, Default)]
pub struct Job<'j> {
    pub alphas: &'j [f64],
    /// In place of the problem's own.
    pub penalty: Option<&'j dyn BlockPenalty>,
    pub start: Option<Start<'j>>,
    /// The fold or half-sample, to name it in a warning.
    pub fold: Option<usize>,
    pub max_active_groups: Option<usize>,
    /// Whether its fits are beside those that were planned.
    pub is_aside: bool,
    pub is_only_scored: bool,
}
