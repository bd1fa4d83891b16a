//! Stability selection, on problems whose frequencies are known.

use prox_models::{ErrorControl, Frame, Stability, Terms};

use crate::common::{Case, KINDS, Kind, assert_close};
use crate::from_frame;

const N_GROUPS: usize = 20;

/// Only the first group carries the signal.
fn draw(kind: Kind, signal: f64, seed: u64) -> Case {
    Case::draw(kind, 200, 3 * N_GROUPS, signal, seed)
}

fn select(case: &Case, control: ErrorControl) -> Stability {
    case.regression().stability_selection(&control).unwrap()
}

fn ten_pairs() -> ErrorControl {
    ErrorControl { n_pairs: 10, ..ErrorControl::default() }
}

#[test]
fn each_half_chooses_as_many_groups_as_the_bound_allows() {
    let case = draw(Kind::Gaussian, 1.0, 0);
    // The constants of Shah and Samworth's Theorems 1 and 2, for ten pairs.
    for (is_unimodal, threshold, constant) in [
        (false, 0.75, 1.0 / 0.5),
        (true, 0.75, 1.0 / (2.0 * (0.5 - 0.05))),
        (true, 0.9, 4.0 * (0.1 + 0.05) / 1.1),
    ] {
        let bound = |n_chosen: usize| constant * (n_chosen * n_chosen) as f64 / N_GROUPS as f64;
        let found = select(&case, ErrorControl { is_unimodal, threshold, ..ten_pairs() });
        assert!(bound(found.n_per_half) <= 1.0 && bound(found.n_per_half + 1) > 1.0);
        assert_close(&[found.bound], &[bound(found.n_per_half)], 1e-12);
        assert_close(&[found.frequencies.iter().sum()], &[found.n_per_half as f64], 1e-12);
        let frequent = (0..N_GROUPS).filter(|&k| found.frequencies[k] >= threshold);
        assert_eq!(found.selected, Vec::from_iter(frequent));
    }
}

#[test]
fn a_strong_group_is_chosen_by_every_half() {
    for kind in KINDS {
        let found = select(&draw(kind, 1.5, 1), ErrorControl { max_false: 0.1, ..ten_pairs() });
        assert_eq!((found.frequencies[0], found.selected), (1.0, vec![0]), "{kind:?}");
    }
}

#[test]
fn a_group_that_explains_one_row_is_chosen_by_one_half_of_each_pair() {
    let mut case = draw(Kind::Gaussian, 0.0, 2);
    for j in 0..3 {
        case.x.col_mut(j).fill(0.0);
    }
    (case.x[(7, 0)], case.y[7]) = (100.0, 1000.0);
    for seed in 0..5 {
        let found = case.regression().seed(seed).stability_selection(&ten_pairs()).unwrap();
        assert_eq!(found.frequencies[0], 0.5);
    }
}

#[test]
fn noise_is_selected_less_often_than_the_bound() {
    let found = (0..20).map(|seed| select(&draw(Kind::Gaussian, 0.0, seed), ten_pairs()));
    let excess: f64 = found.map(|found| found.selected.len() as f64 - found.bound).sum();
    assert!(excess < 0.0, "{excess}");
}

#[test]
fn the_seed_decides_the_halves_and_the_threads_do_not() {
    let case = draw(Kind::Logistic, 0.5, 3);
    let frequencies = |seed, n_threads| {
        let regression = case.regression().seed(seed).n_threads(n_threads);
        regression.stability_selection(&ten_pairs()).unwrap().frequencies
    };
    assert_eq!(frequencies(0, 1), frequencies(0, 3));
    assert_ne!(frequencies(0, 1), frequencies(1, 1));
}

#[test]
fn a_frame_offers_its_penalised_terms_and_a_curve_counts_for_its_variable() {
    let case = Case::draw(Kind::Gaussian, 300, 11, 3.0, 4);
    let y: Vec<f64> = (0..300).map(|i| case.y[i] + 4.0 * case.x[(i, 5)].powi(2)).collect();
    let mut frame = Frame::default();
    for j in 0..11 {
        frame = frame.numbers(format!("x{j}"), case.x.col_as_slice(j).into()).unwrap();
    }
    let terms = Terms { is_additive: true, unpenalised: vec!["x0".into()], ..Terms::default() };
    let control = ErrorControl { max_false: 0.25, is_unimodal: false, ..ten_pairs() };
    let found = from_frame(frame, &y).terms(terms).stability_selection(&control).unwrap();
    assert!(found.frequencies[0].is_nan());
    assert_eq!((found.n_per_half, found.selected), (1, vec![5]));
    assert_close(&[found.bound], &[2.0 / 10.0], 1e-12);
}
