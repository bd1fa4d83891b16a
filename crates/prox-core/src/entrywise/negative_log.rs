use super::sum::{Entrywise, Scalar};
use crate::parameters::{PenaltyError, check_positive};
use crate::{BlockProperties, Constraint};

/// The barrier `−λ Σⱼ ln xⱼ`.
///
/// ```
/// use prox_core::{NegativeLog, Penalty};
///
/// let mut x = [0.0, -3.0];
/// NegativeLog::new(4.0)?.prox(&mut x, 1.0);
/// assert_eq!(x, [2.0, 1.0]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
pub type NegativeLog = Entrywise<Barrier>;

#[derive(Clone, Debug)]
pub struct Barrier;

impl NegativeLog {
    /// The barrier at the finite strength `lambda > 0`.
    pub fn new(lambda: f64) -> Result<Self, PenaltyError> {
        Self::of(check_positive("lambda", lambda)?, Barrier)
    }
}

impl Scalar for Barrier {
    const PROPERTIES: BlockProperties = BlockProperties::confined(Constraint::Signs);

    fn value(&self, _: usize, x: f64) -> f64 {
        -x.max(0.0).ln()
    }

    fn prox(&self, _: usize, x: f64, step: f64) -> f64 {
        let root = x.hypot(2.0 * step.sqrt());
        if x >= 0.0 { x.midpoint(root) } else { 2.0 * step / (root - x) }
    }

    fn conjugate(&self, j: usize, v: f64) -> f64 {
        self.value(j, -v) - 1.0
    }
}
