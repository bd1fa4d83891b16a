use std::borrow::Cow;

/// Long sums are added up in pieces, which keeps their rounding error small.
pub(crate) const PIECE: usize = 1024;
/// Independent sums, which hide the latency of an addition.
const SUMS: usize = 4;

/// A column as a few entries, less a constant in every row. See [`sparse_column`](crate::Design::sparse_column).
#[derive(Clone, Debug)]
pub struct SparseColumn<'a> {
    /// The entries' rows. Entries in one row add up.
    pub rows: Cow<'a, [u32]>,
    /// Their values.
    pub values: Values<'a>,
    /// What is subtracted from every row.
    pub shift: f64,
}

/// The values of a [`SparseColumn`]'s entries.
#[derive(Clone, Debug)]
pub enum Values<'a> {
    /// One for all, as in an indicator.
    Same(f64),
    /// One for each.
    Each(Cow<'a, [f64]>),
}

impl SparseColumn<'_> {
    /// The entries' products with `N` vectors, without the shift.
    #[inline(always)]
    pub(crate) fn dots<const N: usize>(&self, vectors: impl Fn(usize) -> [f64; N]) -> [f64; N] {
        match &self.values {
            Values::Same(x) => {
                sum_of(&self.rows, &self.rows, |i, _| vectors(i as usize)).map(|sum| x * sum)
            }
            Values::Each(values) => {
                sum_of(&self.rows, values, |i, x| vectors(i as usize).map(|v| x * v))
            }
        }
    }

    /// Adds `factor` times the entries, without the shift.
    #[inline(always)]
    pub(crate) fn add_to(&self, factor: f64, out: &mut [f64]) {
        let rows = self.rows.iter().map(|&i| i as usize);
        match &self.values {
            Values::Same(x) => rows.for_each(|i| out[i] += factor * x),
            Values::Each(values) => rows.zip(&**values).for_each(|(i, x)| out[i] += factor * x),
        }
    }
}

/// The sum of each entry's `terms`.
#[inline(always)]
pub(crate) fn sum_of<I: Copy, T: Copy, const N: usize>(
    rows: &[I],
    values: &[T],
    terms: impl Fn(I, T) -> [f64; N],
) -> [f64; N] {
    let add = |sums: &mut [f64; N], terms: [f64; N]| (0..N).for_each(|k| sums[k] += terms[k]);
    let mut total = [0.0; N];
    for (rows, values) in rows.chunks(PIECE).zip(values.chunks(PIECE)) {
        let (rows, values, mut sums) =
            (rows.as_chunks::<SUMS>(), values.as_chunks::<SUMS>(), [[0.0; N]; SUMS]);
        for (rows, values) in rows.0.iter().zip(values.0) {
            (0..SUMS).for_each(|lane| add(&mut sums[lane], terms(rows[lane], values[lane])));
        }
        rows.1.iter().zip(values.1).for_each(|(&i, &x)| add(&mut sums[0], terms(i, x)));
        let [mut piece, rest @ ..] = sums;
        rest.into_iter().for_each(|sums| add(&mut piece, sums));
        add(&mut total, piece);
    }
    total
}
