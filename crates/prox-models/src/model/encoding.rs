//! What a model has learned of a frame's variables: how each becomes columns.

use std::ops::Range;

/// The terms are the variables, and then the pairs. Each has a run of columns, in that order.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Encoding {
    pub variables: Vec<Variable>,
    pub pairs: Vec<Pair>,
    pub allows_missing: bool,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Variable {
    pub name: String,
    pub coding: Coding,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Coding {
    /// Itself, with its mean where it is missing; then any indicator of that; then any curve's columns.
    Number { mean: f64, range: [f64; 2], has_indicator: bool, curve: Option<Curve> },
    /// An indicator of each level, where `None` is that of a missing value.
    Factor {
        levels: Vec<Option<String>>,
        #[serde(rename = "shares")]
        frequencies: Vec<f64>,
        #[serde(default)]
        level_type: Option<LevelType>,
    },
    /// A factor that names its rows. It has one column of zeros.
    Identifier,
}

/// What a factor's levels are. Levels of one type never stand for those of the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LevelType {
    /// Text, which matches only the same text.
    Text,
    /// Numbers in decimal digits, without a point if they are whole, or `False` and `True` for 0 and 1.
    /// Fractions that are equal in single precision match.
    Number,
}

/// Natural cubic splines, by their values at the knots.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Curve {
    pub knots: Vec<f64>,
    pub columns: Vec<Vec<f64>>,
    /// A value beyond these counts as the nearer one, in pairs and in the variable's own column if a model bends it.
    /// With them, the splines are level a short way beyond their knots. Without them, they go on straight for ever.
    #[serde(default)]
    pub limits: Option<[f64; 2]>,
}

/// The products of two variables' levels, or of their numbers less the means.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Pair {
    pub variables: [usize; 2],
    /// Then it has one column of zeros.
    pub is_left_out: bool,
}

impl Coding {
    /// The [limits](Curve::limits) of a number that has a curve.
    pub fn limits(&self) -> [f64; 2] {
        match self {
            Self::Number { curve: Some(Curve { limits: Some(limits), .. }), .. } => *limits,
            _ => UNLIMITED,
        }
    }

    /// The columns that enter a pair.
    pub fn margin_width(&self) -> usize {
        if let Self::Factor { levels, .. } = self { levels.len() } else { 1 }
    }

    pub fn curve_width(&self) -> usize {
        if let Self::Number { curve: Some(curve), .. } = self { curve.columns.len() } else { 0 }
    }

    pub fn width(&self) -> usize {
        let has_indicator = matches!(self, Self::Number { has_indicator: true, .. });
        self.margin_width() + usize::from(has_indicator) + self.curve_width()
    }

    /// The place among its columns of the indicator of a missing value.
    pub fn missing_column(&self) -> Option<usize> {
        match self {
            Self::Number { has_indicator, .. } => has_indicator.then_some(1),
            Self::Factor { levels, .. } => levels.iter().position(Option::is_none),
            Self::Identifier => None,
        }
    }

    /// What tells the columns of a margin apart.
    pub fn margin_labels(&self) -> Vec<Option<&str>> {
        let Self::Factor { levels, .. } = self else { return vec![None] };
        levels.iter().map(|level| Some(level.as_deref().unwrap_or(MISSING))).collect()
    }
}

pub const UNLIMITED: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];
/// What results call a missing value.
pub const MISSING: &str = "(missing)";

impl Encoding {
    pub fn sides(&self, pair: Pair) -> [&Variable; 2] {
        pair.variables.map(|k| &self.variables[k])
    }

    /// Whether term `k` is an identifier, or a pair that is left out.
    pub fn is_left_out(&self, k: usize) -> bool {
        match k.checked_sub(self.variables.len()) {
            None => self.variables[k].coding == Coding::Identifier,
            Some(pair) => self.pairs[pair].is_left_out,
        }
    }

    pub fn left_out(&self) -> Vec<String> {
        let terms = 0..self.variables.len() + self.pairs.len();
        terms.filter(|&k| self.is_left_out(k)).map(|k| self.name(k)).collect()
    }

