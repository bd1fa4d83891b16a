//! A factor's indicator columns, held as one code per row.

mod products;
mod tabulate;

use std::borrow::Cow;
use std::sync::Arc;

use crate::error::check_shape;
use crate::shifts::Shifts;
use crate::{DesignError, Result};
pub(super) use tabulate::tabulate;

/// The indicator columns of a factor: `X[i, j]` is 1 if `codes[i]` is `j`, and else 0.
///
/// A code of −1 gives a row of zeros, as for a reference level. Beside the codes it keeps the rows
/// of each level, in 4 bytes per row. [`SideBySide`](crate::SideBySide) joins it to other columns.
///
/// ```
/// use prox_design::{CategoricalMatrix, Design};
///
/// let x = CategoricalMatrix::new(&[1, 0, -1, 1], 2)?;
/// let mut out = [0.0; 2];
/// x.transpose_product(&[0, 1], &[1.0, 2.0, 3.0, 4.0], &mut out);
/// assert_eq!(out, [2.0, 5.0]);
/// # Ok::<(), prox_design::DesignError>(())
/// ```
#[derive(Clone)]
pub struct CategoricalMatrix<'a> {
    levels: Arc<Levels<'a>>,
    shifts: Shifts,
}

struct Levels<'a> {
    codes: Cow<'a, [i32]>,
    /// Sorted by their bins. Those of bin `b` are from `starts[b]` to `starts[b + 1]`.
    rows: Vec<u32>,
    starts: Vec<u32>,
}

/// Bin 0 has the rows of no level, and bin `j + 1` those of level `j`.
#[inline(always)]
fn bin(code: i32) -> usize {
    (code as u32).wrapping_add(1) as usize
}

impl<'a> CategoricalMatrix<'a> {
    /// From `codes`, each from −1 to `n_levels − 1`.
    pub fn new(codes: &'a [i32], n_levels: usize) -> Result<Self> {
        Self::checked(codes.into(), n_levels)
    }

    /// The same from codes that the matrix keeps.
    pub fn from_vec(codes: Vec<i32>, n_levels: usize) -> Result<Self> {
        Self::checked(codes.into(), n_levels)
    }

    fn checked(codes: Cow<'a, [i32]>, n_levels: usize) -> Result<Self> {
        check_shape(codes.len(), n_levels)?;
        if let Some(row) = codes.iter().position(|&code| bin(code) > n_levels) {
            return Err(DesignError::Code { row, code: codes[row], n_levels });
        }
        // A counting sort, from the back, which moves each bin's end to its start.
        let (mut starts, mut rows) = (vec![0u32; n_levels + 2], vec![0; codes.len()]);
        codes.iter().for_each(|&code| starts[bin(code)] += 1);
        (1..starts.len()).for_each(|bin| starts[bin] += starts[bin - 1]);
        for (row, &code) in codes.iter().enumerate().rev() {
            starts[bin(code)] -= 1;
            rows[starts[bin(code)] as usize] = row as u32;
        }
        Ok(Self { levels: Arc::new(Levels { codes, rows, starts }), shifts: Shifts::NONE })
    }

    pub(super) fn with_shifts(&self, shifts: &[f64]) -> Self {
        Self { levels: self.levels.clone(), shifts: self.shifts.plus(shifts, self.n_levels()) }
    }

    fn n_levels(&self) -> usize {
        self.levels.starts.len() - 2
    }

    fn rows(&self, j: usize) -> &[u32] {
        let Levels { rows, starts, .. } = &*self.levels;
        &rows[starts[j + 1] as usize..starts[j + 2] as usize]
    }
}
