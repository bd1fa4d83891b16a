use std::collections::BTreeMap;

use super::{Local, n_counted};
use crate::error::check_size;
use crate::folds::{check_fold_count, check_training_count, deal};
use crate::{Folds, ModelError, Split};

impl Local<'_> {
    /// The folds, each of which leaves something to fit.
    pub(super) fn checked_splits(&self) -> Result<Vec<Split>, ModelError> {
        let (problem, n_rows) = (self.problem, self.weights.len());
        let mut splits = match &problem.regression.folds {
            &Folds::Random(count) => {
                check_fold_count(count, n_rows)?;
                deal(problem.facts().target, self.y, &self.weights, count, problem.regression.seed)
            }
            Folds::Labels(labels) => {
                check_size("folds", "labels", n_rows, labels.len())?;
                let mut rows = BTreeMap::<usize, Vec<usize>>::new();
                labels
                    .iter()
                    .enumerate()
                    .for_each(|(i, &label)| rows.entry(label).or_default().push(i));
                rows.into_values().map(|test| Split { train: None, test }).collect()
            }
            Folds::Splits(splits) => splits.clone(),
        };
        for (fold, split) in splits.iter_mut().enumerate() {
            let checked =
                match split.train.iter().flatten().chain(&split.test).find(|&&i| i >= n_rows) {
                    Some(row) => Err(ModelError::value("a row", row, format!("below {n_rows}"))),
                    None => check_training_count(n_counted(&split.training_weights(&self.weights))),
                };
            checked.map_err(|cause| cause.in_fold(fold))?;
            let plain = Split { train: None, test: split.test.clone() };
            if plain.training_weights(&self.weights) == split.training_weights(&self.weights) {
                *split = plain;
            }
        }
        Ok(splits)
    }

    pub fn repeats(&self) -> f64 {
        let (mut last_fold, mut all, mut distinct) = (vec![None; self.weights.len()], 0.0, 0.0);
        for (fold, split) in self.splits.iter().enumerate() {
            for &i in &split.test {
                let before = last_fold[i].replace(fold);
                all += f64::from(before != Some(fold)) * self.weights[i];
                distinct += f64::from(before.is_none()) * self.weights[i];
            }
        }
        all / distinct
    }
}
