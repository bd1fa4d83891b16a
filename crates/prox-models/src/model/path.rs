use std::fmt;
use std::sync::Arc;

use super::fingerprint::Fingerprint;
use super::fitted::Model;

/// One [`Model`] per alpha, as a slice in the grid's order.
///
/// ```
/// # use prox_design::faer::mat;
/// # use prox_models::Regression;
/// let x = mat![[1.0], [3.0]];
/// let regression = Regression::new(&x, &[0.0, 4.0])?;
/// let path = regression.path()?;
/// assert_eq!((path.len(), path[0].alpha()), (100, 2.0));
/// assert!(path[99].deviance_explained() > 0.999);
/// assert_eq!(regression.fit_near(&path, 0.5)?.coefficients().values(), [1.5]);
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone, Default)]
pub struct ModelPath {
    pub(crate) models: Vec<Model>,
    /// Of the data, unless the path was loaded.
    pub(crate) fingerprint: Option<Fingerprint>,
}

impl ModelPath {
    /// Adds `later`, and tells every model where on the whole path the groups enter.
    pub(crate) fn append(&mut self, later: Vec<Model>) {
        self.models.extend(later);

        let mut firsts = vec![None; self.first().map_or(0, |model| model.groups().len())];
        for model in &self.models {
            for (&k, &spread) in model.active_groups.iter().zip(&model.spreads) {
                if firsts[k].is_none_or(|(_, alpha, _)| alpha < model.alpha) {
                    firsts[k] = Some((k, model.alpha, spread));
                }
            }
        }
        // Of groups that enter between the same two alphas, the one that has grown most came first.
        let mut firsts = Vec::from_iter(firsts.into_iter().flatten());
        firsts.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.2.total_cmp(&a.2)));
        let entries: Arc<[_]> = firsts.iter().map(|&(k, alpha, _)| (k, alpha)).collect();
        self.models.iter_mut().for_each(|model| model.entries = entries.clone());
    }

    /// Keeps the first models, which then know only of each other's groups.
    pub(crate) fn truncate(&mut self, len: usize) {
        self.models.truncate(len);
        self.append(Vec::new());
    }
}

impl std::ops::Deref for ModelPath {
    type Target = [Model];

    fn deref(&self) -> &[Model] {
        &self.models
    }
}

impl<'a> IntoIterator for &'a ModelPath {
    type Item = &'a Model;
    type IntoIter = std::slice::Iter<'a, Model>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Debug for ModelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ModelPath({} alphas)", self.len())
    }
}
