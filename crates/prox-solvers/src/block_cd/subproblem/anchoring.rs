//! Moves the model's anchor, on the model's own word or with the oracle's exact gradient.

use prox_core::BlockPenalty;

use super::{Reached, Subproblem, Task};
use crate::SolveError;
use crate::block_cd::line_search::{backtrack, extend};
use crate::block_cd::newton;
use crate::block_cd::oracle::Oracle;
use crate::certificate::{Assessment, Certifier, Evidence};
use crate::layout::Layout;

const SHARPENING_STEPS: usize = 4;

impl<'a> Subproblem<'a> {
    /// Starts afresh from an exact gradient and loss.
    pub fn anchor(&mut self, beta: &[f64], gradient: &[f64], loss: f64) {
        self.model.journey.clear();
        self.settle(beta, gradient, loss);
    }

    fn settle(&mut self, beta: &[f64], gradient: &[f64], loss: f64) {
        (self.blur, self.is_in_step) = (0.0, false);
        self.model.anchor(beta, gradient, loss);
    }

    /// Moves the anchor to the current point, or towards it, unless the model has led uphill.
    pub(super) fn move_anchor(
        &mut self,
        layout: &Layout,
        oracle: &mut Oracle<'a>,
        task: &Task<'_>,
        before: &Assessment,
    ) -> Result<Option<Reached>, SolveError> {
        let (penalty, mut beta) = (task.stage.penalty, self.beta().to_vec());
        let ceiling = before.objective + before.rounding() + self.blur;
        let mut is_full_step = true;
        let distance = oracle.certifier.normalised_length(layout, self.model.displacement());
        let blur = self.blur + self.strategy.precision() * distance * (before.magnitude + distance);
        let model_loss = self.model.loss();
        let objective = model_loss + layout.penalty_at(penalty, &beta);
        // Only the full check certifies, so the model's word is safe to take.
        let is_rough =
            !task.must_confirm && blur <= 0.3 * task.tol * objective.min(before.objective);
        let mut estimate = None;
        if oracle.is_quadratic() && is_rough {
            estimate = Some((self.model.gradient(), model_loss));
        } else if oracle.is_quadratic() {
            oracle.probe(layout, 1, &beta)?;
        } else {
            let is_rough = is_rough && !task.is_crawling && std::mem::take(&mut self.is_in_step);
            let earlier = if is_rough { oracle.derivatives().to_vec() } else { Vec::new() };
            let found = backtrack(&self.model, layout, oracle, penalty, ceiling, is_rough)?;
            if penalty.concavity() > 0.0 {
                oracle.adapt_damping(found.as_ref().is_some_and(|found| found.1));
            }
            let Some(found) = found else {
                self.is_in_step = false;
                self.model.return_to_anchor();
                return Ok(None);
            };
            (beta, is_full_step) = found;
            if task.is_crawling
                && is_full_step
                && let Some(further) = extend(&self.model, layout, oracle, penalty)?
            {
                (beta, is_full_step) = (further, false);
            }
            if is_rough && is_full_step && self.follow_curvature(oracle) {
                let weights = self.strategy.curvature.weights.as_deref().unwrap_or_default();
                let changes =
                    oracle.derivatives().iter().zip(earlier).map(|(now, earlier)| now - earlier);
                // A row whose curvature has all but vanished can make this overflow.
                let gradient = self.model.gradient_after(changes, weights);
                estimate =
                    gradient.iter().all(|g| g.is_finite()).then(|| (gradient, oracle.value(0)));
            }
            if is_rough && estimate.is_none() {
                oracle.probe(layout, 1, &beta)?;
            }
        }
        if let Some((gradient, loss)) = estimate {
            self.model.anchor(&beta, &gradient, loss);
            self.blur = blur;
            let assessment = self.assess_anchor(layout, &oracle.certifier, penalty);
            return Ok(Some(Reached { assessment, is_full_step }));
        }
        let mut gradient = Vec::new();
        oracle.minimise_free(layout, &mut beta)?;
        oracle.gradients(layout.columns(), &mut gradient)?;
        let assessment = oracle.assess(penalty, 0, layout, &beta, &gradient);
        if !(assessment.objective <= ceiling) {
            self.is_in_step = false;
            self.model.return_to_anchor();
            return Ok(None);
        }
        self.settle(&beta, &gradient, oracle.value(0));
        self.follow_curvature(oracle);
        Ok(Some(Reached { assessment, is_full_step }))
    }

    /// Leaves the oracle at `beta` plus Newton steps too short for `beta`'s own digits.
    ///
    /// Where large coefficients cancel, the nearest floats to the minimiser have a poor gradient, and
    /// so a wide gap. A residual that is updated, not recomputed, gives a better dual point.
    pub fn sharpen(
        &mut self,
        layout: &Layout,
        oracle: &mut Oracle<'_>,
        penalty: &dyn BlockPenalty,
        beta: &mut [f64],
    ) -> Result<(), SolveError> {
        oracle.move_to(layout, 1, beta)?;
        let mut gradient = Vec::new();
        for _ in 0..SHARPENING_STEPS {
            oracle.gradients(layout.columns(), &mut gradient)?;
            self.model.anchor(beta, &gradient, oracle.value(0));
            let fits = self.strategy.has_room_for(newton::size(&self.model, penalty));
            match fits.then(|| newton::full_step(&mut self.model, layout, penalty)).flatten() {
                Some(step) => oracle.advance(layout, &step, beta)?,
                None => break,
            }
        }
        Ok(())
    }

    pub(super) fn assess_anchor(
        &self,
        layout: &Layout,
        certifier: &Certifier,
        penalty: &dyn BlockPenalty,
    ) -> Assessment {
        let (gradient, loss) = self.model.at_anchor();
        let mut gradient = gradient.to_vec();
        if self.model.n_free_slots == 1 {
            // The oracle will see to that before any check.
            gradient[..layout.n_free()].fill(0.0);
        }
        let loss_gap = &|scale: f64| Some((1.0 - scale).powi(2) * loss);
        certifier.assess(
            penalty,
            Evidence {
                layout,
                beta: self.beta(),
                gradient: &gradient,
                loss,
                loss_gap,
                rounding_scale: Some((2.0 * loss).sqrt()),
                free_excess: 0.0,
            },
        )
    }
}
