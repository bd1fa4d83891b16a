//! Constraints: penalties that are 0 on a set and `∞` elsewhere, whose prox is the projection.

mod affine;
mod ball_l0;
mod ball_l1;
mod ball_l2;
mod ball_linf;
mod binary;
mod bounds;
mod isotonic;
mod radius;
mod second_order_cone;
mod set;
mod simplex;
mod slab;
mod sphere;
mod tied;

pub use affine::AffineSet;
pub use ball_l0::BallL0;
pub use ball_l1::BallL1;
pub use ball_l2::BallL2;
pub use ball_linf::BallLinf;
pub use binary::Binary;
pub use bounds::Bounds;
pub use isotonic::Isotonic;
pub use radius::OfRadius;
pub use second_order_cone::{RotatedCone, SecondOrderCone};
pub use simplex::Simplex;
pub use slab::Slab;
pub use sphere::Sphere;
pub use tied::Tied;
