//! Coordinate descent on a quadratic model, where a coordinate is a cluster or a piece of one.

use std::collections::HashMap;
use std::ops::Range;

use prox_core::vector::pools;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::clusters::Clusters;
use super::columns::{Columns, Member};
use crate::certificate::MIN_CURVATURE;

/// Below this share of what orthogonal columns would have, a measured curvature may be rounding error.
const LEAST_CURVATURE: f64 = 1e-6;
/// Clusters come and go along a path, so their curvatures are forgotten when there are this many.
const MAX_REMEMBERED: usize = 1 << 16;

/// What outlasts one model.
pub struct Memory {
    /// By [`Columns::key`], under the current Hessian.
    pub curvatures: HashMap<u64, f64>,
    rng: Xoshiro256PlusPlus,
}

impl Default for Memory {
    fn default() -> Self {
        Self { curvatures: HashMap::new(), rng: Xoshiro256PlusPlus::seed_from_u64(0) }
    }
}

/// A compact point, and what is known of the loss there.
#[derive(Clone, Copy)]
pub struct Expansion<'e> {
    pub beta: &'e [f64],
    pub gradient: &'e [f64],
    pub n_free: usize,
    /// The penalty's, times the strength.
    pub weights: &'e [f64],
}

pub struct Sweeper<'s, 'a> {
    pub beta: Vec<f64>,
    at: Expansion<'s>,
    clusters: Clusters,
    columns: &'s mut Columns<'a>,
    memory: &'s mut Memory,
    /// The diagonal of a typical Hessian, and whether the model has that one.
    squares: &'s [f64],
    is_typical: bool,
    /// The sum of all squared steps, in the Hessian's norm.
    travelled: f64,
    /// The members of the cluster that is being split, and the change in each one's slope.
    splitting: Vec<(Member, f64)>,
    piece: Vec<Member>,
}

impl<'s, 'a> Sweeper<'s, 'a> {
    pub fn new(
        at: Expansion<'s>,
        columns: &'s mut Columns<'a>,
        memory: &'s mut Memory,
        squares: &'s [f64],
        is_typical: bool,
    ) -> Self {
        if !is_typical || memory.curvatures.len() > MAX_REMEMBERED {
            memory.curvatures.clear();
        }
        Self {
            beta: at.beta.to_vec(),
            at,
            clusters: Clusters::new(at.beta, at.n_free, at.weights),
            columns,
            memory,
            squares,
            is_typical,
            travelled: 0.0,
            splitting: Vec::new(),
            piece: Vec::new(),
        }
    }

    /// Visits every cluster, and the zeros if it `is_full`. Returns the sum of the squared steps.
    pub fn sweep(&mut self, is_full: bool) -> f64 {
        let before = self.travelled;
        let mut leaders =
            Vec::from_iter(self.clusters.runs().map(|it| self.clusters.places(it)[0]));
        // A fixed order is many times slower on correlated columns.
        leaders.shuffle(&mut self.memory.rng);
        for place in leaders {
            let (run, sign) = (self.clusters.run_of(place), self.beta[place].signum());
            match run.len() {
                _ if self.beta[place] == 0.0 => {}
                1 => self.step(&[Member { place, sign }], None),
                _ => self.split(run, false),
            }
        }
        if is_full {
            self.split(self.clusters.zeros(), true);
        }
        (0..self.at.n_free).for_each(|place| self.step_free(place));
        self.travelled - before
    }

