//! Rows that are kept elsewhere. One pass gives their moments, which is all that least squares needs.
//! Other families take further passes.

mod messages;
mod passes;
mod shard;

use std::sync::Arc;

use prox_core::NormL1;
use prox_solvers::BlockCd;

use crate::error::check_size;
use crate::fingerprint::Fingerprint;
use crate::folds::{check_fold_count, check_training_count};
use crate::intercept::ENDLESS;
use crate::predictors::{Predictors, WIDTH};
use crate::problem::Problem;
use crate::residuals::Residuals;
use crate::sample::{Data, Plan, Subset};
use crate::tasks::until_failure;
use crate::training::Training;
use crate::{Folds, Model, ModelError, Moments, Regression, Score};
pub use messages::{Answer, Cluster, Query};
use messages::{MISMATCH, Part, Reply, Request, Terms, spanning};
use passes::{ClusterLoss, Passes};
pub use shard::Shard;

/// The most folds, and the most entries in all their `p × p` matrices: 512 MB.
const MAX_FOLDS: usize = 100;
const MAX_ENTRIES: usize = 1 << 26;
/// How far another order of the rows may move a moment, beside its column's size.
const REORDERING: f64 = 1e-10;

impl<'a> Regression<'a> {
    /// Least squares on rows that are known only by their [`Moments`]. Each of the `parts` is a fold
    /// for [`cross_validate`](Self::cross_validate), which scores the squared error.
    pub fn from_moments(parts: impl IntoIterator<Item = Moments>) -> Result<Self, ModelError> {
        let (parts, mut n_cols) = (Arc::<[Moments]>::from_iter(parts), None);
        for part in parts.iter() {
            if let Some(found) = part.n_cols()? {
                check_size("a part", "columns", *n_cols.get_or_insert(found), found)?;
            }
        }
        let n_cols = n_cols.ok_or(ModelError::Unsuitable("no row has a positive weight"))?;
        Ok(Self::on(Data::Moments(parts), n_cols))
    }

    /// A regression of one response on rows that stay in a [`Cluster`], for any family whose loss is a
    /// sum over rows. Weights, offsets and any labels of folds belong to its [`Shard`]s.
    pub fn from_cluster(cluster: impl Cluster + 'a) -> Self {
        let n_cols = cluster.n_cols();
        Self::on(Data::Cluster(Arc::new(cluster)), n_cols)
    }
}

pub struct Remote<'p> {
    problem: &'p Problem<'p, 'p>,
    /// One per fold.
    parts: Vec<Part>,
    passes: Option<Passes<'p>>,
}

/// The number of folds, if the settings can do without the rows.
fn checked_fold_count(problem: &Problem<'_, '_>, plan: Plan) -> Result<usize, ModelError> {
    let (regression, is_folded) = (problem.regression, plan == Plan::Folds);
    let refuse = |reason| Err(ModelError::Unsuitable(reason));
    let n_cols = problem.about.groups.n_features();
    Moments::check_width(n_cols)?;
    if regression.weights.is_some() || regression.offsets.is_some() {
        return refuse("weights and offsets must come with the rows, in Moments::of or a Shard");
    } else if !problem.facts().can_shard() {
        return refuse(
            "multinomial and Cox fits need the rows on one machine, where they may be memory-mapped",
        );
    } else if is_folded && regression.score == Score::Auc {
        return refuse(
            "AUC needs the rows on one machine: score the deviance or misclassification",
        );
    }
    match (&regression.data, &regression.folds) {
        (_, Folds::Labels(_) | Folds::Splits(_)) if is_folded => {
            refuse("labels of folds must come with the rows, as parts of the moments or in a Shard")
        }
        (Data::Moments(parts), _) => {
            if !problem.facts().is_least_squares || (is_folded && !regression.score.is_squared()) {
                refuse("moments serve only least squares and its squared error: use from_cluster")
            } else if is_folded && parts.len() < 2 {
                refuse("cross-validation needs the moments in parts, one per fold")
            } else {
                Ok(parts.len())
            }
        }
        (_, &Folds::Random(count)) if is_folded => {
            let most = MAX_FOLDS.min(MAX_ENTRIES / n_cols.max(1).pow(2));
            let allowed = format!("from 2 to {most} for {n_cols} columns on other machines");
            let refusal = || ModelError::value("the number of folds", count, allowed);
            (2..=most).contains(&count).then_some(count).ok_or_else(refusal)
        }
        _ => Ok(1),
    }
}

