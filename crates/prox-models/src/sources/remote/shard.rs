use std::cell::OnceCell;

use faer::MatRef;
use prox_core::Family;
use prox_core::vector::{difference, dot, sum};
use prox_design::{Design, DesignRef, IntoDesign};
use prox_losses::checks::check_offsets;
use prox_losses::{Detail, Expansion, GlmLoss, Recession};

use super::messages::{Answer, Folding, LossSpec, MISMATCH, Part, Query, Reply, Request};
use super::messages::{ResponseSummary, range};
use crate::data::extremes::{FarRow, Ranges};
use crate::data::means::observations;
use crate::data::moments::{MAX_COLUMNS, Moments};
use crate::data::predictors::Predictors;
use crate::data::residuals::Residuals;
use crate::data::response::check_values;
use crate::data::unweighted::{finite, scorable};
use crate::data::views::{centred, repeated, stacked, with_ones};
use crate::error::{ModelError, Result, check_size, check_value, checked_weights, require};
use crate::fit::null_model::about_levels;
use crate::fit::sample::Subset;
use crate::spec::class_weights::ClassWeights;
use crate::spec::folds::deal;
use crate::spec::score::Score;
use crate::terms::encode::Unseen;
use crate::terms::frame::{Frame, Values};
use crate::terms::tally::Tallies;

const NEEDS_FRAMES: ModelError =
    ModelError::Unsuitable("shards need frames if, and only if, the cluster holds them");

/// Some of a [`Cluster`](crate::Cluster)'s rows, on the machine that holds them.
pub struct Shard<'a> {
    index: usize,
    x: Inputs<'a>,
    y: &'a [f64],
    weights: Option<&'a [f64]>,
    offsets: Option<&'a [f64]>,
    folds: Option<&'a [usize]>,
}

enum Inputs<'a> {
    Matrix(DesignRef<'a>),
    Frame(&'a Frame),
}

/// A shard that has been checked against a query.
struct CheckedShard<'a> {
    query: &'a Query,
    index: usize,
    x: &'a dyn Design,
    y: &'a [f64],
    weights: Vec<f64>,
    /// The same before any class weights.
    given_weights: Vec<f64>,
    offsets: Vec<f64>,
    labels: Option<&'a [usize]>,
    /// For each seed, each row's fold, once a request needs it.
    partitions: Vec<OnceCell<Vec<u8>>>,
    family: &'a dyn Family,
}

impl<'a> Shard<'a> {
    /// Each shard needs an `index` of its own, which with the seed draws its random folds.
    /// [Several responses](crate::Cluster::n_responses) stand one after another in `y`.
    pub fn new(index: usize, x: impl IntoDesign<'a>, y: &'a [f64]) -> Result<Self> {
        Ok(Self::of(index, Inputs::Matrix(x.into_design()?), y))
    }

    /// The same for a cluster that [holds frames](crate::Cluster::holds_frames). Levels may differ between shards.
    pub fn from_frame(index: usize, frame: &'a Frame, y: &'a [f64]) -> Self {
        Self::of(index, Inputs::Frame(frame), y)
    }

    fn of(index: usize, x: Inputs<'a>, y: &'a [f64]) -> Self {
        Self { index, x, y, weights: None, offsets: None, folds: None }
    }

