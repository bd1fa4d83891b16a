//! Newton steps on the non-zero blocks, for problems on which sweeps crawl.

use faer::Mat;
use prox_core::vector::{dot, is_zero, norm};
use prox_core::{BlockPenalty, RadialSlope, is_radial};
use prox_design::linalg::{JitteredCholesky, ROUNDING_JITTER};

use super::inner_solver::NewtonTask;
use super::model::QuadraticModel;
use super::step::FLAT_DAMPING;
use crate::results::Reason;

/// Enough for a few blocks to reach zero on the way.
const MIN_STEP_LIMIT: usize = 30;
/// A direction that needs a step a million times shorter is wrong.
const MAX_HALVINGS: usize = 20;
/// The steps end at this fraction of the first one's gain: the model is no more accurate.
const MIN_GAIN_RATIO: f64 = 1e-6;

/// An entry that a Newton step moves.
struct Unknown {
    slot: usize,
    /// Its place in the block, and its row in the Hessian of all that were unknown at first.
    entry: usize,
    row: usize,
}

/// The penalty near a block: a function of its norm, plus a linear one if it is not smooth where an entry is zero.
struct LocalPenalty {
    slope: RadialSlope,
    linear: Option<Vec<f64>>,
}

impl LocalPenalty {
    fn of(model: &QuadraticModel<'_>, penalty: &dyn BlockPenalty, slot: usize) -> Option<Self> {
        if slot < model.n_free_slots {
            return Some(Self { slope: RadialSlope { first: 0.0, second: 0.0 }, linear: None });
        }
        let (k, beta) = (model.slots[slot].block, model.block(slot));
        if is_zero(beta) {
            return None;
        }
        let shape = if let Some(slope) = penalty.radial_slope(k, norm(beta)) {
            Self { slope, linear: None }
        } else {
            let mut linear = vec![0.0; beta.len()];
            Self { slope: penalty.support_slope(k, beta, &mut linear)?, linear: Some(linear) }
        };
        Some(shape).filter(|shape| shape.slope.first.is_finite())
    }
}

/// The entries in which the objective is smooth, at least while the others stay zero. They are sorted.
fn unknowns(model: &QuadraticModel<'_>, penalty: &dyn BlockPenalty) -> Vec<Unknown> {
    let mut all = Vec::new();
    for slot in 0..model.slots.len() {
        let Some(shape) = LocalPenalty::of(model, penalty, slot) else { continue };
        for (entry, &value) in model.block(slot).iter().enumerate() {
            if shape.linear.is_none() || value != 0.0 {
                all.push(Unknown { slot, entry, row: all.len() });
            }
        }
    }
    all
}

impl Unknown {
    /// In a compact vector.
    fn position(&self, model: &QuadraticModel<'_>) -> usize {
        model.slots[self.slot].span.start + self.entry
    }
}

/// The loss's Hessian on the `unknowns`.
fn hessian(model: &QuadraticModel<'_>, unknowns: &[Unknown]) -> Vec<f64> {
    model.hessian(&Vec::from_iter(unknowns.iter().map(|unknown| unknown.position(model))))
}

/// The number of unknowns in a Newton step.
pub fn size(model: &QuadraticModel<'_>, penalty: &dyn BlockPenalty) -> usize {
    unknowns(model, penalty).len()
}

/// The Newton step from the current point, as a compact vector.
pub fn full_step(model: &mut QuadraticModel<'_>, penalty: &dyn BlockPenalty) -> Option<Vec<f64>> {
    let moving = unknowns(model, penalty);
    Some(direction(model, penalty, &moving, &hessian(model, &moving))?.0)
}

/// Takes Newton steps while they gain, and returns how many systems it solved.
///
/// A step may only get as far as the next zero, and a sweep would undo an unfinished series of those.
/// So once a strength has taken many `sweeps`, there may be a step for each unknown.
pub fn descend(model: &mut QuadraticModel<'_>, task: NewtonTask<'_>) -> Result<usize, Reason> {
    let mut moving = unknowns(model, task.penalty);
    let hessian = hessian(model, &moving);
    let (mut first_gain, most) = (0f64, MIN_STEP_LIMIT + moving.len().min(task.sweeps / 2));
    for count in 1..=most {
        (task.may_go_on)()?;
        let Some((direction, gain)) = direction(model, task.penalty, &moving, &hessian) else {
            return Ok(count);
        };
        first_gain = first_gain.max(gain);
        let has_moved = search(model, task.penalty, &moving, &direction);
        let (n_before, smooth) = (moving.len(), unknowns(model, task.penalty));
        let key = |unknown: &Unknown| (unknown.slot, unknown.entry);
        moving.retain(|unknown| smooth.binary_search_by_key(&key(unknown), key).is_ok());
        if !has_moved || (moving.len() == n_before && gain <= MIN_GAIN_RATIO * first_gain) {
            return Ok(count);
        }
    }
    Ok(most)
}

