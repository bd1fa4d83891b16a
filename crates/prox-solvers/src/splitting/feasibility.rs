//! A search for a point that meets all constraints, or a proof that none is within reach.
//!
//! It minimises `φ(x) = ½ Σ dist(Lx, dom h)² / ‖L‖²` by accelerated gradient steps. That is convex, so where
//! its gradient is `G`, no zero of it is nearer than `φ / ‖G‖`.

use prox_core::vector::{add_scaled, difference, dot, norm, norm_linf};
use prox_core::{rough_column_norms, rough_row_norms};

use super::composite::Composite;
use crate::certificate::ROUNDING;
use crate::results::{Result, SolveError};

/// The constraints count as infeasible if any point that meets them is this many times further away than
/// each of them alone is, and so many times longer than `x`.
const FURTHER: f64 = 1e8;
const LONGER: f64 = 1e3;

pub struct Search {
    x: Vec<f64>,
    ahead: Vec<f64>,
    /// The steps since the momentum was last dropped.
    age: f64,
    has_found: bool,
    /// [`FURTHER`], times the most that a short row or column could account for.
    further: f64,
}

impl Search {
    pub fn new(problem: &Composite<'_>, x: &[f64]) -> Self {
        let spread = |norms: Vec<f64>| {
            norm_linf(&norms)
                / norms.iter().copied().filter(|&it| it > 0.0).fold(f64::MAX, f64::min)
        };
        let operators = problem.terms.iter().filter_map(|term| term.operator);
        let spreads =
            operators.map(|it| spread(rough_row_norms(it)).max(spread(rough_column_norms(it))));
        let further = FURTHER * spreads.fold(1.0, f64::max);
        Self { x: x.to_vec(), ahead: x.to_vec(), age: 0.0, has_found: false, further }
    }

    /// One step. It fails once it has the proof.
    pub fn step(&mut self, problem: &Composite<'_>) -> Result<()> {
        if self.has_found {
            return Ok(());
        }
        let (mut gradient, mut squares) = (vec![0.0; self.x.len()], 0.0);
        for term in &problem.terms {
            let image = term.image(&self.ahead);
            let mut nearest = image.clone();
            term.penalty.prox(&mut nearest, 0.0);
            let (excess, weight) = (difference(&image, &nearest), term.norm().powi(-2));
            squares += weight * dot(&excess, &excess);
            add_scaled(&mut gradient, weight, &term.adjoint_image(&excess));
        }
        let (distance, length) = (squares.sqrt(), norm(&self.ahead));
        self.has_found = distance <= ROUNDING * length;
        if !self.has_found
            && squares / 2.0 > norm(&gradient) * (self.further * distance + LONGER * length)
        {
            return Err(SolveError::Infeasible { distance });
        }
        add_scaled(&mut self.ahead, -(problem.terms.len() as f64).recip(), &gradient);
        let moved = difference(&self.ahead, &self.x);
        self.age = if dot(&gradient, &moved) > 0.0 { 0.0 } else { self.age + 1.0 };
        self.x.copy_from_slice(&self.ahead);
        add_scaled(&mut self.ahead, self.age / (self.age + 3.0), &moved);
        Ok(())
    }
}
