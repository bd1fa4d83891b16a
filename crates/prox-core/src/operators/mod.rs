//! Functions of the whole vector, for FISTA.

mod ball_l1;
mod ball_l2;
mod bounds;
mod fused_lasso;
mod norm_l2;
#[cfg(feature = "faer")]
mod nuclear_norm;
mod scaled;
mod separable_sum;
mod simplex;
mod slope;
mod total_variation;

pub use ball_l1::BallL1;
pub use ball_l2::BallL2;
pub use bounds::Bounds;
pub use fused_lasso::FusedLasso;
pub use norm_l2::NormL2;
#[cfg(feature = "faer")]
pub use nuclear_norm::NuclearNorm;
pub use scaled::Scaled;
pub use separable_sum::SeparableSum;
pub use simplex::Simplex;
pub use slope::Slope;
pub use total_variation::TotalVariation;
