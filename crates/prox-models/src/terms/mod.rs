//! From a frame's variables to columns and groups. All of it is learned from one set of training rows.

pub mod frame;

pub mod distinct;
mod levels;
pub mod spline;
pub mod tally;

pub mod members;

pub mod encode;
pub mod layout;
pub mod learn;
