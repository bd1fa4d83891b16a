use std::sync::Arc;

/// The numbers `μⱼ` that a view `X − 1μᵀ` subtracts from its columns.
#[derive(Clone)]
pub struct Shifts(Option<Arc<[f64]>>);

impl Shifts {
    pub const NONE: Self = Self(None);

    #[inline(always)]
    pub fn of(&self, j: usize) -> f64 {
        self.0.as_ref().map_or(0.0, |shifts| shifts[j])
    }

    #[inline(always)]
    pub fn all(&self) -> Option<&[f64]> {
        self.0.as_deref()
    }

    /// These and `more`, which must have one entry for each of `n_cols` columns.
    pub fn plus(&self, more: &[f64], n_cols: usize) -> Self {
        assert_eq!(more.len(), n_cols, "one shift per column");
        Self(Some((0..n_cols).map(|j| more[j] + self.of(j)).collect()))
    }
}
