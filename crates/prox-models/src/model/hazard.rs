use std::sync::Arc;

/// Each stratum, ascending, with the times of its events, ascending.
pub type EventTimes = Arc<[(usize, Vec<f64>)]>;

/// The baseline hazard of a model of survival: that of a row at the training means, without an offset.
#[derive(Clone)]
pub struct Hazard {
    /// The models of a path share them.
    pub times: EventTimes,
    /// The logarithm of the hazard at each of them, since offsets may put it beyond the range of floats.
    pub logs: Vec<f64>,
}

impl Hazard {
    pub fn is_consistent(&self) -> bool {
        let count: usize = self.times.iter().map(|(_, times)| times.len()).sum();
        count == self.logs.len()
            && self.times.is_sorted_by(|a, b| a.0 < b.0)
            && self.times.iter().all(|(_, times)| times.is_sorted())
    }

    /// For each stratum, the logarithm of its cumulative hazard at each of `times`.
    pub fn cumulative(&self, times: &[f64]) -> Vec<Vec<f64>> {
        let mut logs = self.logs.iter();
        let of_stratum = |(_, events): &(usize, Vec<f64>)| {
            let mut sums = vec![f64::NEG_INFINITY];
            for (k, &log) in logs.by_ref().take(events.len()).enumerate() {
                sums.push(log.max(sums[k]) + (-(log - sums[k]).abs()).exp().ln_1p());
            }
            times.iter().map(|time| sums[events.partition_point(|event| event <= time)]).collect()
        };
        self.times.iter().map(of_stratum).collect()
    }
}
