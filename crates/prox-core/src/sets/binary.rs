use super::set::{Set, impl_penalty_for_set};
use crate::parameters::{PenaltyError, check};

/// The constraint that each entry is `low` or `high`. It is not convex.
///
/// ```
/// use prox_core::{Binary, Penalty};
///
/// let mut x = [0.3, 0.8];
/// Binary::new(0.0, 1.0)?.prox(&mut x, 1.0);
/// assert_eq!(x, [0.0, 1.0]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Binary {
    low: f64,
    high: f64,
}

impl Binary {
    /// Both must be finite.
    pub fn new(low: f64, high: f64) -> Result<Self, PenaltyError> {
        check("low", low, low.is_finite(), "finite")?;
        check("high", high, high.is_finite() && high > low, "finite and above low")?;
        Ok(Self { low, high })
    }
}

impl Set for Binary {
    const IS_CONVEX: bool = false;

    fn project(&self, x: &mut [f64]) {
        let middle = self.low.midpoint(self.high);
        x.iter_mut().for_each(|x| *x = if *x < middle { self.low } else { self.high });
    }
}

impl_penalty_for_set!(Binary);
