//! Fits and paths across families, weights, offsets, standardisation and storage.

mod common;

use common::{Case, KINDS, Kind, Rng, SCALINGS, assert_close, normal, parameters};
use faer::Mat;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use prox_core::{BlockPenalty, Family, Groups, Rows};
use prox_models::{ModelError, Regression, Standardize};
use prox_solvers::Certificate;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

fn varied(seed: u64) -> Case {
    let rng = &mut Rng::seed_from_u64(seed);
    let (n, p) = (rng.random_range(50..90), rng.random_range(2..100));
    let mut case = Case::draw(KINDS[rng.random_range(0..3)], n, p, 0.8, seed);
    for j in 1..p {
        let (unit, mean, density) = (
            rng.random_range(0.2..5.0),
            rng.random_range(-2.0..2.0),
            rng.random_range(0.0..1.5f64),
        );
        (0..n).for_each(|i| {
            case.x[(i, j)] =
                f64::from(rng.random_bool(density.min(1.0))) * unit * (mean + case.x[(i, j)])
        });
    }
    if rng.random_bool(0.5) {
        case.weights = (0..n).map(|_| rng.random_range(-0.3..3.0f64).max(0.0)).collect();
    }
    case.offsets = rng.random_bool(0.5).then(|| (0..n).map(|_| normal(rng) / 2.0).collect());
    let mut columns: Vec<usize> = (rng.random_range(0..2)..p).collect();
    columns.shuffle(rng);
    case.groups = columns.chunks(rng.random_range(1..6)).map(Vec::from).collect();
    case.group_weights = rng
        .random_bool(0.3)
        .then(|| case.groups.iter().map(|_| rng.random_range(0.5..2.0)).collect());
    Case {
        has_intercept: rng.random_bool(0.8),
        standardize: SCALINGS[rng.random_range(0..4)],
        ..case
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 150, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn every_model_meets_the_kkt_conditions(seed: u64, storage in 0..3) {
        let case = varied(seed);
        let (sparse, by_rows) = (case.sparse(), case.x.transpose().cloned());
        let regression = [case.regression(), case.on(&sparse), case.on(by_rows.transpose())][storage as usize].clone();
        let path = regression.tol(1e-12).n_alphas(6).alpha_min_ratio(0.02).path()?;
        let null_deviance = case.mean_deviance(&case.links(&Case { groups: vec![(0..case.x.ncols()).collect()], group_weights: Some(vec![f64::INFINITY]), ..case.clone() }.regression().fit(1.0)?));
        prop_assert!(path[0].active_groups().is_empty());
        for model in &path {
            prop_assert!(case.kkt(model) <= 1e-6, "{}", case.kkt(model));
            prop_assert!(model.report().gap.is_some());
            let links = case.links(model);
            assert_close(&model.predict_link(&sparse, case.offsets.as_deref())?, &links, 1e-9);
            assert_close(&[model.deviance_explained()], &[1.0 - case.mean_deviance(&links) / null_deviance], 1e-9);

            let (parts, summary) = (model.predict_by_group(&case.x)?, model.summary());
            let known = |i: usize| parts.baselines[0] + parts.ungrouped[i] + case.offsets.as_ref().map_or(0.0, |offsets| offsets[i]);
            let sums = (0..links.len()).map(|i| known(i) + parts.groups.values().map(|part| part[i]).sum::<f64>());
            assert_close(&sums.collect::<Vec<_>>(), &links, 1e-9);
            for row in summary.groups {
                let spread = parts.groups.get(&row.group).map_or(0.0, |part| case.mean_of(|i| part[i] * part[i]).sqrt());
                assert_close(&[row.spread], &[spread], 1e-9);
                let entry = path.iter().find(|model| model.active_groups().contains(&row.group));
                prop_assert_eq!(row.entry_alpha, entry.map(|model| model.alpha()));
            }
        }
    }

    #[test]
    fn default_paths_converge(seed: u64) {
        let case = varied(seed);
        let path = case.regression().path()?;
        let ratio = if case.weights.iter().filter(|&&w| w > 0.0).count() > case.x.ncols() { 1e-4 } else { 1e-2 };
        assert_close(&[path.len() as f64, path[99].alpha() / path[0].alpha()], &[100.0, ratio], 1e-12);
    }
}

#[test]
fn a_mean_of_1e8_costs_no_accuracy() {
    for (kind, standardize) in
        KINDS.into_iter().flat_map(|kind| SCALINGS.map(|scaling| (kind, scaling)))
    {
        let mut far = Case { standardize, ..Case::draw(kind, 80, 9, 1.0, 0) };
        far.x = Mat::from_fn(80, 9, |i, j| 1e8 + far.x[(i, j)]);
        let near = Case { x: Mat::from_fn(80, 9, |i, j| far.x[(i, j)] - 1e8), ..far.clone() };
        let expected = near.regression().tol(1e-13).fit(0.03).unwrap();
        let sparse = far.sparse();
        for regression in [far.regression(), far.on(&sparse)] {
            let model = regression.tol(1e-13).fit(0.03).unwrap();
            assert_close(&model.coefficients().to_vec(), &expected.coefficients().to_vec(), 1e-9);
            assert_close(&model.predict_link(&far.x, None).unwrap(), &near.links(&expected), 1e-9);
        }
    }
}

#[test]
fn orthonormal_groups_do_not_care_about_the_coding_of_a_factor() {
    for kind in KINDS {
        let base =
            Case { standardize: Standardize::Orthonormal, ..Case::draw(kind, 90, 6, 1.0, 1) };
        let level = |i: usize| (base.x[(i, 0)] + 2.0).clamp(0.0, 3.0) as usize;
        let coded = |levels: &[usize]| {
            let x = Mat::from_fn(90, 3 + levels.len(), |i, j| {
                if j < 3 { base.x[(i, j + 3)] } else { f64::from(level(i) == levels[j - 3]) }
            });
            let case =
                Case { groups: vec![vec![0, 1, 2], (3..x.ncols()).collect()], x, ..base.clone() };
            case.links(&case.regression().tol(1e-13).fit(0.05).unwrap())
        };
        assert_close(&coded(&[0, 1, 2]), &coded(&[1, 2, 3]), 1e-8);
        assert_close(&coded(&[0, 1, 2]), &coded(&[0, 1, 2, 3]), 1e-8);
    }
}

#[test]
fn weak_signals_in_many_rows_and_nearly_noiseless_data_converge_by_default() {
    for kind in KINDS {
        assert_eq!(Case::draw(kind, 30_000, 6, 0.002, 2).regression().path().unwrap().len(), 100);
    }
    for (p, noise) in [(9, 0.0), (9, 1e-9), (120, 0.0)] {
        let mut case = Case::draw(Kind::Gaussian, 50, p, 1.0, 3);
        case.y = (0..50).map(|i| 1e6 + case.x[(i, 0)] + noise * case.y[i]).collect();
        assert!(
            case.regression().cross_validate().unwrap().best.model.deviance_explained() > 0.999
        );
        assert!(case.regression().fit(1e-12).unwrap().deviance_explained() > 0.999_999);
    }
    let mut counts = Case::draw(Kind::Poisson, 50, 9, 1.0, 4);
    counts.y = (0..50).map(|i| (20.0 + counts.x[(i, 0)]).exp().round()).collect();
    counts.offsets = Some(vec![800.0; 50]);
    assert_close(
        &counts.regression().path().unwrap()[99].coefficients().to_vec()[..2],
        &[1.0, 0.0],
        1e-2,
    );
}

#[test]
fn a_path_stops_at_k_active_groups_and_a_fit_between_starts_from_its_neighbour() {
    let case = Case::draw(Kind::Logistic, 100, 90, 1.0, 5);
    let regression = case.regression().tol(1e-10);
    let (whole, stopped) =
        (regression.path().unwrap(), regression.clone().max_active_groups(5).path().unwrap());
    assert_eq!(
        Some(stopped.len() - 1),
        whole.iter().position(|model| model.active_groups().len() >= 5)
    );

    let alpha = whole[60].alpha() * 0.999;
    let (near, cold) =
        (regression.fit_near(&whole, alpha).unwrap(), regression.fit(alpha).unwrap());
    assert_close(&parameters(&near), &parameters(&cold), 1e-6);
    assert!(near.report().iterations < cold.report().iterations);
    assert_eq!(regression.fit_near(&whole, whole[60].alpha()).unwrap().report().iterations, 0);
}

/// Least squares, with nothing but the required method.
struct Squares;

impl Family for Squares {
    fn evaluate(
        &self,
        rows: Rows,
        eta: &[f64],
        gradient: &mut [f64],
        curvature: &mut [f64],
    ) -> f64 {
        prox_losses::Gaussian.evaluate(rows, eta, gradient, curvature)
    }
}

/// The lasso under the constraint β ≥ 0.
struct Positive(Groups);

impl BlockPenalty for Positive {
    fn groups(&self) -> &Groups {
        &self.0
    }
    fn block_value(&self, _: usize, x: &[f64]) -> f64 {
        if x.iter().all(|&x| x >= 0.0) { x.iter().sum() } else { f64::INFINITY }
    }
    fn block_prox(&self, _: usize, x: &mut [f64], step: f64) {
        x.iter_mut().for_each(|x| *x = (*x - step).max(0.0));
    }
}

#[test]
fn a_family_of_ones_own_needs_one_method() {
    let mut case = Case::draw(Kind::Gaussian, 60, 12, 1.0, 6);
    case.y.iter_mut().for_each(|y| *y = 1e6 * (*y + 50.0));
    let [own, built_in] = [case.regression().family(Squares), case.regression()]
        .map(|regression| regression.tol(1e-10).n_alphas(20).cross_validate().unwrap());
    assert_eq!(own.best.model.report().certificate, Some(Certificate::KktResidual));
    assert_close(&parameters(&own.best.model), &parameters(&built_in.best.model), 1.0);
}

#[test]
fn a_penalty_of_ones_own_is_cross_validated() {
    let case = Case::draw(Kind::Poisson, 100, 6, 1.0, 7);
    let penalty = Positive(Groups::from_sizes([3, 3]).unwrap());
    let regression = case.regression().penalty(&penalty).tol(1e-9);
    let model = regression.cross_validate().unwrap().best.model;
    let (beta, links) = (model.coefficients().to_vec(), case.links(&model));
    let moved = (0..6).map(|j| {
        (beta[j] + case.mean_of(|i| case.x[(i, j)] * (case.y[i] - links[i].exp())) - model.alpha())
            .max(0.0)
    });
    assert_close(&moved.collect::<Vec<_>>(), &beta, 1e-7);
    assert!(beta[0] > 0.5 && beta[1] == 0.0);
    assert!(matches!(
        regression.standardize(Standardize::Orthonormal).path(),
        Err(ModelError::Unsupported(refusal)) if refusal.features[0] == prox_models::Feature::OrthonormalGroups
    ));
}

#[test]
fn bad_settings_are_named_before_any_work() {
    let case = Case::draw(Kind::Poisson, 20, 6, 1.0, 8);
    let good = case.regression().observer(|_| panic!("work has started"));
    let with = |value: f64| [&[1.0; 19][..], &[value]].concat();
    let refusals: [(Regression, &str); 12] = [
        (good.clone().weights(&with(f64::NAN)), "weights[19] is NaN"),
        (good.clone().weights(&[1.0]), "weights has 1 entries, but x has 20 rows"),
        (good.clone().offsets(&with(f64::INFINITY)), "offsets[19] is inf"),
        (
            Case { y: with(-1.0), ..case.clone() }.on(&case.x),
            "y[19] is -1e0, but must be at least 0",
        ),
        (Case { y: vec![0.0; 20], ..case.clone() }.on(&case.x), "y is 0 in every row"),
        (
            good.clone().groups(Groups::from_sizes([5]).unwrap()),
            "groups has 5 columns, but must have 6",
        ),
        (good.clone().group_weights(&[1.0, -1.0]), "in group_weights, weights[1] is -1"),
        (good.clone().group_names(["a"]), "group_names has 1 entries, but must have 2"),
        (good.clone().alphas(&[1.0, f64::NAN]), "alphas[1] is NaN"),
        (good.clone().n_alphas(1_000_000_000), "the number of alphas is 1000000000"),
        (good.clone().tol(0.0), "tol is 0"),
        (good.clone().n_threads(0), "n_threads is 0"),
    ];
    for (regression, message) in refusals {
        for refusal in [regression.path().unwrap_err(), regression.cross_validate().unwrap_err()] {
            assert!(refusal.to_string().starts_with(message), "{refusal}");
        }
    }
    assert!(good.fit(-1.0).unwrap_err().to_string().starts_with("alpha is -1"));
    assert!(
        Regression::new(&case.x, &with(f64::NAN))
            .and_then(|regression| regression.path())
            .unwrap_err()
            .to_string()
            .starts_with("y[19] is NaN")
    );
}

#[test]
fn a_model_refuses_the_wrong_columns_and_missing_offsets() {
    let case = Case { offsets: Some(vec![0.5; 20]), ..Case::draw(Kind::Poisson, 20, 6, 1.0, 9) };
    let model = case.regression().fit(0.1).unwrap();
    assert!(model.predict(&case.x, None).unwrap_err().to_string().contains("needs offsets"));
    assert!(
        model
            .predict(&case.x, Some(&[0.0]))
            .unwrap_err()
            .to_string()
            .starts_with("offsets has 1 entries")
    );
    assert_eq!(
        model.predict_by_group(case.x.subcols(0, 5)).unwrap_err().to_string(),
        "x has 5 columns, but must have 6"
    );
    assert!(model.predict_class(&case.x, case.offsets.as_deref()).is_err());
}

#[test]
fn a_start_is_in_the_callers_units() {
    for (kind, standardize) in
        common::KINDS.into_iter().flat_map(|kind| common::SCALINGS.map(|s| (kind, s)))
    {
        let mut case = Case { standardize, ..Case::draw(kind, 60, 9, 1.0, 3) };
        (0..60).for_each(|i| case.x[(i, 1)] = 5.0 + 30.0 * case.x[(i, 1)]);
        let solved = case.regression().tol(1e-12).fit(0.05).unwrap().coefficients().to_vec();
        assert_eq!(case.regression().fit_from(&solved, 0.05).unwrap().report().iterations, 0);
        let from_afar = case.regression().tol(1e-12).fit_from(&[0.3; 9], 0.05).unwrap();
        assert_close(&from_afar.coefficients().to_vec(), &solved, 1e-5);
        assert!(case.regression().fit_from(&[0.0; 8], 0.05).is_err());
    }
}

#[test]
fn a_group_with_more_columns_than_rows_is_whitened_as_if_the_rows_were_repeated() {
    let mut wide = Case::draw(Kind::Gaussian, 45, 130, 1.0, 7);
    wide.groups = vec![(0..70).collect(), (70..130).collect()];
    wide.weights = (0..45).map(|i| f64::from(i % 9)).collect();
    wide.standardize = Standardize::Orthonormal;
    wide.x.col_mut(3).fill(2.0);
    let tall = wide.rows(&Vec::from_iter((0..90).map(|i| i % 45)));
    // Both groups span all the rows, so only their weights tell them apart.
    let fit = |case: &Case| case.regression().group_weights(&[1.0, 2.0]).tol(1e-12).fit(0.1);
    let [found, expected] = [&wide, &tall].map(|case| fit(case).unwrap());
    assert_eq!(found.active_groups(), [0]);
    assert_close(&parameters(&found), &parameters(&expected), 1e-8);
}
