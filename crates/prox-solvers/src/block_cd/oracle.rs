use prox_core::BlockPenalty;
use prox_core::vector::{add_scaled, scatter};
use prox_losses::{BlockLoss, Curvature, Evaluation};

use crate::SolveError;
use crate::certificate::{Assessment, Certifier, Evidence, has_dual, null_scale};
use crate::free_block::{FreeBlock, MAX_FREE};
use crate::layout::Layout;
use crate::refinement::Refinement;

/// Exact values, gradients and certificates, from the loss's own data.
pub struct Oracle<'a> {
    pub loss: &'a dyn BlockLoss,
    pub certifier: Certifier,
    pub all_columns: Vec<usize>,
    free: Option<FreeBlock>,
    at: Evaluation,
    /// The longest that each point has been since its residual was computed afresh.
    peaks: Vec<f64>,
    /// For each point, what its unpenalised columns could still gain.
    free_excess: Vec<f64>,
    /// The multiple of the Hessian that models get.
    damping: f64,
}

impl<'a> Oracle<'a> {
    pub fn new(
        loss: &'a dyn BlockLoss,
        penalty: &dyn BlockPenalty,
        layout: &Layout,
        tol: f64,
    ) -> Result<Self, SolveError> {
        let (curvature, mut at) = (loss.curvature(), Evaluation::default());
        let all_columns: Vec<usize> = (0..curvature.design.n_cols()).collect();
        loss.evaluate(1, &[], &[], &mut at)?;
        let null_loss = null_scale(at.values[0], at.rounding_scales[0]);
        let certifier = Certifier::new(tol, null_loss, vec![0.0; all_columns.len()]);
        let n_free = layout.n_free();
        let has_gap =
            has_dual(penalty) && n_free <= MAX_FREE && loss.gap_share(&at, 0, 1.0).is_some();
        let free = (1..=MAX_FREE)
            .contains(&n_free)
            .then(|| FreeBlock::from_columns(&curvature, layout.free()));
        let mut oracle = Self {
            loss,
            certifier,
            all_columns,
            free,
            at,
            peaks: Vec::new(),
            free_excess: Vec::new(),
            damping: 1.0,
        };
        oracle.measure(layout);
        if loss.summary_error() > 0.0 {
            oracle.certifier.summary_error = loss.summary_error();
            oracle.measure(&Layout::all_columns(penalty));
        }
        if !has_gap {
            let mut gradient = Vec::new();
            oracle.certifier.norms = curvature.column_norms(&oracle.all_columns);
            oracle.move_to(layout, 1, &mut vec![0.0; layout.len()])?;
            oracle.gradients(&oracle.all_columns, &mut gradient)?;
            oracle.certifier.use_kkt(penalty, &gradient);
        }
        Ok(oracle)
    }

    /// Moves to `count` compact points as they are.
    pub fn probe(
        &mut self,
        layout: &Layout,
        count: usize,
        points: &[f64],
    ) -> Result<(), SolveError> {
        self.peaks = self.lengths(layout, points);
        Ok(self.loss.evaluate(count, layout.columns(), points, &mut self.at)?)
    }

    /// Moves the one point by a change in its predictor, if the loss allows.
    pub fn displace(&mut self, change: &[f64]) -> bool {
        self.loss.displace(change, &mut self.at)
    }

    /// `∇F` at the one point, by row.
    pub fn derivatives(&self) -> &[f64] {
        &self.at.derivatives
    }

    fn lengths(&self, layout: &Layout, points: &[f64]) -> Vec<f64> {
        let floor = self.certifier.null_loss.abs().sqrt();
        points
            .chunks(layout.len().max(1))
            .map(|point| self.certifier.normalised_length(layout, point.iter().copied()).max(floor))
            .collect()
    }

    /// Moves the first `width` entries of each point by its step.
    fn shift(
        &mut self,
        layout: &Layout,
        width: usize,
        steps: &[f64],
        points: &mut [f64],
    ) -> Result<(), SolveError> {
        for (point, step) in points.chunks_mut(layout.len().max(1)).zip(steps.chunks(width.max(1)))
        {
            add_scaled(&mut point[..width], 1.0, step);
        }
        let lengths = self.lengths(layout, points);
        if self.peaks.iter().zip(&lengths).any(|(peak, length)| *peak > 2.0 * length) {
            // An updated residual would keep the rounding errors of the longer point.
            return self.probe(layout, lengths.len(), points);
        }
        self.peaks.iter_mut().zip(lengths).for_each(|(peak, length)| *peak = peak.max(length));
        Ok(self.loss.advance(&layout.columns()[..width], steps, &mut self.at)?)
    }

    /// Moves to `count` compact points, and minimises their unpenalised columns to rounding.
    pub fn move_to(
        &mut self,
        layout: &Layout,
        count: usize,
        points: &mut [f64],
    ) -> Result<(), SolveError> {
        self.probe(layout, count, points)?;
        self.minimise_free(layout, points)
    }

    /// Moves the points by compact `steps`, without recomputing their residuals.
    pub fn advance(
        &mut self,
        layout: &Layout,
        steps: &[f64],
        points: &mut [f64],
    ) -> Result<(), SolveError> {
        self.shift(layout, layout.len(), steps, points)?;
        self.minimise_free(layout, points)
    }

