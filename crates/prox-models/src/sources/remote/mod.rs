//! Rows that are kept elsewhere. One pass gives their moments, which is all that least squares needs.
//! Other families take further passes.

pub mod messages;
mod passes;
pub mod shard;

use self::messages::{Cluster, MISMATCH, Part, Query, Reply, Request, Terms, span};
use self::passes::{ClusterLoss, Passes};
use crate::data::extremes::{Extremes, FarRow, Fence, Ranges};
use crate::data::moments::{Condensed, Moments};
use crate::data::predictors::{Predictors, WIDTH};
use crate::data::residuals::Residuals;
use crate::error::{ModelError, Result, require};
use crate::fit::null_model::{first_intercept, flattening, null_intercepts};
use crate::fit::per_fold::PerFold;
use crate::fit::problem::Problem;
use crate::fit::sample::{Plan, Sample, Subset};
use crate::fit::solver::solve_intercept_in_passes;
use crate::fit::training::Training;
use crate::model::encoding::Encoding;
use crate::model::fingerprint::Fingerprint;
use crate::model::fitted::Model;
use crate::spec::folds::{Folds, check_fold_count, check_training_count};
use crate::spec::score::Score;
use crate::spec::settings::Settings;
use crate::spec::validation::Validation;

/// The most folds, and the most entries in all their `p × p` matrices: 512 MB.
const MAX_FOLDS: usize = 100;
const MAX_ENTRIES: usize = 1 << 26;
/// How far another order of the rows may move a moment, beside its column's size.
const REORDERING: f64 = 1e-10;

pub struct Remote<'p> {
    problem: &'p Problem<'p>,
    /// One per fold.
    parts: Vec<Part>,
    passes: Option<Passes<'p>>,
    condensed: PerFold<Condensed>,
}

/// The number of random folds, if the settings can do without the rows.
fn checked_fold_count(problem: &Problem<'_>, plan: Plan) -> Result<usize> {
    Moments::check_width(problem.metadata.groups.n_features())?;
    let Validation { folds, score, .. } = &problem.settings.validation;
    let rule = "multinomial, Cox, square-root and quantile fits need the rows on one machine, where they may be memory-mapped";
    require(problem.family.can_shard(), rule)?;
    if plan != Plan::Folds {
        return Ok(1);
    }
    let rule = "AUC needs the rows on one machine: score the deviance or misclassification";
    require(*score != Score::Auc, rule)?;
    let rule = "labels of folds must come with the rows, as parts of the moments or in a Shard";
    if let Folds::Random(count) = *folds { Ok(count) } else { Err(ModelError::Unsuitable(rule)) }
}

/// A query for all rows as they come, without requests.
fn heading(cluster: &dyn Cluster, settings: &Settings<'_>) -> Query {
    Query {
        family: settings.outcome.family.name().to_owned(),
        family_parameters: settings.outcome.family.parameters(),
        class_factors: None,
        n_cols: cluster.n_cols(),
        has_offsets: cluster.has_offsets(),
        encoding: None,
        sources: None,
        n_folds: 1,
        seed: settings.validation.seed,
        requests: Vec::new(),
    }
}

/// The terms of a cluster's frames, from one pass over all rows.
pub fn learn_encoding(cluster: &dyn Cluster, settings: &Settings<'_>) -> Result<Encoding> {
    let terms = &settings.terms;
    require(!terms.is_additive && terms.splines.is_empty(), "curves need the rows on one machine")?;
    let request = Request::Tally { allows_missing: terms.indicates_missing };
    match Passes::new(cluster, heading(cluster, settings)).ask(request)? {
        Reply::Tallies(tallies) => Encoding::of_tallies(&tallies, terms, |_, _| Ok(None)),
        _ => Err(MISMATCH),
    }
}

/// The pass that gives a part for each fold.
fn survey(cluster: &dyn Cluster, heading: Query) -> Result<(Vec<Part>, Passes<'_>)> {
    let (n_folds, passes) = (heading.n_folds, Passes::new(cluster, heading));
    match passes.ask(Request::Survey)? {
        Reply::Survey(parts) if parts.len() == n_folds => Ok((parts, passes)),
        _ => Err(MISMATCH),
    }
}

