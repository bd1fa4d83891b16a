use prox_core::vector::dot;
use prox_core::{BlockPenalty, Family, Groups, NormL1, RadialSlope, at_strength};
use prox_design::{DenseMatrix, DesignRef};
use prox_losses::{GlmLoss, LossError};
use prox_solvers::BlockCd;

use crate::ModelError;
use crate::about::stacked;
use crate::residuals::Residuals;

/// The weighted mean, for weights that sum to 1. It is exact if the values are all the same.
pub fn mean(values: &[f64], weights: &[f64]) -> f64 {
    let rough = dot(values, weights);
    rough + values.iter().zip(weights).map(|(value, weight)| weight * (value - rough)).sum::<f64>()
}

/// Stands for an infinite intercept: its exponential is beyond the range of floats.
pub const ENDLESS: f64 = 1e3;

/// For each response: 1 or −1 if an intercept alone fits the rows that count ever better in that
/// direction, as it does a class that none of them is in, and otherwise 0.
pub fn endless_sides(family: &dyn Family, y: &[f64], weights: &[f64]) -> Vec<f64> {
    let side = |y: &[f64]| {
        let counted = y.iter().zip(weights).filter(|row| *row.1 > 0.0);
        let mut sides = counted.map(|row| family.falls_towards(*row.0));
        sides.next().filter(|&first| first != 0.0 && sides.all(|side| side == first)).unwrap_or(0.0)
    };
    y.chunks(weights.len()).map(side).collect()
}

/// Each response's intercept in the model without columns, for `weights` of the rows that sum to 1.
pub fn null_intercepts(
    family: &dyn Family,
    y: &[f64],
    weights: &[f64],
    offsets: &[f64],
) -> Result<Vec<f64>, ModelError> {
    let (n_rows, count) = (weights.len(), y.len() / weights.len());
    if family.facts().is_least_squares {
        let left: Vec<f64> = y.iter().zip(offsets).map(|(y, offset)| y - offset).collect();
        return Ok(left.chunks(n_rows).map(|left| mean(left, weights)).collect());
    } else if !family.facts().has_intercept() {
        return Ok(vec![0.0; count]);
    }
    let is_robust = family.facts().is_robust;
    // Offsets far from zero would overflow before the intercept had taken them up.
    let start = |offsets: &[f64]| -mean(offsets, weights);
    let mut starts: Vec<f64> = offsets.chunks(n_rows).map(start).collect();
    if is_robust {
        let each = y.chunks(n_rows).zip(offsets.chunks(n_rows));
        let medians = each.map(|(y, offsets)| Residuals::of(y, offsets, weights).median());
        starts = medians.map(Option::unwrap_or_default).collect();
    }
    let mut holds = vec![0.0; count];
    for (k, side) in endless_sides(family, y, weights).into_iter().enumerate() {
        if side != 0.0 {
            (starts[k], holds[k]) = (starts[k] + side * ENDLESS, f64::INFINITY);
        }
    }
    let ones = vec![1.0; n_rows];
    let ones = stacked(
        DesignRef::Owned(Box::new(DenseMatrix::from_column_major(&ones, n_rows, 1)?)),
        count,
    );
    let loss =
        about_levels(ones, y, family, offsets, &starts)?.with_weights(&weights.repeat(count))?;
    let steps = BlockCd::default()
        .solve(&loss, &NormL1::new(1.0, count)?.with_weights(holds)?)?
        .coefficients;
    Ok(steps.iter().zip(starts).map(|(step, start)| start + step).collect())
}

/// The loss with each response's level added to its `offsets`. If the family sees only residuals,
/// those are taken first, and a `y` far from zero costs no digits.
pub fn about_levels<'a>(
    x: DesignRef<'a>,
    y: &[f64],
    family: &'a dyn Family,
    offsets: &[f64],
    levels: &[f64],
) -> Result<GlmLoss<'a>, LossError> {
    let offsets = raised(offsets, levels);
    if family.facts().is_of_residuals {
        return GlmLoss::new(
            x,
            &Vec::from_iter(y.iter().zip(offsets).map(|(y, at)| y - at)),
            family,
        );
    }
    GlmLoss::new(x, y, family)?.with_offsets(&offsets)
}

/// Each response's `values` plus its level.
pub fn raised(values: &[f64], levels: &[f64]) -> Vec<f64> {
    let responses = values.chunks(values.len() / levels.len()).zip(levels);
    responses.flat_map(|(values, level)| values.iter().map(move |value| value + level)).collect()
}

/// A penalty at some strength, on a design that may have a column of ones after its own.
pub struct Widened<'a> {
    given: &'a dyn BlockPenalty,
    penalty: Box<dyn BlockPenalty + 'a>,
    groups: Groups,
}

impl<'a> Widened<'a> {
    pub fn new(given: &'a dyn BlockPenalty, n_features: usize) -> Result<Self, ModelError> {
        let groups = Groups::from_indices(n_features, given.groups().iter())?;
        Ok(Self { given, penalty: at_strength(given, 1.0), groups })
    }
}

impl BlockPenalty for Widened<'_> {
    fn groups(&self) -> &Groups {
        &self.groups
    }

    fn block_value(&self, k: usize, x: &[f64]) -> f64 {
        self.penalty.block_value(k, x)
    }

    fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
        self.penalty.block_prox(k, x, step);
    }

    fn block_conjugate(&self, k: usize, v: &[f64]) -> Option<f64> {
        self.penalty.block_conjugate(k, v)
    }

    fn block_dual_scale(&self, k: usize, v: &[f64]) -> Option<f64> {
        self.penalty.block_dual_scale(k, v)
    }

    fn block_subdifferential_distance(&self, k: usize, gradient: &[f64], x: &[f64]) -> Option<f64> {
        self.penalty.block_subdifferential_distance(k, gradient, x)
    }

    fn radial_slope(&self, k: usize, norm: f64) -> Option<RadialSlope> {
        self.penalty.radial_slope(k, norm)
    }

    fn support_slope(&self, k: usize, x: &[f64], linear: &mut [f64]) -> Option<RadialSlope> {
        self.penalty.support_slope(k, x, linear)
    }

    fn is_unpenalised(&self, k: usize) -> bool {
        self.penalty.is_unpenalised(k)
    }

    fn is_constraint(&self, k: usize) -> bool {
        self.penalty.is_constraint(k)
    }

    fn concavity(&self) -> f64 {
        self.penalty.concavity()
    }

    fn blocks_with_strength(&self, lambda: f64) -> Option<Box<dyn BlockPenalty + '_>> {
        let (given, groups) = (self.given, self.groups.clone());
        Some(Box::new(Widened { given, penalty: at_strength(given, lambda), groups }))
    }

    fn block_lambda_max(&self, k: usize, gradient: &[f64]) -> Option<f64> {
        self.given.block_lambda_max(k, gradient)
    }
}
