use faer::Mat;
use prox_core::vector::norm;
use prox_core::{BlockPenalty, FamilyKind, at_strength};
use prox_design::linalg::{solve_definite, unit};
use prox_losses::{Detail, Evaluation};
use prox_solvers::SparseVector;

use crate::loss::Loss;
use crate::problem::Problem;
use crate::sample::{Plan, Sample};
use crate::training::Training;
use crate::{Model, ModelError, ModelPath, Regression};

/// The most columns that may ever be non-zero on the path.
const MAX_COLUMNS: usize = 4096;
/// Directions with less curvature than this, for normalised columns, count as redundant.
const REDUNDANT: f64 = 1e-9;

/// Information criteria along a path:
///
/// ```text
/// AIC = D / φ + 2·df        BIC = D / φ + ln(n)·df        df = tr (H + P)⁻¹ H
/// ```
///
/// `n` counts the responses of positive weight, and `D` is those rows' number times the weighted mean deviance. `H` and
/// `P` are the Hessians of the loss and the penalty on the non-zero coefficients and the intercept.
/// For least squares that `df` is unbiased, and for the lasso it counts the non-zero coefficients.
/// `P` is taken as 0 for a penalty that is not a function of each group's norm.
///
/// ```
/// # use prox_design::faer::Mat;
/// # use prox_models::Regression;
/// let x = Mat::from_fn(60, 6, |i, j| ((i + 1) as f64 * (j + 1) as f64).sin());
/// let y: Vec<f64> = (0..60).map(|i| 2.0 * x[(i, 2)] + 0.1 * (i * i % 7) as f64).collect();
/// let regression = Regression::new(&x, &y)?;
/// let path = regression.path()?;
/// let criteria = regression.criteria(&path)?;
/// assert_eq!(path[criteria.best_bic].active_groups(), [2]);
/// assert!((criteria.degrees_of_freedom[criteria.best_bic] - 2.0).abs() < 1e-6);
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Criteria {
    /// `df` at each alpha.
    pub degrees_of_freedom: Vec<f64>,
    /// `φ`. For least squares and Huber it is `D / (n − df)` at the alpha with the least generalised
    /// cross-validation score `D / (n − df)²` among those with `df ≤ n / 2`. Otherwise it is 1.
    pub dispersion: f64,
    /// AIC at each alpha.
    pub aic: Vec<f64>,
    /// BIC at each alpha.
    pub bic: Vec<f64>,
    /// Where in the path AIC is least.
    pub best_aic: usize,
    /// Where in the path BIC is least.
    pub best_bic: usize,
}

impl Regression<'_> {
    /// AIC and BIC on this regression's `path`, on which at most 4,096 columns may be non-zero.
    ///
    /// Each alpha costs a factorisation that is cubic in its non-zero columns.
    pub fn criteria(&self, path: &ModelPath) -> Result<Criteria, ModelError> {
        let problem = Problem::new(self)?;
        path.check(self)?;
        let measure = |training: &Training<'_>| Ok((training.n_counted, measure(training, path)?));
        let (n_rows, (deviances, degrees_of_freedom)) =
            Sample::new(&problem, Plan::One)?.train(None, measure)?;

        let per_row = if problem.kind() == FamilyKind::Classes { 1 } else { self.n_responses };
        let n = (n_rows * per_row) as f64;
        let dispersion = if matches!(problem.kind(), FamilyKind::LeastSquares | FamilyKind::Robust)
        {
            let fits =
                deviances.iter().zip(&degrees_of_freedom).filter(|fit| *fit.1 <= n / 2.0 + 1e-6);
            let estimates = fits.map(|(deviance, df)| (deviance / (n - df), n - df));
            let best = estimates.min_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
            let none =
                "the dispersion needs an alpha whose degrees of freedom are at most half the rows";
            best.ok_or(ModelError::Unsuitable(none))?.0
        } else {
            1.0
        };
        let [aic, bic] = [2.0, n.ln()].map(|price| {
            let fits = deviances.iter().zip(&degrees_of_freedom);
            fits.map(|(deviance, df)| deviance / dispersion.max(f64::MIN_POSITIVE) + price * df)
                .collect::<Vec<f64>>()
        });
        let least = |values: &[f64]| {
            (0..values.len()).min_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap_or(0)
        };
        Ok(Criteria {
            degrees_of_freedom,
            dispersion,
            best_aic: least(&aic),
            best_bic: least(&bic),
            aic,
            bic,
        })
    }
}

