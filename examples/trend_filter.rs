//! Fits a broken line to a series: Kim, Koh, Boyd and Gorinevsky 2009, *ℓ1 trend filtering*.

use proximal::linear::Differences;
use proximal::penalties::vector::distance;
use proximal::prelude::*;
use proximal::solvers::{GeneralizedLasso, InteriorPoint};
use proximal_examples::{Result, noise};

/// A line that bends at random every 100 points, and the same with noise.
pub fn series(len: usize) -> [Vec<f64>; 2] {
    let draws = noise(2 * len);
    let level = |level: &mut f64, i: usize| {
        *level += 0.05 * draws[len + i / 100];
        Some(*level)
    };
    let truth = Vec::from_iter((0..len).scan(0.0, level));
    let seen = truth.iter().zip(&draws).map(|(truth, draw)| truth + draw).collect();
    [truth, seen]
}

/// Minimises `½‖seen − β‖² + 200 Σ |βᵢ₋₁ − 2βᵢ + βᵢ₊₁|`.
pub fn solve(solver: InteriorPoint, len: usize, seen: &[f64]) -> Result<Solution> {
    let (places, ones) = (Vec::from_iter(0..=len), vec![1.0; len]);
    let identity = SparseMatrix::from_csc(len, len, &places, &places[..len], &ones)?;
    let bends = GeneralizedLasso::new(200.0, Differences::line(len, 2)?)?;
    Ok(solver.solve(&LeastSquaresLoss::new(&identity, seen)?, &bends)?)
}

fn main() -> Result<()> {
    let [truth, seen] = series(500);
    let found = solve(InteriorPoint::default(), 500, &seen)?;
    let bends = found.coefficients.windows(3).enumerate();
    let bends =
        bends.filter(|(_, it)| (it[0] - 2.0 * it[1] + it[2]).abs() > 1e-9).map(|(i, _)| i + 1);
    let [before, after] = [&seen, &found.coefficients].map(|it| distance(it, &truth));
    println!("bends at {:?}", Vec::from_iter(bends));
    println!("error {before:.1} before and {after:.1} after\n{}", found.report);
    Ok(())
}
