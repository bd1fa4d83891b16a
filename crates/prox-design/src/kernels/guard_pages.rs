//! Every kernel at every width and length, on columns that border on pages which fault when touched.
//! The widths of NEON and AVX-512 are emulated too, so that they run on any processor.

use faer::{Mat, MatMut, MatRef};
use pulp::{Scalar128b, Scalar512b, Simd};
use region::Protection;

use super::combine::Combine;
use super::dots::Dots;
use super::outer::Outer;
use super::{Columns, Kernels};
use crate::Element;

const MAX_COLUMNS: usize = 18;

/// A page for each column, between guards.
struct Pages(region::Allocation);

impl Pages {
    fn new() -> Self {
        let page = region::page::size();
        let pages = region::alloc((2 * MAX_COLUMNS + 1) * page, Protection::READ_WRITE).unwrap();
        for guard in 0..=MAX_COLUMNS {
            let start = pages.as_ptr::<u8>().wrapping_add(2 * guard * page);
            // SAFETY: the page is part of this allocation, and nothing refers to it.
            unsafe { region::protect(start, page, Protection::NONE) }.unwrap();
        }
        Self(pages)
    }

    /// Small whole numbers, so that every order of summing gives the same result.
    fn matrix<T: From<i8>>(&mut self, len: usize, count: usize, is_at_end: bool) -> MatMut<'_, T> {
        let page = region::page::size() / size_of::<T>();
        assert!(len <= page && count <= MAX_COLUMNS);
        let first =
            self.0.as_mut_ptr::<T>().wrapping_add(if is_at_end { 2 * page - len } else { page });
        // SAFETY: each column lies in a readable page of its own, which holds valid floats.
        let mut matrix =
            unsafe { MatMut::from_raw_parts_mut(first, len, count, 1, 2 * page as isize) };
        for (i, j) in (0..count).flat_map(|j| (0..len).map(move |i| (i, j))) {
            matrix[(i, j)] = T::from(((7 * i + 5 * j + count) % 11) as i8 - 5);
        }
        matrix
    }
}

/// Checks `dots_into(X, V, out)`, which is `out += XᵀV`, and `add(X, along, V, out)`, which is `out += (X − along·1ᵀ)V`,
/// on columns of the length `least` and longer.
fn check<T: Element + From<i8>>(
    least: usize,
    dots_into: impl Fn(Columns<'_, T>, MatRef<'_, f64>, MatMut<'_, f64>),
    add: impl Fn(Columns<'_, T>, Option<&[f64]>, MatRef<'_, f64>, MatMut<'_, f64>),
) {
    let [mut for_x, mut for_vectors, mut for_along] = [(); 3].map(|()| Pages::new());
    let shapes = [(1, 1), (2, 2), (3, 1), (4, 1), (5, 15), (9, 1), (9, 7), (17, 8)];
    for len in (least..=70).chain(509..=512) {
        for ((n_cols, count), variant) in
            shapes.into_iter().flat_map(|shape| (0..6).map(move |v| (shape, v)))
        {
            let (is_at_end, shifting) = (variant % 2 == 0, variant / 2);
            let matrix = for_x.matrix::<T>(len, n_cols, is_at_end);
            let mut vectors = for_vectors.matrix::<f64>(len, count, is_at_end);
            let along = for_along.matrix::<f64>(len, 1, is_at_end);
            let along = (shifting == 2).then(|| super::column(along.as_ref(), 0));
            let shifts = (shifting == 1).then_some(&[3.0; MAX_COLUMNS][..]);
            let x = Columns { shifts, ..matrix.as_ref().into() };
            let entry =
                |i: usize, j: usize| matrix[(i, j)].into() - shifts.map_or(0.0, |all| all[j]);

            let mut dots = Mat::zeros(n_cols, count);
            dots_into(x, vectors.as_ref(), dots.as_mut());
            let expected = |j, v| (0..len).map(|i| entry(i, j) * vectors[(i, v)]).sum::<f64>();
            assert!(dots == Mat::from_fn(n_cols, count, expected), "dots of length {len}");

            let term = |i, j, v| (entry(i, j) - along.map_or(0.0, |all| all[i])) * dots[(j, v)];
            let sum = |i, v| vectors[(i, v)] + (0..n_cols).map(|j| term(i, j, v)).sum::<f64>();
            let expected = Mat::from_fn(len, count, sum);
            add(x, along, dots.as_ref(), vectors.as_mut());
            assert!(vectors == expected, "a combination of length {len}");
        }
    }
}

fn check_native<T: Element + From<i8>>(kernels: Kernels) {
    check::<T>(
        0,
        |x, v, out| kernels.add_dots(x, v, out),
        |x, along, v, out| match along {
            Some(_) => kernels.add_shifted_combination(x.matrix, along, v, out),
            None => kernels.add_combination(x, v, out),
        },
    );
}

fn check_emulated<T: Element + From<i8>, S: Simd>(simd: S) {
    check::<T>(
        S::F64_LANES,
        |x, vectors, out| simd.vectorize(Dots { x, vectors, out }),
        |x, along, coefficients, out| match (along, out.ncols()) {
            (None, 1) => simd.vectorize(Combine { x, coefficients, out }),
            _ => simd.vectorize(Outer { x, along, coefficients, out }),
        },
    );
}

#[test]
fn this_processors_widths_stay_inside_their_columns() {
    for kernels in Kernels::available() {
        check_native::<f64>(kernels);
        check_native::<f32>(kernels);
    }
}

#[test]
fn emulated_widths_stay_inside_their_columns() {
    check_emulated::<f32, _>(Scalar128b);
    check_emulated::<f64, _>(Scalar512b);
}
