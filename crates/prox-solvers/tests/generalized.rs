//! The generalised and the graphical lasso, against other solvers and their optimality conditions.

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;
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

    for (covariance, lambda, cause) in [
        (&[1.0, 0.0, 0.0][..], 0.1, "a square"),
        (&[1.0, 0.5, 0.4, 1.0], 0.1, "covariance[2] is 4e-1"),
        (&[1.0, 0.0, 0.0, 0.0], 0.1, "covariance[3] is 0"),
        (&[1.0], 0.0, "lambda is 0"),
        (&[1.0, 0.9, 0.9, 0.9, 1.0, -0.9, 0.9, -0.9, 1.0], 0.1, "least eigenvalue"),
    ] {
        let found = GraphicalLasso::default().solve(covariance, lambda);
        assert!(found.as_ref().is_err_and(|error| error.to_string().contains(cause)), "{found:?}");
    }
    Ok(())
}

#[test]
fn a_precision_matrix_meets_its_conditions_also_from_few_rows_and_in_raw_units() -> Outcome {
    for (n, p, spread, lambda) in [
        (100, 20, 1f64, 0.03),
        (8, 30, 1.0, 0.01),
        (50, 20, 10.0, 0.1),
        (8, 30, 10.0, 0.05),
        (5, 1, 1.0, 1.0),
    ] {
        let x = draw(n, p + 1).0;
        let x = Mat::from_fn(n, p, |i, j| (x[(i, j)] + x[(i, p)]) * spread.powi(j as i32 % 3));
        let s = x.transpose() * &x / n as f64;
        let entries = Vec::from_iter((0..p * p).map(|t| s[(t % p, t / p)]));
        let theta = GraphicalLasso::default().tol(1e-11).solve(&entries, lambda)?.coefficients;
        let w = Mat::from_fn(p, p, |i, j| theta[i + j * p]).partial_piv_lu().inverse();
        for (i, j) in (0..p * p).map(|t| (t % p, t / p)) {
            let (slope, entry, size) =
                (w[(i, j)] - s[(i, j)], theta[i + j * p], (s[(i, i)] * s[(j, j)]).sqrt());
            let level = lambda * f64::from(i != j);
            let violation = if entry == 0.0 {
                slope.abs() - level
            } else {
                (slope - level * entry.signum()).abs()
            };
            assert!(violation <= 1e-4 * size, "{n} × {p} at ({i}, {j}): {violation}");
        }
    }
    Ok(())
}

#[test]
fn a_smooth_surface_with_few_rows_keeps_its_covariance_definite() -> Outcome {
    let height = |i: usize, j: usize| {
        (30.0 * (i as f64 / 9.0).sin() * (j as f64 / 13.0 + i as f64 / 20.0).cos()).round()
    };
    let x = Mat::from_fn(20, 60, height);
    let s = x.transpose() * &x / 20.0;
    for lambda in [0.02, 0.05, 0.1, 0.2] {
        let found = GraphicalLasso::default()
            .solve(&Vec::from_iter((0..3600).map(|t| s[(t % 60, t / 60)])), lambda)?;
        assert!(found.report.iterations < 100, "{}", found.report);
    }
    Ok(())
}