    /// One weight per row.
    pub fn weights(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// A known part of each row's predictor.
    pub fn offsets(self, offsets: &'a [f64]) -> Self {
        Self { offsets: Some(offsets), ..self }
    }

    /// One label per row in place of random folds. Its fold is the label modulo the number of folds.
    pub fn folds(self, labels: &'a [usize]) -> Self {
        Self { folds: Some(labels), ..self }
    }

    /// These rows' part of the answer, for the regression's `family`.
    pub fn answer(&self, query: &Query, family: &dyn Family) -> Result<Answer> {
        let x = match (&self.x, &query.encoding) {
            (Inputs::Frame(frame), None) => {
                let weights = checked_weights(self.weights, frame.n_rows())?;
                let replies =
                    query.requests.iter().map(|request| on_frame(frame, &weights, request));
                return Ok(Answer(replies.collect::<Result<_>>()?));
            }
            (Inputs::Frame(frame), Some(encoding)) => encoding.design(frame, Unseen::Average)?,
            (Inputs::Matrix(x), None) => {
                check_size("a shard", "columns", query.n_cols, x.n_cols())?;
                DesignRef::Borrowed(&**x)
            }
            _ => return Err(NEEDS_FRAMES),
        };
        let (n_rows, n_values) = (x.n_rows(), query.n_responses * x.n_rows());
        let name = family.name();
        check_value(name == query.family, "a shard's family", name, &query.family)?;
        let rule = "a shard's family needs the parameters of the regression's";
        require(family.parameters() == query.family_parameters, rule)?;
        let rule = "shards need offsets if, and only if, the cluster has them";
        require(self.offsets.is_some() == query.has_offsets, rule)?;
        let mut weights = checked_weights(self.weights, n_rows)?;
        check_size("y", "entries", n_values, self.y.len())?;
        let y = scorable(self.y, &weights, family);
        check_values(&y, query.n_responses, family)?;
        let given_weights = weights.clone();
        if let Some(factors) = &query.class_factors {
            ClassWeights::Given(factors.clone()).apply(&y, &mut weights)?;
        }
        let offsets =
            self.offsets.map_or_else(|| vec![0.0; n_values], |all| finite(all, &weights).into());
        check_offsets(&offsets, n_values)?;
        check_size("folds", "labels", n_rows, self.folds.map_or(n_rows, <[usize]>::len))?;
        let shard = CheckedShard {
            query,
            index: self.index,
            x: &*repeated(&*x, query.sources.as_deref()),
            y: &y,
            weights,
            given_weights,
            offsets,
            labels: self.folds.filter(|_| query.folding.uses_labels),
            partitions: vec![OnceCell::new(); query.folding.seeds.len()],
            family,
        };
        let replies = query.requests.iter().map(|request| shard.reply(request));
        Ok(Answer(replies.collect::<Result<_>>()?))
    }
}

/// The reply to a request from which the terms are learned.
fn on_frame(frame: &Frame, weights: &[f64], request: &Request) -> Result<Reply> {
    match request {
        Request::Tally { allows_missing, splines } => {
            let mut tallies = Tallies::of(frame, weights, *allows_missing)?;
            tallies.check_levels(MAX_COLUMNS)?;
            for name in frame.names() {
                if splines.as_ref().is_none_or(|names| names.iter().any(|own| own == name)) {
                    tallies.add_distinct(frame, name, weights)?;
                }
            }
            Ok(Reply::Tallies(tallies))
        }
        Request::Splines(bases) => {
            let mut products = Vec::new();
            for (name, basis) in bases {
                let Values::Numbers(values, _) = frame.values(name, true)? else {
                    return Err(MISMATCH);
                };
                products.extend(basis.products(values, weights));
            }
            Ok(Reply::Totals(products))
        }
        _ => Err(NEEDS_FRAMES),
    }
}

impl CheckedShard<'_> {
    /// Each row's fold in one partition.
    fn partition(&self, seed: u64) -> Vec<u8> {
        let (count, mut folds) = (self.query.folding.count, vec![0; self.weights.len()]);
        if let Some(labels) = self.labels {
            folds.iter_mut().zip(labels).for_each(|(fold, label)| *fold = (label % count) as u8);
        } else if count > 1 {
            let seed = seed.wrapping_add((self.index as u64) << 32);
            let splits = deal(self.family.facts().target, self.y, &self.given_weights, count, seed);
            // Each shard starts at another fold, so that short ones do not all fill the first.
            for (fold, split) in (self.index % count..).zip(splits) {
                split.test.iter().for_each(|&i| folds[i] = (fold % count) as u8);
            }
        }
        folds
    }

