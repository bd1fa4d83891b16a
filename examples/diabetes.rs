//! A group lasso path on the diabetes data, where each variable enters as a whole cubic.

use proximal::prelude::*;
use proximal_examples::{Data, Result, centred, diabetes};

fn main() -> Result<()> {
    let Data { x, y, groups, names } = diabetes()?;
    let loss = LeastSquaresLoss::new(&x, &centred(&y))?;
    let penalty = GroupNormL2::new(1.0, groups)?;
    let path = BlockCd::default().path(&loss, &penalty, Grid::geometric(200, 1e-3))?;

    println!("order  variable  enters at lambda");
    for (order, (group, lambda)) in (1..).zip(path.entries()) {
        println!("{order:>5}  {:<8}  {lambda:>16.1}", names[group]);
    }
    let gaps = path.iter().filter_map(|at| Some(at.report.gap? / at.report.objective));
    println!("\n{} fits; the largest relative gap is {:.1e}", path.len(), gaps.fold(0.0, f64::max));
    Ok(())
}
