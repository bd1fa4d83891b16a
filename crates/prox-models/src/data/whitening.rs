//! Orthonormal groups (Simon and Tibshirani 2012, *Standardization and the group lasso penalty*).
//!
//! Here a group may lack full rank, and a spline basis is not stretched where the rows hardly reach.

use faer::Mat;
use prox_design::linalg::{eigen, product, unit};

use super::columns::{Columns, mean_of_positive};
use crate::error::{ModelError, Result, check_value};
use crate::runtime::memory::check_room;

/// Directions with less than this fraction of the largest variance do not count towards the rank.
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
        let allowed = format_args!("at most {MAX_COLUMNS} to be made orthonormal");
        check_value(len <= MAX_COLUMNS, format_args!("the size of group {k}"), len, allowed)?;
        check_room("making the groups orthonormal", COPIES * (len * len) as f64)?;
        let pooled = mean_of_positive(variances);
        let unit_of = |&own: &f64| unit(if is_basis && own > 0.0 { pooled } else { own });
        let units = Vec::from_iter(variances.iter().map(unit_of));
        let rows = Vec::from_iter((0..x.weights.len()).filter(|&i| x.weights[i] > 0.0));
        let decomposed = if rows.len() < len {
            by_rows(x, &rows, columns, &units)
        } else {
            by_columns(x, columns, &units)
        };
        let (values, vectors) = decomposed
            .ok_or(ModelError::Unsuitable("a group's correlations could not be decomposed"))?;
        let count = values.len();
        let rank = values.iter().filter(|&&value| value > RANK_CUTOFF * values[count - 1]).count();

        let assumed = |value: f64| if is_basis { value.max(LEAST_VARIANCE) } else { value };
        let (mut factors, mut inverse) = (vec![0.0; len * len], vec![0.0; len * len]);
        for (place, j) in (0..count).rev().take(rank).enumerate() {
            let spread = assumed(values[j]).sqrt();
            for i in (0..len).filter(|&i| units[i] > 0.0) {
                factors[i + place * len] = units[i] * vectors[(i, j)] / spread;
                inverse[place + i * len] = spread * vectors[(i, j)] / units[i];
            }
        }
        let weakest =
            values[count - rank..].iter().map(|&value| assumed(value)).fold(1.0, f64::min);
        Ok(Self { factors, inverse, rank, weakest })
    }
}

/// The eigenvalues, ascending, and the eigenvectors of the covariance of `columns` times their `units`.
fn by_columns(x: &Columns<'_>, columns: &[usize], units: &[f64]) -> Option<(Vec<f64>, Mat<f64>)> {
    let len = columns.len();
    let mut covariance = vec![0.0; len * len];
    x.view.gram(Some(x.weights), columns, columns, &mut covariance);
    eigen(Mat::from_fn(len, len, |i, j| units[i] * covariance[i + j * len] * units[j]).as_ref())
}

/// The largest of them, one for each of the `rows` that count: if `ZZᵀu = du`, then `Zᵀu / √d` is a
/// unit eigenvector of `ZᵀZ`.
fn by_rows(
    x: &Columns<'_>,
    rows: &[usize],
    columns: &[usize],
    units: &[f64],
) -> Option<(Vec<f64>, Mat<f64>)> {
    let (mut z, mut column) = (Mat::zeros(rows.len(), columns.len()), vec![0.0; x.weights.len()]);
    for (place, (&j, &unit)) in columns.iter().zip(units).enumerate() {
        column.fill(0.0);
        x.view.add_product(&[j], &[unit], &mut column);
        let entries = z.col_as_slice_mut(place).iter_mut().zip(rows);
        entries.for_each(|(entry, &i)| *entry = x.weights[i].sqrt() * column[i]);
    }
    let (values, left) = eigen(product(z.as_ref(), z.transpose()).as_ref())?;
    let left = Mat::from_fn(rows.len(), rows.len(), |i, j| left[(i, j)] * unit(values[j]));
    Some((values, product(z.transpose(), left.as_ref())))
}
