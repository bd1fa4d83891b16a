use std::rc::Rc;

use prox_core::BlockPenalty;
use prox_core::vector::{add_scaled, scatter};
use prox_iterates::WorkingSet;
use prox_losses::{BlockLoss, Curvature, Evaluation};

use crate::certificate::{Assessment, Certifier, Evidence, has_dual, null_scale};
use crate::results::Result;
use crate::unpenalised::{FreeLoss, MAX_FREE, PseudoInverse, minimise};

/// An updated residual keeps the rounding errors of the longest point on its way, so it is computed
/// afresh once the point has shrunk by this factor.
const MAX_SHRINKAGE: f64 = 2.0;
/// Damping rises faster than it falls, so that it does not cycle; and ends where steps are all but nil.
const DAMPING_RISE: f64 = 4.0;
const DAMPING_FALL: f64 = 0.5;
const MAX_DAMPING: f64 = 1e6;
/// A lone intercept rests once its gradient is this fraction of what a certificate allows, unless the
/// tolerance is tight enough to see what is left. Several columns need their last steps to rule out a direction of recession.
const RESTING_FRACTION: f64 = 0.25;
const MIN_RESTING_TOL: f64 = 1e-9;
/// Where rows interact, each unpenalised column adds a product with their Hessian to a factorisation.
const MAX_CHEAP_COLUMNS: usize = 8;

