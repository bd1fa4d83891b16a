use prox_core::vector::add_scaled;

use super::composite::Composite;

/// What a prox step proves of a penalty: `y ∈ ∂h(z)`.
#[derive(Clone)]
pub struct Pair {
    pub z: Vec<f64>,
    pub y: Vec<f64>,
    /// The step of that prox.
    pub step: f64,
}

impl Pair {
    /// For `z = prox(input, step)`.
    pub fn new(input: &[f64], z: &[f64], step: f64) -> Self {
        Self { z: z.to_vec(), y: input.iter().zip(z).map(|(w, z)| (w - z) / step).collect(), step }
    }
}

/// A primal and dual point. It is optimal if each `Lx` is its `z`, and the `imbalance` vanishes.
#[derive(Clone)]
pub struct Point {
    pub x: Vec<f64>,
    /// For each term: its pair, `Lx` and `Lᵀy`.
    pub pairs: Vec<Pair>,
    pub images: Vec<Vec<f64>>,
    pub pulls: Vec<Vec<f64>>,
    pub gradient: Vec<f64>,
    /// `∇f(x) + Σ Lᵀy`.
    pub imbalance: Vec<f64>,
}

impl Point {
    /// At `x`, unless a plain penalty's prox has a point to offer.
    pub fn new(problem: &Composite<'_>, x: &[f64], pairs: Vec<Pair>) -> Self {
        let x = problem.first_plain().map_or(x, |first| &pairs[first].z).to_vec();
        let images = problem.terms.iter().map(|term| term.image(&x)).collect();
        let pulls = Vec::from_iter(
            problem.terms.iter().zip(&pairs).map(|(term, it)| term.adjoint_image(&it.y)),
        );
        let mut gradient = vec![0.0; x.len()];
        problem.gradient(&x, &mut gradient);
        let mut imbalance = gradient.clone();
        pulls.iter().for_each(|pull| add_scaled(&mut imbalance, 1.0, pull));
        Self { x, pairs, images, pulls, gradient, imbalance }
    }
}
