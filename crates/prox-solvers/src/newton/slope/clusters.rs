use std::cmp::Reverse;
use std::ops::Range;

use prox_core::vector::dot;
use prox_core::{BlockPenalty, Slope};

/// A place among the penalised entries, and the sign with which it follows its cluster.
#[derive(Clone, Copy)]
pub struct Member {
    pub place: usize,
    pub sign: f64,
}

/// The penalised entries of a compact vector, by descending magnitude. A run of equal ones is a cluster.
pub struct Clusters {
    slope: Slope,
    pub is_non_negative: bool,
    /// The place in the vector at each rank, and its magnitude.
    order: Vec<usize>,
    sizes: Vec<f64>,
    /// The rank of each place.
    ranks: Vec<usize>,
    /// The weight of each rank, times the strength.
    pub weights: Vec<f64>,
    first_weight: f64,
    /// The sum of those before each rank.
    sums: Vec<f64>,
}

/// Where some entries that move as one come to rest.
#[derive(Clone, Copy)]
pub struct Rest {
    rank: usize,
    /// Negative if they have passed through zero.
    pub size: f64,
}

impl Clusters {
    pub fn new(slope: Slope, is_non_negative: bool) -> Self {
        let (order, sizes, ranks, weights, first_weight, sums) = Default::default();
        Self { slope, is_non_negative, order, sizes, ranks, weights, first_weight, sums }
    }

    /// Takes the penalised entries `beta`, and the strength that `penalty` has.
    pub fn sort(&mut self, beta: &[f64], penalty: &dyn BlockPenalty) {
        // A single entry of 1 costs the strength times the first weight.
        let first = penalty.block_value(0, &[1.0]);
        let is_unchanged = |(&place, &size): (&usize, &f64)| beta[place].abs() == size;
        if self.weights.len() != beta.len() || self.first_weight != first {
            let strength = first / self.slope.weights()[0];
            self.weights =
                self.slope.weights()[..beta.len()].iter().map(|w| strength * w).collect();
            (self.first_weight, self.sums) = (first, vec![0.0; beta.len() + 1]);
            for rank in 0..beta.len() {
                self.sums[rank + 1] = self.sums[rank] + self.weights[rank];
            }
        } else if self.order.iter().zip(&self.sizes).all(is_unchanged) {
            return;
        }
        // Magnitudes are ordered as their bits are.
        let mut entries = Vec::with_capacity(beta.len());
        let non_zeros = (0..beta.len()).filter(|&place| beta[place] != 0.0);
        entries.extend(non_zeros.map(|place| (beta[place].abs().to_bits(), place)));
        entries.sort_unstable_by_key(|entry| Reverse(entry.0));
        entries.extend((0..beta.len()).filter(|&place| beta[place] == 0.0).map(|place| (0, place)));
        (self.sizes, self.order) =
            entries.iter().map(|&(bits, place)| (f64::from_bits(bits), place)).unzip();
        self.ranks.resize(beta.len(), 0);
        self.order.iter().enumerate().for_each(|(rank, &place)| self.ranks[place] = rank);
    }

    pub fn penalty(&self) -> f64 {
        dot(&self.sizes, &self.weights)
    }

    /// The penalty's gradient along the clusters of `beta`: each member has its cluster's mean weight.
    pub fn write_subgradient(&self, beta: &[f64], out: &mut [f64]) {
        out.fill(0.0);
        for run in self.runs() {
            let weight = (self.sums[run.end] - self.sums[run.start]) / run.len() as f64;
            self.order[run].iter().for_each(|&place| out[place] = weight.copysign(beta[place]));
        }
    }

    /// The ranks of each cluster that is not zero.
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        let mut end = 0;
        self.sizes[..self.zeros().start].chunk_by(|a, b| a == b).map(move |run| {
            end += run.len();
            end - run.len()..end
        })
    }

    pub fn zeros(&self) -> Range<usize> {
        self.sizes.partition_point(|&size| size > 0.0)..self.sizes.len()
    }

    pub fn run_of(&self, place: usize) -> Range<usize> {
        self.run_start(self.ranks[place])..self.run_end(self.ranks[place])
    }

    fn run_start(&self, rank: usize) -> usize {
        let (size, above) = (self.sizes[rank], &self.sizes[..rank]);
        if above.last() == Some(&size) {
            above.partition_point(|&other| other > size)
        } else {
            rank
        }
    }

    fn run_end(&self, rank: usize) -> usize {
        let (size, below) = (self.sizes[rank], &self.sizes[rank + 1..]);
        let is_tied = below.first() == Some(&size);
        rank + 1 + if is_tied { below.partition_point(|&other| other == size) } else { 0 }
    }

    pub fn places(&self, ranks: Range<usize>) -> &[usize] {
        &self.order[ranks]
    }

    /// Puts these `places` of one cluster at its head, and returns their ranks.
    pub fn lead(&mut self, places: impl ExactSizeIterator<Item = usize>) -> Range<usize> {
        let (len, mut places) = (places.len(), places.peekable());
        let start = places.peek().map_or(0, |&first| self.run_start(self.ranks[first]));
        for (rank, place) in (start..).zip(places) {
            let (from, other) = (self.ranks[place], self.order[rank]);
            self.order.swap(rank, from);
            (self.ranks[place], self.ranks[other]) = (rank, from);
        }
        start..start + len
    }

    /// Minimises `slope · δ + curvature · δ²/2` and the penalty, where the magnitude at the `ranks` that
    /// lead a cluster grows by `δ`: the paper's thresholding operator, searched from where they are.
    pub fn rest(&self, ranks: Range<usize>, slope: f64, curvature: f64) -> Rest {
        let (len, unpenalised) = (ranks.len(), self.sizes[ranks.start] - slope / curvature);
        let unpenalised = if self.is_non_negative { unpenalised.max(0.0) } else { unpenalised };
        let size_at = |rank: usize| {
            let weight =
                if len == 1 { self.weights[rank] } else { self.sums[rank + len] - self.sums[rank] };
            unpenalised.abs() - weight / curvature
        };
        let rest = |rank, size: f64| Rest { rank, size: size.copysign(unpenalised) };
        let (mut rank, mut size) = (ranks.start, size_at(ranks.start));
        while rank > 0 && size > self.sizes[rank - 1] {
            let (above, next) = (self.sizes[rank - 1], self.run_start(rank - 1));
            size = size_at(next);
            if size <= above {
                return rest(rank, above);
            }
            rank = next;
        }
        // After a way up, the next cluster down has been passed already.
        while let Some(&below) = self.sizes.get(rank + len).filter(|_| rank >= ranks.start) {
            if size >= below || below == 0.0 {
                break;
            }
            let next = self.run_end(rank + len) - len;
            size = size_at(next);
            if size >= below {
                return rest(rank, below);
            }
            rank = next;
        }
        rest(rank, size.max(0.0))
    }

    /// Moves the entries at `ranks` to their rest.
    pub fn settle(&mut self, ranks: Range<usize>, Rest { rank, size }: Rest) {
        let len = ranks.len();
        self.sizes[ranks.clone()].fill(size.abs());
        if rank != ranks.start {
            let span = rank.min(ranks.start)..rank.max(ranks.start) + len;
            let shift = if rank < ranks.start { span.len() - len } else { len };
            self.order[span.clone()].rotate_left(shift);
            self.sizes[span.clone()].rotate_left(shift);
            span.for_each(|rank| self.ranks[self.order[rank]] = rank);
        }
    }
}
