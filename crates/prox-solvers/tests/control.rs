//! Limits, observers and refusals.

mod common;

use std::ops::ControlFlow;
use std::time::Duration;

use common::Problem;
use prox_core::NormL1;
use prox_solvers::{BlockCd, Fista, Grid, Progress, Reason, SolveError};

fn problem() -> Problem {
    Problem::correlated(40, 90, 3, 0.8, 0)
}

/// The same tests for each solver.
macro_rules! control_tests {
    ($module:ident, $solver:ident) => {
        mod $module {
            use super::*;

            #[test]
            fn an_early_end_carries_the_best_point_and_its_true_gap() {
                let problem = problem();
                let stop_at_three = |at: &Progress| match at.report.iterations {
                    3 => ControlFlow::Break(()),
                    _ => ControlFlow::Continue(()),
                };
                for (solver, expected, iterations) in [
                    ($solver::default().max_iter(2), Reason::IterationLimit, 2),
                    ($solver::default().max_iter(0), Reason::IterationLimit, 0),
                    ($solver::default().max_time(Duration::ZERO), Reason::TimeLimit, 0),
                    ($solver::default().observer(stop_at_three), Reason::Stopped, 3),
                ] {
                    let result = solver.solve(&problem.loss(), &problem.penalty(2.0));
                    let Err(SolveError::NotConverged { reason, best }) = result else {
                        panic!("{result:?}")
                    };
                    assert_eq!((reason, best.report.iterations), (expected, iterations));
                    assert_eq!(best.report.objective < 0.9 * problem.null_loss(), iterations > 0);
                    let gap = problem.gap(2.0, &best.coefficients);
                    assert!((best.report.gap.unwrap() / gap - 1.0).abs() < 1e-9);
                }
            }

            #[test]
            fn a_failed_strength_does_not_shorten_a_path() {
                let problem = problem();
                let solver = $solver::default().max_iter(1);
                let result = solver.path(&problem.loss(), &problem.penalty(1.0), [1.0, 1e9, 2.0]);
                let Err(SolveError::PathNotConverged { reason, lambda, best }) = result else {
                    panic!()
                };
                assert_eq!((reason, lambda), (Reason::IterationLimit, 2.0));
                let certified: Vec<bool> =
                    best.iter().map(|at| at.report.certificate.is_some()).collect();
                assert_eq!(certified, [false, true, false]);
            }

            #[test]
            fn a_stopped_path_keeps_what_it_has_solved() {
                let (problem, mut calls_after_stop) = (problem(), 0);
                let lambdas: Vec<f64> = (0..40).map(|i| 50.0 - f64::from(i)).collect();
                let result = $solver::default()
                    .observer(|at| {
                        calls_after_stop += usize::from(at.lambda.unwrap() <= 30.0);
                        if calls_after_stop > 0 {
                            ControlFlow::Break(())
                        } else {
                            ControlFlow::Continue(())
                        }
                    })
                    .path(&problem.loss(), &problem.penalty(1.0), &lambdas);
                let Err(SolveError::PathNotConverged { reason, best, .. }) = result else {
                    panic!()
                };
                assert_eq!((reason, calls_after_stop, best.len()), (Reason::Stopped, 1, 21));
                for at in &best {
                    let gap = problem.gap(at.lambda, &at.coefficients.to_vec());
                    assert_eq!(at.report.certificate.is_some(), gap <= 1e-8 * at.report.objective);
                }
                assert!(best[..10].iter().all(|at| at.report.certificate.is_some()));
            }

            #[test]
            fn paths_that_are_advanced_in_turn_equal_those_solved_at_once() {
                let (first, second) = (problem(), Problem::correlated(50, 90, 3, 0.2, 1));
                let (losses, penalty) = ([first.loss(), second.loss()], first.penalty(1.0));
                // The step to 0.1 is so long that a new solver takes it.
                let (solver, lambdas) =
                    ($solver::default().tol(1e-4), [20.0, 40.0, 0.1, 30.0, 40.0]);
                let mut runs =
                    losses.each_ref().map(|loss| solver.start(loss, &penalty, lambdas).unwrap());
                let paths =
                    losses.each_ref().map(|loss| solver.path(loss, &penalty, lambdas).unwrap());
                for position in [1, 3, 0] {
                    for (run, path) in runs.iter_mut().zip(&paths) {
                        assert_eq!(run.advance().unwrap(), Some(&path[position]));
                    }
                }
                assert_eq!(runs.map(|run| run.finish().unwrap()), paths);
            }

            #[test]
            fn a_path_does_no_work_far_ahead_of_its_caller() {
                let (problem, mut least) = (problem(), f64::INFINITY);
                let (loss, penalty) = (problem.loss(), problem.penalty(1.0));
                let solver = $solver::default().observer(|at| {
                    least = least.min(at.lambda.unwrap_or(least));
                    ControlFlow::Continue(())
                });
                let mut run = solver.start(&loss, &penalty, Grid::geometric(100, 0.01)).unwrap();
                (0..5).for_each(|_| assert!(run.advance().unwrap().is_some()));
                let lambdas = run.lambdas().to_vec();
                drop((run, solver));
                assert!((lambdas[12]..=lambdas[4]).contains(&least));
            }

            #[test]
            fn bad_arguments_are_named() {
                let problem = problem();
                let (loss, penalty) = (problem.loss(), problem.penalty(1.0));
                let of_solver =
                    |solver: $solver| solver.solve(&loss, &penalty).unwrap_err().to_string();
                for tol in [0.0, 1.0, f64::NAN] {
                    assert!(of_solver($solver::default().tol(tol)).starts_with("tol is"));
                }
                let start = $solver::default().warm_start(&[f64::NAN; 90]);
                assert!(of_solver(start).starts_with("warm_start[0] is NaN"));

                let other = $solver::default().solve(&loss, &NormL1::new(1.0, 89).unwrap());
                assert_eq!(
                    other.unwrap_err().to_string(),
                    "the penalty is for 89 columns, but the loss has 90"
                );

                for (grid, message) in [
                    (Grid::from([1.0, -1.0]), "lambdas[1] is -1e0"),
                    (Grid::from([f64::INFINITY]), "lambdas[0] is inf"),
                    (Grid::from([]), "the number of lambdas is 0"),
                    (Grid::geometric(usize::MAX, 0.1), "the number of lambdas is 1.8"),
                    (Grid::geometric(10, 2.0), "ratio is 2"),
                ] {
                    let found =
                        $solver::default().path(&loss, &penalty, grid).unwrap_err().to_string();
                    assert!(found.starts_with(message), "{found}");
                }
            }
        }
    };
}

control_tests!(block_cd, BlockCd);
control_tests!(fista, Fista);
