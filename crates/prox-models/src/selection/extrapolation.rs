//! The held-out rows that cross-validation does not score.
//!
//! A row with a wild value is predicted wildly by the fold that holds it out, and would choose alpha alone.
//! The final model is fitted with that row, so the wild prediction says nothing about it.
//!
//! Only a fold whose scores look distorted is examined, and only in the columns that its models use. So clean
//! data cost no pass over the rows, and a wide matrix is judged by the few columns that matter.

use std::collections::{BTreeMap, BTreeSet};

use prox_iterates::SparseVector;

use crate::data::extremes::{FarRow, Fence, MAX_FAR_ROWS, PAST_A_TIE, Ranges, RowId};
use crate::error::Result;
use crate::fit::problem::Problem;
use crate::fit::trainer::Trainer;
use crate::model::fitted::Model;
use crate::spec::score::Score;

/// A fold is examined if its score rises by this factor as alpha falls, or is at best this many times the median
/// fold's best.
const SUSPECT_RISE: f64 = 1.05;
const SUSPECT_LEVEL: f64 = 2.0;
/// A row is far if it lies this many training ranges outside that range.
const ALLOWED_RANGES: f64 = 2.0 * PAST_A_TIE;
/// Under a log link it is far once that distance changes its predictor by this much, a factor of 7 in its mean,
/// but never nearer than this many ranges.
const ALLOWED_LOG_CHANGE: f64 = 2.0;
const LEAST_ALLOWED_RANGES: f64 = 0.25 * PAST_A_TIE;
/// Where more than this fraction of the rows are far, new rows will be too, and a model must cope with them.
/// Then only those are left out that are this many times as far as the rest.
const MAX_FRACTION: f64 = 0.05;
const STANDING_OUT: f64 = 2.0 * PAST_A_TIE;
/// Rows that are this many times as far as is allowed are no tail of the data, however many they are.
const SURELY_WILD: f64 = 50.0;

/// What is known of one fold's held-out rows.
#[derive(Default)]
pub struct Examination {
    ranges: BTreeMap<usize, Ranges>,
    far_rows: Vec<FarRow>,
}

/// Whether one row can move this score without bound.
pub fn is_unbounded(score: Score) -> bool {
    matches!(score, Score::Deviance | Score::SquaredError | Score::AbsoluteError)
}

/// The median over the folds of each one's least score.
pub fn usual_best<'s>(folds: impl Iterator<Item = &'s [f64]>) -> f64 {
    let mut least = Vec::from_iter(folds.map(least_of).filter(|score| score.is_finite()));
    least.sort_by(f64::total_cmp);
    least.get(least.len().saturating_sub(1) / 2).copied().unwrap_or(f64::INFINITY)
}

fn least_of(scores: &[f64]) -> f64 {
    scores.iter().copied().fold(f64::INFINITY, f64::min)
}

/// Whether a fold's `scores` may be those of a wild prediction. One that overflowed is NaN.
pub fn is_suspect(models: &[Model], scores: &[f64], usual_best: f64) -> bool {
    let mut descending = Vec::from_iter(0..scores.len());
    descending.sort_by(|&a, &b| models[b].alpha.total_cmp(&models[a].alpha));
    let mut least = f64::INFINITY;
    for i in descending {
        if !(scores[i] <= SUSPECT_RISE * least) {
            return true;
        }
        least = least.min(scores[i]);
    }
    !(least <= SUSPECT_LEVEL * usual_best)
}

impl Examination {
    /// Finds the far rows of a `fold` that has these `models` and holds out this `weight`.
    pub fn update(
        &mut self,
        trainer: &Trainer<'_>,
        fold: usize,
        weight: f64,
        models: &[Model],
    ) -> Result<()> {
        let (sample, whole) = (trainer.sample, trainer.problem);
        let slopes = largest_slopes(whole, models);
        let new = Vec::from_iter(slopes.keys().copied().filter(|j| !self.ranges.contains_key(j)));
        if !new.is_empty() {
            self.ranges.extend(new.iter().copied().zip(sample.ranges(fold, &new)?));
        }
        let has_log_link = (whole.family.mean(1.0).ln() - 1.0).abs() < 1e-9;
        let crossed_fence = |(column, slope): (usize, f64)| {
            let Ranges { training, held_out } = self.ranges[&column];
            // A loss of residuals pins the fit to a wild training row, and so predicts its twin well. Others let
            // that row's predictor run off, if its response is at that end.
            let range = if whole.facts().is_of_residuals {
                training.range()
            } else {
                training.range_without_isolated(ALLOWED_RANGES)
            };
            let width = range[1] - range[0];
            let mut allowance = ALLOWED_RANGES * width;
            if has_log_link {
                allowance =
                    allowance.min((ALLOWED_LOG_CHANGE / slope).max(LEAST_ALLOWED_RANGES * width));
            }
            let fence = Fence { column, range, allowance };
            (width > 0.0 && held_out.iter().any(|&end| fence.excess(end) > 1.0)).then_some(fence)
        };
        let fences = Vec::from_iter(slopes.into_iter().filter_map(crossed_fence));
        if !fences.is_empty() {
            self.far_rows = sample.far_rows(fold, &fences)?;
            if are_predicted_well(trainer, fold, weight, models, &self.far_rows)? {
                self.far_rows.clear();
            }
        }
        Ok(())
    }

