//! A failed allocation would end the process, so work that needs much memory asks for it first.

use crate::{ModelError, Regression};

/// The vectors of rows, and of coefficients, that one fit holds at its peak.
const PER_ROW: f64 = 36.0;
const PER_COEFFICIENT: f64 = 16.0;

/// Refuses `what` unless the system would give room for this many numbers now.
pub fn check_room(what: &'static str, n_values: f64) -> Result<(), ModelError> {
    let mut room = Vec::<f64>::new();
    let is_given = n_values < 1e6 || room.try_reserve_exact(n_values as usize).is_ok();
    // An allocation that nothing uses could be compiled away.
    std::hint::black_box(room);
    is_given.then_some(()).ok_or(ModelError::TooLarge { what, bytes: 8.0 * n_values })
}

fn per_fit(n_rows: usize, n_cols: usize, n_responses: usize) -> f64 {
    n_responses as f64 * (PER_ROW * n_rows as f64 + PER_COEFFICIENT * n_cols as f64)
}

/// The most fits, up to `wanted`, that there is room to run side by side.
pub fn fits_at_once(wanted: usize, n_rows: usize, n_cols: usize, n_responses: usize) -> usize {
    let has_room = |&count: &usize| {
        check_room("", count as f64 * per_fit(n_rows, n_cols, n_responses)).is_ok()
    };
    (2..=wanted).rev().find(has_room).unwrap_or(1)
}

impl Regression<'_> {
    /// Refuses a problem of this shape if there is no memory to fit it, as the constructors do.
    pub fn check_shape(n_rows: usize, n_cols: usize, n_responses: usize) -> Result<(), ModelError> {
        let what = if n_responses > 1 {
            "a fit of so many rows and columns for each class or response"
        } else {
            "a fit of so many rows and columns"
        };
        check_room(what, per_fit(n_rows, n_cols, n_responses))
    }
}
