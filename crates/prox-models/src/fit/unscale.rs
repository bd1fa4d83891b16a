//! From the solver's points to models in the caller's units.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use prox_core::vector::{dot, gather};
use prox_core::{BlockPenalty, at_strength};
use prox_design::for_each_fetched;
use prox_iterates::SparseVector;
use prox_solvers::{Path, PathPoint};

use super::training::Training;
use crate::model::encoding::{Coding, Encoding};
use crate::model::fitted::Model;
use crate::model::hazard::{EventTimes, Hazard};
use crate::model::path::ModelPath;
use crate::penalty::nonseparable::NonSeparable;

/// A group's Gram matrix costs about as much as its contribution at one alpha per so many columns.
const COLUMNS_PER_ALPHA: usize = 4;

impl Training<'_> {
    /// Models that are only scored need no baseline hazard.
    pub fn models(
        &self,
        penalty: &dyn BlockPenalty,
        nonseparable: Option<&NonSeparable>,
        path: Path,
        is_only_scored: bool,
    ) -> ModelPath {
        let survival = self.problem.family.survival().filter(|_| !is_only_scored);
        let times = survival.map(|survival| EventTimes::from(survival.event_times(&self.weights)));
        let (grams, mut dense) = (self.grams(&path), vec![0.0; penalty.groups().n_features()]);
        let compared = nonseparable.and_then(NonSeparable::compared);
        let model = |at: &PathPoint| {
            let penalty = at_strength(penalty, at.lambda);
            // A generalized lasso only penalises the coefficients that it compares.
            let is_free = |t: usize| {
                compared.as_ref().is_some_and(|compared| !compared[t])
                    || penalty.groups().group_of(t).is_none_or(|k| penalty.is_unpenalised(k))
            };
            let mut model = self.model(&*penalty, is_free, at, &mut dense, &grams);
            model.hazard = times.clone().and_then(|times| self.hazard(times, &at.coefficients));
            model
        };
        let mut models = ModelPath::default();
        models.append(path.iter().map(model).collect());
        models
    }

    /// For each group that is active on `path`, its Gram matrix, unless that would not be repaid.
    fn grams(&self, path: &Path) -> Vec<Vec<f64>> {
        let (groups, view) = (&self.problem.metadata.blocks, self.loss.view());
        let mut is_active = vec![false; groups.len()];
        let places = path.iter().flat_map(|at| at.coefficients.indices());
        places
            .filter_map(|&t| (t < groups.n_features()).then(|| groups.group_of(t))?)
            .for_each(|k| is_active[k] = true);
        let is_repaid =
            |&k: &usize| is_active[k] && groups.group(k).len() <= COLUMNS_PER_ALPHA * path.len();
        let (singles, wider): (Vec<_>, Vec<_>) =
            (0..groups.len()).filter(is_repaid).partition(|&k| groups.group(k).len() == 1);

        let (mut grams, mut squares) = (vec![Vec::new(); groups.len()], vec![0.0; singles.len()]);
        view.squared_norms(
            Some(&self.weights),
            &Vec::from_iter(singles.iter().map(|&k| groups.group(k)[0])),
            &mut squares,
        );
        singles.into_iter().zip(squares).for_each(|(k, square)| grams[k].push(square));
        let blocks = Vec::from_iter(wider.iter().map(|&k| groups.group(k)));
        for_each_fetched(view, &blocks, |run| {
            for (&k, columns) in wider[run.clone()].iter().zip(&blocks[run]) {
                grams[k].resize(columns.len() * columns.len(), 0.0);
                view.gram(Some(&self.weights), columns, columns, &mut grams[k]);
            }
        });
        grams
    }

    fn hazard(&self, times: EventTimes, theta: &SparseVector) -> Option<Hazard> {
        let mut eta = self.observed?.offsets_or_zeros();
        self.loss.view().add_product(theta.indices(), theta.values(), &mut eta);
        Some(Hazard {
            times,
            logs: self.problem.family.survival()?.log_hazards(&self.weights, &eta),
        })
    }

    /// The one place where scaling is undone. `dense` is room for a point, and is zero before and after.
    fn model(
        &self,
        penalty: &dyn BlockPenalty,
        is_free: impl Fn(usize) -> bool + Copy,
        at: &PathPoint,
        dense: &mut [f64],
        grams: &[Vec<f64>],
    ) -> Model {
        let metadata = &self.problem.metadata;
        let (n_features, count) = (metadata.blocks.n_features(), metadata.n_responses);
        let mut theta =
            Vec::from_iter(at.coefficients.iter().take_while(|entry| entry.0 < n_features));
        let mut baselines = self.null_intercepts.clone();
        at.coefficients
            .iter()
            .skip(theta.len())
            .for_each(|(t, step)| baselines[t - n_features] += step);
        if self.problem.facts().is_shift_invariant && count > 1 {
            theta = centred_over_classes(is_free, count, theta);
        }
        theta.iter().for_each(|&(t, value)| dense[t] = value);
        let recombination = self.standardization.recombination.as_deref();
        let mut entries = self.recombine(recombination, theta.iter().copied());
        let centres = self.standardization.centres.as_ref();
        if let Some(encoding) = metadata.encoding.as_ref().filter(|_| centres.is_some()) {
            entries = centred_over_levels(is_free, encoding, count, entries);
        }
        let coefficients = SparseVector::from_entries(n_features, entries);
        let centre = |&t: &usize| centres.map_or(0.0, |centres| centres[t / count]);
        let active_groups = coefficients.active_groups(&metadata.blocks);

        let mut block = Vec::new();
        let block_value = |&k: &usize| {
            penalty.block_value(k, gather(dense, penalty.groups().group(k), &mut block))
        };
        let loss =
            (at.report.objective - at.active_groups.iter().map(block_value).sum::<f64>()).max(0.0);
        let deviance_explained =
            if self.null_loss > 0.0 { 1.0 - loss / self.null_loss } else { 0.0 };
        let spread = |&k: &usize| {
            let columns = metadata.blocks.group(k);
            self.spread(columns, gather(dense, columns, &mut block), &grams[k])
        };
        let mut model = Model {
            metadata: metadata.clone(),
            alpha: at.lambda,
            refit_ridge: None,
            centres: coefficients.indices().iter().map(centre).collect(),
            folded: metadata.fold(&coefficients),
            coefficients,
            baselines,
            spreads: active_groups.iter().map(spread).collect(),
            active_groups,
            entries: Arc::default(),
            deviance_explained,
            hazard: None,
            report: at.report,
        };
        theta.iter().for_each(|&(t, _)| dense[t] = 0.0);
        // Where a common shift of the intercepts changes nothing, the caller's own have none.
        if self.problem.facts().is_shift_invariant {
            let level = model.intercepts().iter().sum::<f64>() / count as f64;
            model.baselines.iter_mut().for_each(|baseline| *baseline -= level);
        }
        model
    }

    /// The weighted root mean square of a group's contribution, from its Gram matrix if that is not empty.
    fn spread(&self, columns: &[usize], block: &[f64], gram: &[f64]) -> f64 {
        let square: f64 = if gram.is_empty() {
            let mut part = vec![0.0; self.weights.len()];
            self.loss.view().add_product(columns, block, &mut part);
            part.iter().zip(&self.weights).map(|(part, weight)| weight * part * part).sum()
        } else {
            gram.chunks(block.len()).zip(block).map(|(column, b)| b * dot(column, block)).sum()
        };
        square.max(0.0).sqrt()
    }
}

