//! Objectives that hold a large constant, or would if a square were completed. It must loosen no certificate.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat, mat};
use prox_core::vector::{distance, dot};
use prox_core::*;
use prox_losses::{LeastSquaresLoss, QuadraticLoss};
use prox_solvers::*;
use prox_splitting::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
const INF: f64 = f64::INFINITY;

/// `½ xᵀQx − cᵀx`.
fn value(q: &Mat<f64>, c: &[f64], x: &[f64]) -> f64 {
    let column = Col::from_iter(x.iter().copied());
    column.transpose() * q * &column / 2.0 - dot(c, x)
}

/// From every solver that takes the loss.
fn solutions(loss: &QuadraticLoss, penalty: &dyn Penalty) -> Outcome<Vec<Solution>> {
    let sum = Composite::new(loss.n_features()).loss(loss).penalty(penalty);
    let mut all = vec![
        Fista::default().solve(loss, penalty)?,
        Pd3o::default().solve(&sum)?,
        Admm::default().solve(&sum)?,
    ];
    match loss.least_squares() {
        Ok(factored) => {
            let whole = SingleBlock::new(penalty, loss.n_features())?;
            all.push(BlockCd::default().solve(&factored, penalty.as_blocks().unwrap_or(&whole))?);
        }
        Err(error) => {
            assert!(error.to_string().contains("outside the range"), "{error}");
            let whole = SingleBlock::new(penalty, loss.n_features())?;
            let refusal = BlockCd::default().solve(loss, &whole).unwrap_err();
            assert!(refusal.to_string().contains("outside the range"), "{refusal}");
        }
    }
    Ok(all)
}

#[track_caller]
fn assert_least(q: &Mat<f64>, c: &[f64], all: &[Solution], least: f64) {
    for Solution { coefficients, report, .. } in all {
        let (found, slack) = (value(q, c, coefficients), 1e-9 * least.abs());
        assert!((found - least).abs() <= 2e-6 * least.abs(), "{found}, not {least}: {report}");
        assert!((report.objective - found).abs() <= slack, "{found} is reported as {report}");
        assert!(report.gap.is_none_or(|gap| found - gap <= least + slack), "{least}: {report}");
    }
}

/// The least value on `[0, 1]ⁿ`: the best of the stationary points of all faces.
fn least_on_cube(q: &Mat<f64>, c: &[f64]) -> f64 {
    let len = c.len();
    let on_face = |face: usize| {
        let side = |j: usize| face / 3usize.pow(j as u32) % 3;
        let system =
            Mat::from_fn(len, len, |i, j| if side(i) == 2 { q[(i, j)] } else { f64::from(i == j) });
        let right = Col::from_fn(len, |i| if side(i) == 2 { c[i] } else { side(i) as f64 });
        let x = system.partial_piv_lu().solve(right);
        value(q, c, &Vec::from_iter(x.iter().map(|x| x.clamp(0.0, 1.0))))
    };
    (0..3usize.pow(len as u32)).map(on_face).fold(INF, f64::min)
}

#[test]
fn an_entry_with_next_to_no_curvature_hides_no_other() -> Outcome {
    for curvature in [1e-4, 1e-10, 1e-20, 1e-30, 0.0] {
        let q = mat![[1.0, 0.0], [0.0, curvature]];
        for (c, upper, least) in
            [([0.5, 1.0], 1.0, curvature / 2.0 - 1.125), ([0.5, -1.0], INF, -0.125)]
        {
            let range = Bounds::new(&[0.0; 2], &[upper; 2])?;
            assert_least(&q, &c, &solutions(&QuadraticLoss::new(q.as_ref(), &c)?, &range)?, least);
        }
    }
    Ok(())
}

#[test]
fn the_dual_of_a_kernel_machine_has_the_minimum_of_cvxpy() -> Outcome {
    let point = |i: usize| [2.0 * ((i * i) as f64 * 0.7).sin(), 2.0 * ((i * i) as f64 * 1.3).cos()];
    let score = |i| point(i)[0].powi(2) + point(i)[1] + (5.0 * i as f64).sin();
    let label = |i| if score(i) > 2.0 { 1.0 } else { -1.0 };
    let kernel = |i, j| (-0.2 * distance(&point(i), &point(j)).powi(2)).exp();
    let q = Mat::from_fn(30, 30, |i, j| label(i) * label(j) * kernel(i, j));
    let (loss, range) =
        (QuadraticLoss::new(q.as_ref(), &[1.0; 30])?, Bounds::new(&[0.0; 30], &[10.0; 30])?);
    for found in solutions(&loss, &range)? {
        for objective in [found.report.objective, value(&q, &[1.0; 30], &found.coefficients)] {
            assert!((objective + 80.76565).abs() < 1e-4, "{}", found.report);
        }
    }
    Ok(())
}

