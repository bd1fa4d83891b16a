//! Small inputs of the kinds that break other packages, with an intercept. Each runs dense and
//! sparse, on an orthogonal design with a closed form and on a correlated one.
//!
//! The cases about cross-validation are in `selection.rs`.

mod common;

use common::{Case, Kind, Rng, assert_close, normal, parameters};
use faer::Mat;
use prox_design::{DenseMatrix, SparseMatrix};
use prox_models::{Model, ModelError, ModelPath, Regression, Standardize};
use prox_solvers::Reason;
use rand::SeedableRng;

const TOL: f64 = 1e-13;
const REFERENCE: [f64; 7] = [2.1, 2.8, 0.0, 0.0, 0.3, -0.4, 10.0];

/// Column `j` of the 8 × 8 Hadamard matrix.
fn h(i: usize, j: usize) -> f64 {
    if (i & j).count_ones().is_multiple_of(2) { 1.0 } else { -1.0 }
}

fn orthogonal() -> Case {
    let effects = [10.0, 3.0, 4.0, 0.6, 0.8, 1.2, -1.6, 0.5];
    let y = (0..8).map(|i| (0..8).map(|j| effects[j] * h(i, j)).sum()).collect();
    Case {
        group_weights: Some(vec![1.0; 3]),
        ..Case::new(Kind::Gaussian, Mat::from_fn(8, 6, |i, j| h(i, j + 1)), y, 2)
    }
}

fn correlated() -> Case {
    Case {
        x: Mat::from_fn(8, 6, |i, j| h(i, j + 1) + h(i, j + 2) / 2.0 + h(i, 1) / 2.0),
        ..orthogonal()
    }
}

/// The model that both storages give, checked by plain code.
#[track_caller]
fn fit(case: &Case, alpha: f64) -> Model {
    let [dense, sparse] =
        [case.regression().tol(TOL).fit(alpha), case.on(&case.sparse()).tol(TOL).fit(alpha)]
            .map(Result::unwrap);
    let size = case.y.iter().fold(1f64, |size, y| size.max(y.abs()));
    assert_close(&case.links(&dense), &case.links(&sparse), 1e-6 * size);
    assert!(case.kkt(&dense).max(case.kkt(&sparse)) <= 1e-6 * size * case.x.norm_max());
    dense
}

fn paths(case: &Case) -> [ModelPath; 2] {
    [case.regression().tol(TOL).path(), case.on(&case.sparse()).tol(TOL).path()].map(Result::unwrap)
}

/// Each fixture with its parameters at alpha = 1.5.
fn fixtures() -> [(Case, Vec<f64>); 2] {
    assert_close(&parameters(&fit(&orthogonal(), 1.5)), &REFERENCE, 1e-9);
    assert_close(&[orthogonal().regression().alpha_max().unwrap()], &[5.0], 1e-13);
    [(orthogonal(), REFERENCE.to_vec()), (correlated(), parameters(&fit(&correlated(), 1.5)))]
}

fn with_columns(case: &Case, count: usize, entry: impl Fn(usize, usize) -> f64) -> Case {
    Case {
        x: Mat::from_fn(8, 6 + count, |i, j| if j < 6 { case.x[(i, j)] } else { entry(i, j - 6) }),
        ..case.clone()
    }
}

#[test]
fn interleaved_groups_and_whose_weight_it_is() {
    let order = [0, 2, 4, 1, 3, 5];
    for (case, reference) in fixtures() {
        let x = Mat::from_fn(8, 6, |i, j| case.x[(i, order[j])]);
        let mixed = case.on(&x).tol(TOL);
        for regression in [
            mixed.clone().group_labels(&[7, 2, 40, 7, 2, 40]),
            mixed.group_labels(&["x", "b", "m", "x", "b", "m"]),
        ] {
            assert_close(
                &regression.unwrap().fit(1.5).unwrap().coefficients().to_vec(),
                &order.map(|j| reference[j]),
                1e-7,
            );
        }
    }
    let case = orthogonal();
    let labelled = case.regression().tol(TOL).group_labels(&[3, 3, 1, 1, 2, 2]).unwrap();
    let model = labelled.clone().group_weights(&[1.0, 1.0, 2.0]).fit(1.5).unwrap();
    assert_close(&parameters(&model), &[1.2, 1.6, 0.0, 0.0, 0.3, -0.4, 10.0], 1e-9);
    assert_eq!(model.group_name(2), "3");
    assert!(labelled.group_weights(&[1.0, 2.0]).fit(1.5).is_err());
}

