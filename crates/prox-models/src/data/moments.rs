//! Centred products that merge by the pairwise update of Chan, Golub and LeVeque 1983, *Algorithms
//! for computing the sample variance: analysis and recommendations*. Here rows have weights and can be
//! taken out again, and a bound on the rounding errors is carried along.

use std::collections::BTreeMap;
use std::ops::Range;

use faer::{Mat, MatRef};
use prox_core::vector::{dot, sum};
use prox_design::linalg::JitteredCholesky;
use prox_design::{Design, IntoDesign, Kernels};
use prox_losses::Gaussian;
use prox_losses::checks::check_response;

use super::columns::{MAX_F32_VARIATION, could_be_fractions, is_unit_range};
use super::means::{means, n_counted, raised, weighted_mean};
use super::unweighted::scorable;
use crate::error::{Result, check_size, check_value, checked_weights, require};
use crate::model::fitted::Model;
use crate::runtime::threads::in_order;

/// A generous bound on the error of a sum of products, relative to the two columns' norms.
const SUM_ERROR: f64 = 128.0 * f64::EPSILON;
/// The largest relative error with which moments still stand for the rows, in a fit or a score.
const MAX_ERROR: f64 = 1e-6;
/// The first jitter of their factorisation beside that bound, which is generous.
const FIRST_JITTER: f64 = 1.0 / 64.0;
/// A sum of squares that is this far below its terms has lost two digits.
const MAX_CANCELLATION: f64 = 100.0;
/// The products of this many columns take 128 MB.
pub const MAX_COLUMNS: usize = 4096;
/// Long sums are added up in pieces of this length, which keeps their rounding errors small.
const SUM_LENGTH: usize = 4096;

/// All that least squares needs of some rows: the weighted means and centred products of `[X y]`.
///
/// Moments of several sets of rows merge in any order, and large means cost no digits. So rows can be
/// streamed, or summarised where they are stored. The size is that of a `p × p` matrix, for `p` up to
/// 4,096. The default has no rows. Its serde form is for transport between copies of one release.
///
/// ```
/// use prox_design::faer::mat;
/// use prox_models::{Moments, Regression};
///
/// let mut all = Moments::default();
/// for (x, y) in [(mat![[1.0]], [0.0]), (mat![[3.0]], [4.0])] {
///     all.merge(&Moments::of(&x, &y, None)?)?;
/// }
/// let model = Regression::from_moments([all])?.fit(0.5)?;
/// assert!((model.coefficients().values()[0] - 1.5).abs() < 1e-9);
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Moments {
    /// The rows of positive weight.
    n_rows: usize,
    /// The responses are the last columns.
    n_responses: usize,
    has_fractional_weights: bool,
    weight: f64,
    /// The means are `shifts + offsets`, which keeps their digits beside a spread of 1e-8 of them.
    shifts: Vec<f64>,
    offsets: Vec<f64>,
    /// Column by column.
    products: Vec<f64>,
    /// For each column, the sum of squares that its rounding errors are relative to.
    sizes: Vec<f64>,
    /// For each column, whether it is known to have all its entries in `[0, 1]`.
    are_fractions: Vec<bool>,
    /// The ranges of the columns that are nearly constant, which tell whether that is rounding.
    #[serde(default)]
    narrow_ranges: BTreeMap<usize, [f64; 2]>,
}

/// A square matrix that has the products of all the rows, over their total weight.
pub struct Condensed {
    /// `[X y]`.
    pub rows: Mat<f64>,
    /// The columns of `X`. Each response has one more.
    pub n_cols: usize,
    /// Of `[X y]`.
    pub means: Vec<f64>,
    /// As in `BlockLoss::summary_error`.
    pub error: f64,
    pub n_counted: usize,
    pub weight: f64,
    are_fractions: Vec<bool>,
    narrow_ranges: BTreeMap<usize, [f64; 2]>,
}

impl Condensed {
    /// All that is known of the entries of `columns`.
    pub fn bounds(&self, columns: &[usize]) -> Option<[f64; 2]> {
        if let [j] = columns
            && let Some(range) = self.narrow_ranges.get(j)
        {
            return Some(*range);
        }
        columns.iter().all(|&j| self.are_fractions[j]).then_some([0.0, 1.0])
    }
}

impl Moments {
    /// Refuses more than 4,096 columns, whose products take 128 MB.
    pub fn check_width(n_cols: usize) -> Result<()> {
        let allowed = "at most 4096 to be summarised; fit a wider matrix on one machine, where it may be memory-mapped";
        check_value(n_cols <= MAX_COLUMNS, "the number of columns", n_cols, allowed)
    }

