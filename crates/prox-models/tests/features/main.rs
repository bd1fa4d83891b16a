//! Frames, non-smooth losses and stability selection, judged by closed forms and plain code.

#[path = "../common/mod.rs"]
mod common;
mod frames;
mod nonsmooth;
mod stability;

use prox_models::{Frame, Regression, Response};

fn from_frame(frame: Frame, y: &[f64]) -> Regression<'static> {
    Regression::from_frame(frame, Response::Values { values: y.into(), n_responses: 1 }).unwrap()
}
