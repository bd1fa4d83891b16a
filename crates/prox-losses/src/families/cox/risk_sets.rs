use std::ops::Range;

use prox_design::Kernels;

use crate::families::elementary::exp;

/// Who is at risk when.
#[derive(Clone, Debug, Default)]
pub struct RiskSets {
    /// The rows by stratum, then from the latest time to the earliest, each with its event.
    pub order: Vec<(usize, bool)>,
    /// For each stratum, the runs of `order` that share a time.
    pub strata: Vec<Vec<Range<usize>>>,
}

/// Risks relative to the largest that is at risk at their own time, so that none is lost.
pub struct Risks {
    /// Their logarithms, without the weights.
    pub levels: Vec<f64>,
    pub risks: Vec<f64>,
    /// At the start of each run of ties, what turns the scale of later times into its own.
    pub carries: Vec<f64>,
}

impl RiskSets {
    pub fn risks(&self, weights: &[f64], eta: &[f64]) -> Risks {
        let (mut levels, mut risks, mut carries) =
            (vec![0.0; eta.len()], vec![0.0; eta.len()], vec![1.0; eta.len()]);
        for ties in &self.strata {
            let mut top = f64::MIN;
            for span in ties {
                let counted = self.order[span.clone()].iter().filter(|row| weights[row.0] > 0.0);
                let new = counted.map(|row| eta[row.0]).fold(top, f64::max);
                if new > top {
                    (carries[span.start], top) = (exp(top - new), new);
                }
                self.order[span.clone()]
                    .iter()
                    .for_each(|&(i, _)| levels[i] = (eta[i] - top).min(0.0));
            }
        }
        Kernels::default().vectorised(
            #[inline(always)]
            || {
                for ((risk, &level), weight) in risks.iter_mut().zip(&levels).zip(weights) {
                    *risk = weight * exp(level);
                }
            },
        );
        Risks { levels, risks, carries }
    }

    /// Each row's expected events.
    /// `visit` sees each event's weight, and the risk that it is measured against.
    pub fn expected(
        &self,
        weights: &[f64],
        at: &Risks,
        mut visit: impl FnMut(f64, f64),
    ) -> Vec<f64> {
        let Risks { risks, carries, .. } = at;
        let (mut expected, mut hazards) = (vec![0.0; risks.len()], Vec::new());
        for ties in &self.strata {
            let mut at_risk = 0.0;
            hazards.clear();
            for span in ties {
                let tied = &self.order[span.clone()];
                at_risk *= carries[span.start];
                let (mut count, mut total, mut ending) = (0, 0.0, 0.0);
                for &(i, has_event) in tied.iter().filter(|row| weights[row.0] > 0.0) {
                    ending += f64::from(has_event) * risks[i];
                    at_risk += f64::from(!has_event) * risks[i];
                    (count, total) =
                        (count + i32::from(has_event), total + f64::from(has_event) * weights[i]);
                }
                // The hazard of a row that outlives this time, and of one whose event is now.
                let (weight, mut hazard) = (total / f64::from(count), [0.0; 2]);
                for share in (1..=count).map(|left| f64::from(left) / f64::from(count)) {
                    let left = at_risk + share * ending;
                    let rate = weight / left;
                    hazard = [hazard[0] + rate, hazard[1] + share * rate];
                    visit(weight, left / (share * total));
                }
                at_risk += ending;
                hazards.push(hazard);
            }
            let mut earlier = 0.0;
            for (span, hazard) in ties.iter().zip(&hazards).rev() {
                for &(i, has_event) in &self.order[span.clone()] {
                    expected[i] = risks[i] * (earlier + hazard[usize::from(has_event)]);
                }
                earlier = (earlier + hazard[0]) * carries[span.start];
            }
        }
        expected
    }
}
