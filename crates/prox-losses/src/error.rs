use prox_design::DesignError;

pub(crate) type Result<T, E = LossError> = std::result::Result<T, E>;

/// Why a loss was refused, or could not be evaluated.
///
/// ```
/// let x = prox_design::faer::mat![[1.0], [2.0]];
/// let refusal = prox_losses::LeastSquaresLoss::new(&x, &[1.0]).unwrap_err();
/// assert_eq!(refusal.to_string(), "y has 1 entries, but x has 2 rows");
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LossError {
    /// The matrix was refused.
    #[error(transparent)]
    Design(#[from] DesignError),
    /// A vector does not have one entry per row.
    #[error("{argument} has {found} entries, but x has {expected} rows")]
    Length {
        /// The vector's name.
        argument: &'static str,
        /// The number of rows.
        expected: usize,
        /// The vector's length.
        found: usize,
    },
    /// An entry of a vector is out of range.
    #[error("{argument}[{index}] is {value:e}, but must be {allowed}")]
    Entry {
        /// The vector's name.
        argument: &'static str,
        /// The row.
        index: usize,
        /// The entry.
        value: f64,
        /// What it must be.
        allowed: &'static str,
    },
    /// A vector is so small that its squares would vanish.
    #[error("the largest magnitude in {argument} is {largest:e}, below the limit of {limit:e}")]
    TooSmall {
        /// The vector's name.
        argument: &'static str,
        /// Its largest magnitude.
        largest: f64,
        /// The limit.
        limit: f64,
    },
    /// A family's own data or parameter is not allowed.
    #[error("{0}")]
    Invalid(String),
    /// A family broke its promise that `F ≥ 0`, on which steps and certificates rest.
    #[error(
        "the family's loss is negative, {0:e}: add the constant that makes a perfect fit score 0"
    )]
    Negative(f64),
    /// A loss whose rows are kept elsewhere could not reach them.
    #[error("the loss could not be evaluated: {0}")]
    Unavailable(#[source] Box<dyn std::error::Error + Send + Sync>),
}

/// Returns [`LossError::Invalid`] with a formatted message, unless the condition holds.
macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err($crate::LossError::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;
