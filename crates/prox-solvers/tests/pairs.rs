//! Every kind of loss with every kind of penalty, against FISTA or a search of all vertices.

mod common;

use common::Problem;
use faer::linalg::solvers::Solve;
use faer::{Col, Mat};
use prox_core::vector::norm;
use prox_core::*;
use prox_losses::*;
use prox_solvers::*;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// A penalty at the strength 1, and the same function with a prox that no inner solver has a part in.
type Visit<'v> = &'v dyn Fn(&str, AnyPenalty<'_>, &dyn Penalty) -> Outcome;

/// Column 0 is unpenalised, except under the fused lasso, which leaves the mean so.
fn for_each_penalty(p: usize, visit: Visit<'_>) -> Outcome {
    let columns = Vec::from_iter(1..p);
    let lasso = GroupNormL2::new(1.0, Groups::from_indices(p, columns.chunks(1))?)?;
    visit("lasso", AnyPenalty::Blocks(&lasso), &lasso)?;
    let weights = Vec::from_iter(columns.iter().map(|&j| 2.0 - j as f64 / p as f64));
    let slope = SlopeBlock::on_columns(Slope::new(1.0, &weights)?, p, &columns)?;
    visit("SLOPE", AnyPenalty::Slope(&slope), &Separable(&slope))?;
    visit(
        "SLOPE with signs",
        AnyPenalty::NonNegativeSlope(&slope),
        &NonNegative::new(slope.clone()),
    )?;
    let fused = GeneralizedLasso::new(1.0, Differences::line(p, 1)?)?;
    visit("fused lasso", AnyPenalty::Generalized(&fused), &TotalVariation::new(1.0)?)
}

/// A path from `λ_max`, at which the penalty must vanish.
fn path(
    name: &str,
    loss: AnyLoss<'_>,
    penalty: AnyPenalty<'_>,
    plain: &dyn Penalty,
) -> Outcome<Path> {
    let path = ProximalNewton::default().path(loss, penalty, Grid::geometric(5, 0.02));
    let path = path.map_err(|error| format!("{name}: {error}"))?;
    assert!(plain.value(&path[0].coefficients.to_vec()) <= 1e-6, "{name}");
    Ok(path)
}

/// The rows of a problem in two halves.
struct Halves<'a> {
    parts: [GlmLoss<'a>; 2],
    shares_passes: bool,
}

impl SummedLoss for Halves<'_> {
    fn n_features(&self) -> usize {
        self.parts[0].n_features()
    }

    fn expand(&self, beta: &[f64], detail: Detail) -> Result<Expansion, LossError> {
        let mut sum = Expansion::of(&self.parts[0], beta, detail)?;
        sum.add(1.0, &Expansion::of(&self.parts[1], beta, detail)?);
        Ok(sum)
    }

    fn shares_passes(&self) -> bool {
        self.shares_passes
    }
}

