//! The models to choose from: a path on all rows, and single fits beside it.

use crate::error::{Result, check_size, check_strength, require};
use crate::fit::problem::Problem;
use crate::fit::sample::{Sample, Workload};
use crate::fit::solve::{Job, Start};
use crate::fit::trainer::Trainer;
use crate::model::fitted::Model;
use crate::model::path::ModelPath;
use crate::sources::Data;

pub fn whole_path(problem: &Problem<'_>, data: &Data<'_>) -> Result<ModelPath> {
    let max_active_groups = problem.settings.grid.max_active_groups;
    problem.progress.plan(problem.settings.grid.len());
    let sample = data.open(problem, Workload::Path)?;
    let trainer = Trainer::new(problem, &*sample);
    let mut all_rows = trainer.fold(None)?;
    let alphas = &all_rows.run(|training| training.grid())?;
    let path = all_rows.solve(Job { alphas, max_active_groups, ..Job::default() })?;
    Ok(ModelPath { fingerprint: Some(sample.fingerprint()), ..path })
}

/// The model at one `alpha` beside a `path`, which may be empty.
pub fn fit_beside(
    problem: &Problem<'_>,
    data: &Data<'_>,
    path: &ModelPath,
    start: Option<Start<'_>>,
    alpha: f64,
) -> Result<Model> {
    check_strength("alpha", alpha)?;
    let job = Job { alphas: &[alpha], start, ..Job::default() };
    problem.progress.plan(1);
    let sample = reopen(problem, data, path)?;
    let fitted = Trainer::new(problem, &*sample).fold(None)?.solve(job)?;
    let entries = path.first().map(|first| first.entries.clone()).unwrap_or_default();
    Ok(Model { entries, ..fitted[0].clone() })
}

/// The sample for more work on `path`, unless that comes from another regression or other data.
pub fn reopen<'p>(
    problem: &'p Problem<'p>,
    data: &'p Data<'_>,
    path: &ModelPath,
) -> Result<Box<dyn Sample + 'p>> {
    if let Some(model) = path.first() {
        let (then, now) = (&model.metadata, &problem.metadata);
        check_size("path", "columns", now.n_inputs, then.n_inputs)?;
        let is_same = then.sources == now.sources
            && then.n_responses == now.n_responses
            && then.family_name == now.family_name;
        require(is_same, "the path comes from another regression")?;
    }
    let sample = data.open(problem, Workload::One)?;
    let is_same = path.fingerprint.as_ref().is_none_or(|then| then.matches(&sample.fingerprint()));
    require(is_same, "the data have changed since the path was fitted")?;
    Ok(sample)
}
