use prox_core::vector::{add_scaled, norm};
use prox_core::{BlockPenalty, RadialSlope, is_radial};
use prox_design::largest_eigenvalue_within;
use prox_design::linalg::unit;
use prox_losses::Curvature;

use super::model::QuadraticModel;
use super::proximal::{ProximalSteps, prox_step, to_subgradient};
use super::radial::Eigendecomposition;
use crate::certificate::MIN_CURVATURE;
use crate::newton::working_set::hessian::Slot;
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
    /// The step for one of the model's slots, and its columns' norms.
    pub fn new(
        model: &QuadraticModel<'_>,
        penalty: &dyn BlockPenalty,
        slot: &Slot,
        is_quadratic: bool,
        hessian: impl FnOnce() -> Vec<f64>,
    ) -> (Self, Vec<f64>) {
        let (curvature, columns) = (&model.curvature, &model.set.columns()[slot.span.clone()]);
        let (k, len, concavity) = (slot.block, columns.len(), penalty.concavity());
        let is_free = k >= model.set.n_groups();
        let single = |lipschitz: f64| Self::Prox { lipschitz: lipschitz.max(MIN_CURVATURE) };
        let radial = |eigen: Eigendecomposition| {
            let is_convex = CONVEXITY_MARGIN * concavity <= eigen.smallest;
            if is_convex { Self::Radial(eigen) } else { Self::Tangent(eigen) }
        };
        let min_ratio = model.steps.min_ratio.max(if concavity > 0.0 { FLAT_DAMPING } else { 0.0 });
        if !is_free && is_wide(curvature, columns) {
            let norms = curvature.column_norms(columns);
            if !is_radial(penalty, k) {
                return (single(majorant(curvature, columns, &vec![1.0; len])[0]), norms);
            }
            let diagonal = majorant(curvature, columns, &norms);
            return (radial(Eigendecomposition::diagonal(&diagonal, min_ratio)), norms);
        }
        let hessian = hessian();
        let diagonal = hessian.iter().step_by(len + 1).map(|square| square.max(0.0));
        let (norms, trace) = (diagonal.clone().map(f64::sqrt).collect(), diagonal.sum());
        let step = if is_free {
            Self::Free(PseudoInverse::coarse(&hessian, len))
        } else if len == 1 && (is_quadratic || CONVEXITY_MARGIN * concavity <= trace) {
            // A jump that a quadratic model promises is only real if the loss is that quadratic.
            single(trace)
        } else {
            match Eigendecomposition::new(&hessian, len, min_ratio) {
                Some(eigen) if is_radial(penalty, k) => radial(eigen),
                Some(Eigendecomposition { largest, .. }) => {
                    Self::Proximal(ProximalSteps::new(&hessian, len, largest, concavity == 0.0))
                }
                None => single(trace),
            }
        };
        (step, norms)
    }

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
