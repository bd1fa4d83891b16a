//! Both solvers against the textbook loops, at the same duality gap. Plots go to `target/tmp`.

#[allow(dead_code)]
#[path = "../examples/by_hand.rs"]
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
        .solver("plain block descent", |it: &GroupLasso, sweeps: usize| {
            by_hand::block_descent(&loss(it), it.penalty(), sweeps).unwrap().to_vec()
        })
        .solver("plain FISTA", |it: &GroupLasso, steps: usize| {
            by_hand::fista(&loss(it), it.penalty(), steps)
        })
        .max_time(std::time::Duration::from_secs(120))
        .run()?;
    let plot = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.svg"));
    std::fs::write(&plot, results.svg()?)?;
    println!("{name}, plotted in {}\n\n{results}", plot.display());
    Ok(())
}

fn main() -> Result<()> {
    let proximal_examples::Data { x, y, groups, .. } = proximal_examples::simulated()?;
    let small = Data { x: x.into(), y, groups, outcome: Outcome::Gaussian };
    race("150x30", &GroupLasso::new(small, 30.0)?)?;

    let columns = Columns::Equicorrelated(0.3);
    let wide = Simulation { n_rows: 300, n_cols: 2000, columns, ..Simulation::default() };
    race("300x2000", &GroupLasso::relative(wide.draw()?, 0.05)?)
}
