use std::collections::BTreeSet;

use prox_core::vector::{dot, is_zero};
use prox_core::{BlockPenalty, Constraint, Groups, NonNegative, NormL1, RadialSlope, at_strength};
use prox_iterates::SparseVector;

use crate::error::{ModelError, Result, check_strength, require};
use crate::fit::problem::Problem;
use crate::fit::sample::Workload;
use crate::fit::solve::Job;
use crate::fit::trainer::Trainer;
use crate::fit::training::Training;
use crate::model::fitted::Model;
use crate::model::metadata::blocks;
use crate::penalty::{Penalty, Role, Structure};
use crate::plan::Task;
use crate::settings::Settings;
use crate::sources::Data;
use crate::terms::layout::{Layout, Part};

/// Any alpha above `alpha_max` holds the generalized lasso's rows at zero. This multiple leaves room for its error.
const HOLDING_FACTOR: f64 = 2.0;

pub fn refit(
    settings: &Settings<'_>,
    given: &Data<'_>,
    model: &Model,
    ridge: f64,
) -> Result<Model> {
    check_strength("ridge", ridge)?;
    let data = given.in_order_of(model)?;
    let is_by_position = settings.grouping.weights.is_some()
        || settings.grouping.lists.is_some()
        || settings.model_penalty().properties().structure == Structure::Differences;
    let rule = "groups, their weights and D follow the frame's order, so a refit needs the model's order of variables";
    require(!is_by_position || data.variable_names() == given.variable_names(), rule)?;
    let problem = &data.problem(settings, Task::Refit { ridge })?;
    let selected = selected_blocks(problem, model)?;
    let rule = "a refit needs offsets if, and only if, the model had them";
    require(model.has_offsets() == data.has_offsets(), rule)?;

    let mut ridges = vec![f64::INFINITY; problem.blocks.len()];
    selected.iter().for_each(|&k| ridges[k] = ridge);
    for (ridge, role) in ridges.iter_mut().zip(problem.roles()?) {
        if role == Role::Unpenalised {
            *ridge = 0.0;
        }
    }
    problem.progress.plan(1);
    let sample = data.open(problem, Workload::One)?;
    let refit =
        Trainer::new(problem, &*sample).fold(None)?.run(|training| {
            match fusing_penalty(training, model)? {
                Some(penalty) => {
                    fit_at(training, &penalty, HOLDING_FACTOR * training.alpha_max_of(&penalty)?)
                }
                None => fit_with_ridges(training, &ridges),
            }
        })?;
    let (alpha, entries) = (model.alpha, model.entries.clone());
    Ok(Model { alpha, refit_ridge: Some(ridge), entries, ..refit })
}

/// The problem's blocks that the `model` has selected. Other rows may give a frame's terms other columns.
fn selected_blocks(problem: &Problem<'_>, model: &Model) -> Result<Vec<usize>> {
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
    let layout = Layout::new(&problem.members, false, Some(before))?;
    require(layout.groups == then.groups, other_groups)?;
    let identity = |part: &Part| (part.group, part.kind);
    let active = model.coefficients.active_groups(&blocks(&layout.penalised, then.n_responses)?);
    let active = BTreeSet::from_iter(active.into_iter().map(|k| identity(&layout.parts[k])));
    let parts = &problem.layout.parts;
    Ok((0..parts.len()).filter(|&k| active.contains(&identity(&parts[k]))).collect())
}

