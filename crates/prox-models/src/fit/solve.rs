//! Runs the solver on a training problem, and puts what comes of it in the caller's terms.

use std::collections::BTreeSet;

use faer::MatRef;
use prox_core::{BlockPenalty, Constraint, Groups, at_strength};
use prox_design::linalg::{eigen, unit};
use prox_iterates::SparseVector;
use prox_solvers::driver::interpolated_path;
use prox_solvers::{Reason, SolveError};

use super::solver::PathTask;
use super::training::Training;
use super::with_intercepts::WithIntercepts;
use crate::error::{ModelError, Result};
use crate::model::encoding::Coding;
use crate::model::fitted::Model;
use crate::model::path::ModelPath;
use crate::penalty::Penalty;
use crate::spec::score::Score;
use crate::spec::standardize::Standardize;

/// Unpenalised columns whose correlations have a smaller eigenvalue need the rows themselves.
const LEAST_EIGENVALUE: f64 = 1e-6;
/// A fit that is only scored is certified at this many times `tol`, up to `MAX_SCORED_TOL`. Its score then moves
/// by a small fraction of a standard error.
const SCORED_TOL_FACTOR: f64 = 100.0;
const MAX_SCORED_TOL: f64 = 1e-2;
/// Above this fraction of its first alpha a path bends sharply as each group enters, and is cheap to solve.
const MAX_INTERPOLATED_RATIO: f64 = 0.25;

