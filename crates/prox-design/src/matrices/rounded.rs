//! Sweeps on rounded copies of dense blocks.
//!
//! A sweep is limited by memory traffic, and it only steers: certificates use the matrix itself. So blocks are
//! copied, centred, in the narrowest form that suits them:
//!
//! | Form | When |
//! |---|---|
//! | `f32` | for the first 4 MB, which stay in the cache, and wherever no narrower form applies |
//! | one byte | after that, for decoded columns of small whole numbers with at most one other value |
//! | 16 bits | after that, if the caller allows [coarse](Rounding::coarse) copies and no column has a spike |
//! | no copy | once the budget of [`Rounding`] is spent; such blocks are read in place |

use std::rc::Rc;

use faer::Mat;
use prox_core::vector::norm_linf;

use super::tiles::{TileRows, Tiles};
use crate::design::row_mask;
use crate::kernels::single::{
    Add, Block, CHUNK, Chunk, Dots, Product, entries, entries_mut, zeros,
};
use crate::swept::RoundedBlock;
use crate::{InPlace, Kernels, Rounding, SweptColumns, SweptStore, vectorised};

/// A weight below this fraction of the largest is taken as zero, before it becomes a denormal.
const MIN_RELATIVE_WEIGHT: f64 = 1e-25;
/// So many entries stay in cache as `f32`. Further ones are copied as bytes or in 16 bits, if they can be.
const CACHED_ENTRIES: usize = 1 << 20;
/// A column whose largest entry is more than this many typical ones loses too much in 16 bits.
const MAX_SPIKE_RATIO: f64 = 32.0;
/// 1.5 · 2²³. Adding it rounds a number, and leaves it in the lowest bits.
const ROUNDER: f32 = (3u32 << 22) as f32;

/// `Design::swept`, for all dense storage.
pub fn rounded_or_in_place<'a>(
    x: &'a dyn Tiles,
    weights: Option<&[f64]>,
    rounding: Option<Rounding>,
) -> SweptStore<'a> {
    match rounding {
        Some(rounding) => Box::new(Rounded::new(x, weights, rounding)),
        None => Box::new(InPlace::new(x, weights)),
    }
}

/// Blocks as centred copies in `f32`, which halves both the memory and the arithmetic of a sweep.
/// Those that do not fit the budget are read in place.
///
/// Columns, weights and the change are each divided by a size of their own, to stay in range.
struct Rounded<'a> {
    x: &'a dyn Tiles,
    kernels: Kernels,
    in_place: InPlace<'a, dyn Tiles + 'a>,
    copies: Vec<Rc<RoundedBlock>>,
    rounding: Rounding,
    n_copied: usize,
    /// 1 on the rows that count, unless all do. Others may hold anything.
    mask: Option<Rc<[f64]>>,
    /// `None` if they are all equal.
    weights: Option<Vec<Chunk>>,
    largest_weight: f64,
    ones: Rc<RoundedBlock>,
    change: Vec<Chunk>,
    /// What has been added to it. Kept apart, a small change keeps its digits.
    added: Vec<Chunk>,
    is_held: bool,
    expected: usize,
    factors: Vec<f32>,
    exact: Mat<f64>,
}

impl<'a> Rounded<'a> {
    fn new(x: &'a dyn Tiles, weights: Option<&[f64]>, rounding: Rounding) -> Self {
        let line = zeros(x.n_rows().div_ceil(CHUNK));
        let mut ones =
            RoundedBlock { columns: line.clone(), sizes: vec![1.0], ..Default::default() };
        entries_mut(&mut ones.columns)[..x.n_rows()].fill(1.0);
        let mask = weights.filter(|weights| weights.contains(&0.0));
        let mut store = Self {
            x,
            kernels: x.kernels(),
            in_place: InPlace::new(x, weights),
            copies: Vec::new(),
            rounding,
            n_copied: 0,
            mask: mask.map(|weights| row_mask(weights).into()),
            weights: None,
            largest_weight: 1.0,
            ones: ones.into(),
            change: line.clone(),
            added: line,
            is_held: false,
            expected: 0,
            factors: vec![0.0],
            exact: Mat::zeros(x.n_rows(), 1),
        };
        if let Some(weights) = weights {
            store.reweight(weights);
        }
        store
    }

    fn width_to_read(&mut self, columns: &[usize]) -> usize {
        let width = self.x.columns_at_once().min(columns.len().max(1));
        self.exact.resize_with(self.x.n_rows(), width.max(self.exact.ncols()), |_, _| 0.0);
        width
    }

