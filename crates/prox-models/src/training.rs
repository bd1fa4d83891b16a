use std::sync::Arc;

use prox_core::vector::sum;
use prox_core::{BlockPenalty, FamilyKind};
use prox_design::{Design, DesignRef, IntoDesign, Recombination, Recombined, WithOnes};
use prox_losses::{BlockLoss, Evaluation, GlmLoss, LeastSquaresLoss};
use prox_solvers::{BlockCd, Reason, SolveError, SparseVector, lambda_max};

use crate::about::stacked;
use crate::intercept::{Widened, null_intercepts, raised};
use crate::moments::Condensed;
use crate::problem::Problem;
use crate::scaling::means;
use crate::tasks::Tasks;
use crate::{ModelError, ModelPath};

/// A problem on some of its rows, as the solver sees it.
///
/// Rows are left out by a weight of zero. The design is a centred and scaled view. The null model's
/// intercept is part of the offsets, so `θ = 0` is the null model. For least squares, centring
/// settles the intercept; other families have a column of ones after the others.
pub struct Training<'p> {
    pub problem: &'p Problem<'p, 'p>,
    pub loss: Box<dyn BlockLoss + 'p>,
    /// A weighted sum over the rows is their mean. They repeat for each response.
    pub weights: Vec<f64>,
    pub centres: Option<Vec<f64>>,
    pub recombination: Option<Arc<Recombination>>,
    inverse: Option<Recombination>,
    pub null_intercepts: Vec<f64>,
    pub null_loss: f64,
    own_penalty: Box<dyn BlockPenalty>,
}

impl<'p> Training<'p> {
    pub fn new(problem: &'p Problem<'p, 'p>, weights: &[f64]) -> Result<Self, ModelError> {
        let regression = problem.regression;
        // Folds have a thread each already.
        let x: &dyn Design =
            if weights == problem.weights { &problem.x } else { &problem.x_shared };
        let family = regression.family.as_ref();
        let total = sum(weights);
        let weights: Vec<f64> = weights.iter().map(|weight| weight / total).collect();
        let centres = problem.is_centred().then(|| means(x, &weights));
        let view =
            centres.as_ref().map_or(DesignRef::Borrowed(x), |at| DesignRef::Owned(x.shifted(at)));

        let (y, count) = (&regression.y[..], regression.n_responses);
        let offsets = regression.offsets.as_deref().map_or(vec![0.0; y.len()], <[f64]>::to_vec);
        let levels = if problem.fits_intercept() {
            null_intercepts(family, y, &weights, &offsets)?
        } else {
            vec![0.0; count]
        };
        let all_weights = weights.repeat(count);
        Self::scale(problem, view, weights, centres, levels.clone(), |view, _| {
            if family.kind() == FamilyKind::LeastSquares {
                let left: Vec<f64> = y.iter().zip(offsets).map(|(y, offset)| y - offset).collect();
                let left = raised(&left, &Vec::from_iter(levels.iter().map(|level| -level)));
                return Ok(Box::new(
                    LeastSquaresLoss::new(stacked(view, count), &left)?
                        .with_weights(&all_weights)?,
                ));
            }
            let view = if problem.fits_intercept() {
                DesignRef::Owned(Box::new(WithOnes(view)))
            } else {
                view
            };
            let loss = GlmLoss::new(stacked(view, count), y, family)?.with_weights(&all_weights)?;
            Ok(Box::new(loss.with_offsets(&raised(&offsets, &levels))?))
        })
    }

    /// Least squares on a few rows that stand for all.
    pub fn condensed(
        problem: &'p Problem<'p, 'p>,
        data: &'p Condensed,
    ) -> Result<Self, ModelError> {
        let n_cols = data.rows.ncols() - 1;
        let (x, y) = (data.rows.subcols(0, n_cols).into_design()?, data.rows.col_as_slice(n_cols));
        let mut centres = data.means.clone();
        let level = centres.as_mut().and_then(Vec::pop).unwrap_or(0.0);
        Self::scale(problem, x, vec![1.0; y.len()], centres, vec![level], |view, magnification| {
            Ok(Box::new(
                LeastSquaresLoss::new(view, y)?.with_summary_error(data.error * magnification),
            ))
        })
    }

