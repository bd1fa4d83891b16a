//! Products with Cox's Hessian, which sweeps take many times at one point.
//!
//! Each event adds the covariance of `v` over its rows at risk. All that does not depend on `v` is worked
//! out once, and laid out so that a product is two loops without a branch.

use super::risk_sets::{RiskSets, Risks};

/// A row that counts, from the latest time to the earliest.
struct Row {
    index: usize,
    risk: f64,
    /// 1 for an event, and else 0.
    event: f64,
    /// What the sums over later rows, and over tied events, are multiplied by on the way to this row.
    carry: f64,
    tie: f64,
    /// At the last row of each time, `Σ gone^m · weight / at_risk²` over its events, of which a share is `gone`.
    rates: [f64; 3],
}

pub struct Hessian {
    rows: Vec<Row>,
    /// Each row's expected events.
    diagonal: Vec<f64>,
}

impl Hessian {
    pub fn new(sets: &RiskSets, weights: &[f64], at: &Risks) -> Self {
        let mut rows = Vec::<Row>::with_capacity(weights.len());
        for ties in &sets.strata {
            let (mut others, mut carry) = (0.0, 0.0);
            for span in ties {
                let (first, mut count, mut total, mut ending) = (rows.len(), 0.0, 0.0, 0.0);
                (others, carry) = (others * at.carries[span.start], carry * at.carries[span.start]);
                for &(index, event) in
                    sets.order[span.clone()].iter().filter(|it| weights[it.0] > 0.0)
                {
                    let (risk, event, tie) =
                        (at.risks[index], f64::from(event), f64::from(rows.len() > first));
                    (count, total) = (count + event, total + event * weights[index]);
                    (others, ending) = (others + (1.0 - event) * risk, ending + event * risk);
                    let carry = std::mem::replace(&mut carry, 1.0);
                    rows.push(Row { index, risk, event, carry, tie, rates: [0.0; 3] });
                }
                if let Some(Row { rates, .. }) = rows[first..].last_mut() {
                    for gone in (0..count as usize).map(|done| done as f64 / count) {
                        let at_risk = others + (1.0 - gone) * ending;
                        let rate = total / (count * at_risk) / at_risk;
                        *rates = [
                            rates[0] + rate,
                            rates[1] + gone * rate,
                            rates[2] + gone * gone * rate,
                        ];
                    }
                }
                others += ending;
            }
        }
        let mut hessian = Self { rows, diagonal: vec![1.0; weights.len()] };
        let mut diagonal = vec![0.0; weights.len()];
        hessian.for_each_mean(&hessian.diagonal, |i, expected| diagonal[i] = expected);
        hessian.diagonal = diagonal;
        hessian
    }

    /// Replaces `v` with its product.
    pub fn apply(&self, v: &mut [f64]) {
        let given = v.to_vec();
        v.iter_mut().zip(&self.diagonal).for_each(|(v, own)| *v *= own);
        self.for_each_mean(&given, |i, mean| v[i] -= mean);
    }

    /// Visits each row's expected events, where an event counts as the mean of `v` over the rows at risk.
    fn for_each_mean(&self, v: &[f64], mut visit: impl FnMut(usize, f64)) {
        let (mut all, mut ending) = (0.0, 0.0);
        let mut hazards = vec![[0.0; 2]; self.rows.len()];
        for (row, hazard) in self.rows.iter().zip(&mut hazards) {
            let (term, [first, second, third]) = (row.risk * v[row.index], row.rates);
            (all, ending) = (row.carry * all + term, row.tie * ending + row.event * term);
            *hazard = [first * all - second * ending, second * all - third * ending];
        }
        // The hazard so far, and the part of it that a row is spared by its own event.
        let (mut so_far, mut spared) = (0.0, 0.0);
        for (row, hazard) in self.rows.iter().zip(hazards).rev() {
            (so_far, spared) = (so_far + hazard[0], spared + hazard[1]);
            visit(row.index, row.risk * (so_far - row.event * spared));
            (so_far, spared) = (so_far * row.carry, spared * row.tie);
        }
    }
}
