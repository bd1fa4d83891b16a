//! Cox's times, and its gap against the definition.

use prox_core::{Coupled, Family, Rows, Survival};
use prox_losses::Cox;

const EVENTS: [bool; 8] = [true, true, false, true, true, true, false, true];
const WEIGHTS: [f64; 8] = [1.0, 2.0, 0.5, 1.0, 0.0, 3.0, 1.0, 1.5];
const ETA: [f64; 8] = [0.3, -1.0, 0.8, 2.0, 5.0, -0.4, 0.0, 1.1];

fn at(times: &[f64], eta: &[f64]) -> (f64, [f64; 8]) {
    let (cox, mut gradient) = (Cox::new(times, &EVENTS, None).unwrap(), [0.0; 8]);
    let rows = Rows { y: times, weights: &WEIGHTS };
    (cox.evaluate(rows, eta, &mut gradient, &mut [0.0; 8]), gradient)
}

#[test]
fn times_that_differ_by_rounding_are_tied_in_any_unit() {
    let exact = [0.0, 0.3, 0.3, 0.3, 0.7, 0.7, 0.7, 1e12];
    let rounded = [0.0, 0.1 + 0.2, 0.3, (61.7 + 0.3) - 61.7, 0.7, 0.1 * 7.0, 0.7, 1e12];
    let apart = [0.0, 0.300_001, 0.3, 0.3, 0.7, 0.7, 0.7, 1e12];
    for unit in [1e-12, 1.0, 1e9] {
        assert_eq!(at(&rounded.map(|time| unit * time), &ETA), at(&exact, &ETA));
        assert_ne!(at(&apart.map(|time| unit * time), &ETA), at(&exact, &ETA));
    }
}

/// How many times with an event the loss tells apart.
fn n_distinct(starts: Option<&[f64]>, stops: &[f64]) -> usize {
    let cox = Cox::with_starts(starts, stops, &vec![true; stops.len()], None).unwrap();
    cox.event_times(&vec![1.0; stops.len()])[0].1.len()
}

#[test]
fn ties_do_not_depend_on_the_origin_or_the_unit() {
    let stops = [1.0, 2.0, 2.0, 3.0, 5.0, 5.0, 6.0, 9.0];
    let starts = [0.0, 1.0, 0.0, 2.0, 4.0, 1.0, 5.0, 2.0];
    let loss = |origin: f64, unit: f64| {
        let [starts, stops] = [starts, stops].map(|all| all.map(|time| unit * (origin + time)));
        let cox = Cox::with_starts(Some(&starts), &stops, &EVENTS, None).unwrap();
        assert_eq!((n_distinct(Some(&starts), &stops), n_distinct(None, &stops)), (6, 6));
        cox.evaluate(Rows { y: &stops, weights: &WEIGHTS }, &ETA, &mut [0.0; 8], &mut [0.0; 8])
    };
    // Unix time in seconds, milliseconds and microseconds.
    for origin in [0.0, 1.7e9, 1.7e12, 1.7e15] {
        for unit in [1e-12, 1.0 / 86_400.0, 1.0, 1e9] {
            assert_eq!(loss(origin, unit), loss(0.0, 1.0), "from {origin} in units of {unit}");
        }
    }
}

#[test]
fn times_that_were_computed_in_different_ways_are_tied() {
    let ways: [fn(f64, f64) -> f64; 5] = [
        |days, entry| if entry < 200.0 { days / 365.25 } else { days / 7.0 * (7.0 / 365.25) },
        |days, entry| (2015.0 + (entry + days) / 365.25) - (2015.0 + entry / 365.25),
        |hours, entry| (2.46e6 + (entry + hours) / 24.0) - (2.46e6 + entry / 24.0),
        |steps, entry| (1.7e9 + (0.37 * entry + 10.1 * steps)) - (1.7e9 + 0.37 * entry),
        |tenths, entry| (1.7e9 + 0.37 * entry) + (0.1 * tenths - 0.37 * entry),
    ];
    for way in ways {
        let mut times = Vec::from_iter((0..400).map(|i| way(f64::from(1 + i % 20), f64::from(i))));
        assert_eq!(n_distinct(None, &times), 20);
        times.sort_by(f64::total_cmp);
        times.dedup();
        assert!(times.len() > 20, "there was no rounding error");
    }
}

