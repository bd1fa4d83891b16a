//! Every solver's answers on random problems, judged by plain code.

mod common;

use common::{ENGINES, Problem, assert_close, with_engine};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use prox_design::{DenseMatrix, Kernels};
use prox_solvers::{BlockCd, Certificate, Fista, Grid, Report, lambda_max};

/// The answer is optimal, and the report tells the truth about it.
#[track_caller]
fn judge(problem: &Problem, lambda: f64, beta: &[f64], report: &Report, tol: f64) {
    let (objective, rounding) = (problem.objective(lambda, beta), 1e-12 * problem.null_loss());
    assert!((report.objective - objective).abs() <= rounding, "{report} for {objective}");
    let gap = report.gap.unwrap();
    match report.certificate.unwrap() {
        Certificate::DualityGap => assert!(gap <= tol * report.objective),
        _ => assert!(gap <= rounding && objective <= 1e-2 * problem.null_loss()),
    }
    // A gap of ε bounds a violation by √(2ε) times the root of the curvature, much of which may be the penalty's.
    let kkt = problem.kkt_by_curvature(lambda, beta);
    let proven = (gap + rounding) / problem.null_loss().max(f64::MIN_POSITIVE);
    assert!(kkt <= tol.min(proven).sqrt(), "a KKT violation of {kkt:e} with {report}");
    assert!(problem.gap(lambda, beta) <= gap + rounding, "{report}");
}

fn fraction() -> impl Strategy<Value = f64> {
    prop_oneof![8 => (-2.5..0.1).prop_map(|power: f64| 10f64.powf(power)), 1 => Just(0.0)]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn both_solvers_are_optimal_and_agree(seed: u64, fraction in fraction()) {
        let problem = Problem::varied(seed);
        let loss = problem.loss();
        let lambda = fraction * lambda_max(&loss, &problem.penalty(1.0))?;
        let by_blocks = BlockCd::default().tol(1e-12).solve(&loss, &problem.penalty(lambda))?;
        let by_fista = Fista::default().tol(1e-12).solve(&loss, &problem.penalty(lambda))?;
        for solution in [&by_blocks, &by_fista] {
            judge(&problem, lambda, &solution.coefficients, &solution.report, 1e-12);
        }
        // The fitted values are unique even where the coefficients are not.
        let apart: Vec<f64> = by_blocks.coefficients.iter().zip(&by_fista.coefficients).map(|(a, b)| a - b).collect();
        let no_response = Problem { y: vec![0.0; problem.y.len()], ..problem.clone() };
        prop_assert!(no_response.loss_at(&apart) <= 4e-12 * problem.null_loss());
    }

    #[test]
    fn paths_are_optimal_at_every_strength(seed: u64, len in 1..40usize, tol in prop_oneof![Just(1e-4), Just(1e-10)]) {
        let problem = Problem::varied(seed);
        let (loss, penalty) = (problem.loss(), problem.penalty(1.0));
        let by_blocks = BlockCd::default().tol(tol).path(&loss, &penalty, Grid::geometric(len, 0.01))?;
        let by_fista = Fista::default().tol(tol).path(&loss, &penalty, Grid::geometric(len, 0.01))?;
        prop_assert_eq!((by_blocks.len(), by_fista.len()), (len, len));
        for at in by_blocks.iter().chain(&by_fista) {
            judge(&problem, at.lambda, &at.coefficients.to_vec(), &at.report, tol);
        }
        for path in [&by_blocks, &by_fista] {
            prop_assert!(path[0].active_groups.iter().all(|&k| problem.weights[k] == 0.0));
        }
    }

    #[test]
    fn every_engine_solves_paths_dense_and_sparse(seed: u64, len in 1..20usize, tol in prop_oneof![Just(1e-4), Just(1e-12)]) {
        let problem = Problem::varied(seed);
        let (sparse, penalty) = (problem.sparse(), problem.penalty(1.0));
        for loss in [problem.loss(), problem.loss_on(&sparse)] {
            for engine in ENGINES {
                let (path, _) = with_engine(engine, |solver| solver.tol(tol).path(&loss, &penalty, Grid::geometric(len, 0.01)));
                for at in path? {
                    judge(&problem, at.lambda, &at.coefficients.to_vec(), &at.report, tol);
                }
            }
        }
    }

    #[test]
    fn lambda_max_is_where_the_first_group_enters(seed: u64) {
        let problem = Problem::varied(seed);
        let loss = problem.loss();
        let top = lambda_max(&loss, &problem.penalty(30.0))?;
        let has_entered = |lambda: f64| {
            let solution = BlockCd::default().tol(1e-13).solve(&loss, &problem.penalty(lambda)).unwrap();
            solution.active_groups.iter().any(|&k| problem.weights[k] > 0.0)
        };
        if top == 0.0 {
            prop_assert!(!has_entered(1e-3));
        } else {
            prop_assert!(!has_entered(top) && has_entered(0.999 * top));
        }
    }

    #[test]
    fn storage_and_kernels_do_not_matter(seed: u64, fraction in fraction()) {
        let problem = Problem::varied(seed);
        let lambda = fraction * lambda_max(&problem.loss(), &problem.penalty(1.0))?;
        let (sparse, by_rows) = (problem.sparse(), problem.x.transpose().cloned());
        let portable = DenseMatrix::from_faer(problem.x.as_ref())?.with_kernels(Kernels::portable());
        let losses = [problem.loss_on(&sparse), problem.loss_on(by_rows.transpose()), problem.loss_on(&portable)];
        let solver = BlockCd::default().tol(1e-12);
        let expected = solver.solve(&problem.loss(), &problem.penalty(lambda))?;
        for loss in &losses {
            let found = solver.solve(loss, &problem.penalty(lambda))?;
            judge(&problem, lambda, &found.coefficients, &found.report, 1e-12);
            let apart = (found.report.objective - expected.report.objective).abs();
            prop_assert!(apart <= 2e-12 * problem.null_loss());
        }
    }

    #[test]
    fn rough_problems_converge_by_default(seed: u64, fraction in fraction()) {
        let problem = Problem::varied(seed).roughened(seed);
        let loss = problem.loss();
        let lambda = fraction * lambda_max(&loss, &problem.penalty(1.0))?;
        let solution = BlockCd::default().solve(&loss, &problem.penalty(lambda))?;
        prop_assert!(problem.kkt(lambda, &solution.coefficients) <= 1e-4);
        for engine in ENGINES {
            let (solution, _) = with_engine(engine, |solver| solver.solve(&loss, &problem.penalty(lambda)));
            prop_assert!(problem.kkt(lambda, &solution?.coefficients) <= 1e-4);
        }
    }
}

