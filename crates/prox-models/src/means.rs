use prox_design::Design;

/// The share of a row's weight with which it marks the column.
const MARK: f64 = 1e-4;

/// The weights over their sum.
pub fn shares(weights: &[f64]) -> Vec<f64> {
    let total = prox_core::vector::sum(weights);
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
        |i: usize| f64::from((i as u32).wrapping_mul(0x9e37_79b9)) / f64::from(u32::MAX);
    let marking = |i: usize| f64::from(Some(i) == heaviest) + MARK * weights[i] * irregular(i);
    let probes = weights.iter().copied().chain((0..n_rows).map(marking));
    let mut means = vec![0.0; 2 * columns.len()];
    x.transpose_product(&columns, &Vec::from_iter(probes), &mut means);
    let marks = means.split_off(columns.len());

    // A second pass makes a constant column's mean exact, so that it vanishes when centred.
    let is_flat = |&j: &usize| (marks[j] - means[j]).abs() < 10.0 * MARK * means[j].abs();
    let flat: Vec<usize> = columns.into_iter().filter(is_flat).collect();
    if !flat.is_empty() {
        let mut errors = vec![0.0; flat.len()];
        x.shifted(&means).transpose_product(&flat, weights, &mut errors);
        flat.iter().zip(errors).for_each(|(&j, error)| means[j] += error);
    }
    (means, marks)
}
