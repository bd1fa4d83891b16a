//! The Newton system of every step, where each row of `D` has a barrier scaling `V` from 0 (held) to `∞` (free):
//!
//! ```text
//! H Δβ + Dᵀ Δu = top
//! D Δβ − V Δu  = bottom
//! ```
//!
//! Eliminating `Δu` squares the condition of `D`, and high differences cannot afford that. So the factor of the
//! eliminated system, with no row stiffer than it can bear, only preconditions this one.

use prox_core::vector::{add_scaled, difference, dot, norm};
use prox_core::{LinearOperator, SparseOperator};
use prox_design::normal_matrix::NormalMatrix;

use super::gmres;
use super::hessian::Hessian;
use crate::results::{Reason, Result, SolveError};

/// The relative error of a sum of a few terms.
const SUM_ERROR: f64 = 2.0 * f64::EPSILON;

/// A loss's quadratic model, whose Hessian is the system's.
pub struct Model<'m> {
    pub origin: &'m [f64],
    pub gradient: &'m [f64],
    pub value: f64,
    /// The size of the terms in a normalised column's gradient.
    pub magnitude: f64,
}

pub struct System<'a> {
    pub matrix: &'a SparseOperator,
    pub hessian: Hessian<'a>,
    normal: NormalMatrix,
    scaling: Vec<f64>,
    /// About `1 / scaling`.
    weights: Vec<f64>,
    /// The size of the terms in each equation.
    sizes: Vec<f64>,
}

impl<'a> System<'a> {
    pub fn new(matrix: &'a SparseOperator, hessian: Hessian<'a>) -> Result<Self> {
        let normal = NormalMatrix::new(matrix.clone(), hessian.is_dense())
            .ok_or(SolveError::TooLargeToFactorise)?;
        Ok(Self {
            matrix,
            hessian,
            normal,
            scaling: Vec::new(),
            weights: Vec::new(),
            sizes: Vec::new(),
        })
    }

    /// The model's value and gradient at `beta`.
    pub fn at(&self, model: &Model<'_>, beta: &[f64]) -> (f64, Vec<f64>) {
        let moved = difference(beta, model.origin);
        let mut gradient = self.hessian.product(&moved);
        let value = model.value + dot(model.gradient, &moved) + dot(&gradient, &moved) / 2.0;
        add_scaled(&mut gradient, 1.0, model.gradient);
        (value, gradient)
    }

    pub fn scaling(&self) -> &[f64] {
        &self.scaling
    }

    pub fn factorise(&mut self, scaling: Vec<f64>) -> Result<(), Reason> {
        let weight = |(row, scaling): (&[(usize, f64)], &f64)| {
            let inverse_curvature: f64 =
                row.iter().map(|&(j, entry)| (entry / self.hessian.norms[j]).powi(2)).sum();
            if row.is_empty() {
                0.0
            } else {
                (scaling + inverse_curvature / self.hessian.max_stiffness()).recip()
            }
        };
        self.weights = self.matrix.rows().zip(&scaling).map(weight).collect();
        self.scaling = scaling;
        self.hessian
            .factorise(&mut self.normal, &self.weights)
            .then_some(())
            .ok_or(Reason::NotFinite)
    }

    /// Notes the point near which the next steps are taken, which sets the rounding errors of their equations.
    pub fn measure(&mut self, beta: &[f64], dual: &[f64], magnitude: f64) {
        let (norms, per_column) = (
            &self.hessian.norms,
            magnitude.max(f64::MIN_POSITIVE.sqrt()) / (beta.len() as f64).sqrt(),
        );
        self.sizes = norms.iter().map(|norm| norm * per_column).collect();
        for (row, dual) in self.matrix.rows().zip(dual) {
            row.iter().for_each(|&(j, entry)| self.sizes[j] += (entry * dual).abs());
            let terms =
                row.iter().map(|&(j, entry)| entry.abs() * (beta[j].abs() + per_column / norms[j]));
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
        let scaled = |top: &[f64], bottom: &[f64]| {
            let held = bottom
                .iter()
                .zip(&*weights)
                .map(|(&entry, &weight)| if weight > 0.0 { entry } else { 0.0 });
            Vec::from_iter(
                top.iter().copied().chain(held).zip(&*sizes).map(|(entry, size)| entry / size),
            )
        };
        let apply = |step: &[f64]| {
            let (of_beta, of_dual) = step.split_at(len);
            let (mut top, mut bottom) = (hessian.product(of_beta), matrix.image(of_beta));
            add_scaled(&mut top, 1.0, &matrix.adjoint_image(of_dual));
            bottom
                .iter_mut()
                .zip(of_dual)
                .zip(&*scaling)
                .for_each(|((entry, u), scaling)| *entry -= scaling * u);
            scaled(&top, &bottom)
        };
        let precondition = |right: &[f64]| {
            let mut step =
                Vec::from_iter(right.iter().zip(&*sizes).map(|(entry, size)| entry * size));
            let (top, bottom) = step.split_at_mut(len);
            let weighted =
                Vec::from_iter(bottom.iter().zip(&*weights).map(|(entry, weight)| entry * weight));
            add_scaled(top, 1.0, &matrix.adjoint_image(&weighted));
            hessian.solve(normal, top);
            for ((entry, image), weight) in bottom.iter_mut().zip(matrix.image(top)).zip(&*weights)
            {
                *entry = weight * (image - *entry);
            }
            step
        };
        let right = scaled(top, bottom);
        let enough = (accuracy * norm(&right)).max(SUM_ERROR / 4.0 * (right.len() as f64).sqrt());
        let (mut step, is_solved) = gmres::solve(right, enough, apply, precondition);
        let of_dual = step.split_off(len);
        (step, of_dual, is_solved)
    }
}
