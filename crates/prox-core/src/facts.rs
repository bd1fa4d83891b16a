/// What a [`Family`](crate::Family) states about itself. The default claims nothing, which is right for any loss
/// that is a sum over rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    /// What `y` holds.
    pub target: Target,
    /// Set if the loss depends on the data only through the residual sum of squares. The rows' first and
    /// second moments then determine every fit, so tall data are read once.
    pub sum_of_squares: Option<SumOfSquares>,
    /// It depends on `y − η` alone, so a large level can be taken out of both.
    pub is_of_residuals: bool,
    /// It is a loss of residuals that expects outliers, which then must not decide the first
    /// intercept, the grid, a standard error or the dispersion.
    pub is_robust: bool,
    /// Its deviance is known only up to a factor, which AIC and BIC estimate. Otherwise that is 1.
    pub has_dispersion: bool,
    /// Adding one number to all of `η` changes nothing.
    pub is_shift_invariant: bool,
    /// It compares observations with each other, so it is not a sum over them. Held-out observations are
    /// then scored by how much they add to the loss of the training rows.
    pub couples_rows: bool,
}

impl Facts {
    /// Whether the loss is quadratic with the Hessian `W`, so that it needs no Newton steps.
    pub fn is_quadratic(self) -> bool {
        self.sum_of_squares == Some(SumOfSquares::Half)
    }

    /// Whether the loss is the Euclidean norm of the residuals. Its gradient then ignores the size of the
    /// noise, so it has a pivotal alpha.
    pub fn is_residual_norm(self) -> bool {
        self.sum_of_squares == Some(SumOfSquares::Root)
    }

    /// Whether an intercept can change the loss. Those of several classes can differ.
    pub fn has_intercept(self) -> bool {
        !self.is_shift_invariant || self.target == Target::Classes
    }
}

/// How a loss depends on the residual sum of squares `S = Σ wᵢ (yᵢ − ηᵢ)²`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SumOfSquares {
    /// It is `S / 2`.
    Half,
    /// It is `√(S · Σ wᵢ)`.
    Root,
}

/// What a [`Family`](crate::Family)'s `y` holds, which decides how a response is coded, how folds are drawn and
/// which scores apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    /// Numbers, which the family's mean predicts.
    #[default]
    Values,
    /// Proportions of a positive class, usually 0 or 1.
    Binary,
    /// One response per class, each 0 or 1.
    Classes,
    /// Times to an event or to censoring.
    Survival,
}
