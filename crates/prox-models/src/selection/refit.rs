use std::collections::BTreeSet;

use prox_core::vector::{dot, is_zero};
use prox_core::{BlockPenalty, Groups, NormL1, RadialSlope, at_strength};

use crate::error::{ModelError, Result, check_strength, require};
use crate::fit::constraints::Constraint;
use crate::fit::problem::Problem;
use crate::fit::sample::Plan;
use crate::fit::solve::Job;
use crate::fit::trainer::Trainer;
use crate::fit::training::Training;
use crate::model::fitted::Model;
use crate::model::metadata::blocks;
use crate::sources::Data;
use crate::spec::settings::Settings;
use crate::spec::terms::Terms;
use crate::terms::layout::Layout;

pub fn refit(
    settings: &Settings<'_>,
    given: &Data<'_>,
    model: &Model,
    ridge: f64,
) -> Result<Model> {
    let data = given.in_order_of(model)?;
    let is_reordered = data.variable_names() != given.variable_names();
    let rule =
        "group_weights follow the frame's order, so a refit needs the model's order of variables";
    require(!is_reordered || settings.grouping.weights.is_none(), rule)?;
    let problem = &data.problem(settings)?;
    check_strength("ridge", ridge)?;
    require(!problem.is_generalized(), "a refit would undo what the generalized lasso has fused")?;
    let groups = &problem.blocks;
    let selected = selected_groups(problem, model)?;
    let rule = "a refit needs offsets if, and only if, the model had them";
    require(model.has_offsets() == data.has_offsets(), rule)?;
    problem.progress.plan(1);
    let sample = data.open(problem, Plan::One)?;
    let refit = Trainer::new(problem, &*sample).fold(None)?.run(|training| {
        let unit = at_strength(training.penalty_by_groups(), 1.0);
        let mut ridges = vec![f64::INFINITY; groups.len()];
        selected.iter().for_each(|&k| ridges[k] = ridge);
        (0..groups.len()).filter(|&k| unit.is_constraint(k)).for_each(|k| ridges[k] = 0.0);

        let constraints = at_strength(training.penalty_by_groups(), 0.0);
        let penalty = Ridges::new(constraints.as_ref(), ridges);
        let job = Job { alphas: &[1.0], penalty: Some(&penalty), ..Job::default() };
        let refit = training.solve_once(job)?[0].clone();
        if ridge == 0.0 && penalty.is_constrained.contains(&true) {
            check_bounded(training, &penalty, &refit)?;
        }
        Ok(refit)
    })?;
    let (alpha, entries) = (model.alpha, model.entries.clone());
    Ok(Model { alpha, refit_ridge: Some(ridge), entries, ..refit })
}

/// The problem's penalised groups that the `model` has selected. Other rows may give a frame's terms other columns.
fn selected_groups(problem: &Problem<'_>, model: &Model) -> Result<Vec<usize>> {
    let (then, now) = (&model.metadata, &problem.metadata);
    let other_groups = "the model has other groups than the regression";
    let (Some(before), Some(after)) = (&then.encoding, &now.encoding) else {
        require(then.blocks == now.blocks, other_groups)?;
        let names = then.column_names.as_ref().zip(now.column_names.as_ref());
        let rule = "a refit needs the columns or markers that the model had, in their order";
        require(names.is_none_or(|(then, now)| then == now), rule)?;
        return Ok(model.coefficients.active_groups(&problem.blocks));
    };
    require(before.names() == after.names() && then.n_responses == now.n_responses, other_groups)?;
    if let Some(k) =
        (0..before.variables.len()).find(|&k| before.is_numeric(k) != after.is_numeric(k))
    {
        let cause = "held numbers in one of the fit and the refit, and levels in the other";
        return Err(ModelError::variable(&before.variables[k].name, cause));
    }
    let layout = Layout::of_terms(before, &Terms::default(), None)?;
    require(layout.terms == then.groups, other_groups)?;
    let active = model.coefficients.active_groups(&blocks(&layout.penalised, then.n_responses)?);
    let roles = BTreeSet::from_iter(active.into_iter().map(|k| layout.role(k)));
    Ok((0..problem.blocks.len()).filter(|&k| roles.contains(&problem.layout.role(k))).collect())
}