    /// The weights of some `rows`, and 0 for the others.
    fn weights_of(&self, rows: Subset) -> Vec<f64> {
        let (fold, is_held_out) = match rows {
            Subset::Training(None) => return self.weights.clone(),
            Subset::Training(Some(fold)) => (fold, false),
            Subset::HeldOut(fold) => (fold, true),
        };
        let Folding { count, seeds, .. } = &self.query.folding;
        let folds =
            self.partitions[fold / count].get_or_init(|| self.partition(seeds[fold / count]));
        let is_kept = |own: u8| (usize::from(own) == fold % count) == is_held_out;
        let kept = |(&weight, &own): (&f64, &u8)| if is_kept(own) { weight } else { 0.0 };
        let mut weights = Vec::from_iter(self.weights.iter().zip(folds).map(kept));
        if let Some(sides) = self.query.separated_folds.get(&fold).filter(|_| is_held_out) {
            self.query.score.drop_unscorable(self.family, sides, self.y, &mut weights);
        }
        weights
    }

    /// How many observations each of some `rows` stands for. Class weights do not count.
    fn observations(&self, rows: Subset) -> Vec<f64> {
        let given = |(&weight, &given): (&f64, &f64)| if weight > 0.0 { given } else { 0.0 };
        let weights =
            Vec::from_iter(self.weights_of(rows).iter().zip(&self.given_weights).map(given));
        observations(&weights, self.query.has_whole_weights)
    }

    fn reply(&self, request: &Request) -> Result<Reply> {
        Ok(match request {
            Request::Tally { .. } | Request::Splines(_) => return Err(NEEDS_FRAMES),
            Request::Survey => {
                Reply::Survey((0..self.partitions.len()).flat_map(|k| self.survey(k)).collect())
            }
            Request::Expand { spec, points } => Reply::Expansions(self.expand(spec, points)?),
            Request::Recede { spec, step } => Reply::Recession(self.recede(spec, step)?),
            Request::Score { fold, predictors, scale, left_out } => {
                let mut weights = self.weights_of(Subset::HeldOut(*fold));
                for &(_, row) in left_out.iter().filter(|id| id.0 == self.index) {
                    *weights.get_mut(row).ok_or(MISMATCH)? = 0.0;
                }
                Reply::Totals(self.totals(&weights, predictors, *scale))
            }
            Request::Ranges { fold, columns } => {
                let [training, held_out] = [Subset::Training(Some(*fold)), Subset::HeldOut(*fold)]
                    .map(|rows| self.observations(rows));
                Reply::Ranges(Ranges::of(self.x, columns, [&training, &held_out]))
            }
            Request::FarRows { fold, fences } => {
                let held_out = self.weights_of(Subset::HeldOut(*fold));
                let counts = self.observations(Subset::HeldOut(*fold));
                Reply::FarRows(FarRow::find(self.x, self.index, &held_out, &counts, fences))
            }
            Request::Residuals { rows, predictors } => {
                let links = predictors.as_ref().map(|own| own.links(self.x, Some(&self.offsets)));
                let links = links.as_ref().unwrap_or(&self.offsets);
                Reply::Residuals(Residuals::of(self.y, links, &self.weights_of(*rows)).thinned())
            }
        })
    }

    fn expand(&self, spec: &LossSpec, points: &[(Vec<f64>, Detail)]) -> Result<Vec<Expansion>> {
        let (mut sums, ones) =
            (vec![Expansion::default(); points.len()], vec![1.0; self.x.n_rows()]);
        let Some((factor, weights)) = self.training_weights(spec) else { return Ok(sums) };
        let view = self.view(spec, &ones)?;
        let scaled = spec.scale.and_then(|scale| self.family.at_scale(scale));
        let family = scaled.as_deref().unwrap_or(self.family);
        let loss = about_levels(view, self.y, family, &weights, &self.offsets, &spec.levels)?;
        let points = Vec::from_iter(points.iter().map(|(beta, detail)| (&beta[..], *detail)));
        let own = Expansion::of_all(loss.as_ref(), &points)?;
        sums.iter_mut().zip(&own).for_each(|(sum, own)| sum.add(factor, own));
        Ok(sums)
    }

