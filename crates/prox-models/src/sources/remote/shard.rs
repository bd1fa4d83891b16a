use faer::MatRef;
use prox_core::vector::{difference, dot};
use prox_core::{Family, Target};
use prox_design::{Design, DesignRef, IntoDesign};
use prox_losses::checks::{check_offsets, check_response};
use prox_losses::{Detail, Expansion, GlmLoss, Recession};

use super::messages::{Answer, MISMATCH, Part, Query, Reply, Request, Terms, span};
use crate::data::extremes::{FarRow, Ranges};
use crate::data::means::observations;
use crate::data::moments::{MAX_COLUMNS, Moments};
use crate::data::predictors::Predictors;
use crate::data::residuals::Residuals;
use crate::data::unweighted::{finite, scorable};
use crate::data::views::{centred, repeated, with_ones};
use crate::error::{ModelError, Result, check_size, check_value, checked_weights, require};
use crate::fit::null_model::about_levels;
use crate::fit::sample::Subset;
use crate::spec::class_weights::ClassWeights;
use crate::spec::folds::deal;
use crate::spec::score::Score;
use crate::terms::encode::Unseen;
use crate::terms::frame::Frame;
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
struct Rows<'a> {
    index: usize,
    x: &'a dyn Design,
    y: &'a [f64],
    weights: Vec<f64>,
    offsets: Vec<f64>,
    folds: Vec<usize>,
    family: &'a dyn Family,
}

impl<'a> Shard<'a> {
    /// Each shard needs an `index` of its own, which with the seed draws its random folds.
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
        let x = match (&self.x, &query.encoding, &query.requests[..]) {
            (Inputs::Frame(frame), None, &[Request::Tally { allows_missing }]) => {
                let weights = checked_weights(self.weights, frame.n_rows())?;
                let tallies = Tallies::of(frame, &weights, allows_missing)?;
                tallies.check_levels(MAX_COLUMNS)?;
                return Ok(Answer(vec![Reply::Tallies(tallies)]));
            }
            (Inputs::Frame(frame), Some(encoding), _) => encoding.design(frame, Unseen::Average)?,
            (Inputs::Matrix(x), None, _) => {
                check_size("a shard", "columns", query.n_cols, x.n_cols())?;
                DesignRef::Borrowed(&**x)
            }
            _ => return Err(NEEDS_FRAMES),
        };
        let n_rows = x.n_rows();
        let name = family.name();
        check_value(name == query.family, "a shard's family", name, &query.family)?;
        let rule = "a shard's family needs the parameters of the regression's";
        require(family.parameters() == query.family_parameters, rule)?;
        let rule = "shards need offsets if, and only if, the cluster has them";
        require(self.offsets.is_some() == query.has_offsets, rule)?;
        let mut weights = checked_weights(self.weights, n_rows)?;
        let y = scorable(self.y, &weights, family);
        check_response(&y, n_rows, family)?;
        if let Some(factors) = &query.class_factors {
            ClassWeights::Given(factors.clone()).apply(&y, &mut weights)?;
        }
        let offsets =
            self.offsets.map_or_else(|| vec![0.0; n_rows], |all| finite(all, &weights).into());
        check_offsets(&offsets, n_rows)?;
        let folds = self.assign(query, family.facts().target, &weights)?;
        let x = repeated(&*x, query.sources.as_deref());
        let rows = Rows { index: self.index, x: &*x, y: &y, weights, offsets, folds, family };
        let replies = query.requests.iter().map(|request| rows.reply(request, query.n_folds));
        Ok(Answer(replies.collect::<Result<_, _>>()?))
    }

    fn assign(&self, query: &Query, target: Target, weights: &[f64]) -> Result<Vec<usize>> {
        let (count, mut folds) = (query.n_folds, vec![0; weights.len()]);
        if let Some(labels) = self.folds {
            check_size("folds", "labels", weights.len(), labels.len())?;
            folds.iter_mut().zip(labels).for_each(|(fold, label)| *fold = label % count);
        } else if count > 1 && query.requests.iter().any(Request::needs_folds) {
            // Each shard starts at another fold, so that short ones do not all fill the first.
            let seed = query.seed.wrapping_add((self.index as u64) << 32);
            for (hand, split) in deal(target, self.y, weights, count, seed).iter().enumerate() {
                split.test.iter().for_each(|&i| folds[i] = (hand + self.index % count) % count);
            }
        }
        Ok(folds)
    }
}

