//! All of a regression but its rows: the [`FitSpec`], and what is not plain data.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use prox_core::{Family, Target};
use prox_losses::Gaussian;

use crate::error::{ModelError, Result, require};
use crate::model::genotypes::GenotypeRun;
use crate::penalty::ModelPenalty;
use crate::runtime::progress::Observer;
use crate::spec::fit_spec::FitSpec;

#[derive(Clone)]
pub struct Settings<'a> {
    pub spec: FitSpec,
    pub outcome: Outcome,
    pub inputs: Inputs,
    /// In place of the spec's shape of penalty.
    pub custom_penalty: Option<Arc<dyn ModelPenalty + 'a>>,
    pub hooks: Hooks<'a>,
}

#[derive(Clone)]
pub struct Outcome {
    pub family: Arc<dyn Family>,
    pub n_responses: usize,
    pub classes: Option<Vec<String>>,
}

/// The caller's columns, or a frame's variables.
#[derive(Clone)]
pub struct Inputs {
    pub n_cols: usize,
    pub names: Option<Vec<String>>,
    /// The columns that are genotypes.
    pub genotypes: Arc<[GenotypeRun]>,
}

#[derive(Clone, Default)]
pub struct Hooks<'a> {
    pub observer: Option<Arc<Observer<'a>>>,
    /// Where the error of a fit without a certificate goes, if its best result is to be kept.
    pub warn: Option<Arc<dyn Fn(ModelError) + Send + Sync + 'a>>,
}

impl Deref for Settings<'_> {
    type Target = FitSpec;

    fn deref(&self) -> &FitSpec {
        &self.spec
    }
}

impl DerefMut for Settings<'_> {
    fn deref_mut(&mut self) -> &mut FitSpec {
        &mut self.spec
    }
}

impl Settings<'_> {
    pub fn new(n_cols: usize) -> Self {
        Self {
            spec: FitSpec::default(),
            outcome: Outcome { family: Arc::new(Gaussian), n_responses: 1, classes: None },
            inputs: Inputs { n_cols, names: None, genotypes: Arc::default() },
            custom_penalty: None,
            hooks: Hooks::default(),
        }
    }

    pub fn model_penalty(&self) -> &dyn ModelPenalty {
        self.custom_penalty.as_deref().unwrap_or(&self.spec.penalty.shape)
    }

    /// Checks the ranges, and that the classes suit the family.
    pub fn check(&self) -> Result<()> {
        self.spec.check()?;
        let Outcome { family, n_responses, classes } = &self.outcome;
        let n_classes = match (family.facts().target, *n_responses) {
            (Target::Binary, 1) => Some(2),
            (Target::Classes, count) => Some(count),
            _ => None,
        };
        let rule = "class weights need a family for classes";
        require(self.class_weight.is_none() || n_classes.is_some(), rule)?;
        let is_suited = classes.as_ref().is_none_or(|names| Some(names.len()) == n_classes);
        require(is_suited, "a classifier needs a family for as many classes as it has")
    }
}
