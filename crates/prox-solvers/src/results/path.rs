use std::fmt;

use prox_iterates::SparseVector;

use super::solution::Report;

/// The minimisers of `f(β) + g_λ(β)` on a [`Grid`](crate::Grid): a slice of [`PathPoint`]s in the
/// grid's order.
///
/// ```
/// # use prox_core::NormL1;
/// # use prox_design::faer::mat;
/// # use prox_losses::LeastSquaresLoss;
/// # use prox_solvers::BlockCd;
/// let x = mat![[1.0, 0.0], [0.0, 1.0]];
/// let loss = LeastSquaresLoss::new(&x, &[2.0, 3.0])?;
/// let path = BlockCd::default().path(&loss, &NormL1::new(1.0, 2)?, [1.0, 2.5])?;
/// assert_eq!(path[1].coefficients.to_vec(), [0.0, 0.5]);
/// assert_eq!(path.entries(), [(1, 2.5), (0, 1.0)]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct Path(pub(crate) Vec<PathPoint>);

/// The solution at one strength `λ`. See [`Path`] for an example.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PathPoint {
    /// The strength.
    pub lambda: f64,
    /// `β`.
    pub coefficients: SparseVector,
    /// The non-zero groups, ascending.
    pub active_groups: Vec<usize>,
    /// The objective, the certificate and the work done.
    pub report: Report,
}

impl Path {
    /// Each group that is ever non-zero, with the largest strength at which it is, largest first.
    pub fn entries(&self) -> Vec<(usize, f64)> {
        let mut points: Vec<&PathPoint> = self.iter().collect();
        points.sort_by(|a, b| b.lambda.total_cmp(&a.lambda));
        let mut seen = std::collections::BTreeSet::new();
        let all = points.iter().flat_map(|at| at.active_groups.iter().map(|&k| (k, at.lambda)));
        all.filter(|&(k, _)| seen.insert(k)).collect()
    }
}

impl std::ops::Deref for Path {
    type Target = [PathPoint];

    fn deref(&self) -> &[PathPoint] {
        &self.0
    }
}

impl IntoIterator for Path {
    type Item = PathPoint;
    type IntoIter = std::vec::IntoIter<PathPoint>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a Path {
    type Item = &'a PathPoint;
    type IntoIter = std::slice::Iter<'a, PathPoint>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Debug for Path {
    /// Without the coefficients, which would bury an error message.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let certified = self.iter().filter(|at| at.report.certificate.is_some()).count();
        write!(f, "Path({} strengths, {certified} certified)", self.len())
    }
}
