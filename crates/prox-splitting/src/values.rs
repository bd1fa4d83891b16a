use prox_core::SmoothLoss;
use prox_solvers::certificate::{loss_size, objective_scale, projection};

use crate::composite::Composite;
use crate::primal_dual::PrimalDual;

/// The objective's terms at a point.
pub struct Values {
    pub losses: Vec<f64>,
    pub penalties: Vec<f64>,
    /// The terms whose `Lx` breaks a constraint. Each has its value at a point that keeps it.
    pub broken: Vec<usize>,
    /// The sum of the terms' sizes. It does not vanish where they cancel.
    pub magnitude: f64,
}

impl Values {
    pub fn new(problem: &Composite<'_>, at: &PrimalDual) -> Self {
        Self::at(problem, &at.x, &at.images, |k| at.pairs[k].z.clone())
    }

    /// At zero, moved into the domain of each plain penalty in turn.
    pub fn at_origin(problem: &Composite<'_>) -> Self {
        let mut x = vec![0.0; problem.len];
        for term in problem.terms.iter().filter(|term| term.operator.is_none()) {
            if term.penalty.value(&x) == f64::INFINITY {
                x = projection(term.penalty, &x);
            }
        }
        let images = Vec::from_iter(problem.terms.iter().map(|term| term.image(&x)));
        Self::at(problem, &x, &images, |k| projection(problem.terms[k].penalty, &images[k]))
    }

    fn at(
        problem: &Composite<'_>,
        x: &[f64],
        images: &[Vec<f64>],
        inside: impl Fn(usize) -> Vec<f64>,
    ) -> Self {
        let mut broken = Vec::new();
        let value = |k: usize| match problem.terms[k].penalty.value(&images[k]) {
            f64::INFINITY => {
                broken.push(k);
                problem.terms[k].penalty.value(&inside(k))
            }
            value => value,
        };
        let penalties = Vec::from_iter((0..images.len()).map(value));
        let losses = Vec::from_iter(problem.losses.iter().map(|loss| loss.value(x)));
        let size = |(loss, &value): (&&dyn SmoothLoss, &f64)| {
            loss_size(value, |scale| loss.conjugate_gap(x, value, scale))
        };
        let of_losses = problem.losses.iter().zip(&losses).map(size);
        let magnitude = of_losses.chain(penalties.iter().map(|value| value.abs())).sum();
        Self { losses, penalties, broken, magnitude }
    }

    fn terms(&self) -> impl Iterator<Item = &f64> {
        self.losses.iter().chain(&self.penalties)
    }

    pub fn objective(&self) -> f64 {
        self.terms().sum()
    }

    /// The objective's size, unless its terms cancel to rounding.
    pub fn size(&self, tol: f64) -> f64 {
        objective_scale(self.objective(), self.magnitude, f64::INFINITY, tol)
    }

    /// The same, without a constant that the terms have had since the `origin`.
    pub fn scale(&self, origin: &Self, tol: f64) -> f64 {
        let change = self.terms().zip(origin.terms()).map(|(now, then)| (now - then).abs()).sum();
        objective_scale(self.objective(), self.magnitude, change, tol)
    }
}
