use std::sync::Arc;

use prox_core::{BlockPenalty, Family, GroupNormL2, PenaltyError, Target};
use prox_losses::Gaussian;

use super::class_weights::ClassWeights;
use super::grid::AlphaGrid;
use super::grouping::{Grouping, Ungrouped};
use super::limits::Limits;
use super::penalty::PenaltySpec;
use super::standardize::Standardize;
use super::terms::Terms;
use super::validation::Validation;
use crate::error::{ModelError, Result, check_value, require};
use crate::model::genotypes::GenotypeRun;
use crate::model::steps::Steps;
use crate::runtime::progress::Observer;

/// All of a regression but its rows.
#[derive(Clone)]
pub struct Settings<'a> {
    pub outcome: Outcome,
    pub class_weights: Option<ClassWeights>,
    pub inputs: Inputs,
    pub grouping: Grouping,
    pub ungrouped: Ungrouped,
    pub terms: Terms,
    pub penalty: PenaltySource<'a>,
    pub steps: Steps,
    pub grid: AlphaGrid,
    pub limits: Limits,
    pub validation: Validation,
    pub hooks: Hooks<'a>,
}

#[derive(Clone)]
pub struct Outcome {
    pub family: Arc<dyn Family>,
    pub n_responses: usize,
    pub classes: Option<Vec<String>>,
}

/// The caller's columns, and how they enter the predictor.
#[derive(Clone)]
pub struct Inputs {
    pub n_cols: usize,
    pub names: Option<Vec<String>>,
    pub has_intercept: bool,
    pub standardize: Standardize,
    /// The columns that are genotypes.
    pub genotypes: Arc<[GenotypeRun]>,
}

type MakePenalty<'a> =
    dyn Fn(GroupNormL2) -> Result<Box<dyn BlockPenalty>, PenaltyError> + Send + Sync + 'a;

#[derive(Clone)]
pub enum PenaltySource<'a> {
    GroupLasso,
    Builtin(PenaltySpec),
    /// With its own groups and weights.
    Given(&'a dyn BlockPenalty),
    /// For each fit, from the group lasso that it replaces.
    Made(Arc<MakePenalty<'a>>),
    /// On the whole vector, with a solver of its own.
    Whole(PenaltySpec),
}

#[derive(Clone, Default)]
pub struct Hooks<'a> {
    pub observer: Option<Arc<Observer<'a>>>,
    /// Where the error of a fit without a certificate goes, if its best result is to be kept.
    pub warn: Option<Arc<dyn Fn(ModelError) + Send + Sync + 'a>>,
}

impl Settings<'_> {
    pub fn new(n_cols: usize) -> Self {
        Self {
            outcome: Outcome { family: Arc::new(Gaussian), n_responses: 1, classes: None },
            class_weights: None,
            inputs: Inputs {
                n_cols,
                names: None,
                has_intercept: true,
                standardize: Standardize::Auto,
                genotypes: Arc::default(),
            },
            grouping: Grouping::default(),
            ungrouped: Ungrouped::default(),
            terms: Terms::default(),
            penalty: PenaltySource::GroupLasso,
            steps: Steps::ONE,
            grid: AlphaGrid::default(),
            limits: Limits::default(),
            validation: Validation::default(),
            hooks: Hooks::default(),
        }
    }

    pub fn given_penalty(&self) -> Option<&dyn BlockPenalty> {
        if let PenaltySource::Given(penalty) = self.penalty { Some(penalty) } else { None }
    }

    /// Checks all that does not depend on the groups.
    pub fn check(&self) -> Result<()> {
        self.limits.check()?;
        self.grid.check()?;
        let allowed = "above 0 and at most 1; for no penalty at all, refit the model";
        check_value(self.steps.is_in_range(), "relax", self.steps.relaxation, allowed)?;
        let rule = "an adaptive or relaxed fit changes the groups' weights, so use penalty_from for a penalty of your own";
        require(self.steps == Steps::ONE || self.given_penalty().is_none(), rule)?;
        let Outcome { family, n_responses, classes } = &self.outcome;
        let n_classes = match (family.facts().target, *n_responses) {
            (Target::Binary, 1) => Some(2),
            (Target::Classes, count) => Some(count),
            _ => None,
        };
        let rule = "class weights need a family for classes";
        require(self.class_weights.is_none() || n_classes.is_some(), rule)?;
        let is_suited = classes.as_ref().is_none_or(|names| Some(names.len()) == n_classes);
        require(is_suited, "a classifier needs a family for as many classes as it has")
    }
}
