use super::{Recombined, shifted_by_ones};
use crate::design::{each_vector, vector_count};
use crate::views::recombination::{Plan, Recombination};
use crate::{Design, Hints, Rounding, SweptColumns, SweptStore};

fn transposed(matrix: &[f64], height: usize) -> Vec<f64> {
    (0..height).flat_map(|i| matrix.iter().skip(i).step_by(height)).copied().collect()
}

#[deny(clippy::missing_trait_methods)]
impl Design for Recombined<'_> {
    fn n_rows(&self) -> usize {
        self.x.n_rows()
    }

    fn n_cols(&self) -> usize {
        self.t.n_cols()
    }

    fn hints(&self, columns: &[usize]) -> Hints {
        Hints { narrowest_piece: None, ..self.x.hints(&self.t.plan(columns).sources) }
    }

    fn add_product(&self, columns: &[usize], coefficients: &[f64], out: &mut [f64]) {
        let count = vector_count(self.n_rows(), out.len(), columns.len(), coefficients.len());
        let plan = self.t.plan(columns);
        let mut spread = vec![0.0; plan.sources.len() * count];
        each_vector(coefficients, columns.len(), &mut spread, plan.sources.len())
            .for_each(|(from, to)| plan.spread(from, to));
        self.x.add_product(&plan.sources, &spread, out);
    }

    fn transpose_product(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        let count = vector_count(self.n_rows(), vectors.len(), columns.len(), out.len());
        let plan = self.t.plan(columns);
        let mut products = vec![0.0; plan.sources.len() * count];
        self.x.transpose_product(&plan.sources, vectors, &mut products);
        plan.collect(&products, out);
    }

    fn gram(&self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]) {
        assert_eq!(out.len(), left.len() * right.len(), "one output per pair of columns");
        let (a, b) = (self.t.plan(left), self.t.plan(right));
        let mut inner = vec![0.0; b.sources.len() * a.sources.len()];
        self.x.gram(weights, &b.sources, &a.sources, &mut inner);
        let mut half = vec![0.0; right.len() * a.sources.len()];
        b.collect(&inner, &mut half);
        a.collect(&transposed(&half, right.len()), out);
    }

    fn squared_norms(&self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]) {
        assert_eq!(columns.len(), out.len(), "one output per column");
        let plan = self.t.plan(columns);
        if plan.is_diagonal() {
            let mut once = vec![0.0; columns.len()];
            self.x.squared_norms(weights, &plan.sources, out);
            plan.collect(out, &mut once);
            return plan.collect(&once, out);
        }
        let mut out = out.iter_mut();
        for block in columns.chunk_by(|&a, &b| self.t.shares_sources(a, b)) {
            let mut gram = vec![0.0; block.len() * block.len()];
            self.gram(weights, block, block, &mut gram);
            let diagonal = gram.iter().step_by(block.len() + 1);
            diagonal.zip(&mut out).for_each(|(square, out)| *out = square.max(0.0));
        }
    }

    fn fetch(&self, columns: &[usize]) {
        self.x.fetch(&self.t.plan(columns).sources);
    }

    crate::forward::derived_columns!();

    fn swept(&self, weights: Option<&[f64]>, rounding: Option<Rounding>) -> SweptStore<'_> {
        let inner = self.x.swept(weights, rounding);
        Box::new(Swept { inner, t: &self.t, plans: Vec::new(), scratch: Vec::new() })
    }
}

struct Swept<'a> {
    inner: SweptStore<'a>,
    t: &'a Recombination,
    plans: Vec<Plan<'a>>,
    scratch: Vec<f64>,
}

#[deny(clippy::missing_trait_methods)]
impl SweptColumns for Swept<'_> {
    fn push(&mut self, columns: &[usize]) -> usize {
        let plan = self.t.plan(columns);
        self.scratch.resize(self.scratch.len().max(plan.sources.len()), 0.0);
        let block = self.inner.push(&plan.sources);
        self.plans.push(plan);
        block
    }

    fn add(&mut self, block: usize, step: &[f64], change: &mut [f64]) {
        let spread = &mut self.scratch[..self.plans[block].sources.len()];
        self.plans[block].spread(step, spread);
        self.inner.add(block, spread, change);
    }

    fn product(&mut self, block: usize, change: &[f64], out: &mut [f64]) {
        let products = &mut self.scratch[..self.plans[block].sources.len()];
        self.inner.product(block, change, products);
        self.plans[block].collect(products, out);
    }

    crate::forward::forward_changes!();
}