#[test]
fn random_box_qps_of_any_rank_match_a_search_of_all_faces() -> Outcome {
    for seed in 0..120 {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let len = rng.random_range(2..6);
        let root = Mat::from_fn(rng.random_range(1..len), len, |_, _| rng.random_range(-1.0..1.0));
        let ridge = [0.0, 1e-12, 1e-9, 1e-5][seed as usize % 4];
        let q: Mat<f64> = root.transpose() * &root + ridge * Mat::<f64>::identity(len, len);
        let c = Vec::from_iter((0..len).map(|_| rng.random_range(-1.0..1.0)));
        let cube = Bounds::new(&vec![0.0; len], &vec![1.0; len])?;
        let all = solutions(&QuadraticLoss::new(q.as_ref(), &c)?, &cube)?;
        assert_least(&q, &c, &all, least_on_cube(&q, &c));
    }
    Ok(())
}

/// Here it is the form without a constant that is huge, and the sum of squares that is small.
#[test]
fn normal_equations_with_a_large_mean_give_the_fit_of_the_rows() -> Outcome {
    let x = Mat::from_fn(20, 4, |i, j| ((i * j * (i + 1)) as f64).cos());
    let y = Col::from_fn(20, |i| 1e5 + x[(i, 1)] + (i as f64).sin());
    let rows = LeastSquaresLoss::new(&x, &Vec::from_iter(y.iter().copied()))?;
    let (q, c) = (x.transpose() * &x, Vec::from_iter((x.transpose() * &y).iter().copied()));
    let (loss, lasso) = (
        QuadraticLoss::new(q.as_ref(), &c)?,
        NormL1::new(1.0, 4)?.with_weights([0.0, 1.0, 1.0, 1.0])?,
    );
    let expected = BlockCd::default().solve(&rows, &lasso)?.coefficients;
    for found in solutions(&loss, &lasso)? {
        assert!(distance(&found.coefficients, &expected) < 2e-3, "{}", found.report);
    }
    let fused = GeneralizedLasso::new(1.0, Differences::graph(4, [(1, 2), (2, 3)])?)?;
    let expected = InteriorPoint::default().solve(&rows, &fused)?;
    let found = InteriorPoint::default().solve(&loss.least_squares()?, &fused)?;
    assert!(distance(&found.coefficients, &expected.coefficients) < 1e-6);
    let constant = expected.report.objective - found.report.objective;
    assert!((constant / y.squared_norm_l2() - 0.5).abs() < 1e-12);
    Ok(())
}

#[test]
fn a_constant_in_a_penalty_does_not_pass_for_accuracy() -> Outcome {
    let x = Mat::from_fn(8, 3, |i, j| (((i + 1) * (j + 1)) as f64).sin() + 0.5);
    let loss = LeastSquaresLoss::new(&x, &[1.0, 0.0, 2.0, -1.0, 0.5, 1.0, 0.0, 1.5])?;
    let (slopes, simplex) = ([0.3, -0.2, 0.1], Simplex::new(1.0)?);
    // Each pair differs by a constant near the minimiser.
    let far = Translated::new(NormL1::new(0.5, 3)?, &[1e6, 0.0, 0.0])?;
    let near = Tilted::new(NormL1::new(0.5, 3)?.with_weights([0.0, 1.0, 1.0])?, &[-0.5, 0.0, 0.0])?;
    let pairs: [(&dyn Penalty, &dyn Penalty); 2] = [
        (
            &Tilted::new(&simplex, &slopes.map(|slope| slope + 1e7))?,
            &Tilted::new(&simplex, &slopes)?,
        ),
        (&far, &near),
    ];
    for (raised, plain) in pairs {
        let least = Fista::default().solve(&loss, plain)?.report.objective;
        let sum = Composite::new(3).loss(&loss).penalty(raised);
        for found in [
            Fista::default().solve(&loss, raised)?,
            Pd3o::default().solve(&sum)?,
            Admm::default().solve(&sum)?,
        ] {
            let excess = loss.value(&found.coefficients) + plain.value(&found.coefficients) - least;
            assert!(excess < 1e-4, "{excess} too high: {}", found.report);
        }
    }
    Ok(())
}
