//! What all dense storage shares: the products that work on copies of a few rows at a time.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatMut, Par};
use prox_core::vector::dot;

use crate::design::roots;
use crate::kernels::{MAX_LANES, chunks, column};
use crate::{Design, Hints, Kernels};

/// Rows copied at a time for a Gram matrix, so that the copies stay in cache.
const GRAM_ROWS: usize = 512;
/// Rows of weight zero are skipped if they are more than one in so many.
const SKIP_RATIO: usize = 4;
/// Columns that are read together. Up to so many, our kernels beat faer's, which packs its operands.
pub const MAX_NARROW_WIDTH: usize = 16;

/// A matrix whose shifted columns can be written out, each row times its factor.
pub trait Tiles: Design {
    fn kernels(&self) -> Kernels;

    /// How many columns are best read in one pass over the rows.
    fn columns_at_once(&self) -> usize;

    /// The shift of column `j`, if the matrix is so compact that its copies should be bytes.
    fn compact_shift(&self, _j: usize) -> Option<f64> {
        None
    }

    /// Fills `out` with the `rows` of the shifted `columns`.
    fn read(&self, rows: TileRows<'_>, columns: &[usize], out: MatMut<'_, f64>);
}

/// The rows of a tile, and what they are multiplied by.
#[derive(Clone, Copy)]
pub enum TileRows<'a> {
    /// Consecutive rows from this one on, and perhaps a factor for each row of the matrix.
    From(usize, Option<&'a [f64]>),
    /// Ascending rows with others between them, and a factor for each of them.
    Listed(&'a [usize], &'a [f64]),
}

/// Fills `out` with the `entry` of each of `rows`, times its factor.
#[inline(always)]
pub fn write_listed(
    out: &mut [f64],
    rows: &[usize],
    factors: &[f64],
    entry: impl Fn(usize) -> f64,
) {
    for ((out, &i), factor) in out.iter_mut().zip(rows).zip(factors) {
        *out = entry(i) * factor;
    }
}

/// If `can_split`, the kernels give the same bits on any piece of `columns` that fills a register.
pub fn hints(x: &dyn Tiles, columns: &[usize], can_split: bool) -> Hints {
    Hints { narrowest_piece: can_split.then_some(MAX_LANES), ..Hints::dense(x.n_rows(), columns) }
}

pub fn gram(
    x: &dyn Tiles,
    weights: Option<&[f64]>,
    left: &[usize],
    right: &[usize],
    out: &mut [f64],
) {
    out.fill(0.0);
    let mut out = MatMut::from_column_major_slice_mut(out, left.len(), right.len());
    let is_symmetric = left == right;
    // Equal weights are one factor at the end.
    let top =
        weights.map_or(1.0, |weights| weights.iter().copied().find(|&w| w > 0.0).unwrap_or(0.0));
    // A few rows that do not count, as in a fold, are cheaper to multiply by zero than to skip.
    let n_zeros = weights.map_or(0, |weights| weights.iter().filter(|&&w| w == 0.0).count());
    let skips = SKIP_RATIO * n_zeros > x.n_rows();
    let unequal = weights.filter(|all| all.iter().any(|&w| w != top && !(skips && w == 0.0)));
    let (roots, height) = (roots(unequal), GRAM_ROWS.min(x.n_rows()));
    let mut rights = Mat::zeros(height, right.len());
    let mut lefts = Mat::zeros(height, if is_symmetric { 0 } else { left.len() });
    let counted: Vec<usize> = (0..x.n_rows())
        .filter(|&i| !skips || weights.is_none_or(|weights| weights[i] != 0.0))
        .collect();
    for rows in counted.chunks(height) {
        let factors: Vec<f64>;
        let tile = if rows[rows.len() - 1] - rows[0] < rows.len() {
            TileRows::From(rows[0], roots.as_deref())
        } else {
            factors = rows.iter().map(|&i| roots.as_ref().map_or(1.0, |all| all[i])).collect();
            TileRows::Listed(rows, &factors)
        };
        x.read(tile, right, rights.subrows_mut(0, rows.len()));
        if !is_symmetric {
            x.read(tile, left, lefts.subrows_mut(0, rows.len()));
        }
        let a = if is_symmetric { &rights } else { &lefts }.subrows(0, rows.len());
        let (b, out) = (rights.subrows(0, rows.len()), out.as_mut());
        if right.len() <= MAX_NARROW_WIDTH {
            x.kernels().add_dots(a.into(), b, out);
        } else if is_symmetric {
            let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
            triangular::matmul(out, lower, Accum::Add, a.transpose(), full, b, full, 1.0, Par::Seq);
        } else {
            matmul(out, Accum::Add, a.transpose(), b, 1.0, Par::Seq);
        }
    }
    if unequal.is_none() {
        out *= faer::Scale(top);
    }
    for j in (0..right.len()).filter(|_| is_symmetric) {
        (0..j).for_each(|i| out[(i, j)] = out[(j, i)]);
    }
}

pub fn squared_norms(x: &dyn Tiles, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]) {
    assert_eq!(columns.len(), out.len(), "one output per column");
    out.fill(0.0);
    let roots = roots(weights);
    let mut tile = Mat::zeros(GRAM_ROWS.min(x.n_rows()), columns.len().min(MAX_NARROW_WIDTH));
    let mut add = |(first_row, height), (first, width)| {
        let rows = TileRows::From(first_row, roots.as_deref());
        x.read(rows, &columns[first..][..width], tile.subrows_mut(0, height));
        for (position, out) in out[first..][..width].iter_mut().enumerate() {
            let line = &column(tile.as_ref(), position)[..height];
            *out += x.kernels().vectorised(|| dot(line, line));
        }
    };
    // In the order of memory, so that a mapped file is read once.
    let (bands, strips) = (chunks(x.n_rows(), GRAM_ROWS), chunks(columns.len(), MAX_NARROW_WIDTH));
    if x.columns_at_once() > 1 {
        bands.for_each(|band| strips.clone().for_each(|strip| add(band, strip)));
    } else {
        strips.for_each(|strip| bands.clone().for_each(|band| add(band, strip)));
    }
}
