//! Random problems, and a judge of answers that shares no code with the solvers.

#![allow(dead_code)]

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use faer::{Col, Mat};
use prox_core::{GroupNormL2, Groups};
use prox_design::{IntoDesign, SparseMatrix};
use prox_losses::LeastSquaresLoss;
use prox_solvers::{BlockCd, Engine};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

pub type Rng = Xoshiro256PlusPlus;

#[derive(Clone, Debug)]
pub struct Problem {
    pub x: Mat<f64>,
    pub y: Vec<f64>,
    pub row_weights: Option<Vec<f64>>,
    pub groups: Vec<Vec<usize>>,
    pub weights: Vec<f64>,
}

pub fn normal(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

impl Problem {
    /// Columns with correlation `rho` in adjacent groups of `size`, of which three matter.
    pub fn correlated(n: usize, p: usize, size: usize, rho: f64, seed: u64) -> Self {
        let rng = &mut Rng::seed_from_u64(seed);
        let common: Vec<f64> = (0..n).map(|_| normal(rng)).collect();
        let x =
            Mat::from_fn(n, p, |i, _| rho.sqrt() * common[i] + (1.0 - rho).sqrt() * normal(rng));
        let beta: Vec<f64> = (0..p.min(3 * size)).map(|_| normal(rng)).collect();
        let signal = |i: usize| beta.iter().enumerate().map(|(j, b)| b * x[(i, j)]).sum::<f64>();
        let y = (0..n).map(|i| signal(i) + normal(rng)).collect();
        let groups: Vec<Vec<usize>> =
            (0..p).collect::<Vec<_>>().chunks(size).map(Vec::from).collect();
        Self { x, y, row_weights: None, weights: vec![1.0; groups.len()], groups }
    }

    /// Any shape, with scattered groups, free and excluded ones, zeros, and row weights.
    pub fn varied(seed: u64) -> Self {
        let rng = &mut Rng::seed_from_u64(seed);
        let (n, p) = (rng.random_range(1..60), rng.random_range(1..50));
        let mut problem = Self::correlated(n, p, 2, rng.random_range(0.0..0.9), rng.random());
        if rng.random_bool(0.3) {
            let zeroed = |x: f64, rng: &mut Rng| if rng.random_bool(0.3) { x } else { 0.0 };
            problem.x = Mat::from_fn(n, p, |i, j| zeroed(problem.x[(i, j)], rng));
        }
        if rng.random_bool(0.3) {
            let weight =
                |i| if i > 0 && rng.random_bool(0.2) { 0.0 } else { rng.random_range(0.1..3.0) };
            problem.row_weights = Some((0..n).map(weight).collect());
        }
        let mut columns: Vec<usize> = (0..p).collect();
        columns.shuffle(rng);
        let (largest, has_free) = (rng.random_range(1..8), rng.random_bool(0.4));
        (problem.groups, problem.weights) = (Vec::new(), Vec::new());
        while !columns.is_empty() {
            let group =
                columns.split_off(columns.len().saturating_sub(rng.random_range(1..=largest)));
            problem.weights.push(match rng.random_range(0..15) {
                0 if has_free => continue,
                1 if has_free => 0.0,
                2 => f64::INFINITY,
                _ => rng.random_range(0.5..2.0),
            });
            problem.groups.push(group);
        }
        problem
    }

    /// Makes the problem badly scaled, collinear, degenerate or nearly noiseless, at random.
    pub fn roughened(mut self, seed: u64) -> Self {
        let rng = &mut Rng::seed_from_u64(seed);
        let (n, p) = self.x.shape();
        for _ in 0..rng.random_range(0..4) {
            let (from, to) = (rng.random_range(0..p), rng.random_range(0..p));
            let noise = [0.0, 1e-2, 1e-4][rng.random_range(0..3)];
            let factor = f64::from(rng.random_bool(0.8));
            (0..n)
                .for_each(|i| self.x[(i, to)] = factor * (self.x[(i, from)] + noise * normal(rng)));
        }
        let mean = [0.0, 0.0, 10.0, 1e3][rng.random_range(0..4)];
        let decades = [0.0, 1.0, 4.0][rng.random_range(0..3)];
        let units: Vec<f64> =
            (0..p).map(|_| 10f64.powf(decades * rng.random_range(-1.0..1.0))).collect();
        if rng.random_bool(0.3) {
            let noise = [0.0, 1e-10, 1e-5][rng.random_range(0..3)];
            self.y = (0..n)
                .map(|i| self.x[(i, 0)] - self.x[(i, p / 2)] / 2.0 + noise * normal(rng))
                .collect();
        }
        self.x = Mat::from_fn(n, p, |i, j| units[j] * (mean + self.x[(i, j)]));
        self
    }

    pub fn loss_on<'a>(&self, x: impl IntoDesign<'a>) -> LeastSquaresLoss<'a> {
        let loss = LeastSquaresLoss::new(x, &self.y).unwrap();
        match &self.row_weights {
            Some(weights) => loss.with_weights(weights).unwrap(),
            None => loss,
        }
    }

    pub fn loss(&self) -> LeastSquaresLoss<'_> {
        self.loss_on(&self.x)
    }

    pub fn sparse(&self) -> SparseMatrix<'static> {
        let (mut pointers, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in self.x.row_iter() {
            for (j, &x) in row.iter().enumerate().filter(|(_, x)| **x != 0.0) {
                indices.push(j);
                values.push(x);
            }
            pointers.push(indices.len());
        }
        SparseMatrix::from_csr(self.x.nrows(), self.x.ncols(), &pointers, &indices, &values)
            .unwrap()
    }

    pub fn penalty(&self, lambda: f64) -> GroupNormL2 {
        let groups = Groups::from_indices(self.x.ncols(), &self.groups).unwrap();
        GroupNormL2::new(lambda, groups).unwrap().with_weights(&self.weights).unwrap()
    }

    fn row_weight(&self, i: usize) -> f64 {
        self.row_weights.as_ref().map_or(1.0, |weights| weights[i])
    }

    pub fn residual(&self, beta: &[f64]) -> Vec<f64> {
        let fitted =
            |i: usize| beta.iter().enumerate().map(|(j, b)| self.x[(i, j)] * b).sum::<f64>();
        (0..self.y.len()).map(|i| self.y[i] - fitted(i)).collect()
    }

    /// Minus the gradient.
    pub fn correlations(&self, beta: &[f64]) -> Vec<f64> {
        let residual = self.residual(beta);
        let term = |i: usize, j: usize| self.row_weight(i) * self.x[(i, j)] * residual[i];
        (0..beta.len()).map(|j| (0..self.y.len()).map(|i| term(i, j)).sum()).collect()
    }

    pub fn loss_at(&self, beta: &[f64]) -> f64 {
        self.residual(beta).iter().enumerate().map(|(i, r)| self.row_weight(i) * r * r / 2.0).sum()
    }

    pub fn null_loss(&self) -> f64 {
        self.loss_at(&vec![0.0; self.x.ncols()])
    }

    fn thresholds(&self, lambda: f64) -> impl Iterator<Item = (&[usize], f64)> {
        let threshold = move |w: f64| if w.is_finite() { lambda * w } else { w };
        self.groups.iter().zip(&self.weights).map(move |(group, &w)| (&group[..], threshold(w)))
    }

    pub fn objective(&self, lambda: f64, beta: &[f64]) -> f64 {
        let norms =
            self.thresholds(lambda).map(|(group, threshold)| (length(beta, group), threshold));
        self.loss_at(beta)
            + norms.filter(|(norm, _)| *norm > 0.0).map(|(norm, t)| norm * t).sum::<f64>()
    }

    /// The largest violation of the optimality conditions, each relative to its own column's norm times `‖y‖`.
    pub fn kkt(&self, lambda: f64, beta: &[f64]) -> f64 {
        self.kkt_beside(lambda, beta, &vec![0.0; beta.len()])
    }

    /// The same, where a column's squared norm is raised by the penalty's curvature `threshold / ‖β[G]‖`. A violation
    /// `v` proves a gain of only `v² / 2` over that sum, so this is what a duality gap bounds.
    pub fn kkt_by_curvature(&self, lambda: f64, beta: &[f64]) -> f64 {
        let mut curvatures = vec![0.0; beta.len()];
        for (group, threshold) in self.thresholds(lambda) {
            let norm = length(beta, group);
            if norm > 0.0 {
                group.iter().for_each(|&j| curvatures[j] = threshold / norm);
            }
        }
        self.kkt_beside(lambda, beta, &curvatures)
    }

    fn kkt_beside(&self, lambda: f64, beta: &[f64], curvatures: &[f64]) -> f64 {
        let mut left = self.correlations(beta);
        for (group, threshold) in self.thresholds(lambda) {
            let (norm, correlation) = (length(beta, group), length(&left, group));
            for &j in group {
                if norm > 0.0 {
                    left[j] -= threshold * beta[j] / norm;
                } else if correlation > 0.0 {
                    left[j] *= (1.0 - threshold / correlation).max(0.0);
                }
            }
        }
        assert!(left.iter().all(|x| x.is_finite()), "{beta:?} breaks a constraint");
        let size = (2.0 * self.null_loss()).sqrt();
        let relative = |(j, violation): (usize, &f64)| {
            // A column of zeros has no scale of its own.
            let own = self.weighted_column(j).norm_l2().hypot(curvatures[j].sqrt());
            let scale = if own > 0.0 { own } else { self.x.norm_l2() } * size;
            violation.abs() / scale.max(f64::MIN_POSITIVE)
        };
        left.iter().enumerate().map(relative).fold(0.0, f64::max)
    }

    fn weighted_column(&self, j: usize) -> Col<f64> {
        Col::from_fn(self.y.len(), |i| self.row_weight(i).sqrt() * self.x[(i, j)])
    }

    /// An orthonormal basis of the weighted columns that are unpenalised at `lambda`, by Gram and Schmidt.
    fn free_basis(&self, lambda: f64) -> Vec<Col<f64>> {
        let mut free = BTreeSet::from_iter(0..self.x.ncols());
        for j in self.thresholds(lambda).filter(|&(_, t)| t > 0.0).flat_map(|(group, _)| group) {
            free.remove(j);
        }
        let mut basis: Vec<Col<f64>> = Vec::new();
        for column in free.into_iter().map(|j| self.weighted_column(j)) {
            let left = projected_out(&basis, &column);
            if left.norm_l2() > 1e-12 * column.norm_l2() {
                basis.push(&left / left.norm_l2());
            }
        }
        basis
    }

    /// The textbook duality gap. Its dual point is the residual, made orthogonal to the unpenalised columns and then
    /// scaled down until it is feasible.
    pub fn gap(&self, lambda: f64, beta: &[f64]) -> f64 {
        let weighted = |v: &[f64]| Col::from_fn(v.len(), |i| self.row_weight(i).sqrt() * v[i]);
        let dual = projected_out(&self.free_basis(lambda), &weighted(&self.residual(beta)));
        let correlations =
            Vec::from_iter((0..beta.len()).map(|j| self.weighted_column(j).transpose() * &dual));
        let penalised = self.thresholds(lambda).filter(|&(_, t)| t > 0.0);
        let scale =
            penalised.map(|(group, t)| t / length(&correlations, group)).fold(1.0, f64::min);
        let along: f64 = dual.transpose() * weighted(&self.y);
        self.objective(lambda, beta) - scale * (along - scale * dual.squared_norm_l2() / 2.0)
    }
}

