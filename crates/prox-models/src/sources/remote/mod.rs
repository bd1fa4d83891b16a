//! Rows that are kept elsewhere. One pass gives their moments, which is all that least squares and its
//! root need. Other families take further passes.

pub mod messages;
mod passes;
pub mod shard;
mod terms;

use prox_core::Target;
use prox_core::vector::{add_scaled, sum};

use self::messages::{
    Cluster, Folding, LossSpec, MISMATCH, Part, Query, Reply, Request, ResponseSummary,
};
use self::passes::{ClusterLoss, Passes};
pub use self::terms::learn_encoding;
use crate::data::extremes::{Extremes, FarRow, Fence, Ranges};
use crate::data::moments::{Condensed, MAX_COLUMNS, Moments};
use crate::data::predictors::{MODELS_PER_PASS, Predictors};
use crate::data::residuals::Residuals;
use crate::data::response::{MAX_RESPONSES, check_class_count};
use crate::error::{ModelError, Result, check_count, check_value, require};
use crate::fit::null_model::{first_intercept, fixing_infinite, flattening, null_intercepts};
use crate::fit::per_fold::PerFold;
use crate::fit::problem::Problem;
use crate::fit::sample::{Sample, Subset, Workload};
use crate::fit::solver::solve_distributed_intercepts;
use crate::fit::training::Training;
use crate::model::fingerprint::Fingerprint;
use crate::model::fitted::Model;
use crate::spec::folds::{Folds, check_fold_count, check_training_count, pair_seeds};
use crate::spec::score::root_deviance;
use crate::spec::validation::Validation;

/// The most folds, and the most entries in all their `p × p` matrices: 512 MB.
const MAX_FOLDS: usize = 100;
const MAX_ENTRIES: usize = 1 << 26;
/// How far another order of the rows may move a moment, beside its column's size.
const REORDERING_ERROR: f64 = 1e-10;

pub struct Remote<'p> {
    problem: &'p Problem<'p>,
    /// Of each fold's held-out rows.
    parts: Vec<Part>,
    /// So many consecutive parts make up all rows.
    partition_len: usize,
    /// The weight of each fold's rows that count in its score.
    scored_weights: Vec<f64>,
    /// Each part's total weight before any class weights, if all those weights are whole numbers.
    counts: Option<Vec<f64>>,
    passes: Option<Passes<'p>>,
    condensed: PerFold<Condensed>,
}

/// Whether the loss is a function of the moments.
fn has_moments(problem: &Problem<'_>) -> bool {
    problem.facts().is_quadratic() || problem.facts().is_residual_norm()
}

/// The side of the Hessian, less the intercepts.
fn n_coefficients(problem: &Problem<'_>) -> usize {
    problem.metadata.groups.n_features() * problem.metadata.n_responses
}

/// The folds of a `workload`, if there is room for a square matrix for each.
fn folding(problem: &Problem<'_>, workload: Workload) -> Result<Folding> {
    let Validation { ref folds, seed, .. } = problem.settings.validation;
    let n_cols = problem.metadata.groups.n_features();
    Moments::check_width(n_cols)?;
    let width = if has_moments(problem) { n_cols } else { n_coefficients(problem) };
    let allowed =
        "at most 4096 on other machines; fit on one machine, where X may be memory-mapped";
    check_value(width <= MAX_COLUMNS, "columns × responses or classes", width, allowed)?;
    let most = MAX_FOLDS.min(MAX_ENTRIES / width.max(1).pow(2));
    Ok(match workload {
        Workload::One | Workload::Path => Folding::whole(),
        Workload::Folds => {
            // The table of refusals lets only random folds reach a cluster.
            let count = if let Folds::Random(count) = *folds { count } else { 0 };
            let allowed = format!("from 2 to {most} for {n_cols} columns on other machines");
            check_value((2..=most).contains(&count), "the number of folds", count, allowed)?;
            Folding { count, seeds: vec![seed], uses_labels: true }
        }
        Workload::Halves { first_pair, n_pairs } => {
            let seeds = pair_seeds(seed, first_pair, n_pairs.min(most / 2));
            Folding { count: 2, seeds, uses_labels: false }
        }
    })
}

