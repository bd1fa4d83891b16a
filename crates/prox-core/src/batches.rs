use crate::BlockPenalty;

/// A penalty for which a call is so costly, as one into another language is, that the block solver should ask
/// about many blocks at once. The solver then also moves them at once, which takes more steps.
///
/// A penalty offers it by returning `Some(self)` from [`BlockPenalty::batches`]. The blocks of `groups` stand one
/// after another in `x`.
pub trait BatchPenalty: BlockPenalty {
    /// Writes the value of each block.
    fn batch_values(&self, groups: &[usize], mut x: &[f64], out: &mut [f64]) {
        for (&k, out) in groups.iter().zip(out) {
            let block = x.split_off(..self.groups().group(k).len());
            *out = self.block_value(k, block.expect("a block for each group"));
        }
    }

    /// Replaces each block with its prox, at a step of its own.
    fn batch_prox(&self, groups: &[usize], x: &mut [f64], steps: &[f64]);
}
