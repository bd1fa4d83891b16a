//! What a fit asks of the machine: memory, threads, and a way to watch and stop it.

pub mod memory;
pub mod progress;
pub mod stoppable;
pub mod threaded;
pub mod threads;