/// The pass that gives a part for each fold.
fn survey(passes: &Passes<'_>) -> Result<Vec<Part>> {
    let Folding { count, seeds, .. } = &passes.heading.folding;
    match passes.ask(Request::Survey)? {
        Reply::Survey(parts) if parts.len() == count * seeds.len() => Ok(parts),
        _ => Err(MISMATCH),
    }
}

fn counts(parts: &[Part]) -> Option<Vec<f64>> {
    parts.iter().map(|part| part.moments.count()).collect()
}

impl<'p> Remote<'p> {
    pub fn of_moments(
        problem: &'p Problem<'p>,
        parts: &[Moments],
        workload: Workload,
    ) -> Result<Self> {
        let rule = "cross-validation needs the moments in parts, one per fold";
        require(workload != Workload::Folds || parts.len() >= 2, rule)?;
        let part = |all: &Moments| Part {
            moments: problem.metadata.sources.as_ref().map_or(all.clone(), |j| all.select(j)),
            responses: Vec::new(),
        };
        Self::checked(problem, parts.iter().map(part).collect(), None, workload)
    }

    pub fn of_cluster(
        problem: &'p Problem<'p>,
        cluster: &'p dyn Cluster,
        workload: Workload,
    ) -> Result<Self> {
        let metadata = &problem.metadata;
        check_count("the number of responses", metadata.n_responses, MAX_RESPONSES)?;
        check_class_count(&*problem.family, metadata.n_responses)?;
        let folding = folding(problem, workload)?;
        let mut passes = Passes::new(cluster, Query::new(cluster, problem.settings));
        passes.heading.encoding = metadata.encoding.as_deref().cloned();
        passes.heading.sources = metadata.sources.as_deref().map(Vec::from);
        passes.heading.folding = folding;
        let mut parts = survey(&passes)?;
        let counts = counts(&parts);
        passes.heading.has_whole_weights = counts.is_some();
        if let Some(class_weights) = &problem.settings.class_weight {
            let partition = &parts[..passes.heading.folding.count];
            let total = |k: usize| partition.iter().map(|part| part.responses[k].y).sum();
            let mut totals: Vec<f64> = (0..metadata.n_responses).map(total).collect();
            if let [positive] = totals[..] {
                let weight: f64 = partition.iter().map(|part| part.moments.weight()).sum();
                totals.insert(0, weight - positive);
            }
            passes.heading.class_factors = Some(class_weights.factors(&totals)?);
            parts = survey(&passes)?;
        }
        Ok(Self { counts, ..Self::checked(problem, parts, Some(passes), workload)? })
    }

    fn checked(
        problem: &'p Problem<'p>,
        parts: Vec<Part>,
        passes: Option<Passes<'p>>,
        workload: Workload,
    ) -> Result<Self> {
        let mut remote = Self {
            problem,
            partition_len: passes
                .as_ref()
                .map_or(parts.len(), |passes| passes.heading.folding.count),
            scored_weights: parts.iter().map(|part| part.moments.weight()).collect(),
            counts: counts(&parts),
            condensed: PerFold::new(parts.len()),
            parts,
            passes,
        };
        check_training_count(remote.n_counted(None))?;
        let ends = remote.responses(None).into_iter().flat_map(|y| [y.counted, y.all]).flatten();
        problem.check_variety(&Vec::from_iter(ends), &[1.0, 1.0, 0.0, 0.0])?;
        if workload == Workload::Folds {
            check_fold_count(remote.n_folds(), remote.n_counted(None))?;
            for fold in 0..remote.n_folds() {
                remote.check_fold(fold).map_err(|cause| cause.in_fold(fold))?;
            }
        }
        Ok(remote)
    }

