//! Minimises a loss over its unpenalised columns, to rounding. A dual point must be orthogonal to
//! them, so every solver does this before a check.

mod damped_newton;
mod pseudo_inverse;

use std::rc::Rc;

use crate::certificate::Certifier;
use crate::results::Result;
pub use damped_newton::{ARMIJO_FRACTION, DampedNewton};
pub use pseudo_inverse::{MAX_FREE, PseudoInverse};

/// An old Hessian serves within this fraction of the loss from the minimum, where it hardly changes,
/// as long as each decrement is below `OLD_HESSIAN_RATE` times the last.
const MAX_OLD_DECREMENT: f64 = 1e-6;
const OLD_HESSIAN_RATE: f64 = 1e-3;
/// The same rate, where a new one costs many steps.
const COSTLY_HESSIAN_RATE: f64 = 0.1;
/// It also serves for steps that gain under this fraction of the loss, which only chase rounding errors.
const NOISE_DECREMENT: f64 = 1e-20;

/// A loss at some points, as a function of its unpenalised columns. The points share each pass over
/// the data, and their vectors stand one after another.
pub trait FreeLoss {
    fn certifier(&self) -> &Certifier;

    fn values(&self) -> &[f64];

    fn gradients(&self, out: &mut [f64]) -> Result<()>;

    /// The Hessian at one point. That for its first step may be an old one.
    fn factorise(&mut self, point: usize, is_first: bool) -> Rc<PseudoInverse>;

    fn shift(&mut self, steps: &[f64]) -> Result<()>;

    /// Whether the loss falls for ever along `step`.
    fn recedes(&self, point: usize, step: &[f64]) -> Result<bool>;

    /// Whether a new Hessian costs less than the step that it may save.
    fn has_hessian_at_hand(&self) -> bool {
        false
    }

    /// Whether it costs many.
    fn is_hessian_costly(&self) -> bool {
        false
    }

    /// Lets a loss whose every move is costly decline a step that could only chase rounding errors.
    fn is_worth_a_move(&self, _point: usize, _gradient: &[f64], _step: &[f64]) -> bool {
        true
    }
}

/// Returns a bound on what each point could still gain, and their gradients. There must be `columns`.
pub fn minimise(loss: &mut dyn FreeLoss, columns: &[usize]) -> Result<(Vec<f64>, Vec<f64>)> {
    let (count, len) = (loss.values().len(), columns.len());
    let start = |_| (DampedNewton::new(loss.certifier().null_loss), None::<Rc<PseudoInverse>>);
    let mut points: Vec<_> = (0..count).map(start).collect();
    let (mut gradients, mut steps) = (vec![0.0; count * len], vec![0.0; count * len]);
    let rate = if loss.is_hessian_costly() { COSTLY_HESSIAN_RATE } else { OLD_HESSIAN_RATE };
    loop {
        loss.gradients(&mut gradients)?;
        let mut goes_on = false;
        for (point, (newton, inverse)) in points.iter_mut().enumerate() {
            let (value, gradient) = (loss.values()[point], &gradients[point * len..][..len]);
            let limit = (MAX_OLD_DECREMENT * value).min(rate * newton.decrement);
            let limit = limit.max(NOISE_DECREMENT * value);
            goes_on |= newton.next(value, &mut steps[point * len..][..len], |step| {
                let old = inverse.as_ref().filter(|_| !loss.has_hessian_at_hand());
                let by_old = old.map(|old| old.step(gradient, step));
                let decrement = by_old.filter(|&found| found <= limit).unwrap_or_else(|| {
                    inverse.insert(loss.factorise(point, by_old.is_none())).step(gradient, step)
                });
                (decrement, loss.is_worth_a_move(point, gradient, step))
            });
            let recedes = |step: &[f64]| loss.recedes(point, step);
            newton.check_bounded(columns, &loss.certifier().norms, recedes)?;
        }
        if !goes_on {
            return Ok((points.iter().map(|(newton, _)| newton.excess).collect(), gradients));
        }
        loss.shift(&steps)?;
    }
}
