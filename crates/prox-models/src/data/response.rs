//! From a response as users have it to the numbers that a family scores.

use std::fmt::Display;
use std::sync::Arc;

use prox_core::{Family, Target};
use prox_losses::checks::check_response;
use prox_losses::{Cox, Gaussian, Logistic, LossError, Multinomial};

use crate::error::{ModelError, Result, check_count, check_size, require};
use crate::runtime::memory::check_fits;
use crate::spec::fit_spec::FamilySpec;

/// The most responses or classes. Each costs as much as a fit of its own.
pub const MAX_RESPONSES: usize = 1024;

/// What a regression predicts.
///
/// ```
/// # use prox_design::faer::mat;
/// # use prox_models::{Regression, Response};
/// let x = mat![[3.0], [1.0], [2.0]];
/// let deaths = Response::survival(vec![1.0, 2.0, 5.0], &[1.0, 1.0, 0.0], None)?;
/// assert_eq!(Regression::from_response(&x, deaths)?.fit(0.1)?.family_name(), "cox");
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub enum Response {
    /// Numbers, such as measurements, counts or proportions of successes.
    Values {
        /// One response after another.
        values: Vec<f64>,
        /// How many there are.
        n_responses: usize,
    },
    /// A class for each row. Of two, the second is the positive one.
    Classes {
        /// Each row's place in `names`.
        codes: Vec<usize>,
        /// The classes, in their order.
        names: Vec<String>,
    },
    /// Times to an event.
    Survival {
        /// When each row begins to be at risk, unless all are from the outset.
        starts: Option<Vec<f64>>,
        /// When each row ends.
        times: Vec<f64>,
        /// Whether that is by an event, or else by censoring.
        events: Vec<bool>,
        /// Rows are only compared within a stratum.
        strata: Option<Vec<usize>>,
    },
}

/// A [`Response`] as its family scores it.
///
/// ```
/// # use prox_models::Response;
/// let binomial = prox_models::FamilySpec { name: "binomial".into(), parameters: vec![] };
/// assert_eq!(Response::from_labels(&["yes", "no"])?.code(&binomial)?.y, [1.0, 0.0]);
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct Coded {
    /// One response after another.
    pub y: Vec<f64>,
    /// How many there are.
    pub n_responses: usize,
    /// The classes, if the response had them.
    pub classes: Option<Vec<String>>,
    /// The family, made for these rows where it depends on them.
    pub family: Arc<dyn Family>,
}

impl Response {
    /// Classes from labels of any type, in ascending order.
    pub fn from_labels<L: PartialOrd + Display>(labels: &[L]) -> Result<Self> {
        let mut classes = Vec::<&L>::new();
        let place = |classes: &[&L], label: &L| classes.partition_point(|&class| class < label);
        for (i, label) in labels.iter().enumerate() {
            if label.partial_cmp(classes.first().unwrap_or(&label)).is_none() {
                return Err(ModelError::value(format!("labels[{i}]"), label, "a class"));
            }
            let place = place(&classes, label);
            if classes.get(place) != Some(&label) {
                classes.insert(place, label);
                check_count("the number of classes", classes.len(), MAX_RESPONSES)?;
            }
        }
        let codes = labels.iter().map(|label| place(&classes, label)).collect();
        Ok(Self::Classes { codes, names: classes.iter().map(ToString::to_string).collect() })
    }

    /// Survival from a table's columns, where an event is 1 and censoring is 0.
    pub fn survival(times: Vec<f64>, events: &[f64], strata: Option<Vec<usize>>) -> Result<Self> {
        let refuse = |row: usize, value: f64, rule: &str| {
            Err(ModelError::Response(format!("row {row} of y has {value:?}, but {rule}")))
        };
        if let Some(row) = times.iter().position(|time| !(0.0..f64::INFINITY).contains(time)) {
            refuse(row, times[row], "a time must be finite and at least 0")
        } else if let Some(row) = events.iter().position(|&event| event != 0.0 && event != 1.0) {
            refuse(
                row,
                events[row],
                "an event must be 0 or 1: compare the column with the code of an event, as in status == 2",
            )
        } else {
            let events = events.iter().map(|&event| event == 1.0).collect();
            Ok(Self::Survival { starts: None, times, events, strata })
        }
    }

    /// This survival response, with each row at risk only after its start.
    pub fn with_starts(self, starts: Vec<f64>) -> Result<Self> {
        let Self::Survival { times, events, strata, .. } = self else {
            return Err(ModelError::Unsuitable("only times to an event have starts"));
        };
        Ok(Self::Survival { starts: Some(starts), times, events, strata })
    }

