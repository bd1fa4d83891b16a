//! Both solvers against the textbook loops, at the same duality gap.
//!
//! `--problems` takes 150x30 or 300x2000. The plots go to `target/tmp`.

#[allow(dead_code)]
#[path = "../../examples/by_hand.rs"]
mod by_hand;

use std::path::Path;

use prox_bench::{Columns, Data, GroupLasso, Outcome, Race, Simulation};
use proximal::prelude::*;
use proximal_examples::Result;

fn loss(problem: &GroupLasso) -> LeastSquaresLoss<'_> {
    let Data { x, y, .. } = problem.data();
    LeastSquaresLoss::new(x.design().unwrap(), y).unwrap()
}

fn race(name: &str, problem: &GroupLasso) -> Result<()> {
    let results = Race::new(problem)
        .solver("BlockCd", BlockCd::default())
        .solver("Fista", Fista::default())
        .solver("plain block descent", |problem: &GroupLasso, sweeps: usize| {
            by_hand::block_descent(&loss(problem), problem.penalty(), sweeps).unwrap().to_vec()
        })
        .solver("plain FISTA", |problem: &GroupLasso, steps: usize| {
            by_hand::fista(&loss(problem), problem.penalty(), steps)
        })
        .max_time(std::time::Duration::from_secs(120))
        .run()?;
    let plot = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.svg"));
    std::fs::write(&plot, results.svg()?)?;
    println!("{name}, plotted in {}\n\n{results}", plot.display());
    Ok(())
}

fn small() -> Result<()> {
    let proximal_examples::Data { x, y, groups, .. } = proximal_examples::simulated()?;
    let data = Data { x: x.into(), y, groups, outcome: Outcome::Gaussian };
    race("150x30", &GroupLasso::new(data, 30.0)?)
}

fn wide() -> Result<()> {
    let columns = Columns::Equicorrelated(0.3);
    let simulation = Simulation { n_rows: 300, n_cols: 2000, columns, ..Simulation::default() };
    race("300x2000", &GroupLasso::relative(simulation.draw()?, 0.05)?)
}

fn main() -> Result<()> {
    for run in
        proximal_benches::chosen::<fn() -> Result<()>>(&[("150x30", small), ("300x2000", wide)])?
    {
        run()?;
    }
    Ok(())
}
