//! The risk sets of Cox's loss.
//!
//! The rows are never reordered. Each event time has two bins: one for the rows with an event at that time, and
//! one for the rows that are censored before the next. One pass over the rows adds their risks to the bins. The
//! cumulative sums through time then run over the bins alone.
//!
//! Risk-set totals and cumulative hazards are built by addition only, so there is no cancellation. Rows with
//! start times leave a risk set as well as join it, and `spans` handles those without a subtraction too.

use prox_design::vectorised;

use super::spans::Spans;
use crate::families::elementary::exp;

/// Who is at risk when.
#[derive(Clone, Debug, Default)]
pub struct RiskSets {
    /// For each row, twice the number of the last time at which it is at risk, plus 1 for an event.
    pub bins: Vec<usize>,
    /// The times are those of events, by stratum and from the latest to the earliest. After each
    /// stratum comes one for rows that leave before its first event.
    pub starts_stratum: Vec<bool>,
    /// For each time, a row that ends then, or for the time without events any row of the stratum.
    pub representatives: Vec<usize>,
    /// For each row, the first time after its bin at which it is not at risk.
    pub ends: Vec<usize>,
    /// Only if some row starts after an event. Otherwise a bin's rows are at risk at all earlier times.
    spans: Option<Spans>,
}

/// Risks relative to the largest that is at risk at their own time, so that none is lost.
pub struct Risks {
    /// Their logarithms, without the weights.
    pub levels: Vec<f64>,
    /// With spans, these are on the scale of the row's cell.
    pub risks: Vec<f64>,
    pub times: Vec<Time>,
    /// The logarithm of each time's scale.
    pub tops: Vec<f64>,
    span_carries: Vec<[f64; 2]>,
}

#[derive(Clone, Copy)]
pub struct Time {
    /// What turns the scale of later times into its own; 0 at the start of a stratum, and with spans.
    carry: f64,
    /// The risks of the rows that outlive it, and of its events.
    pub others: f64,
    pub ending: f64,
    /// Of its events.
    pub count: u32,
    pub weight: f64,
}

impl Time {
    /// For each event: the fraction of the tied events that Efron's method keeps at risk, and the total risk then.
    pub fn events(self) -> impl Iterator<Item = (f64, f64)> {
        let each = f64::from(self.count).recip();
        let fraction = move |left: u32| f64::from(left) * each;
        (1..self.count + 1)
            .map(fraction)
            .map(move |fraction| (fraction, self.others + fraction * self.ending))
    }

    /// Its hazard on its own scale, for a row that outlives it and for one of its events. `note` sees
    /// the part of each event in the second.
    #[inline(always)]
    pub fn hazards(self, mut note: impl FnMut(f64)) -> [f64; 2] {
        let weight = self.mean_weight();
        self.events().fold([0.0; 2], |[outliving, ending], (fraction, at_risk)| {
            let rate = weight / at_risk;
            note(fraction * rate);
            [outliving + rate, ending + fraction * rate]
        })
    }

    pub fn mean_weight(self) -> f64 {
        self.weight / f64::from(self.count)
    }
}

fn weighted_exps(levels: &[f64], weights: &[f64]) -> Vec<f64> {
    let mut risks = vec![0.0; levels.len()];
    vectorised!(|| {
        for ((risk, &level), weight) in risks.iter_mut().zip(levels).zip(weights) {
            *risk = weight * exp(level);
        }
    });
    risks
}

impl RiskSets {
    /// Equal `ranks` are tied times. A row is at risk after the rank at which it `starts`, if there are any.
    pub fn new(
        ranks: &[usize],
        starts: &[usize],
        events: &[bool],
        stratum: impl Fn(usize) -> usize,
    ) -> Self {
        let mut order = Vec::from_iter(0..ranks.len());
        order.sort_by_key(|&i| (stratum(i), std::cmp::Reverse(ranks[i])));
        let (mut bins, mut ends) = (vec![0; ranks.len()], vec![0; ranks.len()]);
        let (mut starts_stratum, mut representatives, mut has_late_rows) =
            (Vec::new(), Vec::new(), false);
        for rows in order.chunk_by(|&a, &b| stratum(a) == stratum(b)) {
            let first = representatives.len();
            for tied in rows.chunk_by(|&a, &b| ranks[a] == ranks[b]) {
                tied.iter()
                    .for_each(|&i| bins[i] = 2 * representatives.len() + usize::from(events[i]));
                representatives.extend(tied.iter().find(|&&i| events[i]));
            }
            let times = &representatives[first..];
            for &i in rows {
                let after = |&start: &usize| times.partition_point(|&j: &usize| ranks[j] > start);
                let count = starts.get(i).map_or(times.len(), after);
                (ends[i], has_late_rows) = (first + count, has_late_rows || count < times.len());
            }
            representatives.push(rows[0]);
            starts_stratum.extend((first..representatives.len()).map(|time| time == first));
        }
        let spans = has_late_rows.then(|| Spans::new(&bins, &ends, representatives.len()));
        Self { bins, starts_stratum, representatives, ends, spans }
    }

