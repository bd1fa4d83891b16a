/// A convex, differentiable loss `f(β)`.
///
/// The value and the gradient are enough for FISTA. The provided methods are optional knowledge,
/// which a loss declines by returning `None`.
///
/// Methods may panic on slices whose length is not [`n_features`](Self::n_features).
///
/// ```
/// use prox_core::SmoothLoss;
///
/// /// f(β) = Σ cosh(βⱼ − 1)
/// struct Cosh(usize);
///
/// impl SmoothLoss for Cosh {
///     fn n_features(&self) -> usize {
///         self.0
///     }
///     fn value(&self, beta: &[f64]) -> f64 {
///         beta.iter().map(|b| (b - 1.0).cosh()).sum()
///     }
///     fn gradient(&self, beta: &[f64], out: &mut [f64]) {
///         out.iter_mut().zip(beta).for_each(|(g, b)| *g = (b - 1.0).sinh());
///     }
/// }
///
/// let mut gradient = [f64::NAN; 2];
/// assert_eq!(Cosh(2).value_and_gradient(&[1.0, 1.0], &mut gradient), 2.0);
/// assert_eq!(gradient, [0.0, 0.0]);
/// ```
pub trait SmoothLoss: Send + Sync {
    /// The length of `β`.
    fn n_features(&self) -> usize;

    /// `f(β)`.
    fn value(&self, beta: &[f64]) -> f64;

    /// Writes `∇f(β)` to `out`.
    fn gradient(&self, beta: &[f64], out: &mut [f64]);

    /// Writes `∇f(β)` to `out` and returns `f(β)`. Worth overriding where they share work.
    fn value_and_gradient(&self, beta: &[f64], out: &mut [f64]) -> f64 {
        self.gradient(beta, out);
        self.value(beta)
    }

    /// The loss's part of the duality gap, which lets FISTA stop on one.
    ///
    /// For `f(β) = F(Xβ) ≥ 0` and the dual point `θ = scale · ∇F(Xβ)`, with `0 ≤ scale ≤ 1`, this
    /// is `F(Xβ) + F*(θ) − ⟨θ, Xβ⟩`. `value` is `f(β)`.
    fn conjugate_gap(&self, _beta: &[f64], _value: f64, _scale: f64) -> Option<f64> {
        None
    }

    /// A `μ` for which `f(β) − μ‖β‖²/2` is convex. If it is positive, a sum of terms has a duality gap
    /// even when each of them acts through an operator.
    fn strong_convexity(&self) -> f64 {
        0.0
    }

    /// The square roots of the diagonal of a typical `∇²f`, which make steps and tests independent of
    /// the units of each column.
    fn column_norms(&self) -> Option<Vec<f64>> {
        None
    }

    /// `∇²f(β)[columns, columns]` times each of `vectors`, which stand one after another. With it and
    /// [`column_norms`](Self::column_norms), there is a gap also when columns are unpenalised.
    /// It may add curvature where the loss is nearly straight.
    fn hessian_products(
        &self,
        _beta: &[f64],
        _columns: &[usize],
        _vectors: &[f64],
    ) -> Option<Vec<f64>> {
        None
    }

    /// Whether `step`, a Newton step on `columns` that hardly lowers the loss, is a direction of recession: one
    /// along which the loss keeps falling, as under perfect separation. Then there is no minimiser.
    fn recedes(&self, _columns: &[usize], _step: &[f64]) -> bool {
        false
    }
}
