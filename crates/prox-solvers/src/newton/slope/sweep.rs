//! Coordinate descent on a quadratic model, where a coordinate is a cluster or a piece of one.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use prox_core::vector::pools;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::clusters::{Clusters, Member};
use crate::newton::working_set::QuadraticModel;

/// Below this fraction of what orthogonal columns would have, a measured curvature may be rounding error.
const MIN_CURVATURE_RATIO: f64 = 1e-6;
/// Clusters come and go along a path, so their curvatures are forgotten when there are this many.
const MAX_REMEMBERED: usize = 1 << 16;

/// What outlasts one sweep.
pub struct Memory {
    /// By a set of members' key: their curvature, over what orthogonal columns would have.
    curvature_ratios: HashMap<u64, f64>,
    /// That of the block steps when those were measured.
    generation: usize,
    rng: Xoshiro256PlusPlus,
}

impl Default for Memory {
    fn default() -> Self {
        let rng = Xoshiro256PlusPlus::seed_from_u64(0);
        Self { curvature_ratios: HashMap::new(), generation: 0, rng }
    }
}

/// One sweep over a model that is held.
pub struct Sweep<'s, 'a> {
    model: &'s mut QuadraticModel<'a>,

    clusters: &'s mut Clusters,
    memory: &'s mut Memory,
    n_free: usize,
    /// In the Hessian's norm: the squared distance from the expansion point at the start, and the sum of the squared steps.
    distance: f64,
    square: f64,
}

impl<'s, 'a> Sweep<'s, 'a> {
    pub fn new(
        model: &'s mut QuadraticModel<'a>,

        clusters: &'s mut Clusters,
        memory: &'s mut Memory,
        distance: f64,
    ) -> Self {
        let generation = model.steps.generation;
        if memory.generation != generation || memory.curvature_ratios.len() > MAX_REMEMBERED {
            memory.curvature_ratios.clear();
            memory.generation = generation;
        }
        Self { n_free: model.set.n_free(), model, clusters, memory, distance, square: 0.0 }
    }

    /// Visits every cluster, and the zeros if it `is_full`. Returns the sum of the squared steps.
    pub fn run(mut self, is_full: bool) -> f64 {
        let mut leaders =
            Vec::from_iter(self.clusters.runs().map(|run| self.clusters.places(run)[0]));
        // A fixed order is many times slower on correlated columns.
        leaders.shuffle(&mut self.memory.rng);
        for place in leaders {
            let (run, member) =
                (self.clusters.run_of(place), Member { place, sign: self.entry(place).signum() });
            match run.len() {
                _ if self.entry(place) == 0.0 => {}
                1 => self.step(&[member], None),
                _ => self.split(run, false),
            }
        }
        if is_full {
            self.split(self.clusters.zeros(), true);
        }
        self.square
    }

    /// Ranks a cluster's members by how steeply the loss falls as they grow, pools those whose weights would
    /// swap them again, and moves each pool.
    fn split(&mut self, run: Range<usize>, is_zero: bool) {
        // Each member, with the loss's slope along it.
        let mut members = Vec::with_capacity(run.len());
        for rank in run.clone() {
            let place = self.clusters.places(rank..rank + 1)[0];
            let gradient = self.slope(&[Member { place, sign: 1.0 }]);
            let sign = match is_zero {
                false => self.entry(place).signum(),
                true if self.clusters.is_non_negative => 1.0,
                true => -gradient.signum(),
            };
            if !is_zero || -sign * gradient > self.clusters.weights[run.end - 1] {
                members.push((Member { place, sign }, sign * gradient));
            }
        }
        members.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
        let (members, slopes): (Vec<Member>, Vec<f64>) = members.into_iter().unzip();
        let weighted = slopes.iter().zip(&self.clusters.weights[run]);
        let pools = pools(weighted.map(|(slope, weight)| -slope - weight));

        // Outer pieces go first, so that they do not block the others.
        let (rising, falling) = pools.split_at(pools.partition_point(|pool| pool.0 > 0.0));
        let falling = if is_zero { &[] } else { falling };
        let mut left = 0..members.len();
        for (position, &(excess, len)) in rising.iter().chain(falling.iter().rev()).enumerate() {
            let piece;
            (piece, left) = match excess > 0.0 {
                true => (left.start..left.start + len, left.start + len..left.end),
                false => (left.end - len..left.end, left.start..left.end - len),
            };
            // Only the first piece's slopes are still current.
            let slope = (position == 0).then(|| slopes[piece.clone()].iter().sum());
            self.step(&members[piece], slope);
        }
    }

