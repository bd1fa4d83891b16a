//! Cross-validation, information criteria, refits and selection frequencies.

mod common;

use std::ops::ControlFlow;
use std::sync::Mutex;

use common::{Case, KINDS, Kind, SCALINGS, assert_close, parameters};
use faer::Mat;
use prox_core::*;
use prox_models::{Folds, ModelError, Regression, Score, Split, Standardize};

const ALPHAS: [f64; 4] = [0.03, 0.3, 0.01, 0.1];

fn score_by_hand(score: Score, test: &Case, links: &[f64]) -> f64 {
    let error = |i: usize| test.y[i] - test.kind.mean(links[i]);
    match score {
        Score::Deviance => test.mean_deviance(links),
        Score::SquaredError => test.mean_of(|i| error(i).powi(2)),
        Score::AbsoluteError => test.mean_of(|i| error(i).abs()),
        Score::Misclassification => {
            test.mean_of(|i| f64::from((links[i] > 0.0) != (test.y[i] == 1.0)))
        }
        _ => {
            let outranks =
                |i: usize, j: usize| (1.0 + f64::from(links[i].total_cmp(&links[j]) as i8)) / 2.0;
            let positive = test.mean_of(|i| test.y[i]);
            test.mean_of(|i| test.y[i] * test.mean_of(|j| (1.0 - test.y[j]) * outranks(i, j)))
                / (positive * (1.0 - positive))
        }
    }
}

#[test]
fn cross_validation_equals_a_loop_written_by_hand() {
    let scores = [
        Score::Deviance,
        Score::SquaredError,
        Score::AbsoluteError,
        Score::Misclassification,
        Score::Auc,
    ];
    for (kind, standardize) in
        KINDS.into_iter().flat_map(|kind| SCALINGS.map(|scaling| (kind, scaling)))
    {
        let mut case = Case { standardize, ..Case::draw(kind, 61, 9, 1.0, 0) };
        case.weights = (0..61).map(|i| f64::from(i % 5)).collect();
        case.offsets = Some((0..61).map(|i| f64::from(i % 7) / 10.0).collect());
        let labels: Vec<usize> = (0..61).map(|i| [30, 10, 20][i * i % 7 % 3]).collect();
        let by_hand = [10, 20, 30].map(|label| {
            let (test, train): (Vec<usize>, Vec<usize>) =
                (0..61).partition(|&i| labels[i] == label);
            let path = case.rows(&train).regression().alphas(&ALPHAS).tol(1e-13).path().unwrap();
            (
                path.iter().map(|model| case.rows(&test).links(model)).collect::<Vec<_>>(),
                case.rows(&test),
                test,
            )
        });
        // A row of weight zero changes nothing, however wild it is.
        let mut wild = case.clone();
        wild.y[5] = if kind == Kind::Logistic { 1.0 - case.y[5] } else { 1e60 };
        let sparse = wild.sparse();
        for (&score, regression) in scores[..if kind == Kind::Logistic { 5 } else { 3 }]
            .iter()
            .zip([wild.regression(), wild.on(&sparse)].iter().cycle())
        {
            let cv = regression
                .clone()
                .folds(Folds::Labels(labels.clone()))
                .score(score)
                .alphas(&ALPHAS)
                .tol(1e-13)
                .cross_validate()
                .unwrap();
            let shares = [0, 1, 2].map(|f| by_hand[f].1.weights.iter().sum::<f64>() / 120.0);
            for a in 0..4 {
                let folds =
                    [0, 1, 2].map(|f| score_by_hand(score, &by_hand[f].1, &by_hand[f].0[a]));
                let mean: f64 = (0..3).map(|f| shares[f] * folds[f]).sum();
                let variance: f64 = (0..3).map(|f| shares[f] * (folds[f] - mean).powi(2)).sum();
                assert_close(
                    &[cv.scores[a], cv.standard_errors[a]],
                    &[mean, (variance / 2.0).sqrt()],
                    1e-6,
                );
            }
            let badness = |a: usize| if score == Score::Auc { -cv.scores[a] } else { cv.scores[a] };
            let (best, simpler) = (cv.best.index, cv.one_standard_error.index);
            assert!((0..4).all(|a| badness(a) >= badness(best)));
            let within = (0..4).filter(|&a| badness(a) <= badness(best) + cv.standard_errors[best]);
            assert_eq!(
                within.map(|a| ALPHAS[a]).fold(0.0, f64::max),
                cv.one_standard_error.model.alpha()
            );
            for (links, _, test) in &by_hand {
                let found: Vec<f64> =
                    test.iter().map(|&i| cv.one_standard_error.out_of_fold[i]).collect();
                assert_close(
                    &found,
                    &links[simpler].iter().map(|&eta| kind.mean(eta)).collect::<Vec<_>>(),
                    1e-5,
                );
            }
        }
    }
}

