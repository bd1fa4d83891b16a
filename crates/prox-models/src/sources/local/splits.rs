use std::collections::BTreeMap;

use super::table::Table;
use crate::data::means::n_counted;
use crate::error::{ModelError, Result, check_size, require};
use crate::spec::folds::{
    Folds, Split, check_fold_count, check_training_count, class_of, deal, deal_groups, pair_seeds,
};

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
            by_label(labels.iter().copied())
        }
        Folds::Grouped(count, labels) => {
            check_size("the groups of rows", "labels", n_rows, labels.len())?;
            by_label(grouped_folds(table, *count, labels)?)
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

fn by_label(labels: impl IntoIterator<Item = usize>) -> Vec<Split> {
    let mut rows = BTreeMap::<usize, Vec<usize>>::new();
    for (i, label) in labels.into_iter().enumerate() {
        rows.entry(label).or_default().push(i);
    }
    rows.into_values().map(|test| Split { train: None, test }).collect()
}

/// Each row's fold, which it shares with all rows that have its label.
fn grouped_folds(table: &Table<'_>, count: usize, labels: &[usize]) -> Result<Vec<usize>> {
    let (target, y, n_rows) = (table.problem.facts().target, table.observed.y, labels.len());
    let (groups, mut sizes) = (by_label(labels.iter().copied()), Vec::new());
    for group in &groups {
        let mut by_class = vec![0.0; y.len() / n_rows + 1];
        for &i in group.test.iter().filter(|&&i| table.weights[i] > 0.0) {
            by_class[class_of(target, y, n_rows, i)] += 1.0;
        }
        sizes.push(by_class);
    }
    let mut folds = vec![0; n_rows];
    for (group, fold) in groups.iter().zip(deal_groups(&sizes, count)?) {
        group.test.iter().for_each(|&i| folds[i] = fold);
    }
    Ok(folds)
}
