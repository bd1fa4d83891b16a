use prox_design::{Design, DesignRef, Rounding, SparseColumn, SweptColumns};

use super::progress::Progress;

/// The products of entries in a piece of a pass: about a twentieth of a second for interactions.
const PIECE: usize = 1 << 24;

/// A design whose passes the observer can stop, for columns that are worked out in each pass and so may take
/// seconds. A pass that is stopped gives zeros, and [`Progress::check_passes`] then refuses what came of it.
pub struct Stoppable<'a> {
    pub x: DesignRef<'a>,
    pub progress: &'a Progress<'a>,
}

impl Stoppable<'_> {
    /// Fills `out`, which has a number per column for each of `count` vectors, a piece of the columns at a time.
    fn in_pieces(
        &self,
        columns: &[usize],
        count: usize,
        out: &mut [f64],
        fill: impl Fn(&[usize], &mut [f64]),
    ) {
        let is_few = self.n_rows() * count * columns.len() <= PIECE;
        let n_pieces = if is_few { 1 } else { self.n_stored(columns) * count / PIECE };
        if n_pieces < 2 {
            return fill(columns, out);
        }
        let width = columns.len().div_ceil(n_pieces);
        out.fill(0.0);
        for (first, piece) in (0..).step_by(width).zip(columns.chunks(width)) {
            if self.progress.cuts_pass() {
                return;
            }
            let mut own = vec![0.0; count * piece.len()];
            fill(piece, &mut own);
            for (out, own) in out.chunks_mut(columns.len()).zip(own.chunks(piece.len())) {
                out[first..][..piece.len()].copy_from_slice(own);
            }
        }
    }
}

impl Design for Stoppable<'_> {
    fn n_rows(&self) -> usize {
        self.x.n_rows()
    }

    fn n_cols(&self) -> usize {
        self.x.n_cols()
    }

    fn n_stored(&self, columns: &[usize]) -> usize {
        self.x.n_stored(columns)
    }

    fn is_sparse(&self) -> bool {
        self.x.is_sparse()
    }

    fn add_product(&self, columns: &[usize], coefficients: &[f64], out: &mut [f64]) {
        self.x.add_product(columns, coefficients, out);
    }

    fn transpose_product(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        let count = vectors.len() / self.n_rows();
        self.in_pieces(columns, count, out, |piece, out| {
            self.x.transpose_product(piece, vectors, out)
        });
    }

    fn gram(&self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]) {
        self.x.gram(weights, left, right, out);
    }

    fn squared_norms(&self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]) {
        self.in_pieces(columns, 1, out, |piece, out| self.x.squared_norms(weights, piece, out));
    }

    fn range(&self, weights: &[f64], columns: &[usize]) -> [f64; 2] {
        self.x.range(weights, columns)
    }

    fn sparse_column(&self, j: usize) -> Option<SparseColumn<'_>> {
        self.x.sparse_column(j)
    }

    fn shifted(&self, shifts: &[f64]) -> Box<dyn Design + '_> {
        Box::new(Stoppable { x: DesignRef::Owned(self.x.shifted(shifts)), progress: self.progress })
    }

    fn swept(
        &self,
        weights: Option<&[f64]>,
        rounding: Option<Rounding>,
    ) -> Box<dyn SweptColumns + '_> {
        self.x.swept(weights, rounding)
    }
}
