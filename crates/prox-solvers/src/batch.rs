use prox_core::BatchPenalty;

/// Blocks side by side, for a penalty that takes them in one call.
#[derive(Default)]
pub struct Batch {
    groups: Vec<usize>,
    entries: Vec<f64>,
    ends: Vec<usize>,
}

impl<B: IntoIterator<Item = f64>> FromIterator<(usize, B)> for Batch {
    fn from_iter<I: IntoIterator<Item = (usize, B)>>(blocks: I) -> Self {
        let mut batch = Self::default();
        for (k, block) in blocks {
            batch.groups.push(k);
            batch.entries.extend(block);
            batch.ends.push(batch.entries.len());
        }
        batch
    }
}

impl Batch {
    pub fn blocks(&self) -> impl Iterator<Item = &[f64]> {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.entries[std::mem::replace(&mut start, end)..end])
    }

    pub fn values(&self, penalty: &dyn BatchPenalty) -> Vec<f64> {
        let mut values = vec![0.0; self.groups.len()];
        penalty.batch_values(&self.groups, &self.entries, &mut values);
        values
    }

    /// Each block's prox, at the `step` of its position.
    pub fn prox(mut self, penalty: &dyn BatchPenalty, step: impl Fn(usize) -> f64) -> Self {
        let steps = Vec::from_iter((0..self.groups.len()).map(step));
        penalty.batch_prox(&self.groups, &mut self.entries, &steps);
        self
    }
}
