//! The groups of a model, as lists of its variables. A matrix's variables are its columns.
//!
//! The listed groups come first. Then comes a group for each other variable that a term names or that
//! [`Ungrouped::Single`] takes, then any that are dropped, and then each interaction.

use std::collections::HashSet;

use prox_core::{Groups, NormL1};

use crate::error::{ModelError, Result, check_size};
use crate::spec::fit_spec::FitSpec;
use crate::spec::grouping::{Lists, Ungrouped};

/// What results call the group of the variables that are dropped.
const DROPPED: &str = "(dropped)";

pub struct Members {
    /// Of all groups but the interactions.
    pub lists: Lists,
    /// Of all groups. `None` is the penalty's default.
    pub weights: Vec<Option<f64>>,
    pub names: Option<Vec<String>>,
    /// The names of the groups that follow the listed ones.
    pub added: Vec<String>,
    /// For each variable. A group has either none or only such members.
    pub is_unpenalised: Vec<bool>,
    /// Whether some variable is in two groups.
    pub has_overlap: bool,
}

/// How many variables there are, and their names if they have any.
#[derive(Clone, Copy)]
pub struct Variables<'v> {
    pub count: usize,
    pub names: Option<&'v [String]>,
}

impl Variables<'_> {
    fn name(&self, j: usize) -> String {
        self.names.map_or_else(|| j.to_string(), |names| names[j].clone())
    }
}

impl FitSpec {
    /// The names of the groups that follow the listed ones in a model of `n_columns` columns or variables.
    ///
    /// ```
    /// let mut spec = prox_models::FitSpec::default();
    /// spec.terms.has_all_pairs = true;
    /// assert_eq!(spec.added_groups(2, Some(&["age".into(), "sex".into()]))?, ["age:sex"]);
    /// # Ok::<(), prox_models::ModelError>(())
    /// ```
    pub fn added_groups(&self, n_columns: usize, names: Option<&[String]>) -> Result<Vec<String>> {
        Ok(Members::new(self, Variables { count: n_columns, names }, None)?.added)
    }
}

impl Members {
    /// A penalty may bring its `own` groups. It has then said that the other columns are unpenalised.
    pub fn new(spec: &FitSpec, variables: Variables<'_>, own: Option<&Groups>) -> Result<Self> {
        let (grouping, count) = (&spec.grouping, variables.count);
        check_size("column_names", "entries", count, variables.names.map_or(count, <[_]>::len))?;
        let given = grouping.lists.clone().or_else(|| own.map(Lists::from));
        let is_lasso = given.is_none();
        let listed = given.unwrap_or_else(|| (0..count).map(|j| [j]).collect());
        let (is_listed, has_overlap) = checked_cover(spec, &listed, variables)?;
        let named = spec.terms.resolve(count, |j| variables.name(j))?;

        let n_weighted = listed.len() + if is_lasso { named.pairs.len() } else { 0 };
        let mut weights = checked_weights(grouping.weights.as_deref(), n_weighted)?;
        let mut pair_weights = weights.split_off(listed.len());
        pair_weights.resize(named.pairs.len(), None);
        let listed_names = grouping.names.as_deref().or(variables.names.filter(|_| is_lasso));
        let mut members = Self {
            lists: listed,
            weights,
            names: listed_names.map(Vec::from),
            added: Vec::new(),
            is_unpenalised: named.is_unpenalised,
            has_overlap,
        };

        let mut is_grouped = is_listed;
        if members.is_unpenalised.contains(&true) {
            is_grouped = members.take_out_unpenalised();
        }
        let ungrouped = if own.is_some() { Ungrouped::Unpenalized } else { spec.ungrouped };
        let (singles, rest): (Vec<usize>, Vec<usize>) = (0..count)
            .filter(|&j| !is_grouped[j])
            .partition(|&j| named.is_named[j] || ungrouped == Ungrouped::Single);
        let n_singles = singles.len();
        for j in singles {
            // A bare position would read as the number of a listed group.
            let is_position = variables.name(j) == j.to_string();
            let name = if is_position { format!("column {j}") } else { variables.name(j) };
            members.lists.push([j]);
            members.add(name, None);
        }
        if ungrouped == Ungrouped::Refuse && !rest.is_empty() {
            let columns = rest.iter().map(|&j| variables.name(j)).collect();
            return Err(ModelError::Ungrouped { columns });
        } else if ungrouped == Ungrouped::Drop && !rest.is_empty() {
            members.lists.push(rest);
            members.add(DROPPED.into(), Some(f64::INFINITY));
        }
        for (pair, weight) in named.pairs.into_iter().zip(pair_weights) {
            members.add(pair.map(|j| variables.name(j)).join(":"), weight);
        }
        members.name_added_groups(n_singles)?;
        Ok(members)
    }

