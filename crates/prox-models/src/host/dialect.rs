use prox_design::DesignError;
use prox_losses::LossError;
use prox_solvers::SolveError;

use crate::error::ModelError;

/// What a host language calls the arguments, and what its users type to mend the commonest errors.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    /// The matrix.
    pub x: &'static str,
    /// The rows' weights.
    pub weights: &'static str,
    /// The offsets.
    pub offsets: &'static str,
    /// How to accept missing values.
    pub to_accept_missing: &'static str,
    /// How to say what becomes of columns in no group.
    pub to_settle_ungrouped: &'static str,
    /// How to let groups overlap.
    pub to_allow_overlap: &'static str,
    /// How a custom penalty declares bounds.
    pub to_declare_bounds: &'static str,
    /// How to give one's own alphas.
    pub to_give_alphas: &'static str,
}

impl Dialect {
    /// An `error`'s message in these words.
    pub fn describe(&self, error: ModelError) -> String {
        let Self { x, weights, .. } = self;
        let remedy = match &error {
            ModelError::Missing { .. } => Some(self.to_accept_missing),
            ModelError::Ungrouped { .. } => Some(self.to_settle_ungrouped),
            ModelError::Overlap { .. } => Some(self.to_allow_overlap),
            ModelError::UndeclaredBounds { .. } => Some(self.to_declare_bounds),
            _ => None,
        };
        if let Some((fault, remedy)) = error.fault().zip(remedy) {
            return format!("{fault}: {remedy}");
        }
        match error {
            ModelError::Fold { fold, cause } => {
                format!("in fold {fold}: {}", self.describe(*cause))
            }
            ModelError::Design(DesignError::Entry { row, column, value }) => {
                format!(
                    "{x}[{row}, {column}] is {value:e}, but must be finite and at most 1e75 in magnitude"
                )
            }
            ModelError::Solve(SolveError::NoLambdaMax { .. }) => format!(
                "no alpha sets every group to zero under this penalty, so there is no default grid: {}",
                self.to_give_alphas
            ),
            ModelError::Loss(LossError::TooSmall { argument: "weights", largest: 0.0, .. }) => {
                format!("{weights} is zero in every row")
            }
            ModelError::Loss(LossError::Length { argument, expected, found }) => {
                format!("{} has {found} entries, but {x} has {expected} rows", self.name(argument))
            }
            ModelError::Loss(mut error) => {
                if let LossError::Entry { argument, .. } | LossError::TooSmall { argument, .. } =
                    &mut error
                {
                    *argument = self.name(argument);
                }
                error.to_string()
            }
            error => error.to_string(),
        }
    }

    fn name(&self, argument: &'static str) -> &'static str {
        match argument {
            "weights" => self.weights,
            "offsets" => self.offsets,
            other => other,
        }
    }
}
