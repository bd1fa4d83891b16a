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
    /// Does one of the two products on a block.
    #[inline]
    pub(crate) fn single<E: Entry>(self, x: Block<'_, E>, product: impl Product) {
        self.0.dispatch(ByPanels { x, product });
    }
}

/// A product that goes through a block a few columns at a time.
pub(crate) trait Product {
    /// The chunks in a column, and the number of columns.
    fn shape(&self) -> (usize, usize);

    fn on_panel<S: Simd, E: Entry, const L: usize>(&mut self, simd: S, x: Panel<'_, E, L>);
}

/// The `L` columns of a block from `first` on.
pub(crate) struct Panel<'a, E, const L: usize> {
    first: usize,
    lines: [&'a [E]; L],
    ahead: &'a [u8],
    /// Where its part of `ahead` starts.
    start: usize,
}

impl<E: Entry, const L: usize> Panel<'_, E, L> {
    /// Register `i` of line `l`.
    #[inline(always)]
    fn load<S: Simd>(&self, l: usize, i: usize) -> S::f32s {
        let mut register = S::f32s::zeroed();
        let lanes: &mut [f32] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut register));
        let entries = &self.lines[l][i * S::F32_LANES..][..S::F32_LANES];
        for lane in 0..S::F32_LANES {
            lanes[lane] = entries[lane].into();
        }
        register
    }

    /// Fetches the memory ahead that goes with the `i`-th pair of registers.
    #[inline(always)]
    fn prefetch<S: Simd>(&self, i: usize) {
        let stride = L * S::F32_LANES * size_of::<E>();
        for line in 0..stride.div_ceil(CACHE_LINE) * usize::from(S::F32_LANES > 1) {
            prefetch(self.ahead, self.start + i * stride + CACHE_LINE * line);
        }
    }
}

struct ByPanels<'a, E, P> {
    x: Block<'a, E>,
    product: P,
}

impl<E: Entry, P: Product> ByPanels<'_, E, P> {
    #[inline(always)]
    fn run<S: Simd, const L: usize>(&mut self, simd: S, first: usize) -> usize {
        let (len, mut lines) = (self.product.shape().0, [&[][..]; L]);
        for l in 0..L {
            lines[l] = entries(&self.x.columns[(first + l) * len..][..len]);
        }
        let start = first * len * size_of::<Chunk<E>>() / 2;
        self.product.on_panel(simd, Panel { first, lines, ahead: self.x.ahead, start });
        L
    }
}

impl<E: Entry, P: Product> WithSimd for ByPanels<'_, E, P> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (width, mut done) = (self.product.shape().1, 0);
        while done < width {
            done += match width - done {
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

/// `out = Xᵀ(weights ∘ (parts[0] + parts[1]))`.
pub struct Dots<'a> {
    pub parts: [&'a [Chunk]; 2],
    pub weights: Option<&'a [Chunk]>,
    pub out: &'a mut [f64],
}

impl Product for Dots<'_> {
    #[inline(always)]
    fn shape(&self) -> (usize, usize) {
        (self.parts[0].len(), self.out.len())
    }

    #[inline(always)]
    fn on_panel<S: Simd, E: Entry, const L: usize>(&mut self, simd: S, x: Panel<'_, E, L>) {
        let [vector, more]: [&[[S::f32s; 2]]; 2] = self.parts.map(bytemuck::cast_slice);
        let weights: Option<&[[S::f32s; 2]]> = self.weights.map(bytemuck::cast_slice);
        let mut sums = [[simd.splat_f32s(0.0); 2]; L];
        for i in 0..vector.len() {
            x.prefetch::<S>(i);
            for half in 0..2 {
                let mut v = simd.add_f32s(vector[i][half], more[i][half]);
                if let Some(weights) = weights {
                    v = simd.mul_f32s(weights[i][half], v);
                }
                for l in 0..L {
                    let entries = x.load::<S>(l, 2 * i + half);
                    sums[l][half] = simd.mul_add_e_f32s(entries, v, sums[l][half]);
                }
            }
        }
        for l in 0..L {
            self.out[x.first + l] =
                simd.reduce_sum_f32s(simd.add_f32s(sums[l][0], sums[l][1])).into();
        }
    }
}

/// `vector += X · factors`.
pub struct Add<'a> {
    pub factors: &'a [f32],
    pub vector: &'a mut [Chunk],
}

impl Product for Add<'_> {
    #[inline(always)]
    fn shape(&self) -> (usize, usize) {
        (self.vector.len(), self.factors.len())
    }

    #[inline(always)]
    fn on_panel<S: Simd, E: Entry, const L: usize>(&mut self, simd: S, x: Panel<'_, E, L>) {
        let vector: &mut [[S::f32s; 2]] = bytemuck::cast_slice_mut(self.vector);
        let mut factors = [simd.splat_f32s(0.0); L];
        for l in 0..L {
            factors[l] = simd.splat_f32s(self.factors[x.first + l]);
        }
        for i in 0..vector.len() {
            x.prefetch::<S>(i);
            for half in 0..2 {
                let mut sum = vector[i][half];
                for l in 0..L {
                    sum = simd.mul_add_e_f32s(x.load::<S>(l, 2 * i + half), factors[l], sum);
                }
                vector[i][half] = sum;
            }
        }
    }
}
