//! Our side of `toolbox.py`: solves one example at a size and a tolerance, and prints the data, the result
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

use std::time::Instant;

use proximal::prelude::*;
use proximal::solvers::{GraphicalLasso, InteriorPoint};
use proximal_examples::Result;

/// Runs are repeated until they have taken this long together.
const SECONDS: f64 = 0.5;

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [name, size, tol, ..] = &arguments[..] else {
        println!("toolbox.py runs this, with an example's name, a size and a tolerance");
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
    let (began, mut seconds) = (Instant::now(), f64::INFINITY);
    loop {
        let start = Instant::now();
        let found = solve()?;
        seconds = seconds.min(start.elapsed().as_secs_f64());
        if began.elapsed().as_secs_f64() > SECONDS {
            let (report, x) = (found.report.to_string(), found.coefficients);
            println!(
                "{}",
                serde_json::json!({ "seconds": seconds, "report": report, "x": x, "data": data })
            );
            return Ok(());
        }
    }
}