#[test]
fn near_ties_do_not_chain() {
    // The spread is about 100, so neighbours in the chain are within the tolerance of 1.5e-6.
    let chain = (0..100).map(|i| 0.5 + 1e-6 * f64::from(i));
    let times = Vec::from_iter((1..=300).map(f64::from).chain(chain));
    assert_eq!(n_distinct(None, &times), 300 + 50);
}

#[test]
fn times_far_from_the_rest_do_not_tie_them() {
    assert_eq!(n_distinct(None, &[1.0, 2.0, 1e300]), 3);
    assert_eq!(n_distinct(None, &[&[1.0, 2.0, 3.0][..], &[1e18; 9]].concat()), 4);
    assert_eq!(n_distinct(None, &[0.0, 1.7e9, 1.7e9 + 1.0, 1.7e9 + 2.0]), 4);
    assert_eq!(n_distinct(None, &[1.0, 2.0, 3.0, 1.7e9, 1.7e9 + 1.0, 1.7e9 + 2.0]), 6);
    assert_eq!(n_distinct(Some(&[-1e18, -2e18, -3e18]), &[1.0, 2.0, 3.0]), 3);
}

#[test]
fn a_span_is_refused_only_if_it_is_empty_or_a_rounding_error() {
    // Spans of a second, over thirty years.
    let starts = Vec::from_iter((0..30).map(|year| 1e9 + 3.2e7 * f64::from(year)));
    assert_eq!(
        n_distinct(Some(&starts), &Vec::from_iter(starts.iter().map(|start| start + 1.0))),
        30
    );

    let refusal = |start, stop| {
        let cox = Cox::with_starts(Some(&[0.0, 0.0, start]), &[1.0, 2.0, stop], &[true; 3], None);
        cox.unwrap_err().to_string()
    };
    for start in [0.3, 0.4, f64::NAN, f64::NEG_INFINITY] {
        assert!(refusal(start, 0.3).contains("must be finite and before its stop"));
    }
    assert!(refusal(0.3, 0.1 + 0.2).contains("differ only by rounding: drop the row"));
    assert!(refusal(2020.3 - 2020.0, 0.3).contains("differ only by rounding: drop the row"));
}

#[test]
fn times_and_strata_that_mean_nothing_are_refused() {
    let refusal = |times, strata| Cox::new(times, &[true; 2], strata).unwrap_err().to_string();
    assert!(refusal(&[1.0, -9.0], None).starts_with("times[1] is -9e0"));
    assert!(refusal(&[1.0, 2.0], Some(&[4, 5])).contains("a stratum of its own"));
}

/// `F(η) − ⟨θ, η⟩` less its least value, which gradient descent approaches from above.
fn true_gap(times: &[f64], scale: f64) -> f64 {
    let theta = at(times, &ETA).1.map(|slope| scale * slope);
    let tilted = |eta: &[f64]| at(times, eta).0 - (0..8).map(|i| theta[i] * eta[i]).sum::<f64>();
    let mut eta = ETA;
    for _ in 0..20_000 {
        let gradient = at(times, &eta).1;
        (0..8).for_each(|i| eta[i] -= 0.1 * (gradient[i] - theta[i]));
    }
    tilted(&ETA) - tilted(&eta)
}