impl<'p> Remote<'p> {
    pub fn new(problem: &'p Problem<'p, 'p>, plan: Plan) -> Result<Self, ModelError> {
        let (regression, n_folds) = (problem.regression, checked_fold_count(problem, plan)?);
        let mut remote = Self { problem, parts: Vec::new(), passes: None };
        if let Data::Cluster(cluster) = &regression.data {
            let heading = Query {
                family: regression.family.name().into(),
                n_cols: regression.n_cols,
                has_offsets: cluster.has_offsets(),
                sources: regression.sources.as_deref().map(Vec::from),
                n_folds,
                seed: regression.seed,
                requests: Vec::new(),
            };
            let passes = remote.passes.insert(Passes::new(cluster.as_ref(), heading));
            remote.parts = match passes.ask(Request::Survey)? {
                Reply::Survey(parts) if parts.len() == n_folds => parts,
                _ => return Err(MISMATCH),
            };
        } else if let Data::Moments(parts) = &regression.data {
            let own =
                |all: &Moments| regression.sources.as_ref().map_or(all.clone(), |j| all.select(j));
            remote.parts =
                parts.iter().map(|all| Part { moments: own(all), ..Part::default() }).collect();
        }
        check_training_count(remote.n_counted(None))?;
        let ranges = remote.parts.iter().map(|part| part.ranges[1]);
        if let (Some(counted), Some(all)) = (remote.range(None), spanning(ranges.flatten())) {
            problem.check_variety(&[counted, all].concat(), &[1.0, 1.0, 0.0, 0.0])?;
        }
        if plan == Plan::Folds {
            check_fold_count(n_folds, remote.n_counted(None))?;
            (0..n_folds).try_for_each(|f| {
                check_training_count(remote.n_counted(Some(f))).map_err(|cause| cause.in_fold(f))
            })?;
        }
        Ok(remote)
    }

    pub fn n_folds(&self) -> usize {
        self.parts.len()
    }

    fn outside(&self, fold: Option<usize>) -> impl Iterator<Item = &Part> {
        self.parts.iter().enumerate().filter(move |part| Some(part.0) != fold).map(|part| part.1)
    }

    fn n_counted(&self, fold: Option<usize>) -> usize {
        self.outside(fold).map(|part| part.moments.n_rows()).sum()
    }

    fn range(&self, fold: Option<usize>) -> Option<[f64; 2]> {
        spanning(self.outside(fold).filter_map(|part| part.ranges[0]))
    }

    fn endless_side(&self, fold: Option<usize>) -> f64 {
        self.range(fold).map_or(0.0, |range| self.problem.endless_sides(&range, &[1.0; 2])[0])
    }

    /// A sum of the other folds loses no digits, as the whole less this one might.
    fn moments(&self, fold: Option<usize>) -> Result<Moments, ModelError> {
        let mut moments = Moments::default();
        self.outside(fold).try_for_each(|part| moments.merge(&part.moments)).map(|()| moments)
    }

    pub fn count(&self) -> Option<f64> {
        self.parts.iter().map(|part| part.moments.count()).sum()
    }

    pub fn fingerprint(&self) -> Fingerprint {
        let moments = self.moments(None).unwrap_or_default();
        let size = |[mean, spread, _]: [f64; 3]| mean.hypot(spread);
        let of_y = moments.outline().last().map_or(0.0, size);
        let sizes = moments.outline().map(size).flat_map(|size| [size, size, size * of_y]);
        Fingerprint {
            sums: moments.outline().flatten().chain([moments.weight()]).collect(),
            slacks: sizes.chain([moments.weight()]).map(|size| REORDERING * size).collect(),
        }
    }

    /// Where the intercept alone fits a fold's training rows, every alpha has the same model.
    pub fn shares(&self) -> Vec<f64> {
        let has_score = |f: usize| self.endless_side(Some(f)) == self.endless_side(None);
        let share = |f: usize| self.parts[f].moments.weight() * f64::from(has_score(f));
        (0..self.parts.len()).map(share).collect()
    }

