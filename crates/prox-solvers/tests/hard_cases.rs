//! Small inputs of the kinds that break other packages.
//!
//! Each runs through both solvers, dense and sparse: on an orthogonal design, where the answer has
//! a closed form, and on a correlated one, where plain code judges it.

mod common;

use common::{Problem, assert_close};
use faer::Mat;
use prox_core::{GroupNormL2, Groups};
use prox_design::{DenseMatrix, Design, SparseMatrix};
use prox_losses::LeastSquaresLoss;
use prox_solvers::{BlockCd, Fista, Grid, Path, Reason, Solution, SolveError, lambda_max};

const TOL: f64 = 1e-13;
const LAMBDA: f64 = 8.0 * 1.5;
const REFERENCE: [f64; 6] = [2.1, 2.8, 0.0, 0.0, 0.3, -0.4];

/// Column `j` of the 8 × 8 Hadamard matrix.
fn h(i: usize, j: usize) -> f64 {
    if (i & j).count_ones().is_multiple_of(2) { 1.0 } else { -1.0 }
}

fn orthogonal() -> Problem {
    let effects = [3.0, 4.0, 0.6, 0.8, 1.2, -1.6, 0.5];
    Problem {
        x: Mat::from_fn(8, 6, |i, j| h(i, j + 1)),
        y: (0..8).map(|i| (1..8).map(|j| effects[j - 1] * h(i, j)).sum()).collect(),
        row_weights: None,
        groups: vec![vec![0, 1], vec![2, 3], vec![4, 5]],
        weights: vec![1.0; 3],
    }
}

fn correlated() -> Problem {
    let mix = |i: usize, j: usize| h(i, j + 1) + h(i, j + 2) * 0.5 + h(i, 1) * 0.5;
    Problem { x: Mat::from_fn(8, 6, mix), ..orthogonal() }
}

/// Each fixture with its fit at `LAMBDA`.
fn fixtures() -> [(Problem, Vec<f64>); 2] {
    assert_close(&fit(&orthogonal(), LAMBDA), &REFERENCE, 1e-9);
    [(orthogonal(), REFERENCE.to_vec()), (correlated(), fit(&correlated(), LAMBDA))]
}

fn with_columns(problem: &Problem, count: usize, entry: impl Fn(usize, usize) -> f64) -> Problem {
    let (n, p) = problem.x.shape();
    let x =
        Mat::from_fn(n, p + count, |i, j| if j < p { problem.x[(i, j)] } else { entry(i, j - p) });
    Problem { x, ..problem.clone() }
}