    pub fn minimise_free(&mut self, layout: &Layout, points: &mut [f64]) -> Result<(), SolveError> {
        if self.free.is_none() {
            return Ok(());
        }
        let (excess, is_flat) = self.refine(layout, points, None)?;
        // Steps that chase rounding errors along a weak direction disturb the strong ones.
        if !is_flat {
            let coarse = FreeBlock::coarse_from_columns(&self.loss.curvature(), layout.free());
            self.refine(layout, points, Some(coarse))?;
        }
        self.free_excess = excess;
        Ok(())
    }

    /// Newton steps on the unpenalised columns, or only in their `coarse` directions. Returns what each
    /// point could still gain, and whether all their gradients are at rounding.
    fn refine(
        &mut self,
        layout: &Layout,
        points: &mut [f64],
        coarse: Option<FreeBlock>,
    ) -> Result<(Vec<f64>, bool), SolveError> {
        let factorise =
            if coarse.is_some() { FreeBlock::coarse_from_columns } else { FreeBlock::from_columns };
        let (count, free) = (self.at.values.len(), layout.free());
        let mut refinements: Vec<_> =
            (0..count).map(|_| Refinement::new(self.certifier.null_loss)).collect();
        let (mut gradients, mut steps) =
            (vec![0.0; count * free.len()], vec![0.0; count * free.len()]);
        let mut blocks: Vec<Option<FreeBlock>> = (0..count).map(|_| None).collect();
        loop {
            self.loss.gradients(&self.at, free, &mut gradients)?;
            let mut goes_on = false;
            for (point, (gradient, step)) in
                gradients.chunks(free.len()).zip(steps.chunks_mut(free.len())).enumerate()
            {
                let last_energy = refinements[point].energy;
                let newton = |step: &mut [f64]| {
                    // Near the minimum the Hessian no longer changes.
                    let block = &mut blocks[point];
                    let limit = (1e-6 * self.value(point)).min(1e-3 * last_energy);
                    let is_near = |old: &FreeBlock| old.step(gradient, step) <= limit;
                    if !block.as_ref().is_some_and(is_near) {
                        *block = self
                            .loss
                            .curvature_at(&self.at, point)
                            .map(|local| factorise(&local, free));
                    }
                    block
                        .as_ref()
                        .or(coarse.as_ref())
                        .or(self.free.as_ref())
                        .map_or(0.0, |block| block.step(gradient, step))
                };
                goes_on |= refinements[point].next(self.value(point), step, newton);
                refinements[point].check_bounded(free, &self.certifier.norms, |step| {
                    self.loss.recedes(free, step)
                })?;
            }
            if !goes_on {
                let mut each = gradients.chunks(free.len()).zip(&self.at.rounding_scales);
                let is_flat =
                    each.all(|(gradient, &size)| self.certifier.is_flat(free, gradient, size));
                return Ok((
                    refinements.iter().map(|refinement| refinement.excess).collect(),
                    is_flat,
                ));
            }
            self.shift(layout, free.len(), &steps, points)?;
        }
    }

    pub fn is_quadratic(&self) -> bool {
        self.at.curvatures.is_empty()
    }

    /// The damped Hessian at the first point, unless the loss is quadratic.
    pub fn local_curvature(&self) -> Option<Curvature<'a>> {
        let local = self.loss.curvature_at(&self.at, 0)?;
        Some(if self.damping > 1.0 { local.scaled(self.damping) } else { local })
    }

    /// Under a concave penalty, the line to a model's minimiser may lead uphill all the way. So a
    /// step that was cut makes the next model more cautious.
    pub fn adapt_damping(&mut self, was_full_step: bool) {
        self.damping = (self.damping * if was_full_step { 0.5 } else { 4.0 }).clamp(1.0, 1e6);
    }

    /// Makes the certifier's norms cover `layout`.
    pub fn measure(&mut self, layout: &Layout) {
        let norms = &mut self.certifier.norms;
        let unknown: Vec<usize> =
            layout.columns().iter().copied().filter(|&j| norms[j] == 0.0).collect();
        scatter(&self.loss.curvature().column_norms(&unknown), &unknown, norms);
    }

    pub fn value(&self, point: usize) -> f64 {
        self.at.values[point]
    }

    /// The gradient on `columns` at each point, one after another.
    pub fn gradients(&self, columns: &[usize], out: &mut Vec<f64>) -> Result<(), SolveError> {
        out.resize(columns.len() * self.at.values.len(), 0.0);
        Ok(self.loss.gradients(&self.at, columns, out)?)
    }

    pub fn assess(
        &self,
        penalty: &dyn BlockPenalty,
        point: usize,
        layout: &Layout,
        beta: &[f64],
        gradient: &[f64],
    ) -> Assessment {
        let loss_gap = &|scale| self.loss.gap_share(&self.at, point, scale);
        let evidence = Evidence {
            layout,
            beta,
            gradient,
            loss: self.value(point),
            loss_gap,
            rounding_scale: Some(self.at.rounding_scales[point]),
            free_excess: self.free_excess.get(point).copied().unwrap_or(0.0),
        };
        self.certifier.assess(penalty, evidence)
    }
}