impl Training<'_> {
    /// `penalty` for the solver, if the loss has the digits for it down to the strength `least`.
    fn with_intercepts<'g>(
        &self,
        penalty: &'g dyn BlockPenalty,
        least: f64,
    ) -> Result<WithIntercepts<'g>> {
        if self.loss.is_summary()
            && !self.resolves_free_columns(at_strength(penalty, least).as_ref())
        {
            return Err(ModelError::NeedsRows);
        }
        WithIntercepts::new(penalty, self.loss.n_features())
    }

    fn resolves_free_columns(&self, penalty: &dyn BlockPenalty) -> bool {
        let groups = penalty.groups();
        let free =
            (0..groups.len()).filter(|&k| penalty.is_constraint(k)).flat_map(|k| groups.group(k));
        let free: Vec<usize> = free.chain(groups.ungrouped()).copied().collect();
        let free = self.without_redundant_levels(free);
        let mut gram = vec![0.0; free.len() * free.len()];
        self.loss.view().gram(None, &free, &free, &mut gram);
        let units: Vec<f64> =
            gram.iter().step_by(free.len() + 1).map(|&square| unit(square)).collect();
        for (t, entry) in gram.iter_mut().enumerate() {
            let (i, j) = (t % free.len(), t / free.len());
            *entry = if i == j { 1.0 } else { *entry * units[i] * units[j] };
        }
        let correlations = MatRef::from_column_major_slice(&gram, free.len(), free.len());
        free.is_empty()
            || eigen(correlations).is_some_and(|(values, _)| values[0] > LEAST_EIGENVALUE)
    }

    /// A factor's centred indicators sum to zero, which is known without digits. So each factor that is among the
    /// `free` coefficients gives up a level that the rows have.
    fn without_redundant_levels(&self, mut free: Vec<usize>) -> Vec<usize> {
        let (metadata, centres) = (&self.problem.metadata, &self.standardization.centres);
        let (Some(encoding), Some(frequencies)) = (&metadata.encoding, centres) else {
            return free;
        };
        let (count, mut seen) = (metadata.n_responses, BTreeSet::new());
        free.retain(|&t| {
            let Some(&frequency) = frequencies.get(t / count) else { return true };
            let term = metadata.term_of(metadata.source(t / count));
            let coding = encoding.variables.get(term).map(|variable| &variable.coding);
            let is_level = matches!(coding, Some(Coding::Factor { .. })) && frequency > 0.0;
            !(is_level && seen.insert((term, t % count)))
        });
        free
    }

    pub fn alpha_max(&self) -> Result<f64> {
        self.alpha_max_of(&self.penalty)
    }

    pub fn alpha_max_of(&self, penalty: &Penalty<'_>) -> Result<f64> {
        let found = self
            .loss
            .lambda_max(&self.with_intercepts(penalty.as_block(), 1.0)?, penalty.nonseparable());
        found.map_err(|error| self.explain(error))
    }

    /// Solves a path without relaxing it, and counts its fits for the observer.
    pub fn solve(&self, job: Job<'_>) -> Result<ModelPath> {
        let advance =
            |fits: usize| self.problem.progress.advance(fits * usize::from(!job.is_aside));
        let (settings, mut counted) = (self.problem.settings, 0);
        let start =
            job.start.map(|start| self.scaled(start.coefficients, start.baselines).to_vec());
        let least = job.alphas.iter().copied().fold(f64::MAX, f64::min);
        let given = job.penalty.unwrap_or(&self.penalty);
        let penalty = self.with_intercepts(given.as_block(), least)?;
        let mut limits = settings.limits;
        // Under a concave penalty, a rough point may lead on to another stationary one.
        // A non-smooth loss stays at a rough start that passes, so its scores would lag behind the path.
        let is_loose = job.is_only_scored
            && penalty.concavity() == 0.0
            && self.problem.family.nonsmooth().is_none();
        if is_loose {
            limits.tol = limits.tol.max(MAX_SCORED_TOL.min(SCORED_TOL_FACTOR * limits.tol));
        }
        let Job { alphas, max_active_groups, .. } = job;
        let nonseparable = given.nonseparable();
        let blocks = |_| Groups::from_indices(self.loss.n_features(), self.problem.blocks.iter());
        let counted_groups = nonseparable.and(max_active_groups).map(blocks).transpose()?;
        let task = PathTask {
            penalty: &penalty,
            nonseparable,
            lambdas: alphas,
            start: start.as_deref(),
            limits,
            max_active_groups,
            counted_groups: counted_groups.as_ref(),
        };
        let mut solve = |lambdas: &[f64], start: Option<&[f64]>| {
            let before = counted;
            let count = |finished| {
                advance(before + finished - std::mem::replace(&mut counted, before + finished))
            };
            self.loss.path(&PathTask { lambdas, start: start.or(task.start), ..task }, count)
        };
        // A score of ranks ignores the coefficients' size, so it would rate a point near zero as it does the next solution.
        let solved = if is_loose
            && settings.model_penalty().properties().is_proportional
            && !matches!(settings.validation.score, Score::Auc | Score::Concordance)
        {
            let first = alphas.first().filter(|_| job.start.is_none());
            let ceiling = first.map_or(f64::INFINITY, |first| MAX_INTERPOLATED_RATIO * first);
            interpolated_path(&penalty, alphas, ceiling, limits.tol, solve)
        } else {
            solve(alphas, None)
        };
        self.problem.progress.check_passes()?;
        let path = match solved {
            Ok(path) => self.models(&penalty, nonseparable, path, job.is_only_scored),
            Err(SolveError::PathNotConverged { reason, lambda, best }) => {
                let best = self.models(&penalty, nonseparable, best, job.is_only_scored);
                let failure =
                    ModelError::NotConverged { reason, alpha: lambda, best: best.clone() };
                let may_go_on = reason != Reason::Stopped && !self.is_retried_after(&failure);
                let Some(warn) = settings.hooks.warn.as_ref().filter(|_| may_go_on) else {
                    return Err(failure);
                };
                warn(if let Some(fold) = job.fold { failure.in_fold(fold) } else { failure });
                best
            }
            Err(error) => return Err(self.explain(error)),
        };
        self.check_declared_constraints(&path)?;
        let _ = advance(alphas.len().saturating_sub(counted));
        Ok(path)
    }

    /// Refuses `models` that an undeclared constraint has shaped in standardised units, since the caller meant their own.
    ///
    /// Signs mean the same in any units. So if a fitted block is infeasible in other units, its constraint is no sign.
    fn check_declared_constraints(&self, models: &[Model]) -> Result<()> {
        let (problem, settings) = (self.problem, self.problem.settings);
        if settings.custom_penalty.is_none() || settings.standardize != Standardize::Auto {
            return Ok(());
        }
        let penalty = at_strength(self.penalty.as_block(), 1.0);
        for beta in models.iter().map(|model| &model.coefficients) {
            let theta = self.scaled(beta, &[]);
            let scaled_twice = self.recombine(self.inverse.as_ref(), theta.iter());
            let scaled_twice = SparseVector::from_entries(beta.n_features(), scaled_twice);
            for k in beta.active_groups(&problem.blocks) {
                let is_infeasible = |point: &SparseVector| {
                    penalty.block_value(k, &point.gather(problem.blocks.group(k))) == f64::INFINITY
                };
                if penalty.properties(k).constraint == Constraint::Undeclared
                    && (is_infeasible(beta) || is_infeasible(&scaled_twice))
                {
                    let group = problem.metadata.name(problem.layout.parts[k].group);
                    return Err(ModelError::UndeclaredBounds { group });
                }
            }
        }
        Ok(())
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
        let term = |place: usize| {
            let (column, group) = (metadata.source(place), metadata.groups.group_of(place));
            let Some(encoding) = &metadata.encoding else {
                let names = metadata.column_names.as_ref();
                let name = names.map_or(column.to_string(), |names| names[column].clone());
                return group
                    .map_or(format!("column {name}"), |k| format!("group {}", metadata.name(k)));
            };
            let term = metadata.term_of(column);
            let indicator =
                encoding.variables.get(term).and_then(|own| own.coding.missing_column());
            let is_missing = indicator == Some(column - metadata.span(term).start);
            let kind = if is_missing { "indicator of a missing" } else { "term" };
            format!("{kind} {}", encoding.name(term))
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
    pub penalty: Option<&'j Penalty<'j>>,
    pub start: Option<Start<'j>>,
    /// The fold or half-sample, to name it in a warning.
    pub fold: Option<usize>,
    pub max_active_groups: Option<usize>,
    /// Whether its fits are beside those that were planned.
    pub is_aside: bool,
    pub is_only_scored: bool,
}
