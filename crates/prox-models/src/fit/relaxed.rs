//! The relaxed lasso of Meinshausen (2007, *Relaxed Lasso*), by groups: those that are selected at `alpha`
//! are fitted again, alone, at a share of it.

use prox_core::at_strength;

use super::solve::{Job, Start};
use super::training::Training;
use crate::error::Result;
use crate::model::fitted::Model;
use crate::model::path::ModelPath;

impl Training<'_> {
    /// Solves a path, and relaxes it if the settings say so.
    pub fn solve(&self, job: Job<'_>) -> Result<ModelPath> {
        let share = self.problem.settings.steps.relaxation;
        if share == 1.0 {
            return self.solve_once(job);
        }
        // A rough first step might select other groups.
        let first = self.solve_once(Job { is_only_scored: false, ..job })?;
        let selected = |model: &Model| model.coefficients.active_groups(&self.problem.blocks);
        let (unit, mut models) = (at_strength(self.penalty(), 1.0), Vec::new());
        for run in first.chunk_by(|a, b| selected(a) == selected(b)) {
            let kept = selected(&run[0]);
            let is_kept = |k: usize| kept.binary_search(&k).is_ok() || unit.is_constraint(k);
            let weights = self.group_weights.iter().enumerate();
            let weights =
                weights.map(|(k, &weight)| if is_kept(k) { weight } else { f64::INFINITY });
            let second = self.solve_once(Job {
                alphas: &Vec::from_iter(run.iter().map(|model| share * model.alpha)),
                penalty: Some(&*self.problem.own_penalty(&Vec::from_iter(weights))?),
                start: Some(Start::at(&run[0])),
                max_active_groups: None,
                is_aside: true,
                ..job
            })?;
            for (first, mut second) in run.iter().zip(second.models) {
                second.alpha = first.alpha;
                // It has a certificate only if both steps have.
                second.report.certificate = first.report.certificate.and(second.report.certificate);
                models.push(second);
            }
        }
        let mut path = ModelPath::default();
        path.append(models);
        Ok(path)
    }
}
