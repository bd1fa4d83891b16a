use std::sync::{Arc, OnceLock};

use prox_core::{Constraint, Facts, Family, Groups, Target, at_strength, is_radial};
use prox_design::DesignRef;

use super::null_model::separation_signs;
use crate::data::residuals::Outline;
use crate::data::views::repeated;
use crate::error::{ModelError, Result};
use crate::model::encoding::{Coding, Encoding};
use crate::model::metadata::{Metadata, blocks};
use crate::penalty::{Blocks, Penalty, Role, Structure};
use crate::plan::Features;
use crate::refusals::Feature;
use crate::runtime::piecewise::Piecewise;
use crate::runtime::progress::Progress;
use crate::settings::Settings;
use crate::spec::standardize::Standardize;
use crate::terms::layout::{Layout, Part, PartKind};
use crate::terms::members::{Members, Variables};

/// Without this factor a bend would enter as easily as a line, and small tables would be bent by noise. On real
/// tables it leaves the mean score as it is, and removes a fifth of those that trail a plain lasso.
const CURVE_WEIGHT: f64 = 1.25;

/// Settings that have been checked, with the columns and groups that they make of the variables.
#[derive(Clone)]
pub struct Problem<'p> {
    pub settings: &'p Settings<'p>,
    pub members: Arc<Members>,
    pub metadata: Arc<Metadata>,
    pub layout: Arc<Layout>,
    /// The layout's penalised parts, as groups of coefficients.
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
    /// What each block's weight is multiplied by in the second step of a fit.
    pub factors: Option<Arc<[f64]>>,
    /// The blocks that are not to be scaled by default, ascending.
    pub unscaled: Vec<usize>,
}

impl<'p> Problem<'p> {
    /// On the columns of a matrix, or on those of a frame's `encoding`. The call has these `features` so far.
    pub fn new(
        settings: &'p Settings<'p>,
        mut features: Features,
        has_offsets: bool,
        encoding: Option<Encoding>,
    ) -> Result<Self> {
        let of_frame = encoding.as_ref().map(Encoding::variable_names);
        let names = of_frame.as_deref().or(settings.inputs.names.as_deref());
        let variables = Variables { count: settings.inputs.n_cols, names };
        let members =
            Members::new(settings, variables, settings.model_penalty().properties().own_groups)?;
        let mut problem = Self::laid_out(settings, members.into(), has_offsets, encoding)?;
        problem.add_features_of_terms(&mut features);
        features.check()?;
        if !problem.is_group_lasso() {
            let weights = problem.default_weights();
            settings.model_penalty().check(&problem.blocks_with(&weights))?;
            problem.add_features_of_penalty(&mut features, &problem.penalty(&weights)?);
            features.check()?;
        }
        problem.unscaled = problem.blocks_in_own_units()?;
        Ok(problem)
    }

    /// The same problem on the columns of another `encoding` of its terms.
    pub fn encoded_as(&self, encoding: Encoding) -> Result<Self> {
        let has_offsets = self.metadata.has_offsets;
        let problem =
            Self::laid_out(self.settings, self.members.clone(), has_offsets, Some(encoding))?;
        Ok(Self {
            progress: self.progress.clone(),
            unscaled: problem.blocks_in_own_units()?,
            ..problem
        })
    }

    fn laid_out(
        settings: &'p Settings<'p>,
        members: Arc<Members>,
        has_offsets: bool,
        encoding: Option<Encoding>,
    ) -> Result<Self> {
        let layout = Layout::new(&members, settings.grouping.may_overlap, encoding.as_ref())?;
        let (count, groups) = (settings.outcome.n_responses, layout.groups.clone());
        let metadata = Metadata {
            family_parameters: settings.outcome.family.parameters(),
            n_inputs: encoding.as_ref().map_or(settings.inputs.n_cols, Encoding::n_cols),
            sources: layout.sources.clone(),
            n_responses: count,
            blocks: blocks(&groups, count)?,
            family_name: settings.outcome.family.name().to_owned(),
            family: Some(settings.outcome.family.clone()),
            groups,
            group_names: members.names.clone(),
            column_names: settings.inputs.names.clone().filter(|_| encoding.is_none()),
            classes: settings.outcome.classes.clone(),
            genotypes: settings.inputs.genotypes.clone(),
            has_offsets,
            steps: settings.steps(),
            has_listed_groups: encoding.is_some() && settings.grouping.lists.is_some(),
            term_ends: encoding.as_ref().map(Encoding::term_ends).unwrap_or_default(),
            encoding: encoding.map(Arc::new),
            labels: None,
        };
        Ok(Self {
            settings,
            members,
            blocks: blocks(&layout.penalised, count)?,
            metadata: Arc::new(metadata),
            layout: Arc::new(layout),
            encoded: Arc::default(),
            stand_ins: Arc::default(),
            family: settings.outcome.family.clone(),
            scale: None,
            null_residuals: None,
            n_observations: f64::NAN,
            progress: Arc::new(Progress::new(
                settings.hooks.observer.as_deref().map(|own| own as _),
            )),
            factors: None,
            unscaled: Vec::new(),
        })
    }