/// Exact values, gradients and certificates, from the loss's own data.
pub struct Oracle<'a> {
    pub loss: &'a dyn BlockLoss,
    pub certifier: Certifier,
    pub all_columns: Vec<usize>,
    free: Option<Rc<PseudoInverse>>,
    /// Their latest true Hessian, if that is costly.
    costly: Option<Rc<PseudoInverse>>,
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
        set: &WorkingSet,
        tol: f64,
    ) -> Result<Self> {
        let (curvature, mut at) = (loss.curvature(), Evaluation::default());
        let all_columns: Vec<usize> = (0..curvature.design.n_cols()).collect();
        loss.evaluate(1, &[], &[], &mut at)?;
        let null_loss = null_scale(at.values[0], at.rounding_scales[0]);
        let certifier = Certifier::new(tol, null_loss, vec![0.0; all_columns.len()]);
        let n_free = set.n_free();
        let has_gap =
            has_dual(penalty) && n_free <= MAX_FREE && loss.conjugate_gap_at(&at, 0, 1.0).is_some();
        let free = (1..=MAX_FREE)
            .contains(&n_free)
            .then(|| Rc::new(PseudoInverse::from_columns(&curvature, set.free(), false)));
        let mut oracle = Self {
            loss,
            certifier,
            all_columns,
            free,
            costly: None,
            at,
            peaks: Vec::new(),
            free_excess: Vec::new(),
            damping: 1.0,
        };
        oracle.measure(set);
        if loss.summary_error() > 0.0 {
            oracle.certifier.summary_error = loss.summary_error();
            oracle.measure(&WorkingSet::all_columns(penalty));
        }
        if !has_gap {
            let mut gradient = Vec::new();
            oracle.certifier.norms = curvature.column_norms(&oracle.all_columns);
            oracle.move_to(set, 1, &mut vec![0.0; set.n_columns()])?;
            oracle.gradients(&oracle.all_columns, &mut gradient)?;
            oracle.certifier.use_kkt(penalty, &gradient);
        }
        Ok(oracle)
    }

    /// Moves to `count` compact points as they are.
    pub fn probe(&mut self, set: &WorkingSet, count: usize, points: &[f64]) -> Result<()> {
        self.peaks = self.lengths(set, points);
        Ok(self.loss.evaluate(count, set.columns(), points, &mut self.at)?)
    }

    /// Moves the one point by a change in its predictor, if the loss allows.
    pub fn displace(&mut self, change: &[f64]) -> bool {
        self.loss.displace(change, &mut self.at)
    }

    /// `∇F` at the one point, by row.
    pub fn derivatives(&self) -> &[f64] {
        &self.at.derivatives
    }

    fn lengths(&self, set: &WorkingSet, points: &[f64]) -> Vec<f64> {
        let floor = self.certifier.null_loss.abs().sqrt();
        let length = |point: &[f64]| self.certifier.normalised_length(set, point.iter().copied());
        points.chunks(set.n_columns().max(1)).map(|point| length(point).max(floor)).collect()
    }

    /// Moves the leading entries of each point by its step. The steps are all equally long.
    fn shift(&mut self, set: &WorkingSet, steps: &[f64], points: &mut [f64]) -> Result<()> {
        let width = steps.len() / self.at.values.len();
        let each = points.chunks_mut(set.n_columns().max(1)).zip(steps.chunks(width.max(1)));
        each.for_each(|(point, step)| add_scaled(&mut point[..width], 1.0, step));
        let lengths = self.lengths(set, points);
        if self.peaks.iter().zip(&lengths).any(|(peak, length)| *peak > MAX_SHRINKAGE * length) {
            return self.probe(set, lengths.len(), points);
        }
        self.peaks.iter_mut().zip(lengths).for_each(|(peak, length)| *peak = peak.max(length));
        Ok(self.loss.advance(&set.columns()[..width], steps, &mut self.at)?)
    }

    /// Moves to `count` compact points, and minimises their unpenalised columns to rounding.
    pub fn move_to(&mut self, set: &WorkingSet, count: usize, points: &mut [f64]) -> Result<()> {
        self.probe(set, count, points)?;
        self.minimise_free(set, points)
    }

    /// Moves the points by compact `steps`, without recomputing their residuals.
    pub fn advance(&mut self, set: &WorkingSet, steps: &[f64], points: &mut [f64]) -> Result<()> {
        self.shift(set, steps, points)?;
        self.minimise_free(set, points)
    }

    pub fn minimise_free(&mut self, set: &WorkingSet, points: &mut [f64]) -> Result<()> {
        let (Some(typical), free) = (self.free.clone(), set.free()) else { return Ok(()) };
        let mut loss = FreeColumns { oracle: self, set, points, typical, is_coarse: false };
        let (excess, gradients) = minimise(&mut loss, free)?;
        let Self { certifier, at, .. } = &*loss.oracle;
        let mut each = gradients.chunks(free.len()).zip(&at.rounding_scales);
        // Steps that chase rounding errors along a weak direction disturb the strong ones.
        if !each.all(|(gradient, &size)| certifier.is_flat(free, gradient, size)) {
            let coarse = PseudoInverse::from_columns(&loss.oracle.loss.curvature(), free, true);
            minimise(&mut FreeColumns { typical: Rc::new(coarse), is_coarse: true, ..loss }, free)?;
        }
        self.free_excess = excess;
        Ok(())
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
        let factor = if was_full_step { DAMPING_FALL } else { DAMPING_RISE };
        self.damping = (self.damping * factor).clamp(1.0, MAX_DAMPING);
    }

    /// Makes the certifier's norms cover `set`.
    pub fn measure(&mut self, set: &WorkingSet) {
        let norms = &mut self.certifier.norms;
        let unknown: Vec<usize> =
            set.columns().iter().copied().filter(|&j| norms[j] == 0.0).collect();
        scatter(&self.loss.curvature().column_norms(&unknown), &unknown, norms);
    }

    pub fn value(&self, point: usize) -> f64 {
        self.at.values[point]
    }

    /// The gradient on `columns` at each point, one after another.
    pub fn gradients(&self, columns: &[usize], out: &mut Vec<f64>) -> Result<()> {
        out.resize(columns.len() * self.at.values.len(), 0.0);
        Ok(self.loss.gradients(&self.at, columns, out)?)
    }

    pub fn assess(
        &self,
        penalty: &dyn BlockPenalty,
        point: usize,
        set: &WorkingSet,
        beta: &[f64],
        gradient: &[f64],
    ) -> Assessment {
        let loss_gap = &|scale| self.loss.conjugate_gap_at(&self.at, point, scale);
        let evidence = Evidence {
            working_set: set,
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

/// The oracle's compact `points`, as a function of their unpenalised columns.
struct FreeColumns<'o, 'a> {
    oracle: &'o mut Oracle<'a>,
    set: &'o WorkingSet,
    points: &'o mut [f64],
    /// The Hessian of a loss that has no other.
    typical: Rc<PseudoInverse>,
    /// Whether only the well-resolved directions move.
    is_coarse: bool,
}

impl FreeLoss for FreeColumns<'_, '_> {
    fn certifier(&self) -> &Certifier {
        &self.oracle.certifier
    }

    fn values(&self) -> &[f64] {
        &self.oracle.at.values
    }

    fn gradients(&self, out: &mut [f64]) -> Result<()> {
        Ok(self.oracle.loss.gradients(&self.oracle.at, self.set.free(), out)?)
    }

    fn factorise(&mut self, point: usize, is_first: bool) -> Rc<PseudoInverse> {
        let Oracle { loss, at, costly, .. } = self.oracle;
        if let Some(latest) = costly.as_ref().filter(|_| is_first && !self.is_coarse) {
            return latest.clone();
        }
        let Some(local) = loss.curvature_at(at, point) else { return self.typical.clone() };
        let inverse = Rc::new(PseudoInverse::from_columns(&local, self.set.free(), self.is_coarse));
        if local.coupling.is_some() && self.set.n_free() > MAX_CHEAP_COLUMNS {
            *costly = Some(inverse.clone());
        }
        inverse
    }

    fn is_hessian_costly(&self) -> bool {
        self.oracle.costly.is_some()
    }

    fn shift(&mut self, steps: &[f64]) -> Result<()> {
        self.oracle.shift(self.set, steps, self.points)
    }

    fn is_worth_a_move(&self, point: usize, gradient: &[f64], _: &[f64]) -> bool {
        let Oracle { certifier, at, .. } = &*self.oracle;
        let size = RESTING_FRACTION * at.rounding_scales[point];
        certifier.tol < MIN_RESTING_TOL
            || gradient.len() > 1
            || !certifier.is_flat(self.set.free(), gradient, size)
    }

    fn recedes(&self, point: usize, step: &[f64]) -> Result<bool> {
        Ok(self.oracle.loss.recedes(&self.oracle.at, point, self.set.free(), step))
    }
}