impl<'p> Remote<'p> {
    pub fn of_moments(problem: &'p Problem<'p>, parts: &[Moments], plan: Plan) -> Result<Self> {
        checked_fold_count(problem, plan)?;
        let is_folded = plan == Plan::Folds;
        let can_score = !is_folded || problem.settings.validation.score.is_squared();
        let rule = "moments serve only least squares and its squared error: use from_cluster";
        require(problem.facts().is_quadratic() && can_score, rule)?;
        let rule = "cross-validation needs the moments in parts, one per fold";
        require(!is_folded || parts.len() >= 2, rule)?;
        let own = |all: &Moments| {
            problem.metadata.sources.as_ref().map_or(all.clone(), |j| all.select(j))
        };
        let parts = parts.iter().map(|all| Part { moments: own(all), ..Part::default() });
        Self::checked(problem, parts.collect(), None, plan)
    }

    pub fn of_cluster(
        problem: &'p Problem<'p>,
        cluster: &'p dyn Cluster,
        plan: Plan,
    ) -> Result<Self> {
        let (metadata, n_folds) = (&problem.metadata, checked_fold_count(problem, plan)?);
        let n_cols = metadata.groups.n_features();
        let most = MAX_FOLDS.min(MAX_ENTRIES / n_cols.max(1).pow(2));
        if plan == Plan::Folds && !(2..=most).contains(&n_folds) {
            let allowed = format!("from 2 to {most} for {n_cols} columns on other machines");
            return Err(ModelError::value("the number of folds", n_folds, allowed));
        }
        let mut heading = Query {
            encoding: metadata.encoding.as_deref().cloned(),
            sources: metadata.sources.as_deref().map(Vec::from),
            n_folds,
            ..heading(cluster, problem.settings)
        };
        if let Some(class_weights) = &problem.settings.class_weights {
            let parts = survey(cluster, Query { n_folds: 1, ..heading.clone() })?.0;
            let (positive, all) = (parts[0].y, parts[0].moments.weight());
            heading.class_factors = Some(class_weights.factors(&[all - positive, positive])?);
        }
        let (parts, passes) = survey(cluster, heading)?;
        Self::checked(problem, parts, Some(passes), plan)
    }

    fn checked(
        problem: &'p Problem<'p>,
        parts: Vec<Part>,
        passes: Option<Passes<'p>>,
        plan: Plan,
    ) -> Result<Self> {
        let condensed = PerFold::new(parts.len());
        let remote = Self { problem, parts, passes, condensed };
        check_training_count(remote.n_counted(None))?;
        let all = span(remote.parts.iter().flat_map(|part| part.all).flatten());
        if let (Some(counted), Some(all)) = (remote.range(None), all) {
            problem.check_variety(&[counted, all].concat(), &[1.0, 1.0, 0.0, 0.0])?;
        }
        if plan == Plan::Folds {
            check_fold_count(remote.n_folds(), remote.n_counted(None))?;
            for f in 0..remote.n_folds() {
                check_training_count(remote.n_counted(Some(f)))
                    .map_err(|cause| cause.in_fold(f))?;
            }
        }
        Ok(remote)
    }

    fn outside(&self, fold: Option<usize>) -> impl Iterator<Item = &Part> {
        self.parts.iter().enumerate().filter(move |part| Some(part.0) != fold).map(|part| part.1)
    }

    fn n_counted(&self, fold: Option<usize>) -> usize {
        self.outside(fold).map(|part| part.moments.n_rows()).sum()
    }

    fn range(&self, fold: Option<usize>) -> Option<[f64; 2]> {
        span(self.outside(fold).flat_map(|part| part.counted).flatten())
    }

    fn endless_side(&self, fold: Option<usize>) -> f64 {
        self.range(fold).map_or(0.0, |range| self.problem.endless_sides(&range, &[1.0; 2])[0])
    }

    /// A sum of the other folds loses no digits, as the whole less this one might.
    fn moments(&self, fold: Option<usize>) -> Result<Moments> {
        let mut moments = Moments::default();
        self.outside(fold).try_for_each(|part| moments.merge(&part.moments)).map(|()| moments)
    }

