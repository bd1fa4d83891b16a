//! The sparse Cholesky factor of `B + LᵀWL`, whose pattern is analysed once for all diagonal `W`.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::cholesky::{LltRef, SymbolicCholesky, factorize_symbolic_cholesky};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::{Conj, Par, Side};
use prox_core::{LinearOperator, SparseOperator};

use crate::kernels::vector_mut;
use crate::linalg::jitters;

/// The most entries of a factor: 1 GB.
const MAX_ENTRIES: usize = 1 << 27;
/// A sparse factor only preconditions or steers, and does so best with next to no jitter.
const FIRST_JITTER: f64 = 1e-15;

/// `B`, by its diagonal or whole, column by column.
pub enum Base {
    /// Its diagonal.
    Diagonal(Vec<f64>),
    /// All its entries.
    Dense(Vec<f64>),
}

/// The factor for one operator `L`.
pub struct NormalMatrix {
    rows: SparseOperator,
    columns: SparseOperator,
    /// The lower triangle, column by column, with the diagonal first in each.
    starts: Vec<usize>,
    places: Vec<usize>,
    symbolic: SymbolicCholesky<usize>,
    factor: Vec<f64>,
    scratch: MemBuffer,
}

impl NormalMatrix {
    /// `None` if the factor would be too large.
    pub fn new(rows: SparseOperator, is_dense: bool) -> Option<Self> {
        let (len, columns) = (rows.n_inputs(), rows.transposed());
        let (mut starts, mut places, mut seen) = (vec![0], Vec::new(), vec![usize::MAX; len]);
        for j in 0..len {
            places.extend(j..if is_dense { len } else { j + 1 });
            for &(i, _) in columns.row(j).iter().filter(|_| !is_dense) {
                let later = rows.row(i).iter().map(|entry| entry.0).filter(|&k| k > j);
                places.extend(later.filter(|&k| std::mem::replace(&mut seen[k], j) != j));
            }
            places[starts[j]..].sort_unstable();
            starts.push(Some(places.len()).filter(|&count| count <= MAX_ENTRIES)?);
        }
        let pattern = SymbolicSparseColMatRef::new_checked(len, len, &starts, None, &places);
        let (ordering, params) = Default::default();
        let symbolic = factorize_symbolic_cholesky(pattern, Side::Lower, ordering, params).ok()?;
        let room = symbolic.factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default());
        let room = room.or(symbolic.solve_in_place_scratch::<f64>(1, Par::Seq));
        (symbolic.len_val() <= MAX_ENTRIES).then(|| {
            let (factor, scratch) = (vec![0.0; symbolic.len_val()], MemBuffer::new(room));
            Self { rows, columns, starts, places, symbolic, factor, scratch }
        })
    }

    /// Whether it could be factorised, which needs finite numbers.
    pub fn factorise(&mut self, base: &Base, weights: &[f64]) -> bool {
        let len = self.rows.n_inputs();
        let (mut values, mut column) = (Vec::with_capacity(self.places.len()), vec![0.0; len]);
        for j in 0..len {
            match base {
                Base::Diagonal(diagonal) => column[j] = diagonal[j],
                Base::Dense(all) => column[j..].copy_from_slice(&all[j * len..][j..len]),
            }
            for &(i, own) in self.columns.row(j).iter().filter(|entry| weights[entry.0] > 0.0) {
                let later = self.rows.row(i).iter().rev().take_while(|entry| entry.0 >= j);
                later.for_each(|&(k, other)| column[k] += weights[i] * own * other);
            }
            // Nothing depends on such a column, so any pivot will do.
            if column[j] == 0.0 {
                column[j] = 1.0;
            }
            let places = &self.places[self.starts[j]..self.starts[j + 1]];
            values.extend(places.iter().map(|&k| std::mem::take(&mut column[k])));
        }
        let pattern =
            SymbolicSparseColMatRef::new_checked(len, len, &self.starts, None, &self.places);
        jitters(FIRST_JITTER).any(|jitter| {
            self.starts[..len].iter().for_each(|&first| values[first] *= 1.0 + jitter);
            let (matrix, stack) =
                (SparseColMatRef::new(pattern, &values), MemStack::new(&mut self.scratch));
            let (plain, usual) = (Default::default(), Default::default());
            let factor = &mut self.factor;
            self.symbolic
                .factorize_numeric_llt(factor, matrix, Side::Lower, plain, Par::Seq, stack, usual)
                .is_ok()
        })
    }

    /// Replaces `right` with the matrix's inverse times it.
    pub fn solve(&mut self, right: &mut [f64]) {
        let (factor, stack) =
            (LltRef::new(&self.symbolic, &self.factor), MemStack::new(&mut self.scratch));
        factor.solve_in_place_with_conj(Conj::No, vector_mut(right), Par::Seq, stack);
    }
}
