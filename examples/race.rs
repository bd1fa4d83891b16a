//! Races a solver of your own against the library's. Name a file, as in `-- race.svg`, for a plot.

use prox_bench::{Data, GroupLasso, Outcome, Race};
use proximal::prelude::*;
use proximal::vector::add_scaled;
use proximal_examples::{Result, simulated};

/// Proximal gradient descent from zero. Any function of a problem and a budget can race.
fn ista(problem: &GroupLasso, steps: usize) -> Vec<f64> {
    let Data { x, y, .. } = problem.data();
    let step = 1.0 / LeastSquaresLoss::new(x.design().unwrap(), y).unwrap().lipschitz();
    let mut beta = vec![0.0; x.shape().1];
    for _ in 0..steps {
        let mut residual = x.product(&beta);
        add_scaled(&mut residual, -1.0, y);
        add_scaled(&mut beta, -step, &x.transpose_product(&residual));
        problem.penalty().prox(&mut beta, step);
    }
    beta
}

fn race() -> Result<(GroupLasso, prox_bench::Results)> {
    let proximal_examples::Data { x, y, groups, .. } = simulated()?;
    let data = Data { x: x.into(), y, groups, outcome: Outcome::Gaussian };
    let problem = GroupLasso::new(data, 30.0)?;
    let results = Race::new(&problem)
        .solver("my ISTA", ista)
        .solver("Fista", Fista::default())
        .solver("BlockCd", BlockCd::default())
        .run()?;
    Ok((problem, results))
}

fn main() -> Result<()> {
    let (_, results) = race()?;
    print!("{results}");
    if let Some(path) = std::env::args_os().nth(1) {
        std::fs::write(path, results.svg()?)?;
    }
    Ok(())
}

#[test]
fn each_solver_finishes_at_the_minimum_of_cvxpy() -> Result<()> {
    let cvxpy: serde_json::Value = serde_json::from_str(include_str!("data/race.json"))?;
    let (minimum, (problem, results)) = (cvxpy["gaussian"]["minimum"].as_f64().unwrap(), race()?);
    let solvers: [&mut dyn prox_bench::Solver<_>; 3] =
        [&mut ista, &mut Fista::default(), &mut BlockCd::default()];
    for (solver, trace) in solvers.into_iter().zip(results.traces()) {
        assert_eq!(trace.end, prox_bench::End::Converged);
        let beta = solver.run(&problem, trace.samples.last().unwrap().iterations)?;
        assert!((problem.objective(&beta) / minimum - 1.0).abs() <= 1e-8, "{}", trace.name);
    }
    Ok(())
}
