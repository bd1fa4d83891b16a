/// The largest magnitude of an entry of the data. Below it, no sum of squares overflows.
pub const MAX_MAGNITUDE: f64 = 1e75;

/// How a matrix stores its entries: `f64` or `f32`. All arithmetic is in `f64`.
pub trait Element: sealed::Float + Default + Into<f64> + Send + Sync {}

impl Element for f64 {}
impl Element for f32 {}

pub(crate) mod sealed {
    use faer::MatRef;

    pub enum Entries<'a> {
        Double(MatRef<'a, f64>),
        Single(MatRef<'a, f32>),
    }

    pub trait Float: bytemuck::Pod {
        fn entries(matrix: MatRef<'_, Self>) -> Entries<'_>;
    }

    impl Float for f64 {
        fn entries(matrix: MatRef<'_, Self>) -> Entries<'_> {
            Entries::Double(matrix)
        }
    }

    impl Float for f32 {
        fn entries(matrix: MatRef<'_, Self>) -> Entries<'_> {
            Entries::Single(matrix)
        }
    }
}

/// False also for NaN.
#[inline(always)]
pub(crate) fn is_admissible(value: impl Element) -> bool {
    value.into().abs() <= MAX_MAGNITUDE
}
