//! Saving and loading.

mod common;

use common::{Case, KINDS, Kind, parameters};
use prox_core::{Family, Rows};
use prox_design::{Genotypes, Marker};
use prox_models::{Model, ModelError, Regression, Standardize};

/// Saved by the first release. It must keep opening, so it is never regenerated.
const VERSION_1: &str = include_str!("models/version-1.json");

fn saved(model: &Model) -> Vec<u8> {
    let mut file = Vec::new();
    model.save(&mut file).unwrap();
    file
}

fn bits(values: Vec<f64>) -> Vec<u64> {
    values.into_iter().map(f64::to_bits).collect()
}

#[test]
fn a_model_comes_back_bit_for_bit() {
    for kind in KINDS {
        let case = Case {
            standardize: Standardize::Columns,
            offsets: Some(vec![0.1; 40]),
            ..Case::draw(kind, 40, 9, 1.0, 0)
        };
        let regression = case.regression().group_names(["\"a\"\n", "β", "<c>"]).n_alphas(8);
        let path = regression.path().unwrap();
        let Err(ModelError::NotConverged { best, .. }) = regression.clone().max_iter(1).fit(1e-3)
        else {
            panic!()
        };
        let mut file = Vec::new();
        path.save(&mut file).unwrap();
        assert!(
            prox_models::ModelPath::load(&file[..])
                .unwrap()
                .iter()
                .map(saved)
                .eq(path.iter().map(saved))
        );
        assert!(Model::load(&file[..]).is_err());
        for model in path.iter().chain(&best).chain([&regression.refit(&path[2], 0.1).unwrap()]) {
            let pretty = serde_json::to_string_pretty(model).unwrap().replace('\n', "\r\n");
            for loaded in
                [Model::load(&saved(model)[..]).unwrap(), serde_json::from_str(&pretty).unwrap()]
            {
                assert_eq!(bits(parameters(&loaded)), bits(parameters(model)));
                let predict =
                    |model: &Model| bits(model.predict(&case.x, case.offsets.as_deref()).unwrap());
                assert_eq!(predict(&loaded), predict(model));
                assert_eq!(
                    (loaded.summary(), loaded.report(), saved(&loaded)),
                    (model.summary(), model.report(), saved(model))
                );
                assert!(loaded.predict(&case.x, None).is_err());
            }
        }
    }
}

#[test]
fn version_1_keeps_opening() {
    let model = Model::load(VERSION_1.as_bytes()).unwrap();
    let x = faer::mat![[1.0, 0.0, 5.0], [-1.0, 0.0, 5.0]];
    assert_eq!(parameters(&model), [0.8472977423404497, 0.0, 0.0, -5.551115123125783e-17]);
    let probabilities = [0.6999999752101811, 0.3000000247898189];
    common::assert_close(&model.predict(&x, Some(&[0.0; 2])).unwrap(), &probabilities, 1e-15);
    assert_eq!(model.predict_class(&x, Some(&[0.0; 2])).unwrap(), ["well", "ill"]);
    let summary = model.summary();
    assert_eq!(
        (&*summary.groups[0].name, summary.groups[0].entry_alpha, summary.groups[1].size),
        ("dose", Some(0.2), 2)
    );
    assert!(model.alpha() == 0.05 && model.report().certificate.is_some());
}

#[test]
fn damage_is_an_error_and_never_another_model() {
    let (intact, original) =
        (VERSION_1.trim_end().as_bytes(), saved(&Model::load(VERSION_1.as_bytes()).unwrap()));
    for at in 0..intact.len() {
        assert!(matches!(Model::load(&intact[..at]), Err(ModelError::Damaged(_))));
        for flip in [1, 4, 0x80] {
            let mut file = intact.to_vec();
            file[at] ^= flip;
            assert!(Model::load(&file[..]).map_or(true, |model| saved(&model) == original));
        }
    }
    let newer =
        Model::load(VERSION_1.replace("\"version\":1", "\"version\":7").as_bytes()).unwrap_err();
    assert_eq!(
        newer.to_string(),
        "the saved model has format version 7, but this release reads up to 3"
    );
    assert!(Model::load(&b"[1]"[..]).unwrap_err().to_string().contains("its format is not"));
}

