use std::sync::{Arc, OnceLock};

use prox_core::{BlockPenalty, Facts, Family, GroupNormL2, Groups, Target, at_strength};
use prox_design::DesignRef;

use super::constraints::Constraint;
use super::grouped::layout_of_columns;
use super::null_model::endless_sides;
use super::whole::WholePenalty;
use crate::data::residuals::Outline;
use crate::data::views::owned;
use crate::error::{ModelError, Result, require};
use crate::model::encoding::Encoding;
use crate::model::metadata::{Metadata, blocks};
use crate::runtime::progress::Progress;
use crate::runtime::stoppable::Stoppable;
use crate::spec::penalty::PenaltyShape;
use crate::spec::settings::{PenaltySource, Settings};
use crate::spec::standardize::Standardize;
use crate::spec::terms::Terms;
use crate::terms::layout::Layout;

/// Settings that have been checked.
#[derive(Clone)]
pub struct Problem<'p> {
    pub settings: &'p Settings<'p>,
    pub metadata: Arc<Metadata>,
    pub layout: Arc<Layout>,
    /// The layout's penalised groups, as groups of coefficients.
    pub blocks: Groups,
    /// All rows of a frame, once they have been encoded.
    pub encoded: Arc<OnceLock<DesignRef<'static>>>,
    /// `y` and the offsets, if rows of weight 0 needed other values there.
    pub stand_ins: Arc<[OnceLock<Vec<f64>>; 2]>,
    /// The settings' own, or that at the residuals' `scale`.
    pub family: Arc<dyn Family>,
    pub scale: Option<f64>,
    /// Of `y` less the offsets on one set of training rows, if the family is robust.
    pub null_residuals: Option<Outline>,
    /// [That](super::sample::Sample::n_observations) of one set of training rows, once a trainer has set it.
    pub n_observations: f64,
    pub progress: Arc<Progress<'p>>,
    /// What each penalised group's weight is multiplied by, once an adaptive fit has learned that.
    pub factors: Option<Arc<[f64]>>,
    /// The penalty, if it is no sum over groups.
    pub whole: Option<Arc<WholePenalty>>,
    /// The groups that are not to be scaled by default, ascending.
    constrained: Vec<usize>,
}

impl<'p> Problem<'p> {
    pub fn new(settings: &'p Settings<'p>, has_offsets: bool) -> Result<Self> {
        settings.check()?;
        require(settings.terms == Terms::default(), "terms need a frame, and X is a matrix")?;
        let (layout, names) = layout_of_columns(settings)?;
        Self::of(settings, has_offsets, layout, names, None)
    }

    /// The problem on the columns of an `encoding`.
    pub fn of_frame(
        settings: &'p Settings<'p>,
        has_offsets: bool,
        encoding: Encoding,
    ) -> Result<Self> {
        let Settings { grouping, inputs, terms, .. } = settings;
        settings.check()?;
        let has_groups =
            grouping.groups.is_some() || grouping.names.is_some() || inputs.names.is_some();
        let rule = "a frame's terms are its groups: set no others, and use penalty_from for a penalty of your own";
        require(!has_groups && settings.given_penalty().is_none(), rule)?;
        let rule = "orthonormal groups would mix an interaction with its main effects";
        require(inputs.standardize != Standardize::Orthonormal || encoding.pairs.is_empty(), rule)?;
        let layout = Layout::of_terms(&encoding, terms, grouping.weights.as_deref())?;
        Self::of(settings, has_offsets, layout, Some(encoding.names()), Some(encoding))
    }

