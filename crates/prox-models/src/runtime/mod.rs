//! What a fit asks of the machine: memory, threads, and a way to watch and stop it.

pub mod memory;
pub mod piecewise;
pub mod progress;
pub mod threads;
