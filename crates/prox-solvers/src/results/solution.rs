use std::fmt;

/// A minimiser `β` of `f(β) + g(β)`, with the evidence for it.
///
/// ```
/// # use prox_core::NormL1;
/// # use prox_design::faer::mat;
/// # use prox_losses::LeastSquaresLoss;
/// # use prox_solvers::BlockCd;
/// let x = mat![[1.0, 0.0], [0.0, 1.0]];
/// let loss = LeastSquaresLoss::new(&x, &[0.5, 3.0])?;
/// let solution = BlockCd::default().solve(&loss, &NormL1::new(1.0, 2)?)?;
/// assert_eq!(solution.coefficients, [0.0, 2.0]);
/// assert_eq!(solution.active_groups, [1]);
/// assert!(solution.report.gap.unwrap() <= 1e-8 * solution.report.objective);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Solution {
    /// `β`, in column order.
    pub coefficients: Vec<f64>,
    /// The non-zero groups, ascending. A penalty without groups counts as group 0.
    pub active_groups: Vec<usize>,
    /// For each penalty of a `Composite`, its subgradient at `Lx`: the Lagrange multipliers, if
    /// it is a constraint. Otherwise empty.
    pub multipliers: Vec<Vec<f64>>,
    /// The objective, the certificate and the work done.
    pub report: Report,
}

/// How good a point is, and what it cost. See [`Solution`] for an example.
///
/// A `Composite` has `residuals`, and a `gap` if one is finite. For any other problem,
/// exactly one of `gap` and `kkt_residual` is set.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Report {
    /// The test that was passed. Always set in an `Ok` result.
    pub certificate: Option<Certificate>,
    /// `f(β) + g(β)`.
    pub objective: f64,
    /// The duality gap: `objective − gap` is a lower bound on the minimum.
    pub gap: Option<f64>,
    /// The largest KKT violation of a group, relative to the gradient at `β = 0`.
    pub kkt_residual: Option<f64>,
    /// How far the terms of a sum are from agreeing.
    pub residuals: Option<Residuals>,
    /// Sweeps of the working set, a method's steps, or Newton steps where those take passes.
    pub iterations: usize,
}

/// The optimality conditions of a `Composite`, each relative to its own terms. Each penalty
/// has a point `z`, and a subgradient `y` there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Residuals {
    /// The largest `‖Lx − z‖`, or violation of a constraint by one entry.
    pub primal: f64,
    /// `‖∇f(x) + Σ Lᵀy‖`.
    pub dual: f64,
}

impl Residuals {
    /// The larger, or NaN if either is.
    pub fn largest(self) -> f64 {
        prox_core::vector::norm_linf(&[self.primal, self.dual])
    }
}

/// The test that a point has passed, over all groups and in `f64`. See [`Solution`] for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Certificate {
    /// `gap ≤ tol · objective`.
    DualityGap,
    /// `kkt_residual ≤ tol`, where the loss or the penalty offers no gap. What the violation could
    /// gain over the length of `β` is at most `tol · objective` too.
    KktResidual,
    /// Both `residuals` are at most `tol`, for a sum that has no finite gap, or none within rounding.
    Residuals,
    /// `kkt_residual ≤ tol` for a penalty that is not convex: a stationary point, which need not be
    /// the minimiser.
    Stationary,
    /// Rounding errors exceed `tol` times the objective, or under the KKT test times the null
    /// model's gradient. The error is then at most 1e-12 of what the penalised columns explain, or
    /// the point passes for the residual as it was rounded, or that residual is all rounding.
    /// Or the gap passes only for an objective that is mostly a constant, and no step can help.
    RoundingFloor,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "objective {:.10e}", self.objective)?;
        if let Some(gap) = self.gap {
            write!(f, ", duality gap {gap:.1e}")?;
        }
        if let Some(residual) = self.kkt_residual {
            write!(f, ", KKT residual {residual:.1e}")?;
        }
        if let Some(Residuals { primal, dual }) = self.residuals {
            write!(f, ", primal residual {primal:.1e}, dual residual {dual:.1e}")?;
        }
        if self.certificate == Some(Certificate::RoundingFloor) {
            write!(f, " at the rounding floor")?;
        }
        if self.certificate == Some(Certificate::Stationary) {
            write!(f, " (stationary, not proven optimal)")?;
        }
        write!(f, ", {} iterations", self.iterations)
    }
}