    fn recede(&self, spec: &LossSpec, step: &[f64]) -> Result<Recession> {
        let Some((_, weights)) = self.training_weights(spec) else {
            return Ok(Recession::default());
        };
        let ones = vec![1.0; self.x.n_rows()];
        let loss = GlmLoss::new(self.view(spec, &ones)?, self.y, self.family)?;
        Ok(loss.with_weights(&weights)?.recession(&Vec::from_iter(0..step.len()), step))
    }

    fn totals(&self, weights: &[f64], predictors: &[Predictors], scale: Option<f64>) -> Vec<f64> {
        let mut totals = Vec::new();
        let scaled = scale.and_then(|scale| self.family.at_scale(scale));
        let family = scaled.as_deref().unwrap_or(self.family);
        // A root is taken once the shards' squares have been added up.
        let is_root = self.query.score.is_root(family.facts());
        let score = if is_root { Score::SquaredError } else { self.query.score };
        for predictors in predictors {
            let links = predictors.links(self.x, Some(&self.offsets));
            let total = |links| score.total(family, self.y, weights, links);
            totals.extend(links.chunks(self.y.len()).map(total));
        }
        totals.push(sum(weights));
        totals
    }

    /// A part for each fold of one partition.
    fn survey(&self, partition: usize) -> Vec<Part> {
        let (left, count) = (difference(self.y, &self.offsets), self.query.folding.count);
        let held_out = |fold: usize| self.weights_of(Subset::HeldOut(partition * count + fold));
        let parts = Vec::from_iter((0..count).map(held_out));
        let shared = Moments::of_parts(self.x, &left, &parts, None, 1);
        let part = |(mut moments, weights): (Moments, Vec<f64>)| {
            // About its own means, a fold owes nothing to another's outliers.
            if count > 1 && moments.has_lost_digits() {
                moments = Moments::of_parts(self.x, &left, std::slice::from_ref(&weights), None, 1)
                    .remove(0);
            }
            let summary = |(y, offsets): (&[f64], &[f64])| ResponseSummary {
                y: dot(y, &weights),
                offsets: dot(offsets, &weights),
                counted: range(y.iter().zip(&weights).filter(|row| *row.1 > 0.0).map(|row| row.0)),
                all: range(y.iter()),
            };
            let responses = self.y.chunks(weights.len()).zip(self.offsets.chunks(weights.len()));
            let responses = responses.map(summary).collect();
            Part { moments: moments.with_ranges(self.x, &weights), responses }
        };
        shared.into_iter().zip(parts).map(part).collect()
    }

    /// The largest training weight over the total, and all of them relative to the largest, once for each response.
    fn training_weights(&self, spec: &LossSpec) -> Option<(f64, Vec<f64>)> {
        let mut weights = self.weights_of(Subset::Training(spec.fold));
        let largest = weights.iter().copied().fold(0.0, f64::max);
        weights.iter_mut().for_each(|weight| *weight /= largest);
        (largest > 0.0)
            .then(|| (largest / spec.total_weight, weights.repeat(self.query.n_responses)))
    }

    fn view<'v>(&'v self, spec: &LossSpec, ones: &'v [f64]) -> Result<DesignRef<'v>> {
        let x = match &spec.standardization {
            Some(own) => {
                with_ones(own.scaled(centred(self.x, own.centres.as_deref())), spec.has_ones)
            }
            None => MatRef::from_column_major_slice(ones, ones.len(), 1).into_design()?,
        };
        Ok(stacked(x, self.query.n_responses))
    }
}