    /// Codes it for a built-in family with these [parameters](prox_losses::Builtin::build).
    pub fn code(self, family: &FamilySpec) -> Result<Coded> {
        self.code_for(family.build()?)
    }

    /// The family that needs no further choice.
    pub(crate) fn default_family(&self) -> Result<Arc<dyn Family>> {
        Ok(match self {
            Self::Values { .. } => Arc::new(Gaussian),
            Self::Classes { names, .. } if names.len() <= 2 => Arc::new(Logistic),
            Self::Classes { names, .. } => Arc::new(Multinomial::new(names.len())?),
            Self::Survival { .. } => Arc::new(Cox::default()),
        })
    }

    /// Codes it for `family`, which is made anew if it depends on the classes or the times.
    pub(crate) fn code_for(self, mut family: Arc<dyn Family>) -> Result<Coded> {
        let target = family.facts().target;
        let (y, n_responses, classes) = match (self, target) {
            (Self::Survival { starts, times, events, strata }, Target::Survival) => {
                family = Arc::new(Cox::with_starts(
                    starts.as_deref(),
                    &times,
                    &events,
                    strata.as_deref(),
                )?);
                (times, 1, None)
            }
            (Self::Classes { codes, names }, Target::Binary | Target::Classes) => {
                let (y, count) = indicators(&codes, &names, target)?;
                (y, count, Some(names))
            }
            (Self::Values { values, n_responses }, _) if target != Target::Survival => {
                (values, n_responses, None)
            }
            _ => {
                let name = family.name();
                return Err(ModelError::Response(format!("y does not suit the family {name}")));
            }
        };
        check_count("the number of responses", n_responses, MAX_RESPONSES)?;
        if check_class_count(family.as_ref(), n_responses).is_err() {
            family = Arc::new(Multinomial::new(n_responses)?);
        }
        Ok(Coded { y, n_responses, classes, family })
    }
}

impl Coded {
    /// Refuses a `y` of another size than so many rows need. Its values are checked once the weights are known.
    pub(crate) fn check(&self, n_rows: usize) -> Result<()> {
        let (found, count) = (self.y.len(), self.n_responses);
        check_count("the number of responses", count, MAX_RESPONSES)?;
        if count > 1 {
            check_size("y", "entries for each response", n_rows, found.div_ceil(count))?;
        }
        let expected = count * n_rows;
        if found == expected {
            Ok(())
        } else {
            Err(LossError::Length { argument: "y", expected, found }.into())
        }
    }
}

/// Refuses a `y` of `count` responses that the `family` cannot score.
pub fn check_values(y: &[f64], count: usize, family: &dyn Family) -> Result<()> {
    let n_rows = y.len() / count;
    match y.iter().position(|value| !value.is_finite()) {
        Some(t) if count > 1 => {
            Err(ModelError::value(format!("y[{}, {}]", t % n_rows, t / n_rows), y[t], "finite"))
        }
        _ => Ok(check_response(y, y.len(), family)?),
    }
}

/// The indicators of the positive class, or else of each class in turn, and how many those are.
fn indicators(codes: &[usize], names: &[String], target: Target) -> Result<(Vec<f64>, usize)> {
    let refuse =
        |why: &str| Err(ModelError::Response(format!("y has {} classes, {why}", names.len())));
    if let Some(row) = codes.iter().position(|&code| code >= names.len()) {
        let allowed = format!("below {}", names.len());
        return Err(ModelError::value(format!("codes[{row}]"), codes[row], allowed));
    }
    let coded = match (names.len(), target) {
        (1, _) => return Err(ModelError::OneClass { class: names[0].clone() }),
        (2, Target::Binary) => 1..2,
        (3.., Target::Binary) => return refuse("which needs family=\"multinomial\""),
        (count @ ..=MAX_RESPONSES, _) => 0..count,
        _ => return refuse(&format!("but at most {MAX_RESPONSES} are allowed")),
    };
    check_fits(1, [codes.len(), 1, coded.len()], true)?;
    let indicator =
        |class: usize| codes.iter().map(move |&code| if code == class { 1.0 } else { 0.0 });
    Ok((coded.clone().flat_map(indicator).collect(), coded.len()))
}

/// Refuses a multinomial family that was made for another number of classes.
pub fn check_class_count(family: &dyn Family, n_responses: usize) -> Result<()> {
    let is_fine = family.facts().target != Target::Classes
        || family.parameters().first().is_none_or(|&count| count == n_responses as f64);
    require(is_fine, "a multinomial y needs one response per class")
}
