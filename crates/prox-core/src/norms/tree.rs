//! Jenatton, Mairal, Obozinski and Bach 2011, *Proximal methods for hierarchical sparse coding*: the prox
//! shrinks each group after those within it.

use std::sync::Arc;

use crate::parameters::{PenaltyError, check_size, checked_list};
use crate::probes::require;
use crate::thresholding::{indicator, least_float_where, scale_within, shrink};
use crate::vector::{gather, is_zero, norm_of, scatter};
use crate::{BlockProperties, Groups, Penalty};

/// `λ Σₖ wₖ ‖β[Gₖ]‖₂` over groups that nest as a tree, with `wₖ = 1` by default. A group that is zero takes all
/// those within it along.
///
/// ```
/// use prox_core::{Penalty, TreeNormL2};
///
/// let mut x = [3.0, 0.5];
/// TreeNormL2::new(1.0, 2, [vec![0, 1], vec![1]])?.prox(&mut x, 1.0);
/// assert_eq!(x, [2.0, 0.0]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct TreeNormL2 {
    lambda: f64,
    n_features: usize,
    /// The smallest first, each with its place among the weights.
    groups: Arc<[(Vec<usize>, usize)]>,
    weights: Arc<[f64]>,
    covers_all: bool,
}

impl TreeNormL2 {
    /// The penalty at the finite strength `lambda ≥ 0`. Of two groups that share a column, one must hold the other.
    pub fn new(
        lambda: f64,
        n_features: usize,
        groups: impl IntoIterator<Item: IntoIterator<Item = usize>>,
    ) -> Result<Self, PenaltyError> {
        Groups::from_sizes([n_features])?;
        let mut groups = Vec::from_iter(groups.into_iter().map(Vec::from_iter).zip(0..));
        groups.sort_by_key(|group| group.0.len());
        let mut parents = vec![None; n_features];
        for (columns, k) in groups.iter().rev() {
            let parent = columns.first().and_then(|&j| parents.get(j).copied());
            let is_nested =
                columns.iter().all(|&j| parents.get_mut(j).map(|last| last.replace(*k)) == parent);
            let rule = "each group must list distinct columns in range, and nest in any that it meets; others can overlap as terms of a Composite";
            require(is_nested && parent.is_some(), rule)?;
        }
        Ok(Self {
            lambda: check_size("lambda", lambda)?,
            n_features,
            weights: vec![1.0; groups.len()].into(),
            groups: groups.into(),
            covers_all: !parents.contains(&None),
        })
    }

    /// Replaces the weights: one per group, in the order given, each finite and above 0.
    pub fn with_weights(self, weights: impl AsRef<[f64]>) -> Result<Self, PenaltyError> {
        let (len, is_allowed) = (self.groups.len(), |w: f64| w > 0.0 && w.is_finite());
        let weights =
            checked_list("weights", weights.as_ref(), len, is_allowed, "finite and above 0")?;
        Ok(Self { weights, ..self })
    }

    fn shrink(&self, x: &mut [f64], amount: f64) {
        let mut block = Vec::new();
        for (columns, k) in &*self.groups {
            shrink(gather(x, columns, &mut block), amount * self.weights[*k]);
            scatter(&block, columns, x);
        }
    }

    /// The least strength whose prox is zero.
    fn dual_norm(&self, v: &[f64]) -> f64 {
        least_float_where(0.0, f64::INFINITY, |amount| {
            let mut moved = v.to_vec();
            self.shrink(&mut moved, amount);
            is_zero(&moved)
        })
    }
}

impl Penalty for TreeNormL2 {
    fn value(&self, x: &[f64]) -> f64 {
        let term = |(columns, k): &(Vec<usize>, usize)| {
            self.weights[*k] * norm_of(columns.iter().map(|&j| x[j]))
        };
        self.lambda * self.groups.iter().map(term).sum::<f64>()
    }

    fn prox(&self, x: &mut [f64], step: f64) {
        self.shrink(x, step * self.lambda);
    }

    fn n_features(&self) -> Option<usize> {
        Some(self.n_features)
    }

    fn conjugate(&self, v: &[f64]) -> Option<f64> {
        let mut moved = v.to_vec();
        self.prox(&mut moved, 1.0);
        (self.covers_all && self.lambda > 0.0).then(|| indicator(is_zero(&moved)))
    }

    fn dual_scale(&self, v: &[f64]) -> Option<f64> {
        (self.covers_all && self.lambda > 0.0).then(|| scale_within(self.lambda, self.dual_norm(v)))
    }

    crate::penalty::proportional_to_lambda!(self => BlockProperties::ABSOLUTE);
}
