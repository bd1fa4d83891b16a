use std::sync::Arc;

use faer::MatRef;
use prox_core::{BlockPenalty, at_strength};
use prox_design::linalg::{eigen, unit};
use prox_design::{Design, DesignRef, IntoDesign, Recombination, WithOnes};
use prox_iterates::SparseVector;
use prox_losses::{LeastSquaresLoss, SummedLoss};
use prox_solvers::{BlockCd, Reason, SolveError};

use crate::about::stacked;
use crate::frame::Frame;
use crate::intercept::{Widened, about_levels, null_intercepts, raised};
use crate::local::{Local, n_counted};
use crate::loss::Loss;
use crate::means::{means, shares};
use crate::moments::Condensed;
use crate::problem::Problem;
use crate::sample::Data;
use crate::scaling::{Columns, Scaling, is_unit_range};
use crate::{ModelError, ModelPath};

/// Unpenalised columns whose correlations have a smaller eigenvalue need the rows themselves.
const WEAKEST: f64 = 1e-6;

/// A problem on some of its rows, as the solver sees it.
///
/// Rows are left out by a weight of zero. The design is a centred and scaled view. The null model's
/// intercept is part of the offsets, so `θ = 0` is the null model. For least squares, centring
/// settles the intercept; other families have a column of ones after the others.
pub struct Training<'p> {
    pub problem: &'p Problem<'p, 'p>,
    pub loss: Loss<'p>,
    pub n_counted: usize,
    /// A weighted sum over the rows is their mean. They repeat for each response.
    pub weights: Vec<f64>,
    pub frame: Frame,
    inverse: Option<Recombination>,
    pub null_intercepts: Vec<f64>,
    pub null_loss: f64,
    own_penalty: Box<dyn BlockPenalty>,
}

/// Rows about their centres, or a few that stand for them.
struct Centred<'p, 'c> {
    view: DesignRef<'p>,
    weights: Vec<f64>,
    means: Vec<f64>,
    n_counted: usize,
    are_shares: AreShares<'c>,
}

/// As in [`Columns`].
pub type AreShares<'c> = &'c dyn Fn(&[usize]) -> bool;

impl<'p, 'c> Centred<'p, 'c> {
    fn of(data: &'p Condensed, are_shares: AreShares<'c>) -> Result<Self, ModelError> {
        let n_cols = data.rows.ncols() - 1;
        Ok(Self {
            view: data.rows.subcols(0, n_cols).into_design()?,
            weights: vec![1.0; data.rows.nrows()],
            means: data.means[..n_cols].to_vec(),
            n_counted: data.n_counted,
            are_shares,
        })
    }
}

impl<'p> Training<'p> {
    /// The `problem` on the rows at hand, under these `weights`.
    pub fn new(
        problem: &'p Problem<'p, 'p>,
        local: &'p Local<'p>,
        weights: &[f64],
    ) -> Result<Self, ModelError> {
        let (regression, family) = (problem.regression, problem.family.as_ref());
        let is_whole = weights == local.weights;
        // Folds have a thread each already.
        let x: &dyn Design = if is_whole { &local.x } else { &local.x_shared };
        let weights = shares(weights);
        let means = if is_whole { local.means.clone() } else { means(x, &weights) };

        let (y, count) = (local.y, regression.n_responses);
        let offsets = regression.offsets.as_deref().map_or(vec![0.0; y.len()], <[f64]>::to_vec);
        let levels = if problem.fits_intercept() {
            null_intercepts(family, y, &weights, &offsets)?
        } else {
            vec![0.0; count]
        };
        let all_weights = weights.repeat(count);
        let centred = Centred {
            view: if problem.is_centred() {
                DesignRef::Owned(x.shifted(&means))
            } else {
                DesignRef::Borrowed(x)
            },
            n_counted: n_counted(&weights),
            are_shares: &|columns| is_unit_range(x.range(&all_weights[..x.n_rows()], columns)),
            weights,
            means,
        };
        Self::scale(problem, centred, levels.clone(), |view, _, _| {
            if family.facts().is_least_squares {
                let left: Vec<f64> = y.iter().zip(offsets).map(|(y, offset)| y - offset).collect();
                let left = raised(&left, &Vec::from_iter(levels.iter().map(|level| -level)));
                let loss = LeastSquaresLoss::new(stacked(view, count), &left)?;
                return Ok(Loss::AtHand(Box::new(loss.with_weights(&all_weights)?)));
            }
            let view = if problem.fits_intercept() {
                DesignRef::Owned(Box::new(WithOnes(view)))
            } else {
                view
            };
            let loss = about_levels(stacked(view, count), y, family, &offsets, &levels)?;
            Ok(Loss::AtHand(Box::new(loss.with_weights(&all_weights)?)))
        })
    }