fn on_each_storage<T>(problem: &Problem, run: impl Fn(&LeastSquaresLoss<'_>) -> [T; 2]) -> Vec<T> {
    [run(&problem.loss()), run(&problem.loss_on(&problem.sparse()))].into_iter().flatten().collect()
}

fn attempts(
    problem: &Problem,
    lambda: f64,
    tol: f64,
    start: &[f64],
) -> Vec<Result<Solution, SolveError>> {
    let penalty = problem.penalty(lambda);
    on_each_storage(problem, |loss| {
        [
            BlockCd::default().tol(tol).warm_start(start).solve(loss, &penalty),
            Fista::default().tol(tol).warm_start(start).solve(loss, &penalty),
        ]
    })
}

#[track_caller]
fn fits(problem: &Problem, lambda: f64) -> Vec<Vec<f64>> {
    let all = attempts(problem, lambda, TOL, &vec![0.0; problem.x.ncols()]);
    let all: Vec<_> = all.into_iter().map(|solution| solution.unwrap().coefficients).collect();
    all.iter().for_each(|beta| assert!(problem.kkt(lambda, beta) <= 1e-7, "{beta:?}"));
    all
}

/// The one answer that every solver and storage gives, with the same exact zeros.
#[track_caller]
fn fit(problem: &Problem, lambda: f64) -> Vec<f64> {
    let mut all = fits(problem, lambda);
    let size = all[0].iter().fold(0f64, |size, b| size.max(b.abs()));
    for beta in &all {
        assert_close(beta, &all[0], 1e-6 * size);
        for group in problem.groups.iter().filter(|_| lambda > 0.0) {
            assert_eq!(common::length(beta, group) == 0.0, common::length(&all[0], group) == 0.0);
        }
    }
    all.remove(0)
}

fn paths(problem: &Problem, grid: impl Into<Grid>) -> Vec<Path> {
    let (penalty, grid) = (problem.penalty(1.0), grid.into());
    on_each_storage(problem, |loss| {
        [
            BlockCd::default().tol(TOL).path(loss, &penalty, grid.clone()).unwrap(),
            Fista::default().tol(TOL).path(loss, &penalty, grid.clone()).unwrap(),
        ]
    })
}

fn with_labels(problem: &Problem, groups: Groups) -> Problem {
    Problem { groups: groups.iter().map(Vec::from).collect(), ..problem.clone() }
}

#[test]
fn the_reference_lambda_max() {
    let problem = orthogonal();
    assert_close(&[lambda_max(&problem.loss(), &problem.penalty(LAMBDA)).unwrap()], &[40.0], 1e-12);
}

#[test]
fn interleaved_groups() {
    let order = [0, 2, 4, 1, 3, 5];
    for (mut problem, reference) in fixtures() {
        problem.x = Mat::from_fn(8, 6, |i, j| problem.x[(i, order[j])]);
        let labels = [
            Groups::from_labels([7, 2, 40, 7, 2, 40]),
            Groups::from_labels("xbmxbm".chars().map(String::from)),
        ];
        for groups in labels {
            let beta = fit(&with_labels(&problem, groups.unwrap()), LAMBDA);
            assert_close(&beta, &order.map(|j| reference[j]), 1e-6);
        }
    }
}

#[test]
fn weights_follow_sorted_labels() {
    let labelled = |problem: Problem| {
        let problem = with_labels(&problem, Groups::from_labels([3, 3, 1, 1, 2, 2]).unwrap());
        fit(&Problem { weights: vec![1.0, 1.0, 2.0], ..problem }, LAMBDA)
    };
    assert_close(&labelled(orthogonal()), &[1.2, 1.6, 0.0, 0.0, 0.3, -0.4], 1e-9);
    let in_place = Problem { weights: vec![2.0, 1.0, 1.0], ..correlated() };
    assert_close(&labelled(correlated()), &fit(&in_place, LAMBDA), 1e-6);
}

#[test]
fn zero_weights() {
    let free_b = |problem| Problem { weights: vec![1.0, 0.0, 1.0], ..problem };
    for at in paths(&free_b(orthogonal()), Grid::geometric(10, 0.01)).iter().flatten() {
        assert_close(&at.coefficients.to_vec()[2..4], &[0.6, 0.8], 1e-12);
    }
    let problem = free_b(correlated());
    for at in paths(&problem, Grid::geometric(10, 0.01)).iter().flatten() {
        assert!(problem.kkt(at.lambda, &at.coefficients.to_vec()) <= 1e-7);
    }
    for (problem, _) in fixtures() {
        let all_free = Problem { weights: vec![0.0; 3], ..problem.clone() };
        assert_close(&fit(&all_free, LAMBDA), &fit(&problem, 0.0), 1e-10);
    }
}

#[test]
fn an_infinite_weight() {
    for (mut problem, reference) in fixtures() {
        problem.weights[2] = f64::INFINITY;
        for lambda in [LAMBDA, 0.0] {
            // The start breaks the constraint.
            for solution in attempts(&problem, lambda, TOL, &[1.0; 6]) {
                let solution = solution.unwrap();
                assert_eq!(solution.coefficients[4..], [0.0, 0.0]);
                assert_close(&solution.coefficients, &fit(&problem, lambda), 1e-6);
                assert!(solution.report.objective.is_finite());
            }
            assert!(attempts(&problem, lambda, TOL, &reference).iter().all(Result::is_ok));
        }
    }
}

#[test]
fn the_callers_grid() {
    for (problem, _) in fixtures() {
        let own = paths(&problem, Grid::geometric(6, 0.05)).remove(0);
        for order in [&[5, 4, 3, 2, 1, 0][..], &[3, 0, 5, 3, 1]] {
            for path in paths(&problem, order.iter().map(|&i| own[i].lambda).collect::<Vec<_>>()) {
                assert_eq!(path.len(), order.len());
                for (at, &i) in path.iter().zip(order) {
                    assert_eq!(
                        (at.lambda, &at.active_groups),
                        (own[i].lambda, &own[i].active_groups)
                    );
                    assert_close(&at.coefficients.to_vec(), &own[i].coefficients.to_vec(), 1e-6);
                }
            }
        }
        for path in paths(&problem, [0.0, LAMBDA, -0.0]) {
            assert_close(&path[0].coefficients.to_vec(), &fit(&problem, 0.0), 1e-10);
            assert_close(&path[1].coefficients.to_vec(), &fit(&problem, LAMBDA), 1e-6);
            assert_eq!(path[0].coefficients, path[2].coefficients);
        }
    }
}

#[test]
fn ties_and_empty_blocks() {
    for (plain, reference) in fixtures() {
        let mut problem =
            with_columns(&plain, 4, |i, j| if j < 2 { 0.0 } else { plain.x[(i, j - 2)] });
        problem.groups.extend([vec![6, 7], vec![8, 9]]);
        problem.weights.extend([1.0, 1.0]);
        let warm = attempts(&problem, LAMBDA, TOL, &[1.0; 10])
            .into_iter()
            .map(|at| at.unwrap().coefficients);
        for beta in fits(&problem, LAMBDA).into_iter().chain(warm) {
            assert_eq!(beta[6..8], [0.0, 0.0]);
            assert_close(&problem.residual(&beta), &plain.residual(&reference), 1e-6);
            assert_close(
                &[problem.objective(LAMBDA, &beta)],
                &[plain.objective(LAMBDA, &reference)],
                1e-10,
            );
        }
    }
}

#[test]
fn a_response_with_nothing_to_explain() {
    for (problem, _) in fixtures() {
        let zero = Problem { y: vec![0.0; 8], ..problem.clone() };
        let constant = Problem { y: vec![7.0; 8], ..with_columns(&problem, 1, |_, _| 1.0) };
        for (problem, expected) in
            [(zero, vec![0.0; 6]), (constant, [&[0.0; 6][..], &[7.0]].concat())]
        {
            for solution in attempts(&problem, LAMBDA, 1e-8, &vec![0.0; expected.len()]) {
                let solution = solution.unwrap();
                assert_close(&solution.coefficients, &expected, 1e-14);
                assert_eq!(solution.report.iterations, 0);
            }
            for at in paths(&problem, Grid::geometric(5, 0.01)).iter().flatten() {
                assert!(at.lambda > 0.0 && at.lambda.is_finite() && at.active_groups.is_empty());
            }
        }
    }
}

fn one_group(x: Mat<f64>, y: Vec<f64>) -> Problem {
    Problem { groups: vec![(0..x.ncols()).collect()], weights: vec![1.0], x, y, row_weights: None }
}

#[test]
fn rank_deficient_groups_and_step_sizes() {
    for sign in [1.0, -1.0] {
        let x = Mat::from_fn(8, 2, |i, j| h(i, 1) * [1.0, sign][j]);
        let problem = one_group(x, (0..8).map(|i| 3.0 * h(i, 1)).collect());
        assert_close(&fit(&problem, 8.0 * 2f64.sqrt()), &[1.0, sign], 1e-9);
    }
    let one_hot = with_columns(
        &one_group(Mat::from_fn(8, 3, |i, j| f64::from(i % 3 == j)), orthogonal().y),
        1,
        |_, _| 1.0,
    );
    assert!(fit(&one_hot, 1.0)[0] != 0.0);
    let wide = Problem::correlated(8, 20, 20, 0.5, 0);
    assert!(fit(&wide, 1.0)[0] != 0.0);
}

#[test]
fn units() {
    for (problem, reference) in fixtures() {
        for unit in [1e-6, 3.0, 1e6, 1e-60, 1e60] {
            let y = problem.y.iter().map(|y| y * unit).collect();
            let by_y = fit(&Problem { y, ..problem.clone() }, LAMBDA * unit);
            let by_x = fit(&Problem { x: &problem.x * unit, ..problem.clone() }, LAMBDA * unit);
            for (beta, factor) in [(by_y, 1.0 / unit), (by_x, unit)] {
                assert_close(
                    &beta.iter().map(|b| b * factor).collect::<Vec<_>>(),
                    &reference,
                    1e-6,
                );
                assert!(beta.iter().zip(&reference).all(|(a, b)| (*a == 0.0) == (*b == 0.0)));
            }
        }
    }
}

#[test]
fn no_penalty() {
    assert_close(&fit(&orthogonal(), 0.0), &[3.0, 4.0, 0.6, 0.8, 1.2, -1.6], 1e-12);
    assert!(correlated().kkt(0.0, &fit(&correlated(), 0.0)) <= 1e-14);
}

#[test]
fn a_column_of_ones_in_no_group_is_an_intercept() {
    for (problem, reference) in fixtures() {
        let mut problem = with_columns(&problem, 1, |_, _| 0.0);
        problem.x = Mat::from_fn(8, 7, |i, j| problem.x[(i, j)] + 1.0);
        problem.y.iter_mut().for_each(|y| *y += 10.0);
        let intercept = 10.0 - reference.iter().sum::<f64>();
        assert_close(&fit(&problem, LAMBDA), &[&reference[..], &[intercept]].concat(), 1e-6);
    }
}

#[test]
fn array_types_and_index_widths() {
    for (problem, reference) in fixtures() {
        let by_rows: Vec<f32> = (0..48).map(|t| problem.x[(t / 6, t % 6)] as f32).collect();
        // Every entry is given twice, halved, and the rows run backwards.
        let halves: Vec<f64> = (0..96).map(|t| problem.x[(7 - t % 8, t / 16)] / 2.0).collect();
        let (pointers, rows) = ((0..7).map(|j| 16 * j), (0..96).map(|t| 7 - t % 8));
        let narrow: [Vec<i32>; 2] = [pointers.collect(), rows.collect()];
        let wide =
            narrow.clone().map(|list| list.into_iter().map(|i| i as u64).collect::<Vec<_>>());
        let designs: [&dyn Design; 3] = [
            &DenseMatrix::from_row_major(&by_rows, 8, 6).unwrap(),
            &SparseMatrix::from_csc(8, 6, &narrow[0], &narrow[1], &halves).unwrap(),
            &SparseMatrix::from_csc(8, 6, &wide[0], &wide[1], &halves).unwrap(),
        ];
        for design in designs {
            let solution = BlockCd::default()
                .tol(TOL)
                .solve(&problem.loss_on(design), &problem.penalty(LAMBDA));
            assert_close(&solution.unwrap().coefficients, &reference, 1e-6);
        }
    }
}

#[test]
fn a_huge_matrix_with_ten_entries() {
    let n = 70_000;
    let pointers: Vec<u32> = (0..=n as u32).map(|j| j.div_ceil(7000)).collect();
    let rows: Vec<u32> = (0..10).map(|t| 69_999 - t).collect();
    let x = SparseMatrix::from_csc(n, n, &pointers, &rows, &[2.0; 10]).unwrap();
    let loss = LeastSquaresLoss::new(&x, &vec![3.0; n]).unwrap();
    let penalty = GroupNormL2::new(1.0, Groups::from_sizes(vec![4; n / 4]).unwrap()).unwrap();
    let expected: Vec<f64> = (0..n).map(|j| f64::from(j % 7000 == 0)).collect();
    let by_blocks = BlockCd::default().tol(TOL).solve(&loss, &penalty);
    for solution in [by_blocks, Fista::default().tol(TOL).solve(&loss, &penalty)] {
        assert_close(&solution.unwrap().coefficients, &expected, 1e-4);
    }
}

#[test]
fn row_weights() {
    let counts = [3, 1, 0, 2, 1, 1, 4, 1];
    let rows: Vec<usize> = (0..8).flat_map(|i| vec![i; counts[i]]).collect();
    for (problem, _) in fixtures() {
        let x = Mat::from_fn(rows.len(), 6, |i, j| problem.x[(rows[i], j)]);
        let repeated =
            Problem { x, y: rows.iter().map(|&i| problem.y[i]).collect(), ..problem.clone() };
        let expected = paths(&repeated, Grid::geometric(6, 0.05)).remove(0);
        for factor in [1.0, 100.0] {
            let mut weighted = problem.clone();
            weighted.row_weights = Some(counts.map(|count| factor * count as f64).to_vec());
            weighted.y[2] = 1e70;
            for path in paths(&weighted, Grid::geometric(6, 0.05)) {
                for (at, expected) in path.iter().zip(&expected) {
                    assert_close(&[at.lambda / factor], &[expected.lambda], 1e-12);
                    assert_close(&at.coefficients.to_vec(), &expected.coefficients.to_vec(), 1e-6);
                }
            }
        }
    }
}

#[test]
fn warm_starts() {
    for (problem, reference) in fixtures() {
        for solution in attempts(&problem, LAMBDA, 1e-8, &reference) {
            assert_eq!(solution.unwrap().report.iterations, 0);
        }
        for wrong in [[-5.0, 9.0, 4.0, 0.0, 0.0, 0.0], [1e30, 0.0, -1e20, 1e-300, 0.0, 1.0]] {
            for solution in attempts(&problem, LAMBDA, TOL, &wrong) {
                assert_close(&solution.unwrap().coefficients, &reference, 1e-6);
            }
        }
        for refusal in attempts(&problem, LAMBDA, TOL, &[0.0; 5]) {
            assert_eq!(
                refusal.unwrap_err().to_string(),
                "warm_start is for 5 columns, but the loss has 6"
            );
        }
    }
}

#[test]
fn an_unreachable_tolerance() {
    for problem in [correlated(), Problem::correlated(40, 60, 3, 0.8, 1)] {
        for result in attempts(&problem, LAMBDA, 1e-30, &vec![0.0; problem.x.ncols()]) {
            let Err(SolveError::NotConverged { reason: Reason::Stalled, best }) = result else {
                panic!("{result:?}");
            };
            assert!(best.report.certificate.is_none() && best.report.iterations < 10_000);
            assert!(problem.kkt(LAMBDA, &best.coefficients) <= 1e-7);
        }
    }
}
