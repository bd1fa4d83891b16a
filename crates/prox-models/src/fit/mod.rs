//! From settings and rows, wherever those are, to models. Only here is a solver chosen.

mod adaptive;
pub mod fold;
pub mod grid;
pub mod null_model;
pub mod per_fold;
pub mod pilot;
pub mod problem;
mod relaxed;
pub mod sample;
pub mod scaling;
pub mod solve;
pub mod solver;
mod summarised;
pub mod trainer;
pub mod training;
pub mod unscale;
pub mod with_intercepts;
