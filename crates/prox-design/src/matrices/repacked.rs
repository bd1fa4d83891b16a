//! A sparse copy of a dense matrix whose columns are mostly one value each.

use faer::Mat;

use super::sparse::{Compressed, Csc};
use super::tiles::{TileRows, Tiles};
use crate::design::Repacked;

/// A sweep reads about so many dense entries in the time of a sparse one.
const SPARSE_COST: usize = 8;
/// A sparse copy holds at most this many entries: 200 MB.
const MAX_STORED: usize = 1 << 24;
/// Shorter columns cost little beside the work around them.
const LEAST_ROWS: usize = 512;
/// The rows that tell a column's usual value, and the columns that tell whether to go on.
const SAMPLE_SIZE: usize = 63;

pub fn as_sparse(x: &dyn Tiles) -> Option<Repacked> {
    let (n_rows, n_cols) = (x.n_rows(), x.n_cols());
    if n_rows < LEAST_ROWS {
        return None;
    }
    let (rows, columns) = (scattered(n_rows), scattered(n_cols));
    let mut sample = Mat::zeros(rows.len(), columns.len());
    x.read(TileRows::Listed(&rows, &[1.0; SAMPLE_SIZE]), &columns, sample.as_mut());
    let n_unusual = |j: usize| {
        let (line, base) = (sample.col_as_slice(j), usual_value(sample.col_as_slice(j)));
        line.iter().filter(|&&entry| entry != base).count()
    };
    let density = (0..columns.len()).map(n_unusual).sum::<usize>() as f64
        / (rows.len() * columns.len()) as f64;
    let most = (n_rows * n_cols / SPARSE_COST).min(MAX_STORED);
    // The sample may be unlucky, so it only refuses what is far too full.
    if density * (n_rows * n_cols) as f64 > 1.5 * most as f64 {
        return None;
    }

    let (mut copy, mut shifts) = (Compressed::default(), Vec::new());
    let mut lines = Mat::zeros(n_rows, x.columns_at_once());
    for columns in Vec::from_iter(0..n_cols).chunks(lines.ncols()) {
        x.read(TileRows::From(0, None), columns, lines.subcols_mut(0, columns.len()));
        for line in (0..columns.len()).map(|j| lines.col_as_slice(j)) {
            let base = usual_value(&Vec::from_iter(rows.iter().map(|&i| line[i])));
            let unusual = (0..).zip(line).filter(|entry| *entry.1 != base);
            shifts.push(-base);
            if copy.push(unusual.map(|(i, entry)| (i, entry - base))) > most {
                return None;
            }
        }
    }
    Some(Repacked::Sparse(Box::new(Csc::new(n_rows, copy).with_shifts(&shifts))))
}

/// Up to `SAMPLE_SIZE` ascending indices, one from each stretch, with no period that data could share.
fn scattered(len: usize) -> Vec<usize> {
    let count = SAMPLE_SIZE.min(len);
    (0..count).map(|k| k * len / count + k * k * k % (len / count)).collect()
}

/// The value of most entries, or else zero.
fn usual_value(entries: &[f64]) -> f64 {
    let median = *entries.to_vec().select_nth_unstable_by(entries.len() / 2, f64::total_cmp).1;
    let count = entries.iter().filter(|&&entry| entry == median).count();
    if 2 * count > entries.len() { median } else { 0.0 }
}