#[test]
fn zero_and_infinite_weights_and_no_penalty() {
    let weighted = |case: &Case, weights: [f64; 3]| Case {
        group_weights: Some(weights.to_vec()),
        ..case.clone()
    };
    for model in paths(&weighted(&orthogonal(), [1.0, 0.0, 1.0])).iter().flatten() {
        assert_close(&parameters(model)[2..4], &[0.6, 0.8], 1e-12);
    }
    assert_close(
        &parameters(&fit(&orthogonal(), 0.0)),
        &[3.0, 4.0, 0.6, 0.8, 1.2, -1.6, 10.0],
        1e-12,
    );
    for (case, _) in fixtures() {
        let free = weighted(&case, [1.0, 0.0, 1.0]);
        assert!(paths(&free).iter().flatten().all(|model| free.kkt(model) < 1e-6));
        assert_close(
            &parameters(&fit(&weighted(&case, [0.0; 3]), 1.5)),
            &parameters(&fit(&case, 0.0)),
            1e-10,
        );
        let model = fit(&weighted(&case, [1.0, 1.0, f64::INFINITY]), 1.5);
        assert!(parameters(&model)[4..6] == [0.0; 2] && model.report().objective.is_finite());
        for bad in [f64::NAN, -1.0] {
            assert!(matches!(
                weighted(&case, [1.0, 1.0, bad]).regression().fit(1.5),
                Err(ModelError::GroupWeights(_))
            ));
        }
    }
}

#[test]
fn the_callers_grid() {
    for (case, _) in fixtures() {
        let [own, _] = paths(&case);
        for order in [(0..100).rev().collect(), vec![30, 0, 99, 30, 7]] {
            let alphas: Vec<f64> = order.iter().map(|&i: &usize| own[i].alpha()).collect();
            let path = case.regression().tol(TOL).alphas(&alphas).path().unwrap();
            assert_eq!(path.iter().map(Model::alpha).collect::<Vec<_>>(), alphas);
            path.iter().zip(&order).for_each(|(model, &i)| {
                assert_close(&parameters(model), &parameters(&own[i]), 1e-6)
            });
        }
    }
}

#[test]
fn ties_and_empty_blocks() {
    for (plain, _) in fixtures() {
        let mut case =
            with_columns(&plain, 4, |i, j| if j < 2 { 0.0 } else { plain.x[(i, j - 2)] });
        case.groups.extend([vec![6, 7], vec![8, 9]]);
        case.group_weights = Some(vec![1.0; 5]);
        let (model, reference) = (fit(&case, 1.5), fit(&plain, 1.5));
        assert_close(&case.links(&model), &plain.links(&reference), 1e-6);
        assert_close(&[model.report().objective], &[reference.report().objective], 1e-11);
    }
}

#[test]
fn constant_columns() {
    for standardize in [Standardize::Columns, Standardize::Groups, Standardize::Orthonormal] {
        for (plain, _) in fixtures() {
            let plain = Case { standardize, ..plain };
            let mut case = with_columns(&plain, 3, |_, j| [1.0, 0.1, -7e5][j]);
            case.groups[0].push(6);
            case.groups.push(vec![7, 8]);
            case.group_weights = Some(vec![1.0; 4]);
            let expected = parameters(&fit(&plain, 1.5));
            for model in
                [case.regression().tol(TOL).fit(1.5), case.on(&case.sparse()).tol(TOL).fit(1.5)]
            {
                let mut found = parameters(&model.unwrap());
                assert_eq!(found.drain(6..9).collect::<Vec<_>>(), [0.0; 3]);
                assert_close(&found, &expected, 1e-7);
            }
        }
        assert_close(
            &parameters(&fit(&Case { standardize, ..orthogonal() }, 1.5)),
            &REFERENCE,
            1e-9,
        );
    }
}

#[test]
fn a_constant_response() {
    for (case, _) in fixtures() {
        let case =
            Case { y: vec![7.0; 8], weights: vec![0.1, 0.7, 0.3, 1.0, 1.0, 3.0, 1.0, 1.0], ..case };
        for model in paths(&case).iter().flatten().chain([&fit(&case, 1.5)]) {
            assert_eq!(
                (parameters(model), model.report().iterations),
                (vec![0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 7.0], 0)
            );
            assert!(model.alpha().is_finite() && model.deviance_explained() == 0.0);
        }
    }
}

#[test]
fn rank_deficient_groups() {
    let one_group = |x: Mat<f64>, y| Case {
        group_weights: Some(vec![1.0]),
        ..Case::new(Kind::Gaussian, x, y, 99)
    };
    let twice =
        one_group(Mat::from_fn(8, 2, |i, _| h(i, 1)), (0..8).map(|i| 3.0 * h(i, 1)).collect());
    assert_close(&parameters(&fit(&twice, 2f64.sqrt())), &[1.0, 1.0, 0.0], 1e-9);
    for x in [
        Mat::from_fn(8, 3, |i, j| f64::from(i % 3 == j)),
        Case::draw(Kind::Gaussian, 8, 20, 1.0, 0).x,
    ] {
        for standardize in common::SCALINGS {
            assert_eq!(
                fit(&Case { standardize, ..one_group(x.clone(), orthogonal().y) }, 0.1)
                    .active_groups(),
                [0]
            );
        }
    }
}