    fn is_group_lasso(&self) -> bool {
        self.settings.custom_penalty.is_none() && self.settings.penalty == Default::default()
    }

    fn add_features_of_terms(&self, features: &mut Features) {
        let Layout { parts, penalised, .. } = &*self.layout;
        let is_factor = |encoding: &Encoding, place: usize| {
            let variable = encoding.variables.get(self.layout.variable(place));
            variable.is_some_and(|variable| matches!(variable.coding, Coding::Factor { .. }))
        };
        let has_factor = |encoding: &Arc<Encoding>| {
            let parts = parts.iter().zip(penalised.iter());
            let used = parts.filter(|(part, _)| part.weight != Some(0.0) && !part.is_left_out());
            used.flat_map(|(_, places)| places).any(|&place| is_factor(encoding, place))
        };
        features.add([
            (Feature::OverlappingGroups, self.members.has_overlap),
            (Feature::ZeroWeight, self.layout.parts.iter().any(|part| part.weight == Some(0.0))),
            (Feature::Curves, self.layout.has(PartKind::Curve)),
            (Feature::Interactions, self.layout.has(PartKind::Interaction)),
            (Feature::PenalisedFactors, self.metadata.encoding.as_ref().is_some_and(has_factor)),
        ]);
    }

    fn add_features_of_penalty(&self, features: &mut Features, penalty: &Penalty<'_>) {
        let unit = at_strength(penalty.as_block(), 1.0);
        let any = |holds: &dyn Fn(usize) -> bool| (0..unit.groups().len()).any(holds);
        let size = |k: usize| unit.groups().group(k).len();
        let is_non_radial = |k| size(k) > self.metadata.n_responses && !is_radial(&*unit, k);
        let has_no_dual =
            |k| !unit.is_unpenalised(k) && unit.block_conjugate(k, &vec![0.0; size(k)]).is_none();
        let is_constrained =
            |k| matches!(unit.properties(k).constraint, Constraint::Signs | Constraint::Bounds);
        let is_nonsmooth = self.family.nonsmooth().is_some();
        features.add([
            (Feature::ConcavePenalty, unit.concavity() > 0.0),
            (Feature::NonRadialPenalty, any(&is_non_radial)),
            (
                Feature::PenaltyWithoutDual,
                is_nonsmooth && penalty.separable().is_some() && any(&has_no_dual),
            ),
            (Feature::Constraints, self.settings.penalty.is_positive || any(&is_constrained)),
        ]);
    }

    /// Bounds, and differences between coefficients, mean something only in the caller's units.
    fn blocks_in_own_units(&self) -> Result<Vec<usize>> {
        let all = 0..self.blocks.len();
        if self.settings.standardize != Standardize::Auto {
            Ok(Vec::new())
        } else if self.structure() == Structure::Differences {
            Ok(all.collect())
        } else if self.settings.custom_penalty.is_some() {
            let penalty = self.penalty(&self.default_weights())?;
            let has_bounds =
                |&k: &usize| penalty.as_block().properties(k).constraint == Constraint::Bounds;
            Ok(all.filter(has_bounds).collect())
        } else {
            Ok(Vec::new())
        }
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
        Self { settings, ..self.clone() }
    }

