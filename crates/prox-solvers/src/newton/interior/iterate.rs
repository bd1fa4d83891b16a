use prox_core::vector::add_scaled;
use prox_core::{LinearOperator, SparseOperator};

use super::system::System;
use crate::certificate::resolved;
use crate::results::{Reason, Result};

/// The residual to which each step is solved.
const ACCURACY: f64 = 1e-12;

/// A primal and a dual point, with the signs of `Dβ`.
#[derive(Clone)]
pub struct Iterate {
    pub beta: Vec<f64>,
    /// `u`, with `|u| ≤ λ` and `∇f + Dᵀu = 0` at the minimiser.
    pub dual: Vec<f64>,
    /// Of `Dβ`. A row with the sign 0 is held at zero, and any other has `u = λ · sign`.
    pub signs: Vec<f64>,
    /// Unless it is the barrier method's, for which that holds only in the limit.
    pub is_exact: bool,
}

impl Iterate {
    pub fn at(matrix: &SparseOperator, beta: Vec<f64>) -> Self {
        let sign = |&z: &f64| if z == 0.0 { 0.0 } else { z.signum() };
        let signs = resolved(matrix, &beta).iter().map(sign).collect();
        Self { beta, dual: vec![0.0; matrix.n_outputs()], signs, is_exact: true }
    }

    /// Factorises for its signs.
    pub fn hold(&self, system: &mut System<'_>) -> Result<(), Reason> {
        let scaling = |&sign: &f64| if sign == 0.0 { 0.0 } else { f64::INFINITY };
        system.factorise(self.signs.iter().map(scaling).collect())
    }

    /// Takes the Newton step for the loss's `gradient` in `u`. Returns that in `β`, and whether it could be solved for.
    pub fn step(
        &mut self,
        system: &mut System<'_>,
        gradient: &[f64],
        magnitude: f64,
    ) -> (Vec<f64>, bool) {
        let adjoint = system.matrix.adjoint_image(&self.dual);
        let top = Vec::from_iter(gradient.iter().zip(adjoint).map(|(slope, term)| -slope - term));
        let mut bottom = system.matrix.image(&self.beta);
        bottom.iter_mut().for_each(|z| *z = if self.is_exact { -*z } else { 0.0 });
        system.measure(&self.beta, &self.dual, magnitude);
        let (of_beta, of_dual, is_solved) = system.solve(&top, &bottom, ACCURACY);
        add_scaled(&mut self.dual, 1.0, &of_dual);
        (of_beta, is_solved)
    }

    /// Makes exact the zeros, and the equal pairs, that its held rows ask for.
    pub fn snapped(mut self, matrix: &SparseOperator) -> Self {
        // A forest of the coefficients, in which one more stands for zero.
        let zero = self.beta.len();
        let mut parents = Vec::from_iter(0..=zero);
        let root = |parents: &mut [usize], mut j: usize| {
            while parents[j] != j {
                (parents[j], j) = (parents[parents[j]], parents[j]);
            }
            j
        };
        for (row, _) in matrix.rows().zip(&self.signs).filter(|row| self.is_exact && *row.1 == 0.0)
        {
            let ends = match *row {
                [(j, _)] => [j, zero],
                [(j, a), (k, b)] if a == -b => [j, k],
                _ => continue,
            };
            let [a, b] = ends.map(|j| root(&mut parents, j));
            parents[a.min(b)] = a.max(b);
        }
        let value = |j| self.beta.get(root(&mut parents, j)).copied().unwrap_or(0.0);
        self.beta = (0..zero).map(value).collect();
        self
    }
}
