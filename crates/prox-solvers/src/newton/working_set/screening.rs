//! Related to Tibshirani et al. (2012), *Strong rules for discarding predictors in lasso-type problems*.
//! Here the gradient is predicted along its secant, which keeps far fewer groups than their bound.
//!
//! In a joint working set the groups are single columns, and the prox of the whole gradient decides among them, as in
//! Larsson, Bogdan and Wallin (2020), *The strong screening rule for SLOPE*. No column that it leaves at zero can put
//! a dual point outside the penalty's ball.

use prox_core::vector::{is_zero, norm, norm_linf, norm_of};
use prox_core::{BlockPenalty, Groups};
use prox_design::Kernels;
use prox_iterates::{SparseVector, WorkingSet};

use crate::batch::Batch;

/// A group joins the working set if a gradient this much larger would move it.
const GRADIENT_MARGIN: f64 = 1.02;
/// The working set may always grow by this many columns, and otherwise at most doubles.
const MIN_GROWTH: usize = 256;
/// A squared gradient this far inside its limit needs no closer look. That covers rounding, and squares
/// that underflow.
const SAFE_SQUARE_FRACTION: f64 = 0.999;
const UNDERFLOW_MARGIN: f64 = 1e-280;

/// Chooses the groups that are worth sweeping.
pub struct Screen {
    /// Those of the working set.
    groups: Groups,
    is_joint: bool,
    penalised: Vec<usize>,
    /// Groups whose penalty is not least at zero. They are always in the working set, which lets
    /// a certificate pass over the groups outside it.
    pinned: Vec<usize>,
    /// For each group, its highest priority since the last choice.
    priorities: Vec<f64>,
    suspects: Vec<usize>,
}

impl Screen {
    pub fn new(penalty: &dyn BlockPenalty, set: &WorkingSet) -> Self {
        let (groups, is_joint) = (set.groups().clone(), set.is_joint());
        let penalised: Vec<usize> =
            (0..groups.len()).filter(|&k| is_joint || !penalty.is_unpenalised(k)).collect();
        let mut block = Vec::new();
        let is_pinned = |k: &usize| {
            block.clear();
            block.resize(groups.group(*k).len(), 0.0);
            let value = penalty.block_value(*k, &block);
            penalty.block_prox(*k, &mut block, 1.0);
            value != 0.0 || !is_zero(&block)
        };
        let pinned = penalised.iter().copied().filter(|_| !is_joint).filter(is_pinned).collect();
        let priorities = vec![0.0; groups.len()];
        Self { groups, is_joint, penalised, pinned, priorities, suspects: Vec::new() }
    }

    /// Ascending.
    pub fn penalised(&self) -> &[usize] {
        &self.penalised
    }

    /// Notes the groups outside the working set that one of the `gradients` might move, at this strength or above.
    pub fn note_suspects(
        &mut self,
        penalty: &dyn BlockPenalty,
        set: &WorkingSet,
        gradients: &[f64],
    ) {
        let outside = self.penalised.iter().copied().filter(|&k| !set.contains(k));
        let groups = &self.groups;
        if self.is_joint {
            self.suspects = outside.collect();
            return;
        }
        // Magnitudes are ordered as their bits are, with NaN above all.
        let mut tops = vec![0; groups.n_features()];
        for gradient in gradients.chunks(tops.len()) {
            let pairs = tops.iter_mut().zip(gradient);
            Kernels::default()
                .vectorised(|| pairs.for_each(|(top, g)| *top = g.abs().to_bits().max(*top)));
        }
        let is_suspect = |&k: &usize| {
            let limit = penalty.radial_slope(k, 0.0).map_or(0.0, |slope| slope.first.powi(2));
            let squares: f64 =
                groups.group(k).iter().map(|&j| f64::from_bits(tops[j]).powi(2)).sum();
            !(squares + UNDERFLOW_MARGIN < SAFE_SQUARE_FRACTION * limit)
        };
        self.suspects = outside.filter(is_suspect).collect();
    }

    /// The suspects that are not optimal at zero, and their largest violation.
    pub fn violators(&self, penalty: &dyn BlockPenalty, gradient: &[f64]) -> (Vec<usize>, f64) {
        let found = self.violations(penalty, &self.suspects, |j| gradient[j]);
        let (violators, violations): (_, Vec<f64>) = found.into_iter().unzip();
        (violators, violations.into_iter().fold(0.0, f64::max))
    }

