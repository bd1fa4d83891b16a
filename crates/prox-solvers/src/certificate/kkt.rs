//! How far a point is from the KKT conditions.

use prox_core::BlockPenalty;
use prox_core::vector::{norm, norm_of};

use super::{Certifier, EPSILON, Evidence, worst};

impl Certifier {
    /// The largest violation of a free column or a group, for normalised columns.
    pub(super) fn violation(&self, penalty: &dyn BlockPenalty, at: Evidence<'_>) -> f64 {
        let free =
            at.layout.free().iter().zip(at.gradient).map(|(&j, g)| g.abs() / self.block_norm(&[j]));
        let (mut gradient, mut scratch) = (Vec::new(), Vec::new());
        let members = at.layout.members().map(|(k, span)| {
            at.gradient[span.clone()].clone_into(&mut gradient);
            let (beta, columns) = (&at.beta[span.clone()], &at.layout.columns()[span]);
            scratch.resize(beta.len(), 0.0);
            let smooth =
                self.take_smooth_part(penalty, k, columns, beta, &mut gradient, &mut scratch);
            smooth.hypot(self.distance(penalty, k, columns, beta, &gradient, &mut scratch))
        });
        free.chain(members).fold(0.0, worst)
    }

    /// The violation of the entries in which the penalty is smooth, each by its own column's norm.
    /// Their `gradient` is replaced with one that has none.
    fn take_smooth_part(
        &self,
        penalty: &dyn BlockPenalty,
        k: usize,
        columns: &[usize],
        beta: &[f64],
        gradient: &mut [f64],
        linear: &mut [f64],
    ) -> f64 {
        let length = Some(norm(beta)).filter(|&length| length > 0.0);
        linear.fill(0.0);
        let slope = length.and_then(|length| {
            let slope =
                penalty.radial_slope(k, length).or_else(|| penalty.support_slope(k, beta, linear));
            Some(slope?.first / length).filter(|slope| slope.is_finite())
        });
        let Some(slope) = slope else { return 0.0 };
        let mut violation = 0f64;
        for i in (0..beta.len()).filter(|&i| beta[i] != 0.0 && self.norms[columns[i]] > 0.0) {
            let stationary = -(slope * beta[i] + linear[i]);
            violation = violation.hypot((gradient[i] - stationary) / self.norms[columns[i]]);
            gradient[i] = stationary;
        }
        violation
    }

    /// The distance to the subdifferential. It is one number, so it is put down to the shortest column.
    fn distance(
        &self,
        penalty: &dyn BlockPenalty,
        k: usize,
        columns: &[usize],
        beta: &[f64],
        gradient: &[f64],
        moved: &mut [f64],
    ) -> f64 {
        let longest = self.block_norm(columns);
        let norms = columns.iter().map(|&j| self.norms[j]);
        let shortest = norms.filter(|&norm| norm > 0.0).fold(longest, f64::min);
        let distance =
            penalty.block_subdifferential_distance(k, gradient, beta).unwrap_or_else(|| {
                let step = self.step / (longest * shortest);
                moved.iter_mut().zip(beta).zip(gradient).for_each(|((z, b), g)| *z = b - step * g);
                penalty.block_prox(k, moved, step);
                // A move below an entry's last digit would not show.
                norm_of(beta.iter().zip(&*moved).map(|(b, z)| (b - z).abs() + EPSILON * b.abs()))
                    / step
            });
        distance / shortest
    }
}
