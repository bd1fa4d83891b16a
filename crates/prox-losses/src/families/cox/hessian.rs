//! Products with Cox's Hessian, which sweeps take many times at one point.
//!
//! Each event adds the covariance of `v` over its rows at risk. All that does not depend on `v` is worked
//! out once.

use super::risk_sets::{RiskSets, Risks, Time};

pub struct Hessian<'a> {
    sets: &'a RiskSets,
    at: Risks,
    /// At each time, `Σ fraction^m · weight / at_risk²` over its events.
    rates: Vec<[f64; 3]>,
    /// The hazard that a row of each cell has met.
    hazards: Vec<f64>,
}

impl<'a> Hessian<'a> {
    pub fn new(sets: &'a RiskSets, at: Risks) -> Self {
        let rates = |time: &Time| {
            let weight = time.mean_weight();
            time.events().fold([0.0; 3], |[a, b, c], (fraction, at_risk)| {
                let rate = weight / at_risk / at_risk;
                [a + rate, b + fraction * rate, c + fraction * fraction * rate]
            })
        };
        let mut hessian =
            Self { sets, rates: at.times.iter().map(rates).collect(), at, hazards: Vec::new() };
        hessian.hazards = hessian.means(&vec![1.0; sets.bins.len()]);
        hessian
    }

    /// Replaces `v` with its product.
    pub fn apply(&self, v: &mut [f64]) {
        let means = self.means(v);
        for ((v, &place), risk) in v.iter_mut().zip(self.sets.places()).zip(&self.at.risks) {
            *v = risk * (self.hazards[place] * *v - means[place]);
        }
    }

    /// Each cell's hazard, where an event counts as the mean of `v` over the rows at risk.
    fn means(&self, v: &[f64]) -> Vec<f64> {
        let mut cells = self.sets.cells();
        let rows = self.sets.places().iter().zip(&self.at.risks).zip(v);
        rows.for_each(|((&place, risk), v)| cells[place] += risk * v);
        self.sets.sum_at_risk(&self.at, &mut cells);
        for (bins, [a, b, c]) in cells.as_chunks_mut().0.iter_mut().zip(&self.rates) {
            let [others, ending] = *bins;
            *bins = [a * others + b * ending, b * others + c * ending];
        }
        self.sets.accumulate(&self.at, &mut cells);
        cells
    }
}
