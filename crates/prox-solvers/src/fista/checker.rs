use prox_core::{BlockPenalty, SmoothLoss};

use super::iteration::Iteration;
use crate::SolveError;
use crate::certificate::{Assessment, Certifier, Evidence};
use crate::free_block::FreeBlock;
use crate::layout::Layout;
use crate::refinement::Refinement;

/// Certifies FISTA's iterates.
pub struct Checker<'a> {
    pub loss: &'a dyn SmoothLoss,
    pub layout: Layout,
    pub certifier: Certifier,
    pub free: Option<FreeBlock>,
}

pub struct Checked {
    pub beta: Vec<f64>,
    pub gradient: Vec<f64>,
    pub assessment: Assessment,
}

pub fn free_block(loss: &dyn SmoothLoss, beta: &[f64], columns: &[usize]) -> Option<FreeBlock> {
    let len = columns.len();
    let identity: Vec<f64> = (0..len * len).map(|t| f64::from(t % (len + 1) == 0)).collect();
    let product = |vectors: &[f64]| loss.hessian_products(beta, columns, vectors);
    Some(FreeBlock::fine(&product(&identity)?, len, |v| product(v).unwrap_or(vec![0.0; len])))
}

impl Checker<'_> {
    /// Minimises the iterate's unpenalised columns, and assesses it.
    pub fn check(
        &mut self,
        penalty: &dyn BlockPenalty,
        iteration: &mut Iteration<'_>,
    ) -> Result<Checked, SolveError> {
        let (mut beta, mut gradient) = (iteration.beta.clone(), vec![0.0; iteration.beta.len()]);
        let (loss, free_excess) = self.minimise_free(&mut beta, &mut gradient)?;
        iteration.move_to(&beta);
        self.certifier.step = 1.0 / iteration.lipschitz;
        let evidence = Evidence {
            layout: &self.layout,
            beta: &self.layout.gather(&beta),
            gradient: &self.layout.gather(&gradient),
            loss,
            loss_gap: &|scale| self.loss.conjugate_gap(&beta, loss, scale),
            rounding_scale: None,
            free_excess,
        };
        let assessment = self.certifier.assess(penalty, evidence);
        Ok(Checked { beta, gradient, assessment })
    }

    /// Writes the gradient at the result, and returns the loss and what could still be gained.
    pub fn minimise_free(
        &mut self,
        beta: &mut [f64],
        gradient: &mut [f64],
    ) -> Result<(f64, f64), SolveError> {
        let (columns, null_loss) = (self.layout.free(), self.certifier.null_loss);
        let (mut refinement, mut step) = (Refinement::new(null_loss), vec![0.0; columns.len()]);
        loop {
            let loss = self.loss.value_and_gradient(beta, gradient);
            let Some(free) = &mut self.free else { return Ok((loss, 0.0)) };
            let (slopes, before) =
                (columns.iter().map(|&j| gradient[j]).collect::<Vec<_>>(), refinement.energy);
            let newton = |step: &mut [f64]| {
                // One step is enough for a quadratic. Otherwise the Hessian has changed.
                if free.step(&slopes, step) > (1e-4 * before).max(1e-20 * null_loss)
                    && let Some(renewed) = free_block(self.loss, beta, columns)
                {
                    *free = renewed;
                }
                free.step(&slopes, step)
            };
            let goes_on = refinement.next(loss, &mut step, newton);
            refinement.check_bounded(columns, &self.certifier.norms, |step| {
                self.loss.falls_without_end(columns, step)
            })?;
            if !goes_on {
                return Ok((loss, refinement.excess));
            }
            columns.iter().zip(&step).for_each(|(&j, step)| beta[j] += step);
        }
    }
}
