use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use prox_core::vector::is_zero;

use super::early_stop::{EarlyStop, Outlook};
use super::extrapolation::{self, Examination};
use crate::data::extremes::FarRow;
use crate::data::residuals::Residuals;
use crate::error::{ModelError, Result};
use crate::fit::fold::Fold;
use crate::fit::problem::Problem;
use crate::fit::sample::{Subset, Workload};
use crate::fit::solve::{Job, Start};
use crate::fit::trainer::Trainer;
use crate::model::fitted::Model;
use crate::model::path::ModelPath;
use crate::sources::Data;
use crate::spec::folds::Split;
use crate::spec::score::Score;

/// How often the default grid is extended, by a factor of 10 each time.
const MAX_EXTENSIONS: usize = 2;
/// An outlier further than this leaves a robust score no digits for the other rows.
const MAX_REACH: f64 = 1e12;

/// The curve of held-out scores, and the alphas that it picks. See [`Regression`](crate::Regression)
/// for an example.
///
/// With fold scores `sᵢ` and held-out weights `Wᵢ`, the score is `s̄ = Σ Wᵢsᵢ / Σ Wᵢ`, and its
/// standard error `√(Σ Wᵢ (sᵢ − s̄)² / Σ Wᵢ / (K/R − 1))`, where a held-out row is in `R` folds on
/// average. For a robust family, the error leaves out what outliers add to a fold at every alpha.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CrossValidation {
    /// The models on all rows.
    pub path: ModelPath,
    /// The score at each alpha of `path`.
    pub scores: Vec<f64>,
    /// Its standard error; 0 if only one fold has a score.
    pub standard_errors: Vec<f64>,
    /// The best score, and of equal ones the largest alpha.
    pub best: Choice,
    /// The largest alpha whose score is within one standard error of the best.
    pub one_standard_error: Choice,
    /// Whether the best alpha is the grid's smallest, so that a smaller one might be better still.
    pub is_at_edge: bool,
    /// The folds, if the rows are at hand.
    pub splits: Vec<Split>,
    /// For each fold, its score at each alpha; NaN if it has none.
    pub fold_scores: Vec<Vec<f64>>,
    /// For each fold, the models that left it out. It is empty if its rows have no minimiser.
    ///
    /// They have the folds' looser certificate, and some are interpolated. The objective of such a model is an upper
    /// bound, and its active groups are those of both neighbours.
    pub fold_paths: Vec<ModelPath>,
    /// How many rows count in no score, at any alpha, because a wild value would let them choose the model alone.
    ///
    /// Such a row lies outside its fold's training range by more than twice that range's width, in a column that the fold's
    /// models use. Under a log link less will do, if that changes its mean sevenfold. Such rows must be
    /// rare, and be predicted worse than by the empty model. [`Moments`](crate::Moments) give up the whole fold.
    pub n_left_out: usize,
    /// Those rows, ascending, if the rows are at hand.
    pub left_out: Vec<usize>,
    /// Each fold's own.
    pub(crate) far_rows: Vec<Vec<FarRow>>,
}

/// One alpha of a [`CrossValidation`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Choice {
    /// Its place in the path.
    pub index: usize,
    /// The model on all rows.
    pub model: Model,
    /// Each row's mean response, predicted by the fit that left it out. It is the average if
    /// several did, and NaN if none did. It is empty unless the rows are at hand.
    pub out_of_fold: Vec<f64>,
}

/// One fold's results so far.
#[derive(Default)]
struct Curve<'f> {
    /// It is made on the fold's own thread, since that may take a pilot fit.
    fold: Option<Fold<'f>>,
    path: ModelPath,
    scores: Vec<f64>,
    examination: Examination,
    /// The held-out rows that the scores leave out.
    left_out: Vec<FarRow>,
}

impl Curve<'_> {
    fn scores_of(&self, trainer: &Trainer<'_>, f: usize, models: &[Model]) -> Result<Vec<f64>> {
        // All folds are scored under the family as it is on all rows.
        trainer.sample.scores(trainer.problem_on(None)?, f, models, &self.left_out)
    }

    fn truncate(&mut self, len: usize) {
        self.path.truncate(len);
        self.scores.truncate(len);
    }
}

