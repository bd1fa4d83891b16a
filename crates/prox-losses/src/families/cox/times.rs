//! Which times are tied.

/// The root of the machine's precision, as in the function `aeqSurv` of R's package survival.
const TOLERANCE: f64 = 1.5e-8;

/// Each time's place among the distinct ones, where neighbours that differ by rounding count as one.
///
/// A small time may be the difference of large ones, so it is measured against the median too. R
/// takes the mean, under which one huge time would tie all the others.
pub fn ranks(times: &[f64]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..times.len());
    order.sort_unstable_by(|&a, &b| times[a].total_cmp(&times[b]));
    let (median, mut ranks) = (times[order[order.len() / 2]], vec![0; times.len()]);
    let is_tied = |&a: &usize, &b: &usize| times[b] - times[a] <= TOLERANCE * times[b].max(median);
    for (rank, tied) in order.chunk_by(is_tied).enumerate() {
        tied.iter().for_each(|&i| ranks[i] = rank);
    }
    ranks
}
