//! A path's predictions against those of its models.

mod common;

use std::ops::ControlFlow;

use common::{Case, KINDS, Kind, assert_close};
use prox_models::{ModelError, Regression};

#[test]
fn a_path_predicts_what_its_models_do() {
    for kind in KINDS {
        let mut case = Case::draw(kind, 90, 12, 1.0, 0);
        case.offsets = Some((0..90).map(|i| f64::from(i % 5) / 10.0).collect());
        (0..90).for_each(|i| case.x[(i, 1)] += 1e8);
        let twice = [&case.y[..], case.x.col_as_slice(5)].concat();
        let offsets = case.offsets.as_ref().unwrap().repeat(2);
        let tasks = Regression::multi_task(&case.x, &twice, 2).unwrap().offsets(&offsets);
        let overlapping = case.regression().overlapping_groups([0..8, 4..12].map(Vec::from_iter));
        for regression in [case.regression(), tasks, overlapping.unwrap()] {
            let path = regression.n_alphas(20).path().unwrap();
            let offsets = Some(&offsets[..90 * path[0].n_responses()]);
            let links = path.iter().flat_map(|it| it.predict_link(&case.x, offsets).unwrap());
            let means = path.iter().flat_map(|it| it.predict(&case.x, offsets).unwrap());
            let found = path.predict_link(&case.x, offsets).unwrap();
            assert_close(&found, &Vec::from_iter(links), 1e-12);
            assert_close(&path.predict(&case.x, offsets).unwrap(), &Vec::from_iter(means), 1e-12);
            let refusal = path.predict(&case.x, None).unwrap_err();
            assert!(refusal.to_string().contains("needs offsets"), "{refusal}");
        }
    }
}

#[test]
fn an_observer_stops_a_prediction_at_any_call() {
    let case = Case::draw(Kind::Logistic, 50, 6, 1.0, 1);
    let path = case.regression().n_alphas(3).path().unwrap();
    let stopped_at = |call: usize| {
        let mut calls = 0..call;
        let observer =
            || calls.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()));
        path.predict_until(&case.x, None, false, observer).err()
    };
    let errors = Vec::from_iter((0..).map_while(stopped_at));
    assert!(errors.len() > 3 && errors.iter().all(|error| matches!(error, ModelError::Stopped)));
}
