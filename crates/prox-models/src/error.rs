use prox_core::{GroupsError, PenaltyError};
use prox_design::DesignError;
use prox_losses::LossError;
use prox_solvers::{Reason, SolveError};

use crate::model::path::ModelPath;
use crate::refusals::Refusal;

pub type Result<T, E = ModelError> = std::result::Result<T, E>;
/// An error of the language that calls the model layer. It comes back as it was given.
pub type HostError = Box<dyn std::error::Error + Send + Sync>;

/// Why there is no model, or no prediction.
///
/// ```
/// # use prox_design::faer::mat;
/// # use prox_models::Regression;
/// let x = mat![[1.0], [2.0]];
/// let refusal = Regression::classifier(&x, &["ill", "ill"]).unwrap_err();
/// assert_eq!(refusal.to_string(), "y has only one class, \"ill\"");
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// The matrix was refused.
    #[error(transparent)]
    Design(#[from] DesignError),
    /// The response, the row weights or the offsets were refused.
    #[error(transparent)]
    Loss(#[from] LossError),
    /// The groups were refused.
    #[error(transparent)]
    Groups(#[from] GroupsError),
    /// The group weights were refused.
    #[error("in group_weights, {0}")]
    GroupWeights(#[from] PenaltyError),
    /// The penalty was refused.
    #[error(transparent)]
    Penalty(PenaltyError),
    /// The solver refused a setting, or failed.
    #[error(transparent)]
    Solve(#[from] SolveError),
    /// An argument has the wrong size.
    #[error("{argument} has {found} {unit}, but must have {expected}")]
    Size {
        /// Its name.
        argument: &'static str,
        /// What was counted.
        unit: &'static str,
        /// The size that it must have.
        expected: usize,
        /// Its size.
        found: usize,
    },
    /// An argument, or an entry of it, is not allowed.
    #[error("{place} is {value}, but must be {allowed}")]
    Value {
        /// Its name, with the index if it is an entry.
        place: String,
        /// What was given.
        value: String,
        /// What it must be.
        allowed: String,
    },
    /// A combination of features that the [table of refusals](crate::REFUSALS) lists.
    #[error("{0}")]
    Unsupported(&'static Refusal),
    /// Data or arguments that do not suit the call or the model.
    #[error("{0}")]
    Unsuitable(&'static str),
    /// The response is not what its family takes.
    #[error("{0}")]
    Response(String),
    /// A frame's variable cannot be used.
    #[error("the column {name:?} {cause}")]
    Variable {
        /// Its name in the [`Frame`](crate::Frame).
        name: String,
        /// What is wrong with it.
        cause: String,
    },
    /// A frame's variable has a missing value, and the terms do not allow that.
    #[error("{}: fill or drop it, or set `indicates_missing` in the terms", self.fault().unwrap_or_default())]
    Missing {
        /// Its name in the [`Frame`](crate::Frame).
        name: String,
        /// The first such row.
        row: usize,
    },
    /// Some columns are in no group, and nothing says what becomes of them.
    #[error("{}: list them, or call `ungrouped` with Ungrouped::Unpenalized, Single or Drop", self.fault().unwrap_or_default())]
    Ungrouped {
        /// Their names, or else their numbers.
        columns: Vec<String>,
    },
    /// A column is in two groups, and the groups may not overlap.
    #[error("{}: to allow that, use `overlapping_groups`", self.fault().unwrap_or_default())]
    Overlap {
        /// Its name, or else its number.
        column: String,
        /// Theirs.
        groups: [String; 2],
    },
    /// A custom penalty has a constraint other than signs, which would hold for standardised coefficients.
    #[error("{}: give `Constraint::Bounds` in its `properties`", self.fault().unwrap_or_default())]
    UndeclaredBounds {
        /// The group's name, or else its number.
        group: String,
    },
    /// The host language raised an error of its own, or was interrupted.
    #[error(transparent)]
    Host(HostError),
    /// A penalty that is written in the host language has returned what cannot be right.
    #[error("the penalty is wrong: {0}")]
    WrongPenalty(String),
    /// The thread that fits for a host language has panicked.
    #[error("the solver failed: this is a bug in proximal")]
    Panicked,
    /// New genotypes do not have a marker as the model needs it.
    #[error("the marker {name:?} {cause}")]
    Marker {
        /// Its name in the fit's `.bim` file.
        name: String,
        /// What is wrong with it.
        cause: String,
    },
    /// There is nothing to tell apart.
    #[error("y has only one class, {class:?}")]
    OneClass {
        /// Its name.
        class: String,
    },
    /// The intercept diverges, as it does for a count that is always zero.
    #[error("y is {value} in every row that counts, so there is nothing to fit")]
    OneValue {
        /// The number.
        value: f64,
    },
    /// The generalized lasso's `D` has an entry for a variable that is not penalised.
    #[error(
        "D has entries for column {column} of X, which is unpenalised or left out: drop them from D, or penalise that column"
    )]
    NotCompared {
        /// Its position among the columns or variables.
        column: usize,
    },
    /// Unpenalised terms separate the classes, or pick out only zero counts.
    #[error("no minimiser exists because of perfect separation: some rows are predicted exactly by the unpenalised {}, so the coefficients diverge. Penalise what is named here, merge its rare levels, or give a refit a ridge", terms.join(" and "))]
    NoMinimiser {
        /// The groups, and the columns in no group, that run away.
        terms: Vec<String>,
    },
    /// A fit has no certificate.
    #[error("not converged at alpha = {alpha:e}: {reason}")]
    NotConverged {
        /// What ended it.
        reason: Reason,
        /// The largest alpha without a certificate.
        alpha: f64,
        /// Every alpha that was reached; each model's report says whether it is certified.
        best: ModelPath,
    },
    /// The observer stopped the run, outside a fit.
    #[error("{}", Reason::Stopped)]
    Stopped,
    /// Some work would not fit in memory.
    #[error("there is no memory for {what}, which would take about {:.1} GB: use fewer rows, columns or terms, or allow the process more memory", bytes / 1e9)]
    TooLarge {
        /// The work.
        what: &'static str,
        /// An estimate of its size.
        bytes: f64,
    },
    /// Summaries of the rows lack the digits for this fit.
    #[error(
        "this fit needs the rows themselves: their moments lack the digits, as when unpenalised columns are nearly dependent"
    )]
    NeedsRows,
    /// The fit without one fold, or on one half-sample, failed.
    #[error("in fold {fold}: {cause}")]
    Fold {
        /// The fold, counted from 0.
        fold: usize,
        /// What went wrong.
        cause: Box<ModelError>,
    },
    /// Threads could not be started, or a model could not be written or read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// What was read is not an intact saved model.
    #[error("the saved model is damaged: {0}")]
    Damaged(String),
    /// The model was saved by a later release.
    #[error("the saved model has format version {found}, but this release reads up to {supported}")]
    NewerFormat {
        /// The file's version.
        found: u64,
        /// The latest that this release knows.
        supported: u64,
    },
}

impl ModelError {
    /// What is wrong, for those errors whose remedy is written in another way in each language.
    pub(crate) fn fault(&self) -> Option<String> {
        const MOST_NAMED: usize = 5;
        Some(match self {
            Self::Missing { name, row } => {
                format!("the column {name:?} is missing (NaN) in row {row}")
            }
            Self::Ungrouped { columns } => {
                let named = columns.iter().take(MOST_NAMED).map(|name| format!("{name:?}"));
                let named = Vec::from_iter(named).join(", ");
                match columns.len() {
                    1 => format!("the column {named} is in no group"),
                    ..=MOST_NAMED => format!("the columns {named} are in no group"),
                    count => format!(
                        "the columns {named} and {} more are in no group",
                        count - MOST_NAMED
                    ),
                }
            }
            Self::Overlap { column, groups: [first, second] } => {
                format!("the column {column:?} is in the groups {first:?} and {second:?}")
            }
            Self::UndeclaredBounds { group } => format!(
                "the penalty constrains the group {group:?} in more than its signs, and must declare that for the constraint to hold in your units"
            ),
            _ => return None,
        })
    }

    pub(crate) fn value(
        place: impl ToString,
        value: impl ToString,
        allowed: impl ToString,
    ) -> Self {
        let (place, value) = (place.to_string(), value.to_string());
        Self::Value { place, value, allowed: allowed.to_string() }
    }

    pub(crate) fn variable(name: &str, cause: impl ToString) -> Self {
        Self::Variable { name: name.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn in_fold(self, fold: usize) -> Self {
        Self::Fold { fold, cause: Box::new(self) }
    }
}

/// Refuses a call as unsuitable, unless the `rule` holds.
pub(crate) fn require(holds: bool, rule: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(ModelError::Unsuitable(rule)) }
}

pub(crate) fn check_value(
    holds: bool,
    place: impl ToString,
    value: impl ToString,
    allowed: impl ToString,
) -> Result<()> {
    if holds { Ok(()) } else { Err(ModelError::value(place, value, allowed)) }
}

pub(crate) fn check_size(
    argument: &'static str,
    unit: &'static str,
    expected: usize,
    found: usize,
) -> Result<()> {
    (found == expected).then_some(()).ok_or(ModelError::Size { argument, unit, expected, found })
}

pub(crate) fn check_strength(place: impl ToString, value: f64) -> Result<()> {
    check_value((0.0..f64::INFINITY).contains(&value), place, value, "finite and at least 0")
}

pub(crate) fn check_fraction(place: &str, value: f64) -> Result<()> {
    check_value(value > 0.0 && value < 1.0, place, value, "above 0 and below 1")
}

pub(crate) fn check_count(place: &str, count: usize, most: usize) -> Result<()> {
    check_value((1..=most).contains(&count), place, count, format_args!("from 1 to {most}"))
}

/// One weight for each of some of the rows, so all may be zero or tiny. The default is ones.
pub(crate) fn checked_weights(weights: Option<&[f64]>, n_rows: usize) -> Result<Vec<f64>> {
    let weights = weights.map_or_else(|| vec![1.0; n_rows], Vec::from);
    match prox_losses::checks::check_weights(&weights, n_rows) {
        Ok(()) | Err(LossError::TooSmall { .. }) => Ok(weights),
        Err(error) => Err(error.into()),
    }
}