    /// Proposes the groups that `gradient` moves, or nearly does, by their KKT violation. Those of a
    /// known gradient outrank a predicted one's.
    pub fn propose(
        &mut self,
        penalty: &dyn BlockPenalty,
        is_known: bool,
        gradient: impl Fn(usize) -> f64,
    ) {
        let bonus = if is_known { 1.0 } else { 0.0 };
        let widened = |j| GRADIENT_MARGIN * gradient(j);
        for (k, violation) in self.violations(penalty, &self.penalised, widened) {
            self.priorities[k] = self.priorities[k].max(violation + bonus);
        }
    }

    /// Gives the non-zero groups of `point` a sure place.
    pub fn keep(&mut self, point: &SparseVector) {
        for k in point.indices().iter().filter_map(|&j| self.groups.group_of(j)) {
            self.priorities[k] = f64::INFINITY;
        }
    }

    /// Makes `working_set` hold the groups of highest priority, and forgets them. Returns whether all fitted.
    pub fn choose(&mut self, working_set: &mut WorkingSet, may_drop: bool) -> bool {
        self.pinned.iter().for_each(|&k| self.priorities[k] = f64::INFINITY);
        let priorities = &self.priorities;
        if may_drop {
            working_set.retain(|k| priorities[k] > 0.0);
        }
        working_set
            .extend(self.penalised.iter().copied().filter(|&k| priorities[k] == f64::INFINITY));

        let is_new = |k: &usize| priorities[*k] > 0.0 && !working_set.contains(*k);
        let mut new: Vec<usize> = self.penalised.iter().copied().filter(is_new).collect();
        new.sort_by(|&a, &b| priorities[b].total_cmp(&priorities[a]));
        let (mut room, n_wanted) = (working_set.n_columns().max(MIN_GROWTH), new.len());
        new.retain(|&k| {
            let fits = room > 0;
            room = room.saturating_sub(self.groups.group(k).len());
            fits
        });
        let all_fit = new.len() == n_wanted;
        new.sort_unstable();
        working_set.extend(new);
        self.priorities.fill(0.0);
        all_fit
    }

    /// Those of `groups` that would move from zero, each with its KKT violation as a fraction of its gradient.
    #[inline]
    fn violations(
        &self,
        penalty: &dyn BlockPenalty,
        groups: &[usize],
        gradient: impl Fn(usize) -> f64,
    ) -> Vec<(usize, f64)> {
        let descent = |k: usize| penalty.groups().group(k).iter().map(|&j| -gradient(j));
        let (groups, mut block) = (groups.iter().copied(), Vec::new());
        let moves = |&(_, violation): &(usize, f64)| !(violation <= 0.0);
        if self.is_joint {
            block.extend(descent(0));
            let (columns, largest) = (penalty.groups().group(0), norm_linf(&block));
            penalty.block_prox(0, &mut block, 1.0);
            // The prox pools its entries, so the gradient ranks the columns that it moves.
            let factor = norm_linf(&block) / largest / largest;
            let ranked = |k: usize| (k, factor * gradient(columns[k]).abs());
            return groups.filter(|&k| block[k] != 0.0).map(ranked).filter(moves).collect();
        } else if let Some(penalty) = penalty.batches() {
            let moved =
                Batch::from_iter(groups.clone().map(|k| (k, descent(k)))).prox(penalty, |_| 1.0);
            let moving = groups.zip(moved.blocks()).filter(|(_, moved)| !is_zero(moved));
            return moving.map(|(k, moved)| (k, norm(moved) / norm_of(descent(k)))).collect();
        }
        let violation = |k: usize| {
            block.clear();
            block.extend(descent(k));
            let length = norm(&block);
            let excess = if let Some(slope) = penalty.radial_slope(k, 0.0) {
                length - slope.first
            } else {
                penalty.block_prox(k, &mut block, 1.0);
                norm(&block)
            };
            (k, if excess <= 0.0 { 0.0 } else { excess / length })
        };
        groups.map(violation).filter(moves).collect()
    }
}