    /// Least squares on a few rows that stand for all.
    pub fn condensed(
        problem: &'p Problem<'p, 'p>,
        data: &'p Condensed,
        are_shares: AreShares<'_>,
    ) -> Result<Self, ModelError> {
        let level = data.means.last().copied().filter(|_| problem.is_centred()).unwrap_or(0.0);
        let y = data.rows.col_as_slice(data.rows.ncols() - 1);
        Self::scale(
            problem,
            Centred::of(data, are_shares)?,
            vec![level],
            |view, _, magnification| {
                let loss =
                    LeastSquaresLoss::new(view, y)?.with_summary_error(data.error * magnification);
                Ok(Loss::AtHand(Box::new(loss)))
            },
        )
    }

    /// The result of `work` on condensed rows, unless those lack the digits for it.
    pub fn attempt<T>(
        problem: &Problem<'_, '_>,
        data: &Condensed,
        are_shares: AreShares<'_>,
        work: impl Fn(&Training<'_>) -> Result<T, ModelError>,
    ) -> Option<Result<T, ModelError>> {
        match work(&Training::condensed(problem, data, are_shares).ok()?) {
            Err(
                ModelError::NeedsRows | ModelError::NotConverged { reason: Reason::Stalled, .. },
            ) => None,
            result => Some(result),
        }
    }

    /// A `loss` in passes over the rows, which are centred and scaled as their condensed `data` say.
    pub fn in_passes<L: SummedLoss + 'p>(
        problem: &'p Problem<'p, 'p>,
        data: &'p Condensed,
        are_shares: AreShares<'_>,
        null_intercept: f64,
        loss: impl FnOnce(Frame) -> L,
    ) -> Result<Self, ModelError> {
        Self::scale(
            problem,
            Centred::of(data, are_shares)?,
            vec![null_intercept],
            |view, frame, _| Ok(Loss::InPasses { loss: Box::new(loss(frame.clone())), view }),
        )
    }

    /// Standardises the rows. `loss` gets the result, its frame, and how it magnifies errors in `XᵀX`.
    fn scale(
        problem: &'p Problem<'p, 'p>,
        Centred { view, weights, means, n_counted, are_shares }: Centred<'p, '_>,
        null_intercepts: Vec<f64>,
        loss: impl FnOnce(DesignRef<'p>, &Frame, f64) -> Result<Loss<'p>, ModelError>,
    ) -> Result<Self, ModelError> {
        let (regression, groups) = (problem.regression, &problem.about.groups);
        let (mut inverse, mut magnification) = (None, 1.0);
        let mut dimensions: Vec<usize> = groups.iter().map(<[usize]>::len).collect();
        let columns = Columns { view: &*view, weights: &weights, means: &means, are_shares };
        let scaling = Scaling::learn(problem, &columns)?;
        let mut frame =
            Frame { centres: problem.is_centred().then_some(means), recombination: None };
        if let Some(scaling) = scaling {
            dimensions = scaling.dimensions;
            (inverse, magnification) = (Some(scaling.inverse), scaling.magnification);
            frame.recombination = Some(Arc::new(scaling.recombination));
        }
        let own_penalty = problem.own_penalty(dimensions.into_iter())?;
        let loss = loss(frame.scaled(view), &frame, magnification)?;
        Ok(Self {
            problem,
            null_loss: loss.at_zero()?,
            loss,
            n_counted,
            weights: weights.repeat(regression.n_responses),
            frame,
            inverse,
            null_intercepts,
            own_penalty,
        })
    }

    pub fn penalty(&self) -> &dyn BlockPenalty {
        self.problem.regression.penalty.unwrap_or(self.own_penalty.as_ref())
    }

    /// `penalty` for the solver, if the loss has the digits for it down to the strength `least`.
    fn widen<'g>(
        &self,
        penalty: &'g dyn BlockPenalty,
        least: f64,
    ) -> Result<Widened<'g>, ModelError> {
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

    pub fn alpha_max(&self) -> Result<f64, ModelError> {
        self.alpha_max_of(self.penalty())
    }

    pub fn alpha_max_of(&self, penalty: &dyn BlockPenalty) -> Result<f64, ModelError> {
        self.loss.lambda_max(&self.widen(penalty, 1.0)?).map_err(|error| self.explain(error))
    }

