use crate::{NonSmooth, Survival};

/// The responses that a [`Family`] scores, and their weights.
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a> {
    /// `yᵢ`.
    pub y: &'a [f64],
    /// `wᵢ ≥ 0`.
    pub weights: &'a [f64],
}

impl Rows<'_> {
    /// Each `(yᵢ, wᵢ)`.
    pub fn iter(&self) -> impl Iterator<Item = (f64, f64)> {
        self.y.iter().copied().zip(self.weights.iter().copied())
    }
}

/// A function that replaces a vector `v` with `∇²F · v`. See [`Family::hessian`].
pub type RowHessian<'a> = Box<dyn Fn(&mut [f64]) + 'a>;

/// A convex loss `F(η) ≥ 0` of the linear predictor `η`: half the weighted deviance.
///
/// One method is enough for both solvers, paths and cross-validation. It sees the whole predictor,
/// so rows may interact. The block solver refuses a negative value: add the constant that makes a
/// perfect fit score 0. The provided methods are optional knowledge.
///
/// ```
/// use prox_core::{Family, Rows};
///
/// /// Σ wᵢ ln cosh(ηᵢ − yᵢ), which is robust to outliers.
/// struct LogCosh;
///
/// impl Family for LogCosh {
///     fn evaluate(&self, rows: Rows, eta: &[f64], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
///         let mut value = 0.0;
///         for (i, (y, w)) in rows.iter().enumerate() {
///             let r = eta[i] - y;
///             value += w * r.cosh().ln();
///             (gradient[i], curvature[i]) = (w * r.tanh(), w / r.cosh().powi(2));
///         }
///         value
///     }
/// }
///
/// let rows = Rows { y: &[2.0], weights: &[1.0] };
/// assert_eq!(LogCosh.evaluate(rows, &[2.0], &mut [0.0], &mut [0.0]), 0.0);
/// ```
pub trait Family: Send + Sync {
    /// Returns `F(η)`, and writes `∇F(η)` and the diagonal of `∇²F(η)`, or a diagonal that
    /// stands for it well. Each slice has one entry per row.
    fn evaluate(
        &self,
        rows: Rows<'_>,
        eta: &[f64],
        gradient: &mut [f64],
        curvature: &mut [f64],
    ) -> f64;

    /// The name that a saved model records.
    fn name(&self) -> &str {
        "custom"
    }

    /// The prediction on the response's scale: the inverse of the link.
    fn mean(&self, eta: f64) -> f64 {
        eta
    }

    /// The predictor that has this [`mean`](Self::mean). The search for the null model's intercept
    /// starts at that of the mean response, and otherwise at 0.
    fn link(&self, _mean: f64) -> Option<f64> {
        None
    }

    /// Replaces a whole predictor with its [`mean`](Self::mean)s, where rows depend on each other.
    fn means(&self, eta: &mut [f64]) {
        eta.iter_mut().for_each(|eta| *eta = self.mean(*eta));
    }

    /// The numbers that a saved model records beside the name.
    fn parameters(&self) -> Vec<f64> {
        Vec::new()
    }

    /// Refuses responses, or their weights if those are known, that it cannot score together.
    fn check_together(&self, _y: &[f64], _weights: Option<&[f64]>) -> Result<(), &'static str> {
        Ok(())
    }

    /// This family for residuals with the standard deviation `scale`, if it has a parameter that is
    /// to follow that. A model then estimates the scale robustly, on each set of training rows.
    fn at_scale(&self, _scale: f64) -> Option<Box<dyn Family>> {
        None
    }

    /// `∇²F(η)`, where that is not diagonal. It lets slow problems take true Newton steps.
    fn hessian<'a>(&'a self, _rows: Rows<'a>, _eta: &[f64]) -> Option<RowHessian<'a>> {
        None
    }

    /// Refuses a finite response that it cannot score, by saying what it must be.
    fn check(&self, _y: f64) -> Result<(), &'static str> {
        Ok(())
    }

    /// `F(η) + F*(θ) − ⟨θ, η⟩` at `θ = scale · ∇F(η)`, for `0 ≤ scale ≤ 1`. It lets solvers stop on
    /// a duality gap. An upper bound will do, if it is convex in `scale` and vanishes at 1.
    fn conjugate_gap(&self, _rows: Rows<'_>, _eta: &[f64], _scale: f64) -> Option<f64> {
        None
    }

    /// 1 or −1 if the loss of a row with this response keeps falling as `η` goes to `∞` or `−∞`,
    /// and otherwise 0. It lets solvers tell that no minimiser exists.
    fn falls_towards(&self, _y: f64) -> f64 {
        0.0
    }

    /// The furthest that `moves` in `η` take a row in the direction in which its loss falls for
    /// ever, and in any other. Only a family whose rows interact needs its own.
    fn recession(&self, rows: Rows<'_>, moves: &[f64]) -> [f64; 2] {
        let mut furthest = [0f64; 2];
        for ((y, _), moved) in rows.iter().zip(moves).filter(|row| row.0.1 > 0.0) {
            let side = &mut furthest[usize::from(!(moved * self.falls_towards(y) > 0.0))];
            *side = side.max(moved.abs());
        }
        furthest
    }

    /// Itself, if it has no gradient where residuals are zero.
    fn nonsmooth(&self) -> Option<&dyn NonSmooth> {
        None
    }

    /// Its hazards and its concordance, if `y` holds times to an event.
    fn survival(&self) -> Option<&dyn Survival> {
        None
    }

    /// What the model layer may assume of it.
    fn facts(&self) -> Facts {
        Facts::default()
    }
}

/// What a [`Family`] states about itself. The default claims nothing, which is right for any loss
/// that is a sum over rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    /// What `y` holds.
    pub target: Target,
    /// It is `½ Σ wᵢ (yᵢ − ηᵢ)²` itself, so it needs no Newton steps, and only the rows' moments.
    pub is_least_squares: bool,
    /// It is `√(Σ wᵢ · Σ wᵢ (yᵢ − ηᵢ)²)` itself, so the rows' moments will do, and it has a pivotal alpha.
    pub is_root_of_squares: bool,
    /// It depends on `y − η` alone, so a large level can be taken out of both.
    pub is_of_residuals: bool,
    /// It is a loss of residuals that expects outliers, which then must not decide the first
    /// intercept, the grid, a standard error or the dispersion.
    pub is_robust: bool,
    /// Its deviance is known only up to a factor, which AIC and BIC estimate. Otherwise that is 1.
    pub has_dispersion: bool,
    /// Adding one number to all of `η` changes nothing.
    pub is_shift_invariant: bool,
    /// It compares observations, so it is no sum over them, and held-out ones score what they add.
    pub couples_rows: bool,
}

impl dyn Family + '_ {
    /// Whether the loss is a smooth sum over rows of one number each, which may be on many machines.
    pub fn can_shard(&self) -> bool {
        let facts = self.facts();
        !facts.couples_rows && self.nonsmooth().is_none() && facts.target != Target::Classes
    }
}

impl Facts {
    /// Whether an intercept can change the loss. Those of several classes can differ.
    pub fn has_intercept(self) -> bool {
        !self.is_shift_invariant || self.target == Target::Classes
    }
}

/// What a [`Family`]'s `y` holds, which decides how a response is coded, how folds are drawn and
/// which scores apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    /// Numbers, which the family's mean predicts.
    #[default]
    Values,
    /// Shares of a positive class.
    Binary,
    /// One response per class, each 0 or 1.
    Classes,
    /// Times to an event or to censoring.
    Survival,
}