#[test]
fn units() {
    for (case, reference) in fixtures() {
        for unit in [1e-6, 3.0, 1e6] {
            let by_y = fit(
                &Case { y: case.y.iter().map(|y| y * unit).collect(), ..case.clone() },
                1.5 * unit,
            );
            let by_x = fit(&Case { x: &case.x * unit, ..case.clone() }, 1.5 * unit);
            for (model, factor) in [(by_y, 1.0 / unit), (by_x, unit)] {
                let beta: Vec<f64> =
                    model.coefficients().to_vec().iter().map(|b| b * factor).collect();
                assert_close(&beta, &reference[..6], 1e-7);
                assert!(beta.iter().zip(&reference).all(|(a, b)| (*a == 0.0) == (*b == 0.0)));
            }
        }
    }
}

#[test]
fn an_intercept_in_every_storage() {
    for (case, mut expected) in fixtures() {
        let case = Case { x: Mat::from_fn(8, 6, |i, j| case.x[(i, j)] + 1.0), ..case };
        expected[6] -= expected[..6].iter().sum::<f64>();
        let (pointers, rows): (Vec<i32>, Vec<i32>) =
            ((0..7).map(|j| 8 * j).collect(), (0..48).map(|t| t % 8).collect());
        let values: Vec<f32> = (0..48).map(|t| case.x[(t % 8, t / 8)] as f32).collect();
        let (csc, csr) =
            (SparseMatrix::from_csc(8, 6, &pointers, &rows, &values).unwrap(), case.sparse());
        let narrow = DenseMatrix::from_column_major(&values, 8, 6).unwrap();
        for regression in [case.regression(), case.on(&csc), case.on(&csr), case.on(&narrow)] {
            assert_close(&parameters(&regression.tol(TOL).fit(1.5).unwrap()), &expected, 1e-7);
        }
    }
}

#[test]
fn a_huge_sparse_matrix_is_centred_and_scaled_without_becoming_dense() {
    let n = 70_000;
    let (pointers, rows): (Vec<u32>, Vec<u32>) =
        ((0..=n as u32).map(|j| j.div_ceil(7000)).collect(), (0..10).collect());
    let x = SparseMatrix::from_csc(n, n, &pointers, &rows, &[2.0; 10]).unwrap();
    let y: Vec<f64> = (0..n).map(|i| 5.0 + 100.0 * f64::from(i == 3)).collect();
    for standardize in common::SCALINGS {
        let path =
            Regression::new(&x, &y).unwrap().standardize(standardize).n_alphas(3).path().unwrap();
        assert_eq!(path[2].coefficients().indices(), [21_000]);
        assert_close(&parameters(&path[2])[n..], &[5.0], 1e-4);
    }
}

#[test]
fn row_weights() {
    let counts = [3, 1, 0, 2, 1, 1, 4, 1];
    for standardize in common::SCALINGS {
        for (case, _) in fixtures() {
            let case = Case { standardize, ..case };
            let [expected, _] =
                paths(&case.rows(&(0..8).flat_map(|i| vec![i; counts[i]]).collect::<Vec<_>>()));
            for factor in [1.0, 100.0] {
                let weighted = Case {
                    weights: counts.map(|count| factor * count as f64).to_vec(),
                    ..case.clone()
                };
                for (model, expected) in
                    paths(&weighted).iter().flat_map(|path| path.iter().zip(&expected))
                {
                    assert_close(&[model.alpha()], &[expected.alpha()], 1e-12);
                    assert_close(&parameters(model), &parameters(expected), 1e-6);
                }
            }
        }
    }
}