#[test]
fn a_held_out_row_does_not_leak_into_its_fit() {
    for standardize in SCALINGS {
        let mut case = Case { standardize, ..Case::draw(Kind::Poisson, 40, 9, 0.5, 1) };
        let without_row_zero = |case: &Case| {
            let regression =
                case.regression().folds(Folds::Labels((0..40).map(|i| i % 4).collect()));
            regression.alphas(&ALPHAS).cross_validate().unwrap().fold_paths[0]
                .iter()
                .flat_map(parameters)
                .collect::<Vec<_>>()
        };
        let before = without_row_zero(&case);
        (0..9).for_each(|j| case.x[(0, j)] *= 1000.0);
        assert_eq!(without_row_zero(&case), before);
    }
}

#[test]
fn thin_folds() {
    for standardize in SCALINGS {
        let mut case = Case { standardize, ..Case::draw(Kind::Gaussian, 7, 6, 1.0, 3) };
        (0..7).for_each(|i| case.x[(i, 4)] = f64::from(i == 2));
        let sparse = case.sparse();
        for regression in [case.regression(), case.on(&sparse)] {
            let cv = regression.clone().folds(Folds::Random(4)).cross_validate().unwrap();
            assert!(cv.scores.iter().chain(&cv.standard_errors).all(|score| score.is_finite()));
            let refusal = regression
                .observer(|_| panic!("work has started"))
                .folds(Folds::Random(8))
                .cross_validate();
            assert!(refusal.unwrap_err().to_string().starts_with("the number of folds is 8"));
        }
    }
}

#[test]
fn bad_folds_are_named() {
    let case = Case::draw(Kind::Logistic, 30, 3, 1.0, 4);
    let refusal = |case: &Case, folds| {
        case.regression().folds(folds).cross_validate().unwrap_err().to_string()
    };
    assert_eq!(refusal(&case, Folds::Labels(vec![0, 1])), "folds has 2 labels, but must have 30");
    assert_eq!(
        refusal(&case, Folds::Labels(vec![0; 30])),
        "in fold 0: no training row has a positive weight"
    );
    assert_eq!(
        refusal(&case, Folds::Splits(vec![Split { train: None, test: vec![30] }])),
        "in fold 0: a row is 30, but must be below 30"
    );
    assert!(refusal(&case, Folds::Splits(Vec::new())).starts_with("cv gives no splits"));
    let case = Case { kind: Kind::Gaussian, ..case };
    assert!(matches!(
        case.regression().score(Score::Auc).cross_validate(),
        Err(ModelError::Unsuitable(_))
    ));
}

#[test]
fn a_fold_that_fails_is_named_with_its_alpha() {
    let case = Case::draw(Kind::Gaussian, 50, 30, 1.0, 5);
    let refusal = case
        .regression()
        .alpha_min_ratio(1e-4)
        .max_iter(2)
        .tol(1e-10)
        .cross_validate()
        .unwrap_err();
    assert!(refusal.to_string().starts_with("in fold 0: not converged at alpha = "), "{refusal}");
    let ModelError::Fold { cause, .. } = refusal else { panic!() };
    assert!(matches!(*cause, ModelError::NotConverged { best, .. } if best.len() == 100));
}

#[test]
fn random_folds_are_seeded_stratified_and_the_same_on_any_number_of_threads() {
    let mut case = Case::draw(Kind::Logistic, 100, 9, 1.0, 6);
    case.y = (0..100).map(|i| f64::from(i % 5 == 0)).collect();
    let seen = Mutex::new(Vec::new());
    let regression = case.regression().n_alphas(10);
    let counted = regression.clone().n_threads(1).observer(|progress| {
        seen.lock().unwrap().push((progress.finished, progress.total));
        ControlFlow::Continue(())
    });
    let (one, three) = (
        counted.cross_validate().unwrap(),
        regression.clone().n_threads(3).cross_validate().unwrap(),
    );
    assert_eq!((&one.scores, &one.best.out_of_fold), (&three.scores, &three.best.out_of_fold));
    assert_eq!(seen.lock().unwrap().last(), Some(&(110, 110)));
    assert!(
        one.splits.iter().all(|split| split.test.len() == 10
            && split.test.iter().filter(|&i| i % 5 == 0).count() == 2)
    );
    assert_ne!(one.splits, regression.seed(1).cross_validate().unwrap().splits);
}

