//! One row of a piecewise linear loss, as two complementary pairs of a linear programme.

/// The residual `η − y` is `above − below`. Its dual variable is `room_above` short of its upper bound, and `room_below`
/// past its lower one. All four are positive, and are kept apart so that each keeps its digits as it vanishes.
#[derive(Clone, Copy, Default)]
pub struct Row {
    pub above: f64,
    pub below: f64,
    pub room_above: f64,
    pub room_below: f64,
}

impl Row {
    pub fn complementarity(self) -> f64 {
        self.above * self.room_above + self.below * self.room_below
    }

    /// How much the dual variable moves with the residual in a Newton step.
    pub fn curvature(self) -> f64 {
        self.room_above * self.room_below
            / (self.above * self.room_below + self.below * self.room_above)
    }

    /// The moves of `above` and `below` that alone would give the complementarity `target`, and correct the
    /// second-order term of a `predicted` step.
    pub fn aim(self, target: f64, predicted: Self) -> [f64; 2] {
        [
            (target / 2.0 - predicted.above * predicted.room_above) / self.room_above - self.above,
            (target / 2.0 - predicted.below * predicted.room_below) / self.room_below - self.below,
        ]
    }

    /// The step with this `aim` in which the dual variable moves by `change`.
    pub fn step(self, aim: [f64; 2], change: f64) -> Self {
        Self {
            above: aim[0] + change * self.above / self.room_above,
            below: aim[1] - change * self.below / self.room_below,
            room_above: -change,
            room_below: change,
        }
    }

    /// The largest fraction of a primal and of a dual variable that `step` takes away.
    pub fn shrinkage(self, step: Self) -> [f64; 2] {
        [
            (-step.above / self.above).max(-step.below / self.below),
            (-step.room_above / self.room_above).max(-step.room_below / self.room_below),
        ]
    }

    pub fn moved(self, step: Self, [primal, dual]: [f64; 2]) -> Self {
        Self {
            above: self.above + primal * step.above,
            below: self.below + primal * step.below,
            room_above: self.room_above + dual * step.room_above,
            room_below: self.room_below + dual * step.room_below,
        }
    }
}
