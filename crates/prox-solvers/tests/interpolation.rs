//! The certificates of interpolated points, against solutions and objectives that are computed apart.

use prox_core::NormL1;
use prox_design::faer::Mat;
use prox_losses::LeastSquaresLoss;
use prox_solvers::BlockCd;
use prox_solvers::driver::interpolated_path;

#[test]
fn every_point_is_within_its_gap_of_the_minimum() {
    let x = Mat::from_fn(40, 60, |i, j| ((i + 1) as f64 * (j * j + 2) as f64).sin());
    let y = Vec::from_iter((0..40).map(|i| 3.0 * x[(i, 1)] - x[(i, 7)] + (i % 3) as f64 / 9.0));
    let (loss, penalty) = (LeastSquaresLoss::new(&x, &y).unwrap(), NormL1::new(1.0, 60).unwrap());
    let lambdas = Vec::from_iter((0..80).map(|i| 70.0 * 0.965f64.powi(i)));
    let exact = BlockCd::default().tol(1e-12).path(&loss, &penalty, &lambdas[..]).unwrap();
    // At the second tolerance the solved points use up so much that some between them must be solved too.
    for (solved_tol, tol) in [(1e-4, 1e-2), (3e-3, 3e-3)] {
        let mut n_solved = 0;
        let path = interpolated_path(&penalty, &lambdas, 50.0, tol, |lambdas, _| {
            n_solved += lambdas.len();
            BlockCd::default().tol(solved_tol).path(&loss, &penalty, lambdas)
        });
        let path = path.unwrap();
        assert!(path.len() == 80 && n_solved < 60, "{n_solved}");
        for (at, exact) in path.iter().zip(exact.iter()) {
            let beta = at.coefficients.to_vec();
            let residual = |i: usize| y[i] - (0..60).map(|j| x[(i, j)] * beta[j]).sum::<f64>();
            let objective = (0..40).map(|i| residual(i).powi(2) / 2.0).sum::<f64>()
                + at.lambda * beta.iter().map(|b| b.abs()).sum::<f64>();
            let (bound, gap) = (at.report.objective, at.report.gap.unwrap());
            assert!(at.lambda == exact.lambda && gap <= tol * bound);
            assert!(objective <= bound * (1.0 + 1e-12));
            assert!(bound - gap <= exact.report.objective * (1.0 + 1e-12));
        }
    }
}
