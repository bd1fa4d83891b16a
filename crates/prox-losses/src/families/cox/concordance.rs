//! Harrell, Califf, Pryor, Lee and Rosati 1982, *Evaluating the yield of medical tests*. As in R's
//! package survival, a pair weighs the product of its rows' weights, and tied events are no pair.

use std::ops::Range;

use super::risk_sets::RiskSets;

/// Sums over stretches of places. Each is added up anew, so a row that has left leaves no rounding error.
struct SumTree(Vec<f64>);

impl SumTree {
    fn set(&mut self, place: usize, value: f64) {
        let mut node = self.0.len() / 2 + place;
        self.0[node] = value;
        while node > 1 {
            node /= 2;
            self.0[node] = self.0[2 * node] + self.0[2 * node + 1];
        }
    }

    fn sum(&self, places: Range<usize>) -> f64 {
        let [mut first, mut end] = [places.start, places.end].map(|place| self.0.len() / 2 + place);
        let mut sum = 0.0;
        while first < end {
            sum += if first % 2 == 1 { self.0[first] } else { 0.0 };
            sum += if end % 2 == 1 { self.0[end - 1] } else { 0.0 };
            (first, end) = (first.div_ceil(2), end / 2);
        }
        sum
    }
}

/// What happens to a row at one time, in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Joins,
    Leaves,
    HasEvent,
}

impl RiskSets {
    pub(super) fn concordance(&self, weights: &[f64], eta: &[f64]) -> Option<f64> {
        let mut rows = Vec::from_iter((0..eta.len()).filter(|&i| weights[i] > 0.0));
        rows.sort_by(|&a, &b| eta[a].total_cmp(&eta[b]));
        let mut changes = Vec::new();
        for (place, &i) in rows.iter().enumerate() {
            let (bin, end) = (self.bins[i], self.ends[i]);
            changes.extend([(bin.div_ceil(2), Change::Joins, place), (end, Change::Leaves, place)]);
            changes.extend((bin % 2 == 1).then_some((bin / 2, Change::HasEvent, place)));
        }
        changes.sort_unstable();
        let (mut outliving, mut right, mut all) = (SumTree(vec![0.0; 2 * rows.len()]), 0.0, 0.0);
        for (_, change, place) in changes {
            let (weight, own) = (weights[rows[place]], eta[rows[place]]);
            match change {
                Change::Joins => outliving.set(place, weight),
                Change::Leaves => outliving.set(place, 0.0),
                Change::HasEvent => {
                    let tied = rows.partition_point(|&i| eta[i] < own)
                        ..rows.partition_point(|&i| eta[i] <= own);
                    right += weight * (outliving.sum(0..tied.start) + outliving.sum(tied) / 2.0);
                    all += weight * outliving.sum(0..rows.len());
                }
            }
        }
        (all > 0.0).then(|| right / all)
    }
}
