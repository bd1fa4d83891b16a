//! A penalty at a point that rounding has put just outside its domain.

use crate::Penalty;
use crate::thresholding::{DUAL_SLACK, PRIMAL_SLACK};
use crate::vector::{difference, distance, norm};

/// `g(x)`, for an `x` that was computed from numbers of this `size`.
pub(crate) fn value_near(penalty: &(impl Penalty + ?Sized), x: &[f64], size: f64) -> f64 {
    let value = penalty.value(x);
    if value != f64::INFINITY {
        return value;
    }
    let mut nearest = x.to_vec();
    penalty.prox(&mut nearest, 0.0);
    if distance(&nearest, x) <= PRIMAL_SLACK * size { penalty.value(&nearest) } else { value }
}

/// `g*(v)`, likewise.
pub(crate) fn conjugate_near(penalty: &(impl Penalty + ?Sized), v: &[f64]) -> Option<f64> {
    let value = conjugate_shrunk(penalty, v)?;
    // No multiple of `v` is in a domain that holds some entries at zero, as that of unpenalised ones does.
    let noise = DUAL_SLACK * norm(v);
    if value != f64::INFINITY || v.iter().all(|v| *v == 0.0 || v.abs() > noise) {
        return Some(value);
    }
    let snapped = v.iter().map(|&v| if v.abs() <= noise { 0.0 } else { v });
    conjugate_shrunk(penalty, &Vec::from_iter(snapped))
}

/// `g*` at `v`, or at the nearest multiple of it in the domain if that is only rounding error away.
fn conjugate_shrunk(penalty: &(impl Penalty + ?Sized), v: &[f64]) -> Option<f64> {
    let value = penalty.conjugate(v)?;
    let is_near = |scale: &f64| (1.0 - DUAL_SLACK..1.0 + DUAL_SLACK).contains(scale);
    match (value == f64::INFINITY).then(|| penalty.dual_scale(v)).flatten().filter(is_near) {
        Some(scale) => {
            penalty.conjugate(&Vec::from_iter(v.iter().map(|v| v * scale * (1.0 - PRIMAL_SLACK))))
        }
        None => Some(value),
    }
}

/// `a − b`, or zeros if that is all rounding error.
pub(crate) fn resolved_difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    if distance(a, b) <= PRIMAL_SLACK * norm(a) { vec![0.0; a.len()] } else { difference(a, b) }
}
