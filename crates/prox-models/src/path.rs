use std::fmt;
use std::sync::Arc;

use prox_core::vector::{dot, gather, scatter};
use prox_core::{BlockPenalty, at_strength};
use prox_iterates::SparseVector;
use prox_solvers::{Path, PathPoint};

use crate::error::{check_size, check_strength};
use crate::fingerprint::Fingerprint;
use crate::problem::Problem;
use crate::sample::{Plan, Sample};
use crate::training::{Job, Training};
use crate::{Model, ModelError, Regression};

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

impl Regression<'_> {
    /// The smallest alpha at which every penalised group is zero.
    pub fn alpha_max(&self) -> Result<f64, ModelError> {
        let problem = Problem::new(self)?;
        Sample::new(&problem, Plan::One)?.train(None, |training| training.alpha_max())
    }

    /// The model at one alpha.
    pub fn fit(&self, alpha: f64) -> Result<Model, ModelError> {
        self.fit_near(&ModelPath::default(), alpha)
    }

    /// The model at one alpha, starting from these coefficients.
    pub fn fit_from(&self, start: &[f64], alpha: f64) -> Result<Model, ModelError> {
        check_size("start", "entries", self.n_cols * self.n_responses, start.len())?;
        if let Some(j) = start.iter().position(|value| !value.is_finite()) {
            return Err(ModelError::value(format!("start[{j}]"), start[j], "finite"));
        }
        self.fit_one(&ModelPath::default(), Some(&Problem::new(self)?.about.unfold(start)), alpha)
    }

    fn fit_one(
        &self,
        path: &ModelPath,
        start: Option<&SparseVector>,
        alpha: f64,
    ) -> Result<Model, ModelError> {
        check_strength("alpha", alpha)?;
        let problem = Problem::new(self)?;
        let job = Job { alphas: &[alpha], start, ..Job::default() };
        problem.tasks.plan(1);
        let fitted = Sample::of_path(&problem, path)?.train(None, |all| all.solve(job))?;
        let entries = path.first().map_or(Arc::default(), |first| first.entries.clone());
        Ok(Model { entries, ..fitted[0].clone() })
    }

    /// The model at an alpha off the grid, starting from its neighbour on this regression's `path`.
    pub fn fit_near(&self, path: &ModelPath, alpha: f64) -> Result<Model, ModelError> {
        // From above, since a penalty that is not convex would keep a denser model's groups.
        let nearest = path
            .iter()
            .filter(|model| model.alpha >= alpha)
            .min_by(|a, b| a.alpha.total_cmp(&b.alpha));
        self.fit_one(path, nearest.map(|model| &model.coefficients), alpha)
    }

    /// The model at each alpha of the grid.
    pub fn path(&self) -> Result<ModelPath, ModelError> {
        let (problem, max_active_groups) = (Problem::new(self)?, self.max_active_groups);
        problem.tasks.plan(self.grid_len());
        let sample = Sample::new(&problem, Plan::Path)?;
        let path = sample.train(None, |training| {
            training.solve(Job { alphas: &training.grid()?, max_active_groups, ..Job::default() })
        })?;
        Ok(ModelPath { fingerprint: Some(sample.fingerprint()), ..path })
    }

    pub(crate) fn grid_len(&self) -> usize {
        self.alphas.as_ref().map_or(self.n_alphas, Vec::len)
    }
}

