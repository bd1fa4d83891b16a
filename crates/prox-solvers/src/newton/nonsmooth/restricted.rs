//! A piecewise linear loss under a sum of group norms and ridges, restricted to the groups that are likely to be active.

use std::ops::Range;

use faer::Mat;
use prox_core::vector::{add_scaled, is_zero, norm_of};
use prox_core::{BlockPenalty, RadialSlope};
use prox_design::linalg::{JitteredCholesky, ROUNDING_JITTER};
use prox_design::{DesignRef, IntoDesign};
use prox_iterates::WorkingSet;

use super::loss::NonSmoothLoss;
use super::primal_dual::PrimalDual;

/// A zero group is taken in if its gradient is this fraction of its threshold. One that is missed costs a second solve.
const MIN_GRADIENT_RATIO: f64 = 0.85;
/// The zero groups get at least and at most this fraction of the others' columns, plus this many.
const MIN_GROWTH: (f64, f64) = (0.3, 16.0);
const MAX_GROWTH: (f64, f64) = (1.0, 256.0);
/// Sweeps are faster on more columns than this, or where their cube is this many times their stored entries.
const MAX_COLUMNS: usize = 2048;
const MAX_CUBE_PER_ENTRY: usize = 20_000;
/// Dense columns are copied side by side up to this many entries, since each step reads them five times.
const MAX_COPIED: usize = 1 << 23;
/// So are sparse ones, if their dense Gram matrix takes at most this many multiplications for each stored entry.
const MAX_PRODUCTS_PER_ENTRY: usize = 4000;

pub struct Restricted<'a> {
    pub loss: &'a NonSmoothLoss<'a>,
    /// Those of a row's loss, below and above its `y`.
    pub slopes: [f64; 2],
    pub set: WorkingSet,
    /// Each group's place in a compact vector. Its penalty is `first · ‖β‖ + second · ‖β‖² / 2`.
    pub groups: Vec<(Range<usize>, RadialSlope)>,
    copy: Option<Mat<f64>>,
}

/// The working set's columns.
pub struct Columns<'c> {
    x: DesignRef<'c>,
    list: Vec<usize>,
}

impl<'a> Restricted<'a> {
    /// Screens by the dual point of `start`. `None` unless the problem has this form and is small enough.
    pub fn new(
        loss: &'a NonSmoothLoss<'a>,
        penalty: &dyn BlockPenalty,
        start: &PrimalDual,
    ) -> Option<Self> {
        let slopes = loss.family.nonsmooth()?.slopes()?;
        let set = screened(penalty, start)?;
        let (x, len) = (loss.design(), set.n_columns());
        let hints = x.hints(set.columns());
        if !(1..=MAX_COLUMNS).contains(&len) || len.pow(3) / MAX_CUBE_PER_ENTRY > hints.n_stored {
            return None;
        }
        let group = |(k, span)| Some((span, norm_and_ridge(penalty, k)?));
        let groups = set.members().map(group).collect::<Option<_>>()?;
        let is_dense = x.n_rows() * len * len <= MAX_PRODUCTS_PER_ENTRY * hints.n_stored;
        let copy = (is_dense && x.n_rows() * len <= MAX_COPIED).then(|| {
            let mut copy = Mat::zeros(x.n_rows(), len);
            x.fetch(set.columns());
            for (place, &j) in set.columns().iter().enumerate() {
                x.add_product(&[j], &[1.0], copy.col_as_slice_mut(place));
            }
            x.fetch(&[]);
            copy
        });
        Some(Self { loss, slopes, set, groups, copy })
    }

    pub fn columns(&self) -> Columns<'_> {
        match self.copy.as_ref().and_then(|copy| copy.into_design().ok()) {
            Some(x) => Columns { x, list: (0..self.set.n_columns()).collect() },
            None => Columns { x: self.loss.design().into(), list: self.set.columns().to_vec() },
        }
    }

    /// Whether every group that was left out is optimal at zero, under the dual point of `point`.
    pub fn is_complete(&self, penalty: &dyn BlockPenalty, point: &PrimalDual) -> bool {
        let mut outside = penalised(penalty).filter(|&k| !self.set.contains(k));
        outside.all(|k| gradient_ratio(penalty, k, point).is_some_and(|ratio| ratio <= 1.0))
    }
}