    fn condensed(&self, fold: Option<usize>) -> Result<&Condensed> {
        let condense =
            || self.moments(fold)?.condense(self.problem.is_centred()).ok_or(ModelError::NeedsRows);
        self.condensed.get(fold, condense)
    }

    /// Of `y` and of the offsets.
    fn means(&self, fold: Option<usize>) -> [f64; 2] {
        let total = |of: fn(&Part) -> f64| self.outside(fold).map(of).sum::<f64>();
        [total(|it| it.y), total(|it| it.offsets)].map(|sum| sum / total(|it| it.moments.weight()))
    }

    fn null_intercept(
        &self,
        problem: &Problem<'_>,
        passes: &Passes<'_>,
        terms: Terms,
    ) -> Result<f64> {
        let [mean_y, mean_offset] = self.means(terms.fold);
        let (family, side) = (&*problem.family, self.endless_side(terms.fold));
        let level = match problem.null_residuals.filter(|_| problem.facts().is_robust) {
            Some(null) => null.median,
            // Without offsets, what fits the mean row fits all, and one pass confirms it.
            None => (side == 0.0)
                .then(|| null_intercepts(family, &[mean_y], &[1.0], &[mean_offset], None).ok())
                .flatten()
                .map_or_else(|| first_intercept(family, mean_y, mean_offset, side), |all| all[0]),
        };
        let alone = ClusterLoss::new(passes, Terms { level, ..terms }, 1);
        Ok(if side == 0.0 { level + solve_intercept_in_passes(&alone)? } else { level })
    }

    /// Whether fits and scores usually need only the moments.
    fn is_summarised(&self) -> bool {
        self.problem.facts().is_quadratic() && self.problem.settings.validation.score.is_squared()
    }
}

