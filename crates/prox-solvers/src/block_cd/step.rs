use prox_core::vector::{add_scaled, dot, norm};
use prox_core::{BlockPenalty, RadialSlope};
use prox_losses::Curvature;

use super::radial::Spectrum;
use crate::certificate::MIN_CURVATURE;
use crate::free_block::FreeBlock;

/// Steps on a block's own Hessian are cheap beside a pass over its columns.
const INNER_STEPS: usize = 8;
/// The least share of its curvature that a step assumes under a concave penalty. Where that is flat, nothing
/// else keeps rounding errors from growing along dependent columns, such as all the levels of a factor.
pub const FLAT_DAMPING: f64 = 1e-7;

/// How one block is updated.
pub enum Step {
    /// Unpenalised columns, exactly. Their weakest directions would magnify the error of a rounded
    /// model, so the oracle takes those.
    Free(FreeBlock),
    /// A function of the block's norm, exactly.
    Radial(Spectrum),
    /// One so concave that the block's problem is not convex: its tangent, which lies above it.
    Tangent(Spectrum),
    /// Several proximal gradient steps on the block's Hessian.
    Inner { hessian: Vec<f64>, lipschitz: f64 },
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
        least_share: f64,
        hessian: impl FnOnce() -> Vec<f64>,
    ) -> (Self, Vec<f64>) {
        let len = columns.len();
        let single = |lipschitz: f64| Self::Prox { lipschitz: lipschitz.max(MIN_CURVATURE) };
        // A decomposition may not take much more room than the columns do.
        let is_small =
            len <= 128 || (len <= 1024 && len * len <= 2 * curvature.design.n_stored(columns));
        if k.is_some() && !is_small {
            return (
                single(curvature.largest_eigenvalue(columns)),
                curvature.column_norms(columns),
            );
        }
        let hessian = hessian();
        let diagonal = hessian.iter().step_by(len + 1).map(|square| square.max(0.0));
        let (norms, trace) = (diagonal.clone().map(f64::sqrt).collect(), diagonal.sum());
        let least_share =
            least_share.max(if penalty.concavity() > 0.0 { FLAT_DAMPING } else { 0.0 });
        let step = match k {
            None => Self::Free(FreeBlock::coarse(&hessian, len)),
            // A jump that a quadratic model promises is only real if the loss is that quadratic.
            Some(_) if len == 1 && (is_quadratic || 1.5 * penalty.concavity() <= trace) => {
                single(trace)
            }
            Some(k) => match Spectrum::new(&hessian, len, least_share) {
                Some(spectrum) if penalty.radial_slope(k, 0.0).is_some() => {
                    let is_convex = 1.5 * penalty.concavity() <= spectrum.smallest();
                    if is_convex { Self::Radial(spectrum) } else { Self::Tangent(spectrum) }
                }
                Some(spectrum) => Self::Inner { hessian, lipschitz: spectrum.largest() },
                None => single(trace),
            },
        };
        (step, norms)
    }

    pub fn scratch_len(len: usize) -> usize {
        Spectrum::scratch_len(len)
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
        let share = scale.recip();
        gradient.iter_mut().for_each(|g| *g *= share);
        let energy = self.minimise(penalty, k, gradient, beta, scratch, share);
        gradient.iter_mut().for_each(|g| *g *= scale);
        energy * scale
    }

    /// The same for a `share` of the penalty.
    #[inline(always)]
    fn minimise(
        &self,
        penalty: &dyn BlockPenalty,
        k: usize,
        gradient: &mut [f64],
        beta: &mut [f64],
        scratch: &mut [f64],
        share: f64,
    ) -> f64 {
        let len = beta.len();
        let prox = |x: &mut [f64], step: f64| penalty.block_prox(k, x, share * step);
        match self {
            Self::Free(free) => {
                let energy = free.step(gradient, &mut scratch[..len]);
                add_scaled(beta, 1.0, &scratch[..len]);
                gradient.fill(0.0);
                energy
            }
            Self::Radial(spectrum) => {
                let unknown = RadialSlope { first: f64::NAN, second: f64::NAN };
                let slope = |norm| {
                    let RadialSlope { first, second } =
                        penalty.radial_slope(k, norm).unwrap_or(unknown);
                    RadialSlope { first: share * first, second: share * second }
                };
                spectrum.minimise(slope, gradient, beta, scratch)
            }
            Self::Tangent(spectrum) => {
                let first = share
                    * penalty.radial_slope(k, norm(beta)).map_or(f64::NAN, |slope| slope.first);
                spectrum.minimise(|_| RadialSlope { first, second: 0.0 }, gradient, beta, scratch)
            }
            Self::Prox { lipschitz } => {
                let energy = prox_step(prox, *lipschitz, gradient, beta, &mut scratch[..len]);
                to_subgradient(gradient, *lipschitz, scratch);
                energy
            }
            Self::Inner { hessian, lipschitz } => {
                let (step, mut energy) = (&mut scratch[..len], 0.0);
                for count in 1..=INNER_STEPS {
                    let latest = prox_step(prox, *lipschitz, gradient, beta, step);
                    energy += latest;
                    if latest <= 1e-2 * energy || count == INNER_STEPS {
                        break;
                    }
                    for (column, &step) in hessian.chunks(len).zip(&*step) {
                        add_scaled(gradient, step, column);
                    }
                }
                to_subgradient(gradient, *lipschitz, step);
                energy
            }
        }
    }
}

/// What a prox step proves of the penalty where it lands.
fn to_subgradient(gradient: &mut [f64], lipschitz: f64, step: &[f64]) {
    gradient.iter_mut().zip(step).for_each(|(g, step)| *g = -*g - lipschitz * step);
}

#[inline(always)]
fn prox_step(
    prox: impl Fn(&mut [f64], f64),
    lipschitz: f64,
    gradient: &[f64],
    beta: &mut [f64],
    step: &mut [f64],
) -> f64 {
    step.copy_from_slice(beta);
    add_scaled(beta, -1.0 / lipschitz, gradient);
    prox(beta, 1.0 / lipschitz);
    step.iter_mut().zip(&*beta).for_each(|(step, new)| *step = new - *step);
    lipschitz * dot(step, step)
}
