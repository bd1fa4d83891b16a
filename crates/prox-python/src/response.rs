use pyo3::prelude::*;

use crate::matrix::Vector;

/// `y` as numbers, one response after another. For Cox those are the times.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Response {
    values: Vector<f64>,
    count: usize,
    events: Option<Vector<bool>>,
    strata: Option<Vector<usize>>,
}

impl Response {
    pub fn to_rust(&self) -> proximal::Response {
        let values = self.values.0.clone();
        match &self.events {
            Some(events) => proximal::Response::Survival {
                times: values,
                events: events.0.clone(),
                strata: self.strata.as_ref().map(|strata| strata.0.clone()),
            },
            None => proximal::Response::Values { values, n_responses: self.count },
        }
    }
}
