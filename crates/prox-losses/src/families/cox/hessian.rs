//! Products with Cox's Hessian, which sweeps take many times at one point.
//!
//! Each event adds the covariance of `v` over its rows at risk. All that does not depend on `v` is worked
//! out once.

use super::risk_sets::{Risks, Time, accumulate};

pub struct Hessian<'a> {
    bins: &'a [usize],
    at: Risks,
    /// At each time, `Σ share^m · weight / at_risk²` over its events.
    rates: Vec<[f64; 3]>,
    /// The hazard that a row of each bin has met.
    hazards: Vec<[f64; 2]>,
}

impl<'a> Hessian<'a> {
    pub fn new(bins: &'a [usize], at: Risks) -> Self {
        let rates = |time: &Time| {
            let weight = time.mean_weight();
            time.events().fold([0.0; 3], |[a, b, c], (share, at_risk)| {
                let rate = weight / at_risk / at_risk;
                [a + rate, b + share * rate, c + share * share * rate]
            })
        };
        let mut hessian =
            Self { bins, rates: at.times.iter().map(rates).collect(), at, hazards: Vec::new() };
        hessian.hazards = hessian.means(&vec![1.0; bins.len()]);
        hessian
    }

    /// Replaces `v` with its product.
    pub fn apply(&self, v: &mut [f64]) {
        let means = self.means(v);
        let (means, hazards) = (means.as_flattened(), self.hazards.as_flattened());
        for ((v, &bin), risk) in v.iter_mut().zip(self.bins).zip(&self.at.risks) {
            *v = risk * (hazards[bin] * *v - means[bin]);
        }
    }

    /// Each bin's hazard, where an event counts as the mean of `v` over the rows at risk.
    fn means(&self, v: &[f64]) -> Vec<[f64; 2]> {
        let mut table = vec![[0.0; 2]; self.rates.len()];
        let sums = table.as_flattened_mut();
        self.bins
            .iter()
            .zip(&self.at.risks)
            .zip(v)
            .for_each(|((&bin, risk), v)| sums[bin] += risk * v);
        let mut at_risk = 0.0;
        for ((line, time), [a, b, c]) in table.iter_mut().zip(&self.at.times).zip(&self.rates) {
            let (others, ending) = (time.carry * at_risk + line[0], line[1]);
            (*line, at_risk) =
                ([a * others + b * ending, b * others + c * ending], others + ending);
        }
        accumulate(&self.at.times, &mut table);
        table
    }
}
