use std::collections::{BTreeSet, HashMap};

use crate::error::{ModelError, Result, check_value};

/// More pairs than those of 2,000 variables would take longer than anyone waits.
const MAX_PAIRS: usize = 2_000_000;

/// How the variables of a [`Frame`](crate::Frame) enter a model. By default a number is one column, and a
/// factor has a column for each level. Of these settings, a matrix takes only `unpenalised`.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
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
    /// The variables that are not penalised. Each leaves any group that has penalised members.
    pub unpenalised: Vec<String>,
    /// Whether missing values are accepted. A number gets its mean, and a factor the average of its levels. One that
    /// is missing in at least ten rows, or in a tenth of them, also gets an indicator or a level for that.
    pub indicates_missing: bool,
}

/// What [`Terms`] say of the variables, by their positions.
pub struct Resolved {
    pub is_named: Vec<bool>,
    pub is_unpenalised: Vec<bool>,
    pub pairs: Vec<[usize; 2]>,
}

impl Terms {
    /// Whether they make other columns of the variables than their plain values.
    pub(crate) fn needs_frame(&self) -> bool {
        let has_curves = self.is_additive || !self.splines.is_empty();
        has_curves || self.has_all_pairs || !self.interactions.is_empty() || self.indicates_missing
    }

    pub(crate) fn names_pair(&self, a: &String, b: &String) -> bool {
        self.interactions.iter().any(|pair| pair.contains(a) && pair.contains(b))
    }

    /// For `count` variables with these names.
    pub(crate) fn resolve(
        &self,
        count: usize,
        name_of: impl Fn(usize) -> String,
    ) -> Result<Resolved> {
        let named =
            [&self.splines, &self.linear, &self.unpenalised, self.interactions.as_flattened()]
                .concat();
        let n_needed = if named.is_empty() { 0 } else { count };
        let places = HashMap::<String, usize>::from_iter((0..n_needed).map(|j| (name_of(j), j)));
        let place = |name: &String| {
            let unknown =
                || ModelError::variable(name, "is named in the terms, but X has no such column");
            places.get(name).copied().ok_or_else(unknown)
        };
        let (mut is_named, mut is_unpenalised) = (vec![false; count], vec![false; count]);
        for name in &named {
            is_named[place(name)?] = true;
        }
        for name in &self.unpenalised {
            is_unpenalised[place(name)?] = true;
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
            let n_pairs = count * count.saturating_sub(1) / 2;
            check_value(n_pairs <= MAX_PAIRS, "the number of pairs", n_pairs, "at most 2,000,000")?;
            let all = (0..count).flat_map(|a| (a + 1..count).map(move |b| [a, b]));
            pairs.extend(all.filter(|pair| !seen.contains(pair)));
        }
        Ok(Resolved { is_named, is_unpenalised, pairs })
    }
}
