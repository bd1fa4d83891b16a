//! Cox 1972, *Regression models and life-tables*, with the ties of Efron 1977, *The efficiency of
//! Cox's likelihood function for censored data*. Here rows have weights, and tied events count with
//! their mean weight.

mod gap;
mod hessian;
mod risk_sets;
mod times;

use prox_core::{Facts, Family, RowHessian, Rows, Target};

use self::hessian::Hessian;
use self::risk_sets::RiskSets;
use super::elementary::exp;
use crate::LossError;

/// Cox's negative log partial likelihood with Efron's ties, less that of a perfect fit:
///
/// ```text
/// F(η) = Σₜ [ −Σ_{i∈Dₜ} wᵢηᵢ + w̄ₜ Σₗ ln( (Rₜ − (l/d) Hₜ) / ((1 − l/d) d w̄ₜ) ) ],   l = 0, …, d − 1
/// ```
///
/// At each time `t` of a stratum, `Dₜ` holds the `d` events, whose mean weight is `w̄ₜ`. `Hₜ` and `Rₜ`
/// sum `wᵢ exp ηᵢ` over those, and over all rows still at risk. `y` must be the times.
/// Times that differ only by rounding, 1.5e-8 of their own size or of the median, are tied.
/// After one sort, it takes linear time. Its mean is the relative risk `exp η`.
///
/// ```
/// use prox_core::{Family, Rows};
///
/// let cox = prox_losses::Cox::new(&[1.0, 2.0], &[true, false], None)?;
/// let rows = Rows { y: &[1.0, 2.0], weights: &[1.0; 2] };
/// assert_eq!(cox.evaluate(rows, &[0.0; 2], &mut [0.0; 2], &mut [0.0; 2]), 2f64.ln());
/// # Ok::<(), prox_losses::LossError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cox {
    times: Vec<f64>,
    sets: RiskSets,
}

impl Cox {
    /// The loss of rows that end at `times`, by an event or else by censoring. Rows are only
    /// compared within a stratum.
    pub fn new(
        times: &[f64],
        events: &[bool],
        strata: Option<&[usize]>,
    ) -> Result<Self, LossError> {
        for (name, len) in
            [("events", events.len()), ("strata", strata.map_or(times.len(), <[usize]>::len))]
        {
            if len != times.len() {
                return Err(LossError::Invalid(format!(
                    "there are {} times, but {len} {name}",
                    times.len()
                )));
            }
        }
        if let Some(index) = times.iter().position(|time| !(0.0..f64::INFINITY).contains(time)) {
            return Err(LossError::Entry {
                argument: "times",
                index,
                value: times[index],
                allowed: "finite and at least 0",
            });
        } else if !events.contains(&true) {
            return Err(LossError::Invalid(
                "no row has an event, so there is nothing to fit".into(),
            ));
        }
        let stratum = |row: &(usize, bool)| strata.map_or(0, |strata| strata[row.0]);
        let mut order: Vec<_> = events.iter().copied().enumerate().collect();
        let ranks = times::ranks(times);
        order.sort_by_key(|row| (stratum(row), std::cmp::Reverse(ranks[row.0])));
        let same_stratum = |a: &(usize, bool), b: &(usize, bool)| stratum(a) == stratum(b);
        if times.len() > 1 && order.chunk_by(same_stratum).all(|rows| rows.len() == 1) {
            return Err(LossError::Invalid(
                "every row has a stratum of its own, so there is nothing to compare".into(),
            ));
        }
        let mut end = 0;
        let strata = order.chunk_by(same_stratum).map(|rows| {
            let ties = rows.chunk_by(|a, b| ranks[a.0] == ranks[b.0]);
            ties.map(|tied| {
                end += tied.len();
                end - tied.len()..end
            })
            .collect()
        });
        Ok(Self { sets: RiskSets { strata: strata.collect(), order }, times: times.to_vec() })
    }
}

impl Family for Cox {
    fn evaluate(
        &self,
        rows: Rows<'_>,
        eta: &[f64],
        gradient: &mut [f64],
        curvature: &mut [f64],
    ) -> f64 {
        let (risks, mut value) = (self.sets.risks(rows.weights, eta), 0.0);
        // The expected events bound the Hessian from above.
        curvature.copy_from_slice(
            &self.sets.expected(rows.weights, &risks, |weight, risk| value += weight * risk.ln()),
        );
        for &(i, has_event) in &self.sets.order {
            let events = f64::from(has_event) * rows.weights[i];
            (gradient[i], value) = (curvature[i] - events, value - events * risks.levels[i]);
        }
        if value.is_finite() { value.max(0.0) } else { f64::INFINITY }
    }

    fn hessian<'a>(&'a self, rows: Rows<'a>, eta: &[f64]) -> Option<RowHessian<'a>> {
        let hessian = Hessian::new(&self.sets, rows.weights, &self.sets.risks(rows.weights, eta));
        Some(Box::new(move |v| hessian.apply(v)))
    }

    fn name(&self) -> &str {
        "cox"
    }

    fn mean(&self, eta: f64) -> f64 {
        exp(eta)
    }

    fn check_together(&self, y: &[f64], _: Option<&[f64]>) -> Result<(), &'static str> {
        let refusal =
            "the family cox was made for another y; a model gets a new one from with_family";
        if y == self.times { Ok(()) } else { Err(refusal) }
    }

    fn conjugate_gap(&self, rows: Rows<'_>, eta: &[f64], scale: f64) -> Option<f64> {
        Some(self.sets.gap(rows.weights, &self.sets.risks(rows.weights, eta), 1.0 - scale))
    }

    /// An event gains for ever by leaving the rows at risk behind, and loses if any outruns it.
    fn recession(&self, rows: Rows<'_>, moves: &[f64]) -> [f64; 2] {
        let (mut along, mut against) = (0f64, 0f64);
        for ties in &self.sets.strata {
            let (mut least, mut largest) = (f64::INFINITY, f64::NEG_INFINITY);
            for span in ties {
                let tied =
                    self.sets.order[span.clone()].iter().filter(|row| rows.weights[row.0] > 0.0);
                for &(i, _) in tied.clone() {
                    (least, largest) = (least.min(moves[i]), largest.max(moves[i]));
                }
                for &(i, _) in tied.filter(|row| row.1) {
                    (along, against) =
                        (along.max(moves[i] - least), against.max(largest - moves[i]));
                }
            }
        }
        // The furthest row at risk is no measure of how near the others are to overtaking.
        [along.min(1.0), against]
    }

    fn facts(&self) -> Facts {
        Facts {
            target: Target::Survival,
            is_shift_invariant: true,
            couples_rows: true,
            ..Facts::default()
        }
    }
}
