use proximal::{Cox, Huber, LossError};
use pyo3::prelude::*;

use crate::matrix::Vector;

/// `y` as numbers, one response after another. For Cox those are the times.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Response {
    pub values: Vector<f64>,
    pub count: usize,
    events: Option<Vector<bool>>,
    strata: Option<Vector<usize>>,
}

impl Response {
    pub fn cox(&self) -> Result<Cox, LossError> {
        let events = self.events.as_ref().map_or(&[][..], |events| &events.0);
        Cox::new(&self.values.0, events, self.strata.as_ref().map(|strata| &strata.0[..]))
    }
}

/// Without a threshold, that follows the scale of the residuals.
pub fn huber(delta: Option<f64>) -> Result<Huber, LossError> {
    delta.map_or(Ok(Huber::default()), Huber::new)
}
