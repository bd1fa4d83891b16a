//! Both solvers against the textbook loops, at the same duality gap.
//!
//! The loops have no test of their own, so each is given the fewest iterations that reach the gap.

#[allow(dead_code)]
#[path = "../examples/by_hand.rs"]
mod by_hand;

use criterion::Criterion;
use proximal::prelude::*;
use proximal_examples::Result;

const TOL: f64 = 1e-8;

/// The smallest count after which `run` is certified, to within 2%.
fn iterations_needed(
    loss: &LeastSquaresLoss,
    penalty: &GroupNormL2,
    run: impl Fn(usize) -> Vec<f64>,
) -> usize {
    let judge = BlockCd::default().tol(TOL).max_iter(0);
    let is_enough = |count| judge.clone().warm_start(&run(count)).solve(loss, penalty).is_ok();
    let mut high =
        (0..20).map(|power| 1 << power).find(|&count| is_enough(count)).expect("converges");
    let mut low = high / 2;
    while high - low > 1 + high / 50 {
        let middle = (low + high) / 2;
        *(if is_enough(middle) { &mut high } else { &mut low }) = middle;
    }
    high
}

fn compare(criterion: &mut Criterion, name: &str, loss: &LeastSquaresLoss, penalty: &GroupNormL2) {
    let plain_fista = |steps| by_hand::fista(loss, penalty, steps);
    let plain_blocks = |sweeps| by_hand::block_descent(loss, penalty, sweeps).unwrap().to_vec();
    let steps = iterations_needed(loss, penalty, plain_fista);
    let sweeps = iterations_needed(loss, penalty, plain_blocks);

    let mut group = criterion.benchmark_group(name);
    group.sample_size(10);
    group.bench_function("BlockCd", |b| {
        b.iter(|| BlockCd::default().tol(TOL).solve(loss, penalty).unwrap())
    });
    group.bench_function("Fista", |b| {
        b.iter(|| Fista::default().tol(TOL).solve(loss, penalty).unwrap())
    });
    group.bench_function("plain block descent", |b| b.iter(|| plain_blocks(sweeps)));
    group.bench_function("plain FISTA", |b| b.iter(|| plain_fista(steps)));
}

fn main() -> Result<()> {
    let criterion = &mut Criterion::default().configure_from_args();

    let data = proximal_examples::simulated()?;
    let loss = LeastSquaresLoss::new(&data.x, &data.y)?;
    compare(criterion, "150 x 30", &loss, &GroupNormL2::new(30.0, data.groups)?);

    let (x, y, groups) = proximal_benches::simulate(300, 2000, 0.3);
    let loss = LeastSquaresLoss::new(&x, &y)?;
    let lambda = 0.05 * lambda_max(&loss, &GroupNormL2::new(1.0, groups.clone())?)?;
    compare(criterion, "300 x 2000", &loss, &GroupNormL2::new(lambda, groups)?);

    criterion.final_summary();
    Ok(())
}
