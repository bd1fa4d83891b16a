use faer::{Mat, MatRef};
use prox_core::vector::{dot, sum};
use prox_design::linalg::cholesky;
use prox_design::{Design, Kernels};

use crate::Model;
use crate::scaling::{means, unit};

/// A generous bound on the error of a sum of products, relative to the two columns' norms.
const ERROR: f64 = 128.0 * f64::EPSILON;

/// All that least squares needs of some rows: the weighted means and centred products of `[X y]`.
#[derive(Clone, Debug)]
pub struct Moments {
    weight: f64,
    /// The means are `shifts + offsets`, which keeps their digits beside a spread of 1e-8 of them.
    shifts: Vec<f64>,
    offsets: Vec<f64>,
    products: Mat<f64>,
    /// For each column, the sum of squares that its rounding errors are relative to.
    sizes: Vec<f64>,
}

/// `p + 1` rows that have the products of all the rows, over their total weight.
pub struct Condensed {
    /// `[X y]`.
    pub rows: Mat<f64>,
    /// Of `[X y]`, if the rows are centred.
    pub means: Option<Vec<f64>>,
    /// As in `BlockLoss::summary_error`.
    pub error: f64,
}

impl Moments {
    /// The moments under each of several weightings of the same rows, which share passes over `X`.
    pub(crate) fn of_parts(
        x: &dyn Design,
        y: &[f64],
        parts: &[Vec<f64>],
        run: impl FnOnce(&(dyn Fn(usize) -> Self + Sync)) -> Vec<Self>,
    ) -> Vec<Self> {
        let (n_cols, columns) = (x.n_cols(), Vec::from_iter(0..x.n_cols()));
        let mut shares: Vec<f64> =
            (0..y.len()).map(|i| parts.iter().map(|part| part[i]).sum()).collect();
        let total = sum(&shares);
        shares.iter_mut().for_each(|share| *share /= total);
        let mut shifts = means(x, &shares);
        let x = x.shifted(&shifts);
        shifts.push(crate::intercept::mean(y, &shares));
        let y: Vec<f64> = y.iter().map(|y| y - shifts[n_cols]).collect();

        let weighted =
            |part: &Vec<f64>| part.iter().zip(&y).map(|(w, y)| w * y).collect::<Vec<_>>();
        let vectors: Vec<f64> =
            parts.iter().flat_map(|part| [part.clone(), weighted(part)]).flatten().collect();
        let mut crossed = vec![0.0; 2 * parts.len() * n_cols];
        x.transpose_product(&columns, &vectors, &mut crossed);
        run(&|part| {
            let (weights, weighted) =
                vectors[2 * part * y.len()..][..2 * y.len()].split_at(y.len());
            let (sums, with_y) = crossed[2 * part * n_cols..][..2 * n_cols].split_at(n_cols);
            let (weight, mut gram) = (sum(weights), vec![0.0; n_cols * n_cols]);
            x.gram(Some(weights), &columns, &columns, &mut gram);
            let squares: f64 =
                weighted.chunks(4096).zip(y.chunks(4096)).map(|(a, b)| dot(a, b)).sum();
            let about_shifts = |i: usize, j: usize| match (i < n_cols, j < n_cols) {
                (true, true) => gram[i + j * n_cols],
                (false, false) => squares,
                _ => with_y[i.min(j)],
            };
            let sums = sums.iter().copied().chain([sum(weighted)]);
            let offsets: Vec<f64> = sums.map(|sum| sum / weight.max(f64::MIN_POSITIVE)).collect();
            Self {
                weight,
                products: Mat::from_fn(n_cols + 1, n_cols + 1, |i, j| {
                    about_shifts(i, j) - weight * offsets[i] * offsets[j]
                }),
                sizes: (0..=n_cols).map(|j| about_shifts(j, j)).collect(),
                shifts: shifts.clone(),
                offsets,
            }
        })
    }