    /// The same columns, each a group by itself, under the `settings` of a lasso.
    pub fn as_lasso(&self, settings: &'p Settings<'p>) -> Result<Self> {
        let layout = self.layout.as_lasso()?;
        let blocks = blocks(&layout.penalised, self.metadata.n_responses)?;
        Ok(Self { blocks, layout: layout.into(), unscaled: Vec::new(), ..self.under(settings) })
    }

    /// The columns of `x` at the layout's places, as a fit on `n_threads` reads them.
    pub fn columns<'x>(&'x self, x: DesignRef<'x>, n_threads: usize) -> Piecewise<'x> {
        let progress = self.layout.has(PartKind::Interaction).then_some(&*self.progress);
        Piecewise { x: repeated(x, self.metadata.sources.as_deref()), n_threads, progress }
    }

    pub fn keeps_units(&self, k: usize) -> bool {
        self.unscaled.binary_search(&k).is_ok()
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
        let unweighted = || separation_signs(family, y, &vec![1.0; weights.len()]);
        let refusal = match self.facts().target {
            Target::Binary => unweighted()
                .iter()
                .find(|&&side| side != 0.0)
                .map(|&side| one_class((side > 0.0).into())),
            Target::Classes => unweighted().iter().position(|&side| side > 0.0).map(one_class),
            _ => self.separation_signs(y, weights).iter().position(|&side| side != 0.0).map(|k| {
                let first = weights.iter().position(|&weight| weight > 0.0).unwrap_or(0);
                ModelError::OneValue { value: y[k * weights.len() + first] + 0.0 }
            }),
        };
        refusal.map_or(Ok(()), Err)
    }

    /// As [`separation_signs`], but zeros if there is no intercept.
    pub fn separation_signs(&self, y: &[f64], weights: &[f64]) -> Vec<f64> {
        if self.fits_intercept() {
            separation_signs(self.family.as_ref(), y, weights)
        } else {
            vec![0.0; y.len() / weights.len()]
        }
    }

    /// Whether there is an intercept to fit, or one that does not matter and allows centring.
    pub fn is_centred(&self) -> bool {
        self.settings.fit_intercept || !self.facts().has_intercept()
    }

    pub fn fits_intercept(&self) -> bool {
        self.settings.fit_intercept && self.facts().has_intercept()
    }

    pub fn structure(&self) -> Structure {
        self.settings.model_penalty().properties().structure
    }

    /// The weight of each block, if those have these `dimensions`.
    pub fn weights(&self, dimensions: impl Iterator<Item = usize>) -> Vec<f64> {
        let weighs_by_size = self.settings.model_penalty().properties().weighs_by_size;
        let weight = |(k, (part, dimension)): (usize, (&Part, usize))| {
            let by_size = (dimension.max(1) as f64).sqrt();
            let weight = match part.kind {
                _ if !weighs_by_size => part.weight.unwrap_or(1.0),
                PartKind::Curve => CURVE_WEIGHT * part.weight.unwrap_or(1.0) * by_size,
                PartKind::Main | PartKind::Interaction => part.weight.unwrap_or(by_size),
            };
            self.factors.as_ref().filter(|_| weight > 0.0).map_or(weight, |all| weight * all[k])
        };
        self.layout.parts.iter().zip(dimensions).enumerate().map(weight).collect()
    }

    pub fn default_weights(&self) -> Vec<f64> {
        self.weights(self.layout.penalised.iter().map(<[usize]>::len))
    }

    pub fn blocks_with<'b>(&'b self, weights: &'b [f64]) -> Blocks<'b> {
        let (n_responses, n_variables) = (self.metadata.n_responses, self.settings.inputs.n_cols);
        Blocks { layout: &self.layout, groups: &self.blocks, weights, n_responses, n_variables }
    }

    /// The penalty with these `weights` of its blocks.
    pub fn penalty(&self, weights: &[f64]) -> Result<Penalty<'p>> {
        let penalty = self.settings.model_penalty().build(&self.blocks_with(weights))?;
        Ok(if self.settings.penalty.is_positive { penalty.non_negative() } else { penalty })
    }

    /// That of each block.
    pub fn roles(&self) -> Result<Vec<Role>> {
        let weights = self.default_weights();
        Ok(self.penalty(&weights)?.roles(&weights))
    }
}
