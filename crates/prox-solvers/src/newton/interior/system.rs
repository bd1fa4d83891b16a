//! The Newton system of every step, where each row of `D` has a barrier scaling `V` from 0 (held) to `∞` (free):
//!
//! ```text
//! H Δβ + Dᵀ Δu = top
//! D Δβ − V Δu  = bottom
//! ```
//!
//! Eliminating `Δu` squares the condition of `D`, and high differences cannot afford that. So the factor of the
//! eliminated system, with no row stiffer than it can bear, only preconditions this one.

use prox_core::vector::{add_scaled, difference, dot, norm, norm_linf, times};
use prox_core::{LinearOperator, SparseOperator};
use prox_design::normal_matrix::NormalMatrix;

use super::gmres;
use super::hessian::Hessian;
use crate::certificate::{GeneralizedEvidence, TERM_ERROR};
use crate::results::{Reason, Result, SolveError};

/// A loss's quadratic model about `origin`, whose Hessian is the system's, plus `λ‖Dβ‖₁`.
pub struct Model<'m, 'a> {
    pub system: &'m mut System<'a>,
    pub origin: &'m [f64],
    /// The loss there.
    pub at: &'m GeneralizedEvidence,
    pub lambda: f64,
    /// To be asked before each factorisation.
    pub may_step: &'m mut dyn FnMut() -> Result<(), Reason>,
}

impl Model<'_, '_> {
    /// The value and the gradient of the quadratic part.
    pub fn evaluate(&self, beta: &[f64]) -> (f64, Vec<f64>) {
        let moved = difference(beta, self.origin);
        let mut gradient = self.system.hessian.product(&moved);
        let value = self.at.height + dot(&self.at.gradient, &moved) + dot(&gradient, &moved) / 2.0;
        add_scaled(&mut gradient, 1.0, &self.at.gradient);
        (value, gradient)
    }
}

pub struct System<'a> {
    pub matrix: &'a SparseOperator,
    pub hessian: Hessian<'a>,
    normal: NormalMatrix,
    pub scaling: Vec<f64>,
    /// About `1 / scaling`.
    weights: Vec<f64>,
    /// The size of the terms in each equation.
    sizes: Vec<f64>,
}

impl<'a> System<'a> {
    pub fn new(matrix: &'a SparseOperator, hessian: Hessian<'a>) -> Result<Self> {
        let normal = NormalMatrix::new(matrix.clone(), hessian.is_dense())
            .ok_or(SolveError::TooLargeToFactorise)?;
        let (scaling, weights, sizes) = Default::default();
        Ok(Self { matrix, hessian, normal, scaling, weights, sizes })
    }

    pub fn factorise(&mut self, scaling: Vec<f64>) -> Result<(), Reason> {
        let weight = |(row, scaling): (&[(usize, f64)], &f64)| {
            let inverse_curvature: f64 =
                row.iter().map(|&(j, entry)| (entry / self.hessian.norms[j]).powi(2)).sum();
            let least = inverse_curvature / self.hessian.max_stiffness();
            if row.is_empty() { 0.0 } else { (scaling + least).recip() }
        };
        self.weights = self.matrix.rows().zip(&scaling).map(weight).collect();
        self.scaling = scaling;
        let is_done = self.hessian.factorise(&mut self.normal, &self.weights);
        if is_done { Ok(()) } else { Err(Reason::NotFinite) }
    }

    /// Notes the point near which the next steps are taken, which sets the rounding errors of their equations.
    pub fn measure(&mut self, beta: &[f64], dual: &[f64], magnitude: f64) {
        let norms = &self.hessian.norms;
        let per_column = magnitude.max(f64::MIN_POSITIVE.sqrt()) / (beta.len() as f64).sqrt();
        // A row of `D` can pass the error of a short column on to a long one, so the longest sets the scale.
        let least_entry = per_column / norm_linf(norms);
        self.sizes = norms.iter().map(|norm| norm * per_column).collect();
        for (row, dual) in self.matrix.rows().zip(dual) {
            row.iter().for_each(|&(j, entry)| self.sizes[j] += (entry * dual).abs());
            let terms = row.iter().map(|&(j, entry)| entry.abs() * (beta[j].abs() + least_entry));
            self.sizes.push(terms.sum::<f64>() + if row.is_empty() { 1.0 } else { 0.0 });
        }
    }

    /// `Δβ` and `Δu`, and whether the residual has fallen to the fraction `accuracy`, or to rounding.
    pub fn solve(
        &mut self,
        top: &[f64],
        bottom: &[f64],
        accuracy: f64,
    ) -> (Vec<f64>, Vec<f64>, bool) {
        let Self { matrix, hessian, normal, scaling, weights, sizes } = self;
        let len = top.len();
        // The equations in units of their own terms. Those of free rows do not count.
        let scaled = |top: &[f64], bottom: &[f64]| {
            let held = bottom.iter().zip(&*weights).map(|(&b, &w)| if w > 0.0 { b } else { 0.0 });
            let all = top.iter().copied().chain(held);
            Vec::from_iter(all.zip(&*sizes).map(|(entry, size)| entry / size))
        };
        let apply = |step: &[f64]| {
            let (of_beta, of_dual) = step.split_at(len);
            let (mut top, mut bottom) = (hessian.product(of_beta), matrix.image(of_beta));
            add_scaled(&mut top, 1.0, &matrix.adjoint_image(of_dual));
            add_scaled(&mut bottom, -1.0, &times(scaling, of_dual));
            scaled(&top, &bottom)
        };
        let precondition = |right: &[f64]| {
            let mut step = times(right, sizes);
            let (top, bottom) = step.split_at_mut(len);

            add_scaled(top, 1.0, &matrix.adjoint_image(&times(bottom, weights)));
            hessian.solve(normal, top);
            for ((entry, image), weight) in bottom.iter_mut().zip(matrix.image(top)).zip(&*weights)
            {
                *entry = weight * (image - *entry);
            }
            step
        };
        let right = scaled(top, bottom);
        let enough = (accuracy * norm(&right)).max(TERM_ERROR / 8.0 * (right.len() as f64).sqrt());
        let (mut step, is_solved) = gmres::solve(right, enough, apply, precondition);
        let of_dual = step.split_off(len);
        (step, of_dual, is_solved)
    }
}
