//! Cox's part of the duality gap.
//!
//! The loss is a sum of multinomial terms: each event picks one of the rows at risk, with the
//! probabilities `p`, where the truth `q` is the tied events by their weights. So it is bounded by
//! the sum of those terms' gaps, `KL(p + shortfall·(q − p) ‖ p)`. Each splits into the probability
//! that any tied event is picked, and the choice among those. A bound on the second part keeps the
//! time linear in the ties.

use prox_core::vector::dot;
use prox_design::vectorised;

use super::risk_sets::{RiskSets, Risks};
use crate::families::elementary::{divergence, exp_each, ln};

/// The events at one time.
#[derive(Clone, Copy, Default)]
struct Ending {
    /// The logarithm of their mean risk, which is right even where that has underflowed.
    level: f64,
    /// Two divergences of their normalised weights from their normalised risks.
    entropy: f64,
    chi_squared: f64,
}

impl RiskSets {
    /// At the dual scale `1 − shortfall`.
    pub(super) fn gap(&self, weights: &[f64], at: &Risks, shortfall: f64) -> f64 {
        if shortfall == 0.0 {
            return 0.0;
        }
        // The probability of the rows without an event shrinks by the same factor at every time.
        let (per_rest, mut gap) = (divergence(1.0, 0.0, -shortfall), 0.0);
        let [mut fractions, mut levels, mut ps, mut moves, mut event_weights] =
            [const { Vec::new() }; 5];
        for (time, ending) in at.times.iter().zip(self.endings(weights, at)) {
            let weight = time.mean_weight();
            for (fraction, left) in time.events() {
                let (p, rest) = (fraction * time.ending / left, time.others / left);
                let among = (shortfall * ending.entropy)
                    .min(shortfall * shortfall * ending.chi_squared / (p + shortfall * rest));
                gap += weight * (per_rest * rest + among);
                fractions.push(fraction * time.weight / left);
                levels.push(ending.level);
                ps.push(p);
                moves.push(shortfall * rest);
                event_weights.push(weight);
            }
        }
        vectorised!(|| {
            for (level, fraction) in levels.iter_mut().zip(fractions) {
                *level += ln(fraction, 0.0);
            }
            for ((p, ln_p), moved) in ps.iter_mut().zip(levels).zip(moves) {
                *p = divergence(*p, ln_p, moved);
            }
        });
        gap + dot(&ps, &event_weights)
    }

    fn endings(&self, weights: &[f64], at: &Risks) -> Vec<Ending> {
        let mut all = vec![Ending { level: f64::MIN, ..Ending::default() }; at.times.len()];
        let mut tied = Vec::from_iter(self.events(weights));
        tied.iter().for_each(|&(i, t)| all[t].level = all[t].level.max(at.levels[i]));
        tied.retain(|event| at.times[event.1].count > 1);
        let mut risks = Vec::from_iter(tied.iter().map(|&(i, t)| at.levels[i] - all[t].level));
        exp_each(&mut risks);

        let (fraction, mut means) =
            (|i: usize, t: usize| weights[i] / at.times[t].weight, vec![0.0; all.len()]);
        tied.iter().zip(&risks).for_each(|(&(i, t), risk)| means[t] += fraction(i, t) * risk);
        for (ending, mean) in all.iter_mut().zip(&means).filter(|(_, mean)| **mean > 0.0) {
            ending.level += mean.ln();
        }
        for (&(i, t), risk) in tied.iter().zip(risks) {
            let (ending, ratio) = (&mut all[t], risk / means[t]);
            ending.entropy +=
                fraction(i, t) * (ratio - 1.0 - (at.levels[i] - ending.level)).max(0.0);
            ending.chi_squared += fraction(i, t) * (ratio - 1.0).powi(2) / ratio;
        }
        all
    }
}
