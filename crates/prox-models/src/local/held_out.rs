//! Scores and predictions on each fold's held-out rows.

use prox_core::{FamilyKind, Rows};
use prox_design::Design;

use super::Local;
use crate::leverage::{Guard, Whitened};
use crate::predictors::{Predictors, WIDTH};
use crate::score::{auc, deviance};
use crate::{Model, Score};

impl Local<'_> {
    /// Each row's weight among a fold's held-out ones.
    fn held_out(&self, fold: usize) -> Vec<f64> {
        let mut weights = vec![0.0; self.weights.len()];
        self.splits[fold].test.iter().for_each(|&i| weights[i] += self.weights[i]);
        weights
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
        fold: usize,
        models: &[Model],
        whitened: Option<Whitened>,
    ) -> (Vec<f64>, Guard) {
        let (regression, x, test) =
            (self.problem.regression, &self.x_shared, &self.splits[fold].test);
        let guard = whitened.map_or(Guard::default(), |whitened| whitened.guard(x, test));
        let is_plain =
            regression.score.is_squared() && guard.is_idle() && test.is_sorted_by(|a, b| a < b);
        if let Some((_, held_out)) = self.moments.as_ref().filter(|_| is_plain)
            && let (scores, true) = held_out[fold].squared_errors(models)
        {
            return (scores, guard);
        }
        let (weights, mut scores) = (self.held_out(fold), Vec::new());
        for models in models.chunks(WIDTH) {
            let links = guard.links(&Predictors::new(models), x, regression.offsets.as_deref());
            scores
                .extend(links.chunks(self.y.len()).map(|links| self.score(fold, &weights, links)));
        }
        (scores, guard)
    }

    fn score(&self, fold: usize, weights: &[f64], links: &[f64]) -> f64 {
        let (score, family) = (self.problem.regression.score, &*self.problem.regression.family);
        let total = if score == Score::Auc {
            return auc(Rows { y: self.y, weights }, links);
        } else if family.kind() == FamilyKind::Survival {
            // A partial likelihood compares rows, so held-out ones score what they add to it.
            let before = self.splits[fold].training_weights(&self.weights);
            let after: Vec<f64> = before.iter().zip(weights).map(|(old, new)| old + new).collect();
            deviance(family, self.y, &after, links) - deviance(family, self.y, &before, links)
        } else {
            score.total(family, self.y, weights, links)
        };
        total / weights.iter().sum::<f64>()
    }

    /// Each row's mean response, from the model and the guard of each fold that left it out.
    pub fn out_of_fold(&self, folds: &[(&Model, &Guard)]) -> Vec<f64> {
        let (regression, x, len) = (self.problem.regression, &self.x, self.y.len());
        let mut totals = vec![(0.0, 0.0); len];
        for (splits, folds) in self.splits.chunks(2 * WIDTH).zip(folds.chunks(2 * WIDTH)) {
            let models: Vec<Model> = folds.iter().map(|fold| fold.0.clone()).collect();
            let mut all = Predictors::new(&models).links(x, regression.offsets.as_deref());
            for ((split, &(model, guard)), links) in
                splits.iter().zip(folds).zip(all.chunks_mut(len))
            {
                guard.correct(&Predictors::new(std::slice::from_ref(model)), x, links);
                model.turn_into_means(regression.family.as_ref(), links);
                for t in split.test.iter().flat_map(|&i| (i..len).step_by(x.n_rows())) {
                    totals[t] = (totals[t].0 + links[t], totals[t].1 + 1.0);
                }
            }
        }
        totals.into_iter().map(|(sum, count)| sum / count).collect()
    }
}
