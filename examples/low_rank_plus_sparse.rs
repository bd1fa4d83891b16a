//! Splits a matrix into a part of low rank and a few gross errors: Candès, Li, Ma and Wright 2011,
//! *Robust principal component analysis?*

use proximal::penalties::vector::{distance, dot, norm};
use proximal::penalties::{NuclearNorm, Translated};
use proximal::prelude::*;
use proximal_examples::{Result, noise};

/// A `2·width × width` matrix of low rank, column by column; and the same with one entry in twenty spoiled.
pub fn matrices(width: usize) -> [Vec<f64>; 2] {
    let (height, rank) = (2 * width, width.div_ceil(20));
    let draws = noise((height + width) * rank + height * width);
    let factor = |k: usize| &draws[k * rank..][..rank];
    let truth = Vec::from_iter(
        (0..height * width).map(|t| dot(factor(t % height), factor(height + t / height))),
    );
    let spoiled = truth.iter().zip(draws.iter().rev());
    let seen = spoiled
        .map(|(entry, draw)| entry + if draw.abs() > 1.96 { 5.0 * draw } else { 0.0 })
        .collect();
    [truth, seen]
}

/// Minimises `‖L‖* + ‖seen − L‖₁ / √height`.
pub fn solve(solver: Admm, width: usize, seen: &[f64]) -> Result<Solution> {
    let rank = NuclearNorm::new(1.0, 2 * width, width)?;
    let errors =
        Translated::new(NormL1::new((2.0 * width as f64).sqrt().recip(), seen.len())?, seen)?;
    Ok(solver.solve(&Composite::new(seen.len()).penalty(&rank).penalty(&errors))?)
}

fn main() -> Result<()> {
    let [truth, seen] = matrices(30);
    let found = solve(Admm::default(), 30, &seen)?;
    let [before, after] =
        [&seen, &found.coefficients].map(|it| distance(it, &truth) / norm(&truth));
    println!("relative error {before:.1e} before and {after:.1e} after\n{}", found.report);
    Ok(())
}