#[test]
fn the_default_grid_is_extended_a_bounded_number_of_times() {
    let mut case = Case::draw(Kind::Gaussian, 60, 6, 1.0, 7);
    let short = case.regression().n_alphas(11).alpha_min_ratio(0.5).cross_validate().unwrap();
    assert!(short.path.len() > 11 && !short.is_at_edge);
    assert_eq!(case.regression().max_active_groups(1).cross_validate().unwrap().scores.len(), 2);

    case.y = (0..60).map(|i| case.x[(i, 0)]).collect();
    let noiseless = case.regression().cross_validate().unwrap();
    assert!(noiseless.is_at_edge && noiseless.fold_paths[0].len() == 150);
    assert_close(&[noiseless.best.model.alpha() / noiseless.path[0].alpha()], &[1e-6], 1e-15);
    let listed = case.regression().alphas(&ALPHAS).cross_validate().unwrap();
    assert!(listed.is_at_edge && listed.path.len() == 4);
}

#[test]
fn the_degrees_of_freedom_are_the_divergence_of_the_fit() {
    for (kind, standardize) in [Kind::Gaussian, Kind::Poisson]
        .into_iter()
        .zip([Standardize::Orthonormal, Standardize::None])
    {
        let mut case = Case { standardize, ..Case::draw(kind, 30, 12, 0.7, 8) };
        case.y.iter_mut().for_each(|y| *y += 0.5);
        let fitted = |case: &Case, i: usize| {
            kind.mean(case.links(&case.regression().tol(1e-14).fit(0.1).unwrap())[i])
        };
        let slope = |i: usize| {
            let mut moved = case.clone();
            moved.y[i] += 1e-4;
            (fitted(&moved, i) - fitted(&case, i)) / 1e-4
        };
        let regression = case.regression().tol(1e-13).alphas(&[10.0, 0.1]);
        let path = regression.path().unwrap();
        let criteria = regression.criteria(&path).unwrap();
        assert_close(&criteria.degrees_of_freedom, &[1.0, (0..30).map(slope).sum()], 2e-3);

        let scaled = 30.0 * case.mean_deviance(&case.links(&path[1])) / criteria.dispersion;
        let df = criteria.degrees_of_freedom[1];
        assert_close(
            &[criteria.aic[1], criteria.bic[1]],
            &[scaled + 2.0 * df, scaled + 30f64.ln() * df],
            1e-8,
        );
        assert_eq!(criteria.dispersion == 1.0, kind == Kind::Poisson);
    }
}

#[test]
fn criteria_do_not_interpolate_wide_data() {
    let case = Case::draw(Kind::Gaussian, 100, 300, 2.0, 9);
    let path = case.regression().path().unwrap();
    let criteria = case.regression().criteria(&path).unwrap();
    assert!((0.6..1.5).contains(&criteria.dispersion), "{}", criteria.dispersion);
    assert!((1..6).contains(&path[criteria.best_bic].active_groups().len()));
}

#[test]
fn a_refit_is_the_unpenalised_fit_of_the_selected_groups() {
    for kind in KINDS {
        let case = Case::draw(kind, 100, 12, 1.0, 10);
        let regression = case.regression().tol(1e-13);
        let model = regression.fit(0.8 * regression.alpha_max().unwrap()).unwrap();
        assert_eq!(model.active_groups(), [0]);
        for ridge in [0.0, 0.3] {
            let refit = regression.refit(&model, ridge).unwrap();
            let (links, beta) = (case.links(&refit), refit.coefficients().to_vec());
            let pulls = [0, 1, 2]
                .map(|j| case.mean_of(|i| case.x[(i, j)] * (case.y[i] - kind.mean(links[i]))));
            assert_close(&pulls, &[0, 1, 2].map(|j| ridge * beta[j]), 1e-6);
            assert_eq!((refit.active_groups(), refit.refit_ridge()), (&[0][..], Some(ridge)));
        }
    }
    let separated = Case::new(
        Kind::Logistic,
        Mat::from_fn(6, 1, |i, _| i as f64),
        vec![0.0, 0.0, 0.0, 1.0, 1.0, 1.0],
        1,
    );
    let model = separated.regression().fit(0.1).unwrap();
    assert!(matches!(
        separated.regression().refit(&model, 0.0),
        Err(ModelError::NoMinimiser { .. })
    ));
    assert!(separated.regression().refit(&model, 1e-3).unwrap().deviance_explained() > 0.9);
}

