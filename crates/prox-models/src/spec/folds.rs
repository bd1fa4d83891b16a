use prox_core::Target;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::error::{Result, check_value, require};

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

/// Deals the rows into `count` hands, class by class. Rows of weight 0 come last and use no random
/// numbers, so they change nothing for the others.
pub fn deal(target: Target, y: &[f64], weights: &[f64], count: usize, seed: u64) -> Vec<Split> {
    let (mut rows, idle): (Vec<usize>, Vec<usize>) =
        (0..weights.len()).partition(|&i| weights[i] > 0.0);
    rows.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
    if matches!(target, Target::Binary | Target::Classes) {
        rows.sort_by_cached_key(|&i| y[i..].iter().step_by(weights.len()).position(|&y| y > 0.5));
    }
    rows.extend(idle);
    let hand = |first: usize| {
        let mut test: Vec<usize> = rows.iter().copied().skip(first).step_by(count).collect();
        test.sort_unstable();
        Split { train: None, test }
    };
    (0..count).map(hand).collect()
}

/// The seed with which each pair of halves is dealt.
pub fn pair_seeds(seed: u64, first_pair: usize, n_pairs: usize) -> Vec<u64> {
    Xoshiro256PlusPlus::seed_from_u64(seed).random_iter().skip(first_pair).take(n_pairs).collect()
}

pub fn check_fold_count(count: usize, n_rows: usize) -> Result<()> {
    let allowed = format_args!("from 2 to the {n_rows} sample(s)");
    check_value((2..=n_rows).contains(&count), "the number of folds", count, allowed)
}

pub fn check_training_count(n_counted: usize) -> Result<()> {
    require(n_counted > 0, "no training row has a positive weight")
}
