//! A group's norm as a second-order cone, in the scaling of Nesterov and Todd (1998), *Primal-dual interior-point
//! methods for self-scaled cones*.
//!
//! The primal point `s = (t, λβ)` has `t > λ‖β‖`, and the dual point `z = (1, v)` has `‖v‖ < 1`. A vector of a cone is
//! its head followed by its tail.

use prox_core::vector::{add_scaled, dot, norm};

pub struct Cone {
    pub primal: Vec<f64>,
    pub dual: Vec<f64>,
}

/// The symmetric `W` with `Wz = W⁻¹s`.
pub struct Scaling {
    /// `W²` is `size² · (2wwᵀ − J)` for this `w`, where `J` negates the tail.
    axis: Vec<f64>,
    size: f64,
    /// `Wz`.
    scaled: Vec<f64>,
}

impl Cone {
    pub fn complementarity(&self) -> f64 {
        dot(&self.primal, &self.dual)
    }

    pub fn scaling(&self) -> Scaling {
        let (s, z) = (determinant(&self.primal).sqrt(), determinant(&self.dual).sqrt());
        let length = (2.0 + 2.0 * self.complementarity() / (s * z)).sqrt();
        let mut axis = Vec::from_iter(self.primal.iter().map(|x| x / (s * length)));
        axis[0] += (z * length).recip();
        add_scaled(&mut axis[1..], -(z * length).recip(), &self.dual[1..]);
        let mut scaling = Scaling { axis, size: (s / z).sqrt(), scaled: Vec::new() };
        scaling.scaled = scaling.apply(&self.dual, false);
        scaling
    }

    /// How far the primal and the dual point can each go along `step`.
    pub fn reach(&self, step: &Self) -> [f64; 2] {
        [reach(&self.primal, &step.primal), reach(&self.dual, &step.dual)]
    }

    pub fn moved(&self, step: &Self, lengths: [f64; 2]) -> Self {
        let (mut primal, mut dual) = (self.primal.clone(), self.dual.clone());
        add_scaled(&mut primal, lengths[0], &step.primal);
        add_scaled(&mut dual, lengths[1], &step.dual);
        Self { primal, dual }
    }
}

impl Scaling {
    /// `Wx`, or `W⁻¹x`.
    fn apply(&self, x: &[f64], is_inverse: bool) -> Vec<f64> {
        let (sign, size) = if is_inverse { (-1.0, self.size.recip()) } else { (1.0, self.size) };
        let along = sign * dot(&self.axis[1..], &x[1..]);
        let mut image = Vec::from_iter(x.iter().map(|x| size * x));
        image[0] = size * (self.axis[0] * x[0] + along);
        let factor = sign * size * (x[0] + along / (1.0 + self.axis[0]));
        add_scaled(&mut image[1..], factor, &self.axis[1..]);
        image
    }

    /// The `Δs + W²Δz` of a step that aims at the complementarity `target`, and corrects the second-order term of a
    /// `predicted` step.
    pub fn aim(&self, target: f64, predicted: Option<&Cone>) -> Vec<f64> {
        let (at, mut wanted) = (&self.scaled, vec![0.0; self.scaled.len()]);
        if let Some(Cone { primal, dual }) = predicted {
            let (a, b) = (self.apply(primal, true), self.apply(dual, false));
            add_scaled(&mut wanted, -a[0], &b);
            add_scaled(&mut wanted, -b[0], &a);
            wanted[0] = -dot(&a, &b);
        }
        // Divides by `at` in the cone's Jordan algebra.
        let head = (at[0] * (wanted[0] + target) - dot(&at[1..], &wanted[1..])) / determinant(at);
        wanted.iter_mut().zip(at).for_each(|(x, own)| *x = (*x - head * own) / at[0]);
        wanted[0] = head;
        add_scaled(&mut wanted, -1.0, at);
        self.apply(&wanted, false)
    }

    /// Multiplies by the inverse of the part of `W²` that acts on tails. It is the norm's curvature in `λβ`.
    pub fn curve(&self, tail: &mut [f64]) {
        let axis = &self.axis[1..];
        add_scaled(tail, -2.0 * dot(axis, tail) / (1.0 + 2.0 * dot(axis, axis)), axis);
        tail.iter_mut().for_each(|x| *x /= self.size * self.size);
    }

    /// The step with this `aim` in which `λβ` moves by `change`. The dual head stays 1.
    pub fn step(&self, aim: &[f64], change: impl Iterator<Item = f64>) -> Cone {
        let mut primal = Vec::from_iter([aim[0]].into_iter().chain(change));
        let mut dual = Vec::from_iter(aim.iter().zip(&primal).map(|(aim, own)| aim - own));
        self.curve(&mut dual[1..]);
        primal[0] -= 2.0 * self.size * self.size * self.axis[0] * dot(&self.axis[1..], &dual[1..]);
        Cone { primal, dual }
    }
}

/// `head² − ‖tail‖²`.
fn determinant(x: &[f64]) -> f64 {
    let length = norm(&x[1..]);
    (x[0] - length) * (x[0] + length)
}

/// The first positive root of the determinant along `step`.
fn reach(x: &[f64], step: &[f64]) -> f64 {
    let (now, slope) = (determinant(x), x[0] * step[0] - dot(&x[1..], &step[1..]));
    let denominator = (slope * slope - now * determinant(step)).max(0.0).sqrt() - slope;
    if denominator > 0.0 { now / denominator } else { f64::INFINITY }
}
