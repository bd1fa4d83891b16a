//! Recovers a signal of steps from noise, by total variation along a path of strengths.

use proximal::prelude::*;
use proximal::{TotalVariation, vector::norm_of};
use proximal_examples::{Result, simulated};

fn main() -> Result<()> {
    let truth: Vec<f64> = (0..150).map(|i| [0.0, 3.0, 1.0, 4.0, 2.0][i / 30]).collect();
    let noise = simulated()?.x;
    let noisy: Vec<f64> =
        truth.iter().zip(noise.col_as_slice(0)).map(|(x, e)| x + e / 2.0).collect();
    let error = |signal: &[f64]| norm_of(signal.iter().zip(&truth).map(|(a, b)| a - b));

    // The prox minimises ½‖β − noisy‖² + λ Σ |βⱼ₊₁ − βⱼ| directly.
    println!("lambda  pieces  error");
    for lambda in [0.0, 0.3, 1.0, 3.0, 10.0] {
        let mut signal = noisy.clone();
        TotalVariation::new(lambda)?.prox(&mut signal, 1.0);
        println!(
            "{lambda:>6}  {:>6}  {:>5.2}",
            signal.chunk_by(|a, b| a == b).count(),
            error(&signal)
        );
    }

    // With every third sample missing, the same penalty fills the gaps.
    let identity = proximal::faer::Mat::<f64>::identity(150, 150);
    let is_seen: Vec<f64> = (0..150).map(|i| f64::from(i % 3 != 1)).collect();
    let loss = LeastSquaresLoss::new(&identity, &noisy)?.with_weights(&is_seen)?;
    let filled = Fista::default().solve(&loss, &TotalVariation::new(1.0)?)?;
    println!("\nfrom two thirds of the samples: error {:.2}", error(&filled.coefficients));
    println!("{}", filled.report);
    Ok(())
}
