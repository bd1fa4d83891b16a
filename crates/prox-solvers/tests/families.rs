//! Generalised linear models through both solvers, judged by plain code.

mod common;

use common::{ENGINES, Problem, Rng, length, normal, with_engine};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use prox_core::{Family, GroupNormL2, Groups};
use prox_design::{CategoricalMatrix, Part, SideBySide};
use prox_losses::{Gaussian, GlmLoss, Logistic, Poisson};
use prox_solvers::{BlockCd, Certificate, Engine, Fista, Reason, SolveError, lambda_max};
use rand::{RngExt, SeedableRng};

type Mean = fn(f64) -> f64;
const FAMILIES: [(&dyn Family, Mean); 3] =
    [(&Gaussian, |eta| eta), (&Logistic, |eta| 1.0 / (1.0 + (-eta).exp())), (&Poisson, f64::exp)];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 90, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn both_solvers_meet_the_kkt_conditions(seed: u64, which in 0..3usize, fraction in 0.02..0.9f64, has_free: bool) {
        let ((family, mean), rng) = (FAMILIES[which], &mut Rng::seed_from_u64(seed));
        let mut problem = Problem::correlated(60, rng.random_range(4..80), 3, 0.4, seed);
        problem.weights[0] = f64::from(!has_free);
        let coin = |y: f64, rng: &mut Rng| f64::from(y + 8.0 * normal(rng) > 0.0);
        problem.y.iter_mut().for_each(|y| *y = [*y, coin(*y, rng), y.abs().floor()][which]);
        let offsets: Vec<f64> = (0..60).map(|_| normal(rng) / 2.0).collect();
        let weights: Vec<f64> = (0..60).map(|_| rng.random_range(-0.2..2.0f64).max(0.0)).collect();
        let loss = GlmLoss::new(&problem.x, &problem.y, family)?.with_weights(&weights)?.with_offsets(&offsets)?;
        let lambda = fraction * lambda_max(&loss, &problem.penalty(1.0))?;

        let by_blocks = BlockCd::default().tol(1e-11).solve(&loss, &problem.penalty(lambda))?;
        let by_fista = Fista::default().tol(1e-11).solve(&loss, &problem.penalty(lambda))?;
        let least = by_blocks.report.objective;
        let mut solutions = vec![by_blocks, by_fista];
        for engine in ENGINES {
            let (solution, fraction) = with_engine(engine, |solver| solver.tol(1e-11).solve(&loss, &problem.penalty(lambda)));
            prop_assert!(fraction > 0.0);
            solutions.push(solution?);
        }
        for solution in solutions {
            prop_assert!((solution.report.objective / least - 1.0).abs() <= 1e-11);
            prop_assert_eq!(solution.report.certificate, Some(Certificate::DualityGap));
            let beta = &solution.coefficients;
            let fitted = |i: usize| mean(offsets[i] + (0..beta.len()).map(|j| problem.x[(i, j)] * beta[j]).sum::<f64>());
            let pull = |j: usize| (0..60).map(|i| weights[i] * problem.x[(i, j)] * (problem.y[i] - fitted(i))).sum();
            let pulls: Vec<f64> = (0..beta.len()).map(pull).collect();
            for (group, weight) in problem.groups.iter().zip(&problem.weights) {
                prop_assert!(length(&pulls, group) <= lambda * (weight + 1e-5));
                for &j in group.iter().filter(|&&j| beta[j] != 0.0) {
                    prop_assert!((pulls[j] / lambda - weight * beta[j] / length(beta, group)).abs() <= 1e-4);
                }
            }
        }

        // A rough point's gap must still bound its distance from the minimum.
        let rough = match Fista::default().tol(1e-15).max_iter(2).solve(&loss, &problem.penalty(lambda)) {
            Err(SolveError::NotConverged { reason: Reason::IterationLimit, best }) => *best,
            other => other?,
        };
        prop_assert!(rough.report.objective - rough.report.gap.unwrap() <= least);
    }
}

#[test]
fn both_solvers_know_that_separated_classes_have_no_minimiser() {
    let x = faer::mat![[-2.0, 1.0], [-1.0, 0.3], [1.0, 0.5], [2.0, -1.0]];
    let loss = GlmLoss::new(&x, &[0.0, 0.0, 1.0, 1.0], &Logistic).unwrap();
    let penalty = prox_core::NormL1::new(0.1, 2).unwrap().with_weights([0.0, 1.0]).unwrap();
    for result in
        [BlockCd::default().solve(&loss, &penalty), Fista::default().solve(&loss, &penalty)]
    {
        assert!(
            matches!(&result, Err(SolveError::NoMinimiser { columns }) if *columns == [0]),
            "{result:?}"
        );
    }
}

#[test]
fn a_path_over_wide_factors_meets_the_kkt_conditions_on_old_gram_matrices() {
    let (n, sizes, rng) = (6000, [150, 20, 5], &mut Rng::seed_from_u64(3));
    // Most levels are rare.
    let mut level = |size: usize| (size as f64 * rng.random::<f64>().powi(2)) as i32;
    let codes = sizes.map(|size| Vec::from_iter((0..n).map(|_| level(size))));
    let effect = |i: usize| codes.iter().map(|codes| f64::from(codes[i]).sin()).sum::<f64>();
    let y = Vec::from_iter((0..n).map(|i| f64::from(effect(i) + 2.0 * normal(rng) > 0.0)));
    let factor = |k: usize| Part::Factor(CategoricalMatrix::new(&codes[k], sizes[k]).unwrap());
    let x = SideBySide::new((0..3).map(factor).collect()).unwrap();
    let (loss, groups) =
        (GlmLoss::new(&x, &y, &Logistic).unwrap(), Groups::from_sizes(sizes).unwrap());

    let mut engines = Vec::new();
    let solver = BlockCd::default().tol(1e-9).observer(|at| {
        engines.push(at.engine);
        std::ops::ControlFlow::Continue(())
    });
    let lambdas = Vec::from_iter((0..40).map(|i| 100.0 * 0.85f64.powi(i)));
    let path =
        solver.path(&loss, &GroupNormL2::new(1.0, groups.clone()).unwrap(), &lambdas[..]).unwrap();
    drop(solver);
    assert_eq!(engines.last(), Some(&Some(Engine::Gram)));
    for at in path.iter() {
        let (beta, mut pulls) = (at.coefficients.to_vec(), vec![0.0; 175]);
        for i in 0..n {
            let own = [0, 1, 2].map(|k| groups.group(k)[codes[k][i] as usize]);
            let fitted = 1.0 / (1.0 + (-own.iter().map(|&j| beta[j]).sum::<f64>()).exp());
            own.iter().for_each(|&j| pulls[j] += y[i] - fitted);
        }
        for group in groups.iter() {
            let level = at.lambda * (group.len() as f64).sqrt();
            assert!(length(&pulls, group) <= level * (1.0 + 1e-5));
            for &j in group.iter().filter(|&&j| beta[j] != 0.0) {
                assert!((pulls[j] / level - beta[j] / length(&beta, group)).abs() <= 1e-4);
            }
        }
    }
}
