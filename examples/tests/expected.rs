//! Both solvers against results from other software.

use proximal::prelude::*;
use proximal_examples::{Data, Result, breast_cancer, centred, diabetes, simulated};
use serde_json::{Value, from_value};

#[track_caller]
fn assert_matches(found: &[f64], expected: &[f64], tol: f64) {
    assert_eq!(found.len(), expected.len());
    for (j, (&found, &expected)) in found.iter().zip(expected).enumerate() {
        let tol = if expected == 0.0 { 0.0 } else { tol };
        assert!((found - expected).abs() <= tol, "entry {j} is {found}, not {expected}");
    }
}

#[test]
fn the_simulated_example_matches_proximal_base() -> Result<()> {
    let mut expected = [0.0; 30];
    expected[3..8].copy_from_slice(&[
        0.7731578033122359,
        -0.6857801686330337,
        0.3985408216406301,
        0.3151714023147142,
        -0.3829635935127486,
    ]);
    expected[20..24].copy_from_slice(&[
        1.8900315825817782,
        1.7075187294697152,
        1.7895488042324679,
        1.8722032566863047,
    ]);

    let Data { x, y, groups, .. } = simulated()?;
    let (loss, penalty) = (LeastSquaresLoss::new(&x, &y)?, GroupNormL2::new(30.0, groups)?);
    assert_matches(&[lambda_max(&loss, &penalty)?], &[315.7756572785504], 1e-10);
    let by_fista = Fista::default().tol(1e-12).solve(&loss, &penalty)?;
    for solution in [by_fista, BlockCd::default().tol(1e-12).solve(&loss, &penalty)?] {
        assert_matches(&solution.coefficients, &expected, 1e-8);
        assert_matches(&[solution.report.objective], &[342.9477533129749], 1e-9);
        assert_eq!(solution.active_groups, [1, 4]);
    }
    Ok(())
}

#[test]
fn the_diabetes_fits_match_cvxpy() -> Result<()> {
    let expected =
        &serde_json::from_str::<Value>(include_str!("../data/expected.json"))?["diabetes"];
    let number = |value: &Value| value.as_f64().unwrap();
    let Data { x, y, groups, .. } = diabetes()?;
    let (loss, n) = (LeastSquaresLoss::new(&x, &centred(&y))?, y.len() as f64);
    let unit = GroupNormL2::new(1.0, groups.clone())?;
    assert_matches(&[lambda_max(&loss, &unit)? / n], &[number(&expected["alpha_max"])], 1e-10);

    let fits = expected["fits"].as_array().unwrap();
    let lambdas: Vec<f64> = fits.iter().map(|fit| n * number(&fit["alpha"])).collect();
    let (fista, blocks) = (Fista::default().tol(1e-12), BlockCd::default().tol(1e-12));
    let paths = [fista.path(&loss, &unit, &lambdas)?, blocks.path(&loss, &unit, &lambdas)?];
    for (i, fit) in fits.iter().enumerate() {
        let coefficients: Vec<f64> = from_value(fit["coef"].clone())?;
        let penalty = GroupNormL2::new(lambdas[i], groups.clone())?;
        for solution in [fista.solve(&loss, &penalty)?, blocks.solve(&loss, &penalty)?] {
            assert_matches(&solution.coefficients, &coefficients, 1e-6);
            assert_matches(&[solution.report.objective / n], &[number(&fit["objective"])], 1e-6);
        }
        for path in &paths {
            assert_matches(&path[i].coefficients.to_vec(), &coefficients, 1e-6);
        }
    }
    Ok(())
}

#[test]
fn both_regressions_match_cvxpy() -> Result<()> {
    let all: Value = serde_json::from_str(include_str!("../data/expected.json"))?;
    let number = |value: &Value| value.as_f64().unwrap();
    for (name, data) in [("diabetes", diabetes()?), ("breast_cancer", breast_cancer()?)] {
        let regression = Regression::new(&data.x, &data.y)?
            .groups(data.groups)
            .standardize(Standardize::None)
            .tol(1e-12);
        let regression = if name == "diabetes" { regression } else { regression.family(Logistic) };
        assert_matches(&[regression.alpha_max()?], &[number(&all[name]["alpha_max"])], 1e-10);

        let fits = all[name]["fits"].as_array().unwrap();
        let alphas: Vec<f64> = fits.iter().map(|fit| number(&fit["alpha"])).collect();
        let path = regression.clone().alphas(&alphas).path()?;
        assert_eq!(path.len(), 3);
        for (fit, on_path) in fits.iter().zip(&path) {
            let coefficients: Vec<f64> = from_value(fit["coef"].clone())?;
            for model in [on_path, &regression.fit(on_path.alpha())?] {
                assert_matches(&model.coefficients().to_vec(), &coefficients, 1e-6);
                assert_matches(&[model.intercept()], &[number(&fit["intercept"])], 1e-6);
                assert_matches(&[model.report().objective], &[number(&fit["objective"])], 1e-6);
            }
        }
    }
    Ok(())
}

#[test]
fn a_group_name_in_a_plot_stays_text() -> Result<()> {
    let Data { x, y, groups, mut names } = simulated()?;
    names[1] = "<b>&".into();
    let cv = Regression::new(&x, &y)?.groups(groups).group_names(names).cross_validate()?;
    assert!(proximal_examples::plots::path(&cv)?.contains("&lt;b&gt;&amp;"));
    Ok(())
}
