//! The one table of the combinations that are refused. Whatever it does not list is fitted.

use std::fmt;

macro_rules! features {
    ($($variant:ident: $words:literal,)+) => {
        /// Something that a call asks for, and that some other feature rules out. See [`Refusal`] for an example.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Feature {
            $(#[doc = $words] $variant,)+
        }

        impl fmt::Display for Feature {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$variant => $words,)+ })
            }
        }
    };
}

features! {
    Matrix: "a matrix that is not read as a frame",
    Frame: "a frame",
    Cluster: "rows on a cluster",
    Moments: "rows that are known by their moments",
    CoupledRows: "a loss that couples rows, such as Cox's",
    NonSmoothLoss: "a non-smooth loss (quantile or square root)",
    QuantileLoss: "the quantile loss",
    OtherThanLeastSquares: "a loss other than least squares or its square root",
    Slope: "SLOPE",
    GeneralizedLasso: "the generalized lasso",
    ConcavePenalty: "a concave penalty, such as MCP or SCAD",
    NonRadialPenalty: "a penalty that is no function of each group's norm (sparse, positive, SLOPE, generalized or custom)",
    PenaltyWithoutDual: "a penalty whose conjugate is not known (one written in Python, or positive with a group of weight 0)",
    CustomPenalty: "a custom penalty",
    PenaltyWithOwnGroups: "a penalty that brings its own groups",
    Constraints: "constrained coefficients, such as positive ones",
    Positive: "positive coefficients",
    GroupWeights: "group weights",
    ZeroWeight: "a group of weight 0",
    OverlappingGroups: "overlapping groups",
    OrthonormalGroups: "orthonormal groups",
    EncodedTerms: "curves, interactions or missing values",
    Curves: "curves",
    Interactions: "interactions",
    PenalisedFactors: "penalised factors",
    Adaptive: "adaptive weights",
    Relaxed: "a relaxed fit",
    Auc: "the score AUC",
    OtherThanSquaredError: "a score other than the squared error",
    ListedFolds: "folds that are listed by row",
    Criteria: "AIC and BIC",
    Refit: "a refit",
    RidgeRefit: "a refit with a ridge",
    HalfSamples: "stability selection or selection frequencies",
    SelectionFrequencies: "selection frequencies",
    PivotalAlpha: "the pivotal alpha",
}

/// A combination that is refused: one row of [`REFUSALS`].
///
/// ```
/// # use prox_design::faer::mat;
/// use prox_models::{Feature, ModelError, Regression};
///
/// let x = mat![[1.0], [3.0]];
/// let relaxed = Regression::new(&x, &[0.0, 4.0])?.relax(0.5);
/// let Err(ModelError::Unsupported(refusal)) = relaxed.criteria(&relaxed.path()?) else { panic!() };
/// assert_eq!(refusal.features, [Feature::Criteria, Feature::Relaxed]);
/// # Ok::<(), ModelError>(())
/// ```
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refusal {
    /// The features that do not go together.
    pub features: &'static [Feature],
    /// Why not.
    pub reason: &'static str,
    /// What to do instead.
    pub instead: &'static str,
}

const fn refuse(
    features: &'static [Feature],
    reason: &'static str,
    instead: &'static str,
) -> Refusal {
    Refusal { features, reason, instead }
}