#[test]
fn class_labels_and_the_logistic_scale() {
    let (x, y) = (Mat::from_fn(8, 1, |i, _| h(i, 4)), [1, 1, 1, 0, 0, 0, 0, 1]);
    let classifiers = [
        Regression::classifier(&x, &y),
        Regression::classifier(&x, &y.map(|y| 2.0 * f64::from(y) - 1.0)),
        Regression::classifier(&x, &y.map(|y| ["benign", "malignant"][y as usize])),
    ];
    for (classifier, positive) in classifiers.into_iter().zip(["1", "1", "malignant"]) {
        let classifier = classifier.unwrap().tol(TOL);
        assert_close(&[classifier.alpha_max().unwrap()], &[0.25], 1e-14);
        let model = classifier.fit(0.05).unwrap();
        // The curvature there is 0.21, so the gap bounds the error.
        let bound = (2.0 * model.report().gap.unwrap() / 0.2).sqrt();
        assert_close(&parameters(&model), &[(7f64 / 3.0).ln(), 0.0], bound.min(1e-6));
        assert_eq!(model.predict_class(&x, None).unwrap()[0], positive);
    }
    assert!(
        Regression::classifier(&x, &["benign"; 8]).unwrap_err().to_string().contains("\"benign\"")
    );
    let three = Regression::classifier(&x, &[2, 2, 2, 1, 0, 0, 0, 1]).unwrap().fit(0.01).unwrap();
    assert_eq!(three.predict_class(&x, None).unwrap()[3..5], ["2", "0"]);
    assert!(
        Regression::classifier(&x, &[f64::NAN; 8])
            .unwrap_err()
            .to_string()
            .starts_with("labels[0] is NaN")
    );
    let one_counts =
        Regression::classifier(&x, &y.map(|y| y == 1)).unwrap().weights(&y.map(f64::from));
    assert_eq!(one_counts.fit(0.1).unwrap().predict(&x, None).unwrap(), [1.0; 8]);
}

#[test]
fn separation() {
    let mut case = Case::new(
        Kind::Logistic,
        faer::mat![[-2.0], [-1.0], [1.0], [2.0]],
        vec![0.0, 0.0, 1.0, 1.0],
        1,
    );
    for alpha in [1e-2, 1e-5, 1e-8] {
        // A relative error e in the gradient leaves a gap of about e² · alpha / 2.
        let model = fit(&case, alpha);
        assert!(case.kkt(&model) <= 2.0 * (TOL * model.report().objective * alpha).sqrt());
        assert!(case.regression().fit(alpha).unwrap().coefficients().values()[0] < 20.0);
    }
    case.group_weights = Some(vec![0.0]);
    let refusal = case.regression().group_names(["dose"]).fit(0.1).unwrap_err().to_string();
    assert!(refusal.contains("predicted exactly by the unpenalised group dose"), "{refusal}");

    // Only the rows of one level are separated.
    for kind in [Kind::Logistic, Kind::Poisson] {
        let mut partial = Case::draw(kind, 60, 9, 1.0, 0);
        (0..60).for_each(|i| partial.x[(i, 4)] = f64::from(i % 3 == 0 && partial.y[i] == 0.0));
        partial.group_weights = Some(vec![1.0, 0.0, 1.0]);
        for result in
            [partial.regression().path(), partial.on(&partial.sparse()).alphas(&[0.01]).path()]
        {
            assert!(
                matches!(&result, Err(ModelError::NoMinimiser { terms }) if *terms == ["group 1"]),
                "{result:?}"
            );
        }
    }
}

#[test]
fn an_outlier_is_not_mistaken_for_separation() {
    let mut case =
        Case { group_weights: Some(vec![0.0]), ..Case::draw(Kind::Logistic, 60, 1, 2.0, 1) };
    for outlier in [1e7, 3e7, 1e8, -1e7, -1e10] {
        (case.x[(0, 0)], case.y[0]) = (outlier, 1.0);
        assert!(case.kkt(&case.regression().fit(0.1).unwrap()) < 1e-6);
    }
}

#[test]
fn a_rare_class() {
    let rng = &mut Rng::seed_from_u64(0);
    let case = Case::new(
        Kind::Logistic,
        Mat::from_fn(1000, 2, |_, _| normal(rng)),
        (0..1000).map(|i| f64::from(i < 2)).collect(),
        1,
    );
    let alpha_max = case.regression().alpha_max().unwrap();
    assert_close(
        &parameters(&case.regression().fit(1.01 * alpha_max).unwrap()),
        &[0.0, 0.0, (2f64 / 998.0).ln()],
        1e-12,
    );
    assert!(case.kkt(&case.regression().fit(alpha_max / 2.0).unwrap()) < 1e-2 * alpha_max);
    assert!(
        case.regression().cross_validate().unwrap().scores.iter().all(|score| score.is_finite())
    );
}

#[test]
fn an_unreachable_tolerance() {
    for kind in common::KINDS {
        let case = Case::draw(kind, 40, 30, 1.0, 2);
        let result = case.regression().tol(1e-30).fit(0.02);
        let Err(ModelError::NotConverged { reason: Reason::Stalled, best, .. }) = result else {
            panic!("{result:?}")
        };
        assert!(case.kkt(&best[0]) < 1e-10 && best[0].report().iterations < 2000);
    }
}
