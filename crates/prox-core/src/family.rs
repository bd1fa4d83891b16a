use crate::{Facts, Survival, Target};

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

/// A function that replaces a vector `v` with `∇²F · v`. See [`Coupled::hessian`].
pub type RowHessian<'a> = Box<dyn Fn(&mut [f64]) + 'a>;

/// A convex loss `F(η) ≥ 0` of the linear predictor `η`: half the weighted deviance.
///
/// One method is enough for both solvers, paths and cross-validation. It sees the whole predictor,
/// so rows may interact. The block solver refuses a negative value: add the constant that makes a
/// perfect fit score 0.
///
/// The provided methods are optional knowledge. Four of them offer a capability, by returning `Some(self)`:
///
/// | Method | Trait | For a loss that |
/// |---|---|---|
/// | `coupled` | [`Coupled`] | has a Hessian that is not diagonal |
/// | `nonsmooth` | [`NonSmooth`] | has no gradient where a residual is zero |
/// | `scalable` | [`Scalable`] | has a parameter in the units of the residuals |
/// | `survival` | [`Survival`] | is about times to an event |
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

    /// The numbers that a saved model records beside the name.
    fn parameters(&self) -> Vec<f64> {
        Vec::new()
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

    /// The direction of recession of a row with this response: 1 or −1 if its loss keeps falling as `η` goes
    /// to `∞` or `−∞`, and otherwise 0. It lets solvers detect separation, under which there is no minimiser.
    fn recession_sign(&self, _y: f64) -> f64 {
        0.0
    }

    /// Itself, if the entries of `η` interact.
    fn coupled(&self) -> Option<&dyn Coupled> {
        None
    }

    /// Itself, if it has a parameter that a model should set from the scale of its residuals.
    fn scalable(&self) -> Option<&dyn Scalable> {
        None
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

/// A [`Family`] in which the entries of `η` interact, as the classes of one observation do, or the rows at
/// risk in Cox's loss.
pub trait Coupled: Family {
    /// `∇²F(η)`, or `None` where that is diagonal. It lets slow problems take true Newton steps.
    fn hessian<'a>(&'a self, rows: Rows<'a>, eta: &[f64]) -> Option<RowHessian<'a>>;

    /// Replaces a whole predictor with its predictions on the response's scale.
    fn means(&self, eta: &mut [f64]) {
        eta.iter_mut().for_each(|eta| *eta = self.mean(*eta));
    }

    /// Refuses responses, or their weights if those are known, that it cannot score together.
    fn check_together(&self, _y: &[f64], _weights: Option<&[f64]>) -> Result<(), &'static str> {
        Ok(())
    }

    /// How far `moves` in `η` go along a direction of recession, and how far against one.
    fn recession(&self, _rows: Rows<'_>, _moves: &[f64]) -> [f64; 2] {
        [0.0; 2]
    }
}

/// What solvers need of a loss without a gradient, such as the quantile loss. See [`Family::nonsmooth`].
///
/// The loss must be a function of the residuals that is positively homogeneous, as a norm is. Its
/// [`evaluate`](Family::evaluate) gives a subgradient.
pub trait NonSmooth {
    /// The Moreau envelope `min_z F(z) + Σ wᵢ (zᵢ − ηᵢ)² / (2·width)`.
    ///
    /// Where the envelope is linear, it reports the curvature `damping · |gradient / residual|` instead of 0.
    fn smoothed(&self, width: f64, damping: f64) -> Box<dyn Family>;

    /// A constant predictor with the least loss.
    fn best_constant(&self, rows: Rows<'_>) -> f64;

    /// `[a, b]` with `a < 0 < b`, if the loss is `Σ wᵢ max(a (ηᵢ − yᵢ), b (ηᵢ − yᵢ))`. Solvers are then far faster.
    fn slopes(&self) -> Option<[f64; 2]> {
        None
    }
}

/// A [`Family`] with a parameter in the units of the residuals, such as Huber's threshold. A model estimates
/// their scale robustly, on each set of training rows.
pub trait Scalable {
    /// The family for residuals with the standard deviation `scale`.
    fn at_scale(&self, scale: f64) -> Box<dyn Family>;
}

/// What can be asked of every family, whichever capabilities it has.
impl dyn Family + '_ {
    /// Whether the loss is a smooth sum over rows of one number each, which may be on many machines.
    pub fn can_shard(&self) -> bool {
        let facts = self.facts();
        !facts.couples_rows && self.nonsmooth().is_none() && facts.target != Target::Classes
    }

    /// [`Scalable::at_scale`], if the family is scalable.
    pub fn at_scale(&self, scale: f64) -> Option<Box<dyn Family>> {
        Some(self.scalable()?.at_scale(scale))
    }

    /// [`Coupled::means`], or else the [`mean`](Family::mean) of each entry.
    pub fn means(&self, eta: &mut [f64]) {
        match self.coupled() {
            Some(coupled) => coupled.means(eta),
            None => eta.iter_mut().for_each(|eta| *eta = self.mean(*eta)),
        }
    }

    /// [`Coupled::recession`], or else the largest move of a row with its
    /// [`recession_sign`](Family::recession_sign), and the largest move of any other row.
    pub fn recession(&self, rows: Rows<'_>, moves: &[f64]) -> [f64; 2] {
        if let Some(coupled) = self.coupled() {
            return coupled.recession(rows, moves);
        }
        let (mut along, mut against) = (0f64, 0f64);
        for ((y, _), moved) in rows.iter().zip(moves).filter(|((_, weight), _)| *weight > 0.0) {
            let side = if moved * self.recession_sign(y) > 0.0 { &mut along } else { &mut against };
            *side = side.max(moved.abs());
        }
        [along, against]
    }
}
