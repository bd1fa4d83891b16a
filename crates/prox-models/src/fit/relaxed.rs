//! The relaxed lasso of Meinshausen (2007, *Relaxed Lasso*), by groups: those that are selected at `alpha`
//! are fitted again, alone, at a fraction of it.

use super::fold::Fold;
use super::problem::Problem;
use super::solve::{Job, Start};
use crate::error::Result;
use crate::model::fitted::Model;
use crate::model::path::ModelPath;
use crate::penalty::{Role, Structure};

impl Fold<'_> {
    /// Solves a path, and relaxes it if the settings say so.
    pub fn solve(&mut self, job: Job<'_>) -> Result<ModelPath> {
        let problem = self.problem;
        if problem.settings.relax == 1.0 {
            return self.run(|training| training.solve(job));
        }
        // A rough first step might select other groups.
        let first = self.run(|training| training.solve(Job { is_only_scored: false, ..job }))?;
        let selected = |model: &Model| model.coefficients.active_groups(&problem.blocks);
        let (roles, mut models) = (problem.roles()?, Vec::new());
        for run in first.chunk_by(|a, b| selected(a) == selected(b)) {
            let mut is_kept = Vec::from_iter(roles.iter().map(|&role| role == Role::Unpenalised));
            selected(&run[0]).into_iter().for_each(|k| is_kept[k] = true);
            let alphas =
                &Vec::from_iter(run.iter().map(|model| problem.settings.relax * model.alpha));
            let start = Some(Start::at(&run[0]));
            let job = Job { alphas, start, max_active_groups: None, is_aside: true, ..job };
            for (first, mut second) in run.iter().zip(self.solve_on(&is_kept, job)?.models) {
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

    /// Solves with an infinite weight on every block that is not kept.
    fn solve_on(&mut self, is_kept: &[bool], job: Job<'_>) -> Result<ModelPath> {
        let problem = self.problem;
        let restricted = |weights: &[f64]| {
            let weights = weights.iter().zip(is_kept);
            Vec::from_iter(
                weights.map(|(&weight, &is_kept)| if is_kept { weight } else { f64::INFINITY }),
            )
        };
        if problem.structure() == Structure::Separable {
            return self.run(|training| {
                let penalty = problem.penalty(&restricted(&training.group_weights))?;
                training.solve(Job { penalty: Some(&penalty), ..job })
            });
        }
        // Here the weights scale the columns, so the training problem is built anew.
        let factors = restricted(problem.factors.as_deref().unwrap_or(&vec![1.0; is_kept.len()]));
        let problem = Problem { factors: Some(factors.into()), ..problem.clone() };
        Fold::new(self.sample, &problem, self.index).run(|training| training.solve(job))
    }
}
