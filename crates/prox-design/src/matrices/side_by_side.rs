//! Matrices of different kinds as one, as in glum's tabmat.

use faer::MatRef;

use super::categorical::CategoricalMatrix;
use crate::design::{NO_RANGE, each_vector, vector_count};
use crate::error::check_shape;
use crate::{
    Design, DesignError, DesignRef, Hints, InPlace, Repacked, Result, Rounding, SweptStore,
};

/// The columns that are written out for one product, which is as many as the kernels serve in a pass.
const BATCH_WIDTH: usize = 8;

/// Some of the columns of a [`SideBySide`].
pub enum Part<'a> {
    /// Any design, such as a dense or a sparse matrix.
    Matrix(DesignRef<'a>),
    /// A factor, whose Gram blocks with factors and sparse columns are cross-tabulations.
    Factor(CategoricalMatrix<'a>),
}

impl Part<'_> {
    /// Its columns.
    pub fn design(&self) -> &dyn Design {
        match self {
            Self::Matrix(x) => &**x,
            Self::Factor(x) => x,
        }
    }
}

/// The matrix `[X₁ X₂ …]`, whose parts keep their own storage.
///
/// It is fastest with all dense columns in one column-major part, and all sparse columns in one.
///
/// ```
/// use prox_design::{CategoricalMatrix, Design, IntoDesign, Part, SideBySide, faer::mat};
///
/// let (ages, towns) = (mat![[30.0], [40.0], [50.0]], CategoricalMatrix::new(&[1, 0, 1], 2)?);
/// let x = SideBySide::new(vec![Part::Matrix(ages.as_ref().into_design()?), Part::Factor(towns)])?;
/// let mut out = [0.0; 2];
/// x.gram(None, &[0], &[1, 2], &mut out);
/// assert_eq!(out, [40.0, 80.0]);
/// # Ok::<(), prox_design::DesignError>(())
/// ```
pub struct SideBySide<'a> {
    parts: Vec<Part<'a>>,
    /// Each part's first column, and then the number of columns.
    starts: Vec<usize>,
}

/// The columns of a list that one part has: their numbers there, and their places in the list.
struct Selection<'s> {
    part: &'s Part<'s>,
    columns: Vec<usize>,
    places: Vec<usize>,
}

impl<'a> SideBySide<'a> {
    /// The `parts` must have the same number of rows.
    pub fn new(parts: Vec<Part<'a>>) -> Result<Self> {
        let (expected, mut starts) =
            (parts.first().map_or(0, |x| x.design().n_rows()), vec![0usize]);
        for (part, x) in parts.iter().map(Part::design).enumerate() {
            if x.n_rows() != expected {
                return Err(DesignError::Rows { part, expected, found: x.n_rows() });
            }
            starts.push(starts[part].saturating_add(x.n_cols()));
        }
        check_shape(expected, starts[parts.len()])?;
        Ok(Self { parts, starts })
    }

    fn part_of(&self, j: usize) -> usize {
        assert!(j < self.n_cols(), "column {j} is out of range");
        self.starts.partition_point(|&start| start <= j) - 1
    }

    fn selections(&self, columns: &[usize]) -> Vec<Selection<'_>> {
        let mut places = Vec::from_iter(columns.iter().map(|&j| self.part_of(j)).zip(0..));
        places.sort();
        let selection = |run: &[(usize, usize)]| Selection {
            part: &self.parts[run[0].0],
            columns: run.iter().map(|&(part, place)| columns[place] - self.starts[part]).collect(),
            places: run.iter().map(|entry| entry.1).collect(),
        };
        places.chunk_by(|a, b| a.0 == b.0).map(selection).collect()
    }

    /// Fills `out`, a number per column for each of some vectors, from each part's own numbers.
    fn gather(
        &self,
        columns: &[usize],
        out: &mut [f64],
        fill: impl Fn(&dyn Design, &[usize], &mut [f64]),
    ) {
        for selection in self.selections(columns) {
            let mut own = vec![0.0; out.len() / columns.len() * selection.columns.len()];
            fill(selection.part.design(), &selection.columns, &mut own);
            for (own, out) in each_vector(&own, selection.columns.len(), out, columns.len()) {
                prox_core::vector::scatter(own, &selection.places, out);
            }
        }
    }
}

impl Selection<'_> {
    /// In a Gram block, the selection that has more of this takes its products with the other's columns.
    fn precedence(&self) -> (bool, usize) {
        match self.part {
            Part::Factor(x) => (true, x.hints(&self.columns).n_stored),
            Part::Matrix(_) => (false, self.columns.len()),
        }
    }

    /// `out = XᵀWZ`, for the columns `Z` of `other`.
    fn gram(&self, weights: Option<&[f64]>, other: &Self, out: &mut [f64]) {
        let (x, z, height) = (self.part.design(), other.part.design(), self.columns.len());
        if std::ptr::eq(self.part, other.part) {
            return x.gram(weights, &self.columns, &other.columns, out);
        }
        let mut left = Vec::from_iter(other.columns.iter().zip(out.chunks_mut(height)));
        if let Part::Factor(x) = self.part {
            let mut crossing = None;
            left.retain_mut(|(j, out)| {
                let Some(column) = z.sparse_column(**j) else { return true };
                crossing.get_or_insert_with(|| x.crossing(weights, &self.columns))(&column, out);
                false
            });
        }
        let mut written = Vec::new();
        for batch in left.chunks_mut(BATCH_WIDTH) {
            written.clear();
            written.resize(batch.len() * x.n_rows(), 0.0);
            for ((j, _), line) in batch.iter().zip(written.chunks_mut(x.n_rows())) {
                z.add_product(&[**j], &[1.0], line);
                line.iter_mut()
                    .zip(weights.unwrap_or_default())
                    .for_each(|(z, weight)| *z *= weight);
            }
            let mut products = vec![0.0; batch.len() * height];
            x.transpose_product(&self.columns, &written, &mut products);
            for ((_, out), own) in batch.iter_mut().zip(products.chunks(height)) {
                out.copy_from_slice(own);
            }
        }
    }
}

