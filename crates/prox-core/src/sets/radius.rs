use std::marker::PhantomData;

use crate::parameters::{PenaltyError, check_size};

/// A ball or a sphere about zero. It is made through an alias such as [`BallL2`](crate::BallL2), which names
/// its shape.
#[derive(Clone, Debug)]
pub struct OfRadius<Shape> {
    pub(super) radius: f64,
    shape: PhantomData<Shape>,
}

impl<Shape> OfRadius<Shape> {
    /// The constraint with a finite `radius ≥ 0`.
    pub fn new(radius: f64) -> Result<Self, PenaltyError> {
        Ok(Self { radius: check_size("radius", radius)?, shape: PhantomData })
    }
}
