//! Cox 1972, *Regression models and life-tables*, with the ties of Efron 1977, *The efficiency of
//! Cox's likelihood function for censored data*. Here rows have weights, and tied events count with
//! their mean weight. Rows that start late follow Andersen and Gill 1982, *Cox's regression model for
//! counting processes*.

mod baseline;
mod concordance;
mod gap;
mod hessian;
mod risk_sets;
mod spans;
mod times;

use std::hint::select_unpredictable;

use prox_core::vector::dot;
use prox_core::{Coupled, Facts, Family, RowHessian, Rows, Survival, Target};

use self::hessian::Hessian;
use self::risk_sets::{RiskSets, Time};
use super::elementary::{exp, ln_each};
use crate::checks::check_rows;
use crate::error::{Result, require};

/// Cox's negative log partial likelihood with Efron's ties, less that of a perfect fit:
///
/// ```text
/// F(η) = Σₜ [ −Σ_{i∈Dₜ} wᵢηᵢ + w̄ₜ Σₗ ln( (Rₜ − (l/d) Hₜ) / ((1 − l/d) d w̄ₜ) ) ],   l = 0, …, d − 1
/// ```
///
/// At each time `t` of a stratum, `Dₜ` holds the `d` events, whose mean weight is `w̄ₜ`. `Hₜ` and `Rₜ`
/// sum `wᵢ exp ηᵢ` over those, and over all rows still at risk. `y` must be the times.
/// Times that differ only by rounding are tied: by up to 1.5e-8 of their spread, or in their last bits.
/// After one sort, it takes linear time, or `n log n` with starts. Its mean is the relative risk `exp η`.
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
    /// Empty if there are none.
    strata: Vec<usize>,
    sets: RiskSets,
}

impl Cox {
    /// The loss of rows that end at `times`, by an event or else by censoring. Rows are only
    /// compared within a stratum.
    pub fn new(times: &[f64], events: &[bool], strata: Option<&[usize]>) -> Result<Self> {
        Self::with_starts(None, times, events, strata)
    }

    /// The same for rows that are at risk only after their `starts`: subjects that enter late, or one row
    /// for each stretch in which a subject's columns stay the same.
    pub fn with_starts(
        starts: Option<&[f64]>,
        times: &[f64],
        events: &[bool],
        strata: Option<&[usize]>,
    ) -> Result<Self> {
        for (name, len) in [
            ("events", events.len()),
            ("strata", strata.map_or(times.len(), <[usize]>::len)),
            ("starts", starts.map_or(times.len(), <[f64]>::len)),
        ] {
            require!(len == times.len(), "there are {} times, but {len} {name}", times.len());
        }
        check_rows("times", times, times.len(), 0.0..=f64::MAX, "finite and at least 0")?;
        require!(events.contains(&true), "no row has an event, so there is nothing to fit");
        let starts = starts.unwrap_or_default();
        for (row, (start, stop)) in starts.iter().zip(times).enumerate() {
            let rule = "a start must be finite and before its stop";
            let is_before = start.is_finite() && start < stop;
            require!(is_before, "row {row} starts at {start} and stops at {stop}, but {rule}");
        }
        let ranks = times::ranks(times, starts);
        let (ranks, start_ranks) = ranks.split_at(times.len());
        for (row, (start, stop)) in starts.iter().zip(times).enumerate() {
            require!(
                start_ranks[row] != ranks[row],
                "row {row} starts at {start} and stops at {stop}, which are tied, since they differ only by rounding: drop the row, or give it a later stop"
            );
        }
        let sets = RiskSets::new(ranks, start_ranks, events, |i| strata.map_or(0, |all| all[i]));
        let n_strata = sets.starts_stratum.iter().filter(|&&starts| starts).count();
        let can_compare = times.len() == 1 || n_strata < times.len();
        require!(can_compare, "every row has a stratum of its own, so there is nothing to compare");
        Ok(Self { sets, times: times.to_vec(), strata: strata.unwrap_or_default().to_vec() })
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
        let at = self.sets.risks(rows.weights, eta);
        let (mut ratios, mut weights) =
            (Vec::with_capacity(eta.len()), Vec::with_capacity(eta.len()));
        let own_hazards = |time: &Time| {
            let (count, weight) = (f64::from(time.count), time.mean_weight());
            time.hazards(|part| {
                ratios.push(part * count);
                weights.push(weight);
            })
        };
        let mut hazards = Vec::from_iter(at.times.iter().map(own_hazards)).into_flattened();
        hazards.resize(self.sets.n_cells(), 0.0);
        self.sets.accumulate(&at, &mut hazards);
        ln_each(&mut ratios);
        let mut value = -dot(&ratios, &weights);
        for (i, (&bin, &place)) in self.sets.bins.iter().zip(self.sets.places()).enumerate() {
            // The expected events bound the Hessian from above.
            curvature[i] = at.risks[i] * hazards[place];
            let events = select_unpredictable(bin % 2 == 1, rows.weights[i], 0.0);
            (gradient[i], value) = (curvature[i] - events, value - events * at.levels[i]);
        }
        if value.is_finite() { value.max(0.0) } else { f64::INFINITY }
    }

    fn name(&self) -> &str {
        "cox"
    }

    fn mean(&self, eta: f64) -> f64 {
        exp(eta)
    }

    fn conjugate_gap(&self, rows: Rows<'_>, eta: &[f64], scale: f64) -> Option<f64> {
        Some(self.sets.gap(rows.weights, &self.sets.risks(rows.weights, eta), 1.0 - scale))
    }

    fn survival(&self) -> Option<&dyn Survival> {
        Some(self)
    }

    fn facts(&self) -> Facts {
        Facts {
            target: Target::Survival,
            is_shift_invariant: true,
            couples_rows: true,
            ..Facts::default()
        }
    }

    fn coupled(&self) -> Option<&dyn Coupled> {
        Some(self)
    }
}

impl Coupled for Cox {
    fn hessian<'a>(&'a self, rows: Rows<'a>, eta: &[f64]) -> Option<RowHessian<'a>> {
        let hessian = Hessian::new(&self.sets, self.sets.risks(rows.weights, eta));
        Some(Box::new(move |v| hessian.apply(v)))
    }

    fn check_together(&self, y: &[f64], _: Option<&[f64]>) -> Result<(), &'static str> {
        let refusal =
            "the family cox was made for another y; a model gets a new one from with_family";
        if y == self.times { Ok(()) } else { Err(refusal) }
    }

    /// An event's term falls as its predictor rises above those of the rows at risk, and rises if one of theirs
    /// rises faster.
    fn recession(&self, rows: Rows<'_>, moves: &[f64]) -> [f64; 2] {
        let [along, against] = [-1.0, 1.0].map(|sign: f64| {
            let furthest = self.sets.largest(rows.weights, moves.iter().map(|moved| sign * moved));
            let leads = self.sets.events(rows.weights).map(|(i, t)| furthest[t] - sign * moves[i]);
            leads.fold(0.0, f64::max)
        });
        // A large lead over one row says nothing about the other rows, so it is capped.
        [along.min(1.0), against]
    }
}