#[test]
fn every_engine_makes_all_the_sweeps_of_a_well_conditioned_path() {
    let problem = Problem::correlated(1000, 300, 3, 0.0, 0);
    let (loss, penalty) = (problem.loss(), problem.penalty(1.0));
    let paths = ENGINES.map(|engine| {
        let (path, fraction) =
            with_engine(engine, |solver| solver.path(&loss, &penalty, Grid::geometric(20, 0.01)));
        assert_eq!(fraction, 1.0, "{engine:?}");
        path.unwrap()
    });
    for at in paths.iter().flatten() {
        judge(&problem, at.lambda, &at.coefficients.to_vec(), &at.report, 1e-8);
    }
    // Each rounds in its own way, so equal bits would mean that one stood in for another.
    assert!(paths[0] != paths[1] && paths[1] != paths[2] && paths[0] != paths[2]);
}

#[test]
fn a_wide_path_survives_working_sets_that_are_capped_and_wrong() {
    let problem = Problem::correlated(60, 3000, 5, 0.7, 0);
    for grid in [Grid::geometric(60, 0.01), Grid::geometric(3, 0.01)] {
        for at in BlockCd::default().path(&problem.loss(), &problem.penalty(1.0), grid).unwrap() {
            judge(&problem, at.lambda, &at.coefficients.to_vec(), &at.report, 1e-8);
        }
    }
}

#[test]
fn groups_too_large_to_decompose_converge() {
    let problem = Problem::correlated(30, 1200, 400, 0.3, 1);
    let solution = BlockCd::default().solve(&problem.loss(), &problem.penalty(50.0)).unwrap();
    assert!(!solution.active_groups.is_empty());
    judge(&problem, 50.0, &solution.coefficients, &solution.report, 1e-8);
}

