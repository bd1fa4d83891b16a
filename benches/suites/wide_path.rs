//! A certified path of 100 values on a 500 × 50,000 matrix, against 100 of faer's products `Xᵀr`.
//!
//! Those products are what it costs just to check every group once at each value. The two are timed in
//! turns, so that a busy moment on the machine slows both.

use std::convert::Infallible;
use std::error::Error;
use std::hint::black_box;

use peak_alloc::PeakAlloc;
use proximal::faer::linalg::matmul::matmul;
use proximal::faer::{Accum, Col, Par};
use proximal::prelude::*;
use proximal_benches::timed;

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

const TURNS: usize = 7;

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Result<(), Box<dyn Error>> {
    let (x, y, groups) = proximal_benches::simulate(500, 50_000, 0.0);
    let (residual, mut product) = (Col::from_fn(y.len(), |i| y[i]), Col::<f64>::zeros(x.ncols()));
    let (mut path_times, mut product_times, mut extra_bytes) = (Vec::new(), Vec::new(), 0);
    for _ in 0..TURNS {
        ALLOCATOR.reset_peak_usage();
        let before = ALLOCATOR.current_usage();
        let (seconds, _) = timed(|| -> Result<_, Box<dyn Error>> {
            // The checks of the input and the search for lambda_max are on the clock.
            let loss = LeastSquaresLoss::new(&x, &y)?;
            let penalty = GroupNormL2::new(1.0, groups.clone())?;
            Ok(BlockCd::default().tol(1e-4).path(&loss, &penalty, Grid::geometric(100, 0.01))?)
        })?;
        path_times.push(seconds);
        extra_bytes = extra_bytes.max(ALLOCATOR.peak_usage() - before);

        let (seconds, ()) = timed(|| {
            for _ in 0..100 {
                let out = black_box(&mut product);
                matmul(out, Accum::Replace, x.transpose(), &residual, 1.0, Par::Seq);
            }
            Ok::<_, Infallible>(())
        })?;
        product_times.push(seconds);
    }

    let (path, products) = (median(path_times), median(product_times));
    let (extra, of_x) = (extra_bytes as f64 / 1e6, (8 * x.nrows() * x.ncols()) as f64 / 1e6);
    println!("wide path, one thread, median of {TURNS}");
    println!(
        "  time:   {path:.3} s, {:.2} of 100 products ({products:.3} s); target 1",
        path / products
    );
    println!("  memory: {extra:.1} MB, {:.2} of X ({of_x:.0} MB); target 0.5", extra / of_x);
    Ok(())
}
