use std::sync::Arc;

use prox_core::{BlockPenalty, Facts, Family, GroupNormL2, Groups, Target, at_strength};

use crate::about::{About, blocks};
use crate::constraints::Constraint;
use crate::error::check_size;
use crate::intercept::endless_sides;
use crate::tasks::Tasks;
use crate::{AlphaGrid, Limits, ModelError, Regression, Standardize};

/// A regression whose settings have been checked.
#[derive(Clone)]
pub struct Problem<'r, 'a> {
    pub regression: &'r Regression<'a>,
    pub about: Arc<About>,
    /// The regression's own, or that at the residuals' `scale`.
    pub family: Arc<dyn Family>,
    pub scale: Option<f64>,
    pub tasks: Arc<Tasks<'r>>,
    /// The groups that are not to be scaled by default, ascending.
    pub constrained: Vec<usize>,
}

impl<'r, 'a> Problem<'r, 'a> {
    pub fn new(regression: &'r Regression<'a>) -> Result<Self, ModelError> {
        let count = regression.n_responses;
        check_settings(regression)?;
        let groups = checked_groups(regression)?;
        let about = About {
            family_parameters: regression.family.parameters(),
            n_inputs: regression.n_cols,
            sources: regression.sources.clone(),
            n_responses: count,
            blocks: blocks(&groups, count)?,
            family_name: regression.family.name().to_owned(),
            family: Some(regression.family.clone()),
            groups,
            group_names: regression.group_names.clone(),
            column_names: regression.column_names.clone(),
            classes: regression.classes.clone(),
            has_offsets: regression.has_offsets(),
            #[cfg(feature = "serde")]
            labels: None,
        };
        let mut problem = Self {
            regression,
            about: Arc::new(about),
            family: regression.family.clone(),
            scale: None,
            tasks: Arc::new(Tasks::new(regression.observer.as_deref().map(|it| it as _))),
            constrained: Vec::new(),
        };
        problem.examine_penalty()?;
        Ok(problem)
    }

    /// The same, with a family that follows the scale of the residuals set to this one.
    pub fn at_scale(&self, scale: f64) -> Self {
        let family = self.regression.family.at_scale(scale).map_or(self.family.clone(), Arc::from);
        let about = About {
            family_parameters: family.parameters(),
            family: Some(family.clone()),
            ..About::clone(&self.about)
        };
        Self { about: Arc::new(about), family, scale: Some(scale), ..self.clone() }
    }

    pub fn keeps_units(&self, k: usize) -> bool {
        self.constrained.binary_search(&k).is_ok()
    }

    pub fn facts(&self) -> Facts {
        self.regression.family.facts()
    }

    /// Refuses a response that leaves nothing to fit. A class counts even if it has no weight.
    pub fn check_variety(&self, y: &[f64], weights: &[f64]) -> Result<(), ModelError> {
        let (family, classes) = (self.family.as_ref(), &self.regression.classes);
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
        self.regression.has_intercept || !self.facts().has_intercept()
    }

    pub fn fits_intercept(&self) -> bool {
        self.regression.has_intercept && self.facts().has_intercept()
    }

    /// The penalty that is made from the group lasso with these default weights.
    pub fn own_penalty(
        &self,
        dimensions: impl Iterator<Item = usize>,
    ) -> Result<Box<dyn BlockPenalty>, ModelError> {
        let roots: Vec<f64> = dimensions.map(|size| (size.max(1) as f64).sqrt()).collect();
        let weights = self.regression.group_weights.as_ref().unwrap_or(&roots);
        let group_lasso =
            GroupNormL2::new(1.0, self.about.blocks.clone())?.with_weights(weights)?;
        match &self.regression.make_penalty {
            Some(make) => make(group_lasso).map_err(ModelError::Penalty),
            None => Ok(Box::new(group_lasso)),
        }
    }

    fn examine_penalty(&mut self) -> Result<(), ModelError> {
        let (regression, groups) = (self.regression, &self.about.groups);
        if regression.penalty.is_none() && regression.make_penalty.is_none() {
            return Ok(());
        }
        let own = self.own_penalty(groups.iter().map(<[usize]>::len))?;
        let [bare, unit] =
            [0.0, 1.0].map(|at| at_strength(regression.penalty.unwrap_or(&*own), at));
        let can_turn = |k: usize| groups.group(k).len() == 1 || unit.radial_slope(k, 0.0).is_some();
        if *unit.groups() != self.about.blocks
            || (regression.penalty.is_some() && regression.group_weights.is_some())
        {
            Err(ModelError::Unsuitable(
                "a penalty brings its own groups and group_weights: set no others, or use penalty_from",
            ))
        } else if regression.standardize == Standardize::Orthonormal
            && !(0..groups.len()).all(can_turn)
        {
            Err(ModelError::Unsuitable(
                "orthonormal groups are rotated, so the penalty must be a function of each group's norm alone",
            ))
        } else {
            let is_auto = regression.standardize == Standardize::Auto;
            let has_units = |&k: &usize| is_auto && Constraint::of(&*bare, k) == Constraint::Other;
            self.constrained = (0..groups.len()).filter(has_units).collect();
            Ok(())
        }
    }
}

fn check_settings(regression: &Regression<'_>) -> Result<(), ModelError> {
    let Regression { tol, max_iter, alpha_min_ratio: min_ratio, n_alphas, n_threads, .. } =
        *regression;
    Limits { tol, max_iter, n_threads }.check()?;
    AlphaGrid { alphas: regression.alphas.clone(), n_alphas, min_ratio, max_active_groups: None }
        .check()?;
    let n_classes = match (regression.family.facts().target, regression.n_responses) {
        (Target::Binary, 1) => Some(2),
        (Target::Classes, count) => Some(count),
        _ => None,
    };
    if regression.classes.as_ref().is_some_and(|names| Some(names.len()) != n_classes) {
        Err(ModelError::Unsuitable("a classifier needs a family for as many classes as it has"))
    } else {
        Ok(())
    }
}

fn checked_groups(regression: &Regression<'_>) -> Result<Groups, ModelError> {
    let n_cols = regression.n_cols;
    let given = regression.groups.as_ref().or(regression.penalty.map(|penalty| penalty.groups()));
    let groups = given.map_or_else(|| Groups::singletons(n_cols), |groups| Ok(groups.clone()))?;
    check_size(
        "groups",
        "columns",
        regression.sources.as_ref().map_or(n_cols, |all| all.len()),
        groups.n_features(),
    )?;
    if let Some(names) = &regression.group_names {
        check_size("group_names", "entries", groups.len(), names.len())?;
    }
    if let Some(names) = &regression.column_names {
        check_size("column_names", "entries", n_cols, names.len())?;
    }
    if let Some(weights) = &regression.group_weights {
        GroupNormL2::new(1.0, groups.clone())?.with_weights(weights)?;
    }
    Ok(groups)
}
