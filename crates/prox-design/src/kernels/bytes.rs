//! Columns of whole numbers in a byte each, which are widened to `f32` when a sweep comes to them.

use super::Kernels;
use super::lanes::{CACHE_LINE, prefetch};
use super::single::{CHUNK, Chunk, entries_mut};
use crate::vectorised;

/// The code of the one value in a column that need not be whole, such as a missing call's.
const OTHER_CODE: i8 = i8::MIN;
/// 1.5 · 2⁵². Adding it rounds a number, and leaves it in the lowest bits.
const ROUNDER: f64 = (3u64 << 51) as f64;
/// Beyond these sizes, a column's own values or its one other would be lost in `f32`.
const SIZES: std::ops::RangeInclusive<f64> = 1e-3..=1e3;

/// A shifted column, divided by its size: `code · step + offset`, or else `other`.
pub struct ByteColumn {
    codes: Vec<i8>,
    step: f32,
    offset: f32,
    other: f32,
}

impl ByteColumn {
    #[inline(always)]
    fn new(values: &[f64], shift: f64, size: f64) -> Option<Self> {
        // About a whole number near the shift, a column that hardly varies keeps its digits.
        let (centre, per_size) = (shift.round(), if size > 0.0 { size.recip() } else { 0.0 });
        let mut codes = vec![0; values.len()];
        for (out, &x) in codes.iter_mut().zip(values) {
            let code = (x + (shift - centre) + ROUNDER).to_bits() as i8;
            *out = if f64::from(code) + centre - shift == x { code } else { OTHER_CODE };
        }
        let other = codes.iter().position(|&code| code == OTHER_CODE).map_or(0.0, |i| values[i]);
        let pairs = codes.iter().zip(values);
        let is_exact =
            pairs.fold(true, |ok, (&code, &x)| ok & ((code != OTHER_CODE) | (x == other)));
        let [step, offset, other] = [1.0, centre - shift, other].map(|x| (x * per_size) as f32);
        let is_in_range = size == 0.0 || SIZES.contains(&size);
        (is_exact && is_in_range).then_some(Self { codes, step, offset, other })
    }
}

impl Kernels {
    /// `None` unless all `values` but one are whole numbers less `shift`, and near it.
    pub(crate) fn narrow(self, values: &[f64], shift: f64, size: f64) -> Option<ByteColumn> {
        vectorised!(self, || ByteColumn::new(values, shift, size))
    }

    /// Writes `columns` to padded lines of `out`, and fetches those `ahead`.
    pub(crate) fn widen(self, columns: &[ByteColumn], ahead: &[ByteColumn], out: &mut [Chunk]) {
        vectorised!(self, || {
            for (position, column) in columns.iter().enumerate() {
                let &ByteColumn { ref codes, step, offset, other } = column;
                let value = |code: i8| {
                    if code == OTHER_CODE { other } else { f32::from(code) * step + offset }
                };
                let len = codes.len().div_ceil(CHUNK);
                let line = &mut entries_mut(&mut out[position * len..][..len])[..codes.len()];
                let ahead = ahead.get(position).map_or(codes, |next| &next.codes);
                let (line, codes) =
                    (line.as_chunks_mut::<CACHE_LINE>(), codes.as_chunks::<CACHE_LINE>());
                for (k, (out, codes)) in line.0.iter_mut().zip(codes.0).enumerate() {
                    prefetch(ahead, k * CACHE_LINE);
                    out.iter_mut().zip(codes).for_each(|(out, &code)| *out = value(code));
                }
                line.1.iter_mut().zip(codes.1).for_each(|(out, &code)| *out = value(code));
            }
        });
    }
}
