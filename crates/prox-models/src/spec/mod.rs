pub mod grid;
pub mod grouping;
pub mod limits;
pub mod penalty;
pub mod validation;
