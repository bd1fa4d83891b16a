//! Hintermüller, Ito and Kunisch 2002, *The primal-dual active set strategy as a semismooth Newton method*. It is
//! exact once it has the signs of `Dβ`, but finds them only from near by.

use prox_core::vector::{add_scaled, is_zero, norm, norm_l1, norm_linf, times};
use prox_core::{LinearOperator, SparseOperator};

use super::barrier;
use super::system::{Model, System};
use crate::certificate::{EPSILON, resolved};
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
        let sign = |&z: &f64| if z == 0.0 { 0.0 } else { z.signum() };
        let signs = resolved(matrix, &beta).iter().map(sign).collect();
        Self { beta, dual: vec![0.0; matrix.n_outputs()], signs, is_exact: true }
    }

    /// Factorises for its signs.
    pub fn hold(&self, system: &mut System<'_>) -> Result<(), Reason> {
        let scaling = |&sign: &f64| if sign == 0.0 { 0.0 } else { f64::INFINITY };
        system.factorise(self.signs.iter().map(scaling).collect())
    }

    /// Takes the Newton step for the loss's `gradient` in `u`. Returns that in `β`, and whether it could be solved for.
    pub fn step(
        &mut self,
        system: &mut System<'_>,
        gradient: &[f64],
        magnitude: f64,
    ) -> (Vec<f64>, bool) {
        let adjoint = system.matrix.adjoint_image(&self.dual);
        let top = Vec::from_iter(gradient.iter().zip(adjoint).map(|(slope, term)| -slope - term));
        let mut bottom = system.matrix.image(&self.beta);
        bottom.iter_mut().for_each(|z| *z = if self.is_exact { -*z } else { 0.0 });
        system.measure(&self.beta, &self.dual, magnitude);
        let (of_beta, of_dual, is_solved) = system.solve(&top, &bottom, ACCURACY);
        add_scaled(&mut self.dual, 1.0, &of_dual);
        (of_beta, is_solved)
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
        let value = |j| self.beta.get(root(&mut parents, j)).copied().unwrap_or(0.0);
        self.beta = (0..zero).map(value).collect();
        self
    }
}

/// Minimises the `model` to a relative gap of `tol`. The system is left factorised for the result.
pub fn minimise(model: &mut Model<'_, '_>, start: Iterate, tol: f64) -> Result<Iterate, Reason> {
    let tight_tol = tol.min(MAX_BARRIER_TOL);
    // Zero has no pattern to offer, and holding every row is the hardest system of all.
    if !is_zero(&start.beta)
        && let Some(found) = guess(model, start, tight_tol)?
    {
        return Ok(found);
    }
    let (interior, scaling) = (barrier::minimise(model, tight_tol)?, model.system.scaling.clone());
    match guess(model, interior.clone(), tol)? {
        Some(found) => Ok(found),
        None => model.system.factorise(scaling).map(|()| interior),
    }
}

fn guess(model: &mut Model<'_, '_>, mut at: Iterate, tol: f64) -> Result<Option<Iterate>, Reason> {
    let (lambda, mut fewest) = (model.lambda, usize::MAX / 4);
    at.is_exact = true;
    for _ in 0..MAX_GUESSES {
        (model.may_step)()?;
        at.hold(model.system)?;
        for (dual, &sign) in at.dual.iter_mut().zip(&at.signs) {
            *dual = if sign == 0.0 { dual.clamp(-lambda, lambda) } else { sign * lambda };
        }
        let gradient = model.evaluate(&at.beta).1;
        let (step, is_solved) = at.step(model.system, &gradient, model.at.magnitude);
        // Signs that leave the system singular give a step so long that the model has no digits at its end.
        let length = norm(&times(&step, &model.system.hessian.norms));
        if !is_solved || EPSILON.sqrt() * length > model.at.magnitude {
            break;
        }
        add_scaled(&mut at.beta, 1.0, &step);
        let image = resolved(model.system.matrix, &at.beta);
        let penalty = lambda * norm_l1(&image);
        let objective = model.evaluate(&at.beta).0 + penalty;
        let excess = (norm_linf(&at.dual) / lambda - 1.0).max(0.0);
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