#[test]
fn too_many_unpenalised_columns_for_a_gap_get_the_kkt_test() {
    let problem = Problem::correlated(30, 1100, 5, 0.3, 2);
    let (loss, penalty) = (problem.loss(), problem.penalty(0.0));
    for solution in
        [BlockCd::default().solve(&loss, &penalty), Fista::default().solve(&loss, &penalty)]
    {
        let solution = solution.unwrap();
        assert_eq!(solution.report.certificate, Some(Certificate::KktResidual));
        assert!(problem.kkt(0.0, &solution.coefficients) <= 1e-8);
    }
}

#[test]
fn unpenalised_raw_powers_are_fitted_although_their_gram_matrix_is_singular() {
    let with_powers = |origin: f64| {
        let mut problem = Problem::correlated(40, 8, 4, 0.0, 3);
        problem.weights[0] = 0.0;
        (0..160)
            .for_each(|t| problem.x[(t / 4, t % 4)] = (origin + (t / 4) as f64).powi(t as i32 % 4));
        problem
    };
    let (centred, raw) = (with_powers(-20.0), with_powers(10_000.0));
    let expected = BlockCd::default().solve(&centred.loss(), &centred.penalty(2.0)).unwrap();
    let by_blocks = BlockCd::default().solve(&raw.loss(), &raw.penalty(2.0));
    for solution in [by_blocks, Fista::default().solve(&raw.loss(), &raw.penalty(2.0))] {
        assert_close(&solution.unwrap().coefficients[4..], &expected.coefficients[4..], 1e-5);
    }
}

#[test]
fn least_squares_on_twelve_raw_powers_matches_qr() {
    use faer::linalg::solvers::SolveLstsq;
    let mut problem = Problem::correlated(100, 12, 1, 0.0, 0);
    problem.x = faer::Mat::from_fn(100, 12, |i, j| (i as f64 / 99.0).powi(j as i32));
    problem.y = (0..100).map(|i| (f64::from(i) / 5.0).sin()).collect();
    let by_qr = problem.x.qr().solve_lstsq(faer::Col::from_fn(100, |i| problem.y[i]));
    let least = problem.loss_at(&by_qr.iter().copied().collect::<Vec<_>>());
    let (loss, penalty) = (problem.loss(), problem.penalty(0.0));
    for solution in
        [BlockCd::default().solve(&loss, &penalty), Fista::default().solve(&loss, &penalty)]
    {
        assert_close(&[problem.loss_at(&solution.unwrap().coefficients) / least], &[1.0], 1e-7);
    }
}

#[test]
fn a_cold_start_far_below_lambda_max_finds_its_way_down() {
    let problem = Problem::correlated(50, 150, 1, 0.5, 5);
    let top = lambda_max(&problem.loss(), &problem.penalty(1.0)).unwrap();
    let solver = BlockCd::default().max_iter(3000);
    let cold = solver.solve(&problem.loss(), &problem.penalty(1e-10 * top)).unwrap();
    assert_eq!(cold.active_groups.len(), 50);
    let jump = solver.path(&problem.loss(), &problem.penalty(1.0), [top, 1e-10 * top]).unwrap();
    assert_eq!(jump[1].active_groups, cold.active_groups);
}

#[test]
fn the_same_input_gives_the_same_bits() {
    let problem = Problem::correlated(50, 400, 4, 0.5, 4);
    let run = || {
        BlockCd::default().path(&problem.loss(), &problem.penalty(1.0), Grid::geometric(30, 0.01))
    };
    assert_eq!(run().unwrap(), run().unwrap());
}

#[test]
fn the_judge_sees_a_wrong_short_column_and_a_wrong_unpenalised_one() {
    let mut problem = Problem::correlated(30, 6, 1, 0.0, 0);
    problem.weights[1] = 0.0;
    problem.x.col_mut(1).iter_mut().for_each(|entry| *entry *= 1e-9);
    let mut beta =
        BlockCd::default().solve(&problem.loss(), &problem.penalty(1e3)).unwrap().coefficients;
    assert!(problem.kkt(1e3, &beta) <= 1e-10 && problem.gap(1e3, &beta) <= 1e-10);
    beta[1] = 0.0;
    assert!(problem.kkt(1e3, &beta) > 1e-2 && problem.gap(1e3, &beta) > 1e-2);
}
