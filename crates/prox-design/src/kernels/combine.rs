// Indexed loops over arrays of constant length are what keeps the factors in registers.
#![allow(clippy::needless_range_loop)]

use faer::{MatMut, MatRef};
use pulp::{Simd, WithSimd};

use super::columns::{Columns, Line, column_mut};
use super::lanes::{load, store};
use crate::Element;

/// The columns that share one load and store of `out`; their factors must fit in registers.
const PANEL: usize = 5;

/// `out += XB`, a few columns at a time. Columns whose coefficients are all zero are not read.
pub struct Combine<'a, T> {
    pub x: Columns<'a, T>,
    pub coefficients: MatRef<'a, f64>,
    pub out: MatMut<'a, f64>,
}

impl<T: Element> WithSimd for Combine<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        match self.x.shifts {
            Some(_) => self.run::<S, true>(simd),
            None => self.run::<S, false>(simd),
        }
    }
}

impl<T: Element> Combine<'_, T> {
    #[inline(always)]
    fn run<S: Simd, const SHIFT: bool>(&mut self, simd: S) {
        let (mut picked, mut count) = ([0; PANEL], 0);
        for position in 0..self.x.len() {
            picked[count] = position;
            count += usize::from(self.coefficients.row(position).iter().any(|&b| b != 0.0));
            if count == PANEL {
                self.panel::<S, SHIFT, PANEL>(simd, &picked);
                count = 0;
            }
        }
        match count {
            1 => self.panel::<S, SHIFT, 1>(simd, &picked),
            2 => self.panel::<S, SHIFT, 2>(simd, &picked),
            3 => self.panel::<S, SHIFT, 3>(simd, &picked),
            4 => self.panel::<S, SHIFT, 4>(simd, &picked),
            _ => {}
        }
    }

    #[inline(always)]
    fn panel<S: Simd, const SHIFT: bool, const L: usize>(&mut self, simd: S, picked: &[usize]) {
        let mut lines = [self.x.line(picked[0]); L];
        for l in 1..L {
            lines[l] = self.x.line(picked[l]);
        }
        let (len, lanes) = (self.out.nrows(), S::F64_LANES);
        assert!(len >= lanes && lines.iter().all(|line| line.entries.len() == len));
        for vector in 0..self.out.ncols() {
            let mut factors = [simd.splat_f64s(0.0); L];
            for l in 0..L {
                factors[l] = simd.splat_f64s(self.coefficients[(picked[l], vector)]);
            }
            let out = column_mut(self.out.as_mut(), vector);
            // SAFETY: `out` and every line have `len` entries, and no start is past `len − lanes`.
            unsafe {
                // The last register may overlap the one before, so it is computed first.
                let last = updated::<S, T, SHIFT, L>(simd, &lines, &factors, out, len - lanes);
                let mut i = 0;
                while i + lanes < len {
                    let sum = updated::<S, T, SHIFT, L>(simd, &lines, &factors, out, i);
                    store::<S>(out, i, sum);
                    i += lanes;
                }
                store::<S>(out, len - lanes, last);
            }
        }
    }
}

/// # Safety
/// `out` and every line must have at least `start + S::F64_LANES` entries.
#[inline(always)]
unsafe fn updated<S: Simd, T: Element, const SHIFT: bool, const L: usize>(
    simd: S,
    lines: &[Line<'_, T>; L],
    factors: &[S::f64s; L],
    out: &[f64],
    start: usize,
) -> S::f64s {
    // SAFETY: the caller vouches for the length.
    let mut sum = unsafe { load::<S, f64>(out, start) };
    for l in 0..L {
        // SAFETY: the caller vouches for the length.
        let mut x = unsafe { load::<S, T>(lines[l].entries, start) };
        if SHIFT {
            x = simd.sub_f64s(x, simd.splat_f64s(lines[l].shift));
        }
        sum = simd.mul_add_e_f64s(x, factors[l], sum);
    }
    sum
}
