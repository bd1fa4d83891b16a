//! The Rust half of `sums.py`: solves one example at a size and a tolerance, and prints the data, the result
//! and the least time as JSON.

#![allow(dead_code)]

#[path = "../../examples/deblur.rs"]
mod deblur;
#[path = "../../examples/graphical_lasso.rs"]
mod graphical_lasso;
#[path = "../../examples/low_rank_plus_sparse.rs"]
mod low_rank_plus_sparse;
#[path = "../../examples/trend_filter.rs"]
mod trend_filter;

use proximal::prelude::*;
use proximal::solvers::{GraphicalLasso, InteriorPoint};
use proximal_examples::Result;

/// Runs are repeated until they have taken this long together.
const BUDGET_SECONDS: f64 = 0.5;

fn main() -> Result<()> {
    let arguments = proximal_benches::arguments();
    let [name, size, tol] = &arguments[..] else {
        println!("run `benches/run sums`");
        return Ok(());
    };
    let (size, tol): (usize, f64) = (size.parse()?, tol.parse()?);
    let [_, data] = match name.as_str() {
        "deblur" => deblur::scene(size),
        "low_rank_plus_sparse" => low_rank_plus_sparse::matrices(size),
        "graphical_lasso" => [Vec::new(), graphical_lasso::covariance(size)],
        _ => trend_filter::series(size),
    };
    let solve = || match name.as_str() {
        "deblur" => deblur::solve(Pd3o::default().tol(tol), size, &data),
        "low_rank_plus_sparse" => {
            low_rank_plus_sparse::solve(Admm::default().tol(tol), size, &data)
        }
        "graphical_lasso" => graphical_lasso::solve(GraphicalLasso::default().tol(tol), &data),
        _ => trend_filter::solve(InteriorPoint::default().tol(tol), size, &data),
    };
    let (seconds, found) = proximal_benches::least_time(BUDGET_SECONDS, solve)?;
    println!(
        "{}",
        serde_json::json!({ "seconds": seconds, "x": found.coefficients, "data": data })
    );
    Ok(())
}
