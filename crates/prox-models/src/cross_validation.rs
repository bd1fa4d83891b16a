use crate::problem::Problem;
use crate::residuals::Residuals;
use crate::sample::{Plan, Sample, Source, Subset};
use crate::training::Job;
use crate::{Model, ModelError, ModelPath, Regression, Score, Split};

/// How often the default grid is extended, by a factor of 10 each time.
const MAX_EXTENSIONS: usize = 2;
/// An outlier further than this leaves a robust score no digits for the other rows.
const MAX_REACH: f64 = 1e12;

/// The curve of held-out scores, and the alphas that it picks. See [`Regression`] for an example.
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
    pub fold_paths: Vec<ModelPath>,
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
struct Fold {
    path: ModelPath,
    scores: Vec<f64>,
}

impl Regression<'_> {
    /// Scores each alpha on held-out rows. Centring and scaling are learned inside each fold.
    ///
    /// If the best alpha is the last of the default grid, the grid is extended by a factor of 10,
    /// at most twice. A fold without a minimiser is left out. If any other fit fails, the error names its fold and its alpha.
    pub fn cross_validate(&self) -> Result<CrossValidation, ModelError> {
        let problem = Problem::new(self)?;
        if !self.score.suits(problem.facts().target, self.n_responses) {
            return Err(ModelError::Unsuitable(
                "this score does not suit the family: AUC needs two classes, misclassification any number, and Cox the deviance",
            ));
        }
        let sample = Sample::new(&problem, Plan::Folds)?;
        let mut shares = sample.shares();
        if !shares.iter().any(|&share| share > 0.0) {
            return Err(ModelError::Unsuitable(
                "no fold can be scored: each needs rows that count, two classes to train on, and for AUC both classes to score",
            ));
        }
        if problem.facts().is_robust
            && sample.residuals(Subset::Training(None), None)?.reach() > MAX_REACH
        {
            return Err(ModelError::Unsuitable(
                "a value of y is over 1e12 robust standard deviations from the median, so the other rows vanish from a score; if it marks a gap, drop its row",
            ));
        }

        let mut alphas = sample.train(None, |training| training.grid())?;
        let (mut path, mut folds) = (ModelPath::default(), Vec::new());
        folds.resize_with(shares.len(), Fold::default);
        let mut extensions_left =
            if self.alphas.is_none() && self.n_alphas > 1 { MAX_EXTENSIONS } else { 0 };
        loop {
            // The whole data go first, since they may end the grid early, but fail last.
            problem.tasks.plan(alphas.len() * (shares.len() + 1));
            let job = Job {
                alphas: &alphas,
                start: path.last().map(|model| &model.coefficients),
                max_active_groups: self.max_active_groups,
                ..Job::default()
            };
            let on_whole = sample.train(None, |all| all.solve(job));
            if let Ok(solved) = &on_whole
                && solved.len() < alphas.len()
            {
                (alphas, extensions_left) = (solved.iter().map(Model::alpha).collect(), 0);
            }
            let more = sample.each_fold(|f| folds[f].go_on(&sample, f, &alphas))?;
            path.append(on_whole?);
            for ((fold, share), more) in folds.iter_mut().zip(&mut shares).zip(more) {
                let Some(more) = more.filter(|_| fold.path.len() == fold.scores.len()) else {
                    (*fold, *share) =
                        (Fold { scores: vec![f64::NAN; path.len()], ..Fold::default() }, 0.0);
                    continue;
                };
                fold.path.append(more.path);
                fold.scores.extend(more.scores);
            }
            if !shares.iter().any(|&share| share > 0.0) {
                return Err(ModelError::Unsuitable(
                    "no fold has a minimiser: in each, the unpenalised columns fit some rows ever better",
                ));
            }

            let scores =
                Vec::from_iter((0..path.len()).map(|i| mean(&shares, |f| folds[f].scores[i])));
            let best = largest_alpha_within(self.score, &path, &scores, 0.0);
            let is_at_edge = path.iter().all(|model| model.alpha >= path[best].alpha);
            if is_at_edge && extensions_left > 0 {
                (alphas, extensions_left) = (next_decade(&path), extensions_left - 1);
                continue;
            }
            let (excesses, repeats) = (outliers_parts(&sample, &folds, best)?, sample.repeats());
            let error = |i| standard_error(&shares, repeats, |f| folds[f].scores[i] - excesses[f]);
            let standard_errors = Vec::from_iter((0..path.len()).map(error));
            path.fingerprint = Some(sample.fingerprint());
            let simpler = largest_alpha_within(self.score, &path, &scores, standard_errors[best]);
            let local = if let Source::Local(local) = &sample.source { Some(local) } else { None };
            let at = |index: usize| {
                let fitted = folds.iter().enumerate();
                Vec::from_iter(
                    fitted.filter_map(|(f, fold)| Some((f, fold.path.get(index)?.clone()))),
                )
            };
            let [best, one_standard_error] = [best, simpler].map(|index| Choice {
                index,
                model: path[index].clone(),
                out_of_fold: local.map_or(Vec::new(), |local| local.out_of_fold(&at(index))),
            });
            let (fold_scores, fold_paths) =
                folds.into_iter().map(|fold| (fold.scores, fold.path)).unzip();
            return Ok(CrossValidation {
                path,
                scores,
                standard_errors,
                best,
                one_standard_error,
                is_at_edge,
                splits: local.map_or(Vec::new(), |local| local.splits.clone()),
                fold_scores,
                fold_paths,
            });
        }
    }
}

