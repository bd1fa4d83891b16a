//! What a fit gives, as plain data. Nothing here can fail, so an error can carry it.

pub mod encoding;
pub mod fingerprint;
pub mod fitted;
pub mod genotypes;
pub mod hazard;
pub mod metadata;
pub mod path;
pub mod steps;
pub mod summary;