    /// If a fold trains without some class, the shards are told, and count the rows that it can still score.
    fn check_fold(&mut self, fold: usize) -> Result<()> {
        check_training_count(self.n_counted(Some(fold)))?;
        let sides = self.separation_signs(Some(fold));
        if sides != self.separation_signs(None)
            && let Some(passes) = &mut self.passes
        {
            passes.heading.separated_folds.insert(fold, sides);
            let request =
                Request::Score { fold, predictors: Vec::new(), scale: None, left_out: Vec::new() };
            self.scored_weights[fold] = passes.totals(request, 1)?[0];
        }
        Ok(())
    }

    /// The places of the parts that train a `fold`.
    fn training_places(&self, fold: Option<usize>) -> impl Iterator<Item = usize> {
        let first = fold.map_or(0, |fold| fold - fold % self.partition_len);
        (first..first + self.partition_len).filter(move |&other| Some(other) != fold)
    }

    fn outside(&self, fold: Option<usize>) -> impl Iterator<Item = &Part> {
        self.training_places(fold).map(|place| &self.parts[place])
    }

    fn weight(&self, fold: Option<usize>) -> f64 {
        self.outside(fold).map(|part| part.moments.weight()).sum()
    }

    fn n_counted(&self, fold: Option<usize>) -> usize {
        self.outside(fold).map(|part| part.moments.n_rows()).sum()
    }

    fn responses(&self, fold: Option<usize>) -> Vec<ResponseSummary> {
        let mut parts = self.outside(fold).map(|part| &part.responses);
        let mut all = parts.next().cloned().unwrap_or_default();
        parts.for_each(|others| ResponseSummary::merge_all(&mut all, others));
        all
    }

