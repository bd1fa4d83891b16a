//! Cox's times, and its gap against the definition.

use prox_core::{Family, Rows};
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
