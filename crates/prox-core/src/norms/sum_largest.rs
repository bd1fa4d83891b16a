use crate::parameters::{PenaltyError, check, check_size};
use crate::thresholding::{DUAL_SLACK, descending, indicator, pooled};
use crate::vector::sum;
use crate::{BlockProperties, Penalty};

/// `λ` times the sum of the `count` largest entries, with their signs. For one, that is the maximum.
///
/// ```
/// use prox_core::{Penalty, SumLargest};
///
/// assert_eq!(SumLargest::new(1.0, 2)?.value(&[1.0, -9.0, 3.0]), 4.0);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct SumLargest {
    lambda: f64,
    count: usize,
}

impl SumLargest {
    /// The penalty at the finite strength `lambda ≥ 0`.
    pub fn new(lambda: f64, count: usize) -> Result<Self, PenaltyError> {
        check("count", count as f64, count > 0, "at least 1")?;
        Ok(Self { lambda: check_size("lambda", lambda)?, count })
    }
}

impl Penalty for SumLargest {
    fn value(&self, x: &[f64]) -> f64 {
        let largest = descending(x.iter().copied()).into_iter().take(self.count);
        self.lambda * largest.map(|(entry, _)| entry).sum::<f64>()
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        let order = descending(x.iter().copied());
        let amount = |rank: usize| if rank < self.count { step * self.lambda } else { 0.0 };
        let lowered = order.iter().enumerate().map(|(rank, (entry, _))| entry - amount(rank));
        order.iter().zip(pooled(lowered)).for_each(|(&(_, j), level)| x[j] = level);
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        let (total, slack) =
            (self.count.min(v.len()) as f64 * self.lambda, DUAL_SLACK * self.lambda);
        let is_within = v.iter().all(|v| (-slack..=self.lambda + slack).contains(v));
        (self.lambda > 0.0)
            .then(|| indicator(is_within && (sum(v) - total).abs() <= DUAL_SLACK * total))
    }

    crate::penalty::proportional_to_lambda!(self => BlockProperties { ignores_signs: None, ..BlockProperties::SYMMETRIC });
}
