//! A block step for any penalty: a few accelerated proximal gradient steps on the block's own Hessian.

use prox_core::vector::{add_scaled, dot};
use pulp::{Arch, Simd, WithSimd};

use super::radial::LANES;

/// Steps on a block's own Hessian are cheap beside a pass over its columns.
const MAX_STEPS: usize = 16;
/// They end early at one whose square is this fraction of the sum so far.
const LAST_STEP_RATIO: f64 = 0.03;

pub struct ProximalSteps {
    /// Column by column, each padded with zeros to whole registers.
    hessian: Vec<f64>,
    pub lipschitz: f64,
    /// Only under a convex penalty is it sure not to end above the start.
    has_momentum: bool,
    arch: Arch,
}

impl ProximalSteps {
    pub fn new(hessian: &[f64], len: usize, lipschitz: f64, is_convex: bool) -> Self {
        let width = len.next_multiple_of(LANES);
        let mut padded = vec![0.0; width * len];
        for (to, from) in padded.chunks_mut(width).zip(hessian.chunks(len)) {
            to[..len].copy_from_slice(from);
        }
        Self { hessian: padded, lipschitz, has_momentum: is_convex, arch: Arch::new() }
    }

    /// As [`Step::apply`](super::step::Step::apply).
    pub fn minimise(
        &self,
        prox: impl Fn(&mut [f64], f64),
        gradient: &mut [f64],
        beta: &mut [f64],
        scratch: &mut [f64],
    ) -> f64 {
        let (len, width) = (beta.len(), self.hessian.len() / beta.len());
        let (product, rest) = scratch.split_at_mut(width);
        let (step, rest) = rest.split_at_mut(len);
        let (last, mut square) = (&mut rest[..len], 0.0);
        last.copy_from_slice(beta);
        for count in 1..=MAX_STEPS {
            let latest = prox_step(&prox, self.lipschitz, gradient, beta, step);
            square += latest;
            if latest <= LAST_STEP_RATIO * square || count == MAX_STEPS {
                break;
            }
            if self.has_momentum {
                let momentum = (count - 1) as f64 / (count + 2) as f64;
                for ((beta, last), step) in beta.iter_mut().zip(&mut *last).zip(&mut *step) {
                    let ahead = momentum * (*beta - std::mem::replace(last, *beta));
                    (*beta, *step) = (*beta + ahead, *step + ahead);
                }
            }
            self.arch.dispatch(Product { matrix: &self.hessian, vector: step, out: product });
            add_scaled(gradient, 1.0, &product[..len]);
        }
        to_subgradient(gradient, self.lipschitz, step);
        square
    }
}

struct Product<'a> {
    matrix: &'a [f64],
    vector: &'a [f64],
    out: &'a mut [f64],
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (matrix, out) = (S::as_simd_f64s(self.matrix).0, S::as_mut_simd_f64s(self.out).0);
        let width = out.len();
        for (i, out) in out.iter_mut().enumerate() {
            let mut sum = simd.splat_f64s(0.0);
            for (j, &entry) in self.vector.iter().enumerate() {
                sum = simd.mul_add_e_f64s(simd.splat_f64s(entry), matrix[j * width + i], sum);
            }
            *out = sum;
        }
    }
}

/// What a prox step proves of the penalty where it lands.
pub fn to_subgradient(gradient: &mut [f64], lipschitz: f64, step: &[f64]) {
    gradient.iter_mut().zip(step).for_each(|(g, step)| *g = -*g - lipschitz * step);
}

#[inline(always)]
pub fn prox_step(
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
