//! Cox's share of the duality gap.
//!
//! The loss is a sum of multinomial terms: each event picks one of the rows at risk, with the
//! probabilities `p`, where the truth `q` is the tied events by their weights. So it is bounded by
//! the sum of those terms' gaps, `KL(p + shortfall·(q − p) ‖ p)`. Each splits into the probability
//! that any tied event is picked, and the choice among those. A bound on the second part keeps the
//! time linear in the ties.

use super::risk_sets::{RiskSets, Risks};
use crate::families::elementary::divergence;

impl RiskSets {
    /// At the dual scale `1 − shortfall`.
    pub(super) fn gap(&self, weights: &[f64], at: &Risks, shortfall: f64) -> f64 {
        if shortfall == 0.0 {
            return 0.0;
        }
        // The probability of the rows without an event shrinks by the same factor at every time.
        let (per_rest, mut gap) = (divergence(1.0, 0.0, -shortfall), 0.0);
        for ties in &self.strata {
            let mut others = 0.0;
            for span in ties {
                let tied = self.order[span.clone()].iter().filter(|row| weights[row.0] > 0.0);
                let events = tied.clone().filter(|row| row.1).map(|row| row.0);
                others *= at.carries[span.start];
                others += tied.filter(|row| !row.1).map(|row| at.risks[row.0]).sum::<f64>();
                let ending = Ending::of(events, weights, at);
                for share in
                    (1..=ending.count).map(|left| f64::from(left) / f64::from(ending.count))
                {
                    let left = others + share * ending.risk;
                    let (p, rest) = (share * ending.risk / left, others / left);
                    let ln_p = ending.ln_risk + (share / left).ln();
                    let among = (shortfall * ending.entropy)
                        .min(shortfall * shortfall * ending.chi_squared / (p + shortfall * rest));
                    gap += ending.weight / f64::from(ending.count)
                        * (divergence(p, ln_p, shortfall * rest) + per_rest * rest + among);
                }
                others += ending.risk;
            }
        }
        gap
    }
}

/// The events at one time.
#[derive(Default)]
struct Ending {
    count: i32,
    weight: f64,
    /// The sum of their risks, whose logarithm is right even where that has underflowed.
    risk: f64,
    ln_risk: f64,
    /// Two divergences of their shares of the weight from their shares of the risk.
    entropy: f64,
    chi_squared: f64,
}

impl Ending {
    fn of(events: impl Iterator<Item = usize> + Clone, weights: &[f64], at: &Risks) -> Self {
        let (mut all, mut top) = (Self::default(), f64::MIN);
        for i in events.clone() {
            (all.count, all.weight) = (all.count + 1, all.weight + weights[i]);
            (all.risk, top) = (all.risk + at.risks[i], top.max(at.levels[i]));
        }
        if all.count < 2 {
            return Self { ln_risk: all.weight.ln() + top, ..all };
        }
        let risks = events.clone().map(|i| weights[i] * (at.levels[i] - top).exp());
        let mean_level = top + (risks.sum::<f64>() / all.weight).ln();
        for i in events {
            let (share, lead) = (weights[i] / all.weight, at.levels[i] - mean_level);
            all.entropy += share * (lead.exp_m1() - lead);
            all.chi_squared += share * (2.0 * (lead / 2.0).sinh()).powi(2);
        }
        Self { ln_risk: all.weight.ln() + mean_level, ..all }
    }
}
