//! From a frame's variables to columns and groups. All of it is learned from one set of training rows.

pub mod frame;

mod levels;
mod spline;
pub mod tally;

pub mod encode;
pub mod layout;
pub mod learn;
