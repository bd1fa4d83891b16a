//! The built-in penalties, through the test kit and against closed forms.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use prox_core::testkit::TestKit;
use prox_core::{GroupNormL2, Groups, NormL1, Penalty};

const INF: f64 = f64::INFINITY;

fn strength() -> impl Strategy<Value = f64> {
    prop_oneof![1 => Just(0.0), 6 => 0.01..10.0]
}

fn weights(len: usize) -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec(prop_oneof![6 => strength(), 1 => Just(INF)], len)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn group_norm_passes_the_kit(
        order in Just((0..9).collect::<Vec<usize>>()).prop_shuffle(),
        grouped in 7..=9usize,
        lambda in strength(),
        weights in weights(3),
        seed: u64,
    ) {
        let groups = Groups::from_indices(9, [&order[..1], &order[1..5], &order[5..grouped]])?;
        let penalty = GroupNormL2::new(lambda, groups)?.with_weights(weights)?;
        TestKit { seed, trials: 30, ..TestKit::default() }.check(&penalty, 9)?;
    }

    #[test]
    fn l1_norm_passes_the_kit(lambda in strength(), weights in weights(4), seed: u64) {
        let penalty = NormL1::new(lambda, 4)?.with_weights(weights)?;
        TestKit { seed, trials: 30, ..TestKit::default() }.check(&penalty, 4)?;
    }
}

#[test]
fn kkt_violation_is_the_distance_to_the_subdifferential() {
    let groups = Groups::from_indices(7, [[0, 1], [2, 3], [4, 5]]).unwrap();
    let penalty = GroupNormL2::new(5.0, groups).unwrap().with_weights([1.0, 1.0, 2.0]).unwrap();
    let beta = [6.0, 8.0, 0.0, 0.0, 0.0, 0.0, 9.0];
    // The first gradient has the right length, 5, but points the wrong way.
    let gradient = [3.0, -4.0, 4.2, 5.6, 6.0, 0.0, -3.0];
    let by_group = [0, 1, 2].map(|k| {
        prox_core::block_kkt_violation(&penalty, k, &gradient[2 * k..][..2], &beta[2 * k..][..2])
    });
    for (found, expected) in by_group.into_iter().zip([6.0, 2.0, 0.0]) {
        assert!((found - expected).abs() < 1e-14, "{by_group:?}");
    }
    assert!((penalty.kkt_violation(&gradient, &beta) - 7.0).abs() < 1e-14);

    let lasso = NormL1::new(1.0, 3).unwrap();
    assert_eq!(lasso.kkt_violation(&[-2.0, -5.0, 0.5], &[-1.0, 0.0, 0.0]), 5.0);
    assert!(lasso.kkt_violation(&[0.0, f64::NAN, 0.0], &[0.0; 3]).is_nan());
}

#[test]
fn a_zero_block_at_strength_zero_stays_zero() {
    let penalty = GroupNormL2::new(0.0, Groups::from_sizes([2, 2]).unwrap()).unwrap();
    let mut x = [0.0, 0.0, 1.0, -2.0];
    penalty.prox(&mut x, 1.0);
    assert_eq!(x, [0.0, 0.0, 1.0, -2.0]);
}

#[test]
fn an_infinite_weight_is_a_constraint_at_every_strength() {
    for (lambda, step) in [(0.0, 1.0), (1.0, 0.0), (1.0, 1.0)] {
        let penalty = GroupNormL2::new(lambda, Groups::from_sizes([2]).unwrap()).unwrap();
        let penalty = penalty.with_weights([INF]).unwrap();
        let mut x = [1.0, 0.0];
        assert_eq!((penalty.value(&x), penalty.kkt_violation(&[0.0; 2], &x)), (INF, INF));
        penalty.prox(&mut x, step);
        assert_eq!((x, penalty.value(&x)), ([0.0; 2], 0.0));
        assert_eq!(penalty.kkt_violation(&[1e9; 2], &x), 0.0);
    }
}

#[test]
fn extreme_magnitudes_neither_overflow_nor_vanish() {
    for unit in [1e-200, 1e200] {
        let penalty = GroupNormL2::new(unit, Groups::from_sizes([2]).unwrap()).unwrap();
        let mut x = [3.0 * unit, 4.0 * unit];
        penalty.with_weights([2.5]).unwrap().prox(&mut x, 1.0);
        assert!((x[0] / unit - 1.5).abs() < 1e-14 && (x[1] / unit - 2.0).abs() < 1e-14);
    }
}

#[test]
fn bad_parameters_are_named() {
    let groups = Groups::from_sizes([1, 2]).unwrap();
    for lambda in [-1.0, f64::NAN, INF] {
        let message = GroupNormL2::new(lambda, groups.clone()).unwrap_err().to_string();
        assert_eq!(message, format!("lambda is {lambda}, but must be finite and at least 0"));
        assert!(NormL1::new(lambda, 2).is_err());
    }
    let penalty = GroupNormL2::new(1.0, groups).unwrap();
    let message = |weights: &[f64]| penalty.clone().with_weights(weights).unwrap_err().to_string();
    assert_eq!(message(&[1.0]), "weights has 1 entries, but must have 2");
    assert_eq!(message(&[1.0, f64::NAN]), "weights[1] is NaN, but must be at least 0");
    assert_eq!(message(&[-1.0, 1.0]), "weights[0] is -1, but must be at least 0");
}
