//! Sweeps do not allocate. This is alone in its file because the counter is global.

mod common;

use std::alloc::System;
use std::ops::ControlFlow;

use common::{ENGINES, Problem};
use prox_losses::LeastSquaresLoss;
use prox_solvers::{BlockCd, Engine};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// The allocations from the start of each of the first sweeps to the start of the next.
fn allocations_per_sweep(
    problem: &Problem,
    loss: &LeastSquaresLoss<'_>,
    engine: Engine,
) -> Vec<usize> {
    let mut counts = Vec::with_capacity(1000);
    let solver = BlockCd::default().tol(1e-12).engine(engine).observer(|at| {
        assert!(counts.len() > 10 || at.engine == Some(engine));
        let stats = ALLOCATOR.stats();
        counts.push(stats.allocations + stats.reallocations);
        ControlFlow::Continue(())
    });
    solver.solve(loss, &problem.penalty(5.0)).unwrap();
    drop(solver);
    counts.windows(2).take(10).map(|pair| pair[1] - pair[0]).collect()
}

#[test]
fn sweeps_do_not_allocate() {
    // All columns join the working set at once.
    for n in [30, 500] {
        let mut problem = Problem::correlated(n, 60, 3, 0.9, 0);
        problem.weights[0] = 0.0;
        for row_weights in [None, Some(vec![2.0; n])] {
            problem.row_weights = row_weights;
            for loss in [problem.loss(), problem.loss_on(&problem.sparse())] {
                for engine in ENGINES {
                    assert_eq!(
                        allocations_per_sweep(&problem, &loss, engine),
                        [0; 10],
                        "{engine:?}"
                    );
                }
            }
        }
    }
}
