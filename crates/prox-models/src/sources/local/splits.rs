use std::collections::BTreeMap;

use super::table::Table;
use crate::data::means::n_counted;
use crate::error::{ModelError, Result, check_size, require};
use crate::spec::folds::{Folds, Split, check_fold_count, check_training_count, deal, pair_seeds};

pub fn halves(table: &Table<'_>, first_pair: usize, n_pairs: usize) -> Vec<Split> {
    let (target, seed) = (table.problem.facts().target, table.problem.settings.validation.seed);
    let pair = |seed: u64| deal(target, table.observed.y, &table.weights, 2, seed);
    pair_seeds(seed, first_pair, n_pairs).into_iter().flat_map(pair).collect()
}

/// The folds, each of which leaves something to fit.
pub fn checked_splits(table: &Table<'_>) -> Result<Vec<Split>> {
    let (problem, n_rows) = (table.problem, table.weights.len());
    let mut splits = match &problem.settings.validation.folds {
        &Folds::Random(count) => {
            check_fold_count(count, n_rows)?;
            deal(
                problem.facts().target,
                table.observed.y,
                &table.weights,
                count,
                problem.settings.validation.seed,
            )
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
        Folds::Splits(splits) => {
            let rule = "cv gives no splits; a generator is used up by one fit, so give a list of its splits";
            require(!splits.is_empty(), rule)?;
            splits.clone()
        }
    };
    for (fold, split) in splits.iter_mut().enumerate() {
        let checked = match split.train.iter().flatten().chain(&split.test).find(|&&i| i >= n_rows)
        {
            Some(row) => Err(ModelError::value("a row", row, format!("below {n_rows}"))),
            None => check_training_count(n_counted(&split.training_weights(&table.weights))),
        };
        checked.map_err(|cause| cause.in_fold(fold))?;
        let plain = Split { train: None, test: split.test.clone() };
        if plain.training_weights(&table.weights) == split.training_weights(&table.weights) {
            *split = plain;
        }
    }
    Ok(splits)
}
