use super::set::{Set, impl_penalty_for_set};
use crate::parameters::{PenaltyError, check, checked_numbers};
use crate::thresholding::{DUAL_SLACK, indicator};
use crate::vector::{add_scaled, dot, norm, norm_of};

/// The constraint `lower ≤ ⟨normal, β⟩ ≤ upper`, which may be a half-space or a hyperplane.
///
/// ```
/// use prox_core::{Penalty, Slab};
///
/// let mut x = [3.0, 4.0];
/// Slab::half_space(&[0.0, 2.0], 2.0)?.prox(&mut x, 1.0);
/// assert_eq!(x, [3.0, 1.0]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Slab {
    /// Of length 1, with the bounds scaled to it.
    normal: Vec<f64>,
    lower: f64,
    upper: f64,
}

impl Slab {
    /// `normal` must be finite and not zero. The bounds may be infinite.
    pub fn new(normal: &[f64], lower: f64, upper: f64) -> Result<Self, PenaltyError> {
        let length = norm(&checked_numbers("normal", normal)?);
        check("the length of normal", length, length > 0.0, "above 0")?;
        check("lower", lower, lower < f64::INFINITY, "below ∞")?;
        let is_allowed = upper >= lower && upper > f64::NEG_INFINITY;
        check("upper", upper, is_allowed, "above −∞, and at least lower")?;
        let normal = normal.iter().map(|entry| entry / length).collect();
        Ok(Self { normal, lower: lower / length, upper: upper / length })
    }

    /// `⟨normal, β⟩ ≤ upper`.
    pub fn half_space(normal: &[f64], upper: f64) -> Result<Self, PenaltyError> {
        Self::new(normal, f64::NEG_INFINITY, upper)
    }

    /// `⟨normal, β⟩ = level`.
    pub fn hyperplane(normal: &[f64], level: f64) -> Result<Self, PenaltyError> {
        Self::new(normal, level, level)
    }
}

impl Set for Slab {
    fn project(&self, x: &mut [f64]) {
        // A second round takes out the rounding errors of a long move.
        for _ in 0..2 {
            let height = dot(&self.normal, x);
            add_scaled(x, height.clamp(self.lower, self.upper) - height, &self.normal);
        }
    }

    fn dimension(&self) -> Option<usize> {
        Some(self.normal.len())
    }

    fn support(&self, v: &[f64]) -> f64 {
        let along = dot(&self.normal, v);
        let aside = norm_of(v.iter().zip(&self.normal).map(|(v, normal)| v - along * normal));
        let height = if along == 0.0 { 0.0 } else { (along * self.lower).max(along * self.upper) };
        height + indicator(aside <= DUAL_SLACK * along.abs())
    }
}

impl_penalty_for_set!(Slab);
