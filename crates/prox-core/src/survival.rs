/// What a [`Family`](crate::Family) of times to an event knows beside its loss. Each slice has one
/// entry per row, and rows of weight 0 do not count.
///
/// ```
/// fn concordance(family: &dyn prox_core::Family, eta: &[f64]) -> Option<f64> {
///     family.survival()?.concordance(&vec![1.0; eta.len()], eta)
/// }
/// ```
pub trait Survival {
    /// Each stratum, ascending, with the times of its events, ascending.
    fn event_times(&self, weights: &[f64]) -> Vec<(usize, Vec<f64>)>;

    /// At each of those times, the logarithm of the hazard of a row whose predictor is 0.
    fn log_hazards(&self, weights: &[f64], eta: &[f64]) -> Vec<f64>;

    /// Of the pairs of an event and a row that outlives it, the proportion in which the event has the larger
    /// predictor. A tie counts half. `None` if there is no pair.
    fn concordance(&self, weights: &[f64], eta: &[f64]) -> Option<f64>;
}
