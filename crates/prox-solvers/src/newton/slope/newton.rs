//! A Newton step in the clusters' magnitudes, in which the penalty is linear while they keep their order.
//! Where two meet on the way, they merge or pass each other, and the step changes its direction. Such a place is a breakpoint.

use std::ops::Range;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::inverse::{inverse, inverse_scratch};
use faer::{Mat, Par};
use prox_core::vector::{add_scaled, sum};
use prox_design::linalg::JitteredCholesky;
use prox_losses::Curvature;

use super::clusters::{Clusters, Member};

/// One pass over `X` computes the Hessian's columns for this many clusters.
const CLUSTERS_PER_PASS: usize = 16;
/// With more clusters than rows the Hessian is singular. The step is then long, and ends in merges.
const FIRST_JITTER: f64 = 1e-11;
/// Clusters could pass each other quadratically often, so after this many passes for each they only merge.
const MAX_PASSES_EACH: usize = 4;

/// The coordinates of a step: the unpenalised columns, and then the clusters from the largest.
pub struct Face<'f> {
    /// With their places in the whole compact vector.
    members: Vec<Member>,
    spans: Vec<Range<usize>>,
    beta: &'f [f64],
    n_free: usize,
    weights: &'f [f64],
}

/// Clusters that have merged, and their number of columns.
struct MergedCluster {
    coordinates: Vec<usize>,
    len: usize,
}

impl<'f> Face<'f> {
    pub fn new(clusters: &'f Clusters, beta: &'f [f64], n_free: usize) -> Self {
        let free = (0..n_free).map(|place| Member { place, sign: 1.0 });
        let others = clusters.places(0..clusters.zeros().start).iter().map(|place| n_free + place);
        let others = others.map(|place| Member { place, sign: beta[place].signum() });
        let runs = clusters.runs().map(|run| n_free + run.start..n_free + run.end);
        let spans = (0..n_free).map(|place| place..place + 1).chain(runs).collect();
        let members = free.chain(others).collect();
        Self { members, spans, beta, n_free, weights: &clusters.weights }
    }

