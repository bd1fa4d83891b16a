mod bounded;
mod elastic_net;
mod group_norm_l2;
mod mcp;
mod non_negative;
mod norm_l1;
mod radial;
mod scad;
mod sparse_group_lasso;

pub use bounded::BoundedGroupNormL2;
pub use elastic_net::{ElasticNet, GroupElasticNet};
pub use group_norm_l2::GroupNormL2;
pub use mcp::{GroupMcp, Mcp};
pub use non_negative::NonNegative;
pub use norm_l1::NormL1;
pub use radial::Radial;
pub use scad::{GroupScad, Scad};
pub use sparse_group_lasso::SparseGroupLasso;
