// Indexed loops over arrays of constant length are what keeps the sums in registers.
#![allow(clippy::needless_range_loop)]

use faer::{MatMut, MatRef};
use pulp::{Simd, WithSimd};

use super::columns::{Columns, Line, column_mut};
use super::lanes::{last_lanes, load, prefetch, store};
use crate::Element;

/// The columns that are read side by side, and so share one load and store of `out`.
const PANEL: usize = 16;
/// The vectors that they serve at a time, whose sums must fit in registers.
const WIDTH: usize = 8;

/// `out += (X − along·1ᵀ)B`, for several vectors `B`. Their sums stay in registers over a panel.
pub struct Outer<'a, T> {
    pub x: Columns<'a, T>,
    /// A shift for each row, in place of the columns' own.
    pub along: Option<&'a [f64]>,
    pub coefficients: MatRef<'a, f64>,
    pub out: MatMut<'a, f64>,
}

struct Panel<'a, T> {
    lines: &'a [Line<'a, T>],
    ahead: &'a [&'a [T]],
    factors: [[f64; WIDTH]; PANEL],
}

impl<T: Element> WithSimd for Outer<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        for first in (0..self.x.len()).step_by(PANEL) {
            let count = PANEL.min(self.x.len() - first);
            let (mut lines, mut ahead) = ([self.x.line(first); PANEL], [&[][..]; PANEL]);
            for l in 0..count {
                (lines[l], ahead[l]) = (self.x.line(first + l), self.x.ahead(first + l, PANEL));
            }
            let mut panel = Panel {
                lines: &lines[..count],
                ahead: &ahead[..count],
                factors: [[0.0; WIDTH]; PANEL],
            };
            let mut done = 0;
            while done < self.out.ncols() {
                done += match self.out.ncols() - done {
                    WIDTH.. => self.run::<S, WIDTH>(simd, &mut panel, first, done),
                    4.. => self.run::<S, 4>(simd, &mut panel, first, done),
                    2.. => self.run::<S, 2>(simd, &mut panel, first, done),
                    _ => self.run::<S, 1>(simd, &mut panel, first, done),
                };
            }
        }
    }
}

impl<T: Element> Outer<'_, T> {
    #[inline(always)]
    fn run<S: Simd, const V: usize>(
        &mut self,
        simd: S,
        panel: &mut Panel<'_, T>,
        first_line: usize,
        first_vector: usize,
    ) -> usize {
        let (len, lanes) = (self.out.nrows(), S::F64_LANES);
        assert!(len >= lanes && panel.lines.iter().all(|line| line.entries.len() == len));
        assert!(self.along.is_none_or(|along| along.len() == len));
        for l in 0..panel.lines.len() {
            for v in 0..V {
                panel.factors[l][v] = self.coefficients[(first_line + l, first_vector + v)];
            }
        }
        let mut i = 0;
        while (S::REGISTER_COUNT >= 32 || V < WIDTH) && i + 2 * lanes <= len {
            // SAFETY: every slice has `len` entries, and both registers end within them.
            unsafe { self.tile::<S, V, 2>(simd, panel, first_vector, i, None) };
            i += 2 * lanes;
        }
        while i < len {
            let count = lanes.min(len - i);
            i += count;
            let mask = Some(last_lanes::<S>(count));
            // SAFETY: the register ends at `i`, and `lanes ≤ i ≤ len`.
            unsafe { self.tile::<S, V, 1>(simd, panel, first_vector, i - lanes, mask) };
        }
        V
    }

    /// # Safety
    /// Every line, `along` and the columns of `out` must have `start + R · S::F64_LANES` entries.
    #[inline(always)]
    unsafe fn tile<S: Simd, const V: usize, const R: usize>(
        &mut self,
        simd: S,
        panel: &Panel<'_, T>,
        first_vector: usize,
        start: usize,
        mask: Option<S::f64s>,
    ) {
        let (zero, at) = (simd.splat_f64s(0.0), |r: usize| start + r * S::F64_LANES);
        let (mut sums, mut along) = ([[zero; V]; R], [zero; R]);
        // SAFETY: the caller vouches for the lengths.
        unsafe {
            if let Some(shifts) = self.along {
                for r in 0..R {
                    along[r] = load::<S, f64>(shifts, at(r));
                }
            }
            for ((line, ahead), factors) in panel.lines.iter().zip(panel.ahead).zip(&panel.factors)
            {
                let mut x = [zero; R];
                for r in 0..R {
                    let shift = simd.add_f64s(along[r], simd.splat_f64s(line.shift));
                    x[r] = simd.sub_f64s(load::<S, T>(line.entries, at(r)), shift);
                    prefetch(ahead, at(r));
                }
                for v in 0..V {
                    for r in 0..R {
                        sums[r][v] =
                            simd.mul_add_e_f64s(x[r], simd.splat_f64s(factors[v]), sums[r][v]);
                    }
                }
            }
            for v in 0..V {
                let out = column_mut(self.out.as_mut(), first_vector + v);
                for r in 0..R {
                    let sum = match mask {
                        Some(mask) => simd.mul_f64s(sums[r][v], mask),
                        None => sums[r][v],
                    };
                    store::<S>(out, at(r), simd.add_f64s(load::<S, f64>(out, at(r)), sum));
                }
            }
        }
    }
}
