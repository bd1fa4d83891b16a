//! Rows that are at hand, in memory or mapped into it.

mod condensing;
mod held_out;
mod picked;
mod splits;
pub mod table;

use std::borrow::Cow;

use prox_core::vector::sum;
use prox_design::Design;

use self::condensing::Summaries;
use self::held_out::HeldOut;
use self::picked::Picked;
use self::splits::{checked_splits, halves};
use self::table::{Table, check_room_for};
use crate::data::extremes::{FarRow, Fence, Ranges};
use crate::data::means::{observations, whole_total};
use crate::data::predictors::MODELS_PER_PASS;
use crate::data::residuals::Residuals;
use crate::error::Result;
use crate::fit::problem::Problem;
use crate::fit::sample::{Sample, Subset, Workload};
use crate::fit::training::Training;
use crate::model::fingerprint::Fingerprint;
use crate::model::fitted::Model;
use crate::spec::folds::Split;
use crate::spec::score::root_deviance;

pub struct Local<'p> {
    table: Table<'p>,
    splits: Vec<Split>,
    summaries: Option<Summaries>,
}

impl<'p> Local<'p> {
    pub fn new(table: Table<'p>, workload: Workload) -> Result<Self> {
        let splits = match workload {
            Workload::One | Workload::Path => Vec::new(),
            Workload::Folds => checked_splits(&table)?,
            Workload::Halves { first_pair, n_pairs } => halves(&table, first_pair, n_pairs),
        };
        let is_repaid = matches!(workload, Workload::Path | Workload::Folds);
        let summaries = if is_repaid { Summaries::new(&table, &splits) } else { None };
        Ok(Self { table, splits, summaries })
    }

    fn held_out(&self, fold: usize) -> HeldOut<'_> {
        HeldOut { table: &self.table, split: &self.splits[fold] }
    }

    fn training_weights(&self, fold: Option<usize>) -> Cow<'_, [f64]> {
        let all = &self.table.weights;
        fold.map_or(all.into(), |fold| self.splits[fold].training_weights(all).into())
    }

    /// How many observations each row stands for in training a `fold`. Class weights do not count.
    fn observations(&self, fold: Option<usize>) -> Vec<f64> {
        let all = self.table.given_weights();
        let weights =
            fold.map_or(Cow::from(all), |fold| self.splits[fold].training_weights(all).into());
        observations(&weights, whole_total(all).is_some())
    }
}

