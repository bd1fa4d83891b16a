use std::collections::BTreeMap;

use prox_core::FamilyKind;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use crate::ModelError;
use crate::error::check_size;
use crate::problem::Problem;

/// How cross-validation divides the rows.
///
/// ```
/// # use prox_design::faer::mat;
/// # use prox_models::{Folds, Regression};
/// let x = mat![[1.0], [2.0], [3.0], [4.0]];
/// let by_site = Folds::Labels(vec![7, 9, 7, 9]);
/// let cv = Regression::new(&x, &[1.0, 3.0, 2.0, 5.0])?.folds(by_site).cross_validate()?;
/// assert_eq!(cv.splits[1].test, [1, 3]);
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Folds {
    /// This many folds of equal size, drawn with the regression's seed, and stratified for classes.
    Random(usize),
    /// One label per row. Each label is a fold, in ascending order.
    Labels(Vec<usize>),
    /// Any splits, such as repeated folds or windows in time.
    Splits(Vec<Split>),
}

/// One fold. See [`Folds`] for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    /// The rows to fit on, or `None` for all but the held-out ones. A repeated row counts again.
    pub train: Option<Vec<usize>>,
    /// The held-out rows.
    pub test: Vec<usize>,
}

impl Split {
    pub(crate) fn training_weights(&self, weights: &[f64]) -> Vec<f64> {
        let mut kept =
            if self.train.is_some() { vec![0.0; weights.len()] } else { weights.to_vec() };
        match &self.train {
            Some(train) => train.iter().for_each(|&i| kept[i] += weights[i]),
            None => self.test.iter().for_each(|&i| kept[i] = 0.0),
        }
        kept
    }
}

impl Problem<'_, '_> {
    pub fn rng(&self) -> Xoshiro256PlusPlus {
        Xoshiro256PlusPlus::seed_from_u64(self.regression.seed)
    }

    /// Deals the rows into `count` hands, class by class. Rows of weight 0 come last and use no
    /// random numbers, so they change nothing for the others.
    pub fn deal(&self, count: usize, rng: &mut Xoshiro256PlusPlus) -> Vec<Split> {
        let (mut rows, idle): (Vec<usize>, Vec<usize>) =
            (0..self.weights.len()).partition(|&i| self.weights[i] > 0.0);
        rows.shuffle(rng);
        if matches!(self.kind(), FamilyKind::Binary | FamilyKind::Classes) {
            let class = |&i: &usize| {
                self.regression.y[i..].iter().step_by(self.weights.len()).position(|&y| y > 0.5)
            };
            rows.sort_by_cached_key(class);
        }
        rows.extend(idle);
        let hand = |first: usize| {
            let mut test: Vec<usize> = rows.iter().copied().skip(first).step_by(count).collect();
            test.sort_unstable();
            Split { train: None, test }
        };
        (0..count).map(hand).collect()
    }

    /// The folds, each of which leaves something to fit.
    pub fn splits(&self) -> Result<Vec<Split>, ModelError> {
        let n_rows = self.weights.len();
        let mut splits = match &self.regression.folds {
            &Folds::Random(count) if (2..=self.n_counted()).contains(&count) => {
                self.deal(count, &mut self.rng())
            }
            Folds::Random(count) => {
                let allowed =
                    format!("from 2 to the {} sample(s) of positive weight", self.n_counted());
                return Err(ModelError::value("the number of folds", count, allowed));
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
                    None => self.check_variety(&split.training_weights(&self.weights)),
                };
            checked.map_err(|cause| cause.in_fold(fold))?;
            let plain = Split { train: None, test: split.test.clone() };
            if plain.training_weights(&self.weights) == split.training_weights(&self.weights) {
                *split = plain;
            }
        }
        Ok(splits)
    }
}