impl Sample for Remote<'_> {
    fn n_folds(&self) -> usize {
        self.parts.len()
    }

    fn count(&self) -> Option<f64> {
        self.parts.iter().map(|part| part.moments.count()).sum()
    }

    fn n_observations(&self, fold: Option<usize>) -> f64 {
        let weight = || self.outside(fold).map(|part| part.moments.weight()).sum();
        if self.count().is_some() { weight() } else { self.n_counted(fold) as f64 }
    }

    fn fingerprint(&self) -> Fingerprint {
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
    fn shares(&self) -> Vec<f64> {
        let has_score = |f: usize| self.endless_side(Some(f)) == self.endless_side(None);
        let share = |f: usize| self.parts[f].moments.weight() * f64::from(has_score(f));
        (0..self.parts.len()).map(share).collect()
    }

    /// Where folds take passes, they all run at once, so that they can share those.
    fn n_side_by_side(&self, count: usize) -> usize {
        if self.is_summarised() { self.problem.settings.limits.thread_count() } else { count }
    }

    fn restarts_cheaply(&self) -> bool {
        self.is_summarised()
    }

    fn attend(&self, task: &mut dyn FnMut()) {
        let _member = self.passes.as_ref().map(Passes::join);
        task();
    }

    fn summarised<'t>(
        &'t self,
        problem: &'t Problem<'t>,
        fold: Option<usize>,
    ) -> Option<Training<'t>> {
        let is_choice = self.passes.is_some() && problem.facts().is_quadratic();
        let rows = is_choice.then(|| self.condensed(fold))?.ok()?;
        Training::condensed(problem, rows, &|columns| rows.bounds(columns)).ok()
    }

    fn training<'t>(
        &'t self,
        problem: &'t Problem<'t>,
        fold: Option<usize>,
    ) -> Result<Training<'t>> {
        let rows = self.condensed(fold)?;
        let Some(passes) = &self.passes else {
            return Training::condensed(problem, rows, &|columns| rows.bounds(columns));
        };
        let (has_ones, total_weight) = (problem.fits_intercept(), rows.weight);
        let mut terms = Terms {
            fold,
            total_weight,
            level: 0.0,
            standardization: None,
            has_ones,
            scale: problem.scale,
        };
        if has_ones && problem.facts().is_quadratic() {
            terms.level = rows.means[rows.means.len() - 1];
        } else if has_ones {
            terms.level = self.null_intercept(problem, passes, terms.clone())?;
        }
        let n_features = problem.metadata.groups.n_features() + usize::from(has_ones);
        let level = terms.level;
        let loss =
            |it| ClusterLoss::new(passes, Terms { standardization: Some(it), ..terms }, n_features);
        let mut training = Training::in_passes(problem, rows, level, loss)?;
        if !has_ones {
            let [mean_y, mean_offset] = self.means(fold);
            training.flattening = flattening(&*problem.family, mean_y, mean_offset);
        }
        Ok(training)
    }

    fn residuals(&self, rows: Subset, model: Option<&Model>) -> Result<Residuals> {
        let passes = self.passes.as_ref().ok_or(ModelError::NeedsRows)?;
        match passes.ask(Request::Residuals { rows, predictors: model.map(Predictors::of) })? {
            Reply::Residuals(residuals) => Ok(residuals),
            _ => Err(MISMATCH),
        }
    }

    fn scores(
        &self,
        problem: &Problem<'_>,
        fold: usize,
        models: &[Model],
        left_out: &[FarRow],
    ) -> Result<Vec<f64>> {
        let held_out = &self.parts[fold].moments;
        let weight = held_out.weight() - left_out.iter().map(|row| row.weight).sum::<f64>();
        if left_out.iter().map(|row| row.n_rows).sum::<usize>() == held_out.n_rows() {
            return Ok(vec![f64::NAN; models.len()]);
        }
        let summarised =
            (self.is_summarised() && left_out.is_empty()).then(|| held_out.squared_errors(models));
        let passes = match (summarised, &self.passes) {
            (Some((scores, true)), _) | (Some((scores, _)), None) => return Ok(scores),
            (_, passes) => passes.as_ref().ok_or(ModelError::NeedsRows)?,
        };
        let predictors = models.chunks(WIDTH).map(Predictors::new).collect();
        let (score, scale) = (problem.settings.validation.score, problem.scale);
        let left_out = left_out.iter().map(|row| row.id).collect();
        match passes.ask(Request::Score { fold, score, predictors, scale, left_out })? {
            Reply::Totals(totals) if totals.len() == models.len() => {
                Ok(totals.iter().map(|total| total / weight).collect())
            }
            _ => Err(MISMATCH),
        }
    }

    fn ranges(&self, fold: usize, columns: &[usize]) -> Result<Vec<Ranges>> {
        let Some(passes) = &self.passes else {
            let (training, held_out) = (self.moments(Some(fold))?, &self.parts[fold].moments);
            let ranges = |&j: &usize| Ranges {
                training: Extremes::between(training.uniform_range(j)),
                held_out: held_out.uniform_range(j),
            };
            return Ok(columns.iter().map(ranges).collect());
        };
        match passes.ask(Request::Ranges {
            fold,
            columns: columns.to_vec(),
            are_whole: self.count().is_some(),
        })? {
            Reply::Ranges(ranges) if ranges.len() == columns.len() => Ok(ranges),
            _ => Err(MISMATCH),
        }
    }

    /// Moments cannot give up one row, so there the whole fold is far.
    fn far_rows(&self, fold: usize, fences: &[Fence]) -> Result<Vec<FarRow>> {
        let Some(passes) = &self.passes else {
            let held_out = &self.parts[fold].moments;
            let ends =
                |fence: &Fence| held_out.uniform_range(fence.column).map(|end| fence.excess(end));
            let excess = fences.iter().flat_map(ends).fold(0.0, f64::max);
            return Ok(vec![FarRow {
                id: (fold, 0),
                weight: held_out.weight(),
                n_observations: self
                    .count()
                    .map_or(1.0, |_| held_out.weight() / held_out.n_rows() as f64),
                excess,
                n_rows: held_out.n_rows(),
            }]);
        };
        match passes.ask(Request::FarRows {
            fold,
            fences: fences.to_vec(),
            are_whole: self.count().is_some(),
        })? {
            Reply::FarRows(rows) => Ok(rows),
            _ => Err(MISMATCH),
        }
    }
}
