//! Paths on which only some strengths are solved, and the others are certified without the data.
//!
//! The minimum of `f + λg` is concave in `λ`, so between two solved strengths it lies above the line through their
//! lower bounds. And `f` and `g` are convex, so their values bound those of a point between the two solutions.
//! Ndiaye, Le, Fercoq, Salmon and Takeuchi 2019, *Safe grid search with optimal complexity*, bound the gap from one side.

use prox_core::{BlockPenalty, at_strength};

use crate::certificate::interpolated;
use crate::results::{Path, PathPoint, Result, SolveError};

/// The logarithms of two solved strengths differ by at most this multiple of `√tol`. The relative gap between them is
/// about a quarter of that difference squared, times the penalty's share of the objective. A multiple of 2.5 would pass
/// too, but it moves held-out scores by over a tenth of their standard error.
const MAX_SPAN: f64 = 1.5;

/// The path at the `lambdas`, of which `solve` gets a part. It is also given a point to start from, if there is one.
///
/// Every other point lies on the line between two solutions, and has a duality gap of at most `tol` times its
/// objective. That objective is an upper bound. Strengths at which this fails are solved after all. So are those
/// above the `ceiling`, and all unless they descend. The loss must not be negative, and `penalty` must be convex and proportional to its strength.
///
/// ```
/// use prox_solvers::{BlockCd, driver::interpolated_path};
///
/// let x = prox_design::faer::mat![[1.0, 0.5], [0.0, 1.0]];
/// let loss = prox_losses::LeastSquaresLoss::new(&x, &[3.0, 2.0])?;
/// let penalty = prox_core::NormL1::new(1.0, 2)?;
/// let solve = |lambdas: &[f64], _: Option<&[f64]>| BlockCd::default().path(&loss, &penalty, lambdas);
/// let path = interpolated_path(&penalty, &[1.0, 0.95, 0.9], 1.0, 1e-2, solve)?;
/// assert!(path[1].report.certificate.is_some() && path[1].report.iterations == 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn interpolated_path(
    penalty: &dyn BlockPenalty,
    lambdas: &[f64],
    ceiling: f64,
    tol: f64,
    mut solve: impl FnMut(&[f64], Option<&[f64]>) -> Result<Path>,
) -> Result<Path> {
    let knots = knots(lambdas, ceiling, MAX_SPAN * tol.sqrt());
    if knots.len() == lambdas.len() {
        return solve(lambdas, None);
    }
    let (mut points, mut failure) = (Vec::new(), None);
    let mut solve = |lambdas: &[f64], start: Option<&[f64]>| match solve(lambdas, start) {
        Err(SolveError::PathNotConverged { reason, lambda, best }) => {
            failure.get_or_insert((reason, lambda));
            Ok(best)
        }
        result => result,
    };
    let solved = solve(&Vec::from_iter(knots.iter().map(|&i| lambdas[i])), None)?;
    let (unit, groups) = (at_strength(penalty, 1.0), penalty.groups());
    let value = |at: &PathPoint| -> f64 {
        let block = |&k: &usize| unit.block_value(k, &at.coefficients.gather(groups.group(k)));
        at.active_groups.iter().map(block).sum()
    };
    let values = Vec::from_iter(solved.iter().map(value));
    let (mut missed, mut start) = (Vec::new(), None);
    for (k, ends) in solved.windows(2).enumerate() {
        let (above, below) = (&ends[0], &ends[1]);
        let span = above.lambda - below.lambda;
        for &lambda in &lambdas[knots[k] + 1..knots[k + 1]] {
            let (t, bend) = ((above.lambda - lambda) / span, span * (values[k + 1] - values[k]));
            if let Some(report) = interpolated([above.report, below.report], t, bend, tol) {
                let coefficients = above.coefficients.towards(&below.coefficients, t);
                let active_groups = coefficients.active_groups(groups);
                points.push(PathPoint { lambda, coefficients, active_groups, report });
            } else {
                missed.push(lambda);
                start.get_or_insert_with(|| above.coefficients.to_vec());
            }
        }
    }
    // A path that has ended early is not taken up again.
    if !missed.is_empty() && solved.len() == knots.len() {
        points.extend(solve(&missed, start.as_deref())?);
    }
    points.extend(solved);
    points.sort_by(|a, b| b.lambda.total_cmp(&a.lambda));
    let n_in_a_row =
        points.iter().zip(lambdas).take_while(|(at, lambda)| at.lambda == **lambda).count();
    points.truncate(n_in_a_row);
    match failure {
        None => Ok(Path(points)),
        Some((reason, lambda)) => {
            Err(SolveError::PathNotConverged { reason, lambda, best: Path(points) })
        }
    }
}

/// The places of the strengths to solve: both ends, those above the `ceiling`, and as few others as keep their logarithms within `span`.
fn knots(lambdas: &[f64], ceiling: f64, span: f64) -> Vec<usize> {
    let (descends, mut knots) = (lambdas.is_sorted_by(|a, b| a > b), Vec::<usize>::new());
    for i in 0..lambdas.len() {
        let ends = knots.last().zip(lambdas.get(i + 1)).filter(|_| lambdas[i] <= ceiling);
        if !(descends && ends.is_some_and(|(&last, next)| (lambdas[last] / next).ln() <= span)) {
            knots.push(i);
        }
    }
    knots
}
