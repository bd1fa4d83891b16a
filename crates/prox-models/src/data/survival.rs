//! Which column of a table is the start, the time, the event and the stratum. Only their names say so.

use crate::error::{ModelError, Result};

/// The names that each role may have.
const STARTS: &[&str] = &["start"];
const TIMES: &[&str] = &["time", "stop", "duration"];
const EVENTS: &[&str] = &["event", "status"];
const STRATA: &[&str] = &["stratum", "strata"];

/// What a table's column holds. See [`SurvivalColumns`] for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnType {
    /// Booleans.
    Flags,
    /// Integers or floats.
    Numbers,
    /// Spans of time.
    Durations,
    /// Points in time.
    Dates,
    /// Anything else, such as text.
    Labels,
}

/// The places of a survival response's columns in a table.
///
/// The time is named `time`, `stop` or `duration`, and the event `event` or `status`. There may also be a `start`,
/// and a `stratum` or `strata`. A table with any other column is refused.
///
/// ```
/// use prox_models::{ColumnType::Numbers, SurvivalColumns};
///
/// let columns = SurvivalColumns::find(&[("status", Numbers), ("time", Numbers)])?;
/// assert_eq!((columns.time, columns.event, columns.stratum), (1, 0, None));
/// assert!(SurvivalColumns::find(&[("time", Numbers), ("censored", Numbers)]).is_err());
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SurvivalColumns {
    /// When each row begins to be at risk.
    pub start: Option<usize>,
    /// When each row ends.
    pub time: usize,
    /// Whether that is by an event.
    pub event: usize,
    /// Its stratum, if there is one.
    pub stratum: Option<usize>,
}

impl SurvivalColumns {
    /// From each column's name and type.
    pub fn find(columns: &[(impl AsRef<str>, ColumnType)]) -> Result<Self> {
        let names = Vec::from_iter(columns.iter().map(|column| column.0.as_ref()));
        let refuse = |cause: &str| {
            Err(ModelError::Response(format!("y has the columns {names:?}, but {cause}")))
        };
        let places = [STARTS, TIMES, EVENTS, STRATA]
            .map(|role| names.iter().position(|name| role.contains(name)));
        let is_each_known = places.iter().flatten().count() == names.len();
        let ([start, Some(time), Some(event), stratum], true) = (places, is_each_known) else {
            return refuse(
                "Cox takes only \"time\" and \"event\", and optionally \"start\" and \"stratum\"",
            );
        };
        if columns[time].1 == ColumnType::Dates {
            refuse("its time holds dates: subtract the date on which each row's clock starts")
        } else if start.is_some() && names[time] == "duration" {
            refuse("beside a start, a row needs the time at which it stops, and not its duration")
        } else if start.is_some_and(|start| columns[start].1 != columns[time].1) {
            refuse("its start and its stop must both be numbers, or both durations")
        } else {
            Ok(Self { start, time, event, stratum })
        }
    }
}
