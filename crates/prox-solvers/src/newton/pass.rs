use prox_losses::{Detail, Expansion};

use crate::results::{Result, SolveError};

/// What a pass over distributed rows gave for `len` columns, if it has the sizes that were asked for.
pub fn checked(at: Expansion, len: usize, detail: Detail) -> Result<Expansion> {
    let size = |level, size| if detail >= level { size } else { 0 };
    for (argument, found, expected) in [
        ("the gradient", at.gradient.len(), len),
        ("the Hessian", at.hessian.len(), size(Detail::Hessian, len * len)),
        ("the list of norms", at.squared_norms.len(), size(Detail::Norms, len)),
    ] {
        if found != expected {
            return Err(SolveError::Length { argument, expected, found });
        }
    }
    Ok(at)
}
