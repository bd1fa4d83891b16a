use prox_core::{Facts, Family, Rows, Target};

/// What cross-validation measures on held-out rows, as a weighted mean. Responses add up.
///
/// ```
/// # use prox_design::faer::Mat;
/// # use prox_models::{Regression, Score};
/// let x = Mat::from_fn(40, 1, |i, _| i as f64);
/// let is_late: Vec<bool> = (0..40).map(|i| i >= 20).collect();
/// let cv = Regression::classifier(&x, &is_late)?.score(Score::Auc).cross_validate()?;
/// assert_eq!(cv.scores[cv.best.index], 1.0);
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Score {
    /// The family's deviance, `2ℓ(y, η)`. For least squares it is the squared error. For Cox it is
    /// what the held-out rows add to the training rows' deviance.
    Deviance,
    /// `(y − μ)²`, on the response's scale.
    SquaredError,
    /// `|y − μ|`, on the response's scale.
    AbsoluteError,
    /// The fraction of rows whose likelier class is wrong.
    Misclassification,
    /// The area under the ROC curve, where higher is better. It is averaged over the folds that
    /// hold both classes, since predictions from different fits are not comparable.
    Auc,
    /// Harrell's [concordance](prox_core::Survival::concordance) within strata, where higher is better.
    /// It is averaged over the folds that hold a pair to compare.
    Concordance,
}

impl Score {
    pub(crate) fn suits(self, target: Target, n_responses: usize) -> bool {
        match self {
            Self::Deviance => true,
            Self::Concordance => target == Target::Survival,
            Self::SquaredError | Self::AbsoluteError => target != Target::Survival,
            Self::Misclassification if target == Target::Classes => true,
            Self::Misclassification | Self::Auc => target == Target::Binary && n_responses == 1,
        }
    }

    /// Whether it is the squared error, for least squares.
    pub(crate) fn is_squared(self) -> bool {
        matches!(self, Self::Deviance | Self::SquaredError)
    }

    /// Whether it is the square-root loss's deviance, which is a function of the mean squared error.
    pub(crate) fn is_root(self, facts: Facts) -> bool {
        facts.is_residual_norm() && self == Self::Deviance
    }

    /// Gives weight 0 to the held-out rows that cannot tell a fold's alphas apart. The fold's training rows send
    /// some intercepts to infinity, on these `sides`.
    pub(crate) fn drop_unscorable(
        self,
        family: &dyn Family,
        sides: &[f64],
        y: &[f64],
        weights: &mut [f64],
    ) {
        if !sides.contains(&0.0) {
            // The intercept alone fits the training rows, so every alpha has the same model.
            weights.fill(0.0);
        } else if self == Self::Deviance {
            // A class that the fold has not seen has an infinite deviance at every alpha.
            for (y, &side) in y.chunks(weights.len()).zip(sides).filter(|each| *each.1 != 0.0) {
                let unseen =
                    weights.iter_mut().zip(y).filter(|row| family.recession_sign(*row.1) != side);
                unseen.for_each(|(weight, _)| *weight = 0.0);
            }
        }
    }

    /// The weighted sum over the rows, for a score that is one: any but AUC and concordance.
    pub(crate) fn total(
        self,
        family: &dyn Family,
        y: &[f64],
        weights: &[f64],
        links: &[f64],
    ) -> f64 {
        if self == Self::Deviance {
            return deviance(family, y, weights, links);
        }
        let (n_rows, mut means) = (weights.len(), links.to_vec());
        family.means(&mut means);
        let residuals = |i: usize| (i..y.len()).step_by(n_rows).map(|t| y[t] - means[t]);
        let error = |i: usize| match self {
            Self::SquaredError => residuals(i).map(|r| r * r).sum(),
            Self::AbsoluteError => residuals(i).map(f64::abs).sum(),
            _ if y.len() > n_rows => 1.0 - y[i + n_rows * likeliest(&means, n_rows, i)],
            _ if means[i] > 0.5 => 1.0 - y[i],
            _ => y[i],
        };
        (0..n_rows).filter(|&i| weights[i] > 0.0).map(|i| weights[i] * error(i)).sum()
    }

    /// The score with the sign that makes lower better.
    pub(crate) fn as_loss(self, score: f64) -> f64 {
        if matches!(self, Self::Auc | Self::Concordance) { -score } else { score }
    }
}

/// The weighted sum of deviances, for one weight per row and any number of responses.
pub fn deviance(family: &dyn Family, y: &[f64], weights: &[f64], links: &[f64]) -> f64 {
    let weights = weights.repeat(y.len() / weights.len());
    // A row that does not count must not overflow either.
    let links: Vec<f64> =
        links.iter().zip(&weights).map(|(&eta, &w)| if w > 0.0 { eta } else { 0.0 }).collect();
    let (mut gradient, mut curvature) = (links.clone(), links.clone());
    2.0 * family.evaluate(Rows { y, weights: &weights }, &links, &mut gradient, &mut curvature)
}

/// The square-root loss's mean deviance, from the mean `squared_error` summed over the responses.
pub fn root_deviance(squared_error: f64, n_responses: usize) -> f64 {
    2.0 * (n_responses as f64 * squared_error).sqrt()
}

/// The probability that a positive row outranks a negative one. A tie counts half.
pub fn auc(rows: Rows<'_>, eta: &[f64]) -> f64 {
    let mut order: Vec<usize> = (0..eta.len()).filter(|&i| rows.weights[i] > 0.0).collect();
    order.sort_by(|&a, &b| eta[a].total_cmp(&eta[b]));
    let (mut positives, mut negatives, mut pairs) = (0.0, 0.0, 0.0);
    for tied in order.chunk_by(|&a, &b| eta[a] == eta[b]) {
        let positive: f64 = tied.iter().map(|&i| rows.weights[i] * rows.y[i]).sum();
        let negative: f64 = tied.iter().map(|&i| rows.weights[i] * (1.0 - rows.y[i])).sum();
        pairs += positive * (negatives + negative / 2.0);
        (positives, negatives) = (positives + positive, negatives + negative);
    }
    pairs / (positives * negatives)
}

/// The first of the classes with the largest probability in row `i`.
pub fn likeliest(probabilities: &[f64], n_rows: usize, i: usize) -> usize {
    let column = probabilities[i..].iter().step_by(n_rows).enumerate();
    column.min_by(|a, b| b.1.total_cmp(a.1)).map_or(0, |class| class.0)
}
