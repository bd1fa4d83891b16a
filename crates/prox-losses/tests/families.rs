//! Each family against finite differences and the textbook form of its conjugate.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use prox_core::{Family, Rows};
use prox_losses::families::*;
use prox_losses::{Builtin, GlmLoss};

fn at(family: &dyn Family, y: f64, eta: f64) -> [f64; 3] {
    let (mut gradient, mut curvature) = ([0.0], [0.0]);
    let value =
        family.evaluate(Rows { y: &[y], weights: &[2.0] }, &[eta], &mut gradient, &mut curvature);
    [value, gradient[0], curvature[0]].map(|x| x / 2.0)
}

fn x_ln_x(x: f64) -> f64 {
    if x == 0.0 { 0.0 } else { x * x.ln() }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn derivatives_and_gaps_agree_with_the_value(
        y in prop_oneof![Just(0.0), Just(1.0), 0.0..1.0],
        eta in -5.0..5.0f64,
        scale in 0.0..=1.0f64,
    ) {
        // With ψ the conjugate of the log-partition function, F*(θ) = ψ(y + θ) − ψ(y).
        let negative_entropies: [fn(f64) -> f64; 3] =
            [|m| m * m / 2.0, |m| x_ln_x(m) + x_ln_x(1.0 - m), |m| x_ln_x(m) - m];
        for (family, psi) in [&Gaussian as &dyn Family, &Logistic, &Poisson].into_iter().zip(negative_entropies) {
            let ([value, gradient, curvature], h) = (at(family, y, eta), 1e-5);
            let (above, below) = (at(family, y, eta + h), at(family, y, eta - h));
            prop_assert!(((above[0] - below[0]) / (2.0 * h) - gradient).abs() < 1e-7);
            prop_assert!(((above[1] - below[1]) / (2.0 * h) - curvature).abs() < 1e-7);
            prop_assert!((family.mean(eta) - y - gradient).abs() < 1e-13);

            let theta = scale * gradient;
            let gap = family.conjugate_gap(Rows { y: &[y], weights: &[1.0] }, &[eta], scale).unwrap();
            prop_assert!((gap - (value + psi(y + theta) - psi(y) - theta * eta)).abs() < 1e-11);
        }
    }

    #[test]
    fn gamma_agrees_with_its_textbook_form(y in 0.01..20.0f64, eta in -3.0..3.0f64, scale in 0.0..=1.0f64) {
        let ([value, gradient, curvature], ratio) = (at(&Gamma, y, eta), y / eta.exp());
        prop_assert!((value - (ratio - 1.0 - ratio.ln())).abs() < 1e-12);
        prop_assert!((gradient - (1.0 - ratio)).abs() < 1e-12 && (curvature - ratio).abs() < 1e-12);

        let theta = scale * gradient;
        let conjugate = x_ln_x(1.0 - theta) + theta * (1.0 + y.ln());
        let gap = Gamma.conjugate_gap(Rows { y: &[y], weights: &[1.0] }, &[eta], scale).unwrap();
        prop_assert!((gap - (value + conjugate - theta * eta)).abs() < 1e-11);
    }

    #[test]
    fn gaps_with_a_parameter_are_tight_bounds(
        y in prop_oneof![Just(0.0), 0.01..20.0f64],
        eta in -3.0..3.0f64,
        scale in 0.01..0.999f64,
        fraction in 0.01..0.99f64,
    ) {
        let (tweedie, counts) = (Tweedie::new(1.0 + fraction).unwrap(), NegativeBinomial::new(5.0 * fraction).unwrap());
        for (family, slack) in [(&tweedie as &dyn Family, 1.0 + 40.0 * (1.0 - scale)), (&counts, 1.0)] {
            let ([value, gradient, curvature], h) = (at(family, y, eta), 1e-5);
            let (above, below) = (at(family, y, eta + h), at(family, y, eta - h));
            prop_assert!(((above[0] - below[0]) / (2.0 * h) - gradient).abs() < 1e-7);
            prop_assert!(((above[1] - below[1]) / (2.0 * h) - curvature).abs() < 1e-7);

            // The conjugate is attained where the slope is θ.
            let (theta, mut ends) = (scale * gradient, [-600.0, 600.0f64]);
            for _ in 0..60 {
                let middle = ends[0].midpoint(ends[1]);
                ends[usize::from(at(family, y, middle)[1] > theta)] = middle;
            }
            let exact = value - at(family, y, ends[0])[0] + theta * (ends[0] - eta);
            let gap = family.conjugate_gap(Rows { y: &[y], weights: &[1.0] }, &[eta], scale).unwrap();
            prop_assert!(exact - 1e-10 <= gap && gap <= slack * exact + 1e-10, "{gap} beside {exact}");
        }
    }
}

#[test]
fn the_limits_of_a_parameter_are_other_families() {
    for (y, eta) in [(0.0, 1.0), (3.0, -2.0), (1.0, 1e-5)] {
        let agree = |a: &dyn Family, b| (at(a, y, eta)[0] / at(b, y, eta)[0] - 1.0).abs() < 1e-8;
        assert!(agree(&Tweedie::new(1.0 + 1e-12).unwrap(), &Poisson));
        assert!(agree(&NegativeBinomial::new(1e12).unwrap(), &Poisson));
        assert!(y == 0.0 || agree(&Tweedie::new(2.0 - 1e-12).unwrap(), &Gamma));
    }
}

#[test]
fn the_table_finds_each_family_by_both_its_names() {
    for builtin in Builtin::ALL {
        let family = Builtin::named(builtin.name).unwrap().build(&[]).unwrap();
        assert_eq!(Builtin::saved_as(family.name()).unwrap().name, builtin.name);
        assert_eq!(builtin.build(&family.parameters()).unwrap().parameters(), family.parameters());
    }
    let refusal = Builtin::named("normal").unwrap_err().to_string();
    assert!(refusal.starts_with(r#"family is "normal", but must be one of ["gaussian", "#));
}

#[test]
fn extreme_predictors_keep_their_digits() {
    assert_eq!(at(&Logistic, 0.0, 1000.0), [1000.0, 1.0, 0.0]);
    assert!((at(&Logistic, 1.0, 50.0)[0] / (-50f64).exp() - 1.0).abs() < 1e-15);
    assert_eq!(at(&Poisson, 1.0, -1000.0)[0], 999.0);
    assert_eq!(at(&Poisson, 1.0, 1000.0)[0], f64::INFINITY);
    assert_eq!(at(&Gamma, 1.0, 1000.0), [999.0, 1.0, 0.0]);
    assert_eq!(at(&Gamma, 1.0, -1000.0)[0], f64::INFINITY);
}

#[test]
fn a_multinomial_row_has_one_class_and_one_weight() {
    let (x, family) = (faer::Mat::<f64>::full(4, 1, 1.0), Multinomial::new(2).unwrap());
    let refusal = |y: &[f64], weights: &[f64]| {
        let loss = GlmLoss::new(&x, y, &family).and_then(|loss| loss.with_weights(weights));
        loss.unwrap_err().to_string()
    };
    assert!(refusal(&[1.0, 1.0, 0.0, 1.0], &[1.0; 4]).contains("a single 1 in each row"));
    assert!(refusal(&[1.0, 0.0, 0.0, 0.0], &[1.0; 4]).contains("a single 1 in each row"));
    assert!(refusal(&[1.0, 0.0, 0.0, 1.0], &[1.0, 1.0, 1.0, 2.0]).contains("the same weight"));
}
