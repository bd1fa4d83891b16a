//! The square-root and quantile losses.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat};
use prox_losses::{Quantile, Sqrt};
use prox_models::{Folds, Model, Regression};

use crate::common::{Case, Kind, SCALINGS, assert_close, parameters};

fn weighted_case(n_rows: usize, n_cols: usize, seed: u64) -> Case {
    let weights = (0..n_rows).map(|i| 0.5 + (i as f64).sin().abs()).collect();
    Case { weights, ..Case::draw(Kind::Gaussian, n_rows, n_cols, 1.0, seed) }
}

fn root_mean_square(case: &Case, model: &Model) -> f64 {
    case.mean_deviance(&case.links(model)).sqrt()
}

fn pinball(case: &Case, q: f64, links: &[f64]) -> f64 {
    case.mean_of(|i| f64::max(q * (case.y[i] - links[i]), (q - 1.0) * (case.y[i] - links[i])))
}

/// The quantile lasso's objective on two columns, at their coefficients and then the intercept.
fn quantile_objective(case: &Case, q: f64, alpha: f64, point: &[f64]) -> f64 {
    let link = |i: usize| case.x[(i, 0)] * point[0] + case.x[(i, 1)] * point[1] + point[2];
    let links: Vec<f64> = (0..case.y.len()).map(link).collect();
    pinball(case, q, &links) + alpha * (point[0].abs() + point[1].abs())
}

/// The points at which three of the residuals and the two coefficients are zero. The quantile lasso is
/// a linear programme, so one of them is a minimiser.
fn vertices(case: &Case) -> Vec<Vec<f64>> {
    let mut planes = vec![[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0]];
    planes.extend((0..case.y.len()).map(|i| [case.x[(i, 0)], case.x[(i, 1)], 1.0, case.y[i]]));
    let mut points = Vec::new();
    for a in 0..planes.len() {
        for b in 0..a {
            for c in 0..b {
                let three = [planes[a], planes[b], planes[c]];
                let factors = Mat::from_fn(3, 3, |i, j| three[i][j]).partial_piv_lu();
                let point = factors.solve(Col::from_fn(3, |i| three[i][3]));
                points.push(point.iter().copied().collect());
            }
        }
    }
    points
}

#[test]
fn a_quantile_path_is_within_its_gap_of_the_best_vertex() {
    for (seed, q) in [(0, 0.1), (1, 0.5), (2, 0.8)] {
        let case = Case { groups: vec![vec![0], vec![1]], ..weighted_case(20, 2, seed) };
        let vertices = vertices(&case);
        for tol in [1e-2, 1e-8] {
            let regression = case.regression().family(Quantile::new(q).unwrap()).tol(tol);
            for model in regression.n_alphas(12).path().unwrap().iter() {
                let objective = |point: &[f64]| quantile_objective(&case, q, model.alpha(), point);
                let least = vertices.iter().map(|point| objective(point)).fold(f64::MAX, f64::min);
                let (own, gap) = (objective(&parameters(model)), model.report().gap.unwrap());
                assert_close(&[model.report().objective], &[own], 1e-12);
                assert!(own - least <= gap + 1e-12 && gap <= tol * own, "{q} {own} {least} {gap}");
            }
        }
    }
}

#[test]
fn the_null_model_is_the_weighted_quantile() {
    let x = faer::mat![[1.0], [4.0], [2.0], [0.0], [3.0]];
    // In ascending order of y, the weights add up to 0.1, 0.3, 0.4, 0.8 and 1.
    let (y, weights) = ([7.0, -2.0, 100.0, 3.0, 1.0], [4.0, 1.0, 2.0, 1.0, 2.0]);
    for (q, quantile) in [(0.05, -2.0), (0.2, 1.0), (0.35, 3.0), (0.5, 7.0), (0.9, 100.0)] {
        let regression = Regression::new(&x, &y).unwrap().family(Quantile::new(q).unwrap());
        let model = regression.weights(&weights).tol(1e-10).fit(10.0).unwrap();
        assert_close(&parameters(&model), &[0.0, quantile], 1e-6);
    }
}