    /// Each column of the true Hessian, from its diagonal down.
    pub fn hessian(&self, curvature: &Curvature<'_>, columns: &[usize]) -> Vec<Vec<f64>> {
        let x = curvature.design;
        let columns = Vec::from_iter(self.members.iter().map(|member| columns[member.place]));
        let signs = Vec::from_iter(self.members.iter().map(|member| member.sign));
        let (mut hessian, mut moves, mut products) = (Vec::new(), Vec::new(), Vec::new());
        for spans in self.spans.chunks(CLUSTERS_PER_PASS) {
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

    /// The same from the working set's Gram matrix.
    pub fn summed(&self, gram: &Mat<f64>) -> Vec<Vec<f64>> {
        let mut hessian = Vec::new();
        for (position, span) in self.spans.iter().enumerate() {
            let mut column = vec![0.0; gram.nrows()];
            for member in &self.members[span.clone()] {
                add_scaled(&mut column, member.sign, gram.col_as_slice(member.place));
            }
            hessian.push(
                self.spans[position..].iter().map(|span| self.along(span, &column)).collect(),
            );
        }
        hessian
    }

    /// The product of one coordinate's direction with a compact vector.
    fn along(&self, span: &Range<usize>, vector: &[f64]) -> f64 {
        self.members[span.clone()].iter().map(|member| member.sign * vector[member.place]).sum()
    }

    /// The compact point at which the step ends.
    pub fn step(&self, gradient: &[f64], hessian: Vec<Vec<f64>>) -> Option<Vec<f64>> {
        let len = self.spans.len();
        let factor = JitteredCholesky::new(len, |i, j| hessian[j][i - j], FIRST_JITTER)?;
        drop(hessian);
        let descent = |span: &Range<usize>| {
            let ranks =
                span.start.saturating_sub(self.n_free)..span.end.saturating_sub(self.n_free);
            -self.along(span, gradient) - sum(&self.weights[ranks])
        };
        let leaders = self.spans.iter().map(|span| self.members[span.start]);
        let cluster = |i: usize| MergedCluster { coordinates: vec![i], len: self.spans[i].len() };
        let mut search = BreakpointSearch {
            sizes: leaders.map(|member| member.sign * self.beta[member.place]).collect(),
            left: factor.solve(&Vec::from_iter(self.spans.iter().map(descent))),
            merged: (self.n_free..len).map(cluster).collect(),
            ties: Vec::new(),
            passes_left: MAX_PASSES_EACH * len,
            inverse: inverted(factor),
        };
        while let Some(i) = search.advance() {
            if search.cross_breakpoint(i, self.weights).is_none() {
                break;
            }
        }

        let mut sizes = search.sizes[..self.n_free].to_vec();
        sizes.resize(len, 0.0);
        for MergedCluster { coordinates, .. } in &search.merged {
            coordinates.iter().for_each(|&i| sizes[i] = search.sizes[coordinates[0]].max(0.0));
        }
        let mut beta = vec![0.0; self.beta.len()];
        for (span, size) in self.spans.iter().zip(sizes) {
            for member in &self.members[span.clone()] {
                beta[member.place] = member.sign * size + 0.0;
            }
        }
        Some(beta)
    }
}

/// It costs as much as a few breakpoints would by triangular solves.
fn inverted(JitteredCholesky { factor, units, .. }: JitteredCholesky) -> Mat<f64> {
    let len = units.len();
    let mut out = Mat::zeros(len, len);
    let mut buffer = MemBuffer::new(inverse_scratch::<f64>(len, Par::Seq));
    inverse(out.as_mut(), factor.as_ref(), Par::Seq, MemStack::new(&mut buffer));
    for (i, j) in (0..len).flat_map(|j| (j..len).map(move |i| (i, j))) {
        out[(i, j)] *= units[i] * units[j];
        out[(j, i)] = out[(i, j)];
    }
    out
}

/// The exact search along a step, from one breakpoint to the next.
struct BreakpointSearch {
    /// Of the Hessian.
    inverse: Mat<f64>,
    sizes: Vec<f64>,
    /// From there to the model's minimiser, for the clusters in their present order.
    left: Vec<f64>,
    /// Those that are not zero, from the largest.
    merged: Vec<MergedCluster>,
    /// The directions that merges have ruled out, orthonormal under the Hessian.
    ties: Vec<Vec<f64>>,
    passes_left: usize,
}

impl BreakpointSearch {
    /// How far cluster `i` is above the next, or the last above zero, in a vector of coordinates.
    fn lead(&self, i: usize, vector: &[f64]) -> f64 {
        let entry = |cluster: &MergedCluster| vector[cluster.coordinates[0]];
        entry(&self.merged[i]) - self.merged.get(i + 1).map_or(0.0, entry)
    }

    /// Goes on to the end, or until a cluster meets the next. Returns that cluster.
    fn advance(&mut self) -> Option<usize> {
        let meetings = (0..self.merged.len()).filter_map(|i| {
            let (lead, closing) = (self.lead(i, &self.sizes).max(0.0), -self.lead(i, &self.left));
            (closing > lead).then(|| (lead / closing, i))
        });
        let first = meetings.min_by(|a, b| a.0.total_cmp(&b.0));
        let length = first.map_or(1.0, |first| first.0);
        add_scaled(&mut self.sizes, length, &self.left);
        self.left.iter_mut().for_each(|left| *left *= 1.0 - length);
        Some(first?.1)
    }

    /// Lets cluster `i` pass the next, if it still would once they have swapped weights, and otherwise merges
    /// them. `None` if rounding has left no direction that parts them.
    fn cross_breakpoint(&mut self, i: usize, weights: &[f64]) -> Option<()> {
        let mut apart = vec![0.0; self.sizes.len()];
        for (cluster, side) in self.merged[i..].iter().zip([1.0, -1.0]) {
            add_scaled(&mut apart, side, self.inverse.col_as_slice(cluster.coordinates[0]));
        }
        self.ties.iter().for_each(|tie| add_scaled(&mut apart, -self.lead(i, tie), tie));
        let inverse_curvature =
            Some(self.lead(i, &apart)).filter(|&inverse_curvature| inverse_curvature > 0.0)?;
        let to_merge = -self.lead(i, &self.left) / inverse_curvature;

        if let [this, next, ..] = &self.merged[i..] {
            let weights = &weights[self.merged[..i].iter().map(|cluster| cluster.len).sum()..];
            let weight_change =
                (0..this.len).map(|rank| weights[rank] - weights[rank + next.len]).sum();
            if weight_change < to_merge && self.passes_left > 0 {
                self.passes_left -= 1;
                add_scaled(&mut self.left, weight_change, &apart);
                self.merged.swap(i, i + 1);
                return Some(());
            }
        }
        add_scaled(&mut self.left, to_merge, &apart);
        self.ties.push(apart.iter().map(|entry| entry / inverse_curvature.sqrt()).collect());
        let above = self.merged.remove(i);
        if let Some(next) = self.merged.get_mut(i) {
            next.coordinates.extend(above.coordinates);
            next.len += above.len;
        }
        Some(())
    }
}