struct Doubled;

impl Family for Doubled {
    fn evaluate(
        &self,
        rows: Rows,
        eta: &[f64],
        gradient: &mut [f64],
        curvature: &mut [f64],
    ) -> f64 {
        prox_losses::Gaussian.evaluate(rows, eta, gradient, curvature)
    }
    fn mean(&self, eta: f64) -> f64 {
        2.0 * eta
    }
}

#[test]
fn a_family_of_ones_own_is_asked_for_after_loading() {
    let case = Case::draw(Kind::Gaussian, 20, 3, 1.0, 1);
    let model = Regression::new(&case.x, &case.y).unwrap().family(Doubled).fit(0.1).unwrap();
    let loaded = Model::load(&saved(&model)[..]).unwrap();
    assert!(loaded.predict(&case.x, None).is_err() && loaded.predict_link(&case.x, None).is_ok());
    assert!(loaded.clone().with_family(prox_losses::Poisson).is_err());
    assert_eq!(
        loaded.with_family(Doubled).unwrap().predict(&case.x, None).unwrap(),
        model.predict(&case.x, None).unwrap()
    );
}

#[test]
fn version_2_keeps_opening_with_its_labels() {
    let file = include_str!("models/version-2.json");
    let model = Model::load(file.as_bytes()).unwrap();
    assert_eq!(model.labels().unwrap()["classes"], serde_json::json!([2, 10]));
    assert_eq!(model.predict_class(&faer::mat![[1.0, 0.0]], None).unwrap(), ["10"]);
    assert_eq!(saved(&model), file.as_bytes());
}

#[test]
fn version_2_keeps_opening_with_its_hazards() {
    let file = include_str!("models/version-2-cox.json");
    let (model, x) = (Model::load(file.as_bytes()).unwrap(), faer::mat![[0.0], [0.0]]);
    // Without a coefficient, each hazard is one over the rows at risk.
    let alive = model.predict_survival(&x, &[1.0, 9.0], Some(&[0, 1]), None).unwrap();
    common::assert_close(&alive, &[-0.5, -1.5, 0.0, -1.0].map(f64::exp), 1e-15);
    assert_eq!(saved(&model), file.as_bytes());
}

#[test]
fn version_2_keeps_opening_with_its_encoding() {
    let file = include_str!("models/version-2-frame.json");
    let model = Model::load(file.as_bytes()).unwrap();
    let frame =
        prox_models::Frame::default().factor("town", [Some("b"), Some("new"), None]).unwrap();
    let frame = frame.numbers("age", vec![2.5, 40.0, f64::NAN]).unwrap();
    common::assert_close(
        &model.predict(model.encode(&frame).unwrap(), None).unwrap(),
        &[6.257357903770282, 800.6374996381918, 20.003615230579335],
        1e-12,
    );
    assert_eq!(saved(&model), file.as_bytes());
}

#[test]
fn version_3_keeps_opening_with_its_limits_and_types() {
    let file = include_str!("models/version-3-frame.json");
    let model = Model::load(file.as_bytes()).unwrap();
    let frame = prox_models::Frame::default().numbers("age", vec![50.0, 500.0]).unwrap();
    let frame = frame.factor("flag", [1, 0].map(Some)).unwrap();
    let frame = frame.factor("zone", ["02", "01"].map(Some)).unwrap();
    let predicted = model.predict(model.encode(&frame).unwrap(), None).unwrap();
    common::assert_close(&predicted, &[9.19478376757726, 17.90492284234762], 1e-12);
    assert_eq!(saved(&model), file.as_bytes());
}

#[test]
fn version_3_keeps_opening_with_its_markers() {
    let file = include_str!("models/version-3-genotypes.json");
    let model = Model::load(file.as_bytes()).unwrap();
    let calls = Genotypes::from_column_major(&[0, -1], 2, 1).unwrap().with_missing(-1);
    let swapped = calls.with_markers([Marker::new("1", "rs1", "100", ["C", "A"])].into()).unwrap();
    common::assert_close(&model.predict(&swapped, None).unwrap(), &[4.0, 2.0], 1e-12);
    assert_eq!(saved(&model), file.as_bytes());
}
