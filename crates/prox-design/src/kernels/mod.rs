//! The vector kernels behind every dense product.

#![allow(unsafe_code)]

mod combine;
mod dots;
#[cfg(test)]
mod guard_pages;
mod lanes;
mod outer;
pub(crate) mod single;

use faer::{MatMut, MatRef};
use pulp::Arch;

use crate::Element;
pub(crate) use lanes::{MAX_LANES, prefetch};

/// Columns `xⱼ − μⱼ` picked from a matrix whose columns are contiguous.
///
/// ```
/// let x = prox_design::faer::mat![[1.0, 2.0]];
/// assert!(prox_design::kernels::Columns::from(x.as_ref()).picked.is_none());
/// ```
#[derive(Clone, Copy)]
pub struct Columns<'a, T> {
    /// The matrix.
    pub matrix: MatRef<'a, T>,
    /// The columns picked, or `None` for all.
    pub picked: Option<&'a [usize]>,
    /// `μ`, one per column of the matrix.
    pub shifts: Option<&'a [f64]>,
    /// The matrix that will be read next, to fetch into the cache meanwhile.
    pub next: Option<MatRef<'a, T>>,
}

impl<'a, T> From<MatRef<'a, T>> for Columns<'a, T> {
    fn from(matrix: MatRef<'a, T>) -> Self {
        Self { matrix, picked: None, shifts: None, next: None }
    }
}

impl<'a, T> Columns<'a, T> {
    #[inline(always)]
    fn len(&self) -> usize {
        self.picked.map_or(self.matrix.ncols(), <[usize]>::len)
    }

    fn rows(self, start: usize, len: usize) -> Self {
        let next = self.next.map(|next| next.subrows(start, len));
        Self { matrix: self.matrix.subrows(start, len), next, ..self }
    }

    /// The column to fetch while the one at `position` is read, in a panel of `width`.
    #[inline(always)]
    fn ahead(&self, position: usize, width: usize) -> &'a [T] {
        match self.next {
            Some(next) if position < next.ncols() => column(next, position),
            _ => self.line((position + width).min(self.len() - 1)).entries,
        }
    }

    #[inline(always)]
    fn line(&self, position: usize) -> Line<'a, T> {
        let j = self.picked.map_or(position, |picked| picked[position]);
        Line { entries: column(self.matrix, j), shift: self.shifts.map_or(0.0, |shifts| shifts[j]) }
    }
}

#[derive(Clone, Copy)]
struct Line<'a, T> {
    entries: &'a [T],
    shift: f64,
}

#[inline(always)]
pub(crate) fn column<T>(matrix: MatRef<'_, T>, j: usize) -> &[T] {
    matrix.col(j).try_as_col_major().expect("columns must be contiguous").as_slice()
}

#[inline(always)]
pub(crate) fn column_mut<T>(matrix: MatMut<'_, T>, j: usize) -> &mut [T] {
    matrix.col_mut(j).try_as_col_major_mut().expect("columns must be contiguous").as_slice_mut()
}

/// Rows per pass: the vectors stay in cache, and no running sum grows long.
const ROW_CHUNK: usize = 4096;

/// An instruction set for the products `XᵀV` and `XB`, accumulated in `f64`.
///
/// ```
/// use prox_design::Kernels;
/// use prox_design::faer::{Mat, mat};
///
/// let (x, v) = (mat![[1.0f32], [2.0]], mat![[3.0], [4.0]]);
/// for kernels in Kernels::available() {
///     let mut out = Mat::zeros(1, 1);
///     kernels.add_dots(x.as_ref().into(), v.as_ref(), out.as_mut());
///     assert_eq!(out[(0, 0)], 11.0);
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Kernels(Arch);

impl Default for Kernels {
    /// The widest that this processor has.
    fn default() -> Self {
        Self(Arch::new())
    }
}

impl Kernels {
    /// Plain scalar code, for any processor.
    pub fn portable() -> Self {
        Self(Arch::Scalar)
    }

    /// All that this processor can run, from the portable one to the widest.
    pub fn available() -> Vec<Self> {
        let mut all = vec![Self::portable()];
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        all.extend(pulp::x86::V3::try_new().map(|avx2| Self(Arch::V3(avx2))));
        all.push(Self::default());
        all.dedup_by_key(|kernels| kernels.lanes());
        all
    }

    /// How many `f64` one instruction works on.
    pub fn lanes(self) -> usize {
        self.0.dispatch(lanes::Count)
    }

