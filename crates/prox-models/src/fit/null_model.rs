//! The model without columns, whose intercepts every fit starts from.

use prox_core::vector::difference;
use prox_core::{Family, NormL1, Rows};
use prox_design::{DenseMatrix, DesignRef};
use prox_losses::{BlockLoss, GlmLoss, LeastSquaresLoss, LossError};

use super::solver::solve_intercepts;
use crate::data::means::{raised, weighted_mean};
use crate::data::residuals::Residuals;
use crate::data::views::stacked;
use crate::error::Result;

/// Stands for an infinite intercept: its exponential is beyond the range of floats.
const INFINITE_INTERCEPT: f64 = 1e3;

/// For each response: 1 or −1 if its intercept diverges in that direction, as that of a class does if no
/// row that counts is in it, and otherwise 0.
pub fn separation_signs(family: &dyn Family, y: &[f64], weights: &[f64]) -> Vec<f64> {
    let side = |y: &[f64]| {
        let counted = y.iter().zip(weights).filter(|row| *row.1 > 0.0);
        let mut sides = counted.map(|row| family.recession_sign(*row.0));
        sides.next().filter(|&first| first != 0.0 && sides.all(|side| side == first)).unwrap_or(0.0)
    };
    y.chunks(weights.len()).map(side).collect()
}

/// Where the search for an intercept starts, for a family that is not robust. A response or offsets
/// far from the usual would overflow, or take many steps, before the intercept had taken them up.
pub fn first_intercept(family: &dyn Family, mean_y: f64, mean_offset: f64, side: f64) -> f64 {
    family.link(mean_y).unwrap_or(0.0) - mean_offset + side * INFINITE_INTERCEPT
}

/// How much flatter the loss is at the mean response than at the offsets alone, where a fit without
/// an intercept starts. Gradients, and so the alphas worth trying, shrink as much on the way there.
pub fn flattening(family: &dyn Family, mean_y: f64, mean_offset: f64) -> f64 {
    let curvature = |eta: f64| {
        let mut curvature = [0.0];
        family.evaluate(Rows { y: &[mean_y], weights: &[1.0] }, &[eta], &mut [0.0], &mut curvature);
        curvature[0]
    };
    let ratio = family.link(mean_y).map(|eta| curvature(eta) / curvature(mean_offset));
    ratio.filter(|ratio| ratio.is_normal()).map_or(1.0, |ratio| ratio.min(1.0))
}

/// Each response's intercept, for `weights` of the rows that sum to 1. The `median` of a single
/// response less its offsets may be known.
pub fn null_intercepts(
    family: &dyn Family,
    y: &[f64],
    weights: &[f64],
    offsets: &[f64],
    median: Option<f64>,
) -> Result<Vec<f64>> {
    let (n_rows, count, facts) = (weights.len(), y.len() / weights.len(), family.facts());
    if facts.is_quadratic() {
        let left = difference(y, offsets);
        return Ok(left.chunks(n_rows).map(|left| weighted_mean(left, weights)).collect());
    } else if let Some(loss) = family.nonsmooth() {
        let level = |y| loss.best_constant(Rows { y, weights });
        return Ok(difference(y, offsets).chunks(n_rows).map(level).collect());
    } else if !facts.has_intercept() {
        return Ok(vec![0.0; count]);
    }
    let sides = separation_signs(family, y, weights);
    let start = |((y, offsets), &side): ((&[f64], &[f64]), &f64)| {
        if facts.is_robust {
            let known = median.filter(|_| count == 1);
            known.or_else(|| Residuals::of(y, offsets, weights).median()).unwrap_or(0.0)
        } else {
            let [mean_y, mean_offset] = [y, offsets].map(|all| weighted_mean(all, weights));
            first_intercept(family, mean_y, mean_offset, side)
        }
    };
    let starts =
        Vec::from_iter(y.chunks(n_rows).zip(offsets.chunks(n_rows)).zip(&sides).map(start));
    let ones = vec![1.0; n_rows];
    let view = DesignRef::Owned(Box::new(DenseMatrix::from_column_major(&ones, n_rows, 1)?));
    let loss =
        about_levels(stacked(view, count), y, family, &weights.repeat(count), offsets, &starts)?;
    let steps = solve_intercepts(loss.as_ref(), &fixing_infinite(&sides)?)?;
    Ok(steps.iter().zip(starts).map(|(step, start)| start + step).collect())
}

/// A penalty that holds each infinite intercept where it starts, and leaves the others free.
pub fn fixing_infinite(sides: &[f64]) -> Result<NormL1> {
    let weights = sides.iter().map(|&side| if side == 0.0 { 0.0 } else { f64::INFINITY });
    Ok(NormL1::new(1.0, sides.len())?.with_weights(Vec::from_iter(weights))?)
}

/// `y` less the offsets, and then less each response's level.
pub fn about(y: &[f64], offsets: &[f64], levels: &[f64]) -> Vec<f64> {
    raised(&difference(y, offsets), &Vec::from_iter(levels.iter().map(|level| -level)))
}

/// The loss with each response's level added to its `offsets`. If the family sees only residuals,
/// those are taken first, and a `y` far from zero costs no digits.
pub fn about_levels<'a>(
    x: DesignRef<'a>,
    y: &[f64],
    family: &'a dyn Family,
    weights: &[f64],
    offsets: &[f64],
    levels: &[f64],
) -> Result<Box<dyn BlockLoss + 'a>, LossError> {
    if family.facts().is_quadratic() {
        let left = about(y, offsets, levels);
        return Ok(Box::new(LeastSquaresLoss::new(x, &left)?.with_weights(weights)?));
    }
    let offsets = raised(offsets, levels);
    let loss = if family.facts().is_of_residuals {
        GlmLoss::new(x, &difference(y, &offsets), family)?
    } else {
        GlmLoss::new(x, y, family)?.with_offsets(&offsets)?
    };
    Ok(Box::new(loss.with_weights(weights)?))
}
