//! Hintermüller, Ito and Kunisch 2002, *The primal-dual active set strategy as a semismooth Newton method*. It is
//! exact once it has the signs of `Dβ`, but finds them only from near by.

use prox_core::vector::{add_scaled, is_zero, norm, norm_l1, norm_linf, times};

use super::barrier;
use super::iterate::Iterate;
use super::system::Model;
use crate::certificate::{EPSILON, resolved};
use crate::results::{Reason, Result};

/// After more guesses than this, the barrier method is faster.
const MAX_GUESSES: usize = 8;
/// The barrier method goes at least so far, so that it tells small entries of `Dβ` from zeros.
const MAX_BARRIER_TOL: f64 = 1e-9;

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
