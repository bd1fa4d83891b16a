use prox_core::vector::{add_scaled, norm};
use prox_core::{BlockPenalty, RadialSlope};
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
    /// The step for group `k`, or for unpenalised columns if `k` is `None`, and the columns' norms.
    pub fn new(
        penalty: &dyn BlockPenalty,
        k: Option<usize>,
        curvature: &Curvature<'_>,
        columns: &[usize],
        is_quadratic: bool,
        min_ratio: f64,
        hessian: impl FnOnce() -> Vec<f64>,
    ) -> (Self, Vec<f64>) {
        let len = columns.len();
        let single = |lipschitz: f64| Self::Prox { lipschitz: lipschitz.max(MIN_CURVATURE) };
        let min_ratio = min_ratio.max(if penalty.concavity() > 0.0 { FLAT_DAMPING } else { 0.0 });
        if let Some(k) = k.filter(|_| is_wide(curvature, columns)) {
            let norms = curvature.column_norms(columns);
            if penalty.radial_slope(k, 0.0).is_none() {
                return (single(majorant(curvature, columns, &vec![1.0; len])[0]), norms);
            }
            let diagonal = majorant(curvature, columns, &norms);
            return (
                Self::radial(penalty, Eigendecomposition::diagonal(&diagonal, min_ratio)),
                norms,
            );
        }
        let hessian = hessian();
        let diagonal = hessian.iter().step_by(len + 1).map(|square| square.max(0.0));
        let (norms, trace) = (diagonal.clone().map(f64::sqrt).collect(), diagonal.sum());
        let step = match k {
            None => Self::Free(PseudoInverse::coarse(&hessian, len)),
            // A jump that a quadratic model promises is only real if the loss is that quadratic.
            Some(_)
                if len == 1
                    && (is_quadratic || CONVEXITY_MARGIN * penalty.concavity() <= trace) =>
            {
                single(trace)
            }
            Some(k) => match Eigendecomposition::new(&hessian, len, min_ratio) {
                Some(eigen) if penalty.radial_slope(k, 0.0).is_some() => {
                    Self::radial(penalty, eigen)
                }
                Some(eigen) => Self::Proximal(ProximalSteps::new(
                    &hessian,
                    len,
                    eigen.largest,
                    penalty.concavity() == 0.0,
                )),
                None => single(trace),
            },
        };
        (step, norms)
    }

    fn radial(penalty: &dyn BlockPenalty, eigen: Eigendecomposition) -> Self {
        let is_convex = CONVEXITY_MARGIN * penalty.concavity() <= eigen.smallest;
        if is_convex { Self::Radial(eigen) } else { Self::Tangent(eigen) }
    }

    /// The block's largest curvature, if it moves by proximal gradient steps.
    pub fn lipschitz(&self) -> Option<f64> {
        match *self {
            Self::Proximal(ProximalSteps { lipschitz, .. }) | Self::Prox { lipschitz } => {
                Some(lipschitz)
            }
            _ => None,
        }
    }

    pub fn scratch_len(len: usize) -> usize {
        Eigendecomposition::scratch_len(len)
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
        if scale == 1.0 {
            return self.minimise(penalty, k, gradient, beta, scratch, 1.0);
        }
        let factor = scale.recip();
        gradient.iter_mut().for_each(|g| *g *= factor);
        let square = self.minimise(penalty, k, gradient, beta, scratch, factor);
        gradient.iter_mut().for_each(|g| *g *= scale);
        square * scale
    }

    /// The same for a `factor` times the penalty.
    #[inline(always)]
    fn minimise(
        &self,
        penalty: &dyn BlockPenalty,
        k: usize,
        gradient: &mut [f64],
        beta: &mut [f64],
        scratch: &mut [f64],
        factor: f64,
    ) -> f64 {
        let len = beta.len();
        let prox = |x: &mut [f64], step: f64| penalty.block_prox(k, x, factor * step);
        match self {
            Self::Free(free) => {
                let square = free.step(gradient, &mut scratch[..len]);
                add_scaled(beta, 1.0, &scratch[..len]);
                gradient.fill(0.0);
                square
            }
            Self::Radial(eigen) => {
                let unknown = RadialSlope { first: f64::NAN, second: f64::NAN };
                let slope = |norm| {
                    let RadialSlope { first, second } =
                        penalty.radial_slope(k, norm).unwrap_or(unknown);
                    RadialSlope { first: factor * first, second: factor * second }
                };
                eigen.minimise(slope, gradient, beta, scratch)
            }
            Self::Tangent(eigen) => {
                let first = factor
                    * penalty.radial_slope(k, norm(beta)).map_or(f64::NAN, |slope| slope.first);
                eigen.minimise(|_| RadialSlope { first, second: 0.0 }, gradient, beta, scratch)
            }
            Self::Prox { lipschitz } => {
                let square = prox_step(prox, *lipschitz, gradient, beta, &mut scratch[..len]);
                to_subgradient(gradient, *lipschitz, scratch);
                square
            }
            Self::Proximal(steps) => steps.minimise(prox, gradient, beta, scratch),
        }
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
