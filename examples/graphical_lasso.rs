//! A sparse inverse covariance, as a sum of two terms from the catalogue and by the solver that is made for it.

use proximal::penalties::{LogDet, Tilted, vector::dot};
use proximal::prelude::*;
use proximal::solvers::GraphicalLasso;
use proximal_examples::{Result, noise};

/// The sample covariance of `len` variables, each of which depends on the one before.
pub fn covariance(len: usize) -> Vec<f64> {
    let n_rows = 2 * len + 100;
    let mut draws = noise(len * n_rows);
    (n_rows..draws.len()).for_each(|t| draws[t] = 0.6 * draws[t - n_rows] + 0.8 * draws[t]);
    let variable = |j: usize| &draws[j * n_rows..][..n_rows];
    (0..len * len).map(|t| dot(variable(t % len), variable(t / len)) / n_rows as f64).collect()
}

/// Minimises `⟨S, Θ⟩ − ln det Θ + 0.1 Σ |Θᵢⱼ|`, where the sum leaves out the diagonal.
pub fn solve(solver: GraphicalLasso, covariance: &[f64]) -> Result<Solution> {
    Ok(solver.solve(covariance, 0.1)?)
}

/// The same in a form that takes any other penalty, or more of them.
pub fn solve_as_a_sum(solver: Admm, len: usize, covariance: &[f64]) -> Result<Solution> {
    let is_off_diagonal = Vec::from_iter((0..len * len).map(|t| f64::from(t % len != t / len)));
    let edges = NormL1::new(0.1, len * len)?.with_weights(is_off_diagonal)?;
    let likelihood = Tilted::new(LogDet::new(1.0, len)?, covariance)?;
    // The first penalty's prox gives the result, so that has exact zeros.
    Ok(solver.solve(&Composite::new(len * len).penalty(&edges).penalty(&likelihood))?)
}

fn main() -> Result<()> {
    let found = solve(GraphicalLasso::default(), &covariance(12))?;
    for row in found.coefficients.chunks(12) {
        println!(
            "{}",
            String::from_iter(row.iter().map(|&entry| if entry == 0.0 { " ." } else { " #" }))
        );
    }
    println!("{}\n{}", found.report, solve_as_a_sum(Admm::default(), 12, &covariance(12))?.report);
    Ok(())
}