    /// Standardises the centred `view`. `loss` gets the result, and how it magnifies errors in `XᵀX`.
    fn scale(
        problem: &'p Problem<'p, 'p>,
        mut view: DesignRef<'p>,
        weights: Vec<f64>,
        centres: Option<Vec<f64>>,
        null_intercepts: Vec<f64>,
        loss: impl FnOnce(DesignRef<'p>, f64) -> Result<Box<dyn BlockLoss + 'p>, ModelError>,
    ) -> Result<Self, ModelError> {
        let (regression, groups) = (problem.regression, &problem.about.groups);
        let (mut recombination, mut inverse, mut magnification) = (None, None, 1.0);
        let mut dimensions: Vec<usize> = groups.iter().map(<[usize]>::len).collect();
        if let Some(scaling) = regression.standardise.learn(&*view, &weights, groups)? {
            dimensions = scaling.dimensions;
            (inverse, magnification) = (Some(scaling.inverse), scaling.magnification);
            let shared = recombination.insert(Arc::new(scaling.recombination));
            view = DesignRef::Owned(Box::new(Recombined::new(view, shared.clone())));
        }
        let own_penalty = problem.own_penalty(dimensions.into_iter())?;
        let (loss, mut at) = (loss(view, magnification)?, Evaluation::default());
        loss.evaluate(1, &[], &[], &mut at)?;
        let null_loss = at.values[0];
        Ok(Self {
            problem,
            loss,
            weights: weights.repeat(regression.n_responses),
            centres,
            recombination,
            inverse,
            null_intercepts,
            null_loss,
            own_penalty,
        })
    }

    pub fn view(&self) -> &dyn Design {
        self.loss.curvature().design
    }

    pub fn penalty(&self) -> &dyn BlockPenalty {
        self.problem.regression.penalty.unwrap_or(self.own_penalty.as_ref())
    }

    pub fn widen<'g>(&self, penalty: &'g dyn BlockPenalty) -> Result<Widened<'g>, ModelError> {
        Widened::new(penalty, self.view().n_cols())
    }

    pub fn alpha_max(&self) -> Result<f64, ModelError> {
        lambda_max(self.loss.as_ref(), &self.widen(self.penalty())?)
            .map_err(|error| self.explain(error))
    }

    /// The solver's own form of the coefficients `beta`, and of any `baselines`.
    pub fn scaled(&self, beta: &SparseVector, baselines: &[f64]) -> SparseVector {
        let (len, entries) = (
            self.view().n_cols(),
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

    /// Solves a path, and counts its fits in `tasks`.
    pub fn solve(&self, job: Job<'_>, tasks: &Tasks<'_>) -> Result<ModelPath, ModelError> {
        let (regression, mut counted) = (self.problem.regression, 0);
        let mut solver =
            BlockCd::default().tol(regression.tol).max_iterations(regression.max_iterations);
        if let Some(start) = job.start {
            solver = solver.warm_start(&self.scaled(start, &[]).to_vec());
        }
        if let Some(max_active) = job.max_active {
            solver = solver.max_active(max_active);
        }
        let penalty = self.widen(job.penalty.unwrap_or(self.penalty()))?;
        let result = solver
            .observer(|progress| {
                tasks
                    .advance(progress.finished - std::mem::replace(&mut counted, progress.finished))
            })
            .path(self.loss.as_ref(), &penalty, job.alphas);
        match result {
            Ok(path) => {
                let _ = tasks.advance(job.alphas.len().saturating_sub(counted));
                Ok(ModelPath::new(self, &penalty, path))
            }
            Err(SolveError::PathNotConverged { reason, lambda, best }) => {
                let best = ModelPath::new(self, &penalty, best);
                let failure =
                    ModelError::NotConverged { reason, alpha: lambda, best: best.clone() };
                // What stalls on summaries is tried again on the rows.
                let is_final = reason != Reason::Stalled || self.loss.summary_error() == 0.0;
                let Some(warn) =
                    regression.warn.as_ref().filter(|_| is_final && reason != Reason::Stopped)
                else {
                    return Err(failure);
                };
                warn(job.fold.into_iter().fold(failure, ModelError::in_fold));
                let _ = tasks.advance(job.alphas.len().saturating_sub(counted));
                Ok(best)
            }
            Err(error) => Err(self.explain(error)),
        }
    }

    /// Puts a solver's error in the caller's terms.
    fn explain(&self, error: SolveError) -> ModelError {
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
    pub max_active: Option<usize>,
}
