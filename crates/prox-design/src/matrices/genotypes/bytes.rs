//! A call in each byte, with any strides.

use faer::{ColRef, MatRef};

use crate::kernels::{CACHE_LINE, chunks, column, prefetch};
use crate::matrices::decoded::Decode;
use crate::vectorised;

/// How far ahead rows are fetched, since the processor does not foresee jumps between them.
const ROWS_AHEAD: usize = 16;
/// The calls that are added up in 32 bits, which is faster than 64 and cannot overflow.
const SHORT_SUM: usize = 1 << 16;

pub struct Bytes<'a> {
    pub matrix: MatRef<'a, i8>,
    /// The code of a missing call, and what it stands for in each column.
    pub missing: Option<(i8, Vec<f64>)>,
}

impl<'a> Bytes<'a> {
    pub fn with_means(matrix: MatRef<'a, i8>, code: i8) -> Self {
        let mut totals = vec![[0i64; 2]; matrix.ncols()];
        for (first_row, height) in chunks(matrix.nrows(), SHORT_SUM) {
            let [sums, counts] =
                vectorised!(|| sums_and_counts(matrix.subrows(first_row, height), code));
            for ((total, sum), count) in totals.iter_mut().zip(sums).zip(counts) {
                *total = [total[0] + i64::from(sum), total[1] + i64::from(count)];
            }
        }
        let means = totals.iter().map(|&[sum, count]| sum as f64 / count.max(1) as f64);
        Self { matrix, missing: Some((code, means.collect())) }
    }

    #[inline(always)]
    fn row(&self, i: usize) -> &[i8] {
        column(self.matrix.transpose(), i)
    }
}

/// Of each column's calls that are not missing, in the order of memory.
#[inline(always)]
fn sums_and_counts(matrix: MatRef<'_, i8>, code: i8) -> [Vec<i32>; 2] {
    let (mut sums, mut counts) = (vec![0; matrix.ncols()], vec![0; matrix.ncols()]);
    let add = |(sum, count): (i32, i32), &x: &i8| {
        (sum + i32::from(if x == code { 0 } else { x }), count + i32::from(x != code))
    };
    if let Some(matrix) = matrix.try_as_row_major() {
        for row in matrix.row_iter() {
            for ((sum, count), x) in sums.iter_mut().zip(&mut counts).zip(row.as_slice()) {
                (*sum, *count) = add((*sum, *count), x);
            }
        }
        return [sums, counts];
    }
    for (j, line) in matrix.col_iter().enumerate() {
        (sums[j], counts[j]) = match line.try_as_col_major() {
            Some(line) => line.as_slice().iter().fold((0, 0), add),
            None => line.iter().fold((0, 0), add),
        };
    }
    [sums, counts]
}

#[inline(always)]
fn widen(line: ColRef<'_, i8>, out: &mut [f64], value: impl Fn(i8) -> f64) {
    match line.try_as_col_major() {
        Some(line) => out.iter_mut().zip(line.as_slice()).for_each(|(out, &x)| *out = value(x)),
        None => out.iter_mut().enumerate().for_each(|(i, out)| *out = value(line[i])),
    }
}

impl Decode for Bytes<'_> {
    fn shape(&self) -> (usize, usize) {
        self.matrix.shape()
    }

    #[inline(always)]
    fn decode(&self, column: usize, first_row: usize, out: &mut [f64]) {
        let line = self.matrix.col(column).subrows(first_row, out.len());
        match self.missing.as_ref().map(|(code, means)| (*code, means[column])) {
            Some((code, mean)) => widen(line, out, |x| if x == code { mean } else { x.into() }),
            None => widen(line, out, f64::from),
        }
    }

    fn is_by_rows(&self) -> bool {
        self.matrix.row_stride() != 1 && self.matrix.col_stride() == 1
    }

    #[inline(always)]
    fn decode_row(&self, row: usize, first_column: usize, out: &mut [f64]) {
        let line = &self.row(row)[first_column..][..out.len()];
        let ahead =
            &self.row((row + ROWS_AHEAD).min(self.matrix.nrows() - 1))[first_column..][..out.len()];
        (0..ahead.len()).step_by(CACHE_LINE).for_each(|start| prefetch(ahead, start));
        let Some((code, means)) = &self.missing else {
            return out.iter_mut().zip(line).for_each(|(out, &x)| *out = x.into());
        };
        for ((out, &x), &mean) in out.iter_mut().zip(line).zip(&means[first_column..]) {
            *out = if x == *code { mean } else { x.into() };
        }
    }
}
