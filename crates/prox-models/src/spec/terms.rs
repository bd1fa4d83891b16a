use std::collections::{BTreeSet, HashMap};

use crate::error::{ModelError, Result, check_value};

/// More pairs than those of 2,000 variables would take longer than anyone waits.
const MAX_PAIRS: usize = 2_000_000;

/// How the variables of a [`Frame`](crate::Frame) enter a model. By default a number is one column, and a
/// factor is one group with a column for each level.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Terms {
    /// Whether each number with at least 10 distinct values gets a smooth curve beside its straight line.
    /// The curve is a group of its own, so the effect may stay linear.
    pub is_additive: bool,
    /// The numbers that get a curve in any case.
    pub splines: Vec<String>,
    /// The numbers that get none.
    pub linear: Vec<String>,
    /// Whether all pairs of variables interact. An interaction brings both main effects with it.
    pub has_all_pairs: bool,
    /// The pairs that interact in any case.
    pub interactions: Vec<[String; 2]>,
    /// The variables that are not penalised.
    pub unpenalised: Vec<String>,
    /// Whether missing values are accepted. A number gets its mean, and a factor the average of its levels. One that
    /// is missing in at least ten rows, or in a tenth of them, also gets an indicator or a level for that.
    pub indicates_missing: bool,
}

impl Terms {
    /// Whether a factor is asked for by its name.
    pub(crate) fn names(&self, name: &String) -> bool {
        self.unpenalised.contains(name) || self.interactions.as_flattened().contains(name)
    }

    pub(crate) fn names_pair(&self, a: &String, b: &String) -> bool {
        self.interactions.iter().any(|pair| pair.contains(a) && pair.contains(b))
    }

    /// The places among `names` of the pairs that interact. Their terms follow the variables' own.
    pub fn pairs(&self, names: &[&str]) -> Result<Vec<[usize; 2]>> {
        let places = HashMap::<&str, usize>::from_iter(names.iter().copied().zip(0..));
        let place = |name: &String| {
            let unknown =
                || ModelError::variable(name, "is named in the terms, but X has no such column");
            places.get(name.as_str()).copied().ok_or_else(unknown)
        };
        for name in self.splines.iter().chain(&self.linear).chain(&self.unpenalised) {
            place(name)?;
        }
        if let Some(name) = self.splines.iter().find(|name| self.linear.contains(name)) {
            return Err(ModelError::variable(name, "is named both as a spline and as linear"));
        }
        let (mut pairs, mut seen) = (Vec::new(), BTreeSet::new());
        for [first, second] in &self.interactions {
            let (a, b) = (place(first)?, place(second)?);
            if a == b {
                return Err(ModelError::variable(
                    first,
                    "cannot interact with itself: give it a spline",
                ));
            }
            pairs.extend(seen.insert([a.min(b), a.max(b)]).then_some([a, b]));
        }
        if self.has_all_pairs {
            let count = names.len() * names.len().saturating_sub(1) / 2;
            check_value(count <= MAX_PAIRS, "the number of pairs", count, "at most 2,000,000")?;
            let all = (0..names.len()).flat_map(|a| (a + 1..names.len()).map(move |b| [a, b]));
            pairs.extend(all.filter(|pair| !seen.contains(pair)));
        }
        Ok(pairs)
    }
}
