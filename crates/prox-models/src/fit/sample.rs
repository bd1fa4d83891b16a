//! What fits need of their rows, wherever those are.

use super::problem::Problem;
use super::training::Training;
use crate::data::extremes::{FarRow, Fence, Ranges};
use crate::data::residuals::Residuals;
use crate::error::Result;
use crate::model::fingerprint::Fingerprint;
use crate::model::fitted::Model;
use crate::spec::folds::Split;

/// What a call will fit, which decides what is worth preparing.
#[derive(Clone, Copy, PartialEq)]
pub enum Workload {
    One,
    Path,
    Folds,
    /// Random halves as folds, of which `2i` and `2i + 1` are complementary. A sample may hold fewer pairs at once.
    Halves {
        first_pair: usize,
        n_pairs: usize,
    },
}

/// Some of the rows.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub enum Subset {
    /// Those that train a fold, or all.
    Training(Option<usize>),
    HeldOut(usize),
}

/// Rows that are divided into folds. A `fold` of `None` trains on all of them.
pub trait Sample: Sync {
    fn n_folds(&self) -> usize;

    fn fingerprint(&self) -> Fingerprint;

    /// The total weight, if every weight is a whole number.
    fn count(&self) -> Option<f64>;

    /// How many observations the rows that train a `fold` stand for: their total weight if all weights are whole
    /// numbers, and else their number. Rules of thumb use it, so that such weights act as repeated rows do.
    fn n_observations(&self, fold: Option<usize>) -> f64;

    /// How much each fold's score counts: 0 if it has none.
    fn score_weights(&self) -> Vec<f64>;

    /// How many of `count` fits may run at once.
    fn n_side_by_side(&self, count: usize) -> usize;

    /// Whether a path may as well be solved in stretches, each with a set-up of its own.
    fn restarts_cheaply(&self) -> bool {
        true
    }

    /// Runs one fold's `task`, while the others may be running too.
    fn attend(&self, task: &mut dyn FnMut()) {
        task();
    }

    /// The `problem` with its terms' levels, means and knots learned from a fold's training rows, if it has terms.
    fn relearned<'t>(&self, _problem: &Problem<'t>, _fold: usize) -> Result<Option<Problem<'t>>> {
        Ok(None)
    }

    /// The `problem` on summaries of the training rows, if that is cheaper than [`Self::training`].
    fn summarised<'t>(
        &'t self,
        problem: &'t Problem<'t>,
        fold: Option<usize>,
    ) -> Option<Training<'t>>;

    /// The `problem` on the training rows, with all the digits that can be had.
    fn training<'t>(
        &'t self,
        problem: &'t Problem<'t>,
        fold: Option<usize>,
    ) -> Result<Training<'t>>;

    /// The score of each of a fold's `models`, under the family of `problem`, on its held-out rows less those
    /// that are `left_out`.
    fn scores(
        &self,
        problem: &Problem<'_>,
        fold: usize,
        models: &[Model],
        left_out: &[FarRow],
    ) -> Result<Vec<f64>>;

    /// The ranges in a fold of some `columns` of the problem on all rows.
    fn ranges(&self, fold: usize, columns: &[usize]) -> Result<Vec<Ranges>>;

    /// The fold's held-out rows that are beyond some of the `fences`.
    fn far_rows(&self, fold: usize, fences: &[Fence]) -> Result<Vec<FarRow>>;

    /// `y` less the model's predictor, or without one less the offsets.
    fn residuals(&self, rows: Subset, model: Option<&Model>) -> Result<Residuals>;

    /// How often a row that is held out is so, on average.
    fn repeats(&self) -> f64 {
        1.0
    }

    /// The folds, if the rows are at hand.
    fn splits(&self) -> &[Split] {
        &[]
    }

    /// Each row's mean response from the model of each fold that left it out, if the rows are at hand.
    fn out_of_fold(&self, _fits: &[(usize, Model)]) -> Result<Vec<f64>> {
        Ok(Vec::new())
    }
}
