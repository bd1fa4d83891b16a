use prox_core::vector::sum;
use prox_core::{BlockPenalty, Constraint, Slope};

use super::clusters::Clusters;
use super::newton::Face;
use super::sweep::{Memory, Sweep};
use crate::newton::working_set::{InnerSolver, NewtonTask, QuadraticModel, Tuning};
use crate::results::Reason;

/// For a model on a joint working set, in which each penalised column is a slot.
pub struct ClusterDescent {
    clusters: Clusters,
    memory: Memory,
}

impl ClusterDescent {
    /// `penalty` is a multiple of `slope`, perhaps with `β ≥ 0`.
    pub fn new(slope: &Slope, penalty: &dyn BlockPenalty) -> Self {
        let is_non_negative = penalty.properties(0).constraint == Constraint::Signs;
        Self { clusters: Clusters::new(slope.clone(), is_non_negative), memory: Memory::default() }
    }

    /// Brings the clusters up to date with the model's point. Returns the number of unpenalised columns.
    fn sort(&mut self, model: &QuadraticModel<'_>, penalty: &dyn BlockPenalty) -> usize {
        let n_free = model.set.n_free();
        self.clusters.sort(&model.current.beta()[n_free..], penalty);
        n_free
    }

    fn accept_trial(&self, model: &mut QuadraticModel<'_>, penalty: &dyn BlockPenalty) -> bool {
        let before = self.clusters.penalty();
        let after = penalty.block_value(0, &model.trial.beta()[model.set.n_free()..]);
        model.accept_trial_at(after - before, before)
    }
}

impl InnerSolver for ClusterDescent {
    /// One Newton step passes all breakpoints, so it is cheap and is taken early.
    fn tuning(&self) -> Tuning {
        Tuning {
            newton_steps: 1.0,
            newton_needs_precision: false,
            sweeps_per_model: (8.0, 20.0),
            last_gain: 1.0,
        }
    }

    fn sweep(
        &mut self,
        model: &mut QuadraticModel<'_>,

        penalty: &dyn BlockPenalty,
        is_full: bool,
    ) -> f64 {
        if self.clusters.is_non_negative {
            // Only a start can break the constraint.
            for slot in model.n_free_slots..model.slots.len() {
                if model.block(slot)[0] < 0.0 {
                    model.set_block(slot, &[0.0], &[0.0]);
                }
            }
        }
        let (n_free, distance) = (self.sort(model, penalty), model.squared_distance());
        model.hold();
        let mut square =
            Sweep::new(model, &mut self.clusters, &mut self.memory, distance).run(is_full);
        for slot in 0..model.n_free_slots {
            square += model.step_block(penalty, slot);
        }
        model.release();
        let point = model.current.parts_mut();
        self.clusters.write_subgradient(&point.beta[n_free..], &mut point.slope[n_free..]);
        square
    }

    /// Each cluster gets the mean of its members' magnitudes, and stops at zero.
    fn try_trial(&mut self, model: &mut QuadraticModel<'_>, penalty: &dyn BlockPenalty) -> bool {
        let (n_free, mut sizes) = (self.sort(model, penalty), Vec::new());
        for run in self.clusters.runs() {
            let places = self.clusters.places(run);
            let sign = |place: usize| model.current.beta()[n_free + place].signum();
            sizes.clear();
            sizes.extend(
                places.iter().map(|&place| sign(place) * model.trial.beta()[n_free + place]),
            );
            if sizes.iter().any(|&size| size != sizes[0] || size < 0.0) {
                let size = (sum(&sizes) / sizes.len() as f64).max(0.0);
                for &place in places {
                    let value = size.copysign(model.current.beta()[n_free + place]) + 0.0;
                    model.set_trial_block(model.n_free_slots + place, |_| value);
                }
            }
        }
        for &place in self.clusters.places(self.clusters.zeros()) {
            if model.trial.beta()[n_free + place] != 0.0 {
                model.set_trial_block(model.n_free_slots + place, |_| 0.0);
            }
        }
        self.accept_trial(model, penalty)
    }

    fn newton_size(&mut self, model: &QuadraticModel<'_>, penalty: &dyn BlockPenalty) -> usize {
        self.sort(model, penalty) + self.clusters.runs().count()
    }

    fn descend(
        &mut self,
        model: &mut QuadraticModel<'_>,
        task: NewtonTask<'_>,
    ) -> Result<usize, Reason> {
        (task.may_go_on)()?;
        let (n_free, gradient) = (self.sort(model, task.penalty), model.gradient());
        let face = Face::new(&self.clusters, model.current.beta(), n_free);
        let hessian = match model.updates.gram() {
            Some(gram) => face.summed(gram),
            None => face.hessian(&model.curvature, model.set.columns()),
        };
        if let Some(end) = face.step(&gradient, hessian) {
            model.trial.copy_from(&model.current);
            for slot in 0..model.slots.len() {
                let start = model.slots[slot].span.start;
                model.set_trial_block(slot, |i| end[start + i]);
            }
            self.accept_trial(model, task.penalty);
        }
        Ok(1)
    }
}
