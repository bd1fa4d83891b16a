//! Scores on each fold's held-out rows.

use prox_core::{Family, Rows};
use prox_losses::Builtin;

use super::picked::Picked;
use super::table::Table;
use crate::data::extremes::FarRow;
use crate::data::predictors::MODELS_PER_PASS;
use crate::error::Result;
use crate::model::fitted::Model;
use crate::spec::folds::Split;
use crate::spec::score::{Score, auc, deviance};

/// The rows that one fold holds out.
pub struct HeldOut<'h> {
    pub table: &'h Table<'h>,
    pub split: &'h Split,
}

impl HeldOut<'_> {
    /// Each row's weight among those that can tell the fold's alphas apart.
    pub fn weights(&self) -> Vec<f64> {
        let (problem, y, all) = (self.table.problem, self.table.observed.y, &self.table.weights);
        let mut weights = vec![0.0; all.len()];
        self.split.test.iter().for_each(|&i| weights[i] += all[i]);
        let sides = problem.separation_signs(y, &self.split.training_weights(all));
        if sides != problem.separation_signs(y, all) {
            let score = problem.settings.validation.score;
            score.drop_unscorable(&*problem.family, &sides, y, &mut weights);
        }
        weights
    }

    /// How much its score counts: 0 if it has none.
    pub fn score_weight(&self) -> f64 {
        let weights = self.weights();
        let counted = || self.table.observed.y.iter().zip(&weights).filter(|row| *row.1 > 0.0);
        let has_both = || counted().any(|row| *row.0 > 0.0) && counted().any(|row| *row.0 < 1.0);
        let has_score = match self.table.problem.settings.validation.score {
            Score::Auc => has_both(),
            Score::Concordance => self.concordance(&weights, &vec![0.0; weights.len()]).is_some(),
            _ => true,
        };
        if has_score { weights.iter().sum() } else { 0.0 }
    }

    pub fn scores(
        &self,
        family: &dyn Family,
        models: &[Model],
        left_out: &[FarRow],
    ) -> Result<Vec<f64>> {
        let (mut all, mut scores) = (self.weights(), Vec::new());
        left_out.iter().for_each(|row| all[row.id.1] = 0.0);
        // A family of the user's own may know its rows by their places.
        let needs_all = family.facts().couples_rows || Builtin::saved_as(family.name()).is_none();
        let rows = Vec::from_iter((0..all.len()).filter(|&i| needs_all || all[i] > 0.0));
        let Some(first) = models.first().filter(|_| !rows.is_empty()) else {
            return Ok(vec![f64::NAN; models.len()]);
        };
        let picked = Picked::new(self.table, &rows, first)?;
        let (y, weights) = (picked.of(self.table.observed.y), picked.of(&all));
        for models in models.chunks(MODELS_PER_PASS) {
            self.table.problem.progress.check_in()?;
            scores.extend(
                picked
                    .links(models)
                    .chunks(y.len())
                    .map(|links| self.score(family, &y, &weights, links)),
            );
        }
        Ok(scores)
    }

    fn concordance(&self, weights: &[f64], links: &[f64]) -> Option<f64> {
        self.table.problem.family.survival()?.concordance(weights, links)
    }

    fn score(&self, family: &dyn Family, y: &[f64], weights: &[f64], links: &[f64]) -> f64 {
        let score = self.table.problem.settings.validation.score;
        let total = if score == Score::Auc {
            return auc(Rows { y, weights }, links);
        } else if score == Score::Concordance {
            return self.concordance(weights, links).unwrap_or(f64::NAN);
        } else if family.facts().couples_rows {
            // Verweij and van Houwelingen 1993, *Cross-validation in survival analysis*.
            let before = self.split.training_weights(&self.table.weights);
            let after: Vec<f64> = before.iter().zip(weights).map(|(old, new)| old + new).collect();
            deviance(family, y, &after, links) - deviance(family, y, &before, links)
        } else {
            score.total(family, y, weights, links)
        };
        total / weights.iter().sum::<f64>()
    }
}
