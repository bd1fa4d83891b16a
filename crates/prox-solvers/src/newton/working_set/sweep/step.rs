use prox_core::vector::{add_scaled, norm};
use prox_core::{BlockPenalty, RadialSlope, is_radial};
use prox_design::largest_eigenvalue_within;
use prox_design::linalg::unit;
use prox_losses::Curvature;

use super::proximal::{ProximalSteps, prox_step, to_subgradient};
use super::radial::Eigendecomposition;
use crate::certificate::MIN_CURVATURE;
use crate::unpenalised::PseudoInverse;

/// A block of up to the first number of columns is always decomposed, and one of up to the second if that takes at most
/// twice the room of its columns. A factor, with one entry in a row, is all but diagonal already.
const SMALL_BLOCK: usize = 128;
const LARGE_BLOCK: usize = 1024;
/// The relative error of the curvature that a wide block's step assumes.
const MAJORANT_TOL: f64 = 0.01;
/// A block's problem counts as convex if its curvature is this many times the penalty's concavity.
/// The margin covers a step that is rescaled to a later Hessian.
const CONVEXITY_MARGIN: f64 = 1.5;
/// The least fraction of its curvature that a step assumes under a concave penalty. Where that is flat, nothing
/// else keeps rounding errors from growing along dependent columns, such as all the levels of a factor.
pub const FLAT_DAMPING: f64 = 1e-7;
/// After each divergence, a block's least curvature grows by this factor, within these fractions of its largest.
const STIFFENING: f64 = 100.0;
const MIN_CURVATURE_RATIOS: [f64; 2] = [1e-12, 1e-8];

/// The step of each block of a model. When the Hessian follows a change of row weights, old steps are only rescaled.
#[derive(Default)]
pub struct BlockSteps {
    /// For each block that has ever been in the working set, with the total weight at that time.
    pub(super) steps: Vec<Option<Box<(Step, f64)>>>,
    /// The sum of the Hessian's row weights. Old steps are scaled to it.
    pub total_weight: f64,
    /// How often the steps have been forgotten.
    pub generation: usize,
    /// The least curvature that a block's step assumes, as a fraction of its largest.
    min_ratio: f64,
    pub(super) scratch: Vec<f64>,
}

impl BlockSteps {
    /// The step for the `columns` of a `group`, or for unpenalised ones. Also returns their norms.
    pub fn new_step(
        &self,
        (curvature, columns): (&Curvature<'_>, &[usize]),
        penalty: &dyn BlockPenalty,
        group: Option<usize>,
        is_quadratic: bool,
        hessian: impl FnOnce() -> Vec<f64>,
    ) -> (Step, Vec<f64>) {
        let (len, concavity) = (columns.len(), penalty.concavity());
        let (is_free, is_radial) = (group.is_none(), group.is_some_and(|k| is_radial(penalty, k)));
        let single = |lipschitz: f64| Step::Prox { lipschitz: lipschitz.max(MIN_CURVATURE) };
        let radial = |eigen: Eigendecomposition| {
            let is_convex = CONVEXITY_MARGIN * concavity <= eigen.smallest;
            if is_convex { Step::Radial(eigen) } else { Step::Tangent(eigen) }
        };
        let min_ratio = self.min_ratio.max(if concavity > 0.0 { FLAT_DAMPING } else { 0.0 });
        if !is_free && is_wide(curvature, columns) {
            let norms = curvature.column_norms(columns);
            if !is_radial {
                return (single(majorant(curvature, columns, &vec![1.0; len])[0]), norms);
            }
            let diagonal = majorant(curvature, columns, &norms);
            return (radial(Eigendecomposition::diagonal(&diagonal, min_ratio)), norms);
        }
        let hessian = hessian();
        let diagonal = hessian.iter().step_by(len + 1).map(|square| square.max(0.0));
        let (norms, trace) = (diagonal.clone().map(f64::sqrt).collect(), diagonal.sum());
        let step = if is_free {
            Step::Free(PseudoInverse::coarse(&hessian, len))
        } else if len == 1 && (is_quadratic || CONVEXITY_MARGIN * concavity <= trace) {
            // A jump that a quadratic model promises is only real if the loss is that quadratic.
            single(trace)
        } else {
            match Eigendecomposition::new(&hessian, len, min_ratio) {
                Some(eigen) if is_radial => radial(eigen),
                Some(Eigendecomposition { largest, .. }) => {
                    Step::Proximal(ProximalSteps::new(&hessian, len, largest, concavity == 0.0))
                }
                None => single(trace),
            }
        };
        (step, norms)
    }

    /// Forgets the block steps, since the Hessian has changed.
    pub fn forget(&mut self) {
        self.steps.clear();
        self.generation += 1;
    }

    /// Sweeps have diverged: long steps along a block's weakest direction magnify rounding errors.
    /// Forgets the steps, and makes new ones shorter there.
    pub fn shorten_steps(&mut self) {
        self.min_ratio =
            (STIFFENING * self.min_ratio).clamp(MIN_CURVATURE_RATIOS[0], MIN_CURVATURE_RATIOS[1]);
        self.forget();
    }

    /// The largest curvature of a `block`, if it moves by proximal gradient steps.
    #[inline]
    pub fn lipschitz(&self, block: usize) -> Option<f64> {
        let (step, weight) = self.steps[block].as_deref()?;
        Some((step.lipschitz()? * self.total_weight / weight).max(MIN_CURVATURE))
    }
}

/// How one block is updated.
pub enum Step {
    /// Unpenalised columns, exactly. Their weakest directions would magnify the error of a rounded
    /// model, so the oracle takes those.
    Free(PseudoInverse),
    /// A function of the block's norm: exactly, or for a wide block on a diagonal above its Hessian.
    Radial(Eigendecomposition),
    /// One so concave that the block's problem is not convex: its tangent, which lies above it.
    Tangent(Eigendecomposition),
    /// Several proximal gradient steps on the block's Hessian.
    Proximal(ProximalSteps),
    /// One proximal gradient step, which is exact for a single column.
    Prox { lipschitz: f64 },
}

impl Step {
    /// The block's largest curvature, if it moves by proximal gradient steps.
    pub fn lipschitz(&self) -> Option<f64> {
        match self {
            Self::Proximal(steps) => Some(steps.lipschitz),
            Self::Prox { lipschitz } => Some(*lipschitz),
            _ => None,
        }
    }

