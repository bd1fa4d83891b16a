//! A penalty of one's own, the non-negative group lasso, solved by both solvers.

/// All that the library needs to know. It depends on `prox-core` alone.
mod penalty {
    use prox_core::{BlockPenalty, Groups, vector::norm};

    /// `λ Σₖ ‖β[Gₖ]‖₂`, subject to `β ≥ 0`.
    pub struct NonNegativeGroupNorm {
        pub lambda: f64,
        pub groups: Groups,
    }

    impl BlockPenalty for NonNegativeGroupNorm {
        fn groups(&self) -> &Groups {
            &self.groups
        }

        fn block_value(&self, _k: usize, x: &[f64]) -> f64 {
            if x.iter().all(|&x| x >= 0.0) { self.lambda * norm(x) } else { f64::INFINITY }
        }

        fn block_prox(&self, _k: usize, x: &mut [f64], step: f64) {
            // Clip first: shrinking first would count the negative entries in the norm.
            x.iter_mut().for_each(|x| *x = x.max(0.0));
            let factor = (1.0 - step * self.lambda / norm(x)).max(0.0);
            x.iter_mut().for_each(|x| *x *= factor);
        }
    }
}

use proximal::prelude::*;
use proximal::testkit::TestKit;
use proximal_examples::{Data, Result, simulated};

fn main() -> Result<()> {
    let Data { x, y, groups, .. } = simulated()?;
    let loss = LeastSquaresLoss::new(&x, &y)?;
    let penalty = penalty::NonNegativeGroupNorm { lambda: 60.0, groups };
    TestKit::default().check_blocks(&penalty)?;

    let by_fista = Fista::default().solve(&loss, &Separable(&penalty))?;
    let by_blocks = BlockCd::default().solve(&loss, &penalty)?;
    for (solver, solution) in [("FISTA", &by_fista), ("blocks", &by_blocks)] {
        println!("{solver:>6}: active groups {:?}, {}", solution.active_groups, solution.report);
        println!("        group 1 is {:.4?}", &solution.coefficients[3..8]);
    }
    let pairs = by_fista.coefficients.iter().zip(&by_blocks.coefficients);
    assert!(pairs.map(|(a, b)| (a - b).abs()).all(|apart| apart < 1e-6));
    Ok(())
}

#[test]
fn the_penalty_passes_the_kit_and_the_solvers_agree() -> Result<()> {
    main()
}
