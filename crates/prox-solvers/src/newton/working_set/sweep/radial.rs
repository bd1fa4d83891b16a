//! The exact block step of Qin, Scheinberg and Goldfarb (2013), *Efficient block-coordinate descent
//! algorithms for the group lasso*, here for any function of the norm.

use faer::MatRef;
use prox_core::RadialSlope;
use prox_core::vector::{is_zero, norm};
use prox_design::linalg::eigen;
use pulp::{Arch, Simd, WithSimd};

use crate::certificate::MIN_CURVATURE;

/// Vectors in the eigenbasis are padded to whole registers, so that every loop is a vector loop.
pub const LANES: usize = 8;
/// An eigenvalue's rounding error, per column and beside the largest.
const EIGENVALUE_ERROR: f64 = 8.0 * f64::EPSILON;
/// The root is found once a step is this fraction of it, since Newton's method then leaves its square;
/// or once the equation holds to rounding.
const LAST_STEP: f64 = 1e-6;
const ROOT_TOL: f64 = 4.0 * f64::EPSILON;
/// A step that leaves the bracket is replaced by one that shrinks it this much, or grows the guess
/// this much. Either spans any scale in `MAX_STEPS`.
const SHRINK_FACTOR: f64 = 8.0;
const GROWTH_FACTOR: f64 = 4.0;
const MAX_STEPS: usize = 100;

/// A block's Hessian as `V diag(d) Vᵀ`, with `d` raised above its own rounding error.
pub struct Eigendecomposition {
    /// `d`, padded with its largest entry, then each row of `V`, padded with zeros, unless `V = I`.
    rows: Vec<f64>,
    width: usize,
    pub smallest: f64,
    pub largest: f64,
    arch: Arch,
}

impl Eigendecomposition {
    /// No eigenvalue is taken to be below `least` times the largest.
    pub fn new(hessian: &[f64], len: usize, least: f64) -> Option<Self> {
        let (values, vectors) = eigen(MatRef::from_column_major_slice(hessian, len, len))?;
        let mut all = Self::diagonal(&values, least);
        all.rows.resize(all.width * (len + 1), 0.0);
        for (j, row) in all.rows.chunks_mut(all.width).skip(1).enumerate() {
            (0..len).for_each(|i| row[i] = vectors[(j, i)]);
        }
        Some(all)
    }

    /// The same for a diagonal matrix.
    pub fn diagonal(values: &[f64], least: f64) -> Self {
        let largest = values.iter().copied().fold(MIN_CURVATURE, f64::max);
        let floor =
            (least.max(EIGENVALUE_ERROR * values.len() as f64) * largest).max(MIN_CURVATURE);
        let mut rows = Vec::from_iter(values.iter().map(|value| value.max(floor)));
        rows.resize(values.len().next_multiple_of(LANES), largest);
        let smallest = rows.iter().copied().fold(largest, f64::min);
        Self { width: rows.len(), rows, smallest, largest, arch: Arch::new() }
    }

    pub fn scratch_len(len: usize) -> usize {
        3 * len.next_multiple_of(LANES)
    }

    /// Minimises the block's quadratic plus `φ(‖x‖)` exactly, as [`Step::apply`] describes.
    ///
    /// In the eigenbasis the minimiser is `xᵢ = cᵢ / (dᵢ + μ)` with `μ = φ′(t) / t`, so only its
    /// norm `t` has to be found.
    ///
    /// [`Step::apply`]: super::step::Step::apply
    pub fn minimise(
        &self,
        slope: impl Fn(f64) -> RadialSlope,
        gradient: &mut [f64],
        beta: &mut [f64],
        scratch: &mut [f64],
    ) -> f64 {
        let threshold = slope(0.0).first;
        if is_zero(beta) && norm(gradient) <= threshold {
            gradient.iter_mut().for_each(|g| *g = -*g);
            return 0.0;
        }
        self.arch.dispatch(Minimise { eigen: self, slope, threshold, gradient, beta, scratch })
    }
}

struct Minimise<'a, F> {
    eigen: &'a Eigendecomposition,
    slope: F,
    threshold: f64,
    gradient: &'a mut [f64],
    beta: &'a mut [f64],
    scratch: &'a mut [f64],
}

