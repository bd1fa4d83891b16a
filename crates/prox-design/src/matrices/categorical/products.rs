//! Many levels are served by one pass over the codes, and a few by their own rows.
//!
//! Gram blocks are cross-tabulations, as in glum's tabmat.

use prox_core::vector::sum;

use super::tabulate::tabulate;
use super::{CategoricalMatrix, bin};
use crate::design::{NO_RANGE, each_vector, or_ones, row_mask, vector_count, widened};
use crate::{Design, Hints, SparseColumn, Values};

/// A level with a larger shift has most of the weight. The other rows' total is then added up, since
/// a difference would lose its digits.
const DOMINANT_SHIFT: f64 = 0.5;

/// A vector's totals over the rows of a level, and over all other rows.
#[derive(Clone, Copy)]
struct Totals {
    own: f64,
    rest: f64,
    shift: f64,
}

impl Totals {
    fn of_bin(sums: &[f64], total: f64, bin: usize, shift: f64) -> Self {
        let is_dominant = shift.abs() > DOMINANT_SHIFT;
        let rest =
            if is_dominant { sum(&sums[..bin]) + sum(&sums[bin + 1..]) } else { total - sums[bin] };
        Self { own: sums[bin], rest, shift }
    }

    /// The vector's product with the shifted column.
    fn product(self) -> f64 {
        self.own * (1.0 - self.shift) - self.rest * self.shift
    }
}

impl CategoricalMatrix<'_> {
    fn is_dominant(&self, j: usize) -> bool {
        self.shifts.of(j).abs() > DOMINANT_SHIFT
    }

    fn reads_codes(&self, columns: &[usize]) -> bool {
        2 * self.hints(columns).n_stored > self.n_rows()
            || columns.iter().any(|&j| self.is_dominant(j))
    }

    fn totals(&self, columns: &[usize], vector: &[f64]) -> Vec<Totals> {
        assert_eq!(vector.len(), self.n_rows(), "a vector needs one entry per row");
        if self.reads_codes(columns) {
            let mut sums = vec![0.0; self.n_levels() + 1];
            tabulate((&self.levels.codes, vector), |code, value| (bin(code), value), &mut sums);
            let total = sum(&sums);
            let totals = |&j: &usize| Totals::of_bin(&sums, total, j + 1, self.shifts.of(j));
            return columns.iter().map(totals).collect();
        }
        let total = sum(vector);
        let totals = |&j: &usize| {
            let own = self.column(j).dot(|i| vector[i]);
            Totals { own, rest: total - own, shift: self.shifts.of(j) }
        };
        columns.iter().map(totals).collect()
    }

    fn column(&self, j: usize) -> SparseColumn<'_> {
        SparseColumn {
            rows: self.rows(j).into(),
            values: Values::Same(1.0),
            shift: self.shifts.of(j),
        }
    }

    /// Gives a function that writes `X[:, columns]ᵀ W s`, at the cost of the entries of `s`.
    pub(in crate::matrices) fn crossing<'s>(
        &'s self,
        weights: Option<&'s [f64]>,
        columns: &'s [usize],
    ) -> impl FnMut(&SparseColumn<'_>, &mut [f64]) + 's {
        let weights = or_ones(weights, self.n_rows());
        let margins = self.totals(columns, &weights);
        // The levels that are not asked for share one place.
        let mut places = vec![columns.len() as u32; self.n_levels() + 1];
        (0..).zip(columns).for_each(|(place, &j)| places[j + 1] = place);
        let mut sums = vec![0.0; columns.len() + 1];
        move |other, out| {
            let (codes, places, weights) = (&*self.levels.codes, &*places, &*weights);
            let term =
                |i: u32, x: f64| (places[bin(codes[i as usize])] as usize, weights[i as usize] * x);
            match &other.values {
                Values::Each(values) => tabulate((&other.rows, values), term, &mut sums),
                &Values::Same(x) => {
                    tabulate((&other.rows, &other.rows), |i, _| term(i, x), &mut sums)
                }
            }
            let total = sum(&sums);
            for ((out, &j), margin) in out.iter_mut().zip(columns).zip(&margins) {
                let totals = Totals::of_bin(&sums, total, places[j + 1] as usize, margin.shift);
                *out = totals.product() - other.shift * margin.product();
            }
        }
    }
}

