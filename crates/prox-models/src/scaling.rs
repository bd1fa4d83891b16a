use faer::Mat;
use prox_core::Groups;
use prox_design::linalg::{eigen, unit};
use prox_design::{Design, Recombination};

use crate::ModelError;

/// The scale on which coefficients are penalised: the penalty sees `θ`, where `β = Tθ`.
///
/// Variances are weighted by row and divide by `n`. Without an intercept they are taken about zero.
/// A column without variance gets a coefficient of exactly 0.
///
/// ```
/// # use prox_design::faer::mat;
/// # use prox_models::{Regression, Standardize};
/// let (metres, millimetres) = (mat![[1.0], [3.0]], mat![[1000.0], [3000.0]]);
/// let slope = |x| Regression::new(x, &[0.0, 4.0])?.standardize(Standardize::Columns).fit(1.0);
/// assert!((slope(&metres)?.coefficients().values()[0] - 1.0).abs() < 1e-9);
/// assert!((slope(&millimetres)?.coefficients().values()[0] - 0.001).abs() < 1e-12);
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standardize {
    /// `T = I`, so the stated objective is the one solved.
    None,
    /// Each column has variance 1.
    Columns,
    /// Each group has one scale, under which its varying columns have a mean variance of 1.
    Groups,
    /// Each group's columns are uncorrelated with variance 1, and its default weight is `√rank`.
    ///
    /// The penalty is then on the spread of the group's contribution, so selection does not depend
    /// on a factor's reference level or a spline's basis. Directions weaker than 1e-6 of the
    /// strongest, after scaling the columns, do not count towards the rank.
    Orthonormal,
}

/// The square of that 1e-6.
const RANK_CUTOFF: f64 = 1e-12;
/// The largest group that is made orthonormal.
const MAX_ORTHONORMAL: usize = 4096;

/// The weighted mean of each column, for weights that sum to 1.
pub fn means(x: &dyn Design, weights: &[f64]) -> Vec<f64> {
    let (n_rows, columns) = (x.n_rows(), Vec::from_iter(0..x.n_cols()));
    let heaviest = (0..n_rows).max_by(|&a, &b| weights[a].total_cmp(&weights[b]));
    let probes = weights.iter().copied().chain((0..n_rows).map(|i| f64::from(Some(i) == heaviest)));
    let mut means = vec![0.0; 2 * columns.len()];
    x.transpose_product(&columns, &Vec::from_iter(probes), &mut means);
    let row = means.split_off(columns.len());

    // A second pass makes a constant column's mean exact, so that it vanishes when centred.
    let is_flat = |&j: &usize| (row[j] - means[j]).abs() < 1e-3 * means[j].abs();
    let flat: Vec<usize> = columns.into_iter().filter(is_flat).collect();
    if !flat.is_empty() {
        let mut errors = vec![0.0; flat.len()];
        x.shifted(&means).transpose_product(&flat, weights, &mut errors);
        flat.iter().zip(errors).for_each(|(&j, error)| means[j] += error);
    }
    means
}

pub struct Scaling {
    pub recombination: Recombination,
    /// Its pseudo-inverse, from `β` to `θ`.
    pub inverse: Recombination,
    /// For each group: its size, or its rank if it is orthonormal.
    pub dimensions: Vec<usize>,
    /// By how much `T` magnifies the relative error of the columns' products.
    pub magnification: f64,
}

impl Standardize {
    /// Learns `T` from the centred `x`, for weights that sum to 1.
    pub(crate) fn learn(
        self,
        x: &dyn Design,
        weights: &[f64],
        groups: &Groups,
    ) -> Result<Option<Scaling>, ModelError> {
        if self == Self::None {
            return Ok(None);
        }
        let mut recombination = Recombination::identity(x.n_cols());
        let mut inverse = recombination.clone();
        let mut dimensions: Vec<usize> = groups.iter().map(<[usize]>::len).collect();
        let mut magnification = 1f64;
        if self == Self::Orthonormal {
            if let Some(k) = dimensions.iter().position(|&size| size > MAX_ORTHONORMAL) {
                let allowed = format!("at most {MAX_ORTHONORMAL} to be made orthonormal");
                return Err(ModelError::value(
                    format!("the size of group {k}"),
                    dimensions[k],
                    allowed,
                ));
            }
            for (columns, dimension) in groups.iter().zip(&mut dimensions) {
                let ([factors, undoing], rank, weakest) = whitening(x, weights, columns)?;
                magnification = magnification.max(columns.len() as f64 / weakest);
                recombination.set(columns, columns, &factors);
                inverse.set(columns, columns, &undoing);
                *dimension = rank;
            }
        } else {
            let mut variances = vec![0.0; x.n_cols()];
            x.squared_norms(Some(weights), groups.order(), &mut variances);
            for (k, columns) in groups.iter().enumerate() {
                let variances = &variances[groups.span(k)];
                let pooled = variances.iter().sum::<f64>()
                    / variances.iter().filter(|&&v| v > 0.0).count() as f64;
                for (&j, &own) in columns.iter().zip(variances) {
                    let variance = if self == Self::Groups && own > 0.0 { pooled } else { own };
                    recombination.set(&[j], &[j], &[unit(variance)]);
                    inverse.set(&[j], &[j], &[variance.sqrt()]);
                }
            }
        }
        Ok(Some(Scaling { recombination, inverse, dimensions, magnification }))
    }
}

/// A square `T` whose first `rank` columns make the group orthonormal, and whose others are zero;
/// its pseudo-inverse; that rank; and the least eigenvalue of the correlations that counts.
fn whitening(
    x: &dyn Design,
    weights: &[f64],
    columns: &[usize],
) -> Result<([Vec<f64>; 2], usize, f64), ModelError> {
    let len = columns.len();
    let mut covariance = vec![0.0; len * len];
    x.gram(Some(weights), columns, columns, &mut covariance);
    let units: Vec<f64> =
        covariance.iter().step_by(len + 1).map(|&variance| unit(variance)).collect();
    let correlation = Mat::from_fn(len, len, |i, j| units[i] * covariance[i + j * len] * units[j]);
    let (values, vectors) = eigen(correlation.as_ref())
        .ok_or(ModelError::Unsuitable("a group's correlations could not be decomposed"))?;
    let rank = values.iter().filter(|&&value| value > RANK_CUTOFF * values[len - 1]).count();
    let (mut factors, mut undoing) = (vec![0.0; len * len], vec![0.0; len * len]);
    for (place, j) in (0..len).rev().take(rank).enumerate() {
        for i in (0..len).filter(|&i| units[i] > 0.0) {
            factors[i + place * len] = units[i] * vectors[(i, j)] / values[j].sqrt();
            undoing[place + i * len] = values[j].sqrt() * vectors[(i, j)] / units[i];
        }
    }
    Ok(([factors, undoing], rank, values.get(len - rank).copied().unwrap_or(1.0)))
}
