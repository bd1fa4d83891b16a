/// The largest magnitude of an entry of the data. Below it, no sum of squares overflows.
pub const MAX_MAGNITUDE: f64 = 1e75;

/// How a matrix stores its entries: `f64` or `f32`. All arithmetic is in `f64`.
///
/// ```
/// assert!(prox_design::DenseMatrix::from_row_major(&[1.0f32, 2.0], 1, 2).is_ok());
/// ```
pub trait Element: Copy + Default + Into<f64> + Send + Sync + sealed::Sealed + 'static {}

impl Element for f64 {}
impl Element for f32 {}

mod sealed {
    pub trait Sealed {}
    impl Sealed for f64 {}
    impl Sealed for f32 {}
}

/// False also for NaN.
#[inline(always)]
pub(crate) fn is_admissible(value: impl Element) -> bool {
    value.into().abs() <= MAX_MAGNITUDE
}