    /// Updates `beta`, and replaces its gradient with the penalty's subgradient at the new point.
    /// Returns the step's squared length in the norm of the curvature that it assumed, which is
    /// `scale` times the one that it was made for.
    pub fn apply(
        &self,
        penalty: &dyn BlockPenalty,
        k: usize,
        gradient: &mut [f64],
        beta: &mut [f64],
        scratch: &mut [f64],
        scale: f64,
    ) -> f64 {
        // Dividing the whole objective by `scale` gives the curvature that the step was made for.
        let (len, mut factor) = (beta.len(), 1.0);
        if scale != 1.0 {
            factor = scale.recip();
            gradient.iter_mut().for_each(|g| *g *= factor);
        }
        let prox = |x: &mut [f64], step: f64| penalty.block_prox(k, x, factor * step);
        let slope = |norm| {
            let unknown = RadialSlope { first: f64::NAN, second: f64::NAN };
            let RadialSlope { first, second } = penalty.radial_slope(k, norm).unwrap_or(unknown);
            RadialSlope { first: factor * first, second: factor * second }
        };
        let square = match self {
            Self::Free(free) => {
                let square = free.step(gradient, &mut scratch[..len]);
                add_scaled(beta, 1.0, &scratch[..len]);
                gradient.fill(0.0);
                square
            }
            Self::Radial(eigen) => eigen.minimise(slope, gradient, beta, scratch),
            Self::Tangent(eigen) => {
                let first = slope(norm(beta)).first;
                eigen.minimise(|_| RadialSlope { first, second: 0.0 }, gradient, beta, scratch)
            }
            Self::Prox { lipschitz } => {
                let square = prox_step(prox, *lipschitz, gradient, beta, &mut scratch[..len]);
                to_subgradient(gradient, *lipschitz, scratch);
                square
            }
            Self::Proximal(steps) => steps.minimise(prox, gradient, beta, scratch),
        };
        if scale != 1.0 {
            gradient.iter_mut().for_each(|g| *g *= scale);
        }
        square * scale
    }
}

fn is_wide(curvature: &Curvature<'_>, columns: &[usize]) -> bool {
    let (len, design) = (columns.len(), curvature.design);
    let is_full = |n_stored: usize| n_stored > design.n_rows() && 2 * n_stored >= len * len;
    len > LARGE_BLOCK || (len > SMALL_BLOCK && !is_full(design.n_stored(columns)))
}

/// The least multiple of the squared `norms` whose diagonal matrix lies above the block's Hessian.
fn majorant(curvature: &Curvature<'_>, columns: &[usize], norms: &[f64]) -> Vec<f64> {
    let scaled =
        |v: &[f64]| Vec::from_iter(v.iter().zip(norms).map(|(v, norm)| v * unit(norm * norm)));
    let largest = largest_eigenvalue_within(MAJORANT_TOL, columns.len(), |v, out| {
        out.copy_from_slice(&scaled(&curvature.product(columns, &scaled(v))));
    });
    norms.iter().map(|norm| largest * norm * norm).collect()
}