/// The Newton direction as a compact vector, and the decrease that it predicts.
fn direction(
    model: &mut QuadraticModel<'_>,
    penalty: &dyn BlockPenalty,
    moving: &[Unknown],
    hessian: &[f64],
) -> Option<(Vec<f64>, f64)> {
    let (len, side) = (moving.len(), hessian.len().isqrt());
    let mut system = Mat::from_fn(len, len, |i, j| hessian[moving[i].row + side * moving[j].row]);
    let (mut gradient, whole) = (Vec::new(), model.gradient());
    for block in moving.chunk_by(|a, b| a.slot == b.slot) {
        let LocalPenalty { slope, linear } = LocalPenalty::of(model, penalty, block[0].slot)?;
        let (beta, start) = (model.block(block[0].slot), gradient.len());
        let t = norm(beta).max(f64::MIN_POSITIVE);
        for (b, column) in block.iter().enumerate() {
            let unit = beta[column.entry] / t;
            let linear = linear.as_ref().map_or(0.0, |linear| linear[column.entry]);
            gradient.push(whole[column.position(model)] + slope.first * unit + linear);
            for (a, row) in block.iter().enumerate() {
                let identity = if a == b { 1.0 } else { 0.0 };
                let along = (beta[row.entry] / t) * unit;
                system[(start + a, start + b)] +=
                    slope.first / t * (identity - along) + slope.second.max(0.0) * along;
            }
        }
    }

    let jitter = ROUNDING_JITTER + if penalty.concavity() > 0.0 { FLAT_DAMPING } else { 0.0 };
    let step = JitteredCholesky::new(len, |i, j| system[(i, j)], jitter)?.solve(&gradient);
    let mut direction = vec![0.0; whole.len()];
    moving.iter().zip(&step).for_each(|(unknown, step)| direction[unknown.position(model)] = -step);
    Some((direction, dot(&step, &gradient)))
}

/// Tries the full step, then the step to the first block that reaches zero, then shorter ones.
/// A block that would pass through zero stops there, as does an entry at whose zero the penalty is not smooth.
fn search(
    model: &mut QuadraticModel<'_>,
    penalty: &dyn BlockPenalty,
    moving: &[Unknown],
    direction: &[f64],
) -> bool {
    let mut reaches = vec![f64::INFINITY; direction.len()];
    let slots = || moving.chunk_by(|a, b| a.slot == b.slot).map(|block| block[0].slot);
    for slot in slots().filter(|&slot| slot >= model.n_free_slots) {
        let (beta, span) = (model.block(slot), model.slots[slot].span.clone());
        let size = if is_radial(penalty, model.slots[slot].block) { beta.len() } else { 1 };
        let parts = beta.chunks(size).zip(direction[span.clone()].chunks(size));
        for ((beta, direction), reaches) in parts.zip(reaches[span].chunks_mut(size)) {
            let inward = -dot(beta, direction);
            if inward > 0.0 {
                reaches.fill(dot(beta, beta) / inward);
            }
        }
    }
    let nearest = reaches.iter().fold(1f64, |nearest, &reach| nearest.min(reach));
    let shorter = (0..MAX_HALVINGS).map(|halvings| nearest / (1u32 << halvings) as f64);
    let beta = model.current.beta().to_vec();
    (nearest < 1.0).then_some(1.0).into_iter().chain(shorter).any(|length| {
        model.trial.copy_from(&model.current);
        for slot in slots() {
            let start = model.slots[slot].span.start;
            let end = |at: usize| {
                if length < reaches[at] { beta[at] + length * direction[at] } else { 0.0 }
            };
            model.set_trial_block(slot, |i| end(start + i));
        }
        model.accept_trial(penalty)
    })
}