#[deny(clippy::missing_trait_methods)]
impl Design for SideBySide<'_> {
    fn n_rows(&self) -> usize {
        self.parts[0].design().n_rows()
    }

    fn n_cols(&self) -> usize {
        self.starts[self.parts.len()]
    }

    fn hints(&self, columns: &[usize]) -> Hints {
        let selections = self.selections(columns);
        Hints {
            n_stored: selections.iter().map(|own| own.part.design().n_stored(&own.columns)).sum(),
            is_sparse: self.parts.iter().any(|part| part.design().hints(&[]).is_sparse),
            narrowest_piece: None,
        }
    }

    fn add_product(&self, columns: &[usize], coefficients: &[f64], out: &mut [f64]) {
        vector_count(self.n_rows(), out.len(), columns.len(), coefficients.len());
        for selection in self.selections(columns) {
            let vectors = coefficients.chunks(columns.len());
            let own = Vec::from_iter(
                vectors.flat_map(|all| selection.places.iter().map(|&place| all[place])),
            );
            if !prox_core::vector::is_zero(&own) {
                selection.part.design().add_product(&selection.columns, &own, out);
            }
        }
    }

    fn transpose_product(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        vector_count(self.n_rows(), vectors.len(), columns.len(), out.len());
        self.gather(columns, out, |x, columns, out| x.transpose_product(columns, vectors, out));
    }

    fn gram(&self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]) {
        assert_eq!(out.len(), left.len() * right.len(), "one output per pair of columns");
        let (lefts, rights, is_symmetric) =
            (self.selections(left), self.selections(right), left == right);
        for (k, b) in rights.iter().enumerate() {
            for a in &lefts[if is_symmetric { k } else { 0 }..] {
                let (height, width) = (a.columns.len(), b.columns.len());
                let mut block = vec![0.0; height * width];
                let block = if a.precedence() >= b.precedence() {
                    a.gram(weights, b, &mut block);
                    MatRef::from_column_major_slice(&block, height, width)
                } else {
                    b.gram(weights, a, &mut block);
                    MatRef::from_row_major_slice(&block, height, width)
                };
                for (&j, line) in b.places.iter().zip(block.col_iter()) {
                    for (&i, &entry) in a.places.iter().zip(line.iter()) {
                        out[i + j * left.len()] = entry;
                        if is_symmetric {
                            out[j + i * left.len()] = entry;
                        }
                    }
                }
            }
        }
    }

    fn squared_norms(&self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]) {
        assert_eq!(columns.len(), out.len(), "one output per column");
        self.gather(columns, out, |x, columns, out| x.squared_norms(weights, columns, out));
    }

    fn range(&self, weights: &[f64], columns: &[usize]) -> [f64; 2] {
        self.selections(columns).iter().fold(NO_RANGE, |range, selection| {
            let own = selection.part.design().range(weights, &selection.columns);
            [range[0].min(own[0]), range[1].max(own[1])]
        })
    }

    fn sparse_column(&self, j: usize) -> Option<crate::SparseColumn<'_>> {
        let part = self.part_of(j);
        self.parts[part].design().sparse_column(j - self.starts[part])
    }

    fn genotypes(&self) -> Vec<(usize, &dyn crate::GenotypeColumns)> {
        let mut runs = Vec::new();
        for (part, start) in self.parts.iter().zip(&self.starts) {
            runs.extend(
                part.design().genotypes().into_iter().map(|(first, run)| (start + first, run)),
            );
        }
        runs
    }

    fn fetch(&self, columns: &[usize]) {
        for (part, ends) in self.parts.iter().zip(self.starts.windows(2)) {
            let own = columns.iter().filter(|j| (ends[0]..ends[1]).contains(j));
            part.design().fetch(&Vec::from_iter(own.map(|j| j - ends[0])));
        }
    }

    prox_core::decline! { fn repacked(&Self) -> Option<Repacked>; }

    fn swept(&self, weights: Option<&[f64]>, _: Option<Rounding>) -> SweptStore<'_> {
        Box::new(InPlace::new(self, weights))
    }

    fn shifted(&self, shifts: &[f64]) -> Box<dyn Design + '_> {
        assert_eq!(shifts.len(), self.n_cols(), "one shift per column");
        let parts = self.parts.iter().zip(self.starts.windows(2)).map(|(part, ends)| {
            let shifts = &shifts[ends[0]..ends[1]];
            match part {
                Part::Matrix(x) => Part::Matrix(DesignRef::Owned(x.shifted(shifts))),
                Part::Factor(x) => Part::Factor(x.with_shifts(shifts)),
            }
        });
        Box::new(SideBySide { parts: parts.collect(), starts: self.starts.clone() })
    }
}