    /// `out += XᵀV`.
    ///
    /// # Panics
    /// If the shapes do not agree, or the columns of `x` or `vectors` are not contiguous.
    pub fn add_dots<T: Element>(
        self,
        x: Columns<'_, T>,
        vectors: MatRef<'_, f64>,
        mut out: MatMut<'_, f64>,
    ) {
        assert_eq!(x.matrix.nrows(), vectors.nrows());
        assert_eq!(out.shape(), (x.len(), vectors.ncols()));
        for (start, len) in chunks(vectors.nrows(), ROW_CHUNK) {
            let x = x.rows(start, len);
            let (vectors, out) = (vectors.subrows(start, len), out.as_mut());
            self.for_length(len).dispatch(dots::Dots { x, vectors, out });
        }
    }

    /// `out += XB`.
    ///
    /// # Panics
    /// If the shapes do not agree, or the columns of `x` or `out` are not contiguous.
    pub fn add_combination<T: Element>(
        self,
        x: Columns<'_, T>,
        coefficients: MatRef<'_, f64>,
        mut out: MatMut<'_, f64>,
    ) {
        assert_eq!(x.matrix.nrows(), out.nrows());
        assert_eq!(coefficients.shape(), (x.len(), out.ncols()));
        for (start, len) in chunks(out.nrows(), ROW_CHUNK) {
            let x = x.rows(start, len);
            let out = out.as_mut().subrows_mut(start, len);
            if out.ncols() == 1 {
                self.for_length(len).dispatch(combine::Combine { x, coefficients, out });
            } else {
                self.for_length(len).dispatch(outer::Outer { x, along: None, coefficients, out });
            }
        }
    }

    /// `out += (X − along·1ᵀ)B`, which is `XᵀV` for the transpose of a row-major matrix.
    pub(crate) fn add_shifted_combination<T: Element>(
        self,
        x: MatRef<'_, T>,
        along: Option<&[f64]>,
        coefficients: MatRef<'_, f64>,
        mut out: MatMut<'_, f64>,
    ) {
        assert_eq!(
            (x.shape(), out.ncols()),
            ((out.nrows(), coefficients.nrows()), coefficients.ncols())
        );
        // A short last chunk would go to the scalar kernel, which rounds differently.
        let n = out.nrows();
        for (start, len) in chunks(n.saturating_sub(MAX_LANES - 1).max(n.min(1)), ROW_CHUNK / 4) {
            let len = if n - start - len < MAX_LANES { n - start } else { len };
            let (x, along) =
                (x.subrows(start, len).into(), along.map(|along| &along[start..][..len]));
            let out = out.as_mut().subrows_mut(start, len);
            self.for_length(len).dispatch(outer::Outer { x, along, coefficients, out });
        }
    }

    /// `Σ wᵢ aᵢ bᵢ`.
    ///
    /// # Panics
    /// If the lengths differ.
    pub fn weighted_dot(self, weights: &[f64], a: &[f64], b: &[f64]) -> f64 {
        assert!(
            a.len() == weights.len() && b.len() == weights.len(),
            "vectors of different lengths"
        );
        self.vectorised(
            #[inline(always)]
            || {
                let (w, a, b) =
                    (weights.as_chunks::<16>(), a.as_chunks::<16>(), b.as_chunks::<16>());
                let mut sums = [0.0; 16];
                for ((w, a), b) in w.0.iter().zip(a.0).zip(b.0) {
                    for (l, sum) in sums.iter_mut().enumerate() {
                        *sum += w[l] * a[l] * b[l];
                    }
                }
                let rest = w.1.iter().zip(a.1).zip(b.1).map(|((w, a), b)| w * a * b);
                sums.into_iter().chain(rest).sum()
            },
        )
    }

    /// Runs `work` compiled for this instruction set, so that plain loops in it are vectorised.
    #[inline(always)]
    pub fn vectorised<R>(self, work: impl FnOnce() -> R) -> R {
        self.0.dispatch(work)
    }

    /// The kernels end on an overlapping register, so a line must fill at least one.
    fn for_length(self, len: usize) -> Arch {
        if len < MAX_LANES { Arch::Scalar } else { self.0 }
    }
}

/// The start and length of each piece of `0..len`.
pub(crate) fn chunks(len: usize, size: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
    (0..len).step_by(size).map(move |start| (start, size.min(len - start)))
}

/// A slice as a matrix of one column.
#[inline]
pub fn vector(entries: &[f64]) -> MatRef<'_, f64> {
    faer::ColRef::from_slice(entries).as_mat()
}

/// A mutable slice as a matrix of one column.
#[inline]
pub fn vector_mut(entries: &mut [f64]) -> MatMut<'_, f64> {
    faer::ColMut::from_slice_mut(entries).as_mat_mut()
}
