use prox_core::{BlockPenalty, at_strength};

use super::budget::Budget;
use super::iterate::conclude;
use super::lambda_max::{HeldAtZero, smallest_strength_for_zero};
use super::settings::Settings;
use super::solver::{Solver, Stage};
use crate::results::{Result, Solution, SolveError};

pub type Started<'a> = Result<Box<dyn Solver + 'a>>;
type Start<'a> = dyn Fn(&dyn BlockPenalty, &[f64]) -> Started<'a> + 'a;

/// One call to a solver, with its arguments checked.
pub struct Call<'a> {
    pub penalty: &'a dyn BlockPenalty,
    pub budget: Budget<'a>,
    /// Where the next solver starts: the warm start, and later a path's current point.
    pub point: Vec<f64>,
    start: Box<Start<'a>>,
}

impl<'a> Call<'a> {
    /// `start` sets a solver up, from the first stage's penalty and a point.
    pub fn new(
        n_features: usize,
        penalty: &'a dyn BlockPenalty,
        settings: &Settings<'a>,
        start: impl Fn(&dyn BlockPenalty, &[f64]) -> Started<'a> + 'a,
    ) -> Result<Self> {
        let (expected, found) = (n_features, penalty.groups().n_features());
        if found != expected {
            return Err(SolveError::Length { argument: "the penalty", expected, found });
        }
        settings.check(expected)?;
        let point = settings.warm_start.clone().unwrap_or_else(|| vec![0.0; expected]);
        Ok(Self { penalty, budget: Budget::new(settings.clone()), point, start: Box::new(start) })
    }

    pub fn solve(mut self) -> Result<Solution> {
        let mut solver = self.start(self.penalty)?;
        self.solve_alone(self.penalty, solver.as_mut())
    }

    /// `λ_max`, and the solution there.
    pub fn lambda_max(&mut self) -> Result<(f64, Vec<f64>)> {
        let unit = at_strength(self.penalty, 1.0);
        let held = HeldAtZero(unit.as_ref());
        let mut solver = (self.start)(&held, &vec![0.0; self.point.len()])?;
        let null_fit = self.solve_alone(&held, solver.as_mut())?;
        // A limit that struck just as this was proven will strike again.
        self.budget.interruption = None;
        Ok((smallest_strength_for_zero(self.penalty, &solver.gradient())?, null_fit.coefficients))
    }

    /// A solver for stages like `first`.
    pub fn start(&self, first: &dyn BlockPenalty) -> Started<'a> {
        (self.start)(first, &self.point)
    }

    fn solve_alone(
        &mut self,
        penalty: &dyn BlockPenalty,
        solver: &mut dyn Solver,
    ) -> Result<Solution> {
        let fit = solver.advance(&[Stage::Alone(penalty)], 0, &mut self.budget)?;
        let fit = fit.expect("only an interruption keeps a stage from being begun");
        let active_groups = fit.point.active_groups(penalty.groups());
        conclude(fit.point.to_vec(), active_groups, Vec::new(), fit.report, fit.failure)
    }
}
