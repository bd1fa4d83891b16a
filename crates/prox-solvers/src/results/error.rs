use prox_core::GroupsError;
use prox_losses::LossError;

use super::path::Path;
use super::solution::Solution;

pub type Result<T, E = SolveError> = std::result::Result<T, E>;

/// Why a solver has no certified answer.
///
/// ```
/// # use prox_core::NormL1;
/// # use prox_design::faer::mat;
/// # use prox_losses::LeastSquaresLoss;
/// use prox_solvers::{Fista, Reason, SolveError};
///
/// let x = mat![[1.0, 0.9], [0.9, 1.0]];
/// let (loss, penalty) = (LeastSquaresLoss::new(&x, &[1.0, 2.0])?, NormL1::new(0.01, 2)?);
/// match Fista::default().max_iter(2).solve(&loss, &penalty) {
///     Err(SolveError::NotConverged { reason, best }) => {
///         assert_eq!(reason, Reason::IterationLimit);
///         assert!(best.report.objective < 2.5);
///     }
///     other => panic!("{other:?}"),
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SolveError {
    /// The run ended without a certificate.
    #[error("not converged: {reason} ({})", best.report)]
    NotConverged {
        /// What ended it.
        reason: Reason,
        /// The best point reached, with its true gap or residual.
        best: Box<Solution>,
    },
    /// A path has a strength without a certificate.
    #[error("not converged at lambda = {lambda:e}: {reason}")]
    PathNotConverged {
        /// What ended the run, or else the first fit that failed.
        reason: Reason,
        /// The largest strength without a certificate.
        lambda: f64,
        /// Every strength that was reached; each report says whether it is certified.
        best: Path,
    },
    /// A setting is out of range.
    #[error("{argument} is {value:e}, but must be {allowed}")]
    Setting {
        /// Its name.
        argument: &'static str,
        /// The value given.
        value: f64,
        /// What it must be.
        allowed: &'static str,
    },
    /// An entry of a list is out of range.
    #[error("{argument}[{index}] is {value:e}, but must be {allowed}")]
    Entry {
        /// The list's name.
        argument: &'static str,
        /// The place in it.
        index: usize,
        /// The entry.
        value: f64,
        /// What it must be.
        allowed: &'static str,
    },
    /// The penalty or the warm start is for another number of columns than the loss.
    #[error("{argument} is for {found} columns, but the loss has {expected}")]
    Length {
        /// Its name.
        argument: &'static str,
        /// The loss's number of columns.
        expected: usize,
        /// Its own.
        found: usize,
    },
    /// A part of a `Composite` does not take the vectors that it would be given.
    #[error("{part} takes {found} entries, but would be given {expected}")]
    Mismatch {
        /// Which, with penalties counted from 0.
        part: String,
        /// The length that it would be given.
        expected: usize,
        /// The length that it takes.
        found: usize,
    },
    /// A penalty of a `Composite` is not convex.
    #[error(
        "penalty {penalty} is not convex, so a splitting method could prove nothing: Fista takes one such"
    )]
    NotConvex {
        /// Its place among the penalties, from 0.
        penalty: usize,
    },
    /// The constraints of a `Composite` cannot all be met.
    #[error(
        "the constraints are infeasible: the point that comes nearest to them all misses by {distance:.3e}"
    )]
    Infeasible {
        /// The root of the sum of each `Lx`'s squared distance to its set, over `‖L‖²`.
        distance: f64,
    },
    /// The Cholesky factor for a [`GeneralizedLasso`](crate::GeneralizedLasso) would take over 1 GB.
    #[error("D links too many coefficients to be factorised in 1 GB; Pd3o needs no factor")]
    TooLargeToFactorise,
    /// No strength sets every penalised group to zero, as for a ridge penalty.
    #[error("no strength makes group {group} zero, so there is no lambda_max: list the lambdas")]
    NoLambdaMax {
        /// A group that is non-zero at every strength.
        group: usize,
    },
    /// Separation: the unpenalised columns predict some rows exactly, so their coefficients diverge.
    #[error(
        "no minimiser exists because of separation: the unpenalised columns {columns:?} predict some rows exactly, so their coefficients diverge"
    )]
    NoMinimiser {
        /// The columns that move.
        columns: Vec<usize>,
    },
    /// The loss has no columns, or too many.
    #[error("the loss's columns cannot be grouped: {0}")]
    Groups(#[from] GroupsError),
    /// The loss could not be evaluated.
    #[error(transparent)]
    Loss(#[from] LossError),
}

/// What ended a run before it had a certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Reason {
    /// `max_iter` was reached.
    #[error("the iteration limit was reached")]
    IterationLimit,
    /// `max_time` was reached.
    #[error("the time limit was reached")]
    TimeLimit,
    /// The observer returned `Break`.
    #[error("the observer stopped the run")]
    Stopped,
    /// Steps have shrunk to rounding errors, so the tolerance cannot be reached.
    #[error("rounding errors keep the tolerance out of reach")]
    Stalled,
    /// The loss or the penalty gave NaN or an infinite value.
    #[error("the loss or the penalty is not finite")]
    NotFinite,
}