    /// The solver's own form of the coefficients `beta`, and of any `baselines`.
    pub fn scaled(&self, beta: &SparseVector, baselines: &[f64]) -> SparseVector {
        let (len, entries) = (
            self.loss.n_features(),
            self.recombine(self.inverse.as_ref(), beta.indices(), beta.values()),
        );
        let levels =
            baselines.iter().zip(&self.null_intercepts).map(|(baseline, null)| baseline - null);
        SparseVector::from_entries(
            len,
            entries.into_iter().chain((beta.n_features()..len).zip(levels)),
        )
    }

    /// `T` times each response's coefficients.
    pub fn recombine(
        &self,
        t: Option<&Recombination>,
        places: &[usize],
        values: &[f64],
    ) -> Vec<(usize, f64)> {
        let (entries, count) =
            (places.iter().copied().zip(values.iter().copied()), self.null_intercepts.len());
        let Some(t) = t else { return entries.collect() };
        let of_response = |k: usize| {
            let own = entries.clone().filter(|entry| entry.0 % count == k);
            let (columns, values): (Vec<usize>, Vec<f64>) =
                own.map(|(t, value)| (t / count, value)).unzip();
            let (columns, values) = t.apply(&columns, &values);
            columns.into_iter().map(move |j| j * count + k).zip(values)
        };
        (0..count).flat_map(of_response).collect()
    }

    /// Solves a path, and counts its fits for the observer.
    pub fn solve(&self, job: Job<'_>) -> Result<ModelPath, ModelError> {
        let advance = |fits: usize| self.problem.tasks.advance(fits * usize::from(!job.is_aside));
        let (regression, mut counted) = (self.problem.regression, 0);
        let mut solver = BlockCd::default().tol(regression.tol).max_iter(regression.max_iter);
        if let Some(start) = job.start {
            solver = solver.warm_start(&self.scaled(start, &[]).to_vec());
        }
        if let Some(max_active_groups) = job.max_active_groups {
            solver = solver.max_active_groups(max_active_groups);
        }
        let least = job.alphas.iter().copied().fold(f64::MAX, f64::min);
        let penalty = self.widen(job.penalty.unwrap_or(self.penalty()), least)?;
        let solver = solver.observer(|progress| {
            advance(progress.finished - std::mem::replace(&mut counted, progress.finished))
        });
        let result = self.loss.path(solver, &penalty, job.alphas);
        match result {
            Ok(path) => {
                let _ = advance(job.alphas.len().saturating_sub(counted));
                Ok(ModelPath::new(self, &penalty, path))
            }
            Err(SolveError::PathNotConverged { reason, lambda, best }) => {
                let best = ModelPath::new(self, &penalty, best);
                let failure =
                    ModelError::NotConverged { reason, alpha: lambda, best: best.clone() };
                // What stalls on summaries is tried again on the rows.
                let is_final = reason != Reason::Stalled
                    || !self.loss.is_summary()
                    || matches!(regression.data, Data::Moments(_));
                let Some(warn) =
                    regression.warn.as_ref().filter(|_| is_final && reason != Reason::Stopped)
                else {
                    return Err(failure);
                };
                warn(job.fold.into_iter().fold(failure, ModelError::in_fold));
                let _ = advance(job.alphas.len().saturating_sub(counted));
                Ok(best)
            }
            Err(error) => Err(self.explain(error)),
        }
    }

    /// Puts a solver's error in the caller's terms.
    pub fn explain(&self, error: SolveError) -> ModelError {
        if self.loss.is_summary() && matches!(error, SolveError::NotConverged { .. }) {
            return ModelError::NeedsRows;
        }
        let SolveError::NoMinimiser { columns } = error else { return error.into() };
        let about = &self.problem.about;
        let term = |j: usize| match about.groups.group_of(j) {
            Some(k) => format!("group {}", about.name(k)),
            None => {
                about.column_names.as_ref().map_or(format!("column {}", about.source(j)), |names| {
                    format!("column {}", names[about.source(j)])
                })
            }
        };
        let mut terms: Vec<String> = columns
            .into_iter()
            .map(|t| t / about.n_responses)
            .filter(|&j| j < about.groups.n_features())
            .map(term)
            .collect();
        terms.dedup();
        ModelError::NoMinimiser { terms }
    }
}

/// One call to the solver.
#[derive(Clone, Copy, Default)]
pub struct Job<'j> {
    pub alphas: &'j [f64],
    /// In place of the problem's own.
    pub penalty: Option<&'j dyn BlockPenalty>,
    /// In the caller's units.
    pub start: Option<&'j SparseVector>,
    /// The fold or half-sample, to name it in a warning.
    pub fold: Option<usize>,
    pub max_active_groups: Option<usize>,
    /// Whether its fits are beside those that were planned.
    pub is_aside: bool,
}