#[test]
fn selection_frequencies_tell_signal_from_noise() {
    let case = Case::draw(Kind::Logistic, 300, 15, 2.0, 11);
    let frequencies = |seed, n_threads| {
        case.regression().seed(seed).n_threads(n_threads).selection_frequencies(0.03, 41).unwrap()
    };
    let found = frequencies(0, 1);
    assert!(found[0] == 1.0 && found[1..].iter().all(|&share| share < 0.7), "{found:?}");
    assert!(found == frequencies(0, 2) && found != frequencies(1, 1));
}

#[test]
fn degrees_of_freedom_are_the_divergence_under_every_kind_of_penalty() {
    let (case, groups) =
        (Case::draw(Kind::Gaussian, 40, 6, 1.0, 12), Groups::from_sizes([3, 3]).unwrap());
    let norm = GroupNormL2::new(1.0, groups.clone()).unwrap();
    let (variation, slope) = (
        TotalVariation::new(1.0).unwrap(),
        Slope::new(1.0, &[2.0, 1.8, 1.5, 1.0, 0.6, 0.2]).unwrap(),
    );
    let penalties: [&dyn BlockPenalty; 7] = [
        &SparseGroupLasso::new(1.0, 0.3, groups.clone()).unwrap(),
        &NonNegative::new(norm.clone()),
        &BoundedGroupNormL2::new(norm, &[-0.3; 6], &[0.6; 6]).unwrap(),
        &GroupMcp::new(1.0, 12.0, groups.clone()).unwrap(),
        &GroupScad::new(1.0, 12.0, groups).unwrap(),
        &SingleBlock::new(&variation, 6).unwrap(),
        &SingleBlock::new(&slope, 6).unwrap(),
    ];
    for (place, penalty) in penalties.into_iter().enumerate() {
        let regression = |y: &[f64]| {
            Regression::new(&case.x, y).unwrap().penalty(penalty).tol(1e-12).alphas(&[0.08])
        };
        let fitted = |y: &[f64]| case.links(&regression(y).path().unwrap()[0]);
        let slope = |i: usize| {
            let mut y = case.y.clone();
            y[i] += 1e-3;
            (fitted(&y)[i] - fitted(&case.y)[i]) / 1e-3
        };
        let criteria = regression(&case.y).criteria(&regression(&case.y).path().unwrap()).unwrap();
        let divergence: f64 = (0..40).map(slope).sum();
        assert!(
            (criteria.degrees_of_freedom[0] - divergence).abs() < 0.01,
            "{place}: {criteria:?}, {divergence}"
        );
    }
}

#[test]
fn a_path_is_not_used_with_other_rows() {
    let case = Case::draw(Kind::Poisson, 50, 6, 0.5, 13);
    let path = case.regression().n_alphas(3).path().unwrap();
    let mut swapped = case.clone();
    (swapped.x[(7, 5)], swapped.x[(8, 5)]) = (case.x[(8, 5)], case.x[(7, 5)]);
    assert!(case.regression().fit_near(&path, 0.1).is_ok());
    let refusal = swapped.regression().criteria(&path).unwrap_err();
    assert_eq!(refusal.to_string(), "the data have changed since the path was fitted");
}

#[test]
fn a_robust_family_may_lose_a_fold_that_has_no_minimiser() {
    use prox_core::{Facts, Family, Rows};

    /// Logistic regression that asks for the care of a robust family.
    struct Wary;
    impl Family for Wary {
        fn evaluate(&self, rows: Rows<'_>, eta: &[f64], g: &mut [f64], h: &mut [f64]) -> f64 {
            prox_losses::Logistic.evaluate(rows, eta, g, h)
        }
        fn recession_sign(&self, y: f64) -> f64 {
            prox_losses::Logistic.recession_sign(y)
        }
        fn facts(&self) -> Facts {
            Facts { is_robust: true, ..Facts::default() }
        }
    }

    // The free column marks three rows, and only the one in fold 0 is of class 0.
    let x =
        faer::Mat::from_fn(60, 2, |i, j| if j == 0 { f64::from(i < 3) } else { (i as f64).sin() });
    let y = Vec::from_iter((0..60).map(|i| f64::from(i > 0 && (i < 3 || i % 4 < 2))));
    let regression =
        prox_models::Regression::new(&x, &y).unwrap().family(Wary).group_weights(&[0.0, 1.0]);
    let folds = Folds::Labels((0..60).map(|i| i % 3).collect());
    let cv = regression.folds(folds).n_alphas(5).cross_validate().unwrap();
    assert!(cv.fold_paths[0].is_empty() && cv.fold_scores[0].iter().all(|score| score.is_nan()));
    assert!(cv.scores.iter().chain(&cv.standard_errors).all(|value| value.is_finite()));
}
