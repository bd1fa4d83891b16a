//! The products of the quadratic model's Hessian with a move, and the choice of how to get them.

mod coupled;
mod strategy;
#[cfg(test)]
mod tests;
mod updates;

use prox_design::Rounding;
use prox_losses::Curvature;

use crate::driver::Engine;
pub use coupled::Coupled;
pub use strategy::{Shape, Strategy, Tuning};
use updates::{GramUpdates, ResidualUpdates};
pub use updates::{Slot, Updates};

/// Down to this tolerance, copies in 16 bits need no more exact gradients than those in `f32`.
const MIN_COARSE_TOL: f64 = 1e-5;

/// Those of the strategy's engine, for residuals of about this `unit`.
pub fn updates<'a>(
    strategy: &Strategy,
    curvature: &Curvature<'a>,
    unit: f64,
    tol: f64,
) -> Box<dyn Updates + 'a> {
    let rounding = || Rounding::new(strategy.budget_bytes, unit).coarse(tol >= MIN_COARSE_TOL);
    match strategy.engine() {
        Engine::Gram => Box::new(GramUpdates::default()),
        Engine::ResidualF32 => Box::new(ResidualUpdates::new(curvature, Some(rounding()))),
        Engine::ResidualF64 => Box::new(ResidualUpdates::new(curvature, None)),
    }
}