/// Each fold's rows that are `left_out` of the scores may be settled already.
pub fn cross_validate(
    problem: &Problem<'_>,
    data: &Data<'_>,
    left_out: Option<&[Vec<FarRow>]>,
) -> Result<CrossValidation> {
    let (grid, score) = (&problem.settings.grid, problem.settings.validation.score);
    if !score.suits(problem.facts().target, problem.metadata.n_responses) {
        return Err(ModelError::Unsuitable(
            "this score does not suit the family: AUC needs two classes, misclassification any number, and Cox the deviance or concordance, which is its own",
        ));
    }
    let sample = data.open(problem, Workload::Folds)?;
    let (trainer, held_out) = (Trainer::new(problem, &*sample), sample.score_weights());
    check_scorable(&trainer, &held_out)?;

    let (mut whole, mut path) = (trainer.fold(None)?, ModelPath::default());
    let (mut alphas, n_observations) = (whole.run(|all| all.grid())?, sample.n_observations(None));
    problem.progress.plan(alphas.len() * (held_out.len() + 1));
    let early = EarlyStop::new(grid, &held_out, n_observations);
    // A fold without a minimiser becomes `None`, and stays so.
    let curve = |f: usize| Curve {
        left_out: left_out.map_or(Vec::new(), |all| all[f].clone()),
        ..Curve::default()
    };
    let mut curves = Vec::from_iter((0..held_out.len()).map(curve).map(Some));
    let mut extensions_left =
        if grid.alphas.is_none() && grid.n_alphas > 1 { MAX_EXTENSIONS } else { 0 };
    loop {
        // The whole data go first, since they may end the grid early, but fail last.
        let next =
            early.checkpoints.iter().find(|&&stop| stop > path.len() && sample.restarts_cheaply());
        let mut end = next.copied().unwrap_or(alphas.len());
        let start = path.last().map(Start::at);
        let job = Job {
            alphas: &alphas[path.len()..end],
            start,
            max_active_groups: grid.max_active_groups,
            ..Job::default()
        };
        let on_whole = whole.solve(job);
        whole.rest();
        if let Ok(solved) = &on_whole
            && path.len() + solved.len() < end
        {
            alphas = path.iter().chain(solved).map(Model::alpha).collect();
            (end, extensions_left) = (alphas.len(), 0);
        }
        let reach = |f: usize| if f < early.n_leading { &alphas[..] } else { &alphas[..end] };
        curves = each_curve(&trainer, curves, |f, curve| advance(&trainer, f, curve, reach(f)))?;
        path.append(on_whole?.models);
        if left_out.is_none() && extrapolation::is_unbounded(score) {
            curves = leave_out_far_rows(&trainer, curves, &held_out, n_observations)?;
        }
        let weights = Vec::from_iter(
            curves.iter().zip(&held_out).map(|(curve, &weight)| score_weight(curve, weight)),
        );
        if is_zero(&weights) {
            return Err(ModelError::Unsuitable(
                "no fold has a minimiser: in each, the unpenalised columns separate the rows perfectly",
            ));
        }

        let mut scores =
            Vec::from_iter((0..path.len()).map(|i| mean(&weights, |f| score_at(&curves[f], i))));
        let outlook = |stop: usize| {
            let best = largest_alpha_within(score, &path, &scores[..stop], 0.0);
            let loss = |f: usize, i: usize| score.as_loss(score_at(&curves[f], i));
            let leading = |i: usize| mean(&weights[..early.n_leading], |f| loss(f, i));
            Outlook {
                ratio: path[stop - 1].alpha / path[best].alpha,
                rise: score.as_loss(scores[stop - 1]) - score.as_loss(scores[best]),
                standard_error: standard_error(&weights, sample.repeats(), |f| loss(f, best)),
                leading_best: leading(best),
                leading_ahead: (stop - 1..alphas.len()).map(leading).collect(),
            }
        };
        if let Some(stop) = early.end(path.len(), outlook) {
            let n_behind = weights.len() + 1 - early.n_leading;
            let _ = problem.progress.advance((alphas.len() - end) * n_behind);
            alphas.truncate(stop);
            scores.truncate(stop);
            path.truncate(stop);
            curves.iter_mut().flatten().for_each(|curve| curve.truncate(stop));
        }
        let best = largest_alpha_within(score, &path, &scores, 0.0);
        if path.len() == alphas.len() {
            if !is_at_edge(&path, best) || extensions_left == 0 {
                return conclude(&trainer, path, curves, &weights, scores, best);
            }
            alphas.extend(next_decade(&path));
            extensions_left -= 1;
            problem
                .progress
                .plan((alphas.len() - path.len()) * (curves.iter().flatten().count() + 1));
        }
    }
}

fn check_scorable(trainer: &Trainer<'_>, weights: &[f64]) -> Result<()> {
    if is_zero(weights) {
        Err(ModelError::Unsuitable(
            "no fold can be scored: each needs rows that count, two classes to train on, and for AUC or concordance a pair to compare",
        ))
    } else if trainer.problem.facts().is_robust && trainer.null_residuals(None)?.reach > MAX_REACH {
        Err(ModelError::Unsuitable(
            "a value of y is over 1e12 robust standard deviations from the median, so the other rows vanish from a score; if it marks a missing value, drop its row",
        ))
    } else {
        Ok(())
    }
}

