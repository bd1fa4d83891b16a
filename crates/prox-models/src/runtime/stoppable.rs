use prox_design::{
    Design, DesignRef, GenotypeColumns, Hints, Repacked, Rounding, SparseColumn, SweptColumns,
};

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
        let n_pieces = if is_few { 1 } else { self.x.n_stored(columns) * count / PIECE };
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

#[deny(clippy::missing_trait_methods)]
impl Design for Stoppable<'_> {
    prox_core::forward! { self => self.x;
        fn n_rows(&Self) -> usize;
        fn n_cols(&Self) -> usize;
        fn add_product(&Self, columns: &[usize], coefficients: &[f64], out: &mut [f64]);
        fn gram(&Self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]);
        fn range(&Self, weights: &[f64], columns: &[usize]) -> [f64; 2];
        fn sparse_column(&Self, j: usize) -> Option<SparseColumn<'_>>;
        fn fetch(&Self, columns: &[usize]);
        fn genotypes(&Self) -> Vec<(usize, &dyn GenotypeColumns)>;
        fn repacked(&Self) -> Option<Repacked>;
        fn swept(&Self, weights: Option<&[f64]>, rounding: Option<Rounding>) -> Box<dyn SweptColumns + '_>;
    }

    /// A pass is cut into pieces here already, and threads must not change those.
    fn hints(&self, columns: &[usize]) -> Hints {
        Hints { narrowest_piece: None, ..self.x.hints(columns) }
    }

    fn transpose_product(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        let count = vectors.len() / self.n_rows();
        self.in_pieces(columns, count, out, |piece, out| {
            self.x.transpose_product(piece, vectors, out)
        });
    }

    fn squared_norms(&self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]) {
        self.in_pieces(columns, 1, out, |piece, out| self.x.squared_norms(weights, piece, out));
    }

    fn shifted(&self, shifts: &[f64]) -> Box<dyn Design + '_> {
        Box::new(Stoppable { x: DesignRef::Owned(self.x.shifted(shifts)), progress: self.progress })
    }
}
