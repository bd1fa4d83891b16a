//! Scores and predictions on each fold's held-out rows.

use prox_core::{Family, Rows};
use prox_design::Design;

use super::Local;
use crate::predictors::{Predictors, WIDTH};
use crate::residuals::Residuals;
use crate::sample::Subset;
use crate::score::{auc, deviance};
use crate::{Model, ModelError, Score};

impl Local<'_> {
    /// Each row's weight among the held-out ones that can tell a fold's alphas apart.
    fn held_out(&self, fold: usize) -> Vec<f64> {
        let (problem, mut weights) = (self.problem, vec![0.0; self.weights.len()]);
        self.splits[fold].test.iter().for_each(|&i| weights[i] += self.weights[i]);
        let sides = problem.endless_sides(self.y, &self.training_weights(Some(fold)));
        if sides == problem.endless_sides(self.y, &self.weights) {
            return weights;
        } else if sides.iter().all(|&side| side != 0.0) {
            // The intercept alone fits the training rows, so every alpha has the same model.
            weights.fill(0.0);
        } else if problem.regression.score == Score::Deviance {
            // A class that the fold has not seen has an infinite deviance at every alpha.
            for (y, side) in self.y.chunks(weights.len()).zip(sides).filter(|each| each.1 != 0.0) {
                let rows = weights.iter_mut().zip(y);
                rows.for_each(|(w, &y)| *w *= f64::from(problem.family.falls_towards(y) == side));
            }
        }
        weights
    }

    pub fn residuals(&self, rows: Subset, predictors: Option<&Predictors>) -> Residuals {
        let offsets = self.problem.regression.offsets.as_deref();
        let links = predictors.map_or_else(
            || offsets.map_or(vec![0.0; self.y.len()], Vec::from),
            |predictors| predictors.links(&self.x_shared, offsets),
        );
        let weights = match rows {
            Subset::Training(fold) => self.training_weights(fold),
            Subset::HeldOut(fold) => self.held_out(fold).into(),
        };
        Residuals::of(self.y, &links, &weights)
    }

    pub fn shares(&self) -> Vec<f64> {
        let share = |fold: usize| {
            let weights = self.held_out(fold);
            let counted = || self.y.iter().zip(&weights).filter(|row| *row.1 > 0.0);
            let has_both =
                || counted().any(|row| *row.0 > 0.0) && counted().any(|row| *row.0 < 1.0);
            let has_score = self.problem.regression.score != Score::Auc || has_both();
            if has_score { weights.iter().sum() } else { 0.0 }
        };
        (0..self.splits.len()).map(share).collect()
    }

    pub fn scores(
        &self,
        family: &dyn Family,
        fold: usize,
        models: &[Model],
    ) -> Result<Vec<f64>, ModelError> {
        let (regression, test) = (self.problem.regression, &self.splits[fold].test);
        let is_plain = regression.score.is_squared() && test.is_sorted_by(|a, b| a < b);
        if let Some((_, held_out)) = self.moments.as_ref().filter(|_| is_plain)
            && let (scores, true) = held_out[fold].squared_errors(models)
        {
            return Ok(scores);
        }
        let (weights, mut scores) = (self.held_out(fold), Vec::new());
        for models in models.chunks(WIDTH) {
            self.problem.tasks.check_in()?;
            let links =
                Predictors::new(models).links(&self.x_shared, regression.offsets.as_deref());
            let each = links.chunks(self.y.len());
            scores.extend(each.map(|links| self.score(family, fold, &weights, links)));
        }
        Ok(scores)
    }

    fn score(&self, family: &dyn Family, fold: usize, weights: &[f64], links: &[f64]) -> f64 {
        let score = self.problem.regression.score;
        let total = if score == Score::Auc {
            return auc(Rows { y: self.y, weights }, links);
        } else if family.facts().couples_rows {
            // A partial likelihood compares rows, so held-out ones score what they add to it.
            let before = self.splits[fold].training_weights(&self.weights);
            let after: Vec<f64> = before.iter().zip(weights).map(|(old, new)| old + new).collect();
            deviance(family, self.y, &after, links) - deviance(family, self.y, &before, links)
        } else {
            score.total(family, self.y, weights, links)
        };
        total / weights.iter().sum::<f64>()
    }

    /// Each row's mean response, from the model of each fold that left it out.
    pub fn out_of_fold(&self, fits: &[(usize, Model)]) -> Vec<f64> {
        let (regression, x, len) = (self.problem.regression, &self.x, self.y.len());
        let mut totals = vec![(0.0, 0.0); len];
        for fits in fits.chunks(2 * WIDTH) {
            let models = Vec::from_iter(fits.iter().map(|fit| fit.1.clone()));
            let mut all = Predictors::new(&models).links(x, regression.offsets.as_deref());
            for ((fold, model), links) in fits.iter().zip(all.chunks_mut(len)) {
                model.turn_into_means(regression.family.as_ref(), links);
                for t in self.splits[*fold].test.iter().flat_map(|&i| (i..len).step_by(x.n_rows()))
                {
                    totals[t] = (totals[t].0 + links[t], totals[t].1 + 1.0);
                }
            }
        }
        totals.into_iter().map(|(sum, count)| sum / count).collect()
    }
}
