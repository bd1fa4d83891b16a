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

/// The share by which rounding may put a projection outside its set.
const SLACK: f64 = 1e-12;

fn indicator(is_inside: bool) -> f64 {
    if is_inside { 0.0 } else { f64::INFINITY }
}

/// The dual scale of a norm at strength `lambda`, from the dual norm of `v`.
fn scale_within(lambda: f64, dual_norm: f64) -> f64 {
    if dual_norm == 0.0 { f64::INFINITY } else { lambda / dual_norm }
}
