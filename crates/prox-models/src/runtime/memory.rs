//! A failed allocation would end the process, so work that needs much memory asks for it first.

use crate::error::{ModelError, Result};

/// Fewer numbers than this are not worth asking for.
const FEW: f64 = 1e6;
/// The numbers that one fit holds at its peak, as measured: for each row and response, under least
/// squares and under other families; for each column; and for each coefficient.
const PER_LINEAR_ROW: f64 = 14.0;
const PER_ROW: f64 = 44.0;
pub const PER_COLUMN: f64 = 24.0;
const PER_COEFFICIENT: f64 = 12.0;

/// Refuses `what` unless the system would give room for this many numbers now.
pub fn check_room(what: &'static str, n_values: f64) -> Result<()> {
    let mut room = Vec::<f64>::new();
    let is_given = n_values < FEW || room.try_reserve_exact(n_values as usize).is_ok();
    // An allocation that nothing uses could be compiled away.
    std::hint::black_box(room);
    is_given.then_some(()).ok_or(ModelError::TooLarge { what, bytes: 8.0 * n_values })
}

/// Refuses `n_fits` side by side, each of this many rows, columns and responses, if there is no room.
pub fn check_fits(n_fits: usize, shape: [usize; 3], is_least_squares: bool) -> Result<()> {
    let [n_rows, n_cols, n_responses] = shape.map(|count| count as f64);
    let per_row = if is_least_squares { PER_LINEAR_ROW } else { PER_ROW };
    let each = PER_COLUMN * n_cols + n_responses * (per_row * n_rows + PER_COEFFICIENT * n_cols);
    check_room("a fit of so many rows, columns and classes or responses", n_fits as f64 * each)
}
