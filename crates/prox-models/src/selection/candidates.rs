use prox_core::at_strength;

use crate::error::{Result, require};
use crate::fit::problem::Problem;

pub fn check_selects(problem: &Problem<'_>) -> Result<()> {
    require(
        !problem.is_generalized(),
        "the generalized lasso fuses coefficients, and does not select groups",
    )
}

/// For each group as results show it, whether the data decide if it is in a model. Counting others would
/// make the bound too small.
pub fn candidates(problem: &Problem<'_>) -> Result<Vec<bool>> {
    check_selects(problem)?;
    let layout = &problem.layout;
    let own =
        problem.own_penalty(&problem.group_weights(layout.penalised.iter().map(<[usize]>::len)))?;
    let unit = at_strength(problem.settings.given_penalty().unwrap_or(&*own), 1.0);
    let mut is_candidate = vec![false; layout.terms.len()];
    for (k, places) in layout.penalised.iter().enumerate() {
        let is_left_out = layout.weights[k] == Some(f64::INFINITY)
            || unit.radial_slope(k, 0.0).is_some_and(|slope| slope.first == f64::INFINITY);
        if let Some(term) = places.first().and_then(|&j| layout.terms.group_of(j)) {
            is_candidate[term] |= !is_left_out && !unit.is_constraint(k);
        }
    }
    Ok(is_candidate)
}
