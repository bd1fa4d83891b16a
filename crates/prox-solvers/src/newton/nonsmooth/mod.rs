//! Non-smooth losses, by the method of multipliers: Rockafellar (1976), *Augmented Lagrangians and
//! applications of the proximal point algorithm in convex programming*.
//!
//! `multipliers` has proximal Newton minimise a smoothed loss, on residuals that the last dual point has
//! shifted. That only steers: `primal_dual` is certified by the duality gap of the loss itself.
//!
//! A piecewise linear loss has no curvature to guide those rounds, and they take thousands of sweeps. So under group
//! norms and ridges, `predictor_corrector` first takes interior-point steps on the `restricted` problem.

mod cone;
mod loss;
mod multipliers;
mod predictor_corrector;
mod primal_dual;
mod restricted;
mod row;

pub use loss::NonSmoothLoss;
pub use multipliers::Multipliers;
