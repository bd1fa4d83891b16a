pub(crate) type Result<T, E = DesignError> = std::result::Result<T, E>;

/// Why a matrix was refused.
///
/// ```
/// let refusal = prox_design::DenseMatrix::from_row_major(&[1.0; 5], 2, 3).unwrap_err();
/// assert_eq!(refusal.to_string(), "data has 5 entries, but must have 6");
/// ```
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum DesignError {
    /// There are no rows, no columns, or too many of either.
    #[error("x is {n_rows} × {n_cols}, but needs 1 to 2^32 − 1 rows and 1 to 2^28 columns")]
    Shape {
        /// The number of rows.
        n_rows: usize,
        /// The number of columns.
        n_cols: usize,
    },
    /// A slice does not have the length that the shape asks for.
    #[error("{argument} has {found} entries, but must have {expected}")]
    Length {
        /// The slice's name.
        argument: &'static str,
        /// The length that it must have.
        expected: usize,
        /// The length that it has.
        found: usize,
    },
    /// An entry is NaN, infinite or above [`MAX_MAGNITUDE`](crate::MAX_MAGNITUDE).
    #[error("x[{row}, {column}] is {value:e}, but must be finite and at most 1e75 in magnitude")]
    Entry {
        /// Its row.
        row: usize,
        /// Its column.
        column: usize,
        /// The entry.
        value: f64,
    },
    /// What a missing call should stand for is NaN, infinite or too large.
    #[error("means[{column}] is {value:e}, but must be finite and at most 1e75 in magnitude")]
    Mean {
        /// Its marker.
        column: usize,
        /// The mean.
        value: f64,
    },
    /// A factor's code names no level.
    #[error("codes[{row}] is {code}, but must be at least -1 and below the {n_levels} levels")]
    Code {
        /// Its row.
        row: usize,
        /// The code.
        code: i32,
        /// The number of levels.
        n_levels: usize,
    },
    /// Matrices that should stand side by side differ in height.
    #[error("parts[{part}] has {found} rows, but parts[0] has {expected}")]
    Rows {
        /// The place of the first that differs.
        part: usize,
        /// The rows of the first part.
        expected: usize,
        /// Its own.
        found: usize,
    },
    /// Every entry is so small that its square would lose its digits.
    #[error("the largest magnitude in x is below the limit of 1e-75, but not 0")]
    TooSmall,
    /// There is no room to turn compressed rows into columns.
    #[error("there is no memory for a copy of x in compressed columns: give it in that form")]
    TooLarge,
    /// A sparse matrix's pointer or index is out of range.
    #[error("{argument}[{position}] is {value}, but must be from {least} to {most}")]
    Index {
        /// The slice's name.
        argument: &'static str,
        /// The place in the slice.
        position: usize,
        /// The value there.
        value: i128,
        /// The smallest value allowed there.
        least: usize,
        /// The largest value allowed there.
        most: usize,
    },
}

pub(crate) fn check_shape(n_rows: usize, n_cols: usize) -> Result<()> {
    let fits = (1..=u32::MAX as usize).contains(&n_rows)
        && (1..=prox_core::Groups::MAX_FEATURES).contains(&n_cols);
    if fits { Ok(()) } else { Err(DesignError::Shape { n_rows, n_cols }) }
}

/// Some entry must reach this, or sums of squares would underflow.
const MIN_MAGNITUDE: f64 = 1e-75;

/// On ordinary data this stops at the first non-zero entry.
pub(crate) fn check_not_tiny(mut entries: impl Iterator<Item = f64>) -> Result<()> {
    let mut is_zero = true;
    let is_ordinary = entries.any(|x| {
        is_zero &= x == 0.0;
        x.abs() >= MIN_MAGNITUDE
    });
    if is_ordinary || is_zero { Ok(()) } else { Err(DesignError::TooSmall) }
}

pub(crate) fn check_length(argument: &'static str, expected: usize, found: usize) -> Result<()> {
    if found == expected { Ok(()) } else { Err(DesignError::Length { argument, expected, found }) }
}

pub(crate) fn check_slice<T>(data: &[T], n_rows: usize, n_cols: usize) -> Result<()> {
    check_shape(n_rows, n_cols)?;
    check_length("data", n_rows.saturating_mul(n_cols), data.len())
}