impl Training<'_> {
    /// The one place where scaling is undone.
    fn model(
        &self,
        penalty: &dyn BlockPenalty,
        at: &PathPoint,
        dense: &[f64],
        grams: &[Vec<f64>],
    ) -> Model {
        let (about, theta) = (&self.problem.about, &at.coefficients);
        let (n_features, count) = (about.blocks.n_features(), about.n_responses);
        let n_columns = theta.indices().partition_point(|&t| t < n_features);
        let mut entries = self.recombine(
            self.frame.recombination.as_deref(),
            &theta.indices()[..n_columns],
            &theta.values()[..n_columns],
        );
        let mut baselines = self.null_intercepts.clone();
        baselines
            .iter_mut()
            .zip(&dense[n_features..])
            .for_each(|(baseline, step)| *baseline += step);
        if self.problem.facts().is_shift_invariant && count > 1 {
            entries =
                centred_over_classes(at_strength(penalty, at.lambda).as_ref(), count, entries);
        }
        let coefficients = SparseVector::from_entries(n_features, entries);
        let centre =
            |&t: &usize| self.frame.centres.as_ref().map_or(0.0, |centres| centres[t / count]);
        let centres: Vec<f64> = coefficients.indices().iter().map(centre).collect();
        let active_groups = coefficients.active_groups(&about.blocks);

        let penalty = at_strength(penalty, at.lambda);
        let mut block = Vec::new();
        let block_value =
            |&k: &usize| penalty.block_value(k, gather(dense, about.blocks.group(k), &mut block));
        let loss =
            (at.report.objective - at.active_groups.iter().map(block_value).sum::<f64>()).max(0.0);
        let spread = |&k: &usize| {
            let columns = about.blocks.group(k);
            self.spread(columns, gather(dense, columns, &mut block), &grams[k])
        };
        let mut model = Model {
            about: about.clone(),
            alpha: at.lambda,
            refit_ridge: None,
            centres,
            folded: about.fold(&coefficients),
            coefficients,
            baselines,
            spreads: active_groups.iter().map(spread).collect(),
            active_groups,
            entries: Arc::default(),
            deviance_explained: if self.null_loss > 0.0 {
                1.0 - loss / self.null_loss
            } else {
                0.0
            },
            report: at.report,
        };
        // Where a common shift of the intercepts changes nothing, the caller's own have none.
        if self.problem.facts().is_shift_invariant {
            let level = model.intercepts().iter().sum::<f64>() / count as f64;
            model.baselines.iter_mut().for_each(|baseline| *baseline -= level);
        }
        model
    }

    /// The weighted root mean square of a group's contribution, from its Gram matrix if that is not empty.
    fn spread(&self, columns: &[usize], block: &[f64], gram: &[f64]) -> f64 {
        let square: f64 = match gram.len() {
            1.. => {
                gram.chunks(block.len()).zip(block).map(|(column, b)| b * dot(column, block)).sum()
            }
            0 => {
                let mut part = vec![0.0; self.weights.len()];
                self.loss.view().add_product(columns, block, &mut part);
                part.iter().zip(&self.weights).map(|(part, weight)| weight * part * part).sum()
            }
        };
        square.max(0.0).sqrt()
    }
}

/// Makes each unpenalised column's coefficients sum to zero over the classes, which changes no chance.
fn centred_over_classes(
    penalty: &dyn BlockPenalty,
    count: usize,
    entries: Vec<(usize, f64)>,
) -> Vec<(usize, f64)> {
    let is_free = |entry: &(usize, f64)| {
        penalty.groups().group_of(entry.0).is_none_or(|k| penalty.is_unpenalised(k))
    };
    let (free, mut kept): (Vec<_>, Vec<_>) = entries.into_iter().partition(is_free);
    let mut columns = std::collections::BTreeMap::<usize, Vec<f64>>::new();
    for (t, value) in free {
        columns.entry(t / count).or_insert_with(|| vec![0.0; count])[t % count] = value;
    }
    for (j, values) in columns {
        let level = values.iter().sum::<f64>() / count as f64;
        kept.extend((j * count..).zip(values.iter().map(|value| value - level)));
    }
    kept
}

impl ModelPath {
    pub(crate) fn new(training: &Training<'_>, penalty: &dyn BlockPenalty, path: Path) -> Self {
        // A group's Gram matrix costs about as much as its contribution at one alpha per four columns.
        let (mut grams, mut dense) =
            (vec![Vec::new(); penalty.groups().len()], vec![0.0; penalty.groups().n_features()]);
        let model = |at: &PathPoint| {
            for &k in &at.active_groups {
                let columns = penalty.groups().group(k);
                if grams[k].is_empty() && columns.len() <= 4 * path.len() {
                    grams[k].resize(columns.len() * columns.len(), 0.0);
                    training.loss.view().gram(
                        Some(&training.weights),
                        columns,
                        columns,
                        &mut grams[k],
                    );
                }
            }
            scatter(at.coefficients.values(), at.coefficients.indices(), &mut dense);
            let model = training.model(penalty, at, &dense, &grams);
            at.coefficients.indices().iter().for_each(|&j| dense[j] = 0.0);
            model
        };
        let models = path.iter().map(model).collect();
        let mut joined = Self::default();
        joined.append(Self { models, fingerprint: None });
        joined
    }

    /// Adds `later`, and tells every model where on the whole path the groups enter.
    pub(crate) fn append(&mut self, later: Self) {
        self.models.extend(later.models);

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

    /// Refuses a path from a regression of another shape.
    pub(crate) fn check(&self, regression: &Regression<'_>) -> Result<(), ModelError> {
        let Some(model) = self.first() else { return Ok(()) };
        check_size("path", "columns", regression.n_cols, model.about.n_inputs)?;
        let is_alike = model.about.sources == regression.sources
            && model.n_responses() == regression.n_responses;
        if is_alike && model.family_name() == regression.family.name() {
            Ok(())
        } else {
            Err(ModelError::Unsuitable("the path comes from another regression"))
        }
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
