//! A failed allocation would end the process, so work that needs much memory asks for it first.

use crate::{ModelError, Regression};

/// Refuses `what` unless the system would give room for this many numbers now.
pub fn check_room(what: &'static str, n_values: f64) -> Result<(), ModelError> {
    let mut room = Vec::<f64>::new();
    let is_given = n_values < 1e6 || room.try_reserve_exact(n_values as usize).is_ok();
    // An allocation that nothing uses could be compiled away.
    std::hint::black_box(room);
    is_given.then_some(()).ok_or(ModelError::TooLarge { what, bytes: 8.0 * n_values })
}

/// The numbers that one fit holds at its peak, as measured.
fn per_fit(n_rows: usize, n_cols: usize, n_responses: usize, is_least_squares: bool) -> f64 {
    let per_row = if is_least_squares { 14.0 } else { 44.0 };
    24.0 * n_cols as f64 + n_responses as f64 * (per_row * n_rows as f64 + 12.0 * n_cols as f64)
}

const A_FIT: &str = "a fit of so many rows, columns and classes or responses";

pub fn check_shape(n_rows: usize, n_cols: usize, n_responses: usize) -> Result<(), ModelError> {
    check_room(A_FIT, per_fit(n_rows, n_cols, n_responses, true))
}

impl Regression<'_> {
    /// Refuses a problem of this shape if there is no memory to fit it, as the constructors do.
    pub fn check_shape(n_rows: usize, n_cols: usize, n_responses: usize) -> Result<(), ModelError> {
        check_room(A_FIT, per_fit(n_rows, n_cols, n_responses, true))
    }

    /// Refuses this many fits side by side, if there is no room for them.
    pub(crate) fn check_room_for(&self, n_fits: usize, n_rows: usize) -> Result<(), ModelError> {
        let each =
            per_fit(n_rows, self.n_cols, self.n_responses, self.family.facts().is_least_squares);
        check_room(A_FIT, n_fits as f64 * each)
    }
}