/// One for each fold, unless that has been dropped.
type Curves<'f> = Vec<Option<Curve<'f>>>;

/// What a `task` makes of each fold's curve, on that fold's thread.
fn each_curve<'f>(
    trainer: &Trainer<'_>,
    curves: Curves<'f>,
    task: impl Fn(usize, Curve<'f>) -> Result<Option<Curve<'f>>> + Send + Sync,
) -> Result<Curves<'f>> {
    let waiting = Mutex::new(curves);
    trainer.each_fold(|f| {
        let curve = waiting.lock().unwrap_or_else(PoisonError::into_inner)[f].take();
        curve.map_or(Ok(None), |curve| task(f, curve))
    })
}

/// Takes fold `f` on to the end of the `alphas`. It is dropped if the unpenalised columns, such as a rare level,
/// separate its rows.
fn advance<'f>(
    trainer: &'f Trainer<'_>,
    f: usize,
    mut curve: Curve<'f>,
    alphas: &[f64],
) -> Result<Option<Curve<'f>>> {
    let alphas = &alphas[curve.path.len()..];
    if alphas.is_empty() {
        return Ok(Some(curve));
    }
    let mut fold = match curve.fold.take().map_or_else(|| trainer.fold(Some(f)), Ok) {
        Err(ModelError::NoMinimiser { .. }) => return Ok(None),
        result => result?,
    };
    let start = curve.path.last().map(Start::at);
    let job = Job { alphas, start, fold: Some(f), is_only_scored: true, ..Job::default() };
    let more = match fold.solve(job) {
        Err(ModelError::NoMinimiser { .. }) => return Ok(None),
        result => result?,
    };
    fold.rest();
    curve.scores.extend(curve.scores_of(trainer, f, &more)?);
    curve.path.append(more.models);
    Ok(Some(Curve { fold: Some(fold), ..curve }))
}

/// Examines the folds whose scores look distorted, and scores again those that lose other rows than before. The
/// folds hold out these `weights`.
fn leave_out_far_rows<'f>(
    trainer: &Trainer<'_>,
    curves: Curves<'f>,
    weights: &[f64],
    n_observations: f64,
) -> Result<Curves<'f>> {
    let usual_best =
        extrapolation::usual_best(curves.iter().flatten().map(|curve| &curve.scores[..]));
    let is_suspect = Vec::from_iter(curves.iter().zip(weights).map(|(curve, &weight)| {
        curve.as_ref().is_some_and(|curve| {
            weight > 0.0 && extrapolation::is_suspect(&curve.path, &curve.scores, usual_best)
        })
    }));
    if !is_suspect.contains(&true) {
        return Ok(curves);
    }
    let curves = each_curve(trainer, curves, |f, mut curve| {
        if is_suspect[f] {
            curve.examination.update(trainer, f, weights[f], &curve.path)?;
        }
        Ok(Some(curve))
    })?;
    let far =
        curves.iter().map(|curve| curve.as_ref().map_or(&[][..], |own| own.examination.far_rows()));
    let left_out = extrapolation::left_out(&Vec::from_iter(far), weights, n_observations);
    each_curve(trainer, curves, |f, mut curve| {
        if !extrapolation::are_same_rows(&curve.left_out, &left_out[f]) {
            curve.left_out = left_out[f].clone();
            curve.scores = curve.scores_of(trainer, f, &curve.path)?;
        }
        Ok(Some(curve))
    })
}

/// How much a fold's score counts, if it holds out this `weight`.
fn score_weight(curve: &Option<Curve<'_>>, weight: f64) -> f64 {
    match curve {
        Some(Curve { left_out, scores, .. }) if left_out.is_empty() || !scores[0].is_nan() => {
            weight - left_out.iter().map(|row| row.weight).sum::<f64>()
        }
        _ => 0.0,
    }
}