    /// The range of term `k`, if it is a number.
    pub fn range(&self, k: usize) -> Option<[f64; 2]> {
        if let Coding::Number { range, .. } = self.variables.get(k)?.coding {
            Some(range)
        } else {
            None
        }
    }

    /// Whether term `k` is a number, or the product of two.
    pub fn is_numeric(&self, k: usize) -> bool {
        let is_number = |variable: &Variable| matches!(variable.coding, Coding::Number { .. });
        match k.checked_sub(self.variables.len()) {
            None => is_number(&self.variables[k]),
            Some(pair) => self.sides(self.pairs[pair]).into_iter().all(is_number),
        }
    }

    /// Each term's columns.
    pub fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        let of_pair = |&pair: &Pair| match self.sides(pair) {
            _ if pair.is_left_out => 1,
            [a, b] => a.coding.margin_width().saturating_mul(b.coding.margin_width()),
        };
        let widths = self
            .variables
            .iter()
            .map(|variable| variable.coding.width())
            .chain(self.pairs.iter().map(of_pair));
        widths.scan(0usize, |end, width| {
            Some(std::mem::replace(end, end.saturating_add(width))..*end)
        })
    }

    pub fn term_ends(&self) -> Vec<usize> {
        self.spans().map(|span| span.end).collect()
    }

    pub fn variable_names(&self) -> Vec<String> {
        self.variables.iter().map(|variable| variable.name.clone()).collect()
    }

    pub fn n_cols(&self) -> usize {
        self.spans().last().map_or(0, |span| span.end)
    }

    /// Where its columns are among those of `whole`, which was learned from its rows and others. `None` if some
    /// follow the rows that they were learned from, as curves, imputed values and pairs do.
    pub fn columns_within(&self, whole: &Self) -> Option<Vec<usize>> {
        let mut columns = Vec::new();
        for ((own, other), span) in self.variables.iter().zip(&whole.variables).zip(whole.spans()) {
            match (&own.coding, &other.coding) {
                (Coding::Factor { levels, .. }, Coding::Factor { levels: all, .. }) => {
                    let mut all = all.iter().zip(span);
                    for level in levels {
                        columns.push(all.find(|known| known.0 == level)?.1);
                    }
                }
                (a @ Coding::Number { .. }, b) if a.width() + b.width() == 2 => {
                    columns.extend(span)
                }
                (Coding::Identifier, Coding::Identifier) => columns.extend(span),
                _ => return None,
            }
        }
        self.pairs.is_empty().then_some(columns)
    }

    /// Whether it makes `n_cols` columns, and can encode without a panic. Each term may have to be one of some `groups`.
    pub fn is_consistent(&self, groups: Option<&prox_core::Groups>, n_cols: usize) -> bool {
        let is_whole = |variable: &Variable| match &variable.coding {
            Coding::Number { curve: Some(Curve { knots, columns, limits }), .. } => {
                knots.len() > 2
                    && limits.is_none_or(|[least, largest]| least <= largest)
                    && knots.is_sorted_by(|a, b| a < b)
                    && columns.iter().all(|column| column.len() == knots.len())
            }
            Coding::Factor { levels, frequencies, .. } => {
                !levels.is_empty() && levels.len() == frequencies.len()
            }
            _ => true,
        };
        let has_columns = |(span, places): (Range<usize>, &[usize])| {
            span.eq(places.iter().copied().filter(|&j| j < n_cols))
        };
        self.variables.iter().all(is_whole)
            && self.pairs.iter().flat_map(|pair| pair.variables).all(|k| k < self.variables.len())
            && self.n_cols() == n_cols
            && groups.is_none_or(|groups| {
                self.spans().count() == groups.len()
                    && self.spans().zip(groups.iter()).all(has_columns)
            })
    }

    /// That of term `k`.
    pub fn name(&self, k: usize) -> String {
        match k.checked_sub(self.variables.len()) {
            None => self.variables[k].name.clone(),
            Some(pair) => self.sides(self.pairs[pair]).map(|side| &*side.name).join(":"),
        }
    }

    pub fn names(&self) -> Vec<String> {
        (0..self.variables.len() + self.pairs.len()).map(|k| self.name(k)).collect()
    }
}