    fn of(
        settings: &'p Settings<'p>,
        has_offsets: bool,
        layout: Layout,
        group_names: Option<Vec<String>>,
        encoding: Option<Encoding>,
    ) -> Result<Self> {
        let (count, groups) = (settings.outcome.n_responses, layout.terms.clone());
        let metadata = Metadata {
            family_parameters: settings.outcome.family.parameters(),
            n_inputs: encoding.as_ref().map_or(settings.inputs.n_cols, Encoding::n_cols),
            sources: layout.sources.clone(),
            n_responses: count,
            blocks: blocks(&groups, count)?,
            family_name: settings.outcome.family.name().to_owned(),
            family: Some(settings.outcome.family.clone()),
            groups,
            group_names,
            column_names: settings.inputs.names.clone(),
            classes: settings.outcome.classes.clone(),
            genotypes: settings.inputs.genotypes.clone(),
            has_offsets,
            steps: settings.steps,
            encoding: encoding.map(Arc::new),
            #[cfg(feature = "serde")]
            labels: None,
        };
        let mut problem = Self {
            settings,
            blocks: if layout.units.is_some() {
                blocks(&layout.penalised, count)?
            } else {
                metadata.blocks.clone()
            },
            metadata: Arc::new(metadata),
            layout: Arc::new(layout),
            encoded: Arc::default(),
            stand_ins: Arc::default(),
            family: settings.outcome.family.clone(),
            scale: None,
            null_residuals: None,
            n_observations: f64::NAN,
            progress: Arc::new(Progress::new(settings.hooks.observer.as_deref().map(|it| it as _))),
            factors: None,
            whole: None,
            constrained: Vec::new(),
        };
        problem.examine_penalty()?;
        Ok(problem)
    }

    /// The same, with a family that follows the scale of the residuals set to this one.
    pub fn at_scale(&self, scale: f64) -> Self {
        let family =
            self.settings.outcome.family.at_scale(scale).map_or(self.family.clone(), Arc::from);
        let metadata = Metadata {
            family_parameters: family.parameters(),
            family: Some(family.clone()),
            ..Metadata::clone(&self.metadata)
        };
        Self { metadata: Arc::new(metadata), family, scale: Some(scale), ..self.clone() }
    }

    /// The same columns on the same scales, under `settings` with another penalty.
    pub fn under(&self, settings: &'p Settings<'p>) -> Self {
        Self { settings, whole: None, ..self.clone() }
    }

    /// Whether the penalty is least where some coefficients are not zero, and so does not select groups.
    pub fn is_generalized(&self) -> bool {
        matches!(self.whole.as_deref(), Some(WholePenalty::Generalized(_)))
    }

    /// A frame's encoded columns, whose passes can be stopped if it has interactions.
    pub fn stoppable<'x>(&'x self, x: DesignRef<'x>) -> DesignRef<'x> {
        if self.layout.pairs.is_empty() {
            x
        } else {
            owned(Stoppable { x, progress: &self.progress })
        }
    }

    pub fn keeps_units(&self, k: usize) -> bool {
        self.constrained.binary_search(&k).is_ok()
    }

    pub fn facts(&self) -> Facts {
        self.settings.outcome.family.facts()
    }

    /// Refuses a response that leaves nothing to fit. A class counts even if it has no weight.
    pub fn check_variety(&self, y: &[f64], weights: &[f64]) -> Result<()> {
        let (family, classes) = (self.family.as_ref(), &self.settings.outcome.classes);
        let one_class = |class: usize| ModelError::OneClass {
            class: classes.as_ref().map_or(class.to_string(), |names| names[class].clone()),
        };
        let unweighted = || endless_sides(family, y, &vec![1.0; weights.len()]);
        let refusal = match self.facts().target {
            Target::Binary => unweighted()
                .iter()
                .find(|&&side| side != 0.0)
                .map(|&side| one_class((side > 0.0).into())),
            Target::Classes => unweighted().iter().position(|&side| side > 0.0).map(one_class),
            _ => self.endless_sides(y, weights).iter().position(|&side| side != 0.0).map(|k| {
                let first = weights.iter().position(|&weight| weight > 0.0).unwrap_or(0);
                ModelError::OneValue { value: y[k * weights.len() + first] + 0.0 }
            }),
        };
        refusal.map_or(Ok(()), Err)
    }

    /// As [`endless_sides`], but zeros if there is no intercept.
    pub fn endless_sides(&self, y: &[f64], weights: &[f64]) -> Vec<f64> {
        let sides = endless_sides(self.family.as_ref(), y, weights);
        sides.into_iter().map(|side| side * f64::from(self.fits_intercept())).collect()
    }

