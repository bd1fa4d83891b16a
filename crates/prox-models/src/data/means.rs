use prox_core::vector::{dot, sum};
use prox_design::Design;

/// The fraction of a row's weight with which it marks the column.
const MARK_FRACTION: f64 = 1e-4;
/// A column whose mark is this near its mean may be constant.
const MAX_FLAT_DIFFERENCE: f64 = 10.0 * MARK_FRACTION;
/// 2³² over the golden ratio, whose multiples have no pattern that rows could share.
const GOLDEN_RATIO_STEP: u32 = 0x9e37_79b9;

/// The weights over their sum.
pub fn normalized(weights: &[f64]) -> Vec<f64> {
    let total = sum(weights);
    weights.iter().map(|weight| weight / total).collect()
}

/// The weighted mean of each column, for weights that sum to 1.
pub fn means(x: &dyn Design, weights: &[f64]) -> Vec<f64> {
    means_and_marks(x, weights).0
}

/// Also, in the same pass, a mark of each column: one of its entries, plus a little of every other
/// that depends on its row. So it changes with any entry that counts, and with their order.
pub fn means_and_marks(x: &dyn Design, weights: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let (n_rows, columns) = (x.n_rows(), Vec::from_iter(0..x.n_cols()));
    let heaviest = (0..n_rows).max_by(|&a, &b| weights[a].total_cmp(&weights[b]));
    let irregular =
        |i: usize| f64::from((i as u32).wrapping_mul(GOLDEN_RATIO_STEP)) / f64::from(u32::MAX);
    let marking = |i: usize| {
        (if Some(i) == heaviest { 1.0 } else { 0.0 }) + MARK_FRACTION * weights[i] * irregular(i)
    };
    let probes = weights.iter().copied().chain((0..n_rows).map(marking));
    let mut means = vec![0.0; 2 * columns.len()];
    x.transpose_product(&columns, &Vec::from_iter(probes), &mut means);
    let marks = means.split_off(columns.len());

    // A second pass makes a constant column's mean exact, so that it vanishes when centred.
    let is_flat = |&j: &usize| (marks[j] - means[j]).abs() < MAX_FLAT_DIFFERENCE * means[j].abs();
    let flat: Vec<usize> = columns.into_iter().filter(is_flat).collect();
    if !flat.is_empty() {
        let mut errors = vec![0.0; flat.len()];
        x.shifted(&means).transpose_product(&flat, weights, &mut errors);
        flat.iter().zip(errors).for_each(|(&j, error)| means[j] += error);
    }
    (means, marks)
}

/// The weighted mean, for weights that sum to 1. It is exact if the values are all the same.
pub fn weighted_mean(values: &[f64], weights: &[f64]) -> f64 {
    let rough = dot(values, weights);
    rough + values.iter().zip(weights).map(|(value, weight)| weight * (value - rough)).sum::<f64>()
}

pub fn n_counted(weights: &[f64]) -> usize {
    weights.iter().filter(|&&weight| weight > 0.0).count()
}

/// The total weight, if every weight is a whole number.
pub fn whole_total(weights: &[f64]) -> Option<f64> {
    weights.iter().map(|&weight| (weight.fract() == 0.0).then_some(weight)).sum()
}

/// How many observations each row stands for: its weight if all weights `are_whole`, and else one or none.
pub fn observations(weights: &[f64], are_whole: bool) -> Vec<f64> {
    weights.iter().map(|&weight| if are_whole || weight == 0.0 { weight } else { 1.0 }).collect()
}

/// Each response's `values` plus its level.
pub fn raised(values: &[f64], levels: &[f64]) -> Vec<f64> {
    let responses = values.chunks(values.len() / levels.len()).zip(levels);
    responses.flat_map(|(values, level)| values.iter().map(move |value| value + level)).collect()
}
