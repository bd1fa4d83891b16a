use prox_core::vector::sum;
use prox_design::{Rounding, SweptColumns, for_each_fetched};
use prox_losses::Curvature;

use crate::block_cd::copy_budget;

/// A place in a compact vector, and the sign with which it follows its cluster.
#[derive(Clone, Copy)]
pub struct Member {
    pub place: usize,
    pub sign: f64,
}

/// The working set's columns, and the change `Xδ` since the model was expanded.
pub struct Columns<'a> {
    typical: Curvature<'a>,
    store: Box<dyn SweptColumns + 'a>,
    /// The store's block for each column that it has, and for each place.
    known: Vec<Option<usize>>,
    blocks: Vec<usize>,
    change: Vec<f64>,
    pub is_rounded: bool,
}

impl<'a> Columns<'a> {
    /// Given the loss at zero, which sets their scale, it works on copies in `f32`.
    pub fn new(typical: Curvature<'a>, null_loss: Option<f64>) -> Self {
        let (x, weights) = (typical.design, typical.weights.as_deref());
        let rounding = null_loss.map(|loss| {
            let unit = (loss / weights.map_or(x.n_rows() as f64, sum)).sqrt();
            let bytes = copy_budget(x.n_rows(), x.n_stored(&Vec::from_iter(0..x.n_cols())));
            Rounding::new(bytes, if unit.is_normal() { unit } else { 1.0 })
        });
        let store = x.swept(weights, rounding);
        let (known, change) = (vec![None; x.n_cols()], vec![0.0; store.change_len()]);
        Self { typical, store, known, blocks: Vec::new(), change, is_rounded: null_loss.is_some() }
    }

    /// Makes these columns the places of a compact vector.
    pub fn cover(&mut self, columns: &[usize]) {
        let new = Vec::from_iter(columns.chunks(1).filter(|j| self.known[j[0]].is_none()));
        for_each_fetched(self.typical.design, &new, |run| {
            new[run].iter().for_each(|j| self.known[j[0]] = Some(self.store.push(j)));
        });
        self.blocks = columns.iter().filter_map(|&j| self.known[j]).collect();
    }

    /// Takes the row weights of another Hessian, on these `columns`.
    pub fn follow(&mut self, local: Curvature<'a>, columns: &[usize]) {
        if !local.weights.as_deref().is_some_and(|weights| self.store.reweight(weights)) {
            *self = Self::new(local, None);
            self.cover(columns);
        }
    }

    /// Runs `work` from a change of zero.
    pub fn expanded<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.change.fill(0.0);
        self.store.hold(&self.change);
        let result = work(self);
        self.store.release(&mut self.change);
        result
    }

    /// How much the model's slope along `members` has changed.
    pub fn product(&mut self, members: &[Member]) -> f64 {
        let each = members.iter().map(|member| {
            let mut product = [0.0];
            self.store.product(self.blocks[member.place], &self.change, &mut product);
            member.sign * product[0]
        });
        each.sum()
    }

    pub fn add(&mut self, members: &[Member], step: f64) {
        for member in members {
            self.store.add(self.blocks[member.place], &[member.sign * step], &mut self.change);
        }
    }

    /// The same for any order of `members` and for their opposite, and all but surely for no others.
    pub fn key(&self, members: &[Member]) -> u64 {
        let each = members.iter().map(|member| {
            let mut hasher = std::hash::DefaultHasher::new();
            std::hash::Hasher::write_usize(&mut hasher, self.blocks[member.place]);
            std::hash::Hasher::finish(&hasher).wrapping_mul(member.sign as i64 as u64)
        });
        let key = each.fold(0, u64::wrapping_add);
        key.min(key.wrapping_neg())
    }
}
