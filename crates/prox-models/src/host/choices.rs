//! The choices that an estimator makes for its user, so that all languages make the same.

use prox_core::at_strength;

use crate::error::Result;
use crate::model::fitted::Model;
use crate::plan::{Features, Task};
use crate::refusals::Feature;
use crate::regression::Regression;
use crate::selection::comparison::{Comparison, check_candidate_count};
use crate::settings::Settings;
use crate::spec::fit_spec::FitSpec;
use crate::spec::penalty::PenaltyShape;

/// The alpha of an estimator that is given none, as in scikit-learn's `Lasso`.
const DEFAULT_ALPHA: f64 = 1.0;

/// One setting that [`Regression::tune`] has tried.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Candidate {
    /// If the penalty has one.
    pub l1_ratio: Option<f64>,
    /// As in [`Regression::relax`].
    pub relax: f64,
}

impl FitSpec {
    /// Refuses what no cluster can fit or score. A host asks this before it reads any rows to find their classes.
    pub fn check_on_cluster(&self) -> Result<()> {
        let mut settings = Settings { spec: self.clone(), ..Settings::new(0) };
        if let Some(family) = &self.family {
            settings.outcome.family = family.build()?;
        }
        Features::of(&settings, &[Feature::Cluster], Task::CrossValidation).check()
    }
}

impl Regression<'_> {
    /// The model at `alpha`, which by default is 1, or the pivotal alpha under the square-root loss.
    ///
    /// It starts from the `previous` coefficients only where that cannot change the result. A concave penalty could
    /// stay at another stationary point, and other rows may give a frame other columns.
    pub fn fit_again(&self, alpha: Option<f64>, previous: Option<&[f64]>) -> Result<Model> {
        let alpha = match alpha {
            Some(alpha) => alpha,
            None if self.settings.outcome.family.facts().is_residual_norm() => {
                self.pivotal_alpha()?
            }
            None => DEFAULT_ALPHA,
        };
        let Some(start) = previous else { return self.fit(alpha) };
        let problem = self.data.problem(&self.settings, Task::Fit)?;
        let is_convex = at_strength(problem.penalty(&problem.default_weights())?.as_block(), 1.0)
            .concavity()
            == 0.0;
        if is_convex && problem.metadata.encoding.is_none() {
            self.fit_from(start, alpha)
        } else {
            self.fit(alpha)
        }
    }

    /// Cross-validates each of the `l1_ratios` with each of the `relaxations`. An empty list keeps the setting as it is.
    pub fn tune(
        &self,
        l1_ratios: &[f64],
        relaxations: &[f64],
    ) -> Result<(Vec<Candidate>, Comparison)> {
        let own_ratio = l1_ratio_of(&mut self.settings.penalty.shape.clone()).copied();
        let l1_ratios = if l1_ratios.is_empty() {
            vec![own_ratio]
        } else {
            l1_ratios.iter().copied().map(Some).collect()
        };
        let relaxations = if relaxations.is_empty() { &[self.settings.relax] } else { relaxations };
        check_candidate_count(l1_ratios.len().saturating_mul(relaxations.len()))?;
        let mut candidates = Vec::new();
        for l1_ratio in l1_ratios {
            candidates.extend(relaxations.iter().map(|&relax| Candidate { l1_ratio, relax }));
        }
        let comparison = self.compare(&candidates, |mut regression, candidate| {
            if let Some((own, chosen)) =
                l1_ratio_of(&mut regression.settings.penalty.shape).zip(candidate.l1_ratio)
            {
                *own = chosen;
            }
            regression.relax(candidate.relax)
        })?;
        Ok((candidates, comparison))
    }
}

fn l1_ratio_of(shape: &mut PenaltyShape) -> Option<&mut f64> {
    match shape {
        PenaltyShape::Sparse { l1_ratio, .. } | PenaltyShape::ElasticNet { l1_ratio } => {
            Some(l1_ratio)
        }
        _ => None,
    }
}
