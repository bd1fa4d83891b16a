//! A penalty for updating a model: most groups keep the coefficients that they had.

use prox_core::{Groups, NormL1, OfGroupNorms, Penalty, PenaltyError, Regularised, Translated};

/// `λ Σₖ ‖δ[Gₖ]‖₂ + ridge · ‖δ‖²/2`, for the change `δ = β − previous`.
///
/// The combinators supply the prox, and the conjugate that a duality gap needs.
///
/// ```
/// use prox_core::{Groups, Penalty};
///
/// let penalty = few_changes::few_changes(1.0, 1.0, Groups::from_sizes([1, 1])?, &[5.0, 5.0])?;
/// let mut beta = [8.0, 5.5];
/// penalty.prox(&mut beta, 1.0);
/// assert_eq!(beta, [6.0, 5.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn few_changes(
    lambda: f64,
    ridge: f64,
    groups: Groups,
    previous: &[f64],
) -> Result<impl Penalty + use<>, PenaltyError> {
    let few_groups = OfGroupNorms::of(NormL1::new(lambda, groups.len())?, groups)?;
    Translated::new(Regularised::new(few_groups, ridge)?, previous)
}
