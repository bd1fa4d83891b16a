//! Responses, columns and rows: how they are coded, viewed and summarised.

pub mod columns;
pub mod means;
pub mod moments;
pub mod predictors;
pub mod residuals;
pub mod response;
pub mod survival;
pub mod views;
pub mod whitening;
