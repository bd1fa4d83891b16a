//! The vector kernels behind every dense product.
//!
//! The instruction set is chosen at run time, and the tests run every one that the processor has. The kernels
//! subtract a column's shift as they load it, since `XᵀX − nμμᵀ` would lose every digit at a mean of 1e8.
//!
//! | Module | Product |
//! |---|---|
//! | `dots` | `XᵀV` |
//! | `combine` | `Xb`, for one vector |
//! | `outer` | `XB`, for several vectors or a row-major matrix |
//! | `single`, `bytes` | those of a sweep, on copies in `f32`, in 16 bits or in bytes |

#![allow(unsafe_code)]

pub(crate) mod bytes;
mod columns;
mod combine;
mod dots;
#[cfg(test)]
mod guard_pages;
mod lanes;
mod outer;
pub(crate) mod single;

use faer::{MatMut, MatRef};
use pulp::Arch;

use crate::{Element, vectorised};
pub use columns::Columns;
pub(crate) use columns::{column, column_mut};
pub(crate) use lanes::{CACHE_LINE, MAX_LANES, prefetch};

/// Rows per pass: the vectors stay in cache, and no running sum grows long.
const ROW_CHUNK: usize = 4096;
/// The same where several vectors of sums must stay in cache.
const SHORT_CHUNK: usize = ROW_CHUNK / 4;
/// Independent sums, two registers of them, which hide the latency of an addition.
const SUMS: usize = 2 * MAX_LANES;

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
        assert_eq!(x.nrows(), out.nrows());
        assert_eq!(coefficients.shape(), (x.ncols(), out.ncols()));
        // A short last chunk would go to the scalar kernel, which rounds differently.
        let n = out.nrows();
        for (start, len) in chunks(n.saturating_sub(MAX_LANES - 1).max(n.min(1)), SHORT_CHUNK) {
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
        assert_eq!([a.len(), b.len()], [weights.len(); 2], "vectors of different lengths");
        vectorised!(self, || {
            let (w, a, b) =
                (weights.as_chunks::<SUMS>(), a.as_chunks::<SUMS>(), b.as_chunks::<SUMS>());
            let mut sums = [0.0; SUMS];
            for ((w, a), b) in w.0.iter().zip(a.0).zip(b.0) {
                for (l, sum) in sums.iter_mut().enumerate() {
                    *sum += w[l] * a[l] * b[l];
                }
            }
            let rest = w.1.iter().zip(a.1).zip(b.1).map(|((w, a), b)| w * a * b);
            sums.into_iter().chain(rest).sum()
        })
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

/// [`Kernels::vectorised`] for a long closure, on the given kernels or else on the widest.
///
/// A closure is only compiled for the wider instructions if it is inlined, which this forces.
///
/// ```
/// let mut x = [1.0; 100];
/// prox_design::vectorised!(|| x.iter_mut().for_each(|x| *x *= 2.0));
/// assert_eq!(x, [2.0; 100]);
/// ```
#[macro_export]
macro_rules! vectorised {
    (|| $work:expr) => {
        $crate::vectorised!($crate::Kernels::default(), || $work)
    };
    ($kernels:expr, || $work:expr) => {
        $kernels.vectorised(
            #[inline(always)]
            || $work,
        )
    };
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
