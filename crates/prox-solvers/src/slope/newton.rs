//! A Newton step in the clusters' magnitudes, in which the penalty is linear while they keep their order.
//! Where two meet on the way, they merge or pass each other, and the step turns.

use std::ops::Range;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::inverse::{inverse, inverse_scratch};
use faer::{Mat, Par};
use prox_core::vector::{add_scaled, sum};
use prox_design::linalg::JitteredCholesky;
use prox_losses::Curvature;

use super::clusters::Clusters;
use super::columns::Member;
use super::sweep::Expansion;

/// The most clusters. Their Hessian's factor and its inverse then take 220 MB.
const MAX_CLUSTERS: usize = 3000;
/// The clusters whose columns of the Hessian share a pass over `X`.
const WIDTH: usize = 16;
/// With more clusters than rows the Hessian is singular. The step is then long, and ends in merges.
const FIRST_JITTER: f64 = 1e-11;
/// Clusters could pass each other quadratically often, so after this many passes for each they only merge.
const PASSES_EACH: usize = 4;

/// The coordinates of a step: the unpenalised columns, and then the clusters from the largest.
pub struct Face {
    members: Vec<Member>,
    spans: Vec<Range<usize>>,
}

/// Clusters that have merged, and their number of columns.
struct Train {
    coordinates: Vec<usize>,
    len: usize,
}

impl Face {
    pub fn new(at: Expansion<'_>) -> Self {
        let (clusters, n_free) = (Clusters::new(at.beta, at.n_free, at.weights), at.n_free);
        let free = (0..n_free).map(|place| Member { place, sign: 1.0 });
        let others = clusters.places(0..clusters.zeros().start).iter();
        let others = others.map(|&place| Member { place, sign: at.beta[place].signum() });
        let runs = clusters.runs().map(|run| n_free + run.start..n_free + run.end);
        let spans = (0..n_free).map(|place| place..place + 1).chain(runs).collect();
        Self { members: free.chain(others).collect(), spans }
    }

    fn columns(&self, of_places: &[usize]) -> Vec<usize> {
        self.members.iter().map(|member| of_places[member.place]).collect()
    }

    /// The multiplications in a step, unless it is too large.
    pub fn cost(&self, curvature: &Curvature<'_>, columns: &[usize]) -> Option<f64> {
        let (x, len) = (curvature.design, self.spans.len());
        let each = x.n_stored(&self.columns(columns)) / 2 + 4 * x.n_rows() + len * len / 2;
        (1..=MAX_CLUSTERS).contains(&len).then_some(len as f64 * each as f64)
    }

    /// Each column of the true Hessian, from its diagonal down.
    fn hessian(&self, curvature: &Curvature<'_>, columns: &[usize]) -> Vec<Vec<f64>> {
        let (x, columns) = (curvature.design, self.columns(columns));
        let signs = Vec::from_iter(self.members.iter().map(|member| member.sign));
        let (mut hessian, mut moves, mut products) = (Vec::new(), Vec::new(), Vec::new());
        for spans in self.spans.chunks(WIDTH) {
            moves.clear();
            moves.resize(spans.len() * x.n_rows(), 0.0);
            for (span, moves) in spans.iter().zip(moves.chunks_mut(x.n_rows())) {
                x.add_product(&columns[span.clone()], &signs[span.clone()], moves);
                curvature.weigh(moves);
            }
            let top = spans[0].start;
            products.resize(spans.len() * (columns.len() - top), 0.0);
            x.transpose_product(&columns[top..], &moves, &mut products);
            for products in products.chunks(columns.len() - top) {
                let entry = |span: &Range<usize>| -> f64 {
                    span.clone().map(|i| signs[i] * products[i - top]).sum()
                };
                hessian.push(self.spans[hessian.len()..].iter().map(entry).collect::<Vec<_>>());
            }
        }
        hessian
    }

