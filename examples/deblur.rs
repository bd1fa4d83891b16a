//! Deblurs an image by total variation, with every pixel in `[0, 1]`. No matrix is formed.

use proximal::linear::{Differences, FnOperator};
use proximal::penalties::{Bounds, NormL21};
use proximal::vector::{add_scaled, distance};
use proximal::{losses::SquaredError, prelude::*};
use proximal_examples::{Result, noise};

/// Spreads each pixel over 5 × 5, with black beyond the edges. It is its own adjoint.
fn blur(side: usize, image: &[f64], out: &mut [f64]) {
    let mut column = vec![0.0; side + 4];
    for (i, out) in out.chunks_mut(side).enumerate() {
        column.fill(0.0);
        for row in i.saturating_sub(2)..side.min(i + 3) {
            let weight = [1.0, 4.0, 6.0, 4.0, 1.0][row + 2 - i] / 256.0;
            add_scaled(&mut column[2..side + 2], weight, &image[row * side..][..side]);
        }
        for (out, near) in out.iter_mut().zip(column.windows(5)) {
            *out = near[0] + near[4] + 4.0 * (near[1] + near[3]) + 6.0 * near[2];
        }
    }
}

/// A disc and a bar over a ramp; and the same, blurred and with noise.
pub fn scene(side: usize) -> [Vec<f64>; 2] {
    let shade = |x: f64, y: f64| match () {
        () if (x - 0.35).hypot(y - 0.4) < 0.2 => 1.0,
        () if (0.6..0.8).contains(&x) && y > 0.2 => 0.0,
        () => 0.2 + 0.5 * y,
    };
    let at = |k: usize| k as f64 / side as f64;
    let truth = Vec::from_iter((0..side * side).map(|k| shade(at(k % side), at(k / side))));
    let mut seen = truth.clone();
    blur(side, &truth, &mut seen);
    add_scaled(&mut seen, 0.02, &noise(side * side));
    [truth, seen]
}

/// Minimises `½‖blur(x) − seen‖² + 0.01 Σ ‖∇x‖`.
pub fn solve(solver: Pd3o, side: usize, seen: &[f64]) -> Result<Solution> {
    let len = side * side;
    let spread = |image: &[f64], out: &mut [f64]| blur(side, image, out);
    let error = SquaredError::new(FnOperator::new(len, len, spread, spread), seen)?;
    let range = Bounds::new(&vec![0.0; len], &vec![1.0; len])?;
    let (length, gradient) = (NormL21::new(0.01, len, 2)?, Differences::grid(side, side)?);
    let problem = Composite::new(len).loss(&error).penalty(&range).penalty_of(&length, &gradient);
    Ok(solver.solve(&problem)?)
}

fn main() -> Result<()> {
    let [truth, seen] = scene(32);
    let found = solve(Pd3o::default().tol(1e-4), 32, &seen)?;
    let [before, after] = [&seen, &found.coefficients].map(|image| distance(image, &truth));
    println!("error {before:.2} before and {after:.2} after\n{}", found.report);
    Ok(())
}
