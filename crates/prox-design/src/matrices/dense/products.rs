//! Contiguous columns go straight to the kernels. Any other layout goes through small tiles.

use faer::{Mat, MatMut, MatRef};

use super::strided::{Strided, TILE_COLUMNS};
use crate::design::vector_count;
use crate::kernels::column_mut;
use crate::matrices::repacked::as_sparse;
use crate::matrices::rounded::rounded_or_in_place;
use crate::matrices::tiles::{self, MAX_NARROW_WIDTH, TileRows, Tiles, write_listed};
use crate::{Design, DesignRef, Element, Hints, Kernels, Repacked, Rounding, SweptStore};

/// Above so many columns it pays to align the vectors: a load across cache lines costs double.
const LONG_PASS: usize = 64;

impl<T: Element> Design for Strided<'_, T> {
    fn n_rows(&self) -> usize {
        self.matrix.nrows()
    }

    fn n_cols(&self) -> usize {
        self.matrix.ncols()
    }

    fn add_product(&self, columns: &[usize], coefficients: &[f64], out: &mut [f64]) {
        let count = vector_count(self.n_rows(), out.len(), columns.len(), coefficients.len());
        let coefficients = MatRef::from_column_major_slice(coefficients, columns.len(), count);
        let mut out = MatMut::from_column_major_slice_mut(out, self.n_rows(), count);
        if let Some(picked) = self.contiguous(columns) {
            return self.kernels.add_combination(picked, coefficients, out);
        }
        let mut add = |columns: &[usize], coefficients: MatRef<'_, f64>| {
            self.for_each_tile(columns, |first_row, first, tile| {
                let out = out.as_mut().subrows_mut(first_row, tile.ncols());
                self.kernels.add_dots(tile.into(), coefficients.subrows(first, tile.nrows()), out);
            });
        };
        if columns.len() <= TILE_COLUMNS {
            return add(columns, coefficients);
        }
        // A long list is read in the order of memory, without the columns that add nothing.
        let mut places: Vec<usize> =
            (0..columns.len()).filter(|&t| coefficients.row(t).iter().any(|&b| b != 0.0)).collect();
        places.sort_by_key(|&t| columns[t]);
        let sorted = Mat::from_fn(places.len(), count, |t, v| coefficients[(places[t], v)]);
        add(&Vec::from_iter(places.iter().map(|&t| columns[t])), sorted.as_ref());
    }

    fn transpose_product(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        let count = vector_count(self.n_rows(), vectors.len(), columns.len(), out.len());
        out.fill(0.0);
        let vectors = MatRef::from_column_major_slice(vectors, self.n_rows(), count);
        let mut out = MatMut::from_column_major_slice_mut(out, columns.len(), count);
        if let Some(picked) = self.contiguous(columns) {
            let aligned = (count > 1 && columns.len() > LONG_PASS).then(|| vectors.cloned());
            let vectors = aligned.as_ref().map_or(vectors, Mat::as_ref);
            return self.kernels.add_dots(picked, vectors, out);
        }
        if let Some(&first) = columns.first().filter(|_| self.is_run_in_rows(columns)) {
            let along = self.shifts.all().map(|shifts| &shifts[first..][..columns.len()]);
            let rows = self.matrix.subcols(first, columns.len()).transpose();
            return self.kernels.add_shifted_combination(rows, along, vectors, out);
        }
        self.for_each_tile(columns, |first_row, first, tile| {
            let out = out.as_mut().subrows_mut(first, tile.nrows());
            let vectors = vectors.subrows(first_row, tile.ncols());
            self.kernels.add_combination(tile.into(), vectors, out);
        });
    }

    fn gram(&self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]) {
        tiles::gram(self, weights, left, right, out);
    }

    fn squared_norms(&self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]) {
        tiles::squared_norms(self, weights, columns, out);
    }

    fn hints(&self, columns: &[usize]) -> Hints {
        let can_split = self.matrix.row_stride() == 1 || self.is_run_in_rows(columns);
        tiles::hints(self, columns, can_split)
    }

    fn repacked(&self) -> Option<Repacked> {
        as_sparse(self)
    }

    fn fetch(&self, columns: &[usize]) {
        self.stage(columns);
    }

    fn shifted(&self, shifts: &[f64]) -> Box<dyn Design + '_> {
        let shifts = self.shifts.plus(shifts, self.n_cols());
        Box::new(Self { shifts, stage: Default::default(), ..self.clone() })
    }

    fn swept(&self, weights: Option<&[f64]>, rounding: Option<Rounding>) -> SweptStore<'_> {
        rounded_or_in_place(self, weights, rounding)
    }
}

impl<T: Element> Tiles for Strided<'_, T> {
    fn kernels(&self) -> Kernels {
        self.kernels
    }

    fn columns_at_once(&self) -> usize {
        // Contiguous columns gain nothing from being read together.
        if self.matrix.row_stride() == 1 { 1 } else { MAX_NARROW_WIDTH }
    }

    fn read(&self, rows: TileRows<'_>, columns: &[usize], mut out: MatMut<'_, f64>) {
        if self.read_staged(columns, |x, places| x.read(rows, places, out.as_mut())).is_some() {
            return;
        }
        let (rows, factors) = match rows {
            TileRows::From(first, factors) => return self.read_from(first, columns, factors, out),
            TileRows::Listed(rows, factors) => (rows, factors),
        };
        for (position, &j) in columns.iter().enumerate() {
            let (line, shift) = (self.matrix.col(j), self.shifts.of(j));
            let out = column_mut(out.as_mut(), position);
            write_listed(out, rows, factors, |i| line[i].into() - shift);
        }
    }
}

impl Repacked {
    /// The same matrix, to the rounding of one subtraction.
    pub fn design(&self) -> DesignRef<'_> {
        match self {
            Self::Sparse(x) => DesignRef::Borrowed(&**x),
            Self::Dense(x) => DesignRef::Owned(Box::new(Strided::unchecked(x.as_ref()))),
        }
    }
}
