use crate::leverage::{Guard, Whitened};
use crate::problem::Problem;
use crate::sample::{Plan, Sample};
use crate::tasks::Tasks;
use crate::training::Job;
use crate::{Model, ModelError, ModelPath, Regression, Score, Split};

/// How often the default grid is extended, by a factor of 10 each time.
const MAX_EXTENSIONS: usize = 2;

/// The curve of held-out scores, and the alphas that it picks. See [`Regression`] for an example.
///
/// With fold scores `sᵢ` and held-out weights `Wᵢ`, the score is `s̄ = Σ Wᵢsᵢ / Σ Wᵢ`, and its
/// standard error `√(Σ Wᵢ (sᵢ − s̄)² / Σ Wᵢ / (K − 1))`.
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
    /// For each fold, the models that left it out.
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
    guard: Guard,
}

impl Regression<'_> {
    /// Scores each alpha on held-out rows. Centring and scaling are learned inside each fold.
    ///
    /// If the best alpha is the last of the default grid, the grid is extended by a factor of 10,
    /// at most twice. If any fit fails, the error names its fold and its alpha.
    pub fn cross_validate(&self) -> Result<CrossValidation, ModelError> {
        let problem = Problem::new(self)?;
        if !self.score.suits(problem.kind(), self.n_responses) {
            return Err(ModelError::Unsuitable(
                "this score does not suit the family: AUC needs two classes, misclassification any number, and Cox the deviance",
            ));
        }
        let sample = Sample::new(&problem, Plan::Folds)?;
        let shares = sample.shares();
        if !shares.iter().any(|&share| share > 0.0) {
            return Err(ModelError::Unsuitable(
                "no fold can be scored: each needs rows that count, and for AUC both classes",
            ));
        }

        let mut tasks = Tasks::new(self, 0);
        let mut alphas = sample.train(None, |training| training.grid())?;
        let (mut path, mut folds) = (ModelPath::default(), Vec::new());
        folds.resize_with(shares.len(), Fold::default);
        let mut extensions_left =
            if self.alphas.is_none() && self.n_alphas > 1 { MAX_EXTENSIONS } else { 0 };
        loop {
            // The whole data go first, since they may end the grid early, but fail last.
            tasks.plan(alphas.len() * (shares.len() + 1));
            let job = Job {
                alphas: &alphas,
                start: path.last().map(|model| &model.coefficients),
                max_active_groups: self.max_active_groups,
                ..Job::default()
            };
            let on_whole = sample.train(None, |all| all.solve(job, &tasks));
            if let Ok(solved) = &on_whole
                && solved.len() < alphas.len()
            {
                (alphas, extensions_left) = (solved.iter().map(Model::alpha).collect(), 0);
            }
            let more = sample.each_fold(&tasks, |f| {
                folds[f].go_on(&sample, f, &alphas, &tasks).map_err(|cause| cause.in_fold(f))
            })?;
            path.append(on_whole?);
            for (fold, more) in folds.iter_mut().zip(more) {
                fold.path.append(more.path);
                fold.scores.extend(more.scores);
                fold.guard = more.guard;
            }

            let (scores, standard_errors): (Vec<f64>, Vec<f64>) =
                (0..path.len()).map(|i| pool(&folds, &shares, i)).unzip();
            let best = largest_alpha_within(self.score, &path, &scores, 0.0);
            let is_at_edge = path.iter().all(|model| model.alpha >= path[best].alpha);
            if is_at_edge && extensions_left > 0 {
                (alphas, extensions_left) = (next_decade(&path), extensions_left - 1);
                continue;
            }
            let simpler = largest_alpha_within(self.score, &path, &scores, standard_errors[best]);
            let local = if let Sample::Local(local) = &sample { Some(local) } else { None };
            let at = |index: usize| {
                Vec::from_iter(folds.iter().map(|fold| (&fold.path[index], &fold.guard)))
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
    /// The results at `alphas`, which follow those that it has.
    fn go_on(
        &self,
        sample: &Sample<'_>,
        fold: usize,
        alphas: &[f64],
        tasks: &Tasks<'_>,
    ) -> Result<Self, ModelError> {
        let start = self.path.last().map(|model| &model.coefficients);
        let job = Job { alphas, start, fold: Some(fold), ..Job::default() };
        let (path, whitened) = sample.train(Some(fold), |training| {
            Ok((training.solve(job, tasks)?, Whitened::of(training)))
        })?;
        let (scores, guard) = sample.scores(fold, &path, whitened)?;
        Ok(Self { path, scores, guard })
    }
}

/// The score and its standard error at one alpha.
fn pool(folds: &[Fold], shares: &[f64], index: usize) -> (f64, f64) {
    let scored = || folds.iter().zip(shares).filter(|fold| *fold.1 > 0.0);
    let total: f64 = shares.iter().sum();
    let mean_of = |term: &dyn Fn(f64) -> f64| {
        scored().map(|(fold, share)| share * term(fold.scores[index])).sum::<f64>() / total
    };
    let mean = mean_of(&|score| score);
    let variance =
        if mean.is_finite() { mean_of(&|score| (score - mean).powi(2)) } else { f64::INFINITY };
    (mean, (variance / (scored().count() - 1).max(1) as f64).sqrt())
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
