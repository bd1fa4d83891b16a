//! The loss as a function of all its columns, on local or on distributed rows.

use prox_losses::{BlockLoss, Detail, Evaluation, Expansion, SummedLoss};

use super::hessian::Hessian;
use crate::newton::pass::checked;
use crate::results::Result;

/// A smooth loss, at the point where it was last expanded.
pub trait Oracle<'a> {
    /// Moves to `beta`, and writes the gradient. Returns the loss and its
    /// [rounding scale](Evaluation::rounding_scales). The `detail` says whether the Hessian will be wanted.
    fn expand(&mut self, beta: &[f64], detail: Detail, gradient: &mut [f64]) -> Result<(f64, f64)>;

    /// The Hessian here, or where it was last wanted.
    fn hessian(&self) -> Hessian<'a>;

    fn is_quadratic(&self) -> bool;

    /// The loss's part of the duality gap.
    fn gap(&self, scale: f64) -> Option<f64>;

    fn summary_error(&self) -> f64;

    /// Whether `step` is a direction of recession.
    fn recedes(&self, step: &[f64]) -> Result<bool>;
}

pub struct LocalOracle<'a> {
    loss: &'a dyn BlockLoss,
    columns: Vec<usize>,
    at: Evaluation,
}

impl<'a> LocalOracle<'a> {
    pub fn boxed(loss: &'a dyn BlockLoss) -> Box<dyn Oracle<'a> + 'a> {
        let columns = Vec::from_iter(0..loss.curvature().design.n_cols());
        Box::new(Self { loss, columns, at: Evaluation::default() })
    }
}

impl<'a> Oracle<'a> for LocalOracle<'a> {
    fn expand(&mut self, beta: &[f64], _: Detail, gradient: &mut [f64]) -> Result<(f64, f64)> {
        self.loss.evaluate(1, &self.columns, beta, &mut self.at)?;
        self.loss.gradients(&self.at, &self.columns, gradient)?;
        Ok((self.at.values[0], self.at.rounding_scales[0]))
    }

    fn hessian(&self) -> Hessian<'a> {
        Hessian::new(self.loss.curvature_at(&self.at, 0).unwrap_or(self.loss.curvature()))
    }

    fn is_quadratic(&self) -> bool {
        self.at.curvatures.is_empty()
    }

    fn gap(&self, scale: f64) -> Option<f64> {
        self.loss.conjugate_gap_at(&self.at, 0, scale)
    }

    fn summary_error(&self) -> f64 {
        self.loss.summary_error()
    }

    fn recedes(&self, step: &[f64]) -> Result<bool> {
        Ok(self.loss.recedes(&self.at, 0, &self.columns, step))
    }
}

pub struct DistributedOracle<'a> {
    loss: &'a dyn SummedLoss,
    /// The latest pass. It keeps the last Hessian that a pass gave.
    beta: Vec<f64>,
    detail: Detail,
    at: Expansion,
}

impl<'a> DistributedOracle<'a> {
    pub fn boxed(loss: &'a dyn SummedLoss) -> Box<dyn Oracle<'a> + 'a> {
        let (beta, at) = Default::default();
        Box::new(Self { loss, beta, detail: Detail::Gradient, at })
    }
}

impl<'a> Oracle<'a> for DistributedOracle<'a> {
    fn expand(&mut self, beta: &[f64], detail: Detail, gradient: &mut [f64]) -> Result<(f64, f64)> {
        if self.beta != beta || self.detail < detail {
            let mut at = checked(self.loss.expand(beta, detail)?, beta.len(), detail)?;
            if detail < Detail::Hessian {
                at.hessian = std::mem::take(&mut self.at.hessian);
            }
            (self.beta, self.detail, self.at) = (beta.to_vec(), detail, at);
        }
        gradient.copy_from_slice(&self.at.gradient);
        Ok((self.at.value, self.at.rounding_scale))
    }

    fn hessian(&self) -> Hessian<'a> {
        // A pass does not say whether the rows interact.
        let squares = Vec::from_iter(self.at.hessian.iter().step_by(self.beta.len() + 1).copied());
        Hessian::dense(self.at.hessian.clone(), &squares, true)
    }

    fn is_quadratic(&self) -> bool {
        false
    }

    fn gap(&self, scale: f64) -> Option<f64> {
        Some(self.at.conjugate_gap(scale))
    }

    fn summary_error(&self) -> f64 {
        0.0
    }

    fn recedes(&self, step: &[f64]) -> Result<bool> {
        Ok(self.loss.recedes(step)?)
    }
}
