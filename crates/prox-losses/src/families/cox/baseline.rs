//! The baseline hazard of Breslow (1972, in the discussion of Cox's paper), with Efron's ties as in
//! the function `survfit` of R's package survival.

use prox_core::Survival;

use super::Cox;
use crate::families::elementary::ln_each;

impl Survival for Cox {
    fn event_times(&self, weights: &[f64]) -> Vec<(usize, Vec<f64>)> {
        let mut has_event = vec![false; self.sets.representatives.len()];
        self.sets.events(weights).for_each(|(_, time)| has_event[time] = true);
        let mut strata = Vec::<(usize, Vec<f64>)>::new();
        for (time, &i) in self.sets.representatives.iter().enumerate() {
            if self.sets.starts_stratum[time] {
                strata.push((self.strata.get(i).copied().unwrap_or(0), Vec::new()));
            }
            let last = strata.len() - 1;
            strata[last].1.extend(has_event[time].then_some(self.times[i]));
        }
        strata.iter_mut().for_each(|(_, times)| times.reverse());
        strata
    }

    fn log_hazards(&self, weights: &[f64], eta: &[f64]) -> Vec<f64> {
        let at = self.sets.risks(weights, eta);
        let (mut order, mut first) = (Vec::new(), 0);
        for stratum in self.sets.starts_stratum.chunk_by(|_, starts| !starts) {
            order.extend((first..first + stratum.len()).rev().filter(|&t| at.times[t].count > 0));
            first += stratum.len();
        }
        let mut hazards = Vec::from_iter(order.iter().map(|&t| at.times[t].hazards(drop)[0]));
        ln_each(&mut hazards);
        hazards.iter_mut().zip(order).for_each(|(hazard, t)| *hazard -= at.tops[t]);
        hazards
    }

    fn concordance(&self, weights: &[f64], eta: &[f64]) -> Option<f64> {
        self.sets.concordance(weights, eta)
    }
}
