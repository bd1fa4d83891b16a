//! Large working sets are swept on copies in 16 bits, but only where the tolerance allows it.

mod common;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use common::Problem;
use prox_core::forward;
use prox_core::vector::{distance, norm};
use prox_design::{Design, DesignRef, IntoDesign, Rounding, SweptColumns};
use prox_solvers::{BlockCd, Engine};

/// The relative error of a column is about 3e-8 in `f32`, and 3e-5 in 16 bits.
const MAX_SINGLE_ERROR: f64 = 1e-6;

/// A matrix that counts the steps that are taken on its blocks in 16 bits.
struct Watched<'a> {
    x: DesignRef<'a>,
    n_coarse_steps: AtomicUsize,
}

impl Design for Watched<'_> {
    forward! { self => self.x;
        fn n_rows(&Self) -> usize;
        fn n_cols(&Self) -> usize;
        fn add_product(&Self, columns: &[usize], coefficients: &[f64], out: &mut [f64]);
        fn transpose_product(&Self, columns: &[usize], vectors: &[f64], out: &mut [f64]);
        fn gram(&Self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]);
        fn squared_norms(&Self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]);
        fn shifted(&Self, shifts: &[f64]) -> Box<dyn Design + '_>;
    }

    fn swept(&self, w: Option<&[f64]>, rounding: Option<Rounding>) -> Box<dyn SweptColumns + '_> {
        Box::new(Store { inner: self.x.swept(w, rounding), matrix: self, is_coarse: Vec::new() })
    }
}

struct Store<'a> {
    inner: Box<dyn SweptColumns + 'a>,
    matrix: &'a Watched<'a>,
    is_coarse: Vec<bool>,
}

impl SweptColumns for Store<'_> {
    /// A block's precision shows in its product with ones.
    fn push(&mut self, columns: &[usize]) -> usize {
        let (block, ones) = (self.inner.push(columns), vec![1.0; columns.len()]);
        let (mut found, mut exact) = (vec![0.0; self.change_len()], vec![0.0; self.change_len()]);
        self.inner.add(block, &ones, &mut found);
        self.matrix.add_product(columns, &ones, &mut exact);
        self.is_coarse.push(distance(&found, &exact) > MAX_SINGLE_ERROR * norm(&exact));
        block
    }

    fn add(&mut self, block: usize, step: &[f64], change: &mut [f64]) {
        self.matrix.n_coarse_steps.fetch_add(usize::from(self.is_coarse[block]), Relaxed);
        self.inner.add(block, step, change);
    }

    forward! { self => self.inner;
        fn change_len(&Self) -> usize;
        fn product(&mut Self, block: usize, change: &[f64], out: &mut [f64]);
        fn add_constant(&mut Self, step: f64, change: &mut [f64]);
        fn constant_product(&mut Self, change: &[f64]) -> f64;
        fn inner(&Self, a: &[f64], b: &[f64]) -> f64;
        fn hold(&mut Self, change: &[f64]);
        fn release(&mut Self, change: &mut [f64]);
    }
}

#[test]
fn a_loose_tolerance_sweeps_in_16_bits_and_a_tight_one_does_not() {
    // With 1.6 million entries, a third of the blocks are past the copies that stay in `f32`.
    let (problem, lambda) = (Problem::correlated(4000, 400, 5, 0.2, 1), 1.0);
    for (tol, is_coarse) in [(1e-4, true), (1e-8, false)] {
        let x = Watched { x: (&problem.x).into_design().unwrap(), n_coarse_steps: 0.into() };
        let solver = BlockCd::default().tol(tol).engine(Engine::ResidualF32);
        let solution = solver.solve(&problem.loss_on(&x), &problem.penalty(lambda)).unwrap();
        assert_eq!(x.n_coarse_steps.load(Relaxed) > 0, is_coarse, "at the tolerance {tol}");
        assert!(problem.gap(lambda, &solution.coefficients) <= tol * problem.null_loss());
    }
}
