//! Proximal Newton for a loss whose every evaluation is a pass over rows that are kept elsewhere.
//!
//! A pass gives the exact value, gradient and Hessian. It also gives the loss's part of the gap at two dual scales, and
//! convexity bounds that at any other. `model` minimises the expansion with the penalty's inner solver, which needs no
//! rows. Two such steps and one on the unpenalised columns usually prove a strength. Where a pass can serve many
//! points, `look_ahead` takes speculative steps at later strengths, and `newton` mostly has only to certify.

mod expanded;
mod look_ahead;
mod model;
mod newton;
mod speculation;

pub use look_ahead::LookAhead;