#[test]
fn smooth_losses_reach_the_minimum_of_fista_on_local_and_distributed_rows() -> Outcome {
    for seed in 0..6 {
        let (Problem { x, y, .. }, shares_passes) =
            (Problem::correlated(80, 12, 2, 0.5, seed), seed < 3);
        let (family, y): (&dyn Family, Vec<f64>) = match seed % 3 {
            0 => (&Gaussian, y),
            1 => (&Logistic, (0..80).map(|i| f64::from((y[i] > 0.0) != (i % 5 == 0))).collect()),
            _ => (&Poisson, y.iter().map(|y| y.abs().floor()).collect()),
        };
        let local = GlmLoss::new(&x, &y, family)?;
        let half = |start: usize| GlmLoss::new(x.subrows(start, 40), &y[start..][..40], family);
        let halves = Halves { parts: [half(0)?, half(40)?], shares_passes };
        for_each_penalty(12, &|name, penalty, plain| {
            for loss in [AnyLoss::Smooth(&local), AnyLoss::Distributed(&halves)] {
                for at in path(name, loss, penalty, plain)? {
                    let (scaled, beta) = (Scaled::new(at.lambda, plain)?, at.coefficients.to_vec());
                    let least =
                        Fista::default().tol(1e-10).solve(&local, &scaled)?.report.objective;
                    let found = local.value(&beta) + scaled.value(&beta);
                    assert_eq!(at.report.certificate, Some(Certificate::DualityGap), "{name}");
                    assert!(
                        (found / least - 1.0).abs() <= 1e-8,
                        "{name}, seed {seed}: {found}, not {least}"
                    );
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// A minimiser of `‖r‖ + λg` is one of `‖r‖²/2 + λ‖r‖g`, with its own residual norm for a constant.
#[test]
fn the_square_root_loss_gives_least_squares_at_a_rescaled_strength() -> Outcome {
    for seed in 0..4 {
        let problem = Problem::correlated(40, 10, 2, 0.5, seed);
        let loss = NonSmoothLoss::new(&problem.x, &problem.y, &Sqrt)?;
        // The family may scale the norm by the number of rows.
        let factor = loss.at_zero() / norm(&problem.y);
        for_each_penalty(10, &|name, penalty, plain| {
            for at in path(name, AnyLoss::NonSmooth(&loss), penalty, plain)? {
                let beta = at.coefficients.to_vec();
                let scaled =
                    Scaled::new(at.lambda * norm(&problem.residual(&beta)) / factor, plain)?;
                let least =
                    Fista::default().tol(1e-10).solve(&problem.loss(), &scaled)?.report.objective;
                let found = problem.loss_at(&beta) + scaled.value(&beta);
                assert!(
                    (found / least - 1.0).abs() <= 1e-7,
                    "{name}, seed {seed}: {found}, not {least}"
                );
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// Every point where three planes meet, of those on which a residual, an entry, or a sum or difference of two is zero.
fn vertices(problem: &Problem) -> Vec<Vec<f64>> {
    let row = |i: usize| ([0, 1, 2].map(|j| problem.x[(i, j)]), problem.y[i]);
    let mut planes = Vec::from_iter((0..problem.y.len()).map(row));
    let normals = [[0, 1, 0], [0, 0, 1], [1, -1, 0], [0, 1, -1], [0, 1, 1]];
    planes.extend(normals.map(|normal| (normal.map(f64::from), 0.0)));
    let mut found = Vec::new();
    for (c, b) in (0..planes.len()).flat_map(|c| (0..c).map(move |b| (c, b))) {
        for three in (0..b).map(|a| [planes[a], planes[b], planes[c]]) {
            let system = Mat::from_fn(3, 3, |i, j| three[i].0[j]).partial_piv_lu();
            let point = system.solve(Col::from_fn(3, |i| three[i].1));
            found.push(
                point.iter().map(|&entry| if entry.abs() < 1e-13 { 0.0 } else { entry }).collect(),
            );
        }
    }
    found
}

/// The objective is piecewise linear, so a vertex has the minimum.
#[test]
fn the_quantile_loss_reaches_the_best_vertex() -> Outcome {
    for seed in 0..12 {
        let (problem, level) =
            (Problem::correlated(15, 3, 1, 0.5, seed), [0.5, 0.8][seed as usize % 2]);
        let (family, vertices) = (Quantile::new(level)?, vertices(&problem));
        let loss = NonSmoothLoss::new(&problem.x, &problem.y, &family)?;
        let pinball = |r: &f64| (level * r).max((level - 1.0) * r);
        for_each_penalty(3, &|name, penalty, plain| {
            for at in path(name, AnyLoss::NonSmooth(&loss), penalty, plain)? {
                let objective = |beta: &Vec<f64>| {
                    problem.residual(beta).iter().map(pinball).sum::<f64>()
                        + at.lambda * plain.value(beta)
                };
                let least = vertices.iter().map(objective).fold(f64::INFINITY, f64::min);
                let found = objective(&at.coefficients.to_vec());
                assert!(
                    (found / least - 1.0).abs() <= 1e-8,
                    "{name}, seed {seed}: {found}, not {least}"
                );
                assert!(
                    found - at.report.gap.unwrap() <= least * (1.0 + 1e-12),
                    "{name}: {}",
                    at.report
                );
            }
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn slope_with_signs_leaves_an_infeasible_start_and_takes_the_strength_zero() -> Outcome {
    let mut problem = Problem::correlated(30, 8, 2, 0.5, 0);
    problem.y = (0..30)
        .map(|i| problem.y[i] / 10.0 + problem.x[(i, 0)] - problem.x[(i, 2)] / 2.0)
        .collect();
    for lambda in [0.0, 2.0] {
        let slope =
            SlopeBlock::new(Slope::new(lambda, &[2.0, 2.0, 1.5, 1.0, 1.0, 0.5, 0.0, 0.0])?)?;
        let expected =
            Fista::default().tol(1e-12).solve(&problem.loss(), &NonNegative::new(slope.clone()))?;
        assert!(expected.coefficients.contains(&0.0) && !expected.active_groups.is_empty());
        let solver = ProximalNewton::default().tol(1e-12).warm_start(&[1.0, -1.0].repeat(4));
        let found =
            solver.solve(AnyLoss::Smooth(&problem.loss()), AnyPenalty::NonNegativeSlope(&slope))?;
        common::assert_close(&found.coefficients, &expected.coefficients, 1e-5);
    }
    Ok(())
}
