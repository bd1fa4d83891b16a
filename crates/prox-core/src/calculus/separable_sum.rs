use crate::parameters::{PenaltyError, check_length};
use crate::separable::impl_penalty_by_blocks;
use crate::{BlockPenalty, Groups, Penalty};

/// A penalty of its own for each group, `Σₖ gₖ(β[Gₖ])`. It suits both solvers.
///
/// ```
/// use prox_core::{BallL2, Groups, NormL2, Penalty, SeparableSum};
///
/// let mut x = [4.0, 4.0];
/// let (norm, ball) = (Box::new(NormL2::new(1.0)?), Box::new(BallL2::new(2.0)?));
/// SeparableSum::new(Groups::from_sizes([1, 1])?, vec![norm, ball])?.prox(&mut x, 1.0);
/// assert_eq!(x, [3.0, 2.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct SeparableSum<'a> {
    groups: Groups,
    terms: Vec<Box<dyn Penalty + 'a>>,
}

impl<'a> SeparableSum<'a> {
    /// One term per group, each for as many columns as its group has.
    pub fn new(groups: Groups, terms: Vec<Box<dyn Penalty + 'a>>) -> Result<Self, PenaltyError> {
        check_length("terms", groups.len(), terms.len())?;
        for (k, (columns, term)) in groups.iter().zip(&terms).enumerate() {
            check_length(
                &format!("group {k}"),
                term.n_features().unwrap_or(columns.len()),
                columns.len(),
            )?;
        }
        Ok(Self { groups, terms })
    }
}

impl BlockPenalty for SeparableSum<'_> {
    fn groups(&self) -> &Groups {
        &self.groups
    }

    fn block_value(&self, k: usize, x: &[f64]) -> f64 {
        self.terms[k].value(x)
    }

    fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
        self.terms[k].prox(x, step);
    }

    fn block_conjugate(&self, k: usize, v: &[f64]) -> Option<f64> {
        self.terms[k].conjugate(v)
    }

    fn block_dual_scale(&self, k: usize, v: &[f64]) -> Option<f64> {
        self.terms[k].dual_scale(v)
    }

    fn block_subdifferential_distance(&self, k: usize, gradient: &[f64], x: &[f64]) -> Option<f64> {
        self.terms[k].subdifferential_distance(gradient, x)
    }

    fn concavity(&self) -> f64 {
        self.terms.iter().map(|term| term.concavity()).fold(0.0, f64::max)
    }
}

impl_penalty_by_blocks!(SeparableSum<'_>);