    /// Bytes cannot be large, so they keep the rows that do not count.
    fn copy_as_bytes(&mut self, columns: &[usize]) -> Option<RoundedBlock> {
        self.x.compact_shift(*columns.first()?).filter(|_| self.n_copied > CACHED_ENTRIES)?;
        let left = self.rounding.bytes.checked_sub(self.x.n_rows() * columns.len())?;
        let mut copy = RoundedBlock { mask: self.mask.clone(), ..Default::default() };
        for columns in columns.chunks(self.width_to_read(columns)) {
            self.x.read(TileRows::From(0, None), columns, self.exact.as_mut());
            for (position, &j) in columns.iter().enumerate() {
                let (exact, shift) = (self.exact.col_as_slice(position), self.x.compact_shift(j)?);
                let size = self.kernels.vectorised(|| norm_linf(exact));
                copy.bytes.push(self.kernels.narrow(exact, shift, size)?);
                copy.sizes.push(size);
            }
        }
        let room = &mut self.rounding.widened.borrow_mut().1;
        room.extend(zeros((columns.len() * self.change.len()).saturating_sub(room.len())));
        self.rounding.bytes = left;
        Some(copy)
    }

    fn copy(&mut self, columns: &[usize]) -> Option<RoundedBlock> {
        let len = self.change.len();
        self.rounding.bytes =
            self.rounding.bytes.checked_sub(size_of::<Chunk>() * len * columns.len())?;
        let mut copy = RoundedBlock { mask: self.mask.clone(), ..Default::default() };
        copy.columns = zeros(len * columns.len());
        let width = self.width_to_read(columns);
        for (columns, lines) in columns.chunks(width).zip(copy.columns.chunks_mut(width * len)) {
            self.x.read(TileRows::From(0, self.mask.as_deref()), columns, self.exact.as_mut());
            for (position, line) in lines.chunks_mut(len).enumerate() {
                let exact = self.exact.col_as_slice(position);
                copy.sizes.push(vectorised!(self.kernels, || {
                    let size = norm_linf(exact);
                    narrow(exact, size, line);
                    size
                }));
            }
        }
        if self.rounding.is_coarse && self.n_copied > CACHED_ENTRIES {
            vectorised!(self.kernels, || coarsen(&mut copy, len));
            self.rounding.bytes += size_of_val(&copy.coarse[..]);
        }
        Some(copy)
    }

    #[inline(always)]
    fn add_copy(&mut self, block: Option<usize>, step: &[f64], change: &mut [f64]) {
        let copy = block.map_or(&self.ones, |block| &self.copies[block]);
        let (factors, per_unit) = (&mut self.factors[..step.len()], self.rounding.unit.recip());
        for ((factor, step), size) in factors.iter_mut().zip(step).zip(&copy.sizes) {
            *factor = (step * size * per_unit) as f32;
        }
        let next = self.copies.get(self.expected).map_or(&[][..], |next| next.memory());
        let ahead = &next[next.len().min(copy.memory().len() / 2)..];
        let add = Add { factors, vector: &mut self.added };
        run(self.kernels, &self.rounding, copy, ahead, None, add);
        if !self.is_held {
            self.release(change);
        }
    }

    #[inline(always)]
    fn copy_product(&mut self, block: Option<usize>, change: &[f64], out: &mut [f64]) {
        if !self.is_held {
            self.kernels.vectorised(|| narrow(change, self.rounding.unit, &mut self.change));
        }
        let copy = block.map_or(&self.ones, |block| &self.copies[block]);
        let next = self.copies.get(self.expected);
        let ahead = next.map_or(&[][..], |next| next.memory());
        let (parts, weights) = ([&self.change[..], &self.added], self.weights.as_deref());
        run(self.kernels, &self.rounding, copy, ahead, next, Dots { parts, weights, out });
        let unit = self.rounding.unit * self.largest_weight;
        out.iter_mut().zip(&copy.sizes).for_each(|(out, size)| *out *= size * unit);
    }
}

/// Does a `product` on a copy in any form, and fetches the memory `ahead`.
#[inline(always)]
fn run(
    kernels: Kernels,
    rounding: &Rounding,
    copy: &Rc<RoundedBlock>,
    ahead: &[u8],
    next: Option<&Rc<RoundedBlock>>,
    product: impl Product,
) {
    if !copy.coarse.is_empty() {
        return kernels.single(Block { columns: &copy.coarse, ahead }, product);
    }
    // Bytes are widened to `f32`, and kept for the step that follows their product.
    let mut widened = (!copy.bytes.is_empty()).then(|| rounding.widened.borrow_mut());
    if let Some((latest, columns)) = widened.as_deref_mut()
        && !Rc::ptr_eq(latest, copy)
    {
        kernels.widen(&copy.bytes, next.map_or(&[], |next| &next.bytes), columns);
        *latest = copy.clone();
    }
    let columns = widened.as_ref().map_or(&copy.columns, |widened| &widened.1);
    kernels.single(Block { columns, ahead }, product);
}