    /// Where folds take passes, they all run at once, so that they can share those.
    pub fn each_fold<T: Send>(
        &self,
        task: impl Fn(usize) -> Result<T, ModelError> + Send + Sync,
    ) -> Result<Vec<T>, ModelError> {
        let (regression, count) = (self.problem.regression, self.parts.len());
        let n_threads = if self.is_summarised() { regression.thread_count() } else { count };
        until_failure(n_threads, count, |fold| {
            let _member = self.passes.as_ref().map(Passes::join);
            task(fold)
        })
    }

    /// Whether fits and scores usually need only the moments.
    fn is_summarised(&self) -> bool {
        self.problem.facts().is_least_squares && self.problem.regression.score.is_squared()
    }

    pub fn train<T>(
        &self,
        problem: &Problem<'_, '_>,
        fold: Option<usize>,
        work: impl Fn(&Training<'_>) -> Result<T, ModelError>,
    ) -> Result<T, ModelError> {
        let moments = self.moments(fold)?;
        let rows =
            moments.condense(problem.regression.has_intercept).ok_or(ModelError::NeedsRows)?;
        let are_shares = &|columns: &[usize]| moments.are_shares(columns);
        let Some(passes) = &self.passes else {
            return work(&Training::condensed(problem, &rows, are_shares)?);
        };
        let is_linear = problem.facts().is_least_squares;
        if is_linear && let Some(result) = Training::attempt(problem, &rows, are_shares, &work) {
            return result;
        }

        let (has_ones, total_weight) = (problem.fits_intercept(), moments.weight());
        let offset = self.outside(fold).map(|part| part.offsets).sum::<f64>() / total_weight;
        let side = self.endless_side(fold);
        let level = if !has_ones {
            0.0
        } else if is_linear {
            moments.level()
        } else if problem.facts().is_robust {
            self.residuals(Subset::Training(fold), None)?.median().unwrap_or(0.0)
        } else {
            side * ENDLESS - offset
        };
        let mut terms =
            Terms { fold, total_weight, level, frame: None, has_ones, scale: problem.scale };
        if has_ones && !is_linear && side == 0.0 {
            let alone = ClusterLoss { passes, terms: terms.clone(), n_features: 1 };
            let path = BlockCd::default().path_in_passes(&alone, &NormL1::new(0.0, 1)?, [0.0])?;
            terms.level += path[0].coefficients.to_vec()[0];
        }
        let n_features = problem.about.groups.n_features() + usize::from(has_ones);
        work(&Training::in_passes(problem, &rows, are_shares, terms.level, |frame| ClusterLoss {
            passes,
            terms: Terms { frame: Some(frame), ..terms },
            n_features,
        })?)
    }

    pub fn residuals(
        &self,
        rows: Subset,
        predictors: Option<Predictors>,
    ) -> Result<Residuals, ModelError> {
        let passes = self.passes.as_ref().ok_or(ModelError::NeedsRows)?;
        match passes.ask(Request::Residuals { rows, predictors })? {
            Reply::Residuals(residuals) => Ok(residuals),
            _ => Err(MISMATCH),
        }
    }

    pub fn scores(
        &self,
        scale: Option<f64>,
        fold: usize,
        models: &[Model],
    ) -> Result<Vec<f64>, ModelError> {
        let held_out = &self.parts[fold].moments;
        let summarised = self.is_summarised().then(|| held_out.squared_errors(models));
        let passes = match (summarised, &self.passes) {
            (Some((scores, true)), _) | (Some((scores, _)), None) => return Ok(scores),
            (_, passes) => passes.as_ref().ok_or(ModelError::NeedsRows)?,
        };
        let predictors = models.chunks(WIDTH).map(Predictors::new).collect();
        let score = self.problem.regression.score;
        match passes.ask(Request::Score { fold, score, predictors, scale })? {
            Reply::Totals(totals) if totals.len() == models.len() => {
                Ok(totals.iter().map(|total| total / held_out.weight()).collect())
            }
            _ => Err(MISMATCH),
        }
    }
}