    /// The least and the largest value of a response stand for all its rows.
    fn separation_signs(&self, fold: Option<usize>) -> Vec<f64> {
        let ends = self.responses(fold).into_iter().flat_map(|y| y.counted);
        self.problem.separation_signs(&Vec::from_iter(ends), &[1.0; 2])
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

    /// Each response's mean, and that of its offsets.
    fn means(&self, fold: Option<usize>) -> (Vec<f64>, Vec<f64>) {
        let weight = self.weight(fold);
        self.responses(fold).iter().map(|sums| (sums.y / weight, sums.offsets / weight)).unzip()
    }

    fn null_intercepts(
        &self,
        problem: &Problem<'_>,
        passes: &Passes<'_>,
        spec: LossSpec,
    ) -> Result<Vec<f64>> {
        let (family, facts) = (&*problem.family, problem.facts());
        let ((y, offsets), sides) = (self.means(spec.fold), self.separation_signs(spec.fold));
        // Without offsets, what fits the mean row fits all, and one pass confirms it.
        let start = |k: usize| {
            let rough = first_intercept(family, y[k], offsets[k], sides[k]);
            match problem.null_residuals.filter(|_| facts.is_robust) {
                Some(null) => null.median,
                None if sides[k] != 0.0 => rough,
                None if facts.target == Target::Classes => y[k].ln() - offsets[k],
                None => null_intercepts(family, &[y[k]], &[1.0], &[offsets[k]], None)
                    .map_or(rough, |all| all[0]),
            }
        };
        let mut levels = Vec::from_iter((0..sides.len()).map(start));
        if sides.contains(&0.0) {
            let alone =
                ClusterLoss::new(passes, LossSpec { levels: levels.clone(), ..spec }, sides.len());
            add_scaled(
                &mut levels,
                1.0,
                &solve_distributed_intercepts(&alone, &fixing_infinite(&sides)?)?,
            );
        }
        Ok(levels)
    }

    /// Whether fits and scores usually need only the moments.
    fn is_summarised(&self) -> bool {
        has_moments(self.problem) && self.problem.settings.validation.score.is_squared()
    }

    /// The passes, if they can evaluate the `problem`'s loss and its Hessian has room.
    fn passes_for(&self, problem: &Problem<'_>) -> Option<&Passes<'p>> {
        let is_possible =
            !problem.facts().is_residual_norm() && n_coefficients(problem) <= MAX_COLUMNS;
        self.passes.as_ref().filter(|_| is_possible)
    }
}

impl Sample for Remote<'_> {
    fn n_folds(&self) -> usize {
        self.parts.len()
    }

    fn count(&self) -> Option<f64> {
        self.outside(None).map(|part| part.moments.count()).sum()
    }

    fn n_observations(&self, fold: Option<usize>) -> f64 {
        match &self.counts {
            Some(counts) => self.training_places(fold).map(|place| counts[place]).sum(),
            None => self.n_counted(fold) as f64,
        }
    }

    fn fingerprint(&self) -> Fingerprint {
        let moments = self.moments(None).unwrap_or_default();
        let size = |[mean, spread, _]: [f64; 3]| mean.hypot(spread);
        let of_y = moments.outline().last().map_or(0.0, size);
        let sizes = moments.outline().map(size).flat_map(|size| [size, size, size * of_y]);
        Fingerprint {
            sums: moments.outline().flatten().chain([moments.weight()]).collect(),
            slacks: sizes.chain([moments.weight()]).map(|size| REORDERING_ERROR * size).collect(),
        }
    }

    fn score_weights(&self) -> Vec<f64> {
        self.scored_weights.clone()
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
        let is_choice = self.passes_for(problem).is_some() && problem.facts().is_quadratic();
        let rows = is_choice.then(|| self.condensed(fold))?.ok()?;
        Training::condensed(problem, rows, &|columns| rows.bounds(columns)).ok()
    }

    fn training<'t>(
        &'t self,
        problem: &'t Problem<'t>,
        fold: Option<usize>,
    ) -> Result<Training<'t>> {
        let rows = self.condensed(fold)?;
        let Some(passes) = self.passes_for(problem) else {
            return Training::condensed(problem, rows, &|columns| rows.bounds(columns));
        };
        let (has_ones, count) = (problem.fits_intercept(), problem.metadata.n_responses);
        let mut spec = LossSpec {
            fold,
            total_weight: rows.weight,
            levels: vec![0.0; count],
            standardization: None,
            has_ones,
            scale: problem.scale,
        };
        if has_ones && problem.facts().is_quadratic() {
            spec.levels = rows.means[rows.n_cols..].to_vec();
        } else if has_ones {
            spec.levels = self.null_intercepts(problem, passes, spec.clone())?;
        }
        let n_features = (rows.n_cols + usize::from(has_ones)) * count;
        let mut training = Training::distributed(problem, rows, spec.levels.clone(), |own| {
            ClusterLoss::new(passes, LossSpec { standardization: Some(own), ..spec }, n_features)
        })?;
        if !has_ones {
            let ((y, offsets), count) = (self.means(fold), count as f64);
            training.flattening =
                flattening(&*problem.family, sum(&y) / count, sum(&offsets) / count);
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
        if left_out.iter().map(|row| row.n_rows).sum::<usize>() == held_out.n_rows() {
            return Ok(vec![f64::NAN; models.len()]);
        }
        let summarised =
            (self.is_summarised() && left_out.is_empty()).then(|| held_out.squared_errors(models));
        let mut scores = match (summarised, &self.passes) {
            (Some((scores, true)), _) | (Some((scores, _)), None) => scores,
            (None, None) => return Err(ModelError::NeedsRows),
            (_, Some(passes)) => {
                let predictors = models.chunks(MODELS_PER_PASS).map(Predictors::new).collect();
                let left_out = left_out.iter().map(|row| row.id).collect();
                let request = Request::Score { fold, predictors, scale: problem.scale, left_out };
                let totals = passes.totals(request, models.len() + 1)?;
                totals[..models.len()].iter().map(|total| total / totals[models.len()]).collect()
            }
        };
        if problem.settings.validation.score.is_root(problem.facts()) {
            scores
                .iter_mut()
                .for_each(|score| *score = root_deviance(*score, problem.metadata.n_responses));
        }
        Ok(scores)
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
        match passes.ask(Request::Ranges { fold, columns: columns.to_vec() })? {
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
        match passes.ask(Request::FarRows { fold, fences: fences.to_vec() })? {
            Reply::FarRows(rows) => Ok(rows),
            _ => Err(MISMATCH),
        }
    }
}
