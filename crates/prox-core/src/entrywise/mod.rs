//! Sums of one function of each entry. Each is a `Scalar` under an alias of [`Entrywise`].

mod berhu;
mod capped_l1;
mod entropy;
mod hinge;
mod insensitive;
mod kullback_leibler;
mod log_penalty;
mod negative_log;
mod norm_l0;
mod norm_lq;
mod pinball;
mod sum;

pub use berhu::Berhu;
pub use capped_l1::CappedL1;
pub use entropy::NegativeEntropy;
pub use hinge::{Hinge, SquaredHinge};
pub use insensitive::EpsilonInsensitive;
pub use kullback_leibler::KullbackLeibler;
pub use log_penalty::LogPenalty;
pub use negative_log::NegativeLog;
pub use norm_l0::NormL0;
pub use norm_lq::NormLq;
pub use pinball::Pinball;
pub use sum::Entrywise;
