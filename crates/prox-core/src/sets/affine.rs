use super::set::{Set, impl_penalty_for_set};
use crate::LinearOperator;
use crate::parameters::{PenaltyError, check, check_length, checked_numbers};
use crate::thresholding::{DUAL_SLACK, PRIMAL_SLACK, indicator};
use crate::vector::{add_scaled, dot, norm};

/// The most entries of the basis: 512 MB.
const MAX_ENTRIES: usize = 1 << 26;

/// The constraint `Aβ = b`, for an `A` of any rank.
///
/// It holds an orthonormal basis of the rows. With thousands of them, or for inequalities, give a solver
/// [`Bounds`](crate::Bounds) on `Aβ` instead.
///
/// ```
/// use prox_core::{AffineSet, Differences, Penalty};
///
/// let mut x = [0.0, 0.0, 3.0];
/// AffineSet::new(Differences::line(3, 1)?, &[1.0, 1.0])?.prox(&mut x, 1.0);
/// assert!(x.iter().zip([0.0, 1.0, 2.0]).all(|(x, line)| (x - line).abs() < 1e-12));
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct AffineSet {
    len: usize,
    /// Orthonormal rows, each with its right side.
    rows: Vec<(Vec<f64>, f64)>,
}

impl AffineSet {
    /// Refuses equations that contradict each other, and more than 2²⁶ entries.
    pub fn new(a: impl LinearOperator, b: &[f64]) -> Result<Self, PenaltyError> {
        check_length("b", a.n_outputs(), b.len())?;
        let size = b.len().saturating_mul(a.n_inputs());
        check("the number of entries", size as f64, size <= MAX_ENTRIES, "at most 2²⁶")?;
        let (mut set, mut unit) =
            (Self { len: a.n_inputs(), rows: Vec::new() }, vec![0.0; b.len()]);
        for (i, &given) in checked_numbers("b", b)?.iter().enumerate() {
            unit[i] = 1.0;
            let (mut row, mut level, mut terms) = (a.adjoint_image(&unit), given, given.abs());
            let before = norm(&checked_numbers("a row of a", &row)?);
            unit[i] = 0.0;
            // Gram–Schmidt, twice, since once loses orthogonality.
            for (other, own) in set.rows.iter().chain(&set.rows) {
                let projection = dot(other, &row);
                add_scaled(&mut row, -projection, other);
                (level, terms) = (level - projection * own, terms + before * own.abs());
            }
            let length = norm(&row);
            if length > PRIMAL_SLACK * before {
                set.rows.push((row.iter().map(|entry| entry / length).collect(), level / length));
            } else {
                let allowed = "what the earlier equations imply, since its row depends on theirs";
                check(&format!("b[{i}]"), given, level.abs() <= DUAL_SLACK * terms, allowed)?;
            }
        }
        Ok(set)
    }
}

impl Set for AffineSet {
    fn project(&self, x: &mut [f64]) {
        if self.rows.len() == self.len {
            x.fill(0.0);
        }
        // A second round takes out the rounding errors of a long move.
        for (row, level) in self.rows.iter().chain(&self.rows) {
            add_scaled(x, level - dot(row, x), row);
        }
    }

    fn dimension(&self) -> Option<usize> {
        Some(self.len)
    }

    fn support(&self, v: &[f64]) -> f64 {
        let (mut aside, mut height) = (v.to_vec(), 0.0);
        for (row, level) in &self.rows {
            let along = dot(row, &aside);
            add_scaled(&mut aside, -along, row);
            height += along * level;
        }
        height + indicator(norm(&aside) <= DUAL_SLACK * norm(v))
    }
}

impl_penalty_for_set!(AffineSet);
