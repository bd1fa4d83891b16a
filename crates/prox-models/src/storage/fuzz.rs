//! Seeded edits to saved models, with the checksum made right again so that they reach every check.
//! `FUZZ=count` sets their number.

use faer::Mat;
use prox_design::{Genotypes, Marker};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::envelope::seal;
use super::files::MODEL;
use crate::error::{ModelError, Result};
use crate::model::fitted::Model;
use crate::{Frame, Regression, Response, Terms, Ungrouped};

const N_COLS: usize = 4;

fn frame(x: &Mat<f64>) -> Result<Frame> {
    Frame::default()
        .numbers("a", x.col_as_slice(0).into())?
        .factor("b", (0..x.nrows()).map(|i| Some(i % 3)))
}

fn genotypes(bytes: &[i8]) -> Result<Genotypes<'_>> {
    let markers = (0..N_COLS).map(|j| Marker::new("1", ".", &j.to_string(), ["A", "G"]));
    let calls = Genotypes::from_column_major(bytes, bytes.len() / N_COLS, N_COLS)?;
    Ok(calls.with_missing(-1).with_markers(markers.collect())?)
}

fn originals(x: &Mat<f64>) -> Result<Vec<Model>> {
    let labels = |count: usize| Vec::from_iter((0..x.nrows()).map(|i| i % count));
    let (y, events) = (x.col_as_slice(0), vec![true; x.nrows()]);
    let times = Vec::from_iter(y.iter().map(|y| y.exp()));
    let bytes = Vec::from_iter((0..x.nrows() * N_COLS).map(|t| (t * t % 7 % 3) as i8));
    let calls = genotypes(&bytes)?;
    let regressions = [
        Regression::new(x, y)?.group_labels(&["a", "b", "a", "c"])?.column_names(0..N_COLS),
        Regression::new(x, y)?.family(prox_losses::Huber::new(1.0)?).offsets(x.col_as_slice(1)),
        Regression::new(x, &times)?.family(prox_losses::Cox::new(&times, &events, None)?),
        Regression::classifier(x, &labels(2))?
            .overlapping_groups([[0, 1], [1, 2]])?
            .ungrouped(Ungrouped::Unpenalized),
        Regression::new(&calls, y)?,
        Regression::classifier(x, &labels(3))?,
        Regression::from_frame(frame(x)?, Response::Values { values: y.into(), n_responses: 1 })?
            .terms(Terms { is_additive: true, has_all_pairs: true, ..Terms::default() }),
    ];
    regressions
        .iter()
        .map(
            |regression| Ok(regression.clone().n_alphas(2).alpha_min_ratio(0.2).path()?[1].clone()),
        )
        .collect()
}

fn edit(value: &mut Value, odd: &[Value], rng: &mut Xoshiro256PlusPlus) {
    let (at, action) = (rng.random::<u32>() as usize, rng.random_range(0..8));
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let at = at % fields.len();
            edit(fields.values_mut().nth(at).unwrap(), odd, rng);
        }
        Value::Array(items) if !items.is_empty() && action > 0 => {
            match (action, at % items.len()) {
                (1, at) => drop(items.remove(at)),
                (2, at) => items.push(items[at].clone()),
                (_, at) => edit(&mut items[at], odd, rng),
            }
        }
        _ => *value = odd.choose(rng).unwrap().clone(),
    }
}

/// Any of these may refuse, but none may panic.
fn exercise(model: &Model, x: &Mat<f64>) {
    let per_response = vec![0.0; x.nrows() * model.n_responses()];
    let offsets = Some(&per_response[..]);
    let y = Vec::from_iter((0..per_response.len()).map(|t| f64::from(t % 2 == 0)));
    let _ = (model.predict(x, offsets), model.predict_class(x, offsets), model.predict_by_group(x));
    let _ = model.predict_survival(x, &[0.0, 1.0, 9.0], None, offsets);
    let _ = model.deviance_explained_on(x, &y, None, offsets);
    let _ =
        Regression::new(x, x.col_as_slice(0)).and_then(|regression| regression.refit(model, 1.0));
    let _ = (model.summary().to_string(), format!("{model:?}"), model.intercepts());
    (0..model.groups().len()).for_each(|k| drop(model.columns(k)));
    (0..model.groups().len()).for_each(|k| drop((model.effect(k), model.column_labels(k))));
    let _ = frame(x).and_then(|frame| model.predict(model.encode(&frame)?, offsets));
    let _ = genotypes(&[1, -1, 0, 2]).and_then(|calls| model.predict(&calls, None));
    let saved = serde_json::to_string(model).unwrap();
    assert_eq!(serde_json::to_string(&Model::load(saved.as_bytes()).unwrap()).unwrap(), saved);
}

#[test]
fn an_edited_model_is_refused_or_usable() {
    let x = Mat::from_fn(30, N_COLS, |i, j| ((i + 1) as f64 * (j + 2) as f64).sin());
    let originals = originals(&x).unwrap();
    let originals = Vec::from_iter(originals.iter().map(|model| json!(model)["model"].take()));
    let odd = json!([
        0, 1, 2, 3, 4, 5, 1025, (1u64 << 28) + 1, 1u64 << 60, u64::MAX, -1, 0.5, 1e308, -1e308, 5e-324,
        null, true, "", "gaussian", "logistic", "multinomial", "cox", "huber", "poisson", "other",
        [], [0], [3.0], [0, 0, 1, 2, 3], [[0, 1]], [[9, 1.0]], ["a", "b"], ["a", "b", "c"], {"bits": u64::MAX}
    ]);
    let count = std::env::var("FUZZ").map_or(20_000, |count| count.parse().unwrap());
    let (mut rng, mut n_loaded) = (Xoshiro256PlusPlus::seed_from_u64(0), 0);
    for _ in 0..count {
        let mut fields = originals.choose(&mut rng).unwrap().clone();
        (0..rng.random_range(1..4))
            .for_each(|_| edit(&mut fields, odd.as_array().unwrap(), &mut rng));
        let file = seal(MODEL, &fields, serde_json::value::Serializer).unwrap().to_string();
        match Model::load(file.as_bytes()) {
            Ok(model) => {
                exercise(&model, &x);
                n_loaded += 1;
            }
            Err(error) => assert!(matches!(error, ModelError::Damaged(_)), "{error}"),
        }
    }
    assert!(n_loaded > count / 50 && n_loaded < count / 2, "{n_loaded} of {count} were loaded");
}
