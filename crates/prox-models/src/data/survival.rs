//! Which column of a table is the start, the time, the event and the stratum. A column that may mean
//! something else, such as an entry time or the opposite of an event, is refused, since it would fit silently.

use crate::error::{ModelError, Result};

const TIME: usize = 0;
const EVENT: usize = 1;
const STRATUM: usize = 2;
/// The usual names in each role, of which the first is the role's own.
const NAMES: [&[&str]; 3] = [
    &["time", "time2", "stop", "tstop", "end", "exit", "duration", "futime", "t"],
    &["event", "status", "observed", "death", "dead", "died", "fustat", "e"],
    &["stratum", "strata"],
];
const ENTRY_WORDS: [&str; 7] = ["start", "tstart", "entry", "enter", "begin", "t0", "time0"];
/// Parts of names that no column of numbered strata has, and of names for the opposite of an event.
const NO_STRATUM: [&str; 7] = ["start", "entry", "begin", "trunc", "left", "time", "weight"];
const NO_EVENT: [&str; 4] = ["censored", "censoring", "alive", "survived"];
const NO_ENTRY: &str = "entry times must be named \"start\", and strata \"stratum\"";
/// Whole numbers are more likely times than strata if they have more values than this, and fewer
/// rows for each than that.
const MANY_STRATA: usize = 20;
const FEW_ROWS: usize = 10;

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

/// The places of a survival response's columns: by their usual names, and else in this order.
///
/// ```
/// use prox_models::{ColumnType::Numbers, SurvivalColumns};
///
/// let columns = SurvivalColumns::find(&[("status", Numbers), ("days", Numbers)])?;
/// assert_eq!((columns.time, columns.event, columns.stratum), (1, 0, None));
/// assert!(SurvivalColumns::find(&[("days", Numbers), ("censored", Numbers)]).is_err());
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SurvivalColumns {
    /// When each row begins to be at risk. It is only known by its name.
    pub start: Option<usize>,
    /// When each row ends.
    pub time: usize,
    /// Whether that is by an event.
    pub event: usize,
    /// Its stratum, if there is one.
    pub stratum: Option<usize>,
    is_stratum_named: bool,
}

fn refuse<T>(message: impl Into<String>) -> Result<T> {
    Err(ModelError::Response(message.into()))
}

impl SurvivalColumns {
    /// From each column's name and type.
    pub fn find(columns: &[(impl AsRef<str>, ColumnType)]) -> Result<Self> {
        let (mut names, mut types): (Vec<_>, Vec<_>) =
            columns.iter().map(|(name, holds)| (name.as_ref().to_lowercase(), *holds)).unzip();
        let Some(start) = names.iter().position(|name| ENTRY_WORDS.contains(&&**name)) else {
            return Self::find_without_start(&names, &types);
        };
        let (_, holds) = (names.remove(start), types.remove(start));
        let found = Self::find_without_start(&names, &types)?;
        if holds != types[found.time] {
            return refuse("the start and the stop in y must both be numbers, or both durations");
        }
        let place = |among_others: usize| among_others + usize::from(among_others >= start);
        let (time, event, stratum) =
            (place(found.time), place(found.event), found.stratum.map(place));
        Ok(Self { start: Some(start), time, event, stratum, ..found })
    }

    fn find_without_start(names: &[String], types: &[ColumnType]) -> Result<Self> {
        if !(2..=3).contains(&names.len()) {
            return refuse(
                "for Cox, y must have the columns time and event, and may add a start and a stratum",
            );
        }
        let is_entry = |name: &&String| {
            name.split(|c: char| !c.is_alphanumeric()).any(|word| ENTRY_WORDS.contains(&word))
        };
        if let Some(name) = names.iter().find(is_entry) {
            return refuse(format!("y has the column '{name}', but {NO_ENTRY}"));
        }
        let places = assign(names, types);
        for (role, &place) in places.iter().enumerate() {
            check_role(role, place, &names[place], types[place])?;
        }
        if types[places[TIME]] == ColumnType::Dates {
            return refuse("the time in y holds dates, but must be a duration: subtract the start");
        }
        let stratum = places.get(STRATUM).copied();
        let is_stratum_named = stratum.is_some_and(|at| is_named(STRATUM, &names[at]));
        let found = Self {
            start: None,
            time: places[TIME],
            event: places[EVENT],
            stratum,
            is_stratum_named,
        };
        found.unless_start(stratum.is_some_and(|at| types[at] == ColumnType::Durations))?;
        Ok(found)
    }

    /// Refuses strata, given as numbers, that look like the times at which the rows enter.
    pub fn check_strata(&self, numbers: &[f64], times: &[f64]) -> Result<()> {
        let mut distinct = numbers.to_vec();
        distinct.sort_unstable_by(f64::total_cmp);
        distinct.dedup();
        let is_varied = distinct.iter().any(|number| number.fract() != 0.0)
            || distinct.len() > MANY_STRATA.max(numbers.len() / FEW_ROWS);
        self.unless_start(is_varied && numbers.iter().zip(times).all(|(at, time)| at <= time))
    }

    fn unless_start(&self, is_like_a_start: bool) -> Result<()> {
        if is_like_a_start && !self.is_stratum_named {
            return refuse(format!("the third column of y looks like a start, but {NO_ENTRY}"));
        }
        Ok(())
    }
}

fn is_named(role: usize, name: &str) -> bool {
    NAMES[role].contains(&name)
}

/// The column in each role.
fn assign(names: &[String], types: &[ColumnType]) -> Vec<usize> {
    let by_name = |role: usize| {
        let own = names.iter().position(|name| name == NAMES[role][0]);
        own.or_else(|| names.iter().position(|name| is_named(role, name)))
    };
    let mut known = Vec::from_iter((0..names.len()).map(by_name));
    let [first, second] = [0, 1].map(|place| types[place] == ColumnType::Flags);
    if known.iter().all(Option::is_none) && first != second {
        known[EVENT] = Some(usize::from(second));
    }
    let mut left = (0..names.len()).filter(|&place| !known.contains(&Some(place)));
    known.iter().filter_map(|place| place.or_else(|| left.next())).collect()
}

fn check_role(role: usize, place: usize, name: &str, holds: ColumnType) -> Result<()> {
    let has_any = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let is_suspect =
        place != STRATUM || is_named(TIME, name) || has_any(&NO_STRATUM) || is_age_at(name);
    let could_be_time = !matches!(holds, ColumnType::Flags | ColumnType::Labels);
    if role != TIME && has_any(&NO_EVENT) {
        refuse(format!("y has the column '{name}': give its opposite, named \"event\""))
    } else if role == STRATUM && !is_named(STRATUM, name) && could_be_time && is_suspect {
        refuse(format!("the column '{name}' of y may be a start, but {NO_ENTRY}"))
    } else if role != STRATUM && is_named(STRATUM, name) {
        refuse("for Cox, y must have the columns time and event beside its stratum")
    } else {
        Ok(())
    }
}

/// Whether it is a name such as `age_at_visit`, `agein` or `age0`.
fn is_age_at(name: &str) -> bool {
    format!("_{name}").split("_age").skip(1).any(|rest| {
        let rest = rest.strip_prefix('_').unwrap_or(rest);
        rest.starts_with("in") || rest.starts_with("at") || rest.starts_with(char::is_numeric)
    })
}
