//! Hintermüller, Ito and Kunisch 2002, *The primal-dual active set strategy as a semismooth Newton method*. It is
//! exact once it has the signs of `Dβ`, but finds them only from near by.

use prox_core::vector::{add_scaled, is_zero, norm_l1, norm_linf};
use prox_core::{LinearOperator, SparseOperator};

use super::barrier;
use super::system::{Model, System};
use crate::certificate::resolved;
use crate::results::{Reason, Result};

/// After more guesses than this, the barrier method is faster.
const MAX_GUESSES: usize = 8;
/// The residual to which each guess is solved.
const ACCURACY: f64 = 1e-12;
/// The barrier method goes at least so far, so that it tells small entries of `Dβ` from zeros.
const MAX_BARRIER_TOL: f64 = 1e-9;

#[derive(Clone)]
pub struct Iterate {
    pub beta: Vec<f64>,
    /// `u`, with `|u| ≤ λ` and `∇f + Dᵀu = 0` at the minimiser.
    pub dual: Vec<f64>,
    /// Of `Dβ`. A row with the sign 0 is held at zero, and any other has `u = λ · sign`.
    pub signs: Vec<f64>,
    /// Unless it is the barrier method's, for which that holds only in the limit.
    pub is_exact: bool,
}

impl Iterate {
    pub fn at(matrix: &SparseOperator, beta: Vec<f64>) -> Self {
        let signs = resolved(matrix, &beta)
            .iter()
            .map(|&z| if z == 0.0 { 0.0 } else { z.signum() })
            .collect();
        Self { beta, dual: vec![0.0; matrix.n_outputs()], signs, is_exact: true }
    }

    /// Factorises for its signs.
    pub fn hold(&self, system: &mut System<'_>) -> Result<(), Reason> {
        system.factorise(
            self.signs.iter().map(|&sign| if sign == 0.0 { 0.0 } else { f64::INFINITY }).collect(),
        )
    }

    /// The Newton step for the loss's `gradient`, and whether it could be solved for.
    pub fn step(
        &self,
        system: &mut System<'_>,
        gradient: &[f64],
        magnitude: f64,
    ) -> (Vec<f64>, Vec<f64>, bool) {
        let adjoint = system.matrix.adjoint_image(&self.dual);
        let top = Vec::from_iter(gradient.iter().zip(adjoint).map(|(slope, term)| -slope - term));
        let bottom = Vec::from_iter(
            system.matrix.image(&self.beta).iter().map(|z| if self.is_exact { -z } else { 0.0 }),
        );
        system.measure(&self.beta, &self.dual, magnitude);
        system.solve(&top, &bottom, ACCURACY)
    }

    /// Takes that step.
    pub fn advance(&mut self, system: &mut System<'_>, gradient: &[f64], magnitude: f64) -> bool {
        let (of_beta, of_dual, is_solved) = self.step(system, gradient, magnitude);
        add_scaled(&mut self.beta, 1.0, &of_beta);
        add_scaled(&mut self.dual, 1.0, &of_dual);
        is_solved
    }

    /// Makes exact the zeros, and the equal pairs, that its held rows ask for.
    pub fn snapped(mut self, matrix: &SparseOperator) -> Self {
        // A forest of the coefficients, in which one more stands for zero.
        let zero = self.beta.len();
        let mut parents = Vec::from_iter(0..=zero);
        let root = |parents: &mut [usize], mut j: usize| {
            while parents[j] != j {
                (parents[j], j) = (parents[parents[j]], parents[j]);
            }
            j
        };
        for (row, _) in matrix.rows().zip(&self.signs).filter(|row| self.is_exact && *row.1 == 0.0)
        {
            let ends = match *row {
                [(j, _)] => [j, zero],
                [(j, a), (k, b)] if a == -b => [j, k],
                _ => continue,
            };
            let [a, b] = ends.map(|j| root(&mut parents, j));
            parents[a.min(b)] = a.max(b);
        }
        self.beta = (0..zero)
            .map(|j| self.beta.get(root(&mut parents, j)).copied().unwrap_or(0.0))
            .collect();
        self
    }
}

/// Minimises the `model` plus `λ‖Dβ‖₁` to a relative gap of `tol`. The system is left factorised for the result.
pub fn minimise(
    system: &mut System<'_>,
    model: &Model<'_>,
    start: Iterate,
    lambda: f64,
    tol: f64,
    may_step: &mut dyn FnMut() -> Result<(), Reason>,
) -> Result<Iterate, Reason> {
    // Zero has no pattern to offer, and holding every row is the hardest system of all.
    if !is_zero(&start.beta)
        && let Some(found) =
            guess(system, model, start, lambda, tol.min(MAX_BARRIER_TOL), may_step)?
    {
        return Ok(found);
    }
    let [beta, dual, signs] =
        barrier::minimise(system, model, lambda, tol.min(MAX_BARRIER_TOL), may_step)?;
    let (interior, scaling) =
        (Iterate { beta, dual, signs, is_exact: false }, system.scaling().to_vec());
    match guess(system, model, interior.clone(), lambda, tol, may_step)? {
        Some(found) => Ok(found),
        None => system.factorise(scaling).map(|()| interior),
    }
}

fn guess(
    system: &mut System<'_>,
    model: &Model<'_>,
    mut at: Iterate,
    lambda: f64,
    tol: f64,
    may_step: &mut dyn FnMut() -> Result<(), Reason>,
) -> Result<Option<Iterate>, Reason> {
    let mut fewest = usize::MAX / 4;
    at.is_exact = true;
    for _ in 0..MAX_GUESSES {
        may_step()?;
        at.hold(system)?;
        for (dual, &sign) in at.dual.iter_mut().zip(&at.signs) {
            *dual = if sign == 0.0 { dual.clamp(-lambda, lambda) } else { sign * lambda };
        }
        let gradient = system.at(model, &at.beta).1;
        if !at.advance(system, &gradient, model.magnitude) {
            break;
        }
        let image = resolved(system.matrix, &at.beta);
        let penalty = lambda * norm_l1(&image);
        let (objective, excess) =
            (system.at(model, &at.beta).0 + penalty, (norm_linf(&at.dual) / lambda - 1.0).max(0.0));
        let against: f64 = image.iter().zip(&at.signs).map(|(z, sign)| (-sign * z).max(0.0)).sum();
        if 2.0 * lambda * against + excess * (penalty + excess * objective) <= tol * objective.abs()
        {
            return Ok(Some(at));
        }
        let mut n_changed = 0;
        for ((sign, dual), z) in at.signs.iter_mut().zip(&at.dual).zip(image) {
            if *sign * z < 0.0 || (*sign == 0.0 && dual.abs() > lambda) {
                (*sign, n_changed) = (dual.signum() - *sign, n_changed + 1);
            }
        }
        if n_changed == 0 || n_changed > 2 * fewest {
            break;
        }
        fewest = fewest.min(n_changed);
    }
    Ok(None)
}