impl Sample for Local<'_> {
    fn n_folds(&self) -> usize {
        self.splits.len()
    }

    fn fingerprint(&self) -> Fingerprint {
        self.table.fingerprint.clone()
    }

    fn count(&self) -> Option<f64> {
        whole_total(&self.table.weights)
    }

    fn n_observations(&self, fold: Option<usize>) -> f64 {
        sum(&self.observations(fold))
    }

    fn score_weights(&self) -> Vec<f64> {
        (0..self.splits.len()).map(|fold| self.held_out(fold).score_weight()).collect()
    }

    /// As many as there are threads and room for.
    fn n_side_by_side(&self, count: usize) -> usize {
        let Table { problem, x, .. } = &self.table;
        let has_room = |&n_fits: &usize| check_room_for(problem, n_fits, x.n_rows()).is_ok();
        (2..=x.n_threads.min(count)).rev().find(has_room).unwrap_or(1)
    }

    fn relearned<'t>(&self, problem: &Problem<'t>, fold: usize) -> Result<Option<Problem<'t>>> {
        let (Some(frame), Some(whole)) = (&self.table.frame, &problem.metadata.encoding) else {
            return Ok(None);
        };
        let encoding = whole
            .relearn(frame, &self.splits[fold].training_weights(self.table.given_weights()))?;
        problem.encoded_as(encoding).map(Some)
    }

    fn summarised<'t>(
        &'t self,
        problem: &'t Problem<'t>,
        fold: Option<usize>,
    ) -> Option<Training<'t>> {
        let (summaries, weights) = (self.summaries.as_ref()?, self.training_weights(fold));
        let range = |columns: &[usize]| self.table.x.range(&weights, columns);
        let encodings =
            [problem, self.table.problem].map(|problem| problem.metadata.encoding.as_ref());
        if let ([Some(own), Some(whole)], Some(_)) = (encodings, fold) {
            let rows = match own.columns_within(whole).filter(|_| !summaries.held_out.is_empty()) {
                Some(kept) => summaries.condensed(fold, problem.is_centred(), Some(&kept), range),
                None => summaries.condensed_anew(&self.table, problem, fold, &weights),
            };
            return Training::condensed(problem, rows?, &|_| None).ok();
        }
        let rows = summaries.condensed(fold, problem.is_centred(), None, range)?;
        Training::condensed(problem, rows, &|columns| Some(range(columns))).ok()
    }

    fn training<'t>(
        &'t self,
        problem: &'t Problem<'t>,
        fold: Option<usize>,
    ) -> Result<Training<'t>> {
        self.table.training(problem, &self.training_weights(fold))
    }

    fn scores(
        &self,
        problem: &Problem<'_>,
        fold: usize,
        models: &[Model],
        left_out: &[FarRow],
    ) -> Result<Vec<f64>> {
        if let Some(held_out) = self.summaries.as_ref().and_then(|all| all.held_out.get(fold))
            && self.table.frame.is_none()
            && left_out.is_empty()
            && problem.settings.validation.score.is_squared()
            && self.splits[fold].test.is_sorted_by(|a, b| a < b)
            && let (scores, true) = held_out.squared_errors(models)
        {
            let is_root = problem.settings.validation.score.is_root(problem.facts());
            let score = |error| if is_root { root_deviance(error, 1) } else { error };
            return Ok(scores.into_iter().map(score).collect());
        }
        self.held_out(fold).scores(problem.family.as_ref(), models, left_out)
    }

    fn ranges(&self, fold: usize, columns: &[usize]) -> Result<Vec<Ranges>> {
        let held_out = observations(&self.held_out(fold).weights(), false);
        Ok(Ranges::of(&self.table.x_shared, columns, [&self.observations(Some(fold)), &held_out]))
    }

    fn far_rows(&self, fold: usize, fences: &[Fence]) -> Result<Vec<FarRow>> {
        let weights = self.held_out(fold).weights();
        Ok(FarRow::find(&self.table.x_shared, 0, &weights, &self.observations(None), fences))
    }

    fn residuals(&self, rows: Subset, model: Option<&Model>) -> Result<Residuals> {
        let (observed, all) = (&self.table.observed, Vec::from_iter(0..self.table.weights.len()));
        let links = |model| {
            Picked::new(&self.table, &all, model)
                .map(|picked| picked.links(std::slice::from_ref(model)))
        };
        let links = model.map(links).transpose()?;
        let weights = match rows {
            Subset::Training(fold) => self.training_weights(fold),
            Subset::HeldOut(fold) => self.held_out(fold).weights().into(),
        };
        Ok(Residuals::of(
            observed.y,
            &links.unwrap_or_else(|| observed.offsets_or_zeros()),
            &weights,
        ))
    }

    fn repeats(&self) -> f64 {
        let weights = &self.table.weights;
        let (mut last_fold, mut all, mut distinct) = (vec![None; weights.len()], 0.0, 0.0);
        for (fold, split) in self.splits.iter().enumerate() {
            for &i in &split.test {
                let before = last_fold[i].replace(fold);
                all += if before != Some(fold) { weights[i] } else { 0.0 };
                distinct += if before.is_none() { weights[i] } else { 0.0 };
            }
        }
        all / distinct
    }

    fn splits(&self) -> &[Split] {
        &self.splits
    }

    fn out_of_fold(&self, fits: &[(usize, Model)]) -> Result<Vec<f64>> {
        let Table { problem, observed, weights, frame, .. } = &self.table;
        let mut totals = vec![(0.0, 0.0); observed.y.len()];
        // Models of a matrix share a pass over it, while each fold of a frame has its own columns.
        for fits in fits.chunks(if frame.is_some() { 1 } else { 2 * MODELS_PER_PASS }) {
            let models = Vec::from_iter(fits.iter().map(|fit| fit.1.clone()));
            let tests = fits.iter().map(|fit| &self.splits[fit.0].test);
            let rows = Vec::from_iter(tests.clone().flatten().copied());
            let (mut all, mut first) =
                (Picked::new(&self.table, &rows, &models[0])?.links(&models), 0);
            let each = (all.len() / models.len()).max(1);
            for ((model, test), links) in models.iter().zip(tests).zip(all.chunks_mut(each)) {
                model.turn_into_means(problem.family.as_ref(), links);
                for (totals, means) in
                    totals.chunks_mut(weights.len()).zip(links.chunks(rows.len()))
                {
                    for (&i, mean) in test.iter().zip(&means[first..]) {
                        totals[i] = (totals[i].0 + mean, totals[i].1 + 1.0);
                    }
                }
                first += test.len();
            }
        }
        Ok(totals.into_iter().map(|(sum, count)| sum / count).collect())
    }
}
