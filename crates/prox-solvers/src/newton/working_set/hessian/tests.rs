//! The choice of engine and of Newton steps, from shapes alone.

use super::strategy::{Shape, Strategy, Tuning};
use crate::driver::Engine::{self, Gram, ResidualF32, ResidualF64};

/// For a dense working set, with a constant Hessian unless `stages_ahead` is `None`.
fn chosen(n: usize, p: usize, stages_ahead: Option<usize>, forced: Option<Engine>) -> Strategy {
    let mut strategy = Strategy::new(n, n * p, forced, Tuning::BLOCKS);
    strategy.reconsider(Shape { stages_ahead, ..shape(n, p) });
    strategy
}

fn shape(n: usize, p: usize) -> Shape {
    Shape { n_rows: n as f64, n_columns: p as f64, n_stored: (n * p) as f64, ..Shape::default() }
}

#[test]
fn the_engine_follows_the_shape() {
    let engine = |n, p, stages_ahead| chosen(n, p, stages_ahead, None).engine();
    assert_eq!(engine(10_000, 500, Some(100)), Gram);
    assert_eq!(engine(10_000, 500, Some(1)), ResidualF32);
    assert_eq!(engine(10_000, 500, None), ResidualF32);
    assert_eq!(engine(200, 2000, Some(100)), ResidualF32);
    assert_eq!(engine(20, 500, Some(100)), ResidualF64);
}

#[test]
fn a_gram_matrix_is_formed_once_sweeps_have_cost_as_much() {
    let mut strategy = chosen(10_000, 500, None, None);
    let changes = [18, 18, 18, 18].map(|sweeps| {
        strategy.begin(false);
        strategy.count_sweeps(sweeps);
        strategy.would_change(shape(10_000, 500))
    });
    assert_eq!(changes, [false, false, false, true]);
}

#[test]
fn an_engine_that_misleads_gives_way_to_full_precision() {
    for forced in [Gram, ResidualF32] {
        let mut strategy = chosen(200, 2000, Some(100), Some(forced));
        assert_eq!(strategy.engine(), forced);
        strategy.raise_precision();
        assert!(strategy.reconsider(shape(200, 2000)));
        assert_eq!(strategy.engine(), ResidualF64);
    }
}

#[test]
fn no_gram_matrix_exceeds_the_memory_budget() {
    assert_eq!(chosen(100, 10_000, Some(100), Some(Gram)).engine(), ResidualF64);
}

#[test]
fn newton_steps_wait_until_sweeps_have_cost_as_much_or_are_stuck() {
    let is_due = |sweeps, is_stuck| {
        let mut strategy = chosen(1000, 1000, Some(1), None);
        strategy.weigh_newton(sweeps, 1000, is_stuck);
        strategy.reconsider(Shape { stages_ahead: Some(1), ..shape(1000, 1000) });
        assert_eq!(strategy.is_newton_due(), strategy.engine() != ResidualF32);
        strategy.is_newton_due()
    };
    assert_eq!([is_due(20, false), is_due(2000, false), is_due(20, true)], [false, true, true]);
}