    /// Each row's place in a table of [`cells`](Self::cells).
    pub fn places(&self) -> &[usize] {
        self.spans.as_ref().map_or(&self.bins, |spans| &spans.places)
    }

    /// A zero for each bin, and then for any spans.
    pub fn cells(&self) -> Vec<f64> {
        vec![0.0; self.n_cells()]
    }

    pub fn n_cells(&self) -> usize {
        self.spans.as_ref().map_or(2 * self.representatives.len(), Spans::n_cells)
    }

    /// The rows with an event that count, each with its time.
    pub fn events(&self, weights: &[f64]) -> impl Iterator<Item = (usize, usize)> + Clone {
        let rows = self.bins.iter().zip(weights).enumerate();
        rows.filter(|(_, (bin, weight))| *bin % 2 == 1 && **weight > 0.0)
            .map(|(i, row)| (i, row.0 / 2))
    }

    /// At each time, the largest of `values` among the rows at risk that count.
    pub fn largest(&self, weights: &[f64], values: impl Iterator<Item = f64>) -> Vec<f64> {
        // Without spans, a time's two bins share a place.
        let shift = usize::from(self.spans.is_none());
        let mut tops = vec![f64::MIN; self.n_cells() >> shift];
        for ((place, &weight), value) in self.places().iter().zip(weights).zip(values) {
            let (top, value) =
                (&mut tops[place >> shift], if weight > 0.0 { value } else { f64::MIN });
            *top = if value > *top { value } else { *top };
        }
        if let Some(spans) = &self.spans {
            return spans.largest(tops);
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
        let mut sums = vec![[0.0; 3]; 2 * tops.len()];
        let (risks, span_carries) = match &self.spans {
            None => (weighted_exps(&levels, weights), Vec::new()),
            Some(spans) => {
                let (scales, carries) = spans.scales(&tops);
                let level = |(eta, &place): (&f64, &usize)| (eta - scales[place]).min(0.0);
                let in_cells = Vec::from_iter(eta.iter().zip(&spans.places).map(level));
                (weighted_exps(&in_cells, weights), carries)
            }
        };
        for ((&bin, risk), &weight) in self.bins.iter().zip(&risks).zip(weights) {
            let [risks, weights, count] = sums[bin];
            sums[bin] =
                [risks + risk, weights + weight, count + if weight > 0.0 { 1.0 } else { 0.0 }];
        }
        if let Some(spans) = &self.spans {
            let mut cells = self.cells();
            spans.places.iter().zip(&risks).for_each(|(&place, risk)| cells[place] += risk);
            spans.add_to_parts(&span_carries, &mut cells);
            sums.iter_mut().zip(cells).for_each(|(sum, risk)| sum[0] = risk);
        }
        // This is `sum_at_risk`, in the pass that makes the times.
        let (mut at_risk, has_spans) = (0.0, self.spans.is_some());
        let time = |t: usize| {
            let carry = match self.starts_stratum[t] || has_spans {
                true => 0.0,
                false if tops[t] > tops[t - 1] => exp(tops[t - 1] - tops[t]),
                false => 1.0,
            };
            let (others, [ending, weight, count]) =
                (carry * at_risk + sums[2 * t][0], sums[2 * t + 1]);
            at_risk = others + ending;
            Time { carry, others, ending, count: count as u32, weight }
        };
        Risks { times: (0..tops.len()).map(time).collect(), levels, risks, tops, span_carries }
    }

    /// Turns sums over each cell's own rows into sums over those that outlive each time, and over its events.
    pub fn sum_at_risk(&self, at: &Risks, cells: &mut [f64]) {
        if let Some(spans) = &self.spans {
            return spans.add_to_parts(&at.span_carries, cells);
        }
        let mut at_risk = 0.0;
        for (time, [others, ending]) in at.times.iter().zip(cells.as_chunks_mut().0) {
            *others += time.carry * at_risk;
            at_risk = *others + *ending;
        }
    }

    /// Turns each time's own hazards, for a row that outlives it and for one of its events, into all that
    /// a row of each cell has met.
    pub fn accumulate(&self, at: &Risks, cells: &mut [f64]) {
        if let Some(spans) = &self.spans {
            return spans.sum_parts(&at.span_carries, cells);
        }
        let mut earlier = 0.0;
        for (time, hazard) in at.times.iter().zip(cells.as_chunks_mut::<2>().0).rev() {
            *hazard = hazard.map(|own| earlier + own);
            earlier = hazard[0] * time.carry;
        }
    }
}