    /// The compact point at which the step ends. `columns` are those of the places.
    pub fn step(
        &self,
        at: Expansion<'_>,
        curvature: &Curvature<'_>,
        columns: &[usize],
    ) -> Option<Vec<f64>> {
        let (hessian, len) = (self.hessian(curvature, columns), self.spans.len());
        let factor = JitteredCholesky::new(len, |i, j| hessian[j][i - j], FIRST_JITTER)?;
        drop(hessian);
        let pull = |span: &Range<usize>| {
            let ranks = span.start.saturating_sub(at.n_free)..span.end.saturating_sub(at.n_free);
            let slopes =
                self.members[span.clone()].iter().map(|it| it.sign * at.gradient[it.place]);
            -slopes.sum::<f64>() - sum(&at.weights[ranks])
        };
        let leaders = self.spans.iter().map(|span| self.members[span.start]);
        let train = |i: usize| Train { coordinates: vec![i], len: self.spans[i].len() };
        let mut way = Way {
            sizes: leaders.map(|it| it.sign * at.beta[it.place]).collect(),
            left: factor.solve(&Vec::from_iter(self.spans.iter().map(pull))),
            trains: (at.n_free..len).map(train).collect(),
            ties: Vec::new(),
            passes_left: PASSES_EACH * len,
            inverse: inverted(factor),
        };
        while way.advance().and_then(|i| way.turn(i, at.weights)).is_some() {}

        let mut sizes = way.sizes[..at.n_free].to_vec();
        sizes.resize(len, 0.0);
        for Train { coordinates, .. } in &way.trains {
            coordinates.iter().for_each(|&i| sizes[i] = way.sizes[coordinates[0]].max(0.0));
        }
        let mut beta = vec![0.0; at.beta.len()];
        for (span, size) in self.spans.iter().zip(sizes) {
            self.members[span.clone()].iter().for_each(|it| beta[it.place] = it.sign * size + 0.0);
        }
        Some(beta)
    }
}

/// It costs as much as a few turns would by triangular solves.
fn inverted(JitteredCholesky { factor, units, .. }: JitteredCholesky) -> Mat<f64> {
    let len = units.len();
    let (mut out, mut buffer) =
        (Mat::zeros(len, len), MemBuffer::new(inverse_scratch::<f64>(len, Par::Seq)));
    inverse(out.as_mut(), factor.as_ref(), Par::Seq, MemStack::new(&mut buffer));
    for (i, j) in (0..len).flat_map(|j| (j..len).map(move |i| (i, j))) {
        out[(i, j)] *= units[i] * units[j];
        out[(j, i)] = out[(i, j)];
    }
    out
}

/// A step that is under way.
struct Way {
    /// Of the Hessian.
    inverse: Mat<f64>,
    sizes: Vec<f64>,
    /// From there to the model's minimiser, for the trains in their present order.
    left: Vec<f64>,
    /// Those that are not zero, from the largest.
    trains: Vec<Train>,
    /// The directions that merges have ruled out, orthonormal under the Hessian.
    ties: Vec<Vec<f64>>,
    passes_left: usize,
}

impl Way {
    /// How far train `i` is above the next, or the last above zero, in a vector of coordinates.
    fn lead(&self, i: usize, vector: &[f64]) -> f64 {
        let entry = |train: &Train| vector[train.coordinates[0]];
        entry(&self.trains[i]) - self.trains.get(i + 1).map_or(0.0, entry)
    }

    /// Goes on to the end, or until a train meets the next. Returns that train.
    fn advance(&mut self) -> Option<usize> {
        let meetings = (0..self.trains.len()).filter_map(|i| {
            let (lead, closing) = (self.lead(i, &self.sizes).max(0.0), -self.lead(i, &self.left));
            (closing > lead).then(|| (lead / closing, i))
        });
        let first = meetings.min_by(|a, b| a.0.total_cmp(&b.0));
        let share = first.map_or(1.0, |first| first.0);
        add_scaled(&mut self.sizes, share, &self.left);
        self.left.iter_mut().for_each(|left| *left *= 1.0 - share);
        Some(first?.1)
    }

    /// Lets train `i` pass the next, if it still would once they have swapped weights, and otherwise merges
    /// them. `None` if rounding has left no direction that parts them.
    fn turn(&mut self, i: usize, weights: &[f64]) -> Option<()> {
        let mut apart = vec![0.0; self.sizes.len()];
        for (train, side) in self.trains[i..].iter().zip([1.0, -1.0]) {
            add_scaled(&mut apart, side, self.inverse.col_as_slice(train.coordinates[0]));
        }
        self.ties.iter().for_each(|tie| add_scaled(&mut apart, -self.lead(i, tie), tie));
        let give = Some(self.lead(i, &apart)).filter(|&give| give > 0.0)?;
        let to_merge = -self.lead(i, &self.left) / give;

        if let [this, next, ..] = &self.trains[i..] {
            let weights = &weights[self.trains[..i].iter().map(|train| train.len).sum()..];
            let relief = (0..this.len).map(|rank| weights[rank] - weights[rank + next.len]).sum();
            if relief < to_merge && self.passes_left > 0 {
                self.passes_left -= 1;
                add_scaled(&mut self.left, relief, &apart);
                self.trains.swap(i, i + 1);
                return Some(());
            }
        }
        add_scaled(&mut self.left, to_merge, &apart);
        self.ties.push(apart.iter().map(|entry| entry / give.sqrt()).collect());
        let merged = self.trains.remove(i);
        if let Some(next) = self.trains.get_mut(i) {
            next.coordinates.extend(merged.coordinates);
            next.len += merged.len;
        }
        Some(())
    }
}