    /// Whether there is an intercept to fit, or one that does not matter and allows centring.
    pub fn is_centred(&self) -> bool {
        self.settings.inputs.has_intercept || !self.facts().has_intercept()
    }

    pub fn fits_intercept(&self) -> bool {
        self.settings.inputs.has_intercept && self.facts().has_intercept()
    }

    /// The weight of each penalised group, which by default is the root of its dimension.
    pub fn group_weights(&self, dimensions: impl Iterator<Item = usize>) -> Vec<f64> {
        let weight = |(k, size): (usize, usize)| {
            let weight = self.layout.weights[k].unwrap_or((size.max(1) as f64).sqrt());
            self.factors.as_ref().filter(|_| weight > 0.0).map_or(weight, |all| weight * all[k])
        };
        dimensions.enumerate().map(weight).collect()
    }

    /// The penalty that is made from the group lasso with these weights.
    pub fn own_penalty(&self, weights: &[f64]) -> Result<Box<dyn BlockPenalty>> {
        let group_lasso = GroupNormL2::new(1.0, self.blocks.clone())?.with_weights(weights)?;
        match &self.settings.penalty {
            PenaltySource::Builtin(spec) => {
                spec.make(group_lasso, self.metadata.n_responses).map_err(ModelError::Penalty)
            }
            PenaltySource::Made(make) => make(group_lasso).map_err(ModelError::Penalty),
            _ => Ok(Box::new(group_lasso)),
        }
    }

    fn examine_penalty(&mut self) -> Result<()> {
        let (settings, groups) = (self.settings, &self.layout.penalised);
        if matches!(settings.penalty, PenaltySource::GroupLasso) {
            return Ok(());
        } else if let PenaltySource::Whole(spec) = &settings.penalty {
            self.whole = Some(Arc::new(WholePenalty::new(spec, settings, &self.layout)?));
            // Differences of coefficients mean something only in the caller's units.
            self.constrained.extend(
                (0..groups.len())
                    .filter(|_| matches!(spec.shape, PenaltyShape::Generalized { .. })),
            );
            return Ok(());
        }
        let own = self.own_penalty(&self.group_weights(groups.iter().map(<[usize]>::len)))?;
        let [bare, unit] =
            [0.0, 1.0].map(|at| at_strength(settings.given_penalty().unwrap_or(&*own), at));
        let rule = "a concave penalty already spares large groups, so it cannot be relaxed";
        require(settings.steps.relaxation == 1.0 || unit.concavity() == 0.0, rule)?;
        let can_turn = |k: usize| groups.group(k).len() == 1 || unit.radial_slope(k, 0.0).is_some();
        let has_two_weights =
            settings.given_penalty().is_some() && settings.grouping.weights.is_some();
        let rule =
            "a penalty brings its own groups and group_weights: set no others, or use penalty_from";
        require(*unit.groups() == self.blocks && !has_two_weights, rule)?;
        let rule = "orthonormal groups are rotated, so the penalty must be a function of each group's norm alone";
        let standardize = settings.inputs.standardize;
        require(standardize != Standardize::Orthonormal || (0..groups.len()).all(can_turn), rule)?;
        let rule = "an interaction brings its main effects only under a penalty on each group's norm: leave out the interactions, or use the group lasso, its elastic net, MCP or SCAD, without positive";
        require(self.layout.pairs.iter().all(|&k| can_turn(k)), rule)?;
        let is_free = |&k: &usize| Constraint::of(&*bare, k) == Constraint::None;
        let rule = "positive coefficients do not make a curve rise: fit without positive, or without curves";
        require(self.layout.curves.iter().all(is_free), rule)?;
        if standardize == Standardize::Auto {
            let has_units = |&k: &usize| Constraint::of(&*bare, k) == Constraint::Other;
            self.constrained = (0..groups.len()).filter(has_units).collect();
        }
        Ok(())
    }
}