/// The deviance and the degrees of freedom at each alpha.
fn measure(training: &Training<'_>, path: &ModelPath) -> Result<(Vec<f64>, Vec<f64>), ModelError> {
    let (problem, width) = (training.problem, training.loss.n_features());
    let n_features = problem.about.blocks.n_features();
    // A column of ones counts also where its coefficient happens to be zero.
    let counted = |scaled: &[SparseVector]| {
        let indices = scaled.iter().flat_map(SparseVector::indices).copied();
        let columns: std::collections::BTreeSet<usize> = indices.chain(n_features..width).collect();
        Vec::from_iter(columns)
    };
    let scaled = |model: &Model| training.scaled(&model.coefficients, &model.baselines);
    let scaled: Vec<SparseVector> = path.iter().map(scaled).collect();
    let all = counted(&scaled);
    if all.len() > MAX_COLUMNS {
        return Err(ModelError::value(
            "the number of columns on the path",
            all.len(),
            format!("at most {MAX_COLUMNS}"),
        ));
    }
    let is_centred_only = problem.fits_intercept() && width == n_features;
    let (mut at, mut constant) = (Evaluation::default(), None);
    let fits = path.iter().zip(&scaled).map(|(model, theta)| {
        let columns = counted(std::slice::from_ref(theta));
        let pick = |hessian: &[f64], among: &[usize]| {
            let places: Vec<usize> =
                columns.iter().map(|j| among.partition_point(|other| other < j)).collect();
            Mat::from_fn(places.len(), places.len(), |a, b| {
                hessian[places[a] + places[b] * among.len()]
            })
        };
        let (value, hessian) = match &training.loss {
            Loss::InPasses { loss, .. } => {
                let at = loss.expand(&theta.to_vec(), Detail::Hessian)?;
                (at.value, pick(&at.hessian, &Vec::from_iter(0..width)))
            }
            Loss::AtHand(loss) => {
                loss.evaluate(1, theta.indices(), theta.values(), &mut at)?;
                let hessian = match loss.curvature_at(&at, 0) {
                    Some(local) => pick(&local.true_block(&columns, &columns), &columns),
                    None => pick(
                        constant.get_or_insert_with(|| loss.curvature().block(&all, &all)),
                        &all,
                    ),
                };
                (at.values[0], hessian)
            }
        };
        let penalty = at_strength(training.penalty(), model.alpha());
        let trace = trace(hessian, penalty_hessian(penalty.as_ref(), theta, &columns))?;
        Ok((
            2.0 * value * training.n_counted as f64,
            trace + f64::from(is_centred_only) * problem.about.n_responses as f64,
        ))
    });
    fits.collect()
}

fn penalty_hessian(
    penalty: &dyn BlockPenalty,
    theta: &SparseVector,
    columns: &[usize],
) -> Mat<f64> {
    let mut hessian = Mat::zeros(columns.len(), columns.len());
    for k in theta.active_groups(penalty.groups()) {
        let group = penalty.groups().group(k);
        let block = theta.gather(group);
        let length = norm(&block);
        let Some(slope) = penalty.radial_slope(k, length) else { continue };
        let placed = || {
            group
                .iter()
                .zip(&block)
                .filter_map(|(j, b)| Some((columns.binary_search(j).ok()?, b / length)))
        };
        for (a, u) in placed() {
            for (b, v) in placed() {
                hessian[(a, b)] = slope.first / length * (f64::from(a == b) - u * v)
                    + slope.second.max(0.0) * u * v;
            }
        }
    }
    hessian
}

/// `tr (H + P)⁻¹ H`, where redundant directions count for nothing.
fn trace(mut hessian: Mat<f64>, mut sum: Mat<f64>) -> Result<f64, ModelError> {
    let len = hessian.nrows();
    let units: Vec<f64> = (0..len).map(|j| unit(hessian[(j, j)])).collect();
    for (i, j) in (0..len).flat_map(|j| (0..len).map(move |i| (i, j))) {
        hessian[(i, j)] *= units[i] * units[j];
        sum[(i, j)] = hessian[(i, j)] + sum[(i, j)] * units[i] * units[j];
    }
    (0..len).for_each(|j| sum[(j, j)] += REDUNDANT * sum[(j, j)].max(1.0));
    solve_definite(sum, hessian.as_mut())
        .ok_or(ModelError::Unsuitable("the Hessian could not be factorised"))?;
    Ok(hessian.diagonal().column_vector().iter().sum())
}