/// Makes each unpenalised column's coefficients sum to zero over the classes, which changes no
/// probability.
fn centred_over_classes(
    is_free: impl Fn(usize) -> bool,
    count: usize,
    entries: Vec<(usize, f64)>,
) -> Vec<(usize, f64)> {
    let columns = BTreeSet::from_iter(entries.iter().map(|entry| entry.0 / count));
    let sets = columns.into_iter().map(|j| j * count..(j + 1) * count);
    centred(entries, sets.filter(|set| set.clone().all(&is_free)).map(Vec::from_iter).collect())
}

/// Makes an unpenalised factor's coefficients sum to zero over its levels, as a penalty would. Its centred
/// indicators sum to zero, so no prediction changes.
fn centred_over_levels(
    is_free: impl Fn(usize) -> bool,
    encoding: &Encoding,
    count: usize,
    entries: Vec<(usize, f64)>,
) -> Vec<(usize, f64)> {
    let mut sets = Vec::new();
    for (variable, span) in encoding.variables.iter().zip(encoding.spans()) {
        if matches!(variable.coding, Coding::Factor { .. }) && is_free(span.start * count) {
            sets.extend((0..count).map(|k| Vec::from_iter(span.clone().map(|j| j * count + k))));
        }
    }
    centred(entries, sets)
}

/// Subtracts from the coefficients at each set of places their mean.
fn centred(entries: Vec<(usize, f64)>, sets: Vec<Vec<usize>>) -> Vec<(usize, f64)> {
    if sets.is_empty() {
        return entries;
    }
    let mut all = BTreeMap::from_iter(entries);
    for places in sets {
        let mean = places.iter().filter_map(|t| all.get(t)).sum::<f64>() / places.len() as f64;
        places.into_iter().for_each(|t| *all.entry(t).or_insert(0.0) -= mean);
    }
    all.into_iter().collect()
}
