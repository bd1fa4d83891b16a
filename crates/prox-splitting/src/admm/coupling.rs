//! The update of `x`: it minimises `f(x) + Σ ρ/2 · ‖Lx − target‖²`.

use std::ops::Range;

use prox_core::vector::{add_scaled, difference, distance, dot, norm, times};
use prox_core::{LinearOperator, SparseOperator};
use prox_design::normal_matrix::{Base, NormalMatrix};
use prox_solvers::certificate::TERM_ERROR;

use crate::composite::Composite;
use crate::primal_dual::Pair;

/// Up to so many columns, the loss's whole Hessian is factorised, and beyond that its diagonal.
const MAX_DENSE: usize = 1024;
/// An update is done once its gradient is this fraction of the first. That falls with the outer steps, so the
/// errors have a finite sum.
const GRADIENT_REDUCTION: f64 = 1e-3;
/// The outer steps make up for one that is not done after so many.
const MAX_STEPS: usize = 100;
/// A step that leaves the loss's domain, or overshoots by more than it gains, is cut at most so often.
const MAX_CUTS: usize = 60;

pub struct Coupling<'p> {
    problem: &'p Composite<'p>,
    pub x: Vec<f64>,
    /// Each term's `ρ`.
    pub weights: Vec<f64>,
    method: Method,
}

enum Method {
    /// Without a loss or an operator, the first penalty stays with `x`, which is its prox at `input`.
    Prox {
        input: Vec<f64>,
        step: f64,
    },
    Descent(Box<Descent>),
}

/// Conjugate gradients, which take one step where the factor is exact.
struct Descent {
    /// Of the losses at `x`.
    gradient: Vec<f64>,
    /// Its norm at zero, which stands for the size of its terms.
    first_slope: f64,
    /// Their Hessian at the start, or its diagonal, or zeros.
    hessian: Vec<f64>,
    /// The distance between the entries of its diagonal.
    stride: usize,
    matrix: Option<NormalMatrix>,
    /// Whether each term's rows are in the matrix.
    is_listed: Vec<bool>,
}

impl<'p> Coupling<'p> {
    pub fn new(problem: &'p Composite<'p>, x: Vec<f64>) -> Self {
        let is_plain =
            problem.losses.is_empty() && problem.terms.iter().all(|term| term.operator.is_none());
        let (method, curvature) = if is_plain && problem.terms.len() > 1 {
            (Method::Prox { input: x.clone(), step: 1.0 }, None)
        } else {
            let descent = Descent::new(problem, &x);
            let mean = descent.hessian.iter().step_by(descent.stride).sum::<f64>() / x.len() as f64;
            (Method::Descent(Box::new(descent)), mean.is_normal().then_some(mean))
        };
        let curvature = curvature.or_else(|| steepness(problem, &x)).unwrap_or(1.0);
        let weights =
            Vec::from_iter(problem.terms.iter().map(|term| curvature / term.norm().powi(2)));
        let mut coupling = Self { problem, x, weights: Vec::new(), method };
        coupling.set_weights(&weights);
        coupling
    }

    /// The terms that have a variable of their own.
    pub fn split(&self) -> Range<usize> {
        usize::from(matches!(self.method, Method::Prox { .. }))..self.problem.terms.len()
    }

    /// That of the first term, if it is not split off.
    pub fn own_pair(&self) -> Option<Pair> {
        let Method::Prox { input, step } = &self.method else { return None };
        Some(Pair::new(input, &self.x, *step))
    }

    pub fn set_weights(&mut self, weights: &[f64]) {
        self.weights = weights.to_vec();
        if let Method::Descent(descent) = &mut self.method {
            descent.factorise(self.problem, weights);
        }
    }

    /// With one target for each term that is split off.
    pub fn minimise(&mut self, targets: &[Vec<f64>]) {
        match &mut self.method {
            Method::Prox { input, step } => {
                *step = self.weights[1..].iter().sum::<f64>().recip();
                input.fill(0.0);
                for (weight, target) in self.weights[1..].iter().zip(targets) {
                    add_scaled(input, weight * *step, target);
                }
                self.x.copy_from_slice(input);
                self.problem.terms[0].penalty.prox(&mut self.x, *step);
            }
            Method::Descent(descent) => {
                descent.minimise(self.problem, &self.weights, targets, &mut self.x)
            }
        }
    }
}

impl Descent {
    fn new(problem: &Composite<'_>, x: &[f64]) -> Self {
        let (len, gradient) = (x.len(), problem.gradient_at(x));
        let first_slope = norm(&problem.gradient_at(&vec![0.0; len]));
        let first_slope = if first_slope.is_finite() { first_slope } else { 0.0 };
        let (mut rows, mut n_rows, mut is_listed) = (Vec::new(), 0, Vec::new());
        for term in &problem.terms {
            let entries = term.operator.and_then(LinearOperator::entries);
            is_listed.push(entries.is_some());
            if let Some(entries) = entries {
                rows.extend(entries.triplets().map(|(i, j, value)| (n_rows + i, j, value)));
                n_rows += term.len;
            }
        }
        let hessian = hessian(problem, x);
        let stride = if hessian.len() > len { len + 1 } else { 1 };
        let rows = SparseOperator::new(n_rows.max(1), len, rows).ok();
        let matrix = rows.and_then(|rows| NormalMatrix::new(rows, stride > 1));
        Self { first_slope, gradient, hessian, stride, matrix, is_listed }
    }

