//! The rows stay in their own order. Each falls in a bin, and only the bins are walked through time.

use prox_design::Kernels;

use crate::families::elementary::exp;

/// Who is at risk when.
#[derive(Clone, Debug, Default)]
pub struct RiskSets {
    /// For each row, twice the number of the last time at which it is at risk, plus 1 for an event.
    pub bins: Vec<usize>,
    /// The times are those of events, by stratum and from the latest to the earliest. After each
    /// stratum comes one for rows that leave before its first event.
    pub starts_stratum: Vec<bool>,
}

/// Risks relative to the largest that is at risk at their own time, so that none is lost.
pub struct Risks {
    /// Their logarithms, without the weights.
    pub levels: Vec<f64>,
    pub risks: Vec<f64>,
    pub times: Vec<Time>,
}

#[derive(Clone, Copy, Default)]
pub struct Time {
    /// What turns the scale of later times into its own; 0 at the start of a stratum.
    pub carry: f64,
    /// The risks of the rows that outlive it, and of its events.
    pub others: f64,
    pub ending: f64,
    /// Of its events.
    pub count: u32,
    pub weight: f64,
}

impl Time {
    /// For each event: the share of the tied ones that Efron leaves at risk, and the whole risk then.
    pub fn events(self) -> impl Iterator<Item = (f64, f64)> {
        let each = f64::from(self.count).recip();
        let share = move |left: u32| f64::from(left) * each;
        (1..self.count + 1).map(share).map(move |share| (share, self.others + share * self.ending))
    }

    pub fn mean_weight(self) -> f64 {
        self.weight / f64::from(self.count)
    }
}

impl RiskSets {
    /// Equal `ranks` are tied times.
    pub fn new(ranks: &[usize], events: &[bool], stratum: impl Fn(usize) -> usize) -> Self {
        let mut order = Vec::from_iter(0..ranks.len());
        order.sort_by_key(|&i| (stratum(i), std::cmp::Reverse(ranks[i])));
        let (mut bins, mut starts_stratum) = (vec![0; ranks.len()], Vec::new());
        for rows in order.chunk_by(|&a, &b| stratum(a) == stratum(b)) {
            starts_stratum.push(true);
            for tied in rows.chunk_by(|&a, &b| ranks[a] == ranks[b]) {
                let time = starts_stratum.len() - 1;
                tied.iter().for_each(|&i| bins[i] = 2 * time + usize::from(events[i]));
                starts_stratum.extend(tied.iter().any(|&i| events[i]).then_some(false));
            }
        }
        Self { bins, starts_stratum }
    }

    /// The rows with an event that count, each with its time.
    pub fn events(&self, weights: &[f64]) -> impl Iterator<Item = (usize, usize)> + Clone {
        let rows = self.bins.iter().zip(weights).enumerate();
        rows.filter(|(_, (bin, weight))| *bin % 2 == 1 && **weight > 0.0)
            .map(|(i, row)| (i, row.0 / 2))
    }

    /// At each time, the largest of `values` among the rows at risk that count.
    pub fn largest(&self, weights: &[f64], values: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut tops = vec![f64::MIN; self.starts_stratum.len()];
        for ((bin, &weight), value) in self.bins.iter().zip(weights).zip(values) {
            let (top, value) = (&mut tops[bin / 2], if weight > 0.0 { value } else { f64::MIN });
            *top = if value > *top { value } else { *top };
        }
        for time in (0..tops.len()).filter(|&time| !self.starts_stratum[time]) {
            tops[time] = tops[time].max(tops[time - 1]);
        }
        tops
    }

    pub fn risks(&self, weights: &[f64], eta: &[f64]) -> Risks {
        let tops = self.largest(weights, eta.iter().copied());
        let level = |(eta, bin): (&f64, &usize)| (eta - tops[bin / 2]).min(0.0);
        let levels = Vec::from_iter(eta.iter().zip(&self.bins).map(level));
        let mut risks = vec![0.0; eta.len()];
        Kernels::default().vectorised(
            #[inline(always)]
            || {
                for ((risk, &level), weight) in risks.iter_mut().zip(&levels).zip(weights) {
                    *risk = weight * exp(level);
                }
            },
        );
        let mut sums = vec![[0.0; 3]; 2 * tops.len()];
        for ((&bin, risk), &weight) in self.bins.iter().zip(&risks).zip(weights) {
            let [risks, weights, count] = sums[bin];
            sums[bin] = [risks + risk, weights + weight, count + f64::from(weight > 0.0)];
        }
        let mut at_risk = 0.0;
        let time = |t: usize| {
            let carry = match self.starts_stratum[t] {
                true => 0.0,
                false if tops[t] > tops[t - 1] => exp(tops[t - 1] - tops[t]),
                false => 1.0,
            };
            let (others, [ending, weight, count]) =
                (carry * at_risk + sums[2 * t][0], sums[2 * t + 1]);
            at_risk = others + ending;
            Time { carry, others, ending, count: count as u32, weight }
        };
        Risks { times: (0..tops.len()).map(time).collect(), levels, risks }
    }
}

/// Turns each time's own `hazards`, for a row that outlives it and for one of its events, into all that
/// such a row has met.
pub fn accumulate(times: &[Time], hazards: &mut [[f64; 2]]) {
    let mut earlier = 0.0;
    for (time, hazard) in times.iter().zip(hazards).rev() {
        *hazard = hazard.map(|own| earlier + own);
        earlier = hazard[0] * time.carry;
    }
}