    pub fn is_penalised(&self, list: &[usize]) -> bool {
        list.first().is_none_or(|&j| !self.is_unpenalised[j])
    }

    fn add(&mut self, name: String, weight: Option<f64>) {
        self.added.push(name);
        self.weights.push(weight);
    }

    /// Takes each unpenalised variable out of its groups, but for one group that has no other kind of member.
    /// Returns whether each variable is still in a group.
    fn take_out_unpenalised(&mut self) -> Vec<bool> {
        let (mut kept, mut is_grouped) = (Lists::default(), vec![false; self.is_unpenalised.len()]);
        for list in self.lists.iter() {
            let is_all_unpenalised = list.iter().all(|&j| self.is_unpenalised[j]);
            let stays =
                |&j: &usize| !self.is_unpenalised[j] || is_all_unpenalised && !is_grouped[j];
            let staying = Vec::from_iter(list.iter().copied().filter(stays));
            staying.iter().for_each(|&j| is_grouped[j] = true);
            kept.push(staying);
        }
        self.lists = kept;
        is_grouped
    }

    /// The first `n_singles` of them hold one variable each.
    fn name_added_groups(&mut self, n_singles: usize) -> Result<()> {
        if self.added.is_empty() {
            return Ok(());
        }
        let n_listed = self.weights.len() - self.added.len();
        let names =
            self.names.get_or_insert_with(|| (0..n_listed).map(|k| k.to_string()).collect());
        let taken = HashSet::<&String>::from_iter(names.iter());
        if let Some(name) = self.added[..n_singles].iter().find(|name| taken.contains(name)) {
            let cause =
                "gets a group of its own, but a listed group has its name: rename that group";
            return Err(ModelError::variable(name, cause));
        }
        names.extend_from_slice(&self.added);
        Ok(())
    }
}

/// Whether each variable is in some of the `lists`, and whether any is in two.
fn checked_cover(
    spec: &FitSpec,
    lists: &Lists,
    variables: Variables<'_>,
) -> Result<(Vec<bool>, bool)> {
    lists.check(variables.count)?;
    let names = spec.grouping.names.as_ref();
    check_size("group_names", "entries", lists.len(), names.map_or(lists.len(), Vec::len))?;
    let (mut last_groups, mut has_overlap) = (vec![None; variables.count], false);
    for (group, list) in lists.iter().enumerate() {
        for &column in list {
            let Some(first) = last_groups[column].replace(group) else { continue };
            if !spec.grouping.may_overlap {
                let name = |k: usize| names.map_or(k.to_string(), |names| names[k].clone());
                let (column, groups) = (variables.name(column), [first, group].map(name));
                return Err(ModelError::Overlap { column, groups });
            }
            has_overlap = true;
        }
    }
    Ok((last_groups.iter().map(Option::is_some).collect(), has_overlap))
}

fn checked_weights(given: Option<&[f64]>, count: usize) -> Result<Vec<Option<f64>>> {
    let Some(given) = given else { return Ok(vec![None; count]) };
    check_size("group_weights", "entries", count, given.len())?;
    NormL1::new(1.0, count)?.with_weights(given)?;
    Ok(given.iter().copied().map(Some).collect())
}
