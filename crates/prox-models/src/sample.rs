//! What fits need of their rows, wherever those are.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use prox_design::DesignRef;

use crate::fingerprint::Fingerprint;
use crate::local::Local;
use crate::predictors::Predictors;
use crate::problem::Problem;
use crate::remote::Remote;
use crate::residuals::Residuals;
use crate::training::Training;
use crate::{Cluster, Model, ModelError, ModelPath, Moments, Regression, pilot};

#[derive(Clone)]
pub enum Data<'a> {
    Rows {
        x: Arc<DesignRef<'a>>,
        y: Arc<[f64]>,
    },
    /// One per fold.
    Moments(Arc<[Moments]>),
    Cluster(Arc<dyn Cluster + 'a>),
}

impl Regression<'_> {
    pub(crate) fn has_offsets(&self) -> bool {
        match &self.data {
            Data::Cluster(cluster) => cluster.has_offsets(),
            _ => self.offsets.is_some(),
        }
    }
}

/// What a call will fit, which decides what is worth preparing.
#[derive(Clone, Copy, PartialEq)]
pub enum Plan {
    One,
    Path,
    Folds,
}

/// Some of the rows.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Subset {
    /// Those that train a fold, or all.
    Training(Option<usize>),
    HeldOut(usize),
}

pub struct Sample<'p> {
    pub problem: &'p Problem<'p, 'p>,
    pub source: Source<'p>,
    /// Of the residuals, on all rows and then in each fold, once it has been needed.
    scales: Vec<OnceLock<f64>>,
}

pub enum Source<'p> {
    Local(Box<Local<'p>>),
    Remote(Box<Remote<'p>>),
}

impl<'p> Sample<'p> {
    pub fn new(problem: &'p Problem<'p, 'p>, plan: Plan) -> Result<Self, ModelError> {
        let source = match &problem.regression.data {
            Data::Rows { x, y } => Source::Local(Box::new(Local::new(problem, &***x, y, plan)?)),
            _ => Source::Remote(Box::new(Remote::new(problem, plan)?)),
        };
        let n_folds = match &source {
            Source::Local(local) => local.splits.len(),
            Source::Remote(remote) => remote.n_folds(),
        };
        Ok(Self { problem, source, scales: vec![OnceLock::new(); n_folds + 1] })
    }

    /// The sample for more work on `path`, unless that was fitted to other data.
    pub fn of_path(problem: &'p Problem<'p, 'p>, path: &ModelPath) -> Result<Self, ModelError> {
        path.check(problem.regression)?;
        let sample = Self::new(problem, Plan::One)?;
        if path.fingerprint.as_ref().is_some_and(|then| !then.matches(&sample.fingerprint())) {
            return Err(ModelError::Unsuitable("the data have changed since the path was fitted"));
        }
        Ok(sample)
    }

    pub fn fingerprint(&self) -> Fingerprint {
        match &self.source {
            Source::Local(local) => local.fingerprint.clone(),
            Source::Remote(remote) => remote.fingerprint(),
        }
    }

    /// The total weight, if every weight is a whole number.
    pub fn count(&self) -> Option<f64> {
        match &self.source {
            Source::Local(local) => {
                local.weights.iter().map(|&weight| (weight.fract() == 0.0).then_some(weight)).sum()
            }
            Source::Remote(remote) => remote.count(),
        }
    }

    /// The problem with its family at the scale of these rows' residuals, if it follows that.
    pub fn problem_on(&self, fold: Option<usize>) -> Result<Cow<'p, Problem<'p, 'p>>, ModelError> {
        if self.problem.family.at_scale(1.0).is_none() {
            return Ok(Cow::Borrowed(self.problem));
        }
        let known = &self.scales[fold.map_or(0, |fold| fold + 1)];
        let scale = known.get().map_or_else(|| pilot::scale(self, fold), |&scale| Ok(scale))?;
        Ok(Cow::Owned(self.problem.at_scale(*known.get_or_init(|| scale))))
    }

    /// Runs `work` on all rows, or on those that train a `fold`.
    pub fn train<T>(
        &self,
        fold: Option<usize>,
        work: impl Fn(&Training<'_>) -> Result<T, ModelError>,
    ) -> Result<T, ModelError> {
        self.train_as(&*self.problem_on(fold)?, fold, work)
    }

    /// The same for another `problem` on the same rows and columns.
    pub fn train_as<T>(
        &self,
        problem: &Problem<'_, '_>,
        fold: Option<usize>,
        work: impl Fn(&Training<'_>) -> Result<T, ModelError>,
    ) -> Result<T, ModelError> {
        match &self.source {
            Source::Local(local) => local.train(problem, fold, work),
            Source::Remote(remote) => remote.train(problem, fold, work),
        }
    }

    /// How much each fold's score counts: 0 if it has none.
    pub fn shares(&self) -> Vec<f64> {
        match &self.source {
            Source::Local(local) => local.shares(),
            Source::Remote(remote) => remote.shares(),
        }
    }

    /// How often a row that is held out is so, on average.
    pub fn repeats(&self) -> f64 {
        if let Source::Local(local) = &self.source { local.repeats() } else { 1.0 }
    }

    pub fn each_fold<T: Send>(
        &self,
        task: impl Fn(usize) -> Result<T, ModelError> + Send + Sync,
    ) -> Result<Vec<T>, ModelError> {
        let task = |fold: usize| task(fold).map_err(|cause| cause.in_fold(fold));
        match &self.source {
            Source::Local(local) => local.each(local.splits.len(), task),
            Source::Remote(remote) => remote.each_fold(task),
        }
    }

    /// The score of each of a fold's `models` on its held-out rows. All folds share one yardstick:
    /// the family as it is on all rows.
    pub fn scores(&self, fold: usize, models: &[Model]) -> Result<Vec<f64>, ModelError> {
        let problem = self.problem_on(None)?;
        match &self.source {
            Source::Local(local) => local.scores(problem.family.as_ref(), fold, models),
            Source::Remote(remote) => remote.scores(problem.scale, fold, models),
        }
    }

    /// `y` less the model's predictor, or without one less the offsets.
    pub fn residuals(&self, rows: Subset, model: Option<&Model>) -> Result<Residuals, ModelError> {
        let predictors = model.map(|model| Predictors::new(std::slice::from_ref(model)));
        match &self.source {
            Source::Local(local) => Ok(local.residuals(rows, predictors.as_ref())),
            Source::Remote(remote) => remote.residuals(rows, predictors),
        }
    }
}
