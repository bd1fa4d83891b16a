//! Decompositions of small symmetric matrices, given by their lower triangles. They always run on the calling
//! thread, whatever faer's global setting is.
//!
//! Dependent columns make a Gram matrix or a Hessian singular, and rounding can then make it indefinite. So
//! a Cholesky factorisation raises the diagonal by a small relative amount, the *jitter*. Every factorisation in
//! the workspace, dense or sparse, tries the sequence of [`jitters`].

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Mat, Par};
use prox_core::decompose::cholesky;
pub use prox_core::decompose::{eigen, multiply, product};

use crate::kernels::vector_mut;

/// The first jitter for a matrix whose entries are accurate to rounding.
pub const ROUNDING_JITTER: f64 = 1e-14;
/// The ratio of one jitter to the one before.
const JITTER_GROWTH: f64 = 100.0;
/// A matrix that needs more than this is not semidefinite.
const MAX_JITTER: f64 = 2e-4;

/// The jitters to try in turn, starting with `first ≥ 0`.
///
/// ```
/// let all = Vec::from_iter(prox_design::linalg::jitters(0.0));
/// assert_eq!((all[0], all[1], all.len()), (0.0, 1e-14, 7));
/// ```
pub fn jitters(first: f64) -> impl Iterator<Item = f64> {
    std::iter::successors(Some(first), |jitter| {
        Some((JITTER_GROWTH * jitter).max(ROUNDING_JITTER)).filter(|&next| next <= MAX_JITTER)
    })
}

/// The factor that normalises a column with this squared norm, or 0 for a column of zeros.
#[inline]
pub fn unit(square: f64) -> f64 {
    if square > 0.0 { square.sqrt().recip() } else { 0.0 }
}

/// The logarithm of the determinant, unless the matrix is not positive definite.
pub fn ln_det(matrix: Mat<f64>) -> Option<f64> {
    let factor = cholesky(matrix)?;
    Some(2.0 * (0..factor.ncols()).map(|j| factor[(j, j)].ln()).sum::<f64>())
}

/// `L⁻¹` for the Cholesky factor `L`, unless the matrix is not positive definite.
pub fn inverse_factor(matrix: Mat<f64>) -> Option<Mat<f64>> {
    let factor = cholesky(matrix)?;
    let mut inverse = Mat::zeros(factor.nrows(), factor.nrows());
    invert_lower_triangular(inverse.as_mut(), factor.as_ref(), Par::Seq);
    Some(inverse)
}

/// A semidefinite matrix `A`, scaled to a unit diagonal and factorised: `LLᵀ = UAU + jitter · I`.
pub struct JitteredCholesky {
    /// `L`.
    pub factor: Mat<f64>,
    /// The diagonal of `U`.
    pub units: Vec<f64>,
    /// What was added to the diagonal, so that dependent columns could be factorised.
    pub jitter: f64,
}

impl JitteredCholesky {
    /// With the least of the [`jitters`] from `first_jitter` on that is enough. `entry` is asked for the lower
    /// triangle.
    pub fn new(len: usize, entry: impl Fn(usize, usize) -> f64, first_jitter: f64) -> Option<Self> {
        let units: Vec<f64> = (0..len).map(|j| unit(entry(j, j))).collect();
        let (factor, jitter) = jitters(first_jitter).find_map(|jitter| {
            let mut scaled = Mat::zeros(len, len);
            for j in 0..len {
                scaled[(j, j)] = 1.0 + jitter;
                (j + 1..len).for_each(|i| scaled[(i, j)] = entry(i, j) * (units[i] * units[j]));
            }
            Some((cholesky(scaled)?, jitter))
        })?;
        Some(Self { factor, units, jitter })
    }

    /// The upper triangle `R` with `RᵀR = A`, but for the jitter.
    pub fn root(&self) -> Mat<f64> {
        let size = |j: usize| if self.units[j] > 0.0 { self.units[j].recip() } else { 0.0 };
        let sizes: Vec<f64> = (0..self.units.len()).map(size).collect();
        Mat::from_fn(sizes.len(), sizes.len(), |i, j| self.factor[(j, i)] * sizes[j])
    }

    /// `R⁻ᵀ · right`.
    pub fn half_solve(&self, right: &[f64]) -> Vec<f64> {
        let mut x: Vec<f64> = self.units.iter().zip(right).map(|(unit, x)| unit * x).collect();
        solve_lower_triangular_in_place(self.factor.as_ref(), vector_mut(&mut x), Par::Seq);
        x
    }

    /// `A⁻¹ · right`.
    pub fn solve(&self, right: &[f64]) -> Vec<f64> {
        let mut x = self.half_solve(right);
        solve_upper_triangular_in_place(self.factor.transpose(), vector_mut(&mut x), Par::Seq);
        x.iter().zip(&self.units).map(|(x, unit)| x * unit).collect()
    }
}

/// An orthonormal basis of the vectors that are orthogonal to all `columns`. A column counts as dependent if it is
/// within `tolerance` of the span of the others.
pub fn orthogonal_complement(mut columns: Mat<f64>, tolerance: f64) -> Mat<f64> {
    use faer::linalg::householder::apply_block_householder_sequence_on_the_left_in_place_with_conj as reflect;
    use faer::linalg::qr::col_pivoting::factor::{qr_in_place, qr_in_place_scratch};
    use faer::linalg::temp_mat_scratch;

    const BLOCK_SIZE: usize = 16;
    let (len, count) = columns.shape();
    let mut reflectors = Mat::zeros(BLOCK_SIZE, len.min(count));
    let [mut order, mut inverse_order] = [vec![0usize; count], vec![0usize; count]];
    let params = Default::default();
    let scratch = qr_in_place_scratch::<usize, f64>(len, count, BLOCK_SIZE, Par::Seq, params);
    let buffer = &mut MemBuffer::new(scratch.or(temp_mat_scratch::<f64>(BLOCK_SIZE, len)));
    let (stack, factors) = (MemStack::new(buffer), reflectors.as_mut());
    qr_in_place(columns.as_mut(), factors, &mut order, &mut inverse_order, Par::Seq, stack, params);
    let rank = (0..len.min(count)).filter(|&j| columns[(j, j)].abs() > tolerance).count();
    let mut basis = Mat::<f64>::identity(len, len).subcols(rank, len - rank).to_owned();
    let (vectors, factors) = (columns.subcols(0, rank), reflectors.subcols(0, rank));
    reflect(vectors, factors, faer::Conj::No, basis.as_mut(), Par::Seq, stack);
    basis
}
