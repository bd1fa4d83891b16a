use std::sync::Arc;

use prox_core::vector::{difference, dot};
use prox_design::{DesignRef, Recombination};
use prox_iterates::SparseVector;
use prox_solvers::NonSmoothLoss;

use super::null_model::{about, about_levels, flattening, null_intercepts};
use super::problem::Problem;
use super::scaling::Scaling;
use super::solver::Loss;
use crate::data::columns::{Bounds, Columns};
use crate::data::means::n_counted;
use crate::data::views::{Standardization, centred, stacked, with_ones};
use crate::error::Result;
use crate::penalty::{Penalty, Structure};

/// A problem on some of its rows, as the solver sees it.
///
/// Rows are left out by a weight of zero. The design is a centred and scaled view. The null model's
/// intercept is part of the offsets, so `θ = 0` is the null model. For least squares, centring
/// settles the intercept; other families have a column of ones after the others.
pub struct Training<'p> {
    pub problem: &'p Problem<'p>,
    pub loss: Loss<'p>,
    pub n_counted: usize,
    /// A weighted sum over the rows is their mean. They repeat for each response.
    pub weights: Vec<f64>,
    pub standardization: Standardization,
    pub inverse: Option<Recombination>,
    pub null_intercepts: Vec<f64>,
    pub null_loss: f64,
    /// The [`flattening`] without an intercept, and otherwise 1.
    pub flattening: f64,
    /// If the loss is on rows at hand.
    pub observed: Option<Observed<'p>>,
    /// Whether it is on summaries of rows that can be had too.
    pub has_fallback: bool,
    pub group_weights: Vec<f64>,
    pub penalty: Penalty<'p>,
}

/// One response after another, and their offsets.
#[derive(Clone, Copy)]
pub struct Observed<'p> {
    pub y: &'p [f64],
    pub offsets: Option<&'p [f64]>,
}

impl Observed<'_> {
    pub fn offsets_or_zeros(&self) -> Vec<f64> {
        self.offsets.map_or_else(|| vec![0.0; self.y.len()], Vec::from)
    }
}

/// Rows about their centres, or a few that stand for them.
pub(super) struct Centred<'p, 'c> {
    pub view: DesignRef<'p>,
    pub weights: Vec<f64>,
    pub means: Vec<f64>,
    pub n_counted: usize,
    pub bounds: Bounds<'c>,
}

impl<'p> Training<'p> {
    /// The `problem` on rows at hand, under `weights` that sum to 1 and give the columns these `means`.
    pub fn on_rows(
        problem: &'p Problem<'p>,
        x: DesignRef<'p>,
        observed: Observed<'p>,
        weights: Vec<f64>,
        means: Vec<f64>,
    ) -> Result<Self> {
        let (family, count) = (problem.family.as_ref(), problem.metadata.n_responses);
        let (y, offsets) = (observed.y, observed.offsets_or_zeros());
        let median = problem.null_residuals.map(|null| null.median);
        let levels = if problem.fits_intercept() {
            null_intercepts(family, y, &weights, &offsets, median)?
        } else {
            vec![0.0; count]
        };
        let all_weights = weights.repeat(count);
        let own_weights = &all_weights[..x.n_rows()];
        let (raw, view) = match x {
            DesignRef::Borrowed(x) => (Some(x), centred(x, problem.is_centred().then_some(&means))),
            // A frame's columns, whose scales need no look at them.
            x if problem.is_centred() => (None, x.into_shifted(&means)),
            x => (None, x),
        };
        let rows = Centred {
            view,
            n_counted: n_counted(&weights),
            bounds: &|columns| raw.map(|x| x.range(own_weights, columns)),
            weights,
            means,
        };
        let has_ones = problem.fits_intercept() && !family.facts().is_quadratic();
        let training = Self::scale(problem, rows, levels.clone(), |view, _, _| {
            let view = stacked(with_ones(view, has_ones), count);
            if family.nonsmooth().is_some() {
                let loss = NonSmoothLoss::new(view, &about(y, &offsets, &levels), family)?;
                return Ok(Loss::NonSmooth(loss.with_weights(&all_weights)?));
            }
            Ok(Loss::Smooth(about_levels(view, y, family, &all_weights, &offsets, &levels)?))
        })?;
        let mean = |values: &[f64]| dot(values, &all_weights) / count as f64;
        let flattening =
            if problem.is_centred() { 1.0 } else { flattening(family, mean(y), mean(&offsets)) };
        Ok(Self { observed: Some(observed), flattening, ..training })
    }

    /// Standardises the rows. `loss` gets the result, the way to it, and how that magnifies errors
    /// in `XᵀX`.
    pub(super) fn scale(
        problem: &'p Problem<'p>,
        Centred { view, weights, means, n_counted, bounds }: Centred<'p, '_>,
        null_intercepts: Vec<f64>,
        loss: impl FnOnce(DesignRef<'p>, &Standardization, f64) -> Result<Loss<'p>>,
    ) -> Result<Self> {
        let (settings, layout) = (problem.settings, &problem.layout);
        let columns = Columns { view: &*view, weights: &weights, means: &means, bounds };
        let mut scaling = Scaling::learn(problem, &columns)?;
        problem.progress.check_passes()?;
        let group_weights = match &scaling {
            Some(scaling) => problem.weights(scaling.dimensions.iter().copied()),
            None => problem.default_weights(),
        };
        if problem.structure() != Structure::Separable {
            for (places, &weight) in layout.penalised.iter().zip(&group_weights) {
                if weight != 0.0 && weight != 1.0 {
                    scaling.get_or_insert_with(|| Scaling::identity(layout)).weigh(places, weight);
                }
            }
        }
        let magnification = scaling.as_ref().map_or(1.0, |scaling| scaling.magnification);
        let (recombination, inverse) =
            scaling.map(|scaling| (Arc::new(scaling.recombination), scaling.inverse)).unzip();
        let standardization =
            Standardization { centres: problem.is_centred().then_some(means), recombination };
        let penalty = problem.penalty(&group_weights)?;
        let loss = loss(standardization.scaled(view), &standardization, magnification)?;
        Ok(Self {
            problem,
            null_loss: loss.at_zero()?,
            loss,
            n_counted,
            weights: weights.repeat(settings.outcome.n_responses),
            standardization,
            inverse,
            null_intercepts,
            flattening: 1.0,
            observed: None,
            has_fallback: false,
            group_weights,
            penalty,
        })
    }

    /// The solver's own form of the coefficients `beta`, and of any `baselines`.
    pub fn scaled(&self, beta: &SparseVector, baselines: &[f64]) -> SparseVector {
        let len = self.loss.n_features();
        let mut entries = self.recombine(self.inverse.as_ref(), beta.iter());
        let levels = difference(baselines, &self.null_intercepts);
        entries.extend((beta.n_features()..len).zip(levels));
        SparseVector::from_entries(len, entries)
    }

    /// `T` times each response's coefficients.
    pub fn recombine(
        &self,
        t: Option<&Recombination>,
        entries: impl Iterator<Item = (usize, f64)> + Clone,
    ) -> Vec<(usize, f64)> {
        let count = self.null_intercepts.len();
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
}
