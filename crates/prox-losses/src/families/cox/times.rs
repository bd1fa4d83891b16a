//! Which times are tied, whatever their origin and unit.

/// A time may be the difference of two large dates, and keep their rounding error. This fraction of the
/// times' spread allows for that: the root of the machine's precision, as in `aeqSurv` of R's survival.
const TIE_TOL: f64 = 1.5e-8;
/// A row's start and stop are meant to differ, so a short span lowers that fraction, down to this.
const LEAST_TIE_TOL: f64 = 1e-11;
/// The rounding error of a time itself, relative to its size.
const LAST_BITS: f64 = 2.0 * f64::EPSILON;

/// The place of each stop, and then of each start, among the distinct times. All must be finite.
pub fn ranks(stops: &[f64], starts: &[f64]) -> Vec<usize> {
    let times = [stops, starts].concat();
    let mut order = Vec::from_iter(0..times.len());
    order.sort_unstable_by(|&a, &b| times[a].total_cmp(&times[b]));

    let spread = spread(order.iter().filter_map(|&i| stops.get(i).copied()).collect());
    let spans = stops.iter().zip(starts).map(|(stop, start)| stop - start);
    let shortest = spans.fold(f64::INFINITY, f64::min);
    let tolerance = (shortest / 2.0).clamp(LEAST_TIE_TOL * spread, TIE_TOL * spread);

    let (mut ranks, mut rank, mut first) = (vec![0; times.len()], 0, times[order[0]]);
    for i in order {
        // Measured from the first time of the tie, so that near ties do not chain.
        if times[i] - first > tolerance.max(LAST_BITS * first.abs()) {
            (rank, first) = (rank + 1, times[i]);
        }
        ranks[i] = rank;
    }
    ranks
}

/// The median absolute deviation of the distinct times. A huge time that stands for "never" does not
/// inflate it, however many rows have that time.
fn spread(mut sorted: Vec<f64>) -> f64 {
    sorted.dedup();
    let median = sorted[sorted.len() / 2];
    let mut deviations = Vec::from_iter(sorted.iter().map(|time| (time - median).abs()));
    *deviations.select_nth_unstable_by((sorted.len() - 1) / 2, f64::total_cmp).1
}
