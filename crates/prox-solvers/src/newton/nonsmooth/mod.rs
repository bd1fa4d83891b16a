//! Non-smooth losses, by the method of multipliers: Rockafellar (1976), *Augmented Lagrangians and
//! applications of the proximal point algorithm in convex programming*.
//!
//! `multipliers` has proximal Newton minimise a smoothed loss, on residuals that the last dual point has
//! shifted. That only steers: `primal_dual` is certified by the duality gap of the loss itself.

mod loss;
mod multipliers;
mod primal_dual;

pub use loss::NonSmoothLoss;
pub use multipliers::Multipliers;
