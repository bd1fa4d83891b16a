use prox_core::BlockPenalty;
use prox_core::vector::{is_zero, norm};

use crate::SparseVector;
use crate::layout::Layout;

/// A group joins the working set if a gradient this much larger would move it.
const MARGIN: f64 = 1.02;
/// The working set may always grow by this many columns, and otherwise at most doubles.
const MIN_GROWTH: usize = 256;

/// Chooses the groups that are worth sweeping.
pub struct Screen {
    penalised: Vec<usize>,
    /// Groups whose penalty is not least at zero. They are always in the working set, which lets
    /// a certificate pass over the groups outside it.
    pinned: Vec<usize>,
    /// For each group, the strongest claim to a place since the last choice.
    claims: Vec<f64>,
    /// The groups outside the layout, each with the square of a gradient that leaves it at zero.
    outside: Vec<(usize, f64)>,
    block: Vec<f64>,
}

impl Screen {
    pub fn new(penalty: &dyn BlockPenalty) -> Self {
        let groups = penalty.groups();
        let penalised: Vec<usize> =
            (0..groups.len()).filter(|&k| !penalty.is_unpenalised(k)).collect();
        let mut block = Vec::new();
        let is_pinned = |k: &usize| {
            block.clear();
            block.resize(groups.group(*k).len(), 0.0);
            let value = penalty.block_value(*k, &block);
            penalty.block_prox(*k, &mut block, 1.0);
            value != 0.0 || !is_zero(&block)
        };
        let pinned = penalised.iter().copied().filter(is_pinned).collect();
        Self { penalised, pinned, claims: vec![0.0; groups.len()], outside: Vec::new(), block }
    }

    /// Notes the gradient that each group absorbs at zero, for `violators` at this strength or above.
    pub fn aim(&mut self, penalty: &dyn BlockPenalty, layout: &Layout) {
        self.outside.clear();
        let limit =
            |k: usize| penalty.radial_slope(k, 0.0).map_or(0.0, |slope| slope.first.powi(2));
        self.outside.extend(
            self.penalised.iter().filter(|&&k| !layout.contains(k)).map(|&k| (k, limit(k))),
        );
    }

    /// The groups outside the layout that are not optimal at zero, and their largest pressure.
    pub fn violators(&mut self, penalty: &dyn BlockPenalty, gradient: &[f64]) -> (Vec<usize>, f64) {
        let groups = penalty.groups();
        let is_suspect = |&&(k, limit): &&(usize, f64)| {
            let squares: f64 = groups.group(k).iter().map(|&j| gradient[j] * gradient[j]).sum();
            // The margin covers rounding, and squares that underflow.
            !(squares + 1e-280 < 0.999 * limit)
        };
        let outside = self.outside.iter().filter(is_suspect).map(|suspect| suspect.0);
        let pressures =
            outside.map(|k| (k, pressure(penalty, k, |j| gradient[j], &mut self.block)));
        let (violators, pressures): (_, Vec<f64>) =
            pressures.filter(|found| !(found.1 <= 0.0)).unzip();
        (violators, pressures.into_iter().fold(0.0, f64::max))
    }

    /// Claims a place for the groups that `gradient` moves, or nearly does. A known gradient's
    /// claims outrank a predicted one's.
    pub fn claim(
        &mut self,
        penalty: &dyn BlockPenalty,
        is_known: bool,
        gradient: impl Fn(usize) -> f64,
    ) {
        for &k in &self.penalised {
            let pressure = pressure(penalty, k, |j| MARGIN * gradient(j), &mut self.block);
            if pressure > 0.0 {
                self.claims[k] = self.claims[k].max(pressure + f64::from(is_known));
            }
        }
    }

    /// Claims a sure place for the non-zero groups of `point`.
    pub fn keep(&mut self, penalty: &dyn BlockPenalty, point: &SparseVector) {
        for k in point.indices().iter().filter_map(|&j| penalty.groups().group_of(j)) {
            self.claims[k] = f64::INFINITY;
        }
    }

    /// Makes `layout` hold the strongest claims, and forgets them. Returns whether all fitted.
    pub fn choose(
        &mut self,
        penalty: &dyn BlockPenalty,
        layout: &mut Layout,
        may_drop: bool,
    ) -> bool {
        self.pinned.iter().for_each(|&k| self.claims[k] = f64::INFINITY);
        let claims = &self.claims;
        if may_drop {
            layout.retain(|k| claims[k] > 0.0);
        }
        layout.extend(self.penalised.iter().copied().filter(|&k| claims[k] == f64::INFINITY));

        let is_new = |k: &usize| claims[*k] > 0.0 && !layout.contains(*k);
        let mut new: Vec<usize> = self.penalised.iter().copied().filter(is_new).collect();
        new.sort_by(|&a, &b| claims[b].total_cmp(&claims[a]));
        let (mut room, n_claims) = (layout.len().max(MIN_GROWTH), new.len());
        new.retain(|&k| {
            let fits = room > 0;
            room = room.saturating_sub(penalty.groups().group(k).len());
            fits
        });
        let all_fit = new.len() == n_claims;
        new.sort_unstable();
        layout.extend(new);
        self.claims.fill(0.0);
        all_fit
    }
}

/// The share of a zero block's gradient that its penalty does not absorb: positive if it moves.
#[inline]
fn pressure(
    penalty: &dyn BlockPenalty,
    k: usize,
    gradient: impl Fn(usize) -> f64,
    block: &mut Vec<f64>,
) -> f64 {
    block.clear();
    block.extend(penalty.groups().group(k).iter().map(|&j| -gradient(j)));
    let length = norm(block);
    let excess = match penalty.radial_slope(k, 0.0) {
        Some(slope) => length - slope.first,
        None => {
            penalty.block_prox(k, block, 1.0);
            norm(block)
        }
    };
    if excess <= 0.0 { 0.0 } else { excess / length }
}
