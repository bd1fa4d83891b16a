/// The scale on which coefficients are penalised: the penalty sees `θ`, where `β = Tθ`.
///
/// Variances are weighted by row and divide by `n`. Without an intercept they are taken about zero.
/// A column without variance, or with a spread below 1e-11 of its mean, gets a coefficient of exactly 0.
///
/// ```
/// # use prox_design::faer::mat;
/// # use prox_models::{Regression, Standardize};
/// let (metres, millimetres) = (mat![[1.0], [3.0]], mat![[1000.0], [3000.0]]);
/// let slope = |x| Regression::new(x, &[0.0, 4.0])?.standardize(Standardize::Columns).fit(1.0);
/// assert!((slope(&metres)?.coefficients().values()[0] - 1.0).abs() < 1e-9);
/// assert!((slope(&millimetres)?.coefficients().values()[0] - 0.001).abs() < 1e-12);
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standardize {
    /// The default: [`Columns`](Self::Columns), but [`Groups`](Self::Groups) for a factor's levels or a
    /// spline basis, where scaling one by one would blow up what is rare.
    ///
    /// Those are the groups with entries in `[0, 1]` that are all 0 or 1, or of which some column
    /// reaches a fair part of that range and some column is mostly near 0. A group for which the penalty
    /// [declares bounds](prox_core::Constraint::Bounds) is not scaled, so that they stay in your own units.
    Auto,
    /// `T = I`, so the stated objective is the one solved.
    None,
    /// Each column has variance 1.
    Columns,
    /// Each group has one scale, under which its varying columns have a mean variance of 1.
    Groups,
    /// Each group's columns are uncorrelated with variance 1, and its default weight is `√rank`.
    ///
    /// The penalty is then on the spread of the group's contribution, so selection does not depend
    /// on a factor's reference level or a spline's basis. Directions weaker than 1e-6 of the
    /// strongest, after scaling the columns, do not count towards the rank. A spline basis is
    /// not stretched in directions that the training rows hardly reach, since new rows may.
    Orthonormal,
}