    pub fn far_rows(&self) -> &[FarRow] {
        &self.far_rows
    }
}

/// Whether none of a fold's `models` predicts its `far` rows much worse than the empty model does. Then their
/// values are real, as those of a large city among towns, and they weigh no more than their responses make them.
fn are_predicted_well(
    trainer: &Trainer<'_>,
    fold: usize,
    weight: f64,
    models: &[Model],
    far: &[FarRow],
) -> Result<bool> {
    let coefficients = SparseVector::from_entries(models[0].coefficients.n_features(), []);
    let empty = Model { coefficients, centres: Vec::new(), folded: None, ..models[0].clone() };
    let (problem, models) = (trainer.problem_on(None)?, [&[empty], models].concat());
    let with = trainer.sample.scores(problem, fold, &models, &[])?;
    let without = trainer.sample.scores(problem, fold, &models, far)?;
    let other_weight = weight - far.iter().map(|row| row.weight).sum::<f64>();
    let loss = |i: usize| weight * with[i] - other_weight * without[i];
    Ok((1..models.len()).all(|i| loss(i) <= SUSPECT_RISE * loss(0)))
}

/// The columns of the `whole` problem that some of a fold's `models` use, each with its largest coefficient. A
/// frame's folds have columns of their own, so there a numeric term stands for its first column.
fn largest_slopes(whole: &Problem<'_>, models: &[Model]) -> BTreeMap<usize, f64> {
    let Some(own) = models.first().map(|model| &model.metadata) else { return BTreeMap::new() };
    let mut by_place = vec![0.0f64; own.groups.n_features()];
    for (t, beta, _) in models.iter().flat_map(Model::non_zeros) {
        by_place[t / own.n_responses] = by_place[t / own.n_responses].max(beta.abs());
    }
    let Some(encoding) = &own.encoding else {
        return by_place.into_iter().enumerate().filter(|column| column.1 > 0.0).collect();
    };
    let mut slopes = BTreeMap::new();
    for (place, slope) in by_place.into_iter().enumerate().filter(|place| place.1 > 0.0) {
        let term = own.term_of(own.source(place));
        if encoding.is_numeric(term) {
            let total = slopes.entry(whole.metadata.span(term).start).or_insert(0.0);
            if own.source(place) == own.span(term).start {
                *total += slope;
            }
        }
    }
    slopes
}

/// For each fold, those of its `far` rows that are left out, ascending. The folds' scores have these `weights`.
pub fn left_out(far: &[&[FarRow]], weights: &[f64], n_observations: f64) -> Vec<Vec<FarRow>> {
    let folds = far.iter().enumerate();
    let mut all =
        Vec::from_iter(folds.flat_map(|(fold, rows)| rows.iter().map(move |row| (fold, row))));
    all.sort_by(|a, b| b.1.excess.total_cmp(&a.1.excess));
    // Repeated folds hold a row out several times.
    let (mut distinct, mut n_far) = (BTreeSet::new(), 0.0);
    let rare = (MAX_FRACTION * n_observations).max(1.0);
    let mut weight_left = weights.iter().sum::<f64>() / 2.0;
    let first_kept = all.iter().find(|(_, row)| {
        if distinct.insert(row.id) {
            n_far += row.n_observations;
        }
        weight_left -= row.weight;
        let is_common = n_far > rare && row.excess < SURELY_WILD;
        is_common || distinct.len() == MAX_FAR_ROWS || weight_left < 0.0
    });
    let least_excess = first_kept.map_or(0.0, |(_, row)| STANDING_OUT * row.excess);
    let of_fold = |rows: &&[FarRow]| {
        let mut rows = Vec::from_iter(rows.iter().copied().filter(|row| row.excess > least_excess));
        rows.sort_by_key(|row| row.id);
        rows
    };
    far.iter().map(of_fold).collect()
}

/// For each fold, the rows that any of several cross-validations has left out, ascending.
pub fn union<'r>(each: impl Iterator<Item = &'r [Vec<FarRow>]>) -> Vec<Vec<FarRow>> {
    let mut all: Vec<BTreeMap<RowId, FarRow>> = Vec::new();
    for folds in each {
        all.resize(folds.len(), BTreeMap::new());
        all.iter_mut()
            .zip(folds)
            .for_each(|(all, rows)| all.extend(rows.iter().map(|row| (row.id, *row))));
    }
    all.into_iter().map(|rows| rows.into_values().collect()).collect()
}

pub fn are_same_rows(a: &[FarRow], b: &[FarRow]) -> bool {
    a.iter().map(|row| row.id).eq(b.iter().map(|row| row.id))
}
