//! Newton steps on the non-zero blocks, for problems on which sweeps crawl.

use faer::{Mat, MatRef};
use prox_core::vector::{dot, is_zero, norm};
use prox_core::{BlockPenalty, RadialSlope};
use prox_design::linalg::{JitteredCholesky, ROUNDING_JITTER};

use super::inner_solver::NewtonTask;
use super::model::QuadraticModel;
use super::step::FLAT_DAMPING;
use crate::results::Reason;
use prox_iterates::WorkingSet;

/// Enough for a few blocks to reach zero on the way.
const MIN_STEP_LIMIT: usize = 30;
/// A direction that needs a step a million times shorter is wrong.
const MAX_HALVINGS: usize = 20;
/// The steps end at this fraction of the first one's gain: the model is no more accurate.
const MIN_GAIN_RATIO: f64 = 1e-6;

/// A block on which the objective is smooth, at least while its zero entries stay zero.
struct SmoothBlock {
    slot: usize,
    /// The entries that move: each one's place in the block, and its row in the fetched Hessian.
    entries: Vec<(usize, usize)>,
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
        let (k, beta) =
            (model.slots[slot].block, Some(model.block(slot)).filter(|beta| !is_zero(beta))?);
        let shape = penalty
            .radial_slope(k, norm(beta))
            .map(|slope| Self { slope, linear: None })
            .or_else(|| {
                let mut linear = vec![0.0; beta.len()];
                Some(Self {
                    slope: penalty.support_slope(k, beta, &mut linear)?,
                    linear: Some(linear),
                })
            });
        shape.filter(|shape| shape.slope.first.is_finite())
    }

    fn moves(&self, entry: f64) -> bool {
        self.linear.is_none() || entry != 0.0
    }
}

/// The blocks that a Newton step moves, and the positions of their entries in a compact vector.
fn smooth_blocks(
    model: &QuadraticModel<'_>,
    penalty: &dyn BlockPenalty,
) -> (Vec<SmoothBlock>, Vec<usize>) {
    let (mut blocks, mut positions) = (Vec::new(), Vec::new());
    for slot in 0..model.slots.len() {
        let Some(shape) = LocalPenalty::of(model, penalty, slot) else { continue };
        let moving = (0..model.block(slot).len()).filter(|&i| shape.moves(model.block(slot)[i]));
        blocks.push(SmoothBlock { slot, entries: moving.clone().zip(positions.len()..).collect() });
        positions.extend(moving.map(|i| model.slots[slot].span.start + i));
    }
    (blocks, positions)
}

/// The number of unknowns in a Newton step.
pub fn size(model: &QuadraticModel<'_>, penalty: &dyn BlockPenalty) -> usize {
    smooth_blocks(model, penalty).1.len()
}

/// The Newton step from the current point, as a compact vector.
pub fn full_step(
    model: &mut QuadraticModel<'_>,
    set: &WorkingSet,
    penalty: &dyn BlockPenalty,
) -> Option<Vec<f64>> {
    let (blocks, positions) = smooth_blocks(model, penalty);
    let hessian = model.updates.hessian(set, &positions);
    let hessian = MatRef::from_column_major_slice(&hessian, positions.len(), positions.len());
    Some(direction(model, penalty, &blocks, hessian)?.0)
}

