use prox_core::vector::add_scaled;
use prox_design::{
    Design, DesignRef, GenotypeColumns, Hints, Repacked, Rounding, SparseColumn, SweptColumns,
};

use super::progress::Progress;
use super::threads::in_order;

/// The entries that make a piece of work worth a thread.
const THREAD_PIECE: usize = 1 << 21;
/// The most parts that a Gram matrix is summed from, since each is a copy of it.
const MAX_PARTS: usize = 4;
/// A part has at least this many rows, and this many per column, so that adding up the parts is cheap.
const PART_ROWS: usize = 4096;
const PART_ROWS_PER_COLUMN: usize = 16;
/// The same as `THREAD_PIECE` for a sparse matrix, whose entries cost more, and for the multiplications of a
/// Gram matrix, which cost less.
const SPARSE_PIECE: usize = THREAD_PIECE / 4;
const GRAM_PIECE: usize = 64 * THREAD_PIECE;

/// The products of entries between two looks at the observer: about a twentieth of a second for interactions.
const STOPPABLE_PIECE: usize = 1 << 24;

/// A design whose long passes run in pieces, which threads share and between which the observer may stop the fit.
/// The pieces depend on shapes alone, or do not show in the result, so that does not depend on the number of threads.
pub struct Piecewise<'a> {
    pub x: DesignRef<'a>,
    pub n_threads: usize,
    /// Given if the columns are worked out in each pass, which may then take seconds. A pass that is stopped gives
    /// zeros, and [`Progress::check_passes`] refuses what came of it.
    pub progress: Option<&'a Progress<'a>>,
}

impl Piecewise<'_> {
    /// For a pass with `count` vectors.
    fn n_stoppable_pieces(&self, columns: &[usize], count: usize) -> usize {
        if self.progress.is_none() || self.n_rows() * count * columns.len() <= STOPPABLE_PIECE {
            return 1;
        }
        (self.x.n_stored(columns) * count / STOPPABLE_PIECE).min(columns.len())
    }

    fn n_threaded_pieces(&self, columns: &[usize], count: usize) -> usize {
        let is_large = self.n_threads > 1 && self.n_rows() * columns.len() >= THREAD_PIECE;
        let pays = |hints: &Hints| !hints.is_sparse || count > 1 && hints.n_stored >= SPARSE_PIECE;
        let hints = is_large.then(|| self.hints(columns)).filter(pays);
        let narrowest = hints.and_then(|hints| hints.narrowest_piece);
        narrowest.map_or(1, |width| self.n_threads.min(columns.len() / width))
    }

    /// Fills `out`, which has a number per column for each of some vectors, a piece of the columns at a time.
    fn in_pieces(
        &self,
        n_pieces: usize,
        columns: &[usize],
        out: &mut [f64],
        fill: impl Fn(&[usize], &mut [f64]) + Sync,
    ) {
        if n_pieces < 2 {
            return fill(columns, out);
        }
        let (count, start) = (out.len() / columns.len(), |piece| piece * columns.len() / n_pieces);
        let pieces = in_order(self.n_threads, n_pieces, |piece| {
            let columns = &columns[start(piece)..start(piece + 1)];
            let mut own = vec![0.0; count * columns.len()];
            if !self.progress.is_some_and(Progress::cuts_pass) {
                fill(columns, &mut own);
            }
            own
        });
        for (piece, own) in pieces.iter().enumerate() {
            for (out, own) in out.chunks_mut(columns.len()).zip(own.chunks(own.len() / count)) {
                out[start(piece)..][..own.len()].copy_from_slice(own);
            }
        }
    }
}

#[deny(clippy::missing_trait_methods)]
impl Design for Piecewise<'_> {
    prox_core::forward! { self => self.x;
        fn n_rows(&Self) -> usize;
        fn n_cols(&Self) -> usize;
        fn add_product(&Self, columns: &[usize], coefficients: &[f64], out: &mut [f64]);
        fn hints(&Self, columns: &[usize]) -> Hints;
        fn range(&Self, weights: &[f64], columns: &[usize]) -> [f64; 2];
        fn sparse_column(&Self, j: usize) -> Option<SparseColumn<'_>>;
        fn fetch(&Self, columns: &[usize]);
        fn genotypes(&Self) -> Vec<(usize, &dyn GenotypeColumns)>;
        fn repacked(&Self) -> Option<Repacked>;
        fn swept(&Self, weights: Option<&[f64]>, rounding: Option<Rounding>) -> Box<dyn SweptColumns + '_>;
    }

    fn transpose_product(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        let count = vectors.len() / self.n_rows();
        let n_pieces = match self.progress {
            Some(_) => self.n_stoppable_pieces(columns, count),
            None => self.n_threaded_pieces(columns, count),
        };
        self.in_pieces(n_pieces, columns, out, |piece, out| {
            self.x.transpose_product(piece, vectors, out)
        });
    }

    fn squared_norms(&self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]) {
        let n_pieces = self.n_stoppable_pieces(columns, 1);
        self.in_pieces(n_pieces, columns, out, |piece, out| {
            self.x.squared_norms(weights, piece, out)
        });
    }

    fn gram(&self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]) {
        let n_rows = self.n_rows();
        let n_parts = (n_rows / (PART_ROWS_PER_COLUMN * left.len()).max(PART_ROWS)).min(MAX_PARTS);
        if n_parts < 2 || n_rows * out.len() < GRAM_PIECE || self.hints(&[]).is_sparse {
            return self.x.gram(weights, left, right, out);
        }
        let parts = in_order(self.n_threads, n_parts, |part| {
            let kept = |i: usize| {
                if i * n_parts / n_rows == part { weights.map_or(1.0, |all| all[i]) } else { 0.0 }
            };
            let mut gram = vec![0.0; left.len() * right.len()];
            self.x.gram(Some(&Vec::from_iter((0..n_rows).map(kept))), left, right, &mut gram);
            gram
        });
        out.fill(0.0);
        parts.iter().for_each(|part| add_scaled(out, 1.0, part));
    }

    fn shifted(&self, shifts: &[f64]) -> Box<dyn Design + '_> {
        Box::new(Piecewise { x: DesignRef::Owned(self.x.shifted(shifts)), ..*self })
    }
}
