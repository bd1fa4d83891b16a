//! Describes a call by its [`Feature`]s, and looks them up in the table of refusals.
//!
//! Most follow from the settings alone, and the rest from the kinds of the variables. So the table is consulted
//! before any fit starts.

use prox_core::{Family, Target};

use crate::error::{ModelError, Result};
use crate::penalty::Structure;
use crate::refusals::{Feature, REFUSALS, Refusal};
use crate::settings::Settings;
use crate::spec::folds::Folds;
use crate::spec::score::Score;
use crate::spec::standardize::Standardize;

/// What a call does with its problem.
#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Fit,
    CrossValidation,
    Criteria,
    Refit { ridge: f64 },
    StabilitySelection,
    SelectionFrequencies,
    PivotalAlpha,
}

/// A set of [`Feature`]s.
#[derive(Clone, Default)]
pub struct Features(Vec<Feature>);

impl Features {
    /// Those that do not depend on the variables. `source` says where the rows are.
    pub fn of(settings: &Settings<'_>, source: &[Feature], task: Task) -> Self {
        let (penalty, validation) = (settings.model_penalty().properties(), &settings.validation);
        let is_validated = task == Task::CrossValidation;
        let mut features = Self(source.to_vec());
        features.add_family(&*settings.outcome.family);
        features.add([
            (Feature::Slope, penalty.structure == Structure::Sorted),
            (Feature::GeneralizedLasso, penalty.structure == Structure::Differences),
            (Feature::CustomPenalty, settings.custom_penalty.is_some()),
            (Feature::PenaltyWithOwnGroups, penalty.own_groups.is_some()),
            (Feature::Positive, settings.penalty.is_positive),
            (Feature::GroupWeights, settings.grouping.weights.is_some()),
            (Feature::OrthonormalGroups, settings.standardize == Standardize::Orthonormal),
            (Feature::EncodedTerms, settings.terms.needs_frame()),
            (Feature::Adaptive, settings.adaptive),
            (Feature::Relaxed, settings.relax < 1.0),
            (Feature::Auc, is_validated && validation.score == Score::Auc),
            (Feature::OtherThanSquaredError, is_validated && !validation.score.is_squared()),
            (Feature::ListedFolds, is_validated && !matches!(validation.folds, Folds::Random(_))),
            (Feature::Criteria, task == Task::Criteria),
            (Feature::Refit, matches!(task, Task::Refit { .. })),
            (Feature::RidgeRefit, matches!(task, Task::Refit { ridge } if ridge > 0.0)),
            (Feature::HalfSamples, task == Task::StabilitySelection),
            (Feature::HalfSamples, task == Task::SelectionFrequencies),
            (Feature::SelectionFrequencies, task == Task::SelectionFrequencies),
            (Feature::PivotalAlpha, task == Task::PivotalAlpha),
        ]);
        features
    }

    fn add_family(&mut self, family: &dyn Family) {
        let (facts, is_nonsmooth) = (family.facts(), family.nonsmooth().is_some());
        self.add([
            (Feature::CoupledRows, facts.couples_rows && facts.target != Target::Classes),
            (Feature::NonSmoothLoss, is_nonsmooth),
            (Feature::QuantileLoss, is_nonsmooth && !facts.is_residual_norm()),
            (Feature::OtherThanLeastSquares, !facts.is_quadratic() && !facts.is_residual_norm()),
        ]);
    }

    /// Adds each feature that applies.
    pub fn add(&mut self, features: impl IntoIterator<Item = (Feature, bool)>) {
        self.0.extend(
            features.into_iter().filter_map(|(feature, applies)| applies.then_some(feature)),
        );
    }

    pub fn check(&self) -> Result<()> {
        let applies = |refusal: &&Refusal| refusal.features.iter().all(|one| self.0.contains(one));
        REFUSALS
            .iter()
            .find(applies)
            .map_or(Ok(()), |refusal| Err(ModelError::Unsupported(refusal)))
    }
}