/// Takes Newton steps while they gain, and returns how many systems it solved.
///
/// A step may only get as far as the next zero, and a sweep would undo an unfinished series of those.
/// So once a strength has taken many `sweeps`, there may be a step for each unknown.
pub fn descend(
    model: &mut QuadraticModel<'_>,
    NewtonTask { set, penalty, sweeps, may_go_on, .. }: NewtonTask<'_>,
) -> Result<usize, Reason> {
    let (mut blocks, positions) = smooth_blocks(model, penalty);
    let hessian = model.updates.hessian(set, &positions);
    let hessian = MatRef::from_column_major_slice(&hessian, positions.len(), positions.len());
    let (mut first_gain, most) = (0f64, MIN_STEP_LIMIT + positions.len().min(sweeps / 2));
    for count in 1..=most {
        may_go_on()?;
        let Some((direction, gain)) = direction(model, penalty, &blocks, hessian) else {
            return Ok(count);
        };
        first_gain = first_gain.max(gain);
        let n_moving =
            |blocks: &[SmoothBlock]| blocks.iter().map(|block| block.entries.len()).sum::<usize>();
        let n_before = n_moving(&blocks);
        let moved = search(model, penalty, &blocks, &direction);
        blocks.retain_mut(|SmoothBlock { slot, entries }| {
            let shape = LocalPenalty::of(model, penalty, *slot);
            entries.retain(|entry| {
                shape.as_ref().is_some_and(|shape| shape.moves(model.block(*slot)[entry.0]))
            });
            !entries.is_empty()
        });
        if !moved || (n_moving(&blocks) == n_before && gain <= MIN_GAIN_RATIO * first_gain) {
            return Ok(count);
        }
    }
    Ok(most)
}

/// The Newton direction as a compact vector, and the decrease that it predicts.
fn direction(
    model: &mut QuadraticModel<'_>,
    penalty: &dyn BlockPenalty,
    blocks: &[SmoothBlock],
    hessian: MatRef<'_, f64>,
) -> Option<(Vec<f64>, f64)> {
    let rows: Vec<usize> =
        blocks.iter().flat_map(|block| &block.entries).map(|entry| entry.1).collect();
    let mut system = Mat::from_fn(rows.len(), rows.len(), |i, j| hessian[(rows[i], rows[j])]);
    let (mut gradient, mut positions, whole) = (Vec::new(), Vec::new(), model.gradient());
    for SmoothBlock { slot, entries } in blocks {
        let LocalPenalty { slope: RadialSlope { first, second }, linear } =
            LocalPenalty::of(model, penalty, *slot)?;
        let (beta, start, offset) =
            (model.block(*slot), gradient.len(), model.slots[*slot].span.start);
        let t = norm(beta).max(f64::MIN_POSITIVE);
        for (b, &(j, _)) in entries.iter().enumerate() {
            positions.push(offset + j);
            gradient.push(
                whole[offset + j]
                    + first * (beta[j] / t)
                    + linear.as_ref().map_or(0.0, |linear| linear[j]),
            );
            for (a, &(i, _)) in entries.iter().enumerate() {
                let identity = if a == b { 1.0 } else { 0.0 };
                let along = (beta[i] / t) * (beta[j] / t);
                system[(start + a, start + b)] +=
                    first / t * (identity - along) + second.max(0.0) * along;
            }
        }
    }

    let least = if penalty.concavity() > 0.0 { FLAT_DAMPING } else { 0.0 };
    let jitter = least + ROUNDING_JITTER;
    let step = JitteredCholesky::new(rows.len(), |i, j| system[(i, j)], jitter)?.solve(&gradient);
    let mut direction = vec![0.0; model.current.beta().len()];
    positions.iter().zip(&step).for_each(|(&at, step)| direction[at] = -step);
    Some((direction, dot(&step, &gradient)))
}

/// Tries the full step, then the step to the first block that reaches zero, then shorter ones.
/// A block that would pass through zero stops there, as does an entry at whose zero the penalty is not smooth.
fn search(
    model: &mut QuadraticModel<'_>,
    penalty: &dyn BlockPenalty,
    blocks: &[SmoothBlock],
    direction: &[f64],
) -> bool {
    let mut reaches = vec![f64::INFINITY; direction.len()];
    for block in blocks.iter().filter(|block| block.slot >= model.n_free_slots) {
        let (beta, span) = (model.block(block.slot), model.slots[block.slot].span.clone());
        let is_by_entry = penalty.radial_slope(model.slots[block.slot].block, 0.0).is_none();
        let size = if is_by_entry { 1 } else { beta.len() };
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
        for block in blocks {
            let start = model.slots[block.slot].span.start;
            let moved = |i: usize| beta[start + i] + length * direction[start + i];
            model.set_trial_block(block.slot, |i| {
                if length < reaches[start + i] { moved(i) } else { 0.0 }
            });
        }
        model.accept_trial(penalty)
    })
}
