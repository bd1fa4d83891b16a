use std::ops::Range;

/// The penalised entries of a compact vector, by descending magnitude. A run of equal ones is a cluster.
pub struct Clusters {
    /// The place in the vector at each rank, and its magnitude.
    order: Vec<usize>,
    sizes: Vec<f64>,
    /// The rank of each place.
    ranks: Vec<usize>,
    weights: Vec<f64>,
    /// The sum of the weights before each rank.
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
    /// Of `beta` without its first `n_free` entries. There is a weight for each of the others.
    pub fn new(beta: &[f64], n_free: usize, weights: &[f64]) -> Self {
        let mut order = Vec::from_iter(n_free..beta.len());
        order.sort_by(|&a, &b| beta[b].abs().total_cmp(&beta[a].abs()));
        let (mut ranks, mut sums) = (vec![0; beta.len()], vec![0.0]);
        for (rank, &place) in order.iter().enumerate() {
            ranks[place] = rank;
            sums.push(sums[rank] + weights[rank]);
        }
        let sizes = order.iter().map(|&place| beta[place].abs()).collect();
        Self { order, sizes, ranks, weights: weights.to_vec(), sums }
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
        if above.last() == Some(&size) { above.partition_point(|&it| it > size) } else { rank }
    }

    fn run_end(&self, rank: usize) -> usize {
        let (size, below) = (self.sizes[rank], &self.sizes[rank + 1..]);
        let is_tied = below.first() == Some(&size);
        rank + 1 + if is_tied { below.partition_point(|&it| it == size) } else { 0 }
    }

    pub fn places(&self, ranks: Range<usize>) -> &[usize] {
        &self.order[ranks]
    }

    pub fn weights(&self, ranks: Range<usize>) -> &[f64] {
        &self.weights[ranks]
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
            let turn = if rank < ranks.start { span.len() - len } else { len };
            self.order[span.clone()].rotate_left(turn);
            self.sizes[span.clone()].rotate_left(turn);
            span.for_each(|rank| self.ranks[self.order[rank]] = rank);
        }
    }
}