/// Refuses a refit that is on its way along an endless ray within the constraints.
///
/// Only unpenalised columns are watched for that. So those that are free to grow are set free, which
/// moves nothing if the refit is a minimiser.
fn check_bounded(training: &Training<'_>, penalty: &Ridges<'_>, refit: &Model) -> Result<()> {
    let (theta, groups) = (training.scaled(&refit.coefficients, &[]), penalty.groups());
    let mut weights = vec![f64::INFINITY; groups.n_features()];
    for &t in theta.indices() {
        weights[t] = 0.0;
    }
    let is_bounded = |k: usize| Constraint::of(penalty.constraints, k) == Constraint::Other;
    if refit.coefficients.active_groups(groups).iter().any(|&k| is_bounded(k)) {
        return Ok(());
    }
    // Finding `alpha_max` minimises the free columns.
    match training.alpha_max_of(&NormL1::new(1.0, weights.len())?.with_weights(weights)?) {
        Err(error @ ModelError::NoMinimiser { .. }) => Err(error),
        _ => Ok(()),
    }
}

/// `Σₖ rₖ/2 · ‖β[Gₖ]‖²` within some constraints, where a ridge of `∞` holds its group at zero.
struct Ridges<'a> {
    constraints: &'a dyn BlockPenalty,
    ridges: Vec<f64>,
    is_constrained: Vec<bool>,
}

impl<'a> Ridges<'a> {
    fn new(constraints: &'a dyn BlockPenalty, ridges: Vec<f64>) -> Self {
        let is_constrained = (0..ridges.len())
            .map(|k| ridges[k].is_finite() && Constraint::of(constraints, k) != Constraint::None);
        Self { constraints, is_constrained: is_constrained.collect(), ridges }
    }

    fn plain(&self, k: usize) -> Option<f64> {
        (!self.is_constrained[k]).then_some(self.ridges[k])
    }
}

impl BlockPenalty for Ridges<'_> {
    fn groups(&self) -> &Groups {
        self.constraints.groups()
    }

    fn block_value(&self, k: usize, x: &[f64]) -> f64 {
        let ridge =
            if is_zero(x) { 0.0 } else { self.ridges[k] * dot(x, x).max(f64::MIN_POSITIVE) / 2.0 };
        ridge + if self.is_constrained[k] { self.constraints.block_value(k, x) } else { 0.0 }
    }

    fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
        let factor =
            if self.ridges[k].is_finite() { 1.0 / (1.0 + step * self.ridges[k]) } else { 0.0 };
        x.iter_mut().for_each(|x| *x *= factor);
        if self.is_constrained[k] {
            self.constraints.block_prox(k, x, 1.0);
        }
    }

    fn block_conjugate(&self, k: usize, v: &[f64]) -> Option<f64> {
        self.plain(k).map(|ridge| if is_zero(v) { 0.0 } else { dot(v, v) / (2.0 * ridge) })
    }

    fn block_dual_scale(&self, k: usize, v: &[f64]) -> Option<f64> {
        self.plain(k).map(|ridge| if ridge > 0.0 || is_zero(v) { f64::INFINITY } else { 0.0 })
    }

    fn radial_slope(&self, k: usize, norm: f64) -> Option<RadialSlope> {
        self.plain(k).map(|ridge| match ridge {
            f64::INFINITY => RadialSlope { first: f64::INFINITY, second: 0.0 },
            ridge => RadialSlope { first: ridge * norm, second: ridge },
        })
    }

    fn is_unpenalised(&self, k: usize) -> bool {
        self.plain(k) == Some(0.0)
    }
}

#[test]
fn ridges_pass_the_test_kit() {
    let none = prox_core::GroupNormL2::new(0.0, Groups::from_sizes([2, 3, 1]).unwrap()).unwrap();
    for constraints in [&none as &dyn BlockPenalty, &prox_core::NonNegative::new(none.clone())] {
        let ridges = Ridges::new(constraints, vec![0.0, 0.7, f64::INFINITY]);
        prox_core::testkit::TestKit::default().check_blocks(&ridges).unwrap();
    }
}
