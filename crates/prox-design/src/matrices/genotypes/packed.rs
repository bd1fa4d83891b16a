//! Four calls in each byte, from its lowest bits up, and one marker after another.

use std::sync::Arc;

use memmap2::Mmap;

use crate::matrices::decoded::Decode;
use crate::vectorised;

/// The bytes before the first marker.
pub const HEADER: usize = 3;
pub const CALLS_PER_BYTE: usize = 4;
/// The calls that are counted side by side, in one word.
const CALLS_PER_WORD: usize = 16;
const WORD: usize = CALLS_PER_WORD / CALLS_PER_BYTE;
/// The count of the first allele for the two bits of a call, or NaN if that is missing.
const COUNTS: [f64; 4] = [2.0, f64::NAN, 1.0, 0.0];

/// The calls of each byte, none of which straddle a cache line.
#[repr(align(32))]
struct Table([[f64; CALLS_PER_BYTE]; 256]);

static DECODED: Table = {
    let (mut table, mut byte) = ([[0.0; CALLS_PER_BYTE]; 256], 0);
    while byte < table.len() {
        table[byte] =
            [COUNTS[byte & 3], COUNTS[byte >> 2 & 3], COUNTS[byte >> 4 & 3], COUNTS[byte >> 6]];
        byte += 1;
    }
    Table(table)
};

#[derive(Clone)]
pub struct Packed {
    file: Arc<Mmap>,
    shape: (usize, usize),
    has_missing: Vec<bool>,
    pub means: Vec<f64>,
}

impl Packed {
    /// For a `file` of the right length.
    pub fn new(file: Mmap, shape: (usize, usize)) -> Self {
        let (means, has_missing) = (vec![0.0; shape.1], vec![false; shape.1]);
        let mut packed = Self { file: file.into(), shape, has_missing, means };
        vectorised!(|| {
            for j in 0..shape.1 {
                (packed.means[j], packed.has_missing[j]) = mean(packed.marker(j), shape.0);
            }
        });
        packed
    }

    pub fn with_means(&self, means: Vec<f64>) -> Self {
        Self { means, ..self.clone() }
    }

    #[inline(always)]
    fn marker(&self, j: usize) -> &[u8] {
        let len = self.shape.0.div_ceil(CALLS_PER_BYTE);
        &self.file[HEADER + j * len..][..len]
    }
}

#[inline(always)]
fn call(marker: &[u8], i: usize) -> f64 {
    DECODED.0[usize::from(marker[i / CALLS_PER_BYTE])][i % CALLS_PER_BYTE]
}

/// Of the calls that are not missing, and whether any are. The bits after the last call may hold anything.
#[inline(always)]
fn mean(marker: &[u8], n_rows: usize) -> (f64, bool) {
    const LOW_BITS: u32 = 0x5555_5555;
    let words = &marker.as_chunks::<WORD>().0[..n_rows / CALLS_PER_WORD];
    let (mut sum, mut n_missing) = (0u64, 0u64);
    for word in words.iter().map(|&word| u32::from_le_bytes(word)) {
        let (high, low) = (word >> 1 & LOW_BITS, word & LOW_BITS);
        sum += u64::from(2 * (LOW_BITS & !high & !low).count_ones() + (high & !low).count_ones());
        n_missing += u64::from((low & !high).count_ones());
    }
    for x in (words.len() * CALLS_PER_WORD..n_rows).map(|i| call(marker, i)) {
        if x.is_nan() { n_missing += 1 } else { sum += x as u64 }
    }
    (sum as f64 / (n_rows as u64 - n_missing).max(1) as f64, n_missing > 0)
}

impl Decode for Packed {
    fn shape(&self) -> (usize, usize) {
        self.shape
    }

    #[inline(always)]
    fn decode(&self, column: usize, first_row: usize, out: &mut [f64]) {
        let (marker, mean) = (self.marker(column), self.means[column]);
        let first_byte = first_row.div_ceil(CALLS_PER_BYTE);
        let (head, rest) = out.split_at_mut(out.len().min(first_byte * CALLS_PER_BYTE - first_row));
        let (body, tail) = rest.as_chunks_mut::<CALLS_PER_BYTE>();
        for (out, &byte) in body.iter_mut().zip(&marker[first_byte..]) {
            *out = DECODED.0[usize::from(byte)];
        }
        let first_of_tail = first_row + head.len() + body.len() * CALLS_PER_BYTE;
        for (i, out) in (first_row..).zip(head).chain((first_of_tail..).zip(tail)) {
            *out = call(marker, i);
        }
        if self.has_missing[column] {
            out.iter_mut().for_each(|x| *x = if x.is_nan() { mean } else { *x });
        }
    }
}