impl Rows<'_> {
    fn weights_where(&self, is_kept: impl Fn(usize) -> bool) -> Vec<f64> {
        let rows = self.weights.iter().zip(&self.folds);
        rows.map(|(&weight, &fold)| if is_kept(fold) { weight } else { 0.0 }).collect()
    }

    fn reply(&self, request: &Request, n_folds: usize) -> Result<Reply> {
        Ok(match request {
            Request::Tally { .. } => return Err(NEEDS_FRAMES),
            Request::Survey => Reply::Survey(self.survey(n_folds)),
            Request::Expand { terms, points } => Reply::Expansions(self.expand(terms, points)?),
            Request::Recede { terms, step } => Reply::Recession(self.recede(terms, step)?),
            Request::Score { fold, score, predictors, scale, left_out } => {
                let mut weights = self.weights_where(|own| own == *fold);
                for &(_, row) in left_out.iter().filter(|id| id.0 == self.index) {
                    *weights.get_mut(row).ok_or(MISMATCH)? = 0.0;
                }
                Reply::Totals(self.totals(&weights, *score, predictors, *scale))
            }
            Request::Ranges { fold, columns, are_whole } => {
                let training = observations(&self.weights_where(|own| own != *fold), *are_whole);
                let held_out = observations(&self.weights_where(|own| own == *fold), *are_whole);
                Reply::Ranges(Ranges::of(self.x, columns, [&training, &held_out]))
            }
            Request::FarRows { fold, fences, are_whole } => {
                let held_out = self.weights_where(|own| own == *fold);
                let counts = observations(&held_out, *are_whole);
                Reply::FarRows(FarRow::find(self.x, self.index, &held_out, &counts, fences))
            }
            Request::Residuals { rows, predictors } => {
                Reply::Residuals(self.residuals(*rows, predictors.as_ref()))
            }
        })
    }

    fn expand(&self, terms: &Terms, points: &[(Vec<f64>, Detail)]) -> Result<Vec<Expansion>> {
        let (mut sums, ones) = (vec![Expansion::default(); points.len()], vec![1.0; self.y.len()]);
        let Some((share, weights)) = self.training_weights(terms) else { return Ok(sums) };
        let view = self.view(terms, &ones)?;
        let scaled = terms.scale.and_then(|scale| self.family.at_scale(scale));
        let family = scaled.as_deref().unwrap_or(self.family);
        let loss = about_levels(view, self.y, family, &weights, &self.offsets, &[terms.level])?;
        let points = Vec::from_iter(points.iter().map(|(beta, detail)| (&beta[..], *detail)));
        let own = Expansion::of_all(loss.as_ref(), &points)?;
        sums.iter_mut().zip(&own).for_each(|(sum, own)| sum.add(share, own));
        Ok(sums)
    }

    fn recede(&self, terms: &Terms, step: &[f64]) -> Result<Recession> {
        let Some((_, weights)) = self.training_weights(terms) else {
            return Ok(Recession::default());
        };
        let ones = vec![1.0; self.y.len()];
        let loss = GlmLoss::new(self.view(terms, &ones)?, self.y, self.family)?;
        Ok(loss.with_weights(&weights)?.recession(&Vec::from_iter(0..step.len()), step))
    }

    fn totals(
        &self,
        weights: &[f64],
        score: Score,
        predictors: &[Predictors],
        scale: Option<f64>,
    ) -> Vec<f64> {
        let mut totals = Vec::new();
        let scaled = scale.and_then(|scale| self.family.at_scale(scale));
        let family = scaled.as_deref().unwrap_or(self.family);
        for predictors in predictors {
            let links = predictors.links(self.x, Some(&self.offsets));
            let total = |links| score.total(family, self.y, weights, links);
            totals.extend(links.chunks(weights.len()).map(total));
        }
        totals
    }

    fn residuals(&self, rows: Subset, predictors: Option<&Predictors>) -> Residuals {
        let links = predictors.map(|predictors| predictors.links(self.x, Some(&self.offsets)));
        let weights = self.weights_where(|own| match rows {
            Subset::Training(fold) => Some(own) != fold,
            Subset::HeldOut(fold) => own == fold,
        });
        Residuals::of(self.y, links.as_ref().unwrap_or(&self.offsets), &weights).thinned()
    }

    fn survey(&self, n_folds: usize) -> Vec<Part> {
        let left = difference(self.y, &self.offsets);
        let parts: Vec<Vec<f64>> =
            (0..n_folds).map(|f| self.weights_where(|own| own == f)).collect();
        let shared = Moments::of_parts(self.x, &left, &parts, None, 1);
        let all = span(self.y.iter().copied());
        let part = |(mut moments, weights): (Moments, Vec<f64>)| {
            let counted = self.y.iter().zip(&weights).filter(|row| *row.1 > 0.0);
            let counted = span(counted.map(|row| *row.0));
            // About its own means, a fold owes nothing to another's outliers.
            if n_folds > 1 && moments.has_lost_digits() {
                moments = Moments::of_parts(self.x, &left, std::slice::from_ref(&weights), None, 1)
                    .remove(0);
            }
            let (y, offsets) = (dot(self.y, &weights), dot(&self.offsets, &weights));
            Part { moments: moments.with_ranges(self.x, &weights), y, offsets, counted, all }
        };
        shared.into_iter().zip(parts).map(part).collect()
    }

    /// The largest training weight as a share of the total, and all of them relative to it.
    fn training_weights(&self, terms: &Terms) -> Option<(f64, Vec<f64>)> {
        let mut weights = self.weights_where(|own| Some(own) != terms.fold);
        let largest = weights.iter().copied().fold(0.0, f64::max);
        weights.iter_mut().for_each(|weight| *weight /= largest);
        (largest > 0.0).then_some((largest / terms.total_weight, weights))
    }

    fn view<'v>(&'v self, terms: &Terms, ones: &'v [f64]) -> Result<DesignRef<'v>> {
        let Some(standardization) = &terms.standardization else {
            return Ok(MatRef::from_column_major_slice(ones, ones.len(), 1).into_design()?);
        };
        let x = standardization.scaled(centred(self.x, standardization.centres.as_deref()));
        Ok(with_ones(x, terms.has_ones))
    }
}
