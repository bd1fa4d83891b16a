//! The groups of a matrix's columns, checked, and completed for the columns that they leave out.

use prox_core::{GroupNormL2, Groups};

use crate::error::{ModelError, Result, check_size};
use crate::spec::grouping::Ungrouped;
use crate::spec::settings::Settings;
use crate::terms::layout::Layout;

/// What results call the group of the columns that are dropped.
const DROPPED: &str = "(dropped)";

/// The groups, and their names if they have any.
pub fn layout_of_columns(settings: &Settings<'_>) -> Result<(Layout, Option<Vec<String>>)> {
    let (Settings { grouping, inputs, .. }, listed) = (settings, listed_groups(settings)?);
    let mut weights =
        Vec::from_iter((0..listed.len()).map(|k| grouping.weights.as_ref().map(|all| all[k])));
    let column_name = |&place: &usize| {
        let column = grouping.sources.as_ref().map_or(place, |sources| sources[place]);
        inputs.names.as_ref().map_or(column.to_string(), |names| names[column].clone())
    };
    let left = listed.ungrouped();
    // A penalty that brings its own groups has said what it means by the other columns.
    let is_settled = left.is_empty() || settings.given_penalty().is_some();
    let (added, names, weight): (Vec<&[usize]>, Vec<String>, f64) = match settings.ungrouped {
        _ if is_settled => Default::default(),
        Ungrouped::Unpenalized => Default::default(),
        Ungrouped::Refuse => {
            return Err(ModelError::Ungrouped { columns: left.iter().map(column_name).collect() });
        }
        Ungrouped::Single => {
            (left.chunks(1).collect(), left.iter().map(column_name).collect(), 1.0)
        }
        Ungrouped::Drop => (vec![left], vec![DROPPED.to_owned()], f64::INFINITY),
    };
    if added.is_empty() {
        let is_lasso = grouping.groups.is_none() && settings.given_penalty().is_none();
        let names = grouping.names.clone().or_else(|| inputs.names.clone().filter(|_| is_lasso));
        return Ok((Layout::of_columns(listed, weights, grouping.sources.clone()), names));
    }
    weights.resize(listed.len() + added.len(), Some(weight));
    let groups = Groups::from_indices(listed.n_features(), listed.iter().chain(added))?;
    let numbers = || (0..listed.len()).map(|k| k.to_string()).collect();
    let names = [grouping.names.clone().unwrap_or_else(numbers), names].concat();
    Ok((Layout::of_columns(groups, weights, grouping.sources.clone()), Some(names)))
}

fn listed_groups(settings: &Settings<'_>) -> Result<Groups> {
    let (Settings { grouping, inputs, .. }, n_cols) = (settings, settings.inputs.n_cols);
    let given = grouping.groups.as_ref().or(settings.given_penalty().map(|it| it.groups()));
    let groups = given.map_or_else(|| Groups::singletons(n_cols), |groups| Ok(groups.clone()))?;
    let n_places = grouping.sources.as_ref().map_or(n_cols, |all| all.len());
    check_size("groups", "columns", n_places, groups.n_features())?;
    if let Some(names) = &grouping.names {
        check_size("group_names", "entries", groups.len(), names.len())?;
    }
    if let Some(names) = &inputs.names {
        check_size("column_names", "entries", n_cols, names.len())?;
    }
    if let Some(weights) = &grouping.weights {
        GroupNormL2::new(1.0, groups.clone())?.with_weights(weights)?;
    }
    Ok(groups)
}
