//! The solvers of `prox-solvers` as contestants. Their checks of the input are on the clock.

use std::error::Error;

use prox_losses::{GlmLoss, LeastSquaresLoss, Logistic};
use prox_solvers::{BlockCd, Fista, SolveError};

use crate::{GroupLasso, Outcome, Solver};

/// Near rounding, so that the budget ends a run, and not the solver's own test.
const TOL: f64 = 1e-14;

macro_rules! contestant {
    ($($solver:ident),*) => {$(
        /// The race replaces its `tol` and `max_iter`, and keeps its other settings.
        impl Solver<GroupLasso> for $solver<'_> {
            fn run(&mut self, problem: &GroupLasso, iterations: usize) -> Result<Vec<f64>, Box<dyn Error>> {
                let solver = self.clone().tol(TOL).max_iter(iterations);
                let (data, penalty) = (problem.data(), problem.penalty());
                let (x, y) = (data.x.design()?, &data.y);
                let result = match data.outcome {
                    Outcome::Gaussian => solver.solve(&LeastSquaresLoss::new(x, y)?, penalty),
                    Outcome::Logistic => solver.solve(&GlmLoss::new(x, y, &Logistic)?, penalty),
                };
                match result {
                    Err(SolveError::NotConverged { best, .. }) => Ok(best.coefficients),
                    result => Ok(result?.coefficients),
                }
            }
        }
    )*};
}

contestant!(BlockCd, Fista);
