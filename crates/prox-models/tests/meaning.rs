//! Wild values, names, levels and rows without weight, from Rust.

use faer::Mat;
use prox_design::{Genotypes, Marker};
use prox_losses::Poisson;
use prox_models::{FactorKind, Frame, LevelType, Model, ModelError, Moments, Regression, Response};

const N_ROWS: usize = 500;
const WILD_ROW: usize = 123;

/// Three columns that matter equally, of which the first has one wild value.
fn with_a_wild_value() -> (Mat<f64>, Vec<f64>) {
    let wave = |i: usize, j: usize| ((i * i + 1) as f64 * (j as f64 + 0.7)).sin();
    let mut x = Mat::from_fn(N_ROWS, 3, wave);
    let y = (0..N_ROWS).map(|i| 4.0 + x.row(i).iter().sum::<f64>() + 0.5 * wave(i, 9)).collect();
    x[(WILD_ROW, 0)] = 9999.0;
    (x, y)
}

fn keeps_the_other_columns(model: &Model) -> bool {
    model.coefficients().to_vec()[1..].iter().all(|beta| (beta - 1.0).abs() < 0.15)
}

#[test]
fn a_wild_row_is_left_out_of_the_scores() {
    let (x, y) = with_a_wild_value();
    let cv = Regression::new(&x, &y).unwrap().cross_validate().unwrap();
    assert_eq!((cv.n_left_out, &cv.left_out[..]), (1, &[WILD_ROW][..]));
    assert!(keeps_the_other_columns(&cv.best.model));
}

#[test]
fn moments_leave_out_the_fold_of_a_wild_row() {
    let (x, y) = with_a_wild_value();
    let part = |k: usize| Moments::of(x.subrows(100 * k, 100), &y[100 * k..][..100], None).unwrap();
    let cv = Regression::from_moments((0..5).map(part)).unwrap().cross_validate().unwrap();
    assert!(cv.n_left_out == 100 && cv.fold_scores[WILD_ROW / 100][0].is_nan());
    assert!(keeps_the_other_columns(&cv.best.model));
    let clean = Regression::from_moments((2..5).map(part)).unwrap().cross_validate().unwrap();
    assert_eq!(clean.n_left_out, 0);
}

#[test]
fn a_row_without_weight_needs_no_valid_response() {
    let x = faer::mat![[0.0], [1.0], [5.0], [7.0]];
    let regression = Regression::new(&x, &[2.0, 6.0, f64::NAN, -9.0]).unwrap().family(Poisson);
    assert!(regression.fit(0.0).unwrap_err().to_string().starts_with("y[2] is NaN"));
    let model = regression.weights(&[1.0, 1.0, 0.0, 0.0]).tol(1e-12).fit(0.0).unwrap();
    assert!((model.coefficients().values()[0] - 3f64.ln()).abs() < 1e-6);
}

fn values(values: &[f64]) -> Response {
    Response::Values { values: values.into(), n_responses: 1 }
}

#[test]
fn a_refit_matches_a_frames_variables_by_name() {
    let (x, y) = with_a_wild_value();
    let regression = |order: [usize; 2]| {
        let add = |frame: Frame, j: usize| frame.numbers(j.to_string(), x.col_as_slice(j).into());
        let frame = order.into_iter().try_fold(Frame::default(), add).unwrap();
        Regression::from_frame(frame, values(&y)).unwrap()
    };
    let model = regression([0, 1]).fit(0.3).unwrap();
    let refit = regression([1, 0]).refit(&model, 0.0).unwrap();
    assert_eq!((refit.active_groups(), &*refit.group_name(1)), (&[1][..], "1"));
}

#[test]
fn levels_match_by_type_and_value() {
    let frame = |levels: [&str; 2], level_type| {
        let kind = FactorKind { level_type: Some(level_type), may_be_identifier: false };
        Frame::default()
            .coded_as("f", vec![0, 1, 1], levels.map(String::from).into(), kind)
            .unwrap()
    };
    let flags = frame(["False", "True"], LevelType::Number);
    let model = Regression::from_frame(flags, values(&[0.0, 3.0, 3.0])).unwrap().fit(1e-6).unwrap();
    let others = frame(["0", "2"], LevelType::Number);
    let predicted = model.predict(model.encode(&others).unwrap(), None).unwrap();
    assert!(predicted[0].abs() < 1e-4 && (predicted[1] - 2.0).abs() < 1e-9);
    assert_eq!(model.unseen_levels(&others).unwrap(), [("f", 2)]);
    let refusal = model.encode(&frame(["0", "1"], LevelType::Text)).err().unwrap();
    assert!(refusal.to_string().contains("but now holds text"), "{refusal}");
}

#[test]
fn other_genotypes_are_matched_by_their_markers() {
    let genotypes = |calls, alleles| {
        let calls = Genotypes::from_column_major(calls, 4, 1).unwrap().with_missing(-1);
        calls.with_markers([Marker::new("1", "rs1", "5", alleles)].into()).unwrap()
    };
    let fitted = genotypes(&[0, 0, 1, -1], ["A", "G"]);
    let model = Regression::new(&fitted, &[0.0, 0.0, 3.0, 1.0]).unwrap().fit(0.0).unwrap();
    let predicted = model.predict(&genotypes(&[2, 0, -1, -1], ["G", "A"]), None).unwrap();
    assert!(predicted.iter().zip([0.0, 6.0, 1.0, 1.0]).all(|(a, b)| (a - b).abs() < 1e-9));
    let refusal = model.predict(&genotypes(&[0; 4], ["A", "T"]), None).unwrap_err();
    assert!(matches!(refusal, ModelError::Marker { name, .. } if name == "rs1"));
}