/// Twice, so that the result is orthogonal to rounding.
fn projected_out(basis: &[Col<f64>], vector: &Col<f64>) -> Col<f64> {
    let mut left = vector.clone();
    for direction in basis.iter().chain(basis) {
        let along: f64 = direction.transpose() * &left;
        left -= direction * along;
    }
    left
}

pub const ENGINES: [Engine; 3] = [Engine::ResidualF32, Engine::ResidualF64, Engine::Gram];

/// Hands `run` a solver that is held to `engine`, and asserts that this is the one that ran: from the
/// first sweep, and until it gave way to full precision. Also returns the fraction of the sweeps that it made.
pub fn with_engine<T>(engine: Engine, run: impl FnOnce(BlockCd<'_>) -> T) -> (T, f64) {
    let mut ran = Vec::new();
    let result = run(BlockCd::default().engine(engine).observer(|at| {
        ran.push(at.engine.unwrap());
        ControlFlow::Continue(())
    }));
    assert!(ran.first().is_none_or(|&first| first == engine), "{ran:?}");
    assert!(ran.iter().all(|&used| used == engine || used == Engine::ResidualF64), "{ran:?}");
    let own = ran.iter().filter(|&&used| used == engine).count();
    (result, own as f64 / ran.len().max(1) as f64)
}

pub fn length(x: &[f64], group: &[usize]) -> f64 {
    group.iter().map(|&j| x[j] * x[j]).sum::<f64>().sqrt()
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tol: f64) {
    assert_eq!(found.len(), expected.len());
    let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tol);
    assert!(is_close, "{found:?} is not within {tol:e} of {expected:?}");
}