    fn factorise(&mut self, problem: &Composite<'_>, weights: &[f64]) {
        let (mut base, mut of_rows) = (self.hessian.clone(), Vec::new());
        for (k, (term, &weight)) in problem.terms.iter().zip(weights).enumerate() {
            if self.is_listed[k] {
                of_rows.resize(of_rows.len() + term.len, weight);
            } else {
                let bound = weight * term.norm().powi(2);
                base.iter_mut().step_by(self.stride).for_each(|entry| *entry += bound);
            }
        }
        let base = if self.stride > 1 { Base::Dense(base) } else { Base::Diagonal(base) };
        self.matrix.take_if(|matrix| !matrix.factorise(&base, &of_rows));
    }

    fn minimise(
        &mut self,
        problem: &Composite<'_>,
        weights: &[f64],
        targets: &[Vec<f64>],
        x: &mut Vec<f64>,
    ) {
        // The whole gradient, from the losses' own.
        let slopes = |x: &[f64], own: &[f64]| {
            let mut all = own.to_vec();
            for ((term, &weight), target) in problem.terms.iter().zip(weights).zip(targets) {
                let excess = difference(&term.image(x), target);
                add_scaled(&mut all, weight, &term.adjoint_image(&excess));
            }
            all
        };
        let mut residual = slopes(x, &self.gradient);
        let terms =
            problem.terms.iter().zip(weights).map(|(term, weight)| weight * term.norm().powi(2));
        let noise =
            TERM_ERROR * (self.first_slope + norm(&self.gradient) + terms.sum::<f64>() * norm(x));
        let enough = (GRADIENT_REDUCTION * norm(&residual)).max(noise);
        let (mut direction, mut before) = (vec![0.0; x.len()], None::<(Vec<f64>, f64)>);
        for _ in 0..MAX_STEPS {
            let mut scaled = residual.clone();
            if let Some(matrix) = &mut self.matrix {
                matrix.solve(&mut scaled);
            }
            let square = dot(&scaled, &residual);
            // Polak and Ribière's factor, which drops the old direction where the loss is far from quadratic.
            let conjugation =
                before.map_or(0.0, |(old, last)| ((square - dot(&scaled, &old)) / last).max(0.0));
            direction
                .iter_mut()
                .zip(&scaled)
                .for_each(|(d, scaled)| *d = conjugation * *d - scaled);
            let (descent, mut length) = (-dot(&residual, &direction), 1.0);
            if !(descent > 0.0) {
                return;
            }
            let mut trials = (0..MAX_CUTS).map(|cut| {
                let mut moved = x.clone();
                add_scaled(&mut moved, length, &direction);
                let own = problem.gradient_at(&moved);
                let left = slopes(&moved, &own);
                let slope = dot(&left, &direction);
                let is_done = norm(&left) <= enough || (cut > 0 && slope <= descent / 2.0);
                // The zero of the slope's secant, which for a quadratic is the minimum.
                let factor = descent / (descent + slope);
                length *= if factor > 0.0 && factor.is_finite() { factor } else { 0.5 };
                is_done.then_some((moved, own, left))
            });
            let Some((moved, own, left)) = trials.find_map(|found| found) else { return };
            (*x, self.gradient) = (moved, own);
            before = Some((std::mem::replace(&mut residual, left), square));
            if norm(&residual) <= enough {
                return;
            }
        }
    }
}

/// A penalty's squared slope over its value, which has the units of a curvature. It is that of the last that has one.
fn steepness(problem: &Composite<'_>, x: &[f64]) -> Option<f64> {
    problem.terms.iter().rev().find_map(|term| {
        let (image, mut moved) = (term.image(x), term.image(x));
        term.penalty.prox(&mut moved, 1.0);
        let square = (term.norm() * distance(&image, &moved)).powi(2);
        Some(square / term.penalty.value(&image).abs()).filter(|ratio| ratio.is_normal())
    })
}

/// The losses' Hessian at `x`, whole if they offer it, it is small and it is not diagonal; else what is known of
/// its diagonal.
fn hessian(problem: &Composite<'_>, x: &[f64]) -> Vec<f64> {
    let (len, all) = (x.len(), Vec::from_iter(0..x.len()));
    let (mut diagonal, mut whole) = (vec![0.0; len], Vec::new());
    for loss in &problem.losses {
        let identity =
            || Vec::from_iter((0..len * len).map(|t| if t % (len + 1) == 0 { 1.0 } else { 0.0 }));
        let own = (len <= MAX_DENSE).then(|| loss.hessian_products(x, &all, &identity())).flatten();
        let is_off_diagonal = |(t, &entry): (usize, &f64)| t % (len + 1) != 0 && entry != 0.0;
        if let Some(own) = own.filter(|own| own.iter().enumerate().any(is_off_diagonal)) {
            whole.resize(len * len, 0.0);
            add_scaled(&mut whole, 1.0, &own);
        } else if let Some(norms) = loss.column_norms() {
            add_scaled(&mut diagonal, 1.0, &times(&norms, &norms));
        }
    }
    whole.iter_mut().step_by(len + 1).zip(&diagonal).for_each(|(entry, own)| *entry += own);
    if whole.is_empty() { diagonal } else { whole }
}