    /// Minimises the model along some `members` of one cluster, whose `slope` may be known.
    fn step(&mut self, members: &[Member], slope: Option<f64>) {
        let ranks = self.clusters.lead(members.iter().map(|member| member.place));
        let (size, slope) =
            (self.entry(members[0].place).abs(), slope.unwrap_or_else(|| self.slope(members)));
        let (curvature, taken) = self.curvature(members, slope, |clusters, curvature| {
            clusters.rest(ranks.clone(), slope, curvature).size - size
        });
        let rest = self.clusters.rest(ranks.clone(), slope, curvature);
        if rest.size - size != taken {
            self.add_to_change(members, rest.size - size - taken);
        }
        self.square += curvature * (rest.size - size).powi(2);
        self.clusters.settle(ranks, rest);
        let beta = &mut self.model.current.parts_mut().beta[self.n_free..];
        // Adding zero makes a negative zero positive.
        members.iter().for_each(|member| beta[member.place] = member.sign * rest.size + 0.0);
    }

    /// The model's curvature along `members`, and the trial step that was taken to measure it. That costs only
    /// their stored entries. None is taken if their `step` is zero.
    fn curvature(
        &mut self,
        members: &[Member],
        slope: f64,
        step: impl Fn(&Clusters, f64) -> f64,
    ) -> (f64, f64) {
        let own = |member: &Member| {
            self.model.steps.lipschitz(self.block(member)).expect("a column moves by its prox")
        };
        let guess: f64 = members.iter().map(own).sum();
        if members.len() == 1 {
            return (guess, 0.0);
        }
        let key = self.key(members);
        if let Some(ratio) = self.memory.curvature_ratios.get(&key) {
            return (ratio * guess, 0.0);
        }
        let step = step(self.clusters, guess).abs();
        if step == 0.0 {
            return (guess, 0.0);
        }
        // A shorter trial would be lost in the rounding of the change so far.
        let trial = step.max(((self.distance + self.square) / guess).sqrt());
        self.add_to_change(members, trial);
        let ratio = ((self.slope(members) - slope) / trial / guess).max(MIN_CURVATURE_RATIO);
        self.memory.curvature_ratios.insert(key, ratio);
        (ratio * guess, trial)
    }

    fn entry(&self, place: usize) -> f64 {
        self.model.current.beta()[self.n_free + place]
    }

    /// The member's number, which outlasts changes of the working set.
    fn block(&self, member: &Member) -> usize {
        self.model.slots[self.model.n_free_slots + member.place].block
    }

    /// The model's slope along `members`.
    fn slope(&mut self, members: &[Member]) -> f64 {
        let (mut total, mut gradient) = (0.0, [0.0]);
        for member in members {
            self.model.block_gradient(self.model.n_free_slots + member.place, &mut gradient);
            total += member.sign * gradient[0];
        }
        total
    }

    /// Lets the model's gradient follow a step along `members`.
    fn add_to_change(&mut self, members: &[Member], step: f64) {
        let QuadraticModel { updates, slots, n_free_slots, current, .. } = self.model;
        let change = current.parts_mut().change;
        for member in members {
            updates.add(&slots[*n_free_slots + member.place], &[member.sign * step], change);
        }
    }

    /// The same for any order of `members` and for their opposite, and all but surely for no others.
    fn key(&self, members: &[Member]) -> u64 {
        let each = members.iter().map(|member| {
            let mut hasher = DefaultHasher::new();
            hasher.write_usize(self.block(member));
            if member.sign > 0.0 { hasher.finish() } else { hasher.finish().wrapping_neg() }
        });
        let key = each.fold(0, u64::wrapping_add);
        key.min(key.wrapping_neg())
    }
}
