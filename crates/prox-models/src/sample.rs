//! What fits need of their rows, wherever those are.

use std::sync::Arc;

use prox_design::DesignRef;

use crate::leverage::{Guard, Whitened};
use crate::local::Local;
use crate::problem::Problem;
use crate::remote::Remote;
use crate::tasks::Tasks;
use crate::training::Training;
use crate::{Cluster, Model, ModelError, Moments, Regression};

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

pub enum Sample<'p> {
    Local(Box<Local<'p>>),
    Remote(Box<Remote<'p>>),
}

impl<'p> Sample<'p> {
    pub fn new(problem: &'p Problem<'p, 'p>, plan: Plan) -> Result<Self, ModelError> {
        Ok(match problem.regression.data {
            Data::Rows { .. } => Self::Local(Box::new(Local::new(problem, plan)?)),
            _ => Self::Remote(Box::new(Remote::new(problem, plan)?)),
        })
    }

    /// Runs `work` on all rows, or on those that train a `fold`.
    pub fn train<T>(
        &self,
        fold: Option<usize>,
        work: impl Fn(&Training<'_>) -> Result<T, ModelError>,
    ) -> Result<T, ModelError> {
        match self {
            Self::Local(local) => local.train(fold, work),
            Self::Remote(remote) => remote.train(fold, work),
        }
    }

    /// How much each fold's score counts: 0 if it has none.
    pub fn shares(&self) -> Vec<f64> {
        match self {
            Self::Local(local) => local.shares(),
            Self::Remote(remote) => remote.shares(),
        }
    }

    pub fn each_fold<T: Send>(
        &self,
        tasks: &Tasks<'_>,
        task: impl Fn(usize) -> Result<T, ModelError> + Send + Sync,
    ) -> Result<Vec<T>, ModelError> {
        match self {
            Self::Local(local) => tasks.run(local.splits.len(), task),
            Self::Remote(remote) => remote.each_fold(task),
        }
    }

    /// The score of each of a fold's `models` on its held-out rows, and the guard of any at hand.
    pub fn scores(
        &self,
        fold: usize,
        models: &[Model],
        whitened: Option<Whitened>,
    ) -> Result<(Vec<f64>, Guard), ModelError> {
        match self {
            Self::Local(local) => Ok(local.scores(fold, models, whitened)),
            Self::Remote(remote) => Ok((remote.scores(fold, models, whitened)?, Guard::default())),
        }
    }
}