/// The penalty that keeps what the generalized lasso has fused in the `model`, if there is any such thing.
fn fusing_penalty(training: &Training<'_>, model: &Model) -> Result<Option<Penalty<'static>>> {
    let (problem, Some(penalty)) = (training.problem, training.penalty.nonseparable()) else {
        return Ok(None);
    };
    // D compares plain numbers, which are each variable's first column.
    let (then, now) = (&model.metadata, &problem.metadata);
    let moved = |(t, beta): (usize, f64)| {
        let (column, response) = (t / now.n_responses, t % now.n_responses);
        let term = then.term_of(column);
        (column == then.span(term).start)
            .then(|| (now.span(term).start * now.n_responses + response, beta))
    };
    let beta = match then.encoding {
        Some(_) => SparseVector::from_entries(
            now.blocks.n_features(),
            model.coefficients().iter().filter_map(moved),
        ),
        None => model.coefficients.clone(),
    };
    Ok(penalty.holding_zero_rows(&training.scaled(&beta, &[]))?.map(Penalty::NonSeparable))
}

fn fit_at(training: &Training<'_>, penalty: &Penalty<'_>, alpha: f64) -> Result<Model> {
    Ok(training.solve(Job { alphas: &[alpha], penalty: Some(penalty), ..Job::default() })?[0]
        .clone())
}

/// Under the `ridges` of the blocks, and the constraints of the training problem's penalty.
fn fit_with_ridges(training: &Training<'_>, ridges: &[f64]) -> Result<Model> {
    let (problem, group_lasso) =
        (training.problem, training.problem.blocks_with(&training.group_weights).group_lasso()?);
    let signed = NonNegative::new(group_lasso.clone());
    let of_signs: &dyn BlockPenalty =
        if problem.settings.penalty.is_positive { &signed } else { &group_lasso };
    let constraints = at_strength(training.penalty.separable().unwrap_or(of_signs), 0.0);
    let penalty = Ridges::new(constraints.as_ref(), ridges.to_vec());
    let is_undeclared = |k: usize| constraints.properties(k).constraint == Constraint::Undeclared;
    if (0..ridges.len()).any(|k| penalty.is_constrained[k] && is_undeclared(k)) {
        // Most such penalties have no constraint, and a fit without one is exact.
        let free = Ridges {
            is_constrained: vec![false; ridges.len()],
            ridges: ridges.to_vec(),
            ..penalty
        };
        let is_feasible = |refit: &Model| {
            let theta = training.scaled(&refit.coefficients, &[]);
            let mut blocks = problem.blocks.iter().enumerate();
            blocks.all(|(k, block)| penalty.block_value(k, &theta.gather(block)).is_finite())
        };
        if let Some(refit) =
            fit_at(training, &Penalty::Borrowed(&free), 1.0).ok().filter(is_feasible)
        {
            return Ok(refit);
        }
    }
    let refit = fit_at(training, &Penalty::Borrowed(&penalty), 1.0)?;
    if (0..ridges.len()).any(|k| penalty.is_constrained[k] && ridges[k] == 0.0) {
        check_bounded(training, &penalty, &refit)?;
    }
    Ok(refit)
}

/// Refuses a refit that is on its way along a direction of recession within the constraints.
///
/// Only unpenalised columns are watched for that. So those that are free to grow are set free, which
/// moves nothing if the refit is a minimiser.
fn check_bounded(training: &Training<'_>, penalty: &Ridges<'_>, refit: &Model) -> Result<()> {
    let (theta, groups) = (training.scaled(&refit.coefficients, &[]), penalty.groups());
    let mut weights = vec![f64::INFINITY; groups.n_features()];
    for &t in theta.indices() {
        weights[t] = 0.0;
    }
    let is_bounded = |k: usize| {
        penalty.ridges[k] > 0.0
            || penalty.constraints.properties(k).constraint == Constraint::Bounds
    };
    if refit.coefficients.active_groups(groups).iter().any(|&k| is_bounded(k)) {
        return Ok(());
    }
    // Finding `alpha_max` minimises the free columns.
    let free = NormL1::new(1.0, weights.len())?.with_weights(weights)?;
    match training.alpha_max_of(&Penalty::Borrowed(&free)) {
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
        let is_free = |k: usize| {
            constraints.is_unpenalised(k)
                || constraints.properties(k).constraint == Constraint::None
        };
        let is_constrained = (0..ridges.len()).map(|k| ridges[k].is_finite() && !is_free(k));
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