    /// Ranks a cluster's members by how hard the loss pulls them outwards, pools those whose weights would
    /// swap them again, and moves each pool.
    fn split(&mut self, run: Range<usize>, is_zero: bool) {
        let (mut members, mut piece) =
            (std::mem::take(&mut self.splitting), std::mem::take(&mut self.piece));
        let (gradient, weights) = (self.at.gradient, self.clusters.weights(run.clone()));
        let pull =
            |(member, product): &(Member, f64)| -member.sign * gradient[member.place] - product;
        members.clear();
        for &place in self.clusters.places(run) {
            let product = self.columns.product(&[Member { place, sign: 1.0 }]);
            let sign = if is_zero { -gradient[place] - product } else { self.beta[place] }.signum();
            let entry = (Member { place, sign }, sign * product);
            if !is_zero || pull(&entry) > weights[weights.len() - 1] {
                members.push(entry);
            }
        }
        members.sort_unstable_by(|a, b| pull(b).total_cmp(&pull(a)));
        let pools = pools(members.iter().zip(weights).map(|(it, weight)| pull(it) - weight));

        // Outer pieces go first, so that they are not in the others' way.
        let (rising, falling) = pools.split_at(pools.partition_point(|pool| pool.0 > 0.0));
        let falling = if is_zero { &[] } else { falling };
        let (mut left, mut is_current) = (&members[..], true);
        for (excess, len) in rising.iter().chain(falling.iter().rev()) {
            let taken = if *excess > 0.0 {
                left.split_off(..*len)
            } else {
                left.split_off(left.len() - len..)
            };
            let taken = taken.expect("the pools cover the members");
            piece.clear();
            piece.extend(taken.iter().map(|it| it.0));
            let product =
                std::mem::take(&mut is_current).then(|| taken.iter().map(|it| it.1).sum());
            self.step(&piece, product);
        }
        (self.splitting, self.piece) = (members, piece);
    }

    /// Minimises the model along some `members` of one cluster, whose `product` may be known.
    fn step(&mut self, members: &[Member], product: Option<f64>) {
        let ranks = self.clusters.lead(members.iter().map(|it| it.place));
        let product = product.unwrap_or_else(|| self.columns.product(members));
        let (size, slope) = (self.beta[members[0].place].abs(), self.slope(members) + product);
        let (curvature, taken) = self.curvature(members, product, |clusters, curvature| {
            clusters.rest(ranks.clone(), slope, curvature).size - size
        });
        let rest = self.clusters.rest(ranks.clone(), slope, curvature);
        self.advance(members, rest.size - size, taken, curvature);
        self.clusters.settle(ranks, rest);
        // Adding zero makes a negative zero positive.
        members.iter().for_each(|it| self.beta[it.place] = it.sign * rest.size + 0.0);
    }

    fn step_free(&mut self, place: usize) {
        let members = &[Member { place, sign: 1.0 }];
        let product = self.columns.product(members);
        let slope = self.slope(members) + product;
        let (curvature, taken) = self.curvature(members, product, |_, it| -slope / it);
        self.advance(members, -slope / curvature, taken, curvature);
        self.beta[place] -= slope / curvature;
    }

    fn slope(&self, members: &[Member]) -> f64 {
        members.iter().map(|it| it.sign * self.at.gradient[it.place]).sum()
    }

    /// Completes a `step` of which some has been `taken`.
    fn advance(&mut self, members: &[Member], step: f64, taken: f64, curvature: f64) {
        if step != taken {
            self.columns.add(members, step - taken);
        }
        self.travelled += curvature * step * step;
    }

    /// The model's curvature along `members`, and the trial step that was taken to measure it. That costs only
    /// their stored entries. None is taken if their `step` is zero.
    fn curvature(
        &mut self,
        members: &[Member],
        product: f64,
        step: impl Fn(&Clusters, f64) -> f64,
    ) -> (f64, f64) {
        let guess = members.iter().map(|it| self.squares[it.place]).sum::<f64>().max(MIN_CURVATURE);
        if self.is_typical && members.len() == 1 {
            return (guess, 0.0);
        }
        let key = self.columns.key(members);
        if let Some(&known) = self.memory.curvatures.get(&key) {
            return (known, 0.0);
        }
        let step = step(&self.clusters, guess).abs();
        if step == 0.0 {
            return (guess, 0.0);
        }
        // A shorter trial would be lost in the rounding of the change so far.
        let trial = step.max((self.travelled / guess).sqrt());
        self.columns.add(members, trial);
        let found =
            ((self.columns.product(members) - product) / trial).max(LEAST_CURVATURE * guess);
        self.memory.curvatures.insert(key, found);
        (found, trial)
    }
}
