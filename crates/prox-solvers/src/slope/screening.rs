//! The strong rule of Larsson, Bogdan and Wallin (2020), *The strong screening rule for SLOPE*, keeps the
//! entries that the prox leaves of a bound on the gradient. Here a prediction stands for that bound.

use prox_core::BlockPenalty;

/// A column joins the working set if a gradient this much larger would move it.
const MARGIN: f64 = 1.02;
/// The working set may always grow by this many columns, and otherwise at most doubles.
const MIN_GROWTH: usize = 128;
/// With more than this share of the columns it takes all, since its gradient then serves the check too.
const MOST: f64 = 0.6;
/// With this many rows for each, columns hardly compete, and any number may join at once.
const ROWS_PER_COLUMN: usize = 16;

/// How many columns may join any working set.
pub fn least_room(n_rows: usize) -> usize {
    MIN_GROWTH.max(n_rows / ROWS_PER_COLUMN)
}

/// The columns that `gradient` moves, or nearly does, from the one with the largest. No others can put a
/// dual point outside the penalty's ball.
pub fn suspects(penalty: &dyn BlockPenalty, gradient: impl Fn(usize) -> f64) -> Vec<usize> {
    let columns = penalty.groups().group(0);
    let mut moved = Vec::from_iter(columns.iter().map(|&j| MARGIN * gradient(j)));
    penalty.block_prox(0, &mut moved, 1.0);
    let found = columns.iter().zip(moved).filter(|it| it.1 != 0.0);
    let mut found = Vec::from_iter(found.map(|(&j, _)| (gradient(j).abs(), j)));
    found.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    found.into_iter().map(|it| it.1).collect()
}

/// The `columns` that are not among the ascending `kept`.
pub fn others(columns: &[usize], kept: &[usize]) -> Vec<usize> {
    columns.iter().copied().filter(|j| kept.binary_search(j).is_err()).collect()
}

/// Adds the first `suspects` to the ascending `kept`. Returns whether all of them fitted.
pub fn choose(kept: &mut Vec<usize>, suspects: &[usize], all: &[usize], least_room: usize) -> bool {
    let (new, room) = (others(suspects, kept), kept.len().max(least_room));
    kept.extend(new.iter().take(room));
    if kept.len() as f64 > MOST * all.len() as f64 {
        all.clone_into(kept);
    }
    kept.sort_unstable();
    new.len() <= room || kept.len() == all.len()
}