#[test]
fn a_fold_scores_twice_its_mean_loss() {
    let (case, alphas, q) = (weighted_case(60, 6, 3), [0.1, 0.03, 0.01], 0.3);
    let validate = |regression: Regression<'_>| {
        let folds = Folds::Labels((0..60).map(|i| i % 3).collect());
        regression.alphas(&alphas).folds(folds).cross_validate().unwrap().fold_scores
    };
    let quantile = Quantile::new(q).unwrap();
    let quantile_scores = validate(case.regression().family(quantile).tol(1e-9));
    let sqrt_scores = validate(case.regression().family(Sqrt).tol(1e-9));
    for fold in 0..3 {
        let (test, training): (Vec<_>, Vec<_>) = (0..60).partition(|i| i % 3 == fold);
        let (test, training) = (case.rows(&test), case.rows(&training));
        for (k, alpha) in alphas.into_iter().enumerate() {
            let model = training.regression().family(quantile).tol(1e-9).fit(alpha).unwrap();
            let score = 2.0 * pinball(&test, q, &test.links(&model));
            assert_close(&[quantile_scores[fold][k]], &[score], 1e-4);
            let model = training.regression().family(Sqrt).tol(1e-9).fit(alpha).unwrap();
            assert_close(&[sqrt_scores[fold][k]], &[2.0 * root_mean_square(&test, &model)], 1e-4);
        }
    }
}

#[test]
fn a_square_root_fit_is_least_squares_at_alpha_times_its_residual() {
    // The taller matrix is fitted from its moments.
    for (n_rows, standardize) in [40, 3000].into_iter().flat_map(|n| SCALINGS.map(|how| (n, how))) {
        let case = Case { standardize, ..weighted_case(n_rows, 9, 4) };
        let sparse = case.sparse();
        for regression in [case.regression(), case.on(&sparse)] {
            let path = regression.family(Sqrt).tol(1e-10).n_alphas(8).path().unwrap();
            assert!(path[0].active_groups().is_empty() && !path[1].active_groups().is_empty());
            for model in path.iter() {
                let weight = 3f64.sqrt() * root_mean_square(&case, model);
                let least_squares = Case { group_weights: Some(vec![weight; 3]), ..case.clone() };
                assert!(least_squares.kkt(model) < 1e-4, "{n_rows} {standardize:?}");
            }
        }
    }
}

#[test]
fn the_square_root_lasso_of_one_column_has_a_closed_form_in_any_unit() {
    // The column has variance 1. Least squares has a slope of 2, and leaves a residual of ±3.
    let x = faer::mat![[-1.0], [-1.0], [1.0], [1.0]];
    for unit in [1e-6, 1.0, 1e6] {
        let y = [-5.0, 1.0, -1.0, 5.0].map(|value| unit * (value + 10.0));
        for alpha in [0.1_f64, 0.4, 0.6] {
            let slope = (2.0 - 3.0 * alpha / (1.0 - alpha * alpha).sqrt()).max(0.0);
            let model = Regression::new(&x, &y).unwrap().family(Sqrt).tol(1e-12).fit(alpha);
            assert_close(&parameters(&model.unwrap()), &[unit * slope, unit * 10.0], unit * 1e-5);
        }
    }
}

#[test]
fn the_square_root_lasso_interpolates_a_response_without_noise() {
    let mut case = weighted_case(40, 60, 5);
    case.y = (0..40).map(|i| 1.0 + 2.0 * case.x[(i, 0)] - case.x[(i, 1)]).collect();
    let model = case.regression().family(Sqrt).tol(1e-10).fit(0.1).unwrap();
    let mut truth = [0.0; 61];
    (truth[0], truth[1], truth[60]) = (2.0, -1.0, 1.0);
    assert_close(&parameters(&model), &truth, 1e-6);
}

#[test]
fn the_pivotal_alpha_of_one_column_is_a_normal_quantile() {
    let case = Case::draw(Kind::Gaussian, 400, 1, 1.0, 6);
    let alpha = Regression::new(&case.x, &case.y).unwrap().family(Sqrt).pivotal_alpha().unwrap();
    // A quantile of 256 draws has a standard error of 6% here.
    assert_close(&[alpha * 20.0 / (1.1 * 1.96)], &[1.0], 0.18);
}
