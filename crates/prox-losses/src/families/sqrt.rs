//! Belloni, Chernozhukov and Wang 2011, *Square-root lasso: pivotal recovery of sparse signals via conic
//! programming*.

use prox_core::vector::{dot, sum};
use prox_core::{Coupled, Facts, Family, NonSmooth, RowHessian, Rows, SumOfSquares};

use super::{huber, rowwise};

/// The square-root loss: `F(η) = W ρ`, where `W = Σ wᵢ` and `ρ² = Σ wᵢ (yᵢ − ηᵢ)² / W`. So a model's
/// mean loss is `‖r‖₂ / √n`.
///
/// Its path is that of least squares, but a good alpha does not depend on the size of the noise.
///
/// ```
/// use prox_core::{Family, Rows};
///
/// let rows = Rows { y: &[1.0, 7.0], weights: &[0.5, 0.5] };
/// assert_eq!(prox_losses::Sqrt.evaluate(rows, &[0.0; 2], &mut [0.0; 2], &mut [0.0; 2]), 5.0);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Sqrt;

/// Huber's function of `ρ`, divided by its threshold.
struct Smoothed {
    width: f64,
}

/// `W` and `ρ`.
fn spread(rows: Rows<'_>, eta: &[f64]) -> (f64, f64) {
    let total = sum(rows.weights);
    (total, (rowwise::total(rows, eta, |y, eta| (eta - y) * (eta - y)) / total).sqrt())
}

impl Family for Sqrt {
    prox_core::forward! { self => Smoothed { width: f64::MIN_POSITIVE };
        fn evaluate(&Self, rows: Rows, eta: &[f64], gradient: &mut [f64], curvature: &mut [f64]) -> f64;
    }

    fn name(&self) -> &str {
        "sqrt"
    }

    fn nonsmooth(&self) -> Option<&dyn NonSmooth> {
        Some(self)
    }

    fn facts(&self) -> Facts {
        let sum_of_squares = Some(SumOfSquares::Root);
        Facts { sum_of_squares, is_of_residuals: true, ..Facts::default() }
    }
}

impl NonSmooth for Sqrt {
    fn smoothed(&self, width: f64, _damping: f64) -> Box<dyn Family> {
        Box::new(Smoothed { width })
    }

    fn best_constant(&self, rows: Rows<'_>) -> f64 {
        // The second pass makes it exact for a constant `y`.
        let mean_about =
            |level| rows.iter().map(|(y, w)| w * (y - level)).sum::<f64>() / sum(rows.weights);
        let rough = mean_about(0.0);
        rough + mean_about(rough)
    }
}

impl Family for Smoothed {
    fn evaluate(
        &self,
        rows: Rows<'_>,
        eta: &[f64],
        gradient: &mut [f64],
        curvature: &mut [f64],
    ) -> f64 {
        let (total, rho) = spread(rows, eta);
        let (factor, clipped) = (rho.max(self.width).recip(), rho.min(self.width));
        rowwise::evaluate(rows, eta, gradient, curvature, |y, eta| {
            [0.0, factor * (eta - y), factor]
        });
        total * (clipped / self.width) * (rho - clipped / 2.0)
    }

    fn conjugate_gap(&self, rows: Rows<'_>, eta: &[f64], scale: f64) -> Option<f64> {
        let (total, rho) = spread(rows, eta);
        Some(total * huber::gap(rho, rho.min(self.width), scale) / self.width)
    }

    fn facts(&self) -> Facts {
        Facts { is_of_residuals: true, ..Facts::default() }
    }

    fn coupled(&self) -> Option<&dyn Coupled> {
        Some(self)
    }
}

impl Coupled for Smoothed {
    /// Beyond the width it is flat along the residual.
    fn hessian<'a>(&'a self, rows: Rows<'a>, eta: &[f64]) -> Option<RowHessian<'a>> {
        let (total, rho) = spread(rows, eta);
        let residuals = Vec::from_iter(eta.iter().zip(rows.y).map(|(eta, y)| (eta - y) / rho));
        let weighted =
            Vec::from_iter(residuals.iter().zip(rows.weights).map(|(r, w)| w * r / total));
        (rho > self.width).then(|| -> RowHessian<'a> {
            Box::new(move |v| {
                let (along, curvature) = (dot(&weighted, v), rho.recip());
                let rows = v.iter_mut().zip(&residuals).zip(rows.weights);
                rows.for_each(|((v, r), w)| *v = curvature * w * (*v - along * r));
            })
        })
    }
}
