use prox_core::vector::{is_zero, scatter};
use prox_core::{BlockPenalty, Groups};

use crate::active_set::ActiveSet;

/// Why a call on an [`AtomIterate`] was refused. The iterate is unchanged.
///
/// ```
/// use prox_iterates::{AtomIterate, IterateError};
///
/// let refusal = AtomIterate::from_slice(&prox_core::NormL1::new(1.0, 3)?, &[1.0]).unwrap_err();
/// assert_eq!(refusal, IterateError::Length { expected: 3, found: 1 });
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum IterateError {
    /// The penalty's groups are not the iterate's.
    #[error("the penalty's groups differ from the iterate's")]
    MismatchedGroups,
    /// A vector does not have one entry per column.
    #[error("the vector has {found} entries, but the groups have {expected} columns")]
    Length {
        /// The number of columns.
        expected: usize,
        /// The vector's length.
        found: usize,
    },
}

/// A vector `β` whose coordinates are a penalty's groups: atom `k` is `β[Gₖ]`, as one slice.
///
/// Every non-zero atom is active, because mutable access activates it. An active atom may be
/// zero until [`drop_zeros`](Self::drop_zeros). Columns in no group are kept apart, as
/// [`ungrouped`](Self::ungrouped).
///
/// ```
/// use prox_core::{GroupNormL2, Groups};
/// use prox_iterates::AtomIterate;
///
/// let groups = Groups::from_labels(["a", "b", "a"])?;
/// let penalty = GroupNormL2::new(2.5, groups)?.with_weights([1.0, 1.0])?;
/// let mut beta = AtomIterate::from_slice(&penalty, &[3.0, 1.0, 4.0])?;
/// assert_eq!(beta.atom(0), [3.0, 4.0]);
///
/// for k in 0..beta.n_coordinates() {
///     beta.prox_coordinate(&penalty, k, 1.0)?;
/// }
/// beta.drop_zeros();
/// assert_eq!(beta.active_coordinates(), [0]);
/// assert_eq!(beta.to_vec(), [1.5, 0.0, 2.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct AtomIterate {
    groups: Groups,
    /// In the order of [`Groups::order`].
    values: Vec<f64>,
    active: ActiveSet,
}

impl AtomIterate {
    /// The zero vector, on the groups of `penalty`.
    pub fn new(penalty: &dyn BlockPenalty) -> Self {
        let groups = penalty.groups().clone();
        let (values, active) = (vec![0.0; groups.n_features()], ActiveSet::of(&groups));
        Self { groups, values, active }
    }

    /// A plain vector in column order, on the groups of `penalty`.
    pub fn from_slice(penalty: &dyn BlockPenalty, beta: &[f64]) -> Result<Self, IterateError> {
        let (expected, found) = (penalty.groups().n_features(), beta.len());
        if found != expected {
            return Err(IterateError::Length { expected, found });
        }
        let mut iterate = Self::new(penalty);
        for (value, &j) in iterate.values.iter_mut().zip(iterate.groups.order()) {
            *value = beta[j];
        }
        for k in 0..iterate.n_coordinates() {
            if !is_zero(iterate.atom(k)) {
                iterate.active.insert(k);
            }
        }
        Ok(iterate)
    }

    /// The plain vector, in column order.
    pub fn to_vec(&self) -> Vec<f64> {
        let mut beta = vec![0.0; self.values.len()];
        scatter(&self.values, self.groups.order(), &mut beta);
        beta
    }

    /// The groups, shared with the penalty.
    pub fn groups(&self) -> &Groups {
        &self.groups
    }

    /// The number of groups.
    pub fn n_coordinates(&self) -> usize {
        self.groups.len()
    }

    /// The groups that may be non-zero, in the order in which they became active.
    pub fn active_coordinates(&self) -> &[usize] {
        self.active.as_slice()
    }

    /// Whether group `k` is active.
    pub fn is_active(&self, k: usize) -> bool {
        self.active.contains(k)
    }

    /// The entries of group `k`.
    ///
    /// # Panics
    /// If there is no such group.
    pub fn atom(&self, k: usize) -> &[f64] {
        &self.values[self.groups.span(k)]
    }

    /// The entries of group `k`, which becomes active.
    ///
    /// # Panics
    /// If there is no such group.
    pub fn atom_mut(&mut self, k: usize) -> &mut [f64] {
        self.active.insert(k);
        &mut self.values[self.groups.span(k)]
    }

    /// The entries of the columns in no group, in the order of [`Groups::ungrouped`].
    pub fn ungrouped(&self) -> &[f64] {
        &self.values[self.n_grouped()..]
    }

    /// The entries of the columns in no group, to change.
    pub fn ungrouped_mut(&mut self) -> &mut [f64] {
        let start = self.n_grouped();
        &mut self.values[start..]
    }

    /// Replaces atom `k` with its prox under `penalty`, and returns it.
    ///
    /// The groups are compared in constant time if they are shared. Equal groups that were built
    /// separately are compared once, and shared from then on.
    ///
    /// # Panics
    /// If there is no such group.
    pub fn prox_coordinate(
        &mut self,
        penalty: &dyn BlockPenalty,
        k: usize,
        step: f64,
    ) -> Result<&[f64], IterateError> {
        if !std::ptr::eq(self.groups.order(), penalty.groups().order()) {
            if self.groups != *penalty.groups() {
                return Err(IterateError::MismatchedGroups);
            }
            self.groups = penalty.groups().clone();
        }
        // Active before the call, so that the invariant also survives a prox that panics.
        let was_active = self.is_active(k);
        penalty.block_prox(k, self.atom_mut(k), step);
        if !was_active && is_zero(self.atom(k)) {
            self.active.remove(k);
        }
        Ok(self.atom(k))
    }

    /// Deactivates the groups that are zero.
    pub fn drop_zeros(&mut self) {
        self.active.retain(|k| !is_zero(&self.values[self.groups.span(k)]));
    }

    fn n_grouped(&self) -> usize {
        self.values.len() - self.groups.ungrouped().len()
    }
}