    /// Adds `other`'s rows, or with a `sign` of −1 takes them out again.
    pub(crate) fn add(&mut self, other: &Self, sign: f64) {
        let (added, len) = (sign * other.weight, self.shifts.len());
        if self.weight == 0.0 {
            self.shifts.clone_from(&other.shifts);
            self.offsets.clone_from(&other.offsets);
        }
        let apart: Vec<f64> = (0..len)
            .map(|j| (other.shifts[j] - self.shifts[j]) + (other.offsets[j] - self.offsets[j]))
            .collect();
        let share = if added == 0.0 { 0.0 } else { added / (self.weight + added) };
        for j in 0..len {
            let factor = self.weight * share * apart[j];
            let terms = other.products.col_as_slice(j).iter().zip(&apart);
            for (product, (term, apart)) in self.products.col_as_slice_mut(j).iter_mut().zip(terms)
            {
                *product += sign * term + factor * apart;
            }
            self.offsets[j] += share * apart[j];
            self.sizes[j] += (factor * apart[j]).abs() + other.sizes[j];
        }
        self.weight += added;
    }

    /// `None` if a column's spread is lost in its rounding errors.
    pub(crate) fn condense(&self, is_centred: bool) -> Option<Condensed> {
        let len = self.shifts.len();
        let means: Vec<f64> = (0..len).map(|j| self.shifts[j] + self.offsets[j]).collect();
        let level = |j: usize| if is_centred { 0.0 } else { means[j] };
        let product =
            |i: usize, j: usize| self.products[(i, j)] / self.weight + level(i) * level(j);
        let loss = |j: usize| self.sizes[j] / self.weight / product(j, j).max(0.0);
        let error = ERROR * (0..len).filter(|&j| self.sizes[j] > 0.0).map(loss).fold(1.0, f64::max);
        let units: Vec<f64> = (0..len).map(|j| unit(product(j, j))).collect();
        // Half of the error goes on the diagonal, so that dependent columns can be factorised.
        let correlation = |i: usize, j: usize| {
            if i == j { 1.0 + error / 2.0 } else { units[i] * product(i, j) * units[j] }
        };
        let factor = cholesky(Mat::from_fn(len, len, correlation)).filter(|_| error < 1e-6)?;
        let spreads: Vec<f64> = (0..len).map(|j| product(j, j).max(0.0).sqrt()).collect();
        let rows = Mat::from_fn(len, len, |i, j| factor[(j, i)] * spreads[j]);
        Some(Condensed { rows, means: is_centred.then_some(means), error })
    }

    /// Each model's weighted mean squared error on these rows, unless rounding would show in one.
    pub(crate) fn squared_errors(&self, models: &[Model]) -> Option<Vec<f64>> {
        let len = self.shifts.len();
        let vectors: Vec<f64> = models
            .iter()
            .flat_map(|model| [model.coefficients.to_vec(), vec![-1.0]].concat())
            .collect();
        let mut images = Mat::zeros(len, models.len());
        let all = MatRef::from_column_major_slice(&vectors, len, models.len());
        Kernels::default().add_combination(self.products.as_ref().into(), all, images.as_mut());
        let errors =
            models.iter().zip(vectors.chunks(len)).enumerate().map(|(place, (model, vector))| {
                let terms = model.coefficients.indices().iter().zip(&model.centres);
                let terms = terms
                    .map(|(&j, centre)| vector[j] * ((self.shifts[j] - centre) + self.offsets[j]));
                let bias = (model.baselines[0] - self.shifts[len - 1]) - self.offsets[len - 1]
                    + terms.sum::<f64>();
                let squares = dot(vector, images.col_as_slice(place)) + self.weight * bias * bias;
                let size: f64 =
                    vector.iter().zip(&self.sizes).map(|(b, size)| b.abs() * size.sqrt()).sum();
                (squares >= 1e6 * ERROR * size * size).then_some(squares / self.weight)
            });
        errors.collect()
    }
}