impl Columns<'_> {
    /// `Xβ`, where `β` may have only the first columns.
    pub fn product(&self, beta: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; self.x.n_rows()];
        self.x.add_product(&self.list[..beta.len()], beta, &mut out);
        out
    }

    /// `Xᵀv` on the first `len` columns.
    pub fn transpose_product(&self, len: usize, vector: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; len];
        self.x.transpose_product(&self.list[..len], vector, &mut out);
        out
    }

    /// `XᵀWX` on the first `len` columns.
    pub fn gram(&self, len: usize, weights: &[f64]) -> Vec<f64> {
        let (mut gram, list) = (vec![0.0; len * len], &self.list[..len]);
        self.x.gram(Some(weights), list, list, &mut gram);
        gram
    }

    /// Makes `vector` orthogonal to the first `len` columns, to rounding. Each entry moves in proportion to its weight.
    pub fn balance(&self, len: usize, weights: &[f64], vector: &mut [f64]) -> Option<()> {
        let gram = self.gram(len, weights);
        let factor = JitteredCholesky::new(len, |i, j| gram[i + j * len], ROUNDING_JITTER)?;
        for _ in 0..2 {
            let mut change = self.product(&factor.solve(&self.transpose_product(len, vector)));
            change.iter_mut().zip(weights).for_each(|(change, weight)| *change *= weight);
            add_scaled(vector, -1.0, &change);
        }
        Some(())
    }
}

fn penalised(penalty: &dyn BlockPenalty) -> impl Iterator<Item = usize> {
    (0..penalty.groups().len()).filter(|&k| !penalty.is_unpenalised(k))
}

/// The slope of a group's penalty at zero, if its curvature is the same further out.
fn norm_and_ridge(penalty: &dyn BlockPenalty, k: usize) -> Option<RadialSlope> {
    let (near, far) = (penalty.radial_slope(k, 0.0)?, penalty.radial_slope(k, 1.0)?);
    (near.second == far.second && near.first.is_finite()).then_some(near)
}

fn gradient_ratio(penalty: &dyn BlockPenalty, k: usize, point: &PrimalDual) -> Option<f64> {
    let length = norm_of(penalty.groups().group(k).iter().map(|&j| point.gradient[j]));
    Some(length.max(f64::MIN_POSITIVE) / penalty.radial_slope(k, 0.0)?.first)
}

/// The non-zero groups of `point`, and the others whose gradients are largest.
fn screened(penalty: &dyn BlockPenalty, point: &PrimalDual) -> Option<WorkingSet> {
    let (groups, mut set, mut others) =
        (penalty.groups(), WorkingSet::free_columns(penalty), Vec::new());
    let mut largest = 1f64;
    for k in penalised(penalty) {
        let ratio = gradient_ratio(penalty, k, point)?;
        if is_zero(&Vec::from_iter(groups.group(k).iter().map(|&j| point.beta[j]))) {
            others.push((ratio, k));
        } else {
            set.extend([k]);
            largest = largest.max(ratio);
        }
    }
    others.sort_by(|a, b| b.0.total_cmp(&a.0));
    let n_active = set.n_columns() as f64;
    for (ratio, k) in others.into_iter().take_while(|other| other.0 > 0.0) {
        // The further the strength has fallen, the more the gradients will change.
        let (fraction, more) =
            if ratio >= MIN_GRADIENT_RATIO / largest { MAX_GROWTH } else { MIN_GROWTH };
        if set.n_columns() as f64 >= (1.0 + fraction) * n_active + more {
            break;
        }
        set.extend([k]);
    }
    Some(set)
}
