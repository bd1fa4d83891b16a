//! Responses, columns and rows: how they are coded, viewed and summarised.

pub mod columns;
pub mod extremes;
pub mod genotypes;
mod levelling;
pub mod means;
pub mod moments;
pub mod predictors;
pub mod residuals;
pub mod response;
pub mod survival;
pub mod unweighted;
pub mod views;
pub mod whitening;
