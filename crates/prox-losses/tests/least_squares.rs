//! Least squares against faer's own products and decompositions.

use faer::{Col, Mat, mat};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use prox_core::SmoothLoss;
use prox_losses::LeastSquaresLoss;

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn value_gradient_and_constants_match_faer(
        n in 1..20usize,
        p in 2..12usize,
        draws in prop::collection::vec(-1.0..1.0f64, 300),
        weights in prop::option::of(prop::collection::vec(0.1..3.0f64, 20)),
    ) {
        let x = Mat::from_fn(n, p, |i, j| draws[i + n * j]);
        let (y, beta) = (&draws[240..][..n], &draws[260..][..p]);
        let mut loss = LeastSquaresLoss::new(&x, y)?;
        if let Some(weights) = &weights {
            loss = loss.with_weights(&weights[..n])?;
        }
        let root = |i: usize| weights.as_ref().map_or(1.0, |weights| weights[i].sqrt());
        let a = Mat::from_fn(n, p, |i, j| root(i) * x[(i, j)]);
        let residual = &a * Col::from_fn(p, |j| beta[j]) - Col::from_fn(n, |i| root(i) * y[i]);

        let mut gradient = vec![f64::NAN; p];
        let value = loss.value_and_gradient(beta, &mut gradient);
        prop_assert_eq!(value, loss.value(beta));
        prop_assert!((value - residual.squared_norm_l2() / 2.0).abs() < 1e-12);
        let error = a.transpose() * &residual - Col::from_fn(p, |j| gradient[j]);
        prop_assert!(error.norm_l2() < 1e-12);

        for (found, block) in [(loss.lipschitz(), a.as_ref()), (loss.block_lipschitz(&[1, 0]), a.subcols(0, 2))] {
            let exact = block.singular_values().unwrap()[0].powi(2);
            prop_assert!((-1e-13..2e-9).contains(&(found / exact - 1.0)), "{found} for {exact}");
        }
    }
}

#[test]
fn a_zero_block_has_a_zero_constant() {
    let x = mat![[0.0, 1.0], [0.0, 1.0]];
    let loss = LeastSquaresLoss::new(&x, &[1.0, 2.0]).unwrap();
    assert_eq!((loss.block_lipschitz(&[0]), loss.block_lipschitz(&[])), (0.0, 0.0));
}

#[test]
fn bad_vectors_are_named() {
    let x = mat![[1.0], [2.0]];
    let of_y = |y: &[f64]| LeastSquaresLoss::new(&x, y).unwrap_err().to_string();
    assert_eq!(of_y(&[1.0]), "y has 1 entries, but x has 2 rows");
    assert!(of_y(&[1.0, f64::NAN]).starts_with("y[1] is NaN, but must be finite"));
    assert!(of_y(&[f64::NEG_INFINITY, 1.0]).starts_with("y[0] is -inf"));
    assert!(of_y(&[1e-200, 0.0]).starts_with("the largest magnitude in y is 1e-200"));

    let of_weights = |weights: &[f64]| {
        let loss = LeastSquaresLoss::new(&x, &[1.0, 2.0]).unwrap();
        loss.with_weights(weights).unwrap_err().to_string()
    };
    assert_eq!(of_weights(&[1.0; 3]), "weights has 3 entries, but x has 2 rows");
    assert_eq!(of_weights(&[1.0, -2.0]), "weights[1] is -2e0, but must be from 0 to 1e30");
    assert!(of_weights(&[f64::NAN, 1.0]).starts_with("weights[0] is NaN"));
    assert!(of_weights(&[0.0, 0.0]).starts_with("the largest magnitude in weights is 0e0"));

    let no_rows = Mat::<f64>::zeros(0, 3);
    assert!(
        LeastSquaresLoss::new(&no_rows, &[]).unwrap_err().to_string().starts_with("x is 0 × 3")
    );
}
