use prox_core::vector::add_scaled;

use crate::composite::Composite;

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
pub struct PrimalDual {
    pub x: Vec<f64>,
    /// For each term: its pair, `Lx` and `Lᵀy`.
    pub pairs: Vec<Pair>,
    pub images: Vec<Vec<f64>>,
    pub adjoints: Vec<Vec<f64>>,
    pub gradient: Vec<f64>,
    /// `∇f(x) + Σ Lᵀy`.
    pub imbalance: Vec<f64>,
}

impl PrimalDual {
    /// At `x`, unless a plain penalty's prox has a point to offer.
    pub fn new(problem: &Composite<'_>, x: &[f64], pairs: Vec<Pair>) -> Self {
        let x = problem.first_plain().map_or(x, |first| &pairs[first].z).to_vec();
        let images = problem.terms.iter().map(|term| term.image(&x)).collect();
        let adjoints = Vec::from_iter(
            problem.terms.iter().zip(&pairs).map(|(term, pair)| term.adjoint_image(&pair.y)),
        );
        let gradient = problem.gradient_at(&x);
        let mut imbalance = gradient.clone();
        adjoints.iter().for_each(|adjoint| add_scaled(&mut imbalance, 1.0, adjoint));
        Self { x, pairs, images, adjoints, gradient, imbalance }
    }
}
