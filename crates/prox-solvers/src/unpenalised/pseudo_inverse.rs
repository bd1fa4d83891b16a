use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use prox_core::vector::{add_scaled, dot};
use prox_design::linalg::{eigen, unit};
use prox_losses::Curvature;

/// Above this many unpenalised columns they are not factorised together, and there is no gap.
pub const MAX_FREE: usize = 1024;
/// A Hessian in `f64` resolves directions with at least this fraction of its largest curvature.
const MIN_RESOLVED_RATIO: f64 = 1e-10;
/// A smaller ratio is rounding error, so it is raised to this before it is measured again.
const RAISED_RATIO: f64 = 1e-12;
/// Directions with a smaller ratio have too few digits, and are measured again.
const MIN_ACCURATE_RATIO: f64 = 1e-6;
/// What the second measurement resolves. Times `RAISED_RATIO`, it is a condition number of 1e13.
const MIN_REMEASURED_RATIO: f64 = 1e-14;

/// Newton steps on unpenalised columns: `−TTᵀg`, where `TTᵀ` is a pseudo-inverse of their Hessian.
pub struct PseudoInverse {
    directions: Mat<f64>,
}

/// Eigenvectors of unit curvature, weakest first, where each eigenvalue is first replaced by
/// `adjust(its ratio to the largest)`; and those ratios.
fn whitening(matrix: MatRef<'_, f64>, adjust: impl Fn(f64) -> Option<f64>) -> (Mat<f64>, Vec<f64>) {
    let (values, vectors) = eigen(matrix).unwrap_or((Vec::new(), Mat::new()));
    let top = values.last().copied().unwrap_or(0.0);
    let ratio = |j: usize| adjust(values[j] / top).filter(|_| top > 0.0).map(|ratio| (j, ratio));
    let (kept, ratios): (Vec<usize>, Vec<f64>) = (0..values.len()).filter_map(ratio).unzip();
    let entry = |i: usize, j: usize| vectors[(i, kept[j])] / (ratios[j] * top).sqrt();
    (Mat::from_fn(matrix.nrows(), kept.len(), entry), ratios)
}

/// The same for normalised columns, in the columns' own units.
fn directions(
    hessian: &[f64],
    len: usize,
    adjust: impl Fn(f64) -> Option<f64>,
) -> (Mat<f64>, Vec<f64>) {
    let hessian = MatRef::from_column_major_slice(hessian, len, len);
    let units: Vec<f64> = (0..len).map(|j| unit(hessian[(j, j)])).collect();
    let normalised = Mat::from_fn(len, len, |i, j| units[i] * hessian[(i, j)] * units[j]);
    let (mut kept, ratios) = whitening(normalised.as_ref(), adjust);
    kept.row_iter_mut().zip(units).for_each(|(row, unit)| row.iter_mut().for_each(|x| *x *= unit));
    (kept, ratios)
}

fn above(cutoff: f64) -> impl Fn(f64) -> Option<f64> {
    move |ratio| (ratio > cutoff).then_some(ratio)
}

impl PseudoInverse {
    /// Only the directions that the Hessian resolves well.
    pub fn coarse(hessian: &[f64], len: usize) -> Self {
        Self::above(MIN_RESOLVED_RATIO, hessian, len)
    }

    /// Only the directions with more than this fraction of the largest curvature.
    pub fn above(ratio: f64, hessian: &[f64], len: usize) -> Self {
        Self { directions: directions(hessian, len, above(ratio)).0 }
    }

    /// Also the directions that squaring the columns loses.
    /// Their curvature is measured again by `product`, which must go through the columns.
    pub fn fine(hessian: &[f64], len: usize, product: impl Fn(&[f64]) -> Vec<f64>) -> Self {
        let (rough, ratios) = directions(hessian, len, |ratio| Some(ratio.max(RAISED_RATIO)));
        if ratios.first().is_none_or(|&weakest| weakest > MIN_RESOLVED_RATIO) {
            return Self { directions: rough };
        }
        // Each entry of the lower triangle comes from the weaker of its two directions.
        let mut second = Mat::<f64>::identity(len, len);
        for j in (0..len).take_while(|&j| ratios[j] < MIN_ACCURATE_RATIO) {
            let column = product(rough.col_as_slice(j));
            (j..len).for_each(|i| second[(i, j)] = dot(rough.col_as_slice(i), &column));
        }
        let (correction, _) = whitening(second.as_ref(), above(MIN_REMEASURED_RATIO));
        let mut directions = Mat::zeros(len, correction.ncols());
        matmul(&mut directions, Accum::Replace, &rough, &correction, 1.0, Par::Seq);
        Self { directions }
    }

    /// The [coarse](Self::coarse) or the [fine](Self::fine) one, for some `columns`.
    pub fn from_columns(curvature: &Curvature<'_>, columns: &[usize], is_coarse: bool) -> Self {
        let hessian = curvature.true_block(columns, columns);
        // Where rows interact the Hessian may be singular, and its null space must stay out.
        if is_coarse || curvature.coupling.is_some() {
            return Self::coarse(&hessian, columns.len());
        }
        Self::fine(&hessian, columns.len(), |v| curvature.product(columns, v))
    }

    /// Writes the step for `gradient`, and returns the squared Newton decrement.
    pub fn step(&self, gradient: &[f64], out: &mut [f64]) -> f64 {
        out.fill(0.0);
        (0..self.directions.ncols()).fold(0.0, |decrement, j| {
            let direction = self.directions.col_as_slice(j);
            let slope = dot(direction, gradient);
            add_scaled(out, -slope, direction);
            decrement + slope * slope
        })
    }
}
