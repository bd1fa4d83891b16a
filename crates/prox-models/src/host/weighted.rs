use std::collections::BTreeMap;
use std::ops::Range;

use prox_core::vector::is_zero;
use prox_core::{BatchPenalty, BlockPenalty, BlockProperties, Groups, RadialSlope};

use super::audit::Audit;
use super::callbacks::Script;
use crate::penalty::Blocks;

/// `Σₖ wₖ · value(β[Gₖ], k)`. The host is never asked about a group whose weight is 0 or `∞`, or that is empty.
pub struct Weighted<'s> {
    script: &'s Script,
    audit: &'s Audit,
    groups: Groups,
    /// What the host calls each block's group.
    numbers: Vec<usize>,
    weights: Vec<f64>,
    concavity: f64,
}

/// For some blocks of a batch: the position of each, and that of its entries.
type Places = Vec<(usize, Range<usize>)>;

/// The blocks of one size in a batch.
#[derive(Default)]
struct Batch {
    places: Places,
    groups: Vec<usize>,
    entries: Vec<f64>,
}

impl<'s> Weighted<'s> {
    pub fn new(script: &'s Script, audit: &'s Audit, on: &Blocks<'_>) -> Self {
        let heaviest =
            on.weights.iter().copied().filter(|weight| weight.is_finite()).fold(0.0, f64::max);
        Self {
            script,
            audit,
            groups: on.groups.clone(),
            numbers: on.layout.parts.iter().map(|part| part.group).collect(),
            weights: on.weights.to_vec(),
            concavity: heaviest * script.declared.concavity,
        }
    }

    pub fn asks_host(&self, k: usize) -> bool {
        self.weights[k] > 0.0 && self.weights[k].is_finite() && !self.groups.group(k).is_empty()
    }

    /// The blocks that the host is asked about, by size, and the places of the others.
    fn sort(&self, groups: &[usize], x: &[f64]) -> (BTreeMap<usize, Batch>, Places) {
        let (mut by_size, mut others, mut end) = (BTreeMap::<_, Batch>::new(), Vec::new(), 0);
        for (position, &k) in groups.iter().enumerate() {
            let span = end..end + self.groups.group(k).len();
            end = span.end;
            if self.asks_host(k) {
                let rows = by_size.entry(span.len()).or_default();
                rows.groups.push(self.numbers[k]);
                rows.entries.extend(&x[span.clone()]);
                rows.places.push((position, span));
            } else {
                others.push((position, span));
            }
        }
        (by_size, others)
    }
}

impl BlockPenalty for Weighted<'_> {
    fn groups(&self) -> &Groups {
        &self.groups
    }

    fn block_value(&self, k: usize, x: &[f64]) -> f64 {
        if self.asks_host(k) {
            self.weights[k] * self.script.value(self.numbers[k], x)
        } else if is_zero(x) {
            0.0
        } else {
            self.weights[k]
        }
    }

    fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
        if self.asks_host(k) {
            let (given, step) = (x.to_vec(), step * self.weights[k]);
            self.script.prox(self.numbers[k], &given, step, x);
            self.audit.record(self.script, self.numbers[k], &given, step, x);
        } else if self.weights[k] > 0.0 {
            x.fill(0.0);
        }
    }

    fn batches(&self) -> Option<&dyn BatchPenalty> {
        self.script.declared.is_batched.then_some(self)
    }

    fn radial_slope(&self, k: usize, _: f64) -> Option<RadialSlope> {
        (!self.asks_host(k)).then(|| RadialSlope { first: self.weights[k], second: 0.0 })
    }

    fn is_unpenalised(&self, k: usize) -> bool {
        self.weights[k] == 0.0
    }

    fn properties(&self, k: usize) -> BlockProperties {
        let declared = self.script.declared.properties;
        let weighted = BlockProperties { ridge: self.weights[k] * declared.ridge, ..declared };
        if self.asks_host(k) { weighted } else { BlockProperties::SYMMETRIC }
    }

    fn concavity(&self) -> f64 {
        self.concavity
    }
}

impl BatchPenalty for Weighted<'_> {
    fn batch_values(&self, groups: &[usize], x: &[f64], out: &mut [f64]) {
        let (by_size, others) = self.sort(groups, x);
        others.into_iter().for_each(|(i, span)| out[i] = self.block_value(groups[i], &x[span]));
        for rows in by_size.into_values() {
            let mut values = vec![0.0; rows.groups.len()];
            self.script.values(&rows.groups, &rows.entries, &mut values);
            rows.places
                .iter()
                .zip(values)
                .for_each(|(&(i, _), value)| out[i] = self.weights[groups[i]] * value);
        }
    }

    fn batch_prox(&self, groups: &[usize], x: &mut [f64], steps: &[f64]) {
        let (by_size, others) = self.sort(groups, x);
        others.into_iter().for_each(|(i, span)| self.block_prox(groups[i], &mut x[span], steps[i]));
        for (size, Batch { places, groups: numbers, entries }) in by_size {
            let steps = places.iter().map(|&(i, _)| steps[i] * self.weights[groups[i]]);
            let (steps, mut results) = (Vec::from_iter(steps), entries.clone());
            self.script.proxes(&numbers, &entries, &steps, &mut results);
            for (row, (given, result)) in entries.chunks(size).zip(results.chunks(size)).enumerate()
            {
                self.audit.record(self.script, numbers[row], given, steps[row], result);
                x[places[row].1.clone()].copy_from_slice(result);
            }
        }
    }
}
