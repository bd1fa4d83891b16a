use prox_core::vector::add_scaled;
use prox_design::{
    Design, DesignRef, GenotypeColumns, Hints, Repacked, Rounding, SparseColumn, SweptColumns,
};

use super::threads::in_order;

/// The entries that make a piece of work worth a thread.
const PIECE: usize = 1 << 21;
/// The most parts that a Gram matrix is summed from, since each is a copy of it.
const MAX_PARTS: usize = 4;
/// A part has at least this many rows, and this many per column, so that adding up the parts is cheap.
const PART_ROWS: usize = 4096;
const PART_ROWS_PER_COLUMN: usize = 16;
/// The same as `PIECE` for a sparse matrix, whose entries cost more, and for the multiplications of a
/// Gram matrix, which cost less.
const SPARSE_PIECE: usize = PIECE / 4;
const GRAM_PIECE: usize = 64 * PIECE;

/// A design whose passes over many entries are shared among threads. The pieces depend on shapes
/// alone, or do not show in the result, so that does not depend on the number of threads.
pub struct Threaded<'a> {
    pub x: DesignRef<'a>,
    pub n_threads: usize,
}

#[deny(clippy::missing_trait_methods)]
impl Design for Threaded<'_> {
    prox_core::forward! { self => self.x;
        fn n_rows(&Self) -> usize;
        fn n_cols(&Self) -> usize;
        fn add_product(&Self, columns: &[usize], coefficients: &[f64], out: &mut [f64]);
        fn hints(&Self, columns: &[usize]) -> Hints;
        fn squared_norms(&Self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]);
        fn range(&Self, weights: &[f64], columns: &[usize]) -> [f64; 2];
        fn sparse_column(&Self, j: usize) -> Option<SparseColumn<'_>>;
        fn fetch(&Self, columns: &[usize]);
        fn genotypes(&Self) -> Vec<(usize, &dyn GenotypeColumns)>;
        fn repacked(&Self) -> Option<Repacked>;
        fn swept(&Self, weights: Option<&[f64]>, rounding: Option<Rounding>) -> Box<dyn SweptColumns + '_>;
    }

    fn transpose_product(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        let count = vectors.len() / self.n_rows();
        let is_large = self.n_threads > 1 && self.n_rows() * columns.len() >= PIECE;
        let pays = |hints: &Hints| !hints.is_sparse || count > 1 && hints.n_stored >= SPARSE_PIECE;
        let hints = is_large.then(|| self.hints(columns)).filter(pays);
        let narrowest = hints.and_then(|hints| hints.narrowest_piece);
        let n_pieces = narrowest.map_or(1, |width| self.n_threads.min(columns.len() / width));
        if n_pieces < 2 {
            return self.x.transpose_product(columns, vectors, out);
        }
        let start = |piece: usize| piece * columns.len() / n_pieces;
        let pieces = in_order(n_pieces, n_pieces, |piece| {
            let columns = &columns[start(piece)..start(piece + 1)];
            let mut products = vec![0.0; count * columns.len()];
            self.x.transpose_product(columns, vectors, &mut products);
            products
        });
        for (piece, products) in pieces.iter().enumerate() {
            for (out, products) in
                out.chunks_mut(columns.len()).zip(products.chunks(products.len() / count))
            {
                out[start(piece)..][..products.len()].copy_from_slice(products);
            }
        }
    }

    fn gram(&self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]) {
        let n_rows = self.n_rows();
        let n_parts = (n_rows / (PART_ROWS_PER_COLUMN * left.len()).max(PART_ROWS)).min(MAX_PARTS);
        if n_parts < 2 || n_rows * out.len() < GRAM_PIECE || self.hints(&[]).is_sparse {
            return self.x.gram(weights, left, right, out);
        }
        let parts = in_order(self.n_threads, n_parts, |part| {
            let kept = |i: usize| {
                f64::from(i * n_parts / n_rows == part) * weights.map_or(1.0, |all| all[i])
            };
            let mut gram = vec![0.0; left.len() * right.len()];
            self.x.gram(Some(&Vec::from_iter((0..n_rows).map(kept))), left, right, &mut gram);
            gram
        });
        out.fill(0.0);
        parts.iter().for_each(|part| add_scaled(out, 1.0, part));
    }

    fn shifted(&self, shifts: &[f64]) -> Box<dyn Design + '_> {
        Box::new(Threaded {
            x: DesignRef::Owned(self.x.shifted(shifts)),
            n_threads: self.n_threads,
        })
    }
}
