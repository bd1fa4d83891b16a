use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use prox_design::MAX_MAGNITUDE;

use crate::error::{ModelError, Result};
use crate::model::encoding::LevelType;
use crate::runtime::memory::check_room;

/// A table as it comes: named variables, each of numbers or of levels, in which values may be missing.
///
/// ```
/// use prox_models::{Frame, Regression, Response};
///
/// let frame = Frame::default()
///     .numbers("age", vec![30.0, 40.0, 50.0, 60.0])?
///     .factor("town", ["Oslo", "Rome", "Oslo", "Rome"].map(Some))?;
/// let prices = Response::Values { values: vec![1.0, 3.0, 1.0, 3.0], n_responses: 1 };
/// let model = Regression::from_frame(frame.clone(), prices)?.fit(0.1)?;
/// assert_eq!(model.group_name(model.active_groups()[0]), "town");
/// assert!(model.predict(model.encode(&frame)?, None)?[1] > 2.8);
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Frame {
    n_rows: usize,
    variables: Vec<(String, Values)>,
    places: HashMap<String, usize>,
}

#[derive(Clone, Debug)]
pub enum Values {
    /// With the rows of the known ones in ascending order, once those are needed.
    Numbers(Vec<f64>, OnceLock<Vec<usize>>),
    Levels {
        codes: Vec<i32>,
        levels: Arc<[String]>,
        kind: FactorKind,
    },
}

/// What a factor's source knows of it beyond its levels' text. See [`Frame::coded_as`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct FactorKind {
    /// The type of all its levels. Without one, they are matched by their text alone.
    pub level_type: Option<LevelType>,
    /// Whether nobody has declared it a factor, as with a column of plain text. It is then left out if
    /// nearly every row has a level of its own, unless the [`Terms`](crate::Terms) name it.
    pub may_be_identifier: bool,
}

impl Values {
    pub fn n_missing(&self) -> usize {
        match self {
            Self::Numbers(numbers, _) => numbers.iter().filter(|number| number.is_nan()).count(),
            Self::Levels { codes, .. } => codes.iter().filter(|&&code| code < 0).count(),
        }
    }
}

impl Frame {
    /// Adds a variable of numbers, in which NaN is missing.
    pub fn numbers(self, name: impl Into<String>, values: Vec<f64>) -> Result<Self> {
        let name = name.into();
        if let Some(row) = values.iter().position(|value| value.abs() > MAX_MAGNITUDE) {
            let cause = format!(
                "is {:e} in row {row}, but must be finite and within ±{MAX_MAGNITUDE:e}",
                values[row]
            );
            return Err(ModelError::variable(&name, cause));
        }
        self.with(name, values.len(), Values::Numbers(values, OnceLock::new()))
    }

    /// Adds a factor, in which `None` is missing. Its levels are the labels, ascending and as text.
    pub fn factor<L: Ord + Display>(
        self,
        name: impl Into<String>,
        labels: impl IntoIterator<Item = Option<L>>,
    ) -> Result<Self> {
        let labels = Vec::from_iter(labels);
        let levels =
            BTreeMap::from_iter(BTreeSet::from_iter(labels.iter().flatten()).into_iter().zip(0..));
        let codes = labels.iter().map(|label| label.as_ref().map_or(-1, |label| levels[label]));
        self.coded(name, codes.collect(), levels.keys().map(ToString::to_string).collect())
    }

    /// Adds a factor by each row's place among the `levels`, or −1 where it is missing.
    pub fn coded(
        self,
        name: impl Into<String>,
        codes: Vec<i32>,
        levels: Vec<String>,
    ) -> Result<Self> {
        self.coded_as(name, codes, levels, FactorKind::default())
    }

    /// The same for a column of a table whose types are known only when the program runs.
    pub fn coded_as(
        self,
        name: impl Into<String>,
        codes: Vec<i32>,
        levels: Vec<String>,
        kind: FactorKind,
    ) -> Result<Self> {
        let (name, mut seen) = (name.into(), BTreeSet::new());
        if let Some(row) =
            codes.iter().position(|&code| code < -1 || i64::from(code) >= levels.len() as i64)
        {
            let cause =
                format!("has the code {} in row {row}, but {} levels", codes[row], levels.len());
            return Err(ModelError::variable(&name, cause));
        } else if let Some(level) = levels.iter().find(|level| !seen.insert(*level)) {
            return Err(ModelError::variable(&name, format!("has two levels that read {level:?}")));
        }
        self.with(name, codes.len(), Values::Levels { codes, levels: levels.into(), kind })
    }

    fn with(mut self, name: String, n_rows: usize, values: Values) -> Result<Self> {
        if !self.variables.is_empty() && n_rows != self.n_rows {
            return Err(ModelError::variable(
                &name,
                format!("has {n_rows} rows, but the others have {}", self.n_rows),
            ));
        } else if self.places.insert(name.clone(), self.variables.len()).is_some() {
            return Err(ModelError::variable(
                &name,
                "is there twice, so it cannot be matched by name",
            ));
        }
        self.variables.push((name, values));
        Ok(Self { n_rows, ..self })
    }

    /// Refuses a frame of this shape if there is no memory to hold it and to encode it.
    pub fn check_shape(n_rows: usize, n_variables: usize) -> Result<()> {
        const COPIES: f64 = 3.0;
        check_room(
            "a frame of so many rows and variables",
            COPIES * n_rows as f64 * n_variables as f64,
        )
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// The variables' names, in order.
    pub fn names(&self) -> Vec<&str> {
        self.variables.iter().map(|variable| &*variable.0).collect()
    }

    /// A variable's values, unless some are missing and that is not allowed.
    pub(crate) fn values(&self, name: &str, allows_missing: bool) -> Result<&Values> {
        let absent = || ModelError::variable(name, "was in the fit, but is not in X");
        let values = &self.variables[*self.places.get(name).ok_or_else(absent)?].1;
        let first_missing = match values {
            _ if allows_missing => None,
            Values::Numbers(numbers, _) => numbers.iter().position(|number| number.is_nan()),
            Values::Levels { codes, .. } => codes.iter().position(|&code| code < 0),
        };
        first_missing
            .map_or(Ok(values), |row| Err(ModelError::Missing { name: name.to_owned(), row }))
    }

    /// The variables with these `names`, in that order.
    pub(crate) fn select<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Result<Self> {
        names.into_iter().try_fold(Self::default(), |frame, name| {
            frame.with(name.to_owned(), self.n_rows, self.values(name, true)?.clone())
        })
    }

    pub(crate) fn take(&self, rows: &[usize]) -> Self {
        let take = |values: &Values| match values {
            Values::Numbers(all, _) => {
                Values::Numbers(rows.iter().map(|&i| all[i]).collect(), OnceLock::new())
            }
            Values::Levels { codes, levels, kind } => Values::Levels {
                codes: rows.iter().map(|&i| codes[i]).collect(),
                levels: levels.clone(),
                kind: *kind,
            },
        };
        let variables = self.variables.iter().map(|(name, values)| (name.clone(), take(values)));
        Self { n_rows: rows.len(), variables: variables.collect(), places: self.places.clone() }
    }
}