impl<F: Fn(f64) -> RadialSlope> WithSimd for Minimise<'_, F> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let Self { eigen, slope, threshold, gradient, beta, scratch } = self;
        let (width, zero) = (eigen.width / S::F64_LANES, simd.splat_f64s(0.0));
        let (d, v) = S::as_simd_f64s(&eigen.rows).0.split_at(width);
        let (z, rest) = S::as_mut_simd_f64s(scratch).0.split_at_mut(width);
        let (g, rest) = rest.split_at_mut(width);
        let (c, mut squares) = (&mut rest[..width], zero);
        if v.is_empty() {
            padded::<S>(beta, z);
            padded::<S>(gradient, g);
        }
        for i in 0..width {
            let (mut z_sum, mut g_sum) = if v.is_empty() { (z[i], g[i]) } else { (zero, zero) };
            for j in 0..if v.is_empty() { 0 } else { beta.len() } {
                z_sum = simd.mul_add_e_f64s(simd.splat_f64s(beta[j]), v[j * width + i], z_sum);
                g_sum = simd.mul_add_e_f64s(simd.splat_f64s(gradient[j]), v[j * width + i], g_sum);
            }
            (z[i], g[i], c[i]) = (z_sum, g_sum, simd.sub_f64s(simd.mul_f64s(d[i], z_sum), g_sum));
            squares = simd.mul_add_e_f64s(c[i], c[i], squares);
        }
        let squares = simd.reduce_sum_f64s(squares);
        let length =
            if squares.is_normal() { squares.sqrt() } else { norm(pulp::bytemuck::cast_slice(c)) };
        let t = if length <= threshold {
            0.0
        } else {
            solve_for_norm(simd, c, d, &slope, norm(beta), length / eigen.largest)
        };
        let mu = slope(t).first / t;
        if !mu.is_finite() {
            beta.fill(0.0);
            for (j, out) in gradient.iter_mut().enumerate() {
                *out = entry(simd, v, c, j);
            }
            return weighted_squares(simd, d, z);
        }
        // As a correction, whose rounding error vanishes with it.
        let mus = simd.splat_f64s(mu);
        for i in 0..width {
            c[i] = simd.div_f64s(simd.mul_add_e_f64s(mus, z[i], g[i]), simd.add_f64s(d[i], mus));
        }
        for (j, (beta, slope)) in beta.iter_mut().zip(gradient).enumerate() {
            *beta -= entry(simd, v, c, j);
            *slope = mu * *beta;
        }
        weighted_squares(simd, d, c)
    }
}

#[inline(always)]
fn padded<S: Simd>(entries: &[f64], out: &mut [S::f64s]) {
    let (own, padding) = pulp::bytemuck::cast_slice_mut(out).split_at_mut(entries.len());
    own.copy_from_slice(entries);
    padding.fill(0.0);
}

/// Entry `j` of `Vc`.
#[inline(always)]
fn entry<S: Simd>(simd: S, v: &[S::f64s], c: &[S::f64s], j: usize) -> f64 {
    if v.is_empty() {
        return pulp::bytemuck::cast_slice(c)[j];
    }
    let mut sum = simd.splat_f64s(0.0);
    for (&a, &b) in v[j * c.len()..].iter().zip(c) {
        sum = simd.mul_add_e_f64s(a, b, sum);
    }
    simd.reduce_sum_f64s(sum)
}

#[inline(always)]
fn weighted_squares<S: Simd>(simd: S, d: &[S::f64s], x: &[S::f64s]) -> f64 {
    let mut sum = simd.splat_f64s(0.0);
    for (&d, &x) in d.iter().zip(x) {
        sum = simd.mul_add_e_f64s(simd.mul_f64s(d, x), x, sum);
    }
    simd.reduce_sum_f64s(sum)
}

/// The root of `ψ(t) = ‖c / (d·t + φ′(t))‖⁻¹ = 1`, by Newton's method within a bracket.
/// For a norm, `ψ` is concave and nearly linear.
#[inline(always)]
fn solve_for_norm<S: Simd>(
    simd: S,
    c: &[S::f64s],
    d: &[S::f64s],
    slope: impl Fn(f64) -> RadialSlope,
    guess: f64,
    least_unpenalised: f64,
) -> f64 {
    let (mut low, mut high, mut t) = (0.0, f64::INFINITY, guess);
    if t == 0.0 && slope(t).first == 0.0 {
        t = least_unpenalised;
    }
    for _ in 0..MAX_STEPS {
        let RadialSlope { first, second } = slope(t);
        let (mut squares, mut derivative) = (simd.splat_f64s(0.0), simd.splat_f64s(0.0));
        for (&c, &d) in c.iter().zip(d) {
            let below = simd.mul_add_e_f64s(d, simd.splat_f64s(t), simd.splat_f64s(first));
            let inverse = simd.div_f64s(simd.splat_f64s(1.0), below);
            let square = simd.mul_f64s(simd.mul_f64s(c, inverse), simd.mul_f64s(c, inverse));
            let rate = simd.mul_f64s(simd.add_f64s(d, simd.splat_f64s(second)), inverse);
            squares = simd.add_f64s(squares, square);
            derivative = simd.mul_add_e_f64s(square, rate, derivative);
        }
        let (squares, derivative) =
            (simd.reduce_sum_f64s(squares), simd.reduce_sum_f64s(derivative));
        let excess = squares.sqrt() - 1.0;
        *(if excess > 0.0 { &mut low } else { &mut high }) = t;
        let next = t + excess * squares / derivative;
        if (next - t).abs() <= LAST_STEP * t || excess.abs() <= ROOT_TOL {
            return next.max(0.0);
        }
        t = if low < next && next < high {
            next
        } else if high.is_finite() {
            low + (high - low) / SHRINK_FACTOR
        } else {
            (GROWTH_FACTOR * t).max(least_unpenalised)
        };
    }
    t
}
