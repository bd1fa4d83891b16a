//! The calls into a penalty that is written in the host language.
//!
//! A solver's calls cannot fail. So the first error is kept, later calls are answered without the host, and the
//! observer ends the fit.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use prox_core::BlockProperties;

use crate::error::{HostError, ModelError, Result};

/// One group's value and prox, in the host language. A `group` is its position among the model's groups.
pub trait PenaltyCallbacks: Send + Sync {
    /// The penalty of a block, which is `∞` if that breaks a constraint.
    fn value(&self, group: usize, x: &[f64]) -> Result<f64, HostError>;

    /// Writes the `z` that minimises `step · value(z) + ‖z − x‖² / 2`.
    fn prox(&self, group: usize, x: &[f64], step: f64, out: &mut [f64]) -> Result<(), HostError>;

    /// The value of several blocks of one size, which stand one after another in `x`.
    fn batch_values(&self, groups: &[usize], x: &[f64], out: &mut [f64]) -> Result<(), HostError>;

    /// The prox of such blocks, each at its own step.
    fn batch_prox(
        &self,
        groups: &[usize],
        x: &[f64],
        steps: &[f64],
        out: &mut [f64],
    ) -> Result<(), HostError>;
}

/// What the author of [`PenaltyCallbacks`] declares.
#[derive(Clone, Copy, Debug, Default)]
pub struct Declarations {
    /// As [`BlockPenalty::concavity`](prox_core::BlockPenalty::concavity).
    pub concavity: f64,
    /// Whether the methods for batches are faster than a loop.
    pub is_batched: bool,
    /// Of every block.
    pub properties: BlockProperties,
}

/// After a failure, every value is 0 and every prox is zeros, on which a solver soon asks its observer.
pub struct Script {
    callbacks: Box<dyn PenaltyCallbacks>,
    pub declared: Declarations,
    has_failed: AtomicBool,
    failure: Mutex<Option<ModelError>>,
}

impl Script {
    pub fn new(callbacks: Box<dyn PenaltyCallbacks>, declared: Declarations) -> Self {
        Self { callbacks, declared, has_failed: false.into(), failure: Mutex::default() }
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }

    /// Keeps `error`, unless it is only the result of an earlier one.
    pub fn fail(&self, error: ModelError) {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
        self.has_failed.store(true, Relaxed);
    }

    /// Hands over the first error.
    pub fn outcome(&self) -> Result<()> {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(Ok(()), Err)
    }

    fn call(&self, out: &mut [f64], call: impl FnOnce(&mut [f64]) -> Result<()>) {
        if !self.has_failed() {
            call(out).unwrap_or_else(|error| self.fail(error));
        }
        if self.has_failed() {
            out.fill(0.0);
        }
    }

    pub fn value(&self, group: usize, x: &[f64]) -> f64 {
        let mut value = [0.0];
        self.call(&mut value, |out| {
            out[0] = self.callbacks.value(group, x).map_err(ModelError::Host)?;
            check_value("value", group, x, out[0])
        });
        value[0]
    }

    pub fn prox(&self, group: usize, x: &[f64], step: f64, out: &mut [f64]) {
        self.call(out, |out| {
            self.callbacks.prox(group, x, step, out).map_err(ModelError::Host)?;
            check_prox("prox", group, x, step, out)
        });
    }

    /// For `groups` of one size, which is not 0.
    pub fn values(&self, groups: &[usize], x: &[f64], out: &mut [f64]) {
        self.call(out, |out| {
            self.callbacks.batch_values(groups, x, out).map_err(ModelError::Host)?;
            let mut blocks = x.chunks(x.len() / groups.len()).enumerate();
            blocks.try_for_each(|(i, x)| check_value("batch_value", groups[i], x, out[i]))
        });
    }

    /// Likewise.
    pub fn proxes(&self, groups: &[usize], x: &[f64], steps: &[f64], out: &mut [f64]) {
        self.call(out, |out| {
            self.callbacks.batch_prox(groups, x, steps, out).map_err(ModelError::Host)?;
            let size = x.len() / groups.len();
            let mut blocks = x.chunks(size).zip(out.chunks(size)).enumerate();
            blocks
                .try_for_each(|(i, (x, out))| check_prox("batch_prox", groups[i], x, steps[i], out))
        });
    }
}

/// A solver's trial point may have overflowed, which is no fault of the penalty.
fn is_finite(x: &[f64]) -> bool {
    x.iter().all(|entry| entry.is_finite())
}

fn check_value(method: &str, group: usize, x: &[f64], value: f64) -> Result<()> {
    if value > f64::NEG_INFINITY || !is_finite(x) {
        return Ok(());
    }
    Err(ModelError::WrongPenalty(format!(
        "its {method} returned {value} for x = {x:?} in group {group}"
    )))
}

fn check_prox(method: &str, group: usize, x: &[f64], step: f64, out: &[f64]) -> Result<()> {
    if is_finite(out) || !is_finite(x) {
        return Ok(());
    }
    Err(ModelError::WrongPenalty(format!(
        "its {method} returned {out:?} for x = {x:?} and step = {step:?} in group {group}"
    )))
}
