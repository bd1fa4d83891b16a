//! Lanczos 1950, *An iteration method for the solution of the eigenvalue problem of linear
//! differential and integral operators*. There is no reorthogonalisation: its lack only repeats
//! eigenvalues, which leaves the largest as it is.

use faer::Mat;
use prox_core::vector::{add_scaled, dot, norm};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::linalg::eigen;

/// Enough unless the top of the spectrum is crowded, and then the error bound is small anyway.
const MAX_STEPS: usize = 256;
/// A test decomposes the tridiagonal matrix, which can cost more than a step.
const STEPS_PER_TEST: usize = 8;
/// Relative, and well above rounding.
const TOL: f64 = 1e-9;

/// The largest eigenvalue of a positive semidefinite `dim × dim` operator, by Lanczos iteration.
///
/// `apply(v, out)` writes the operator's product with `v`. The estimate has its own error bound
/// added, so it errs upwards: by a relative 1e-9, or by more if 256 steps do not resolve it.
///
/// ```
/// let largest = prox_design::largest_eigenvalue(2, |v, out| {
///     out.copy_from_slice(&[v[0] - v[1], v[1] - v[0]]);
/// });
/// assert!((largest - 2.0).abs() < 1e-9);
/// ```
pub fn largest_eigenvalue(dim: usize, apply: impl FnMut(&[f64], &mut [f64])) -> f64 {
    largest_eigenvalue_within(TOL, dim, apply)
}

/// [`largest_eigenvalue`] to the relative error `tol`, such as a step size can do with.
pub fn largest_eigenvalue_within(
    tol: f64,
    dim: usize,
    mut apply: impl FnMut(&[f64], &mut [f64]),
) -> f64 {
    // A patterned start, such as all ones, is orthogonal to the answer on patterned data.
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut next: Vec<f64> = (0..dim).map(|_| rng.random_range(-1.0..1.0)).collect();
    let (mut current, mut previous) = (vec![0.0; dim], vec![0.0; dim]);
    let (mut diagonal, mut couplings) = (Vec::new(), Vec::new());
    let (mut length, mut size) = (norm(&next), 0f64);
    loop {
        std::mem::swap(&mut previous, &mut current);
        current.iter_mut().zip(&next).for_each(|(current, next)| *current = next / length);
        apply(&current, &mut next);
        add_scaled(&mut next, -length, &previous);
        let quotient = dot(&next, &current);
        add_scaled(&mut next, -quotient, &current);
        (length, size) = (norm(&next), size.max(quotient));
        diagonal.push(quotient);
        couplings.push(length);

        let is_last = !(length > TOL * size) || diagonal.len() == MAX_STEPS;
        if is_last || diagonal.len() % STEPS_PER_TEST == 0 {
            let (value, error) = top_ritz_pair(&diagonal, &couplings);
            if is_last || error <= tol * value {
                return value + error;
            }
        }
    }
}

/// The tridiagonal matrix's largest eigenvalue, and its distance bound to one of the operator's.
fn top_ritz_pair(diagonal: &[f64], couplings: &[f64]) -> (f64, f64) {
    let (len, last) = (diagonal.len(), diagonal.len() - 1);
    let lower = Mat::from_fn(len, len, |i, j| match i.checked_sub(j) {
        Some(0) => diagonal[j],
        Some(1) => couplings[j],
        _ => 0.0,
    });
    eigen(lower.as_ref()).map_or((f64::NAN, f64::NAN), |(values, vectors)| {
        (values[last], couplings[last] * vectors[(last, last)].abs())
    })
}
