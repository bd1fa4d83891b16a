//! Many more rows than columns, where least squares works from summaries, and threads share passes.

mod common;

use common::{Case, Kind, SCALINGS, assert_close, parameters};
use prox_models::{Folds, Score, Split};

/// At this tolerance the rows themselves are used.
const ON_ROWS: f64 = 1e-12;

fn tall(seed: u64) -> Case {
    let mut case = Case::draw(Kind::Gaussian, 1500, 9, 1.0, seed);
    case.weights = (0..1500).map(|i| (i % 4) as f64).collect();
    case.offsets = Some((0..1500).map(|i| f64::from(i).sin()).collect());
    case.y[0] = 1e12;
    case
}

#[test]
fn summaries_give_the_path_of_the_rows_and_a_true_bound() {
    for (standardize, has_intercept) in SCALINGS.into_iter().flat_map(|s| [(s, true), (s, false)]) {
        let case = Case {
            standardize,
            has_intercept,
            group_weights: Some(vec![1.0, 0.0, 2.0]),
            ..tall(0)
        };
        let [fast, exact] =
            [1e-9, ON_ROWS].map(|tol| case.regression().tol(tol).n_alphas(9).path().unwrap());
        for (fast, exact) in fast.iter().zip(&exact) {
            assert!(case.kkt(fast) < 1e-6);
            let (report, minimum) = (fast.report(), exact.report().objective);
            assert!(report.gap.unwrap() > 1e-14, "it allows for the summaries' rounding");
            assert!(report.objective - report.gap.unwrap() <= minimum);
            assert_close(&[fast.deviance_explained()], &[exact.deviance_explained()], 1e-6);
        }
    }
}

#[test]
fn summaries_give_the_curve_of_the_rows() {
    let mut case = Case { standardize: SCALINGS[3], ..tall(1) };
    (0..1500).for_each(|i| case.x[(i, 1)] += 1e8);
    (0..1500).for_each(|i| case.x[(i, 8)] = f64::from(i == 5));
    let overlapping =
        (0..3).map(|f| Split { train: None, test: (200 * f..200 * f + 700).collect() });
    for folds in [Folds::Random(5), Folds::Splits(overlapping.collect())] {
        for score in [Score::Deviance, Score::AbsoluteError] {
            let regression =
                case.regression().folds(folds.clone()).score(score).alphas(&[0.3, 0.03, 1e-3]);
            let [fast, exact] =
                [1e-9, ON_ROWS].map(|tol| regression.clone().tol(tol).cross_validate().unwrap());
            assert_close(&fast.scores, &exact.scores, 1e-6);
            let beta = |cv: &prox_models::CrossValidation| cv.best.model.coefficients().to_vec();
            assert_close(&beta(&fast), &beta(&exact), 1e-5);
        }
    }
}

#[test]
fn a_fit_beyond_the_summaries_digits_goes_back_to_the_rows() {
    let mut case = Case::draw(Kind::Gaussian, 1500, 9, 1.0, 2);
    case.y = (0..1500).map(|i| case.x[(i, 0)] + 1e-9 * case.y[i]).collect();
    let path = case.regression().alphas(&[1e-3, 1e-13]).path().unwrap();
    assert!(path[1].report().gap.unwrap() <= 1e-4 * path[1].report().objective);
}

#[test]
fn threads_do_not_change_a_bit() {
    for (n, p) in [(100, 21_001), (20_000, 120)] {
        let case = Case::draw(Kind::Gaussian, n, p, 1.0, 3);
        let rows = case.x.transpose().to_owned();
        for x in [case.x.as_ref(), rows.transpose()] {
            let path = |count| {
                case.on(x).n_alphas(20).alpha_min_ratio(0.3).n_threads(count).path().unwrap()
            };
            let [one, three] =
                [1, 3].map(|count| Vec::from_iter(path(count).iter().map(parameters)));
            assert!(one == three);
        }
    }
}
