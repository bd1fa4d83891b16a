//! The generalized lasso, against other solvers and its optimality conditions.

use faer::Mat;
use prox_core::testkit::TestKit;
use prox_core::vector::distance;
use prox_core::*;
use prox_losses::{GlmLoss, LeastSquaresLoss, Logistic};
use prox_solvers::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn draw(n: usize, p: usize) -> (Mat<f64>, Vec<f64>) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let x = Mat::from_fn(n, p, |_, _| rng.random_range(-1.0..1.0));
    let y = (0..n).map(|i| x[(i, 0)] + x[(i, 1)] + rng.random_range(-1.0..1.0)).collect();
    (x, y)
}

#[test]
fn the_identity_gives_the_lasso_with_its_exact_zeros() -> Outcome {
    for (n, p) in [(60, 10), (20, 100)] {
        let (x, y) = draw(n, p);
        let (loss, grid) = (LeastSquaresLoss::new(&x, &y)?, Grid::geometric(15, 0.02));
        let lasso =
            BlockCd::default().tol(1e-13).path(&loss, &NormL1::new(1.0, p)?, grid.clone())?;
        let found = InteriorPoint::default().path(
            &loss,
            &GeneralizedLasso::new(1.0, SparseOperator::identity(p))?,
            grid,
        )?;
        for (found, lasso) in found.iter().zip(&lasso) {
            assert!((found.lambda / lasso.lambda - 1.0).abs() < 1e-12);
            assert_eq!(found.coefficients.indices(), lasso.coefficients.indices());
            assert!(distance(found.coefficients.values(), lasso.coefficients.values()) < 1e-6);
        }
    }
    Ok(())
}

#[test]
fn its_prox_passes_the_kit_and_matches_the_direct_one() -> Outcome {
    let cycle = Differences::graph(5, [(0, 1), (1, 2), (2, 0), (2, 3)])?;
    for matrix in [cycle, Differences::line(5, 2)?] {
        TestKit { trials: 20, ..TestKit::default() }
            .check(&GeneralizedLasso::new(0.7, matrix)?, 5)?;
    }
    let [mut found, mut expected] = [(); 2].map(|()| draw(300, 2).1);
    GeneralizedLasso::new(0.7, Differences::line(300, 1)?)?.prox(&mut found, 2.0);
    TotalVariation::new(0.7)?.prox(&mut expected, 2.0);
    assert!(distance(&found, &expected) < 1e-10);
    Ok(())
}

#[test]
fn what_cannot_be_solved_is_named() -> Outcome {
    let (x, _) = draw(40, 3);
    let classes = Vec::from_iter((0..40).map(|i| f64::from(x.row(i).sum() > 0.0)));
    let (loss, fused) = (
        GlmLoss::new(&x, &classes, &Logistic)?,
        GeneralizedLasso::new(1.0, Differences::line(3, 1)?)?,
    );
    let found = InteriorPoint::default().solve(&loss, &fused);
    assert!(matches!(found, Err(SolveError::NoMinimiser { .. })), "{found:?}");
    let found = InteriorPoint::default()
        .solve(&loss, &GeneralizedLasso::new(1.0, Differences::line(4, 1)?)?);
    assert!(matches!(found, Err(SolveError::Length { expected: 3, found: 4, .. })));
    Ok(())
}
