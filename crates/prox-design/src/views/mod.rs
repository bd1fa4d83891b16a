//! Designs that are made from another, without a copy of it.

mod affine;
mod recombination;
mod repeated;
mod stacked;

pub use affine::{Recombined, WithOnes, shifted_by_ones};
pub use recombination::Recombination;
pub use repeated::Repeated;
pub use stacked::Stacked;
