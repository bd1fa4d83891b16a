use prox_core::{FamilyKind, Rows};

use crate::problem::Problem;
use crate::score::{auc, deviance};
use crate::{Score, Split};

/// Scores predictors of all rows on one fold's held-out ones.
pub struct HeldOut<'s> {
    problem: &'s Problem<'s, 's>,
    pub split: &'s Split,
    /// Those of positive weight.
    rows: Vec<usize>,
}

impl<'s> HeldOut<'s> {
    pub fn new(problem: &'s Problem<'s, 's>, split: &'s Split) -> Self {
        Self {
            problem,
            split,
            rows: split.test.iter().copied().filter(|&i| problem.weights[i] > 0.0).collect(),
        }
    }

    fn pick(&self, all: &[f64]) -> Vec<f64> {
        self.rows.iter().map(|&i| all[i]).collect()
    }

    /// How much the fold's score counts: 0 if it has none.
    pub fn weight(&self) -> f64 {
        let y = self.pick(&self.problem.regression.y);
        let has_both = y.iter().any(|&y| y > 0.0) && y.iter().any(|&y| y < 1.0);
        let has_score = self.problem.regression.score != Score::Auc || has_both;
        if has_score { self.pick(&self.problem.weights).iter().sum() } else { 0.0 }
    }

    pub fn score(&self, links: &[f64]) -> f64 {
        let (problem, regression) = (self.problem, self.problem.regression);
        let (family, y, n_rows) =
            (regression.family.as_ref(), &regression.y[..], problem.weights.len());
        let total: f64 = self.pick(&problem.weights).iter().sum();
        let mean_of = |error: &dyn Fn(usize, &[f64]) -> f64| {
            let mut means = links.to_vec();
            family.means(&mut means);
            self.rows.iter().map(|&i| problem.weights[i] * error(i, &means)).sum::<f64>() / total
        };
        let responses = |i: usize| (i..y.len()).step_by(n_rows);
        match regression.score {
            Score::Deviance => {
                // A partial likelihood compares rows, so held-out ones score what they add to it.
                let is_partial = problem.kind() == FamilyKind::Survival;
                let mut weights = if is_partial {
                    self.split.training_weights(&problem.weights)
                } else {
                    vec![0.0; n_rows]
                };
                let before = if is_partial { deviance(family, y, &weights, links) } else { 0.0 };
                self.rows.iter().for_each(|&i| weights[i] += problem.weights[i]);
                (deviance(family, y, &weights, links) - before) / total
            }
            Score::SquaredError => {
                mean_of(&|i, means| responses(i).map(|t| (y[t] - means[t]).powi(2)).sum())
            }
            Score::AbsoluteError => {
                mean_of(&|i, means| responses(i).map(|t| (y[t] - means[t]).abs()).sum())
            }
            Score::Misclassification if y.len() == n_rows => {
                mean_of(&|i, means| if means[i] > 0.5 { 1.0 - y[i] } else { y[i] })
            }
            Score::Misclassification => mean_of(&|i, means| {
                1.0 - y[i + n_rows * crate::prediction::likeliest(means, n_rows, i)]
            }),
            Score::Auc => auc(
                Rows { y: &self.pick(y), weights: &self.pick(&problem.weights) },
                &self.pick(links),
            ),
        }
    }
}
