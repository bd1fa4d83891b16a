//! The solver for SLOPE, against FISTA and a duality gap in plain loops.

mod common;

use std::ops::ControlFlow;

use common::{Problem, assert_close};
use prox_core::vector::dot;
use prox_core::{Groups, Separable, Slope, SlopeBlock};
use prox_losses::{GlmLoss, Logistic};
use prox_solvers::{Fista, Grid, Reason, SlopeCd, SolveError};

/// Falling, level and vanishing weights.
fn sequences(len: usize) -> [Vec<f64>; 3] {
    let falling = (0..len).map(|i| 2.0 - i as f64 / len as f64).collect();
    [falling, vec![1.0; len], (0..len).map(|i| f64::from(i <= len / 4)).collect()]
}

fn penalty(lambda: f64, weights: &[f64]) -> SlopeBlock {
    SlopeBlock::new(Slope::new(lambda, weights).unwrap()).unwrap()
}

fn sizes(x: &[f64]) -> Vec<f64> {
    let mut sizes = Vec::from_iter(x.iter().map(|x| x.abs()));
    sizes.sort_by(|a, b| b.total_cmp(a));
    sizes
}

fn relative_gap(problem: &Problem, lambda: f64, weights: &[f64], beta: &[f64]) -> f64 {
    let (pulls, loss) = (problem.correlations(beta), problem.loss_at(beta));
    let (sorted, sum) = (sizes(&pulls), |x: &[f64]| x.iter().sum::<f64>());
    let scales = (1..=beta.len()).map(|k| lambda * sum(&weights[..k]) / sum(&sorted[..k]));
    let (scale, value) = (scales.fold(1.0, f64::min), lambda * dot(&sizes(beta), weights));
    ((1.0 - scale).powi(2) * loss + value - scale * dot(&pulls, beta)) / (loss + value)
}

#[test]
fn paths_close_the_gap_on_dense_and_sparse_columns() {
    for (n, p, rho) in [(30, 300, 0.0), (30, 300, 0.95), (200, 20, 0.999), (3, 1, 0.0)] {
        let problem = Problem::correlated(n, p, 1, rho, 0);
        let sparse = problem.sparse();
        for weights in sequences(p) {
            for loss in [problem.loss(), problem.loss_on(&sparse)] {
                let grid = Grid::geometric(8, 1e-3);
                let path = SlopeCd::default().path(&loss, &penalty(1.0, &weights), grid).unwrap();
                assert!(path[0].active_groups.is_empty() && path[1].active_groups == [0]);
                for at in &path {
                    let gap =
                        relative_gap(&problem, at.lambda, &weights, &at.coefficients.to_vec());
                    assert!(gap.abs() <= 1e-8, "{gap:e} for {n} × {p} at {}", at.lambda);
                }
            }
        }
    }
}

#[test]
fn unpenalised_columns_and_a_family_agree_with_fista() {
    let problem = Problem::correlated(80, 30, 1, 0.5, 1);
    let y = Vec::from_iter(
        problem.y.iter().enumerate().map(|(i, &y)| f64::from((y > 0.0) != (i % 5 == 0))),
    );
    let loss = GlmLoss::new(&problem.x, &y, &Logistic).unwrap();
    let columns = Vec::from_iter((0..30).rev().filter(|j| j % 10 != 3));
    for lambda in [0.0, 0.3, 2.0] {
        let slope = Slope::new(lambda, &sequences(27)[0]).unwrap();
        let penalty = SlopeBlock::on_columns(slope, 30, &columns).unwrap();
        let expected = Fista::default().tol(1e-12).solve(&loss, &Separable(&penalty)).unwrap();
        let found = SlopeCd::default().tol(1e-12).solve(&loss, &penalty).unwrap();
        assert_close(&found.coefficients, &expected.coefficients, 1e-5);
    }
}

#[test]
fn any_start_reaches_the_solution_and_a_good_one_comes_back_at_once() {
    let (problem, weights) = (Problem::correlated(30, 300, 1, 0.5, 2), &sequences(300)[0]);
    let solve = |start: &[f64]| {
        SlopeCd::default().warm_start(start).solve(&problem.loss(), &penalty(0.5, weights)).unwrap()
    };
    for size in [0.0, 1.0, 1e60] {
        let found = solve(&[size; 300]);
        assert!(relative_gap(&problem, 0.5, weights, &found.coefficients) <= 1e-8);
        assert_eq!(solve(&found.coefficients).report.iterations, 0);
    }
}

#[test]
fn limits_end_a_run_with_its_true_gap() {
    let (problem, weights) = (Problem::correlated(30, 300, 1, 0.5, 3), &sequences(300)[0]);
    for (solver, expected) in [
        (SlopeCd::default().max_iter(3), Reason::IterationLimit),
        (SlopeCd::default().observer(|_| ControlFlow::Break(())), Reason::Stopped),
        (SlopeCd::default().tol(1e-30), Reason::Stalled),
    ] {
        let result = solver.solve(&problem.loss(), &penalty(0.5, weights));
        let Err(SolveError::NotConverged { reason, best }) = result else { panic!("{result:?}") };
        let gap = relative_gap(&problem, 0.5, weights, &best.coefficients);
        assert_eq!(reason, expected);
        assert_close(&[best.report.gap.unwrap() / best.report.objective], &[gap], 1e-10);
    }
}

#[test]
fn a_path_ends_by_the_groups_that_are_counted() {
    let (problem, weights) = (Problem::correlated(30, 60, 1, 0.0, 4), &sequences(60)[0]);
    let path = |n_features| {
        let solver = SlopeCd::default().max_active_groups(10);
        let solver = solver.counted_groups(Groups::singletons(n_features).unwrap());
        solver.path(&problem.loss(), &penalty(1.0, weights), Grid::geometric(50, 1e-3))
    };
    let counts = Vec::from_iter(path(60).unwrap().iter().map(|at| at.coefficients.indices().len()));
    assert_eq!(counts.iter().position(|&count| count >= 10), Some(counts.len() - 1));
    assert!(path(59).unwrap_err().to_string().starts_with("counted_groups is for 59"));
}
