use crate::parameters::{PenaltyError, check_count, check_size};
use crate::thresholding::{indicator, scale_within};
use crate::vector::{norm_linf, sum};
use crate::{BlockProperties, Penalty};

/// The rows that are worked on together, so that loops run along columns.
const TILE: usize = 256;

/// `λ` times the sum of the row norms of a matrix, which is held column by column. On the two columns of
/// [`Differences::grid`](crate::Differences::grid), that is isotropic total variation.
///
/// ```
/// use prox_core::{NormL21, Penalty};
///
/// let mut x = [3.0, 1.0, 4.0, 0.0];
/// NormL21::new(2.5, 2, 2)?.prox(&mut x, 1.0);
/// assert_eq!(x, [1.5, 0.0, 2.0, 0.0]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct NormL21 {
    lambda: f64,
    n_rows: usize,
    n_cols: usize,
}

impl NormL21 {
    /// The penalty on matrices of this shape, at the finite strength `lambda ≥ 0`.
    pub fn new(lambda: f64, n_rows: usize, n_cols: usize) -> Result<Self, PenaltyError> {
        check_count("the number of entries", n_rows.saturating_mul(n_cols))?;
        Ok(Self { lambda: check_size("lambda", lambda)?, n_rows, n_cols })
    }

    /// The norms of the rows from `first` on, and zeros past the last.
    fn tile(&self, x: &[f64], first: usize) -> [f64; TILE] {
        let mut squares = [0.0; TILE];
        for column in x.chunks(self.n_rows) {
            squares.iter_mut().zip(&column[first..]).for_each(|(square, x)| *square += x * x);
        }
        squares.iter_mut().for_each(|square| *square = square.sqrt());
        squares
    }

    fn tiles(&self, x: &[f64]) -> impl Iterator<Item = [f64; TILE]> {
        (0..self.n_rows).step_by(TILE).map(|first| self.tile(x, first))
    }

    fn dual_norm(&self, v: &[f64]) -> Option<f64> {
        (self.lambda > 0.0)
            .then(|| self.tiles(v).map(|norms| norm_linf(&norms)).fold(0.0, f64::max))
    }
}

impl Penalty for NormL21 {
    fn value(&self, x: &[f64]) -> f64 {
        self.lambda * self.tiles(x).map(|norms| sum(&norms)).sum::<f64>()
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        // Never zero, so that the factors need no branch.
        let amount = (step * self.lambda).max(f64::MIN_POSITIVE);
        for first in (0..self.n_rows).step_by(TILE) {
            let mut factors = self.tile(x, first);
            for norm in &mut factors {
                *norm = 1.0 - amount / if *norm > amount { *norm } else { amount };
            }
            for column in x.chunks_mut(self.n_rows) {
                column[first..].iter_mut().zip(&factors).for_each(|(x, factor)| *x *= factor);
            }
        }
    }

    fn n_features(&self) -> Option<usize> {
        Some(self.n_rows * self.n_cols)
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        Some(indicator(self.dual_norm(v)? <= self.lambda))
    }

    fn dual_scale(&self, v: &[f64]) -> Option<f64> {
        Some(scale_within(self.lambda, self.dual_norm(v)?))
    }

    crate::penalty::proportional_to_lambda!(self => BlockProperties::ABSOLUTE);
}
