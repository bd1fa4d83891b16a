//! Related to Narkiss and Zibulevsky (2005), *Sequential subspace optimization method for large-scale
//! unconstrained problems*. Here one Newton step searches the subspace, and the objective is not smooth.

// The small dense solve reads best with indices.
#![allow(clippy::needless_range_loop)]

use prox_core::BlockPenalty;
use prox_core::vector::{add_scaled, dot};

use super::inner_solver::InnerSolver;
use super::model::QuadraticModel;
use super::point::{ModelPoint, difference};

/// How many moves span the search, the latest sweep included.
const DEPTH: usize = 4;
/// The most rounding error that a step may bring in, as a fraction of the latest sweep.
const MAX_ERROR: f64 = 0.03;
/// A step that fails, usually where a block reaches zero, is tried once more at this fraction of its length.
const RETRY_LENGTH: f64 = 0.3;
/// A move that adds less than this fraction of its own curvature to the others' is left out.
const MIN_PIVOT: f64 = 1e-8;

/// After each sweep, minimises the objective over the span of the last few moves.
///
/// The loss is quadratic there, and known from the changes that the moves make. The penalty's curvature is read
/// from how its subgradient changed along them. So it costs no pass over `X`, asks nothing more of
/// a penalty, and, unlike Anderson's method, does not need the sweeps to share one order.
#[derive(Default)]
pub struct Extrapolation {
    /// Where the latest sweep began, if the subgradient there is known.
    start: ModelPoint,
    has_start: bool,
    /// The newest first.
    moves: [ModelPoint; DEPTH],
    n_moves: usize,
    /// How far rounding may have put each move's change from its `β`.
    errors: [f64; DEPTH],
}

impl Extrapolation {
    /// Forgets all moves and makes room for points like `like`, so that nothing allocates later.
    pub fn reset(&mut self, like: &ModelPoint) {
        self.moves.iter_mut().chain([&mut self.start]).for_each(|point| point.copy_from(like));
        (self.has_start, self.n_moves) = (false, 0);
    }

    /// Follows a sweep of length `swept`, whose rounding error is `noise`.
    #[inline(always)]
    pub fn improve(
        &mut self,
        model: &mut QuadraticModel<'_>,
        inner: &mut dyn InnerSolver,
        penalty: &dyn BlockPenalty,
        swept: f64,
        noise: f64,
    ) {
        if std::mem::replace(&mut self.has_start, true) {
            self.moves.rotate_right(1);
            self.errors.rotate_right(1);
            self.errors[0] = noise;
            self.n_moves = DEPTH.min(self.n_moves + 1);
            difference(model.current.all(), self.start.all(), self.moves[0].all_mut());
            // The penalty is not smooth at a zero block, which no quadratic describes.
            self.moves[..self.n_moves].iter_mut().for_each(|step| model.zero_where_zero(step));
            let weights = self.newton_weights(model);
            let error: f64 =
                weights.iter().zip(self.errors).map(|(weight, error)| weight.abs() * error).sum();
            // Left alone, the search would find its way into these errors and magnify them.
            if !(error <= MAX_ERROR * swept) {
                self.n_moves = 0;
            } else {
                for length in [1.0, RETRY_LENGTH] {
                    model.trial.copy_from(&model.current);
                    for (step, weight) in self.moves[..self.n_moves].iter().zip(weights) {
                        add_scaled(model.trial.all_mut(), length * weight, step.all());
                    }
                    if inner.try_trial(model, penalty) {
                        difference(model.current.all(), self.start.all(), self.moves[0].all_mut());
                        self.errors[0] = noise + error;
                        break;
                    }
                }
            }
        }
        self.start.copy_from(&model.current);
    }

    #[inline(always)]
    fn newton_weights(&self, model: &QuadraticModel<'_>) -> [f64; DEPTH] {
        let (moves, at) = (&self.moves[..self.n_moves], &model.current);
        let (mut hessian, mut descent) = ([[0.0; DEPTH]; DEPTH], [0.0; DEPTH]);
        for (i, a) in moves.iter().enumerate() {
            let with_loss = |b: &ModelPoint| model.inner(a.beta(), a.change(), b.change());
            descent[i] = -(dot(a.beta(), &model.expansion.gradient)
                + dot(a.beta(), at.slope())
                + with_loss(at));
            hessian[i][i] = with_loss(a) + dot(a.beta(), a.slope()).max(0.0);
            for (j, b) in moves[..i].iter().enumerate() {
                hessian[i][j] =
                    with_loss(b) + (dot(a.beta(), b.slope()) + dot(b.beta(), a.slope())) / 2.0;
            }
        }
        solve(hessian, descent)
    }
}

/// Solves a symmetric system given by its lower triangle. An unknown whose direction adds no
/// curvature to those before it is left at zero.
fn solve(mut a: [[f64; DEPTH]; DEPTH], mut b: [f64; DEPTH]) -> [f64; DEPTH] {
    let diagonal: [f64; DEPTH] = std::array::from_fn(|i| a[i][i]);
    let mut inverses = [0.0; DEPTH];
    for j in 0..DEPTH {
        if a[j][j] > MIN_PIVOT * diagonal[j].max(f64::MIN_POSITIVE) {
            inverses[j] = 1.0 / a[j][j];
        }
        for i in j + 1..DEPTH {
            let factor = a[i][j] * inverses[j];
            b[i] -= factor * b[j];
            (j + 1..=i).for_each(|l| a[i][l] -= factor * a[l][j]);
        }
    }
    for j in (0..DEPTH).rev() {
        b[j] = (b[j] - (j + 1..DEPTH).map(|i| a[i][j] * b[i]).sum::<f64>()) * inverses[j];
    }
    b
}
