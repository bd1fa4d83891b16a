use prox_core::Target;
use prox_core::vector::{add_scaled, dot, sum};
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
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Folds {
    /// This many folds of equal size, drawn with the regression's seed, and stratified for classes.
    Random(usize),
    /// One label per row. Each label is a fold, in ascending order.
    Labels(Vec<usize>),
    /// At most this many folds that keep together the rows with one label, such as a patient's. The folds have
    /// about equal numbers of rows, and of each class.
    Grouped(usize, Vec<usize>),
    /// Any splits, such as repeated folds or windows in time.
    Splits(Vec<Split>),
}

/// One fold. See [`Folds`] for an example.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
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

/// Deals the rows into `count` folds, class by class. Rows of weight 0 come last and use no random
/// numbers, so they change nothing for the others.
pub fn deal(target: Target, y: &[f64], weights: &[f64], count: usize, seed: u64) -> Vec<Split> {
    let (mut rows, idle): (Vec<usize>, Vec<usize>) =
        (0..weights.len()).partition(|&i| weights[i] > 0.0);
    rows.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
    if matches!(target, Target::Binary | Target::Classes) {
        rows.sort_by_cached_key(|&i| class_of(target, y, weights.len(), i));
    }
    rows.extend(idle);
    let fold = |first: usize| {
        let mut test: Vec<usize> = rows.iter().copied().skip(first).step_by(count).collect();
        test.sort_unstable();
        Split { train: None, test }
    };
    (0..count).map(fold).collect()
}

/// The seed with which each pair of halves is dealt.
pub fn pair_seeds(seed: u64, first_pair: usize, n_pairs: usize) -> Vec<u64> {
    Xoshiro256PlusPlus::seed_from_u64(seed).random_iter().skip(first_pair).take(n_pairs).collect()
}

/// A number that the rows of one class have in common. Without classes it is 0.
pub fn class_of(target: Target, y: &[f64], n_rows: usize, row: usize) -> usize {
    let has_classes = matches!(target, Target::Binary | Target::Classes);
    let class = y[row..].iter().step_by(n_rows).position(|&y| has_classes && y > 0.5);
    class.map_or(0, |class| class + 1)
}

/// For each group of rows, its fold among at most `count`. `sizes` has each group's number of rows in each class.
///
/// The largest group goes first, and each goes to the fold that so far has the least of its classes. With a fold for
/// each group, they keep their order.
///
/// ```
/// assert_eq!(prox_models::deal_groups(&[vec![5.0], vec![9.0], vec![3.0]], 2)?, [1, 0, 1]);
/// # Ok::<(), prox_models::ModelError>(())
/// ```
pub fn deal_groups(sizes: &[Vec<f64>], count: usize) -> Result<Vec<usize>> {
    check_value(count >= 2, "the number of folds", count, "at least 2")?;
    check_value(sizes.len() >= 2, "the number of groups of rows", sizes.len(), "at least 2")?;
    if sizes.len() <= count {
        return Ok((0..sizes.len()).collect());
    }
    let mut totals = vec![0.0; sizes[0].len()];
    sizes.iter().for_each(|size| add_scaled(&mut totals, 1.0, size));
    let mut order = Vec::from_iter((0..sizes.len()).rev());
    order.sort_by(|&a, &b| sum(&sizes[b]).total_cmp(&sum(&sizes[a])));
    let mut loads = vec![vec![0.0; totals.len()]; count];
    let mut folds = vec![0; sizes.len()];
    for group in order {
        // What the group would add to the sum of squares of a fold's fractions of the classes.
        let costs =
            sizes[group].iter().zip(&totals).map(|(size, total)| size / total.max(1.0).powi(2));
        let costs = Vec::from_iter(costs);
        let load = |fold: usize| (dot(&loads[fold], &costs), sum(&loads[fold]));
        let emptiest = (0..loads.len()).reduce(|a, b| if load(b) < load(a) { b } else { a });
        folds[group] = emptiest.unwrap_or(0);
        add_scaled(&mut loads[folds[group]], 1.0, &sizes[group]);
    }
    Ok(folds)
}

pub fn check_fold_count(count: usize, n_rows: usize) -> Result<()> {
    let allowed = format_args!("from 2 to the {n_rows} sample(s)");
    check_value((2..=n_rows).contains(&count), "the number of folds", count, allowed)
}

pub fn check_training_count(n_counted: usize) -> Result<()> {
    require(n_counted > 0, "no training row has a positive weight")
}
