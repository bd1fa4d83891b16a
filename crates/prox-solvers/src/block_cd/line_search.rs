use prox_core::BlockPenalty;

use super::model::Model;
use super::oracle::Oracle;
use crate::SolveError;
use crate::layout::Layout;

/// The share of the predicted decrease that a step must achieve.
const SUFFICIENT: f64 = 0.01;
const MAX_CUTS: usize = 60;
const MAX_DOUBLINGS: i32 = 30;

/// Proximal Newton's backtracking, from the model's anchor towards its current point.
///
/// `ceiling` is the anchor's objective plus its rounding error. Returns the point found, at which
/// the oracle then stands, and whether it is the full step. If `is_rough`, the oracle must stand at
/// the anchor, and moves by the model's image without a pass over `X`.
pub fn backtrack(
    model: &Model<'_>,
    layout: &Layout,
    oracle: &mut Oracle<'_>,
    penalty: &dyn BlockPenalty,
    ceiling: f64,
    is_rough: bool,
) -> Result<Option<(Vec<f64>, bool)>, SolveError> {
    let target = model.current.beta();
    let at = |length: f64| -> Vec<f64> {
        target
            .iter()
            .zip(model.displacement())
            .map(|(end, moved)| end - (1.0 - length) * moved)
            .collect()
    };
    let slope: f64 =
        model.displacement().zip(model.at_anchor().0).map(|(moved, g)| moved * g).sum();
    let predicted =
        slope + layout.penalty_at(penalty, target) - layout.penalty_at(penalty, &at(0.0));
    // From outside the penalty's domain, any step into it is a gain.
    let predicted = if predicted.is_finite() { predicted.min(0.0) } else { 0.0 };
    let (mut length, mut reached) = (1.0, 0.0);
    for _ in 0..MAX_CUTS {
        let beta = at(length);
        let change = model.current.image().iter().map(|z| (length - reached) * z);
        if !(is_rough && oracle.displace(&change.collect::<Vec<_>>())) {
            oracle.probe(layout, 1, &beta)?;
        }
        reached = length;
        let objective = oracle.value(0) + layout.penalty_at(penalty, &beta);
        if objective.is_finite() && !(objective > ceiling + SUFFICIENT * length * predicted) {
            return Ok(Some((beta, length == 1.0)));
        }
        length /= 2.0;
    }
    Ok(None)
}

/// Goes on past the full step, at which the oracle must stand, while the objective falls. A loss such
/// as Huber's can be far flatter than its model, whose steps then crawl.
pub fn extend(
    model: &Model<'_>,
    layout: &Layout,
    oracle: &mut Oracle<'_>,
    penalty: &dyn BlockPenalty,
) -> Result<Option<Vec<f64>>, SolveError> {
    let target = model.current.beta();
    let (mut best, mut least) = (None, oracle.value(0) + layout.penalty_at(penalty, target));
    for doublings in 1..=MAX_DOUBLINGS {
        let further = 2f64.powi(doublings) - 1.0;
        let moves = target.iter().zip(model.displacement());
        let beta: Vec<f64> = moves
            .map(|(&end, moved)| if end == 0.0 { end } else { end + further * moved })
            .collect();
        oracle.probe(layout, 1, &beta)?;
        let objective = oracle.value(0) + layout.penalty_at(penalty, &beta);
        if !(objective < least * (1.0 - 8.0 * f64::EPSILON)) {
            break;
        }
        (best, least) = (Some(beta), objective);
    }
    oracle.probe(layout, 1, best.as_deref().unwrap_or(target))?;
    Ok(best)
}