    /// The moments of some rows. Subtract any offsets from `y`.
    pub fn of<'x>(x: impl IntoDesign<'x>, y: &[f64], weights: Option<&[f64]>) -> Result<Self> {
        let x = x.into_design()?;
        Self::check_width(x.n_cols())?;
        let weights = [checked_weights(weights, x.n_rows())?];
        let y = scorable(y, &weights[0], &Gaussian);
        check_response(&y, x.n_rows(), &Gaussian)?;
        Ok(Self::of_parts(&*x, &y, &weights, None, 1).remove(0).with_ranges(&*x, &weights[0]))
    }

    /// Adds `other`'s rows.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        if let (Some(expected), Some(found)) = (self.n_cols()?, other.n_cols()?) {
            check_size("other", "columns", expected, found)?;
        }
        self.add(other, 1.0);
        Ok(())
    }

    /// The number of rows of positive weight.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    pub(crate) fn weight(&self) -> f64 {
        self.weight
    }

    /// `None` for the default.
    pub(crate) fn n_cols(&self) -> Result<Option<usize>> {
        let len = self.shifts.len();
        let is_whole = [self.offsets.len(), self.sizes.len(), self.products.len()]
            == [len, len, len * len]
            && self.are_fractions.len() == len
            && (self.n_rows == 0 || ((1..len).contains(&self.n_responses) && self.weight > 0.0));
        require(is_whole, "the moments are damaged")?;
        Ok((len > 0).then(|| self.responses().start))
    }

    /// The places of the responses among the columns.
    fn responses(&self) -> Range<usize> {
        self.shifts.len().saturating_sub(self.n_responses)..self.shifts.len()
    }

    fn product(&self, i: usize, j: usize) -> f64 {
        self.products[i + j * self.shifts.len()]
    }

    /// The moments of the `sources`, which may repeat, and of `y`.
    pub(crate) fn select(&self, sources: &[usize]) -> Self {
        if self.shifts.is_empty() {
            return Self::default();
        }
        let kept = || sources.iter().copied().chain(self.responses());
        let [shifts, offsets, sizes] =
            [&self.shifts, &self.offsets, &self.sizes].map(|all| kept().map(|j| all[j]).collect());
        let products = kept().flat_map(|j| kept().map(move |i| self.product(i, j))).collect();
        let are_fractions = kept().map(|j| self.are_fractions[j]).collect();
        let renumbered = |(new, j)| Some((new, *self.narrow_ranges.get(&j)?));
        let narrow_ranges = kept().enumerate().filter_map(renumbered).collect();
        Self { shifts, offsets, sizes, products, are_fractions, narrow_ranges, ..*self }
    }

    /// Looks at the entries of the columns that could be in `[0, 1]` or constant, for when the rows are gone.
    pub(crate) fn with_ranges(mut self, x: &dyn Design, weights: &[f64]) -> Self {
        for j in 0..self.responses().start {
            let (mean, variance) = (self.mean(j), self.product(j, j) / self.weight);
            self.are_fractions[j] = could_be_fractions(mean, variance + mean * mean)
                && is_unit_range(x.range(weights, &[j]));
            if variance < (MAX_F32_VARIATION * mean).powi(2) {
                self.narrow_ranges.insert(j, x.range(weights, &[j]));
            }
        }
        self
    }

    /// The total weight, if every weight is a whole number.
    pub(crate) fn count(&self) -> Option<f64> {
        (!self.has_fractional_weights).then_some(self.weight)
    }

    /// For each column of `[X y]`: its mean, its spread, and its covariance with the last response.
    pub(crate) fn outline(&self) -> impl Iterator<Item = [f64; 3]> {
        let covariance = |i: usize, j: usize| self.product(i, j) / self.weight;
        (0..self.shifts.len()).map(move |j| {
            [self.mean(j), covariance(j, j).max(0.0).sqrt(), covariance(j, self.shifts.len() - 1)]
        })
    }

    /// The range of a uniform distribution with the mean and the variance of column `j`.
    pub(crate) fn uniform_range(&self, j: usize) -> [f64; 2] {
        let half = (3.0 * self.product(j, j).max(0.0) / self.weight).sqrt();
        [self.mean(j) - half, self.mean(j) + half]
    }

    fn mean(&self, j: usize) -> f64 {
        self.shifts[j] + self.offsets[j]
    }

    /// Whether some column's spread is far below the numbers that it was computed from.
    pub(crate) fn has_lost_digits(&self) -> bool {
        self.sizes.iter().enumerate().any(|(j, &size)| size > MAX_CANCELLATION * self.product(j, j))
    }

    /// The moments under each of several weightings of the same rows, which share passes over `X`.
    /// `y` holds one response after another. The columns' means over all weightings may be known.
    pub(crate) fn of_parts(
        x: &dyn Design,
        y: &[f64],
        parts: &[Vec<f64>],
        known_means: Option<&[f64]>,
        n_threads: usize,
    ) -> Vec<Self> {
        let (n_rows, n_cols, columns) = (x.n_rows(), x.n_cols(), Vec::from_iter(0..x.n_cols()));
        let mut pooled: Vec<f64> =
            (0..n_rows).map(|i| parts.iter().map(|part| part[i]).sum()).collect();
        let total = sum(&pooled);
        if total == 0.0 {
            return vec![Self::default(); parts.len()];
        }
        pooled.iter_mut().for_each(|weight| *weight /= total);
        let mut shifts = known_means.map_or_else(|| means(x, &pooled), Vec::from);
        let x = x.shifted(&shifts);
        shifts.extend(y.chunks(n_rows).map(|y| weighted_mean(y, &pooled)));
        let y = raised(y, &Vec::from_iter(shifts[n_cols..].iter().map(|mean| -mean)));

        // Each part has a vector of its weights, and one of those times each response.
        let (n_vectors, mut vectors) = (1 + y.len() / n_rows, Vec::new());
        for weights in parts {
            vectors.extend(weights);
            for y in y.chunks(n_rows) {
                vectors.extend(weights.iter().zip(y).map(|(w, y)| w * y));
            }
        }
        let mut crossed = vec![0.0; parts.len() * n_vectors * n_cols];
        x.transpose_product(&columns, &vectors, &mut crossed);
        in_order(n_threads, parts.len(), |part| {
            let (weights, weighted) =
                vectors[part * n_vectors * n_rows..][..n_vectors * n_rows].split_at(n_rows);
            let (sums, with_y) =
                crossed[part * n_vectors * n_cols..][..n_vectors * n_cols].split_at(n_cols);
            let (weight, mut gram) = (sum(weights), vec![0.0; n_cols * n_cols]);
            x.gram(Some(weights), &columns, &columns, &mut gram);
            let of_responses = |k: usize, l: usize| -> f64 {
                let (a, b) = (&weighted[k * n_rows..][..n_rows], &y[l * n_rows..][..n_rows]);
                a.chunks(SUM_LENGTH).zip(b.chunks(SUM_LENGTH)).map(|(a, b)| dot(a, b)).sum()
            };
            let about_shifts = |i: usize, j: usize| match (i.min(j), i.max(j)) {
                (_, last) if last < n_cols => gram[i + j * n_cols],
                (first, last) if first < n_cols => with_y[first + (last - n_cols) * n_cols],
                (first, last) => of_responses(first - n_cols, last - n_cols),
            };
            let sums = sums.iter().copied().chain(weighted.chunks(n_rows).map(sum));
            let offsets: Vec<f64> = sums.map(|sum| sum / weight.max(f64::MIN_POSITIVE)).collect();
            let centred = |t: usize| {
                let (i, j) = (t % offsets.len(), t / offsets.len());
                about_shifts(i, j) - weight * offsets[i] * offsets[j]
            };
            Self {
                n_rows: n_counted(weights),
                n_responses: n_vectors - 1,
                has_fractional_weights: weights.iter().any(|weight| weight.fract() != 0.0),
                are_fractions: vec![false; offsets.len()],
                narrow_ranges: BTreeMap::new(),
                weight,
                products: (0..offsets.len().pow(2)).map(centred).collect(),
                sizes: (0..offsets.len()).map(|j| about_shifts(j, j)).collect(),
                shifts: shifts.clone(),
                offsets,
            }
        })
    }

    /// Adds `other`'s rows, or with a `sign` of −1 takes them out again.
    pub(crate) fn add(&mut self, other: &Self, sign: f64) {
        if other.n_rows == 0 {
            return;
        } else if self.n_rows == 0 {
            return self.clone_from(other);
        }
        let (added, len) = (sign * other.weight, self.shifts.len());
        let apart: Vec<f64> = (0..len)
            .map(|j| (other.shifts[j] - self.shifts[j]) + (other.offsets[j] - self.offsets[j]))
            .collect();
        let fraction = added / (self.weight + added);
        for j in 0..len {
            let factor = self.weight * fraction * apart[j];
            let terms = other.products[j * len..].iter().zip(&apart);
            for (product, (term, apart)) in self.products[j * len..].iter_mut().zip(terms) {
                *product += sign * term + factor * apart;
            }
            self.offsets[j] += fraction * apart[j];
            // Each sum is rounded too, which tells in a long stream.
            let rounding = f64::EPSILON / SUM_ERROR * self.product(j, j).abs();
            self.sizes[j] += (factor * apart[j]).abs() + other.sizes[j] + rounding;
        }
        self.weight += added;
        self.has_fractional_weights |= other.has_fractional_weights;
        self.are_fractions
            .iter_mut()
            .zip(&other.are_fractions)
            .for_each(|(own, other)| *own &= other);
        self.narrow_ranges.retain(|j, own| {
            let Some([least, largest]) = other.narrow_ranges.get(j) else { return false };
            *own = [own[0].min(*least), own[1].max(*largest)];
            true
        });
        self.n_rows = self.n_rows.saturating_add_signed(sign as isize * other.n_rows as isize);
    }

    /// Makes exact each column that has lost its digits and that `value_of` knows to be constant, as a
    /// rare level is once its rows are taken out.
    pub(crate) fn settle_constants(&mut self, value_of: impl Fn(usize) -> Option<f64>) {
        let len = self.shifts.len();
        for j in 0..self.responses().start {
            let is_lost = SUM_ERROR * self.sizes[j] > MAX_ERROR * self.product(j, j);
            let Some(value) = is_lost.then(|| value_of(j)).flatten() else { continue };
            (self.shifts[j], self.offsets[j], self.sizes[j]) = (value, 0.0, 0.0);
            (0..len).for_each(|i| {
                (self.products[i + j * len], self.products[j + i * len]) = (0.0, 0.0)
            });
        }
    }

    /// `None` if a column's spread is lost in its rounding errors.
    pub(crate) fn condense(&self, is_centred: bool) -> Option<Condensed> {
        let len = self.shifts.len();
        let means: Vec<f64> = (0..len).map(|j| self.mean(j)).collect();
        let level = |j: usize| if is_centred { 0.0 } else { means[j] };
        let product = |i: usize, j: usize| self.product(i, j) / self.weight + level(i) * level(j);
        let loss = |j: usize| self.sizes[j] / self.weight / product(j, j).max(0.0);
        let error =
            SUM_ERROR * (0..len).filter(|&j| self.sizes[j] > 0.0).map(loss).fold(1.0, f64::max);
        let cholesky = JitteredCholesky::new(len, product, error * FIRST_JITTER)?;
        // The jitter counts as error too.
        let error = Some(error.max(2.0 * cholesky.jitter)).filter(|&error| error < MAX_ERROR)?;
        Some(Condensed {
            rows: cholesky.root(),
            n_cols: self.responses().start,
            means,
            error,
            n_counted: self.n_rows,
            weight: self.weight,
            are_fractions: self.are_fractions.clone(),
            narrow_ranges: self.narrow_ranges.clone(),
        })
    }

    /// Each model's weighted mean squared error on these rows, summed over the responses, and whether rounding
    /// shows in none.
    pub(crate) fn squared_errors(&self, models: &[Model]) -> (Vec<f64>, bool) {
        if self.n_rows == 0 {
            return (vec![f64::NAN; models.len()], true);
        }
        // For each model and response: the combination of `[X y]` that is the residual, and its mean.
        let (len, count) = (self.shifts.len(), self.n_responses);
        let mut vectors = Mat::zeros(len, count * models.len());
        let mut biases = vec![0.0; vectors.ncols()];
        for (first, model) in (0..).step_by(count).zip(models) {
            for (t, beta, centre) in model.non_zeros() {
                let (j, place) = (t / count, first + t % count);
                vectors[(j, place)] = beta;
                biases[place] += beta * ((self.shifts[j] - centre) + self.offsets[j]);
            }
            for (k, j) in self.responses().enumerate() {
                vectors[(j, first + k)] = -1.0;
                biases[first + k] += (model.baselines[k] - self.shifts[j]) - self.offsets[j];
            }
        }
        let mut images = Mat::zeros(len, vectors.ncols());
        let products = MatRef::from_column_major_slice(&self.products, len, len);
        Kernels::default().add_combination(products.into(), vectors.as_ref(), images.as_mut());
        let (mut squares, mut sizes) = (vec![0.0; models.len()], vec![0.0; models.len()]);
        for (place, bias) in biases.into_iter().enumerate() {
            let vector = vectors.col_as_slice(place);
            let size: f64 = vector.iter().zip(&self.sizes).map(|(b, s)| b.abs() * s.sqrt()).sum();
            squares[place / count] +=
                dot(vector, images.col_as_slice(place)) + self.weight * bias * bias;
            sizes[place / count] += size * size;
        }
        let are_accurate =
            squares.iter().zip(sizes).all(|(&sum, size)| sum >= SUM_ERROR / MAX_ERROR * size);
        (squares.iter().map(|sum| sum.max(0.0) / self.weight).collect(), are_accurate)
    }
}
