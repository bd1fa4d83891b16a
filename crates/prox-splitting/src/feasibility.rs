//! A search for a point that meets all constraints, or a proof that none is within reach.
//!
//! It minimises `φ(x) = ½ Σ dist(Lx, dom h)² / ‖L‖²` by accelerated gradient steps. That is convex, so where
//! its gradient is `G`, no zero of it is nearer than `φ / ‖G‖`. `G` must also be down to rounding error, since
//! constraints that are nearly parallel meet far away.

use prox_core::vector::{self, add_scaled, difference, dot, norm, norm_linf};
use prox_core::{FnOperator, rough_column_norms, rough_row_norms};
use prox_solvers::SolveError;
use prox_solvers::certificate::{ROUNDING, projection};

use crate::Result;
use crate::composite::{Composite, Term};

/// The constraints count as infeasible if every point that meets all of them is this many times further from `x` than
/// the nearest point that meets just one.
const DISTANCE_RATIO: f64 = 1e8;
/// That distance must also be this many times the norm of `x`.
const LENGTH_RATIO: f64 = 1e3;

pub struct FeasibilitySearch {
    start: Vec<f64>,
    /// For each term, the size of what each entry of `Lx` sums up at the start.
    row_sizes: Vec<Vec<f64>>,
    x: Vec<f64>,
    ahead: Vec<f64>,
    /// The steps since the momentum was last dropped.
    age: f64,
    has_found: bool,
    /// [`DISTANCE_RATIO`], times the most that a short row or column could account for.
    distance_ratio: f64,
}

impl FeasibilitySearch {
    pub fn new(problem: &Composite<'_>, x: &[f64]) -> Self {
        let spread = |norms: Vec<f64>| {
            norm_linf(&norms)
                / norms.iter().copied().filter(|&norm| norm > 0.0).fold(f64::MAX, f64::min)
        };
        let operators = problem.terms.iter().filter_map(|term| term.operator);
        let spreads = operators.map(|operator| {
            spread(rough_row_norms(operator)).max(spread(rough_column_norms(operator)))
        });
        let distance_ratio = DISTANCE_RATIO * spreads.fold(1.0, f64::max);
        let row_sizes = problem.terms.iter().map(|term| row_sizes(term, x)).collect();
        let [start, x, ahead] = [(); 3].map(|()| x.to_vec());
        Self { start, row_sizes, x, ahead, age: 0.0, has_found: false, distance_ratio }
    }

    /// One step. It fails once it has the proof.
    pub fn step(&mut self, problem: &Composite<'_>) -> Result<()> {
        if self.has_found {
            return Ok(());
        }
        let (mut gradient, mut squares, mut sizes) = (vec![0.0; self.x.len()], 0.0, 0.0);
        let gone = vector::distance(&self.ahead, &self.start);
        for (term, terms) in problem.terms.iter().zip(&self.row_sizes) {
            let image = term.image(&self.ahead);
            // Within the domain, a prox could only add rounding errors, which would pass for a constraint.
            if term.penalty.value(&image) < f64::INFINITY {
                continue;
            }
            let excess = difference(&image, &projection(term.penalty, &image));
            let weight = term.norm().powi(-2);
            squares += weight * dot(&excess, &excess);
            let own: f64 = excess.iter().zip(terms).map(|(excess, size)| excess.abs() * size).sum();
            sizes += weight * own + norm(&excess) / term.norm() * gone;
            add_scaled(&mut gradient, weight, &term.adjoint_image(&excess));
        }
        // The length of `x`, without the entries that no broken constraint involves.
        let (distance, length) = (squares.sqrt(), sizes / squares.sqrt());
        self.has_found = !squares.is_normal() || distance <= ROUNDING * length;
        let slope = norm(&gradient);
        if !self.has_found
            && slope <= ROUNDING * (distance + length)
            && squares / 2.0 > slope * (self.distance_ratio * distance + LENGTH_RATIO * length)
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

/// About the row norms of `L · diag(x)`.
fn row_sizes(term: &Term<'_>, x: &[f64]) -> Vec<f64> {
    let apply = |factors: &[f64], out: &mut [f64]| {
        term.apply(&Vec::from_iter(factors.iter().zip(x).map(|(factor, x)| factor * x)), out);
    };
    rough_row_norms(&FnOperator::new(term.len, x.len(), apply, |_, _| {}))
}
