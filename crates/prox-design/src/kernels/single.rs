//! The two products of a sweep in single precision, on aligned and padded columns.

// Indexed loops over arrays of constant length are what keeps the sums in registers.
#![allow(clippy::needless_range_loop)]

use bytemuck::{Pod, Zeroable};
use pulp::{Simd, WithSimd};

use super::Kernels;
use super::lanes::{CACHE_LINE, prefetch};

/// The entries that a line is padded to a multiple of: two of the widest registers.
pub const CHUNK: usize = 32;
/// The most columns that are read side by side: two sums for each fit in AVX2's 16 registers.
const PANEL: usize = 6;

/// A stored entry, which the products widen to `f32`.
pub trait Entry: Pod + Into<f32> {}
impl Entry for f32 {}
impl Entry for i16 {}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Chunk<E = f32>([E; CHUNK]);

// SAFETY: 32 entries of two or four bytes fill whole cache lines, so there is no padding.
unsafe impl<E: Entry> Zeroable for Chunk<E> {}
// SAFETY: as above.
unsafe impl<E: Entry> Pod for Chunk<E> {}

pub fn zeros<E: Entry>(count: usize) -> Vec<Chunk<E>> {
    vec![Chunk::zeroed(); count]
}

pub fn entries<E: Entry>(line: &[Chunk<E>]) -> &[E] {
    bytemuck::cast_slice(line)
}

pub fn entries_mut<E: Entry>(line: &mut [Chunk<E>]) -> &mut [E] {
    bytemuck::cast_slice_mut(line)
}

/// Columns one after another, and memory of which as much is fetched as half of their size.
#[derive(Clone, Copy)]
pub struct Block<'a, E> {
    pub columns: &'a [Chunk<E>],
    pub ahead: &'a [u8],
}

impl Kernels {
    /// `out = Xᵀ(weights ∘ (parts[0] + parts[1]))`.
    #[inline]
    pub(crate) fn single_dots<E: Entry>(
        self,
        x: Block<'_, E>,
        parts: [&[Chunk]; 2],
        weights: Option<&[Chunk]>,
        out: &mut [f64],
    ) {
        self.0.dispatch(Panels {
            x,
            len: parts[0].len(),
            width: out.len(),
            work: Dots { parts, weights, out },
        });
    }

    /// `vector += X · factors`.
    #[inline]
    pub(crate) fn single_add<E: Entry>(
        self,
        x: Block<'_, E>,
        factors: &[f32],
        vector: &mut [Chunk],
    ) {
        self.0.dispatch(Panels {
            x,
            len: vector.len(),
            width: factors.len(),
            work: Add { factors, vector },
        });
    }
}

/// Register `i` of a line.
#[inline(always)]
fn widened<S: Simd, E: Entry>(line: &[E], i: usize) -> S::f32s {
    let mut register = S::f32s::zeroed();
    let lanes: &mut [f32] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut register));
    let entries = &line[i * S::F32_LANES..][..S::F32_LANES];
    for lane in 0..S::F32_LANES {
        lanes[lane] = entries[lane].into();
    }
    register
}

trait Work {
    /// Handles the `L` columns from `first` on, and calls `fetch` for each pair of registers.
    fn panel<S: Simd, E: Entry, const L: usize>(
        &mut self,
        simd: S,
        first: usize,
        lines: [&[E]; L],
        fetch: impl Fn(usize),
    );
}

struct Panels<'a, E, W> {
    x: Block<'a, E>,
    len: usize,
    width: usize,
    work: W,
}

impl<E: Entry, W: Work> Panels<'_, E, W> {
    #[inline(always)]
    fn run<S: Simd, const L: usize>(&mut self, simd: S, first: usize) -> usize {
        let mut lines = [&[][..]; L];
        for l in 0..L {
            lines[l] = entries(&self.x.columns[(first + l) * self.len..][..self.len]);
        }
        let (ahead, start) = (self.x.ahead, first * self.len * size_of::<Chunk<E>>() / 2);
        let stride = L * S::F32_LANES * size_of::<E>();
        self.work.panel::<S, E, L>(
            simd,
            first,
            lines,
            #[inline(always)]
            |i| {
                for line in 0..stride.div_ceil(CACHE_LINE) * usize::from(S::F32_LANES > 1) {
                    prefetch(ahead, start + i * stride + CACHE_LINE * line);
                }
            },
        );
        L
    }
}

impl<E: Entry, W: Work> WithSimd for Panels<'_, E, W> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let mut done = 0;
        while done < self.width {
            done += match self.width - done {
                1 => self.run::<S, 1>(simd, done),
                2 => self.run::<S, 2>(simd, done),
                3 => self.run::<S, 3>(simd, done),
                4 | 7 | 8 => self.run::<S, 4>(simd, done),
                5 | 9 | 10 => self.run::<S, 5>(simd, done),
                _ => self.run::<S, PANEL>(simd, done),
            };
        }
    }
}

struct Dots<'a> {
    parts: [&'a [Chunk]; 2],
    weights: Option<&'a [Chunk]>,
    out: &'a mut [f64],
}

impl Work for Dots<'_> {
    #[inline(always)]
    fn panel<S: Simd, E: Entry, const L: usize>(
        &mut self,
        simd: S,
        first: usize,
        lines: [&[E]; L],
        fetch: impl Fn(usize),
    ) {
        let [vector, more]: [&[[S::f32s; 2]]; 2] = self.parts.map(bytemuck::cast_slice);
        let weights: Option<&[[S::f32s; 2]]> = self.weights.map(bytemuck::cast_slice);
        let mut sums = [[simd.splat_f32s(0.0); 2]; L];
        for i in 0..vector.len() {
            fetch(i);
            for half in 0..2 {
                let mut v = simd.add_f32s(vector[i][half], more[i][half]);
                if let Some(weights) = weights {
                    v = simd.mul_f32s(weights[i][half], v);
                }
                for l in 0..L {
                    sums[l][half] = simd.mul_add_e_f32s(
                        widened::<S, E>(lines[l], 2 * i + half),
                        v,
                        sums[l][half],
                    );
                }
            }
        }
        for l in 0..L {
            self.out[first + l] =
                simd.reduce_sum_f32s(simd.add_f32s(sums[l][0], sums[l][1])).into();
        }
    }
}

struct Add<'a> {
    factors: &'a [f32],
    vector: &'a mut [Chunk],
}

impl Work for Add<'_> {
    #[inline(always)]
    fn panel<S: Simd, E: Entry, const L: usize>(
        &mut self,
        simd: S,
        first: usize,
        lines: [&[E]; L],
        fetch: impl Fn(usize),
    ) {
        let vector: &mut [[S::f32s; 2]] = bytemuck::cast_slice_mut(self.vector);
        let mut factors = [simd.splat_f32s(0.0); L];
        for l in 0..L {
            factors[l] = simd.splat_f32s(self.factors[first + l]);
        }
        for i in 0..vector.len() {
            fetch(i);
            for half in 0..2 {
                let mut sum = vector[i][half];
                for l in 0..L {
                    sum = simd.mul_add_e_f32s(
                        widened::<S, E>(lines[l], 2 * i + half),
                        factors[l],
                        sum,
                    );
                }
                vector[i][half] = sum;
            }
        }
    }
}
