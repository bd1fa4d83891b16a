//! Whether a combinator's rule would be exact for a penalty.
//!
//! What the penalty [declares](crate::BlockProperties) decides. Anything else is tested at fixed trial points.

use crate::Penalty;
use crate::parameters::PenaltyError;
use crate::vector::{distance, norm};

/// A penalty may show its shape at only one of these sizes.
const SIZES: [f64; 7] = [1e-9, 1e-4, 0.1, 1.0, 10.0, 1e4, 1e9];
/// The relative distance within which two results count as equal. It is far above rounding.
const EQUALITY_TOL: f64 = 1e-9;

/// Points without a pattern, one of each size.
pub(crate) fn probes(len: usize) -> impl Iterator<Item = Vec<f64>> {
    let entry = |t: usize| ((t % 4093).pow(2) as f64 + t as f64 / 7.0).sin();
    (1..).zip(SIZES).map(move |(k, size)| (0..len).map(|j| size * entry(k * len + j)).collect())
}

pub(crate) fn is_same(a: &[f64], b: &[f64], size: f64) -> bool {
    distance(a, b) <= EQUALITY_TOL * size
}

pub(crate) fn prox_of(penalty: &(impl Penalty + ?Sized), x: &[f64], step: f64) -> Vec<f64> {
    let mut moved = x.to_vec();
    penalty.prox(&mut moved, step);
    moved
}

pub(crate) fn require(is_exact: bool, rule: &'static str) -> Result<(), PenaltyError> {
    is_exact.then_some(()).ok_or(PenaltyError::Inexact(rule))
}

/// Whether the prox on `len` entries commutes with a `change` of them.
fn ignores(penalty: &impl Penalty, len: usize, change: impl Fn(&mut [f64])) -> bool {
    probes(len).all(|mut x| {
        let mut before = prox_of(penalty, &x, 1.0);
        change(&mut x);
        change(&mut before);
        is_same(&before, &prox_of(penalty, &x, 1.0), norm(&x) + norm(&before))
    })
}

/// The changes of sign that are tried: of every entry, of every second and of every third.
pub(crate) fn sign_changes() -> [impl Fn(&mut [f64]); 3] {
    [1, 2, 3].map(|period| move |x: &mut [f64]| x.iter_mut().step_by(period).for_each(|x| *x = -*x))
}

pub(crate) fn ignores_signs(penalty: &impl Penalty, len: usize) -> bool {
    let passes_trials = || sign_changes().iter().all(|change| ignores(penalty, len, change));
    penalty.whole_properties().ignores_signs.unwrap_or_else(passes_trials)
}

/// A swap and a rotation generate every permutation.
#[cfg(feature = "faer")]
pub(crate) fn ignores_order(penalty: &impl Penalty, len: usize) -> bool {
    penalty.whole_properties().ignores_order.unwrap_or_else(|| {
        ignores(penalty, len, |x| x.swap(0, len - 1)) && ignores(penalty, len, |x| x.rotate_left(1))
    })
}
