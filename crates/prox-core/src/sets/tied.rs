use super::set::{Set, impl_penalty_for_set};
use crate::Groups;

/// The constraint that the entries of each group are equal, as in a consensus or a Toeplitz matrix.
///
/// ```
/// use prox_core::{Groups, Penalty, Tied};
///
/// let mut x = [1.0, 5.0, 3.0];
/// Tied::new(Groups::from_labels([0, 1, 0])?).prox(&mut x, 1.0);
/// assert_eq!(x, [2.0, 5.0, 2.0]);
/// # Ok::<(), prox_core::GroupsError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tied(Groups);

impl Tied {
    /// Columns in no group stay free.
    pub fn new(groups: Groups) -> Self {
        Self(groups)
    }
}

impl Set for Tied {
    fn project(&self, x: &mut [f64]) {
        for group in self.0.iter() {
            let mean = group.iter().map(|&j| x[j]).sum::<f64>() / group.len() as f64;
            group.iter().for_each(|&j| x[j] = mean);
        }
    }

    fn dimension(&self) -> Option<usize> {
        Some(self.0.n_features())
    }
}

impl_penalty_for_set!(Tied);