#[test]
fn the_gap_is_a_bound_that_vanishes_like_a_square() {
    for times in
        [[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0], [1.0, 1.0, 1.0, 2.0, 2.0, 2.0, 3.0, 2.0]]
    {
        let cox = Cox::new(&times, &EVENTS, None).unwrap();
        let gap =
            |scale| cox.conjugate_gap(Rows { y: &times, weights: &WEIGHTS }, &ETA, scale).unwrap();
        for scale in [0.1, 0.5, 0.9, 0.999] {
            let least = true_gap(&times, scale);
            assert!((least..10.0 * least).contains(&gap(scale)), "{} beside {least}", gap(scale));
        }
        assert!((gap(0.0) - at(&times, &ETA).0).abs() < 1e-12);
        assert!((gap(1.0 - 1e-9) / gap(1.0 - 1e-8) - 0.01).abs() < 1e-4 && gap(1.0) == 0.0);
    }
}

#[test]
fn the_hessian_is_the_derivative_of_the_gradient() {
    let (rows, v) = (|y| Rows { y, weights: &WEIGHTS }, [0.5, -1.0, 2.0, 0.3, 9.0, -0.7, 1.5, 0.1]);
    // Row 4 has no weight, and is alone at its time in the first.
    let all = [[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0], [1.0, 2.0, 2.0, 2.0, 3.0, 3.0, 3.0, 2.0]];
    for times in &all {
        for strata in [None, Some(&[0, 1, 0, 1, 1, 0, 1, 1][..])] {
            let cox = Cox::new(times, &EVENTS, strata).unwrap();
            let [above, below] = [1e-6, -1e-6].map(|step| {
                let (eta, mut gradient) =
                    (Vec::from_iter((0..8).map(|i| ETA[i] + step * v[i])), [0.0; 8]);
                cox.evaluate(rows(times), &eta, &mut gradient, &mut [0.0; 8]);
                gradient
            });
            let mut product = v;
            cox.hessian(rows(times), &ETA).unwrap()(&mut product);
            (0..8).for_each(|i| assert!((product[i] - (above[i] - below[i]) / 2e-6).abs() < 1e-8));
        }
    }
}

/// A row that is cut in two at some time is the same row.
#[test]
fn rows_that_start_late_keep_every_digit() {
    let times = [1.0, 2.0, 2.0, 2.0, 5.0, 6.0, 7.0, 8.0];
    // Late rows at a huge risk, which an earlier risk set would lose by subtraction.
    for lead in [0.0, 40.0, 2000.0] {
        let (stops, starts) =
            ([&times[..], &[4.0; 4]].concat(), [[0.0; 4], [4.0; 4], [0.0; 4]].concat());
        let (events, weights) =
            ([&EVENTS[..], &[false; 4]].concat(), [&WEIGHTS[..], &WEIGHTS[4..]].concat());
        let mut eta = [&ETA[..], &ETA[4..]].concat();
        eta[4..8].iter_mut().for_each(|eta| *eta += lead);
        let cox = Cox::with_starts(Some(&starts), &stops, &events, None).unwrap();
        let (rows, mut gradient) = (Rows { y: &stops, weights: &weights }, [0.0; 12]);
        let value = cox.evaluate(rows, &eta, &mut gradient, &mut [0.0; 12]);
        let mut product = Vec::from_iter([&ETA[..], &ETA[4..]].concat().iter().map(|v| v * v));
        cox.hessian(rows, &eta).unwrap()(&mut product);

        let (whole, whole_rows) =
            (Cox::new(&times, &EVENTS, None).unwrap(), Rows { y: &times, weights: &WEIGHTS });
        let (expected, mut expected_product) = (at(&times, &ETA), ETA.map(|v| v * v));
        whole.hessian(whole_rows, &ETA).unwrap()(&mut expected_product);
        let gaps = [cox.conjugate_gap(rows, &eta, 0.7), whole.conjugate_gap(whole_rows, &ETA, 0.7)];
        assert!(
            (value - expected.0).abs() < 1e-11
                && (gaps[0].unwrap() - gaps[1].unwrap()).abs() < 1e-11
        );
        for (found, expected) in [(&gradient[..], expected.1), (&product, expected_product)] {
            let joined = |i: usize| found[i] + if i < 4 { 0.0 } else { found[i + 4] };
            (0..8).for_each(|i| assert!((joined(i) - expected[i]).abs() < 1e-11));
        }
    }
}