fn conclude(
    trainer: &Trainer<'_>,
    mut path: ModelPath,
    curves: Vec<Option<Curve<'_>>>,
    weights: &[f64],
    scores: Vec<f64>,
    best: usize,
) -> Result<CrossValidation> {
    let (sample, score) = (trainer.sample, trainer.problem.settings.validation.score);
    let (excesses, repeats) = (outliers_parts(trainer, &curves, best)?, sample.repeats());
    let error = |i| standard_error(weights, repeats, |f| score_at(&curves[f], i) - excesses[f]);
    let standard_errors = Vec::from_iter((0..path.len()).map(error));
    let simpler = largest_alpha_within(score, &path, &scores, standard_errors[best]);
    let [best, one_standard_error] = [best, simpler].map(|index| {
        let fits = curves
            .iter()
            .enumerate()
            .filter_map(|(f, curve)| Some((f, curve.as_ref()?.path[index].clone())));
        let out_of_fold = sample.out_of_fold(&Vec::from_iter(fits));
        out_of_fold.map(|out_of_fold| Choice { index, model: path[index].clone(), out_of_fold })
    });
    let (best, one_standard_error) = (best?, one_standard_error?);
    let far_rows = Vec::from_iter(
        curves.iter().map(|curve| curve.as_ref().map_or(Vec::new(), |own| own.left_out.clone())),
    );
    let distinct = BTreeMap::from_iter(far_rows.iter().flatten().map(|row| (row.id, row.n_rows)));
    let are_at_hand = !sample.splits().is_empty();
    let dropped = || (vec![f64::NAN; path.len()], ModelPath::default());
    let (fold_scores, fold_paths) = curves
        .into_iter()
        .map(|curve| curve.map_or_else(dropped, |own| (own.scores, own.path)))
        .unzip();
    path.fingerprint = Some(sample.fingerprint());
    Ok(CrossValidation {
        is_at_edge: is_at_edge(&path, best.index),
        splits: sample.splits().to_vec(),
        path,
        scores,
        standard_errors,
        best,
        one_standard_error,
        fold_scores,
        fold_paths,
        n_left_out: distinct.values().sum(),
        left_out: distinct.keys().filter(|_| are_at_hand).map(|id| id.1).collect(),
        far_rows,
    })
}

fn score_at(curve: &Option<Curve<'_>>, index: usize) -> f64 {
    curve.as_ref().map_or(f64::NAN, |curve| curve.scores[index])
}

fn is_at_edge(path: &ModelPath, index: usize) -> bool {
    path.iter().all(|model| model.alpha >= path[index].alpha)
}

/// The mean of a `term` of each fold that has a score.
fn mean(weights: &[f64], term: impl Fn(usize) -> f64) -> f64 {
    let scored = (0..weights.len()).filter(|&f| weights[f] > 0.0);
    scored.map(|f| weights[f] * term(f)).sum::<f64>() / weights.iter().sum::<f64>()
}

/// Folds that hold out the same rows again bring no new evidence, so they do not shrink it.
fn standard_error(weights: &[f64], repeats: f64, score: impl Fn(usize) -> f64) -> f64 {
    let centre = mean(weights, &score);
    let variance = if centre.is_finite() {
        mean(weights, |f| (score(f) - centre).powi(2))
    } else {
        f64::INFINITY
    };
    let n_scored = weights.iter().filter(|&&weight| weight > 0.0).count();
    (variance / (n_scored as f64 / repeats - 1.0).max(1.0)).sqrt()
}

/// What outliers add to each fold's score under a robust family. That is about the same at every
/// alpha, so it says nothing of how well the alphas can be told apart.
fn outliers_parts(
    trainer: &Trainer<'_>,
    curves: &[Option<Curve<'_>>],
    best: usize,
) -> Result<Vec<f64>> {
    if !trainer.problem.facts().is_robust {
        return Ok(vec![0.0; curves.len()]);
    }
    let residuals = trainer.each_fold(|f| match &curves[f] {
        Some(curve) => trainer.sample.residuals(Subset::HeldOut(f), Some(&curve.path[best])),
        None => Ok(Residuals::default()),
    })?;
    let (problem, limit) = (trainer.problem_on(None)?, Residuals::joined(&residuals).limit());
    let (score, count) = (problem.settings.validation.score, problem.metadata.n_responses as f64);
    let part = |(curve, residuals): (_, &Residuals)| {
        let capped = residuals.capped_score(score, problem.family.as_ref(), limit);
        capped.map_or(0.0, |capped| score_at(curve, best) - count * capped)
    };
    Ok(curves.iter().zip(&residuals).map(part).collect())
}

/// The largest alpha whose score is within `slack` of the best.
fn largest_alpha_within(score: Score, path: &ModelPath, scores: &[f64], slack: f64) -> usize {
    let least = scores.iter().map(|&value| score.as_loss(value)).fold(f64::INFINITY, f64::min);
    let within = (0..scores.len()).filter(|&i| score.as_loss(scores[i]) <= least + slack);
    within.min_by(|&a, &b| path[b].alpha.total_cmp(&path[a].alpha)).unwrap_or(0)
}

/// A geometric grid's continuation to a tenth of its end, with at most as many values as it has.
fn next_decade(path: &ModelPath) -> Vec<f64> {
    let (last, ratio) = (path[path.len() - 1].alpha, path[1].alpha / path[0].alpha);
    let count = (-1.0 / ratio.log10()).round().clamp(1.0, path.len() as f64);
    (1..=count as usize).map(|i| last * 0.1f64.powf(i as f64 / count)).collect()
}
