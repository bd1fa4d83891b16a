// Indexed loops over arrays of constant length are what keeps the sums in registers.
#![allow(clippy::needless_range_loop)]

use faer::{MatMut, MatRef};
use pulp::{Simd, WithSimd};

use super::columns::{Columns, Line, column};
use super::lanes::{CACHE_LINE, last_lanes, load, prefetch};
use crate::Element;

/// `out += XᵀV`, in the largest tiles of columns by vectors whose sums fit in the registers.
pub struct Dots<'a, T> {
    pub x: Columns<'a, T>,
    pub vectors: MatRef<'a, f64>,
    pub out: MatMut<'a, f64>,
}

impl<T: Element> WithSimd for Dots<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        match self.x.shifts {
            Some(_) => self.run::<S, true>(simd),
            None => self.run::<S, false>(simd),
        }
    }
}

impl<T: Element> Dots<'_, T> {
    #[inline(always)]
    fn run<S: Simd, const SHIFT: bool>(&mut self, simd: S) {
        let mut done = 0;
        while done < self.x.len() {
            done += match self.x.len() - done {
                3.. if S::REGISTER_COUNT >= 32 && self.vectors.ncols() >= 8 => {
                    self.panel::<S, SHIFT, 3, 2>(simd, done)
                }
                5.. if S::REGISTER_COUNT >= 32 => self.panel::<S, SHIFT, 5, 2>(simd, done),
                3.. => self.panel::<S, SHIFT, 3, 2>(simd, done),
                _ => self.panel::<S, SHIFT, 1, 2>(simd, done),
            };
        }
    }

    /// `L` columns from `first` on, against every vector. A lone vector keeps `U` sums per column.
    #[inline(always)]
    fn panel<S: Simd, const SHIFT: bool, const L: usize, const U: usize>(
        &mut self,
        simd: S,
        first: usize,
    ) -> usize {
        let mut lines = [self.x.line(first); L];
        let mut ahead = [lines[0].entries; L];
        for l in 0..L {
            lines[l] = self.x.line(first + l);
            ahead[l] = self.x.ahead(first + l, L);
        }
        let mut done = 0;
        while done < self.vectors.ncols() {
            done += match self.vectors.ncols() - done {
                8.. if S::REGISTER_COUNT >= 32 && L <= 3 => {
                    self.tile::<S, SHIFT, L, 8, 1>(simd, &lines, &ahead, first, done)
                }
                4.. => self.tile::<S, SHIFT, L, 4, 1>(simd, &lines, &ahead, first, done),
                2.. => self.tile::<S, SHIFT, L, 2, 1>(simd, &lines, &ahead, first, done),
                _ => self.tile::<S, SHIFT, L, 1, U>(simd, &lines, &ahead, first, done),
            };
        }
        L
    }

    #[inline(always)]
    fn tile<S: Simd, const SHIFT: bool, const L: usize, const V: usize, const U: usize>(
        &mut self,
        simd: S,
        lines: &[Line<'_, T>; L],
        ahead: &[&[T]; L],
        first_line: usize,
        first_vector: usize,
    ) -> usize {
        let (len, lanes) = (self.vectors.nrows(), S::F64_LANES);
        let mut vectors = [&[][..]; V];
        for v in 0..V {
            vectors[v] = column(self.vectors, first_vector + v);
        }
        assert!(len >= lanes && lines.iter().all(|line| line.entries.len() == len));

        // Each tile fetches its part of the columns ahead, so that memory is never idle.
        // `pace` is a fraction, in 256ths.
        let (fetched, pace) =
            (first_vector * len / self.vectors.ncols(), (V << 8).div_ceil(self.vectors.ncols()));
        let mut sums = [[[simd.splat_f64s(0.0); V]; L]; U];
        let mut i = 0;
        while i + U * lanes <= len {
            for u in 0..U {
                // SAFETY: every line and vector has `len` entries, and the loop stays within them.
                unsafe { step::<S, T, SHIFT, L, V>(simd, lines, &vectors, i, None, &mut sums[u]) };
                if lanes > 1 && (u * lanes * size_of::<T>()).is_multiple_of(CACHE_LINE) {
                    ahead.iter().for_each(|entries| prefetch(entries, fetched + ((i * pace) >> 8)));
                }
                i += lanes;
            }
        }
        while i < len {
            let count = lanes.min(len - i);
            i += count;
            let mask = Some(last_lanes::<S>(count));
            // SAFETY: the register ends at `i`, and `lanes ≤ i ≤ len`.
            unsafe {
                step::<S, T, SHIFT, L, V>(simd, lines, &vectors, i - lanes, mask, &mut sums[0])
            };
        }

        for l in 0..L {
            for v in 0..V {
                let mut sum = sums[0][l][v];
                for u in 1..U {
                    sum = simd.add_f64s(sum, sums[u][l][v]);
                }
                self.out[(first_line + l, first_vector + v)] += simd.reduce_sum_f64s(sum);
            }
        }
        V
    }
}

/// # Safety
/// Every line and vector must have at least `start + S::F64_LANES` entries.
#[inline(always)]
unsafe fn step<S: Simd, T: Element, const SHIFT: bool, const L: usize, const V: usize>(
    simd: S,
    lines: &[Line<'_, T>; L],
    vectors: &[&[f64]; V],
    start: usize,
    mask: Option<S::f64s>,
    sums: &mut [[S::f64s; V]; L],
) {
    let mut x = [simd.splat_f64s(0.0); L];
    for l in 0..L {
        // SAFETY: the caller vouches for the length.
        x[l] = unsafe { load::<S, T>(lines[l].entries, start) };
        if SHIFT {
            x[l] = simd.sub_f64s(x[l], simd.splat_f64s(lines[l].shift));
        }
        if let Some(mask) = mask {
            x[l] = simd.mul_f64s(x[l], mask);
        }
    }
    for v in 0..V {
        // SAFETY: the caller vouches for the length.
        let loaded = unsafe { load::<S, f64>(vectors[v], start) };
        for l in 0..L {
            sums[l][v] = simd.mul_add_e_f64s(x[l], loaded, sums[l][v]);
        }
    }
}