/// Replaces columns of `len` chunks with their copies in 16 bits, unless one has a spike.
#[inline(always)]
fn coarsen(copy: &mut RoundedBlock, len: usize) {
    let (mut coarse, top) = (zeros::<i16>(copy.columns.len()), f32::from(i16::MAX));
    for (line, out) in copy.columns.chunks(len).zip(coarse.chunks_mut(len)) {
        let mut squares = 0;
        for (x, out) in entries(line).iter().zip(entries_mut(out)) {
            *out = (x * top + ROUNDER).to_bits() as i16;
            squares += i64::from(i32::from(*out).pow(2));
        }
        let typical = (squares as f64 / (len * CHUNK) as f64).sqrt();
        if squares > 0 && MAX_SPIKE_RATIO * typical < top.into() {
            return;
        }
    }
    copy.sizes.iter_mut().for_each(|size| *size /= f64::from(top));
    (copy.columns, copy.coarse) = (Vec::new(), coarse);
}

#[inline(always)]
fn narrow(values: &[f64], size: f64, line: &mut [Chunk]) {
    let factor = size.max(f64::MIN_POSITIVE).recip();
    entries_mut(line).iter_mut().zip(values).for_each(|(out, x)| *out = (x * factor) as f32);
}

impl SweptColumns for Rounded<'_> {
    fn change_len(&self) -> usize {
        self.x.n_rows()
    }

    fn push(&mut self, columns: &[usize]) -> usize {
        let (latest, mut copy) = self.rounding.latest.take();
        // A copy leaves out the rows that do not count, so those must agree too.
        if latest != columns || copy.mask != self.mask {
            self.n_copied += self.x.n_rows() * columns.len();
            let made = self.copy_as_bytes(columns).or_else(|| self.copy(columns));
            copy = Rc::new(made.unwrap_or_default());
        }
        self.rounding.latest.replace((columns.to_vec(), copy.clone()));
        self.factors.resize(self.factors.len().max(columns.len()), 0.0);
        self.copies.push(copy);
        self.in_place.push(columns)
    }

    fn add(&mut self, block: usize, step: &[f64], change: &mut [f64]) {
        if self.copies[block].sizes.len() == step.len() {
            self.add_copy(Some(block), step, change);
        } else if self.is_held {
            self.release(change);
            self.in_place.add(block, step, change);
            self.hold(change);
        } else {
            self.in_place.add(block, step, change);
        }
    }

    fn product(&mut self, block: usize, change: &[f64], out: &mut [f64]) {
        if self.copies[block].sizes.len() == out.len() {
            self.copy_product(Some(block), change, out);
        } else if self.is_held {
            let current = self.exact.col_as_slice_mut(0);
            current.copy_from_slice(change);
            add_to(&self.added, self.rounding.unit, current);
            self.in_place.product(block, current, out);
        } else {
            self.in_place.product(block, change, out);
        }
    }

    fn add_constant(&mut self, step: f64, change: &mut [f64]) {
        self.add_copy(None, &[step], change);
    }

    fn constant_product(&mut self, change: &[f64]) -> f64 {
        let mut out = [0.0];
        self.copy_product(None, change, &mut out);
        out[0]
    }

    fn inner(&self, a: &[f64], b: &[f64]) -> f64 {
        self.in_place.inner(a, b)
    }

    fn expect(&mut self, block: usize) {
        self.expected = block;
    }

    fn hold(&mut self, change: &[f64]) {
        self.kernels.vectorised(|| narrow(change, self.rounding.unit, &mut self.change));
        self.is_held = true;
    }

    fn release(&mut self, change: &mut [f64]) {
        self.kernels.vectorised(|| add_to(&self.added, self.rounding.unit, change));
        entries_mut(&mut self.added).fill(0.0);
        self.is_held = false;
    }

    fn reweight(&mut self, weights: &[f64]) -> bool {
        vectorised!(self.kernels, || {
            let top = norm_linf(weights);
            self.largest_weight = top;
            if weights.iter().all(|&weight| weight == top) {
                self.weights = None;
                return;
            }
            let line = self.weights.get_or_insert_with(|| self.change.clone());
            entries_mut(line).fill(0.0);
            for (out, weight) in entries_mut(line).iter_mut().zip(weights) {
                let counts = *weight > MIN_RELATIVE_WEIGHT * top;
                *out = if counts { (weight * top.recip()) as f32 } else { 0.0 };
            }
        });
        self.in_place.reweight(weights)
    }
}

#[inline(always)]
fn add_to(added: &[Chunk], unit: f64, change: &mut [f64]) {
    for (change, &added) in change.iter_mut().zip(entries(added)) {
        *change += unit * f64::from(added);
    }
}
