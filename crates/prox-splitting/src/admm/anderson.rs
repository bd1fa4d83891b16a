//! Anderson 1965, *Iterative procedures for nonlinear integral equations*. A step that lengthens the residual is
//! taken back, as in Fu, Zhang and Boyd 2020, *Anderson accelerated Douglas–Rachford splitting*.

use prox_core::vector::{add_scaled, difference, dot, norm};
use prox_design::linalg::JitteredCholesky;

/// More steps seldom pay for their memory.
const MEMORY: usize = 8;
/// The normal equations square the condition of nearly parallel steps.
const FIRST_JITTER: f64 = 1e-10;
/// Where the residual hardly changes, as on a straight stretch, the fit would leap any distance.
const MAX_FACTOR: f64 = 1e3;

/// Finds a fixed point of `w ↦ w + change(w)`.
#[derive(Default)]
pub struct Anderson {
    /// The latest plain step's end, and its change.
    last: Option<(Vec<f64>, Vec<f64>)>,
    /// The differences of both between steps, the oldest first.
    ends: Vec<Vec<f64>>,
    changes: Vec<Vec<f64>>,
    /// The lower triangle of the latter's products.
    products: Vec<Vec<f64>>,
    /// Their products with the latest change.
    right: Vec<f64>,
}

impl Anderson {
    /// Moves `point`, at which the map has this `change`, to where it should be tried next.
    #[inline(always)]
    pub fn advance(&mut self, point: &mut Vec<f64>, change: Vec<f64>) {
        add_scaled(point, 1.0, &change);
        let Some((end, before)) = self.last.take() else {
            self.last = Some((point.clone(), change));
            return;
        };
        if !self.ends.is_empty() && !(norm(&change) <= norm(&before)) {
            (*point, *self) = (end, Self::default());
            return;
        } else if self.ends.len() == MEMORY {
            self.ends.remove(0);
            self.changes.remove(0);
            self.right.remove(0);
            self.products.remove(0);
            self.products.iter_mut().for_each(|row| drop(row.drain(..1)));
        }
        self.ends.push(difference(point, &end));
        self.changes.push(difference(&change, &before));
        let newest = &self.changes[self.changes.len() - 1];
        let mut products = Vec::with_capacity(MEMORY);
        for other in &self.changes {
            products.push(dot(other, newest));
        }
        self.products.push(products);
        // The change is the last one plus the newest difference, so older products follow without a pass.
        self.right.push(dot(newest, &before));
        add_scaled(&mut self.right, 1.0, &self.products[self.changes.len() - 1]);
        let right = &self.right;
        self.last = Some((point.clone(), change));
        let factor = JitteredCholesky::new(right.len(), |i, j| self.products[i][j], FIRST_JITTER);
        let factors =
            factor.map(|factor| factor.solve(right)).filter(|all| norm(all) <= MAX_FACTOR);
        for (factor, end) in factors.iter().flatten().zip(&self.ends) {
            add_scaled(point, -factor, end);
        }
    }
}