impl Design for CategoricalMatrix<'_> {
    fn n_rows(&self) -> usize {
        self.levels.codes.len()
    }

    fn n_cols(&self) -> usize {
        self.n_levels()
    }

    fn hints(&self, columns: &[usize]) -> Hints {
        Hints::sparse(columns.iter().map(|&j| self.rows(j).len()).sum())
    }

    fn add_product(&self, columns: &[usize], coefficients: &[f64], out: &mut [f64]) {
        vector_count(self.n_rows(), out.len(), columns.len(), coefficients.len());
        let reads_codes = self.reads_codes(columns);
        for (factors, out) in each_vector(coefficients, columns.len(), out, self.n_rows()) {
            let terms = columns.iter().copied().zip(factors.iter().copied());
            let shift: f64 = terms.clone().map(|(j, factor)| factor * self.shifts.of(j)).sum();
            if reads_codes {
                let mut effects = vec![-shift; self.n_levels() + 1];
                terms.for_each(|(j, factor)| effects[j + 1] += factor);
                out.iter_mut()
                    .zip(&*self.levels.codes)
                    .for_each(|(out, &code)| *out += effects[bin(code)]);
            } else {
                terms.for_each(|(j, factor)| self.column(j).add_to(factor, out));
                out.iter_mut().for_each(|out| *out -= shift);
            }
        }
    }

    fn transpose_product(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        vector_count(self.n_rows(), vectors.len(), columns.len(), out.len());
        for (vector, out) in each_vector(vectors, self.n_rows(), out, columns.len()) {
            for (out, totals) in out.iter_mut().zip(self.totals(columns, vector)) {
                *out = totals.product();
            }
        }
    }

    fn gram(&self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]) {
        assert_eq!(out.len(), left.len() * right.len(), "one output per pair of columns");
        let both = if left == right { left.to_vec() } else { [left, right].concat() };
        let totals = self.totals(&both, &or_ones(weights, self.n_rows()));
        let rights = right.iter().zip(&totals[both.len() - right.len()..]);
        for (out, b) in out.chunks_mut(left.len().max(1)).zip(rights) {
            for (out, a) in out.iter_mut().zip(left.iter().zip(&totals)) {
                // One order for both triangles, with any dominant level first.
                let (a, b) =
                    if (a.1.shift.abs(), a.0) < (b.1.shift.abs(), b.0) { (b, a) } else { (a, b) };
                let indicator = if a.0 == b.0 { 1.0 } else { 0.0 };
                *out = b.1.own * (indicator - a.1.shift) - b.1.shift * a.1.product();
            }
        }
    }

    fn squared_norms(&self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]) {
        assert_eq!(columns.len(), out.len(), "one output per column");
        let totals = self.totals(columns, &or_ones(weights, self.n_rows()));
        for (out, Totals { own, rest, shift }) in out.iter_mut().zip(totals) {
            *out = own * (1.0 - shift).powi(2) + rest.max(0.0) * shift.powi(2);
        }
    }

    fn range(&self, weights: &[f64], columns: &[usize]) -> [f64; 2] {
        let counted = row_mask(weights);
        let entries = |Totals { own, rest, shift }| [(own, 1.0 - shift), (rest, -shift)];
        let entries = self.totals(columns, &counted).into_iter().flat_map(entries);
        entries.filter(|entry| entry.0 > 0.0).fold(NO_RANGE, |range, entry| widened(range, entry.1))
    }

    fn sparse_column(&self, j: usize) -> Option<SparseColumn<'_>> {
        (!self.is_dominant(j)).then(|| self.column(j))
    }

    fn shifted(&self, shifts: &[f64]) -> Box<dyn Design + '_> {
        Box::new(self.with_shifts(shifts))
    }
}
