use std::sync::OnceLock;

use prox_core::{LinearOperator, Penalty, SmoothLoss};
use prox_design::largest_eigenvalue_within;
use prox_solvers::SolveError;

use crate::Result;

/// A step size needs no more digits of an operator's squared norm.
const NORM_TOL: f64 = 1e-2;

/// The problem `minimise f(x) + Σᵢ hᵢ(Lᵢx)`, for [`Pd3o`](crate::Pd3o) and [`Admm`](crate::Admm). All parts
/// must be convex, and any may be left out.
///
/// The result comes from the prox of the first plain [`penalty`](Self::penalty), so it has that one's zeros
/// and meets its constraint exactly. It meets any other constraint to the tolerance, entry by entry.
///
/// ```
/// use prox_core::{Bounds, Differences, NormL1, SquaredError};
/// use prox_splitting::{Composite, Pd3o};
///
/// let (error, jumps) = (SquaredError::to(&[-1.0, 0.0, 4.0])?, Differences::line(3, 1)?);
/// let (range, size) = (Bounds::new(&[0.0; 3], &[2.0; 3])?, NormL1::new(0.5, 2)?);
/// let problem = Composite::new(3).loss(&error).penalty(&range).penalty_of(&size, &jumps);
/// let x = Pd3o::default().solve(&problem)?.coefficients;
/// assert!(x[0] == 0.0 && x[1] < 1e-3 && x[2] == 2.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Composite<'a> {
    pub(super) len: usize,
    pub(super) losses: Vec<&'a dyn SmoothLoss>,
    pub(super) terms: Vec<Term<'a>>,
}

/// `h(Lx)`.
#[derive(Clone)]
pub struct Term<'a> {
    pub penalty: &'a dyn Penalty,
    /// `None` for the identity.
    pub operator: Option<&'a dyn LinearOperator>,
    pub len: usize,
    norm: OnceLock<f64>,
}

impl<'a> Composite<'a> {
    /// A sum of nothing yet, on vectors of length `n_features`.
    pub fn new(n_features: usize) -> Self {
        Self { len: n_features, losses: Vec::new(), terms: Vec::new() }
    }

    /// Adds a smooth `f(x)`.
    pub fn loss(mut self, loss: &'a dyn SmoothLoss) -> Self {
        self.losses.push(loss);
        self
    }

    /// Adds `h(x)`.
    pub fn penalty(mut self, penalty: &'a dyn Penalty) -> Self {
        self.terms.push(Term { penalty, operator: None, len: self.len, norm: 1.0.into() });
        self
    }

    /// Adds `h(Lx)`.
    pub fn penalty_of(
        mut self,
        penalty: &'a dyn Penalty,
        operator: &'a dyn LinearOperator,
    ) -> Self {
        let (len, norm) = (operator.n_outputs(), OnceLock::new());
        self.terms.push(Term { penalty, operator: Some(operator), len, norm });
        self
    }

    /// The objective at `x`, which is `∞` where a constraint is broken.
    ///
    /// # Panics
    /// If some part takes another length.
    pub fn value(&self, x: &[f64]) -> f64 {
        let losses = self.losses.iter().map(|loss| loss.value(x));
        losses.chain(self.terms.iter().map(|term| term.penalty.value(&term.image(x)))).sum()
    }

    pub(super) fn check(&self) -> Result<()> {
        let check_len = |part: String, expected: usize, found: usize| {
            (found == expected).then_some(()).ok_or(SolveError::Mismatch { part, expected, found })
        };
        prox_core::Groups::from_sizes([self.len])?;
        for loss in &self.losses {
            check_len("a loss".into(), self.len, loss.n_features())?;
        }
        for (k, Term { penalty, operator, len, .. }) in self.terms.iter().enumerate() {
            let n_inputs = operator.map_or(self.len, |operator| operator.n_inputs());
            check_len(format!("the operator of penalty {k}"), self.len, n_inputs)?;
            check_len(format!("penalty {k}"), *len, penalty.n_features().unwrap_or(*len))?;
            (penalty.concavity() == 0.0)
                .then_some(())
                .ok_or(SolveError::NotConvex { penalty: k })?;
        }
        Ok(())
    }

    /// The term whose prox gives the result.
    pub(super) fn first_plain(&self) -> Option<usize> {
        self.terms.iter().position(|term| term.operator.is_none())
    }

    /// The gradient of all losses.
    pub(super) fn gradient_at(&self, x: &[f64]) -> Vec<f64> {
        let mut gradient = vec![0.0; self.len];
        self.gradient(x, &mut gradient);
        gradient
    }

    /// The same, written in place.
    pub(super) fn gradient(&self, x: &[f64], out: &mut [f64]) {
        let Some((first, others)) = self.losses.split_first() else { return out.fill(0.0) };
        first.gradient(x, out);
        for other in others {
            let mut own = vec![0.0; x.len()];
            other.gradient(x, &mut own);
            prox_core::vector::add_scaled(out, 1.0, &own);
        }
    }
}

impl std::fmt::Debug for Composite<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (losses, terms) = (self.losses.len(), self.terms.len());
        write!(f, "Composite({} features, {losses} losses, {terms} penalties)", self.len)
    }
}

impl Term<'_> {
    pub fn apply(&self, x: &[f64], out: &mut [f64]) {
        match self.operator {
            Some(operator) => operator.apply(x, out),
            None => out.copy_from_slice(x),
        }
    }

    pub fn adjoint(&self, y: &[f64], out: &mut [f64]) {
        match self.operator {
            Some(operator) => operator.adjoint(y, out),
            None => out.copy_from_slice(y),
        }
    }

    pub fn image(&self, x: &[f64]) -> Vec<f64> {
        self.operator.map_or_else(|| x.to_vec(), |operator| operator.image(x))
    }

    pub fn adjoint_image(&self, y: &[f64]) -> Vec<f64> {
        self.operator.map_or_else(|| y.to_vec(), |operator| operator.adjoint_image(y))
    }

    /// A bound on `‖L‖`, which is 1 for an operator of zeros.
    pub fn norm(&self) -> f64 {
        let estimate = |operator: &dyn LinearOperator| {
            let square = |x: &[f64], out: &mut [f64]| operator.adjoint(&operator.image(x), out);
            largest_eigenvalue_within(NORM_TOL, operator.n_inputs(), square).sqrt()
        };
        let norm =
            || self.operator.map(|operator| operator.norm().unwrap_or_else(|| estimate(operator)));
        *self.norm.get_or_init(|| norm().filter(|&norm| norm != 0.0).unwrap_or(1.0))
    }
}
