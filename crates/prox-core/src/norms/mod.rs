//! Norms of the whole vector, and their like.

mod fused_lasso;
mod norm_l2;
mod norm_l21;
mod norm_linf;
mod powers;
mod slope;
mod slope_block;
mod squared_norm_l1;
mod sum_largest;
mod total_variation;
mod tree;

pub use fused_lasso::FusedLasso;
pub use norm_l2::NormL2;
pub use norm_l21::NormL21;
pub use norm_linf::NormLinf;
pub use powers::{CubedNormL2, SquaredNormL2};
pub use slope::Slope;
pub use slope_block::SlopeBlock;
pub use squared_norm_l1::SquaredNormL1;
pub use sum_largest::SumLargest;
pub use total_variation::TotalVariation;
pub use tree::TreeNormL2;
