//! Orthonormal groups (Simon and Tibshirani 2012, *Standardization and the group lasso penalty*).
//!
//! Here a group may lack full rank, and a spline basis is not stretched where the rows hardly reach.

use faer::Mat;
use prox_design::linalg::{eigen, unit};

use super::columns::{Columns, mean_of_positive};
use crate::error::{ModelError, Result};
use crate::runtime::memory::check_room;

/// Directions with less than this share of the largest variance do not count towards the rank.
const RANK_CUTOFF: f64 = 1e-12;
/// The least variance that a direction of a basis is taken to have, beside its columns' mean variance.
/// A function that is almost zero on the training rows is 1 somewhere, and a new row may be there.
const LEAST_VARIANCE: f64 = 0.1;
/// The decomposition is cubic in the columns, and at its peak holds about this many square matrices.
const MAX_COLUMNS: usize = 4096;
const COPIES: f64 = 10.0;

pub struct Whitening {
    /// A square `T` whose first `rank` columns make the group orthonormal, and whose others are zero.
    pub factors: Vec<f64>,
    /// Its pseudo-inverse.
    pub inverse: Vec<f64>,
    pub rank: usize,
    /// The least variance, for unit columns, that `T` stretches to 1.
    pub weakest: f64,
}

impl Whitening {
    pub fn new(
        x: &Columns<'_>,
        k: usize,
        columns: &[usize],
        variances: &[f64],
        is_basis: bool,
    ) -> Result<Self> {
        let len = columns.len();
        if len > MAX_COLUMNS {
            let allowed = format!("at most {MAX_COLUMNS} to be made orthonormal");
            return Err(ModelError::value(format!("the size of group {k}"), len, allowed));
        }
        check_room("making the groups orthonormal", COPIES * (len * len) as f64)?;
        let mut covariance = vec![0.0; len * len];
        x.view.gram(Some(x.weights), columns, columns, &mut covariance);
        let pooled = mean_of_positive(variances);
        let units: Vec<f64> = variances
            .iter()
            .map(|&own| unit(if is_basis && own > 0.0 { pooled } else { own }))
            .collect();
        let scaled = Mat::from_fn(len, len, |i, j| units[i] * covariance[i + j * len] * units[j]);
        let (values, vectors) = eigen(scaled.as_ref())
            .ok_or(ModelError::Unsuitable("a group's correlations could not be decomposed"))?;
        let rank = values.iter().filter(|&&value| value > RANK_CUTOFF * values[len - 1]).count();

        let assumed = |value: f64| if is_basis { value.max(LEAST_VARIANCE) } else { value };
        let (mut factors, mut inverse) = (vec![0.0; len * len], vec![0.0; len * len]);
        for (place, j) in (0..len).rev().take(rank).enumerate() {
            let spread = assumed(values[j]).sqrt();
            for i in (0..len).filter(|&i| units[i] > 0.0) {
                factors[i + place * len] = units[i] * vectors[(i, j)] / spread;
                inverse[place + i * len] = spread * vectors[(i, j)] / units[i];
            }
        }
        let weakest = values[len - rank..].iter().map(|&value| assumed(value)).fold(1.0, f64::min);
        Ok(Self { factors, inverse, rank, weakest })
    }
}
