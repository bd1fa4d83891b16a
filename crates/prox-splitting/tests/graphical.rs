//! The graphical lasso, against its optimality conditions.

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;
use prox_splitting::GraphicalLasso;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[test]
fn what_is_no_covariance_is_named() -> Outcome {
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
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let x = Mat::<f64>::from_fn(n, p + 1, |_, _| rng.random_range(-1.0..1.0));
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
