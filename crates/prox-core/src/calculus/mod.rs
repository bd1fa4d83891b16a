//! Penalties that are made from others, with an exact prox.

mod conjugate;
mod distance;
mod envelope;
mod of_group_norms;
mod on_each_group;
mod orthogonal;
mod regularised;
mod rescaled;
mod scaled;
mod tilted;
mod translated;

pub use conjugate::Conjugate;
pub use distance::Distance;
pub use envelope::MoreauEnvelope;
pub use of_group_norms::OfGroupNorms;
pub use on_each_group::{OnEachGroup, SeparableSum, SingleBlock};
pub use orthogonal::Orthogonal;
pub use regularised::Regularised;
pub use rescaled::Rescaled;
pub use scaled::Scaled;
pub use tilted::Tilted;
pub use translated::Translated;
