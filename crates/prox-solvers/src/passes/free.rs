use prox_core::vector::norm_of;

use super::Walk;
use crate::SolveError;
use crate::free_block::FreeBlock;
use crate::refinement::Refinement;

/// Directions with less than this share of the largest curvature are lost in a summed Hessian.
const RESOLVED: f64 = 1e-13;

impl Walk<'_> {
    /// Minimises the unpenalised columns to rounding, at one pass per step.
    pub(super) fn minimise_free(&mut self) -> Result<(), SolveError> {
        let (free, null_loss) = (self.layout.free().to_vec(), self.certifier.null_loss);
        let (mut refinement, mut step) = (Refinement::new(null_loss), vec![0.0; free.len()]);
        while self.free_excess.is_none() && !free.is_empty() {
            let (norms, len) = (&self.certifier.norms, self.beta.len());
            let entries = free.iter().flat_map(|j| free.iter().map(move |i| i + j * len));
            let hessian: Vec<f64> = entries.map(|t| self.at.hessian[t]).collect();
            let block = FreeBlock::above(RESOLVED, &hessian, free.len());
            let gradient: Vec<f64> = free.iter().map(|&j| self.at.gradient[j]).collect();
            let energy = block.step(&gradient, &mut step);
            let square = norm_of(free.iter().zip(&step).map(|(&j, step)| norms[j] * step)).powi(2);

            let size = self.rounding_scale();
            let is_flat = size.is_finite() && self.certifier.is_flat(&free, &gradient, size);
            let has_arrived = is_flat && square <= 1e-16 * null_loss;
            let newton = |step: &mut [f64]| block.step(&gradient, step);
            if has_arrived || !refinement.next(self.at.value, &mut step, newton) {
                self.free_excess = Some(energy);
                break;
            }
            let moved = |start: &[f64]| {
                let mut beta = start.to_vec();
                free.iter().zip(&step).for_each(|(&j, step)| beta[j] += step);
                beta
            };
            // Along an endless ray the curvature has collapsed, so no other step costs this pass.
            let is_suspect = energy < 1e-11 * null_loss && energy < 1e-4 * square;
            if is_suspect && self.loss.recedes(&moved(&vec![0.0; len]))? {
                return Err(refinement.no_minimiser(&free, norms));
            }
            let beta = moved(&self.beta);
            let there = self.probe(&beta)?;
            self.move_to(beta, there);
        }
        Ok(())
    }
}
