use std::borrow::Cow;

/// Long sums are added up in pieces, which keeps their rounding error small.
const PIECE: usize = 1024;
/// Independent sums, which hide the latency of an addition.
const SUMS: usize = 4;

/// A column as a few entries, less a constant in every row. See [`sparse_column`](crate::Design::sparse_column).
#[derive(Clone, Debug)]
pub struct SparseColumn<'a> {
    /// The entries' rows. Entries in one row add up.
    pub rows: Cow<'a, [u32]>,
    /// One for each of `rows`, or `None` if all are 1.
    pub values: Option<Cow<'a, [f64]>>,
    /// What is subtracted from every row.
    pub shift: f64,
}

impl SparseColumn<'_> {
    /// The entries' product with a vector, without the shift.
    #[inline(always)]
    pub(crate) fn sum_with(&self, vector: impl Fn(usize) -> f64) -> f64 {
        match &self.values {
            Some(values) => sum_of(&self.rows, values, |i, x| x * vector(i)),
            None => sum_of(&self.rows, &self.rows, |i, _| vector(i)),
        }
    }

    /// Adds `factor` times the entries, without the shift.
    pub(crate) fn add_to(&self, factor: f64, out: &mut [f64]) {
        let rows = self.rows.iter().map(|&i| i as usize);
        match &self.values {
            Some(values) => rows.zip(&**values).for_each(|(i, x)| out[i] += factor * x),
            None => rows.for_each(|i| out[i] += factor),
        }
    }
}

#[inline(always)]
fn sum_of<T: Copy>(rows: &[u32], values: &[T], term: impl Fn(usize, T) -> f64) -> f64 {
    let mut total = 0.0;
    for (rows, values) in rows.chunks(PIECE).zip(values.chunks(PIECE)) {
        let (rows, values, mut sums) =
            (rows.as_chunks::<SUMS>(), values.as_chunks::<SUMS>(), [0.0; SUMS]);
        for (rows, values) in rows.0.iter().zip(values.0) {
            (0..SUMS).for_each(|lane| sums[lane] += term(rows[lane] as usize, values[lane]));
        }
        rows.1.iter().zip(values.1).for_each(|(&i, &x)| sums[0] += term(i as usize, x));
        total += sums.iter().sum::<f64>();
    }
    total
}
