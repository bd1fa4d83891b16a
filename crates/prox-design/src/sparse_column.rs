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
    /// The entries' product with the vector that has `entry(i)` in row `i`, without the shift.
    #[inline(always)]
    pub(crate) fn dot(&self, entry: impl Fn(usize) -> f64) -> f64 {
        match &self.values {
            Values::Same(x) => x * sum_of(&self.rows, &self.rows, |i, _| entry(i as usize)),
            Values::Each(values) => sum_of(&self.rows, values, |i, x| x * entry(i as usize)),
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

/// The sum of each entry's `term`.
#[inline(always)]
pub(crate) fn sum_of<I: Copy, T: Copy>(
    rows: &[I],
    values: &[T],
    term: impl Fn(I, T) -> f64,
) -> f64 {
    let mut total = 0.0;
    for (rows, values) in rows.chunks(PIECE).zip(values.chunks(PIECE)) {
        let (rows, values) = (rows.as_chunks::<SUMS>(), values.as_chunks::<SUMS>());
        let mut sums = [0.0; SUMS];
        for (rows, values) in rows.0.iter().zip(values.0) {
            (0..SUMS).for_each(|lane| sums[lane] += term(rows[lane], values[lane]));
        }
        rows.1.iter().zip(values.1).for_each(|(&i, &x)| sums[0] += term(i, x));
        total += sums.iter().sum::<f64>();
    }
    total
}
