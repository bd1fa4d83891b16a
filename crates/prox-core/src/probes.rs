//! Fixed trial points, by which a combinator finds out whether its rule would be exact.

use crate::Penalty;
use crate::parameters::PenaltyError;
use crate::vector::{distance, norm};

/// A penalty may show its shape at only one of these sizes.
const SIZES: [f64; 7] = [1e-9, 1e-4, 0.1, 1.0, 10.0, 1e4, 1e9];
/// Relative, and far above rounding.
const SAME: f64 = 1e-9;

/// Points without a pattern, one of each size.
pub(crate) fn probes(len: usize) -> impl Iterator<Item = Vec<f64>> {
    let entry = |t: usize| ((t % 4093).pow(2) as f64 + t as f64 / 7.0).sin();
    (1..).zip(SIZES).map(move |(k, size)| (0..len).map(|j| size * entry(k * len + j)).collect())
}

pub(crate) fn is_same(a: &[f64], b: &[f64], size: f64) -> bool {
    distance(a, b) <= SAME * size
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

pub(crate) fn ignores_signs(penalty: &impl Penalty, len: usize) -> bool {
    let flip = |x: &mut [f64], period| x.iter_mut().step_by(period).for_each(|x| *x = -*x);
    [1, 2, 3].into_iter().all(|period| ignores(penalty, len, |x| flip(x, period)))
}

/// A swap and a rotation make up every order.
#[cfg(feature = "faer")]
pub(crate) fn ignores_order(penalty: &impl Penalty, len: usize) -> bool {
    ignores(penalty, len, |x| x.swap(0, len - 1)) && ignores(penalty, len, |x| x.rotate_left(1))
}
