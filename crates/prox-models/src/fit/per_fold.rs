use std::sync::OnceLock;

/// Something of all rows and of each fold's training rows, which is worked out when first needed.
pub struct PerFold<T>(Vec<OnceLock<T>>);

impl<T> PerFold<T> {
    pub fn new(n_folds: usize) -> Self {
        Self((0..=n_folds).map(|_| OnceLock::new()).collect())
    }

    pub fn get<E>(
        &self,
        fold: Option<usize>,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<&T, E> {
        let known = &self.0[fold.map_or(0, |fold| fold + 1)];
        known.get().map_or_else(|| make().map(|made| known.get_or_init(|| made)), Ok)
    }
}