/// Every combination that is refused. The first that applies is reported.
#[rustfmt::skip]
pub const REFUSALS: &[Refusal] = {
    use Feature::*;
    const ONE_MACHINE: &str = "fit the rows on one machine, where they may be memory-mapped";
    const CROSS_VALIDATE: &str = "choose alpha by cross-validation";
    const USE_PENALTY_FROM: &str = "give the penalty by penalty_from";
    const FUSES: &str = "it fuses coefficients, and does not select groups";
    const TWO_STEPS: &str = "the degrees of freedom of a fit in two steps are not known";
    &[
        refuse(&[Cluster, CoupledRows], "the loss is no sum over blocks of rows", ONE_MACHINE),
        refuse(&[Cluster, QuantileLoss], "its solver keeps a multiplier for every row", ONE_MACHINE),
        refuse(&[Cluster, Auc], "AUC compares every pair of rows", "score the deviance or misclassification"),
        refuse(&[Cluster, ListedFolds], "the rows are not on this machine", "give a number of folds, or a fold's label for each row"),
        refuse(&[Moments, OtherThanLeastSquares], "moments determine only sums of squares", "use a cluster of shards"),
        refuse(&[Moments, OtherThanSquaredError], "moments determine only sums of squares", "use a cluster of shards"),
        refuse(&[Moments, ListedFolds], "moments do not keep rows apart", "give the moments in parts, one per fold"),
        refuse(&[Moments, HalfSamples], "moments do not keep rows apart", "use a cluster of shards"),
        refuse(&[EncodedTerms, Matrix], "they are learned from each variable's values", "give a frame or a dense array"),
        refuse(&[PenaltyWithOwnGroups, Frame], "a frame's columns differ from fold to fold", USE_PENALTY_FROM),
        refuse(&[PenaltyWithOwnGroups, GroupWeights], "it has weights of its own", USE_PENALTY_FROM),
        refuse(&[PenaltyWithOwnGroups, Adaptive], "its weights cannot be changed", USE_PENALTY_FROM),
        refuse(&[PenaltyWithOwnGroups, Relaxed], "its weights cannot be changed", USE_PENALTY_FROM),
        refuse(&[ConcavePenalty, Relaxed], "it already leaves large groups unshrunk", "leave out relax"),
        refuse(&[ConcavePenalty, CustomPenalty, Positive], "the constrained prox need not be the clipped one", "put the constraint in its value and prox"),
        refuse(&[ConcavePenalty, NonSmoothLoss], "such a fit is certified by a duality gap, which needs convexity", "use a convex penalty, with adaptive weights for less shrinkage"),
        refuse(&[GeneralizedLasso, Positive], "its solver takes no constraints", "leave out positive"),
        refuse(&[PenaltyWithoutDual, NonSmoothLoss], "such a fit is certified by a duality gap", "use Huber's loss, or mark the variables as unpenalised instead of weighting them by 0"),
        refuse(&[Refit, Constraints, NonSmoothLoss], "a constraint alone has no finite conjugate for the duality gap", "use a relaxed fit"),
        refuse(&[Slope, Positive, ZeroWeight], "its solver constrains only the coefficients that it ranks", "give the group a small weight, or mark it as unpenalised to free its sign"),
        refuse(&[Slope, OverlappingGroups], "repeated columns would change the ranks of the coefficients", "use groups that do not overlap"),
        refuse(&[GeneralizedLasso, OverlappingGroups], "D compares coefficients that the groups would split", "use groups that do not overlap"),
        refuse(&[GeneralizedLasso, PenalisedFactors], "D has one column for each variable, and a factor has several coefficients", "mark the factor as unpenalised, or give its levels as columns"),
        refuse(&[GeneralizedLasso, Curves], "D has one column for each variable, and a curve has several coefficients", "mark the variable as unpenalised, or leave it straight"),
        refuse(&[GeneralizedLasso, Adaptive], FUSES, "weight the rows of D"),
        refuse(&[GeneralizedLasso, Relaxed], FUSES, "refit the model"),
        refuse(&[GeneralizedLasso, HalfSamples], FUSES, CROSS_VALIDATE),
        refuse(&[GeneralizedLasso, RidgeRefit], "its solver takes no second penalty", "refit without a ridge"),
        refuse(&[Interactions, NonRadialPenalty], "an interaction would enter without its main effects", "use the group lasso, its elastic net, MCP or SCAD, without positive"),
        refuse(&[Interactions, OrthonormalGroups], "rotating the group would mix an interaction with its main effects", "use another way to standardize"),
        refuse(&[OrthonormalGroups, NonRadialPenalty], "rotating a group would change the penalty", "use another way to standardize"),
        refuse(&[Curves, Constraints], "positive coefficients do not make a curve rise", "leave out the constraint or the curves"),
        refuse(&[Criteria, Adaptive], TWO_STEPS, CROSS_VALIDATE),
        refuse(&[Criteria, Relaxed], TWO_STEPS, CROSS_VALIDATE),
        refuse(&[Criteria, NonSmoothLoss], "the degrees of freedom come from the loss's Hessian", CROSS_VALIDATE),
        refuse(&[SelectionFrequencies, Adaptive], "each half of the rows would have another scale of alpha", "use stability_selection"),
        refuse(&[PivotalAlpha, Adaptive], "the weights depend on the noise", "give an alpha"),
    ]
};

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let others = Vec::from_iter(self.features[1..].iter().map(Feature::to_string));
        let (first, Self { reason, instead, .. }) = (self.features[0], self);
        write!(
            f,
            "cannot combine {first} with {}: {reason}. Instead, {instead}",
            others.join(" and ")
        )
    }
}
