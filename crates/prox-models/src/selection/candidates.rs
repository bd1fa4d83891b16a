use crate::error::Result;
use crate::fit::problem::Problem;
use crate::penalty::Role;

/// For each group as results show it, whether the data decide if it is in a model. Counting others would
/// make the bound too small.
pub fn candidates(problem: &Problem<'_>) -> Result<Vec<bool>> {
    let mut is_candidate = vec![false; problem.layout.groups.len()];
    for (part, role) in problem.layout.parts.iter().zip(problem.roles()?) {
        is_candidate[part.group] |= role == Role::Selectable;
    }
    Ok(is_candidate)
}
