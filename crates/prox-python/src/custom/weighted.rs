use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use prox_core::vector::is_zero;
use prox_core::{BatchPenalty, BlockPenalty, GroupNormL2, Groups, PenaltyError, RadialSlope};

use super::audited::Custom;

/// `Σₖ wₖ · value(β[Gₖ], k)`. Python is never asked about a group whose weight is 0 or `∞`, or that is empty.
pub struct Weighted {
    custom: Arc<Custom>,
    groups: Groups,
    weights: Vec<f64>,
    concavity: f64,
}

/// For some blocks of a batch: the position of each, and that of its entries.
type Places = Vec<(usize, Range<usize>)>;

/// The blocks of one size in a batch.
#[derive(Default)]
struct Rows {
    places: Places,
    groups: Vec<usize>,
    entries: Vec<f64>,
}

impl Weighted {
    /// On the groups of `base`, with its weights.
    pub fn boxed(
        custom: Arc<Custom>,
        base: &GroupNormL2,
    ) -> Result<Box<dyn BlockPenalty>, PenaltyError> {
        custom.admit(base)?;
        let (groups, weights) = (base.groups().clone(), base.weights().to_vec());
        let heaviest = weights.iter().copied().filter(|it| it.is_finite()).fold(0.0, f64::max);
        let concavity = heaviest * custom.script.concavity;
        Ok(Box::new(Self { custom, groups, weights, concavity }))
    }

    fn asks_python(&self, k: usize) -> bool {
        self.weights[k] > 0.0 && self.weights[k].is_finite() && !self.groups.group(k).is_empty()
    }

    /// The blocks that Python is asked about, by size, and the places of the others.
    fn sort(&self, groups: &[usize], x: &[f64]) -> (BTreeMap<usize, Rows>, Places) {
        let (mut by_size, mut others, mut end) = (BTreeMap::<_, Rows>::new(), Vec::new(), 0);
        for (position, &k) in groups.iter().enumerate() {
            let span = end..end + self.groups.group(k).len();
            end = span.end;
            if self.asks_python(k) {
                let rows = by_size.entry(span.len()).or_default();
                rows.groups.push(k);
                rows.entries.extend(&x[span.clone()]);
                rows.places.push((position, span));
            } else {
                others.push((position, span));
            }
        }
        (by_size, others)
    }
}

impl BlockPenalty for Weighted {
    fn groups(&self) -> &Groups {
        &self.groups
    }

    fn block_value(&self, k: usize, x: &[f64]) -> f64 {
        if self.asks_python(k) {
            self.weights[k] * self.custom.script.value(k, x)
        } else if is_zero(x) {
            0.0
        } else {
            self.weights[k]
        }
    }

    fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
        if self.asks_python(k) {
            let (given, step) = (x.to_vec(), step * self.weights[k]);
            self.custom.script.prox(k, &given, step, x);
            self.custom.record(k, &given, step, x);
        } else if self.weights[k] > 0.0 {
            x.fill(0.0);
        }
    }

    fn batches(&self) -> Option<&dyn BatchPenalty> {
        self.custom.script.is_batched.then_some(self)
    }

    fn radial_slope(&self, k: usize, _: f64) -> Option<RadialSlope> {
        (!self.asks_python(k)).then(|| RadialSlope { first: self.weights[k], second: 0.0 })
    }

    fn is_unpenalised(&self, k: usize) -> bool {
        self.weights[k] == 0.0
    }

    fn concavity(&self) -> f64 {
        self.concavity
    }
}

impl BatchPenalty for Weighted {
    fn batch_values(&self, groups: &[usize], x: &[f64], out: &mut [f64]) {
        let (by_size, others) = self.sort(groups, x);
        others.into_iter().for_each(|(i, span)| out[i] = self.block_value(groups[i], &x[span]));
        for rows in by_size.into_values() {
            let mut values = vec![0.0; rows.groups.len()];
            self.custom.script.values(&rows.groups, &rows.entries, &mut values);
            rows.places
                .iter()
                .zip(values)
                .for_each(|(&(i, _), it)| out[i] = self.weights[groups[i]] * it);
        }
    }

    fn batch_prox(&self, groups: &[usize], x: &mut [f64], steps: &[f64]) {
        let (by_size, others) = self.sort(groups, x);
        others.into_iter().for_each(|(i, span)| self.block_prox(groups[i], &mut x[span], steps[i]));
        for (size, Rows { places, groups, entries }) in by_size {
            let steps =
                places.iter().zip(&groups).map(|(place, &k)| steps[place.0] * self.weights[k]);
            let (steps, mut results) = (Vec::from_iter(steps), entries.clone());
            self.custom.script.proxes(&groups, &entries, &steps, &mut results);
            for (row, (given, result)) in entries.chunks(size).zip(results.chunks(size)).enumerate()
            {
                self.custom.record(groups[row], given, steps[row], result);
                x[places[row].1.clone()].copy_from_slice(result);
            }
        }
    }
}
