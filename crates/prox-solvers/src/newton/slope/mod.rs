//! The inner solver for SLOPE: coordinate descent on its clusters, after Larsson, Klopfenstein, Massias and
//! Wallin (2023), *Coordinate descent for SLOPE*. They split clusters by a proximal gradient step, which correlated
//! columns would make short. Here a cluster is split as the shortest such step would split it, and each piece then
//! moves on its own, so no step size is needed.
//!
//! `sweep` and `newton` each lower a quadratic model, and `clusters` keeps the order of the coefficients.

mod clusters;
mod descent;
mod newton;
mod sweep;

pub use descent::ClusterDescent;