impl Fold {
    /// The results at `alphas`, which follow those that it has. There are none if the unpenalised
    /// columns, such as a rare level, separate its rows.
    fn go_on(
        &self,
        sample: &Sample<'_>,
        fold: usize,
        alphas: &[f64],
    ) -> Result<Option<Self>, ModelError> {
        let start = self.path.last().map(|model| &model.coefficients);
        let job = Job { alphas, start, fold: Some(fold), ..Job::default() };
        match sample.train(Some(fold), |training| training.solve(job)) {
            Err(ModelError::NoMinimiser { .. }) => Ok(None),
            Err(error) => Err(error),
            Ok(path) => Ok(Some(Self { scores: sample.scores(fold, &path)?, path })),
        }
    }
}

/// The mean of a `term` of each fold that has a score.
fn mean(shares: &[f64], term: impl Fn(usize) -> f64) -> f64 {
    let scored = (0..shares.len()).filter(|&f| shares[f] > 0.0);
    scored.map(|f| shares[f] * term(f)).sum::<f64>() / shares.iter().sum::<f64>()
}

/// Folds that hold out the same rows again bring no new evidence, so they do not shrink it.
fn standard_error(shares: &[f64], repeats: f64, score: impl Fn(usize) -> f64) -> f64 {
    let centre = mean(shares, &score);
    let variance = if centre.is_finite() {
        mean(shares, |f| (score(f) - centre).powi(2))
    } else {
        f64::INFINITY
    };
    let n_scored = shares.iter().filter(|&&share| share > 0.0).count();
    (variance / (n_scored as f64 / repeats - 1.0).max(1.0)).sqrt()
}

/// What outliers add to each fold's score under a robust family. That is about the same at every
/// alpha, so it says nothing of how well the alphas can be told apart.
fn outliers_parts(
    sample: &Sample<'_>,
    folds: &[Fold],
    best: usize,
) -> Result<Vec<f64>, ModelError> {
    if !sample.problem.facts().is_robust {
        return Ok(vec![0.0; folds.len()]);
    }
    let residuals =
        sample.each_fold(|f| sample.residuals(Subset::HeldOut(f), Some(&folds[f].path[best])))?;
    let (problem, limit) = (sample.problem_on(None)?, Residuals::joined(&residuals).limit());
    let Regression { score, n_responses, .. } = *problem.regression;
    let part = |(fold, residuals): (&Fold, &Residuals)| {
        let capped = residuals.capped_score(score, problem.family.as_ref(), limit);
        capped.map_or(0.0, |capped| fold.scores[best] - n_responses as f64 * capped)
    };
    Ok(folds.iter().zip(&residuals).map(part).collect())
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
