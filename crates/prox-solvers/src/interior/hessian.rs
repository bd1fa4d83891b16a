//! The loss's Hessian `H`, and a factor of about `H + DᵀWD`.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use prox_core::vector::{add_scaled, dot};
use prox_design::linalg::JitteredCholesky;
use prox_design::normal_matrix::{Base, NormalMatrix};
use prox_losses::Curvature;

/// Up to so many columns, the whole Hessian is always cheap. Up to the second number it is formed unless the rows
/// are few or hold one entry each, and beyond that only its diagonal is factorised.
const SMALL: usize = 64;
const MAX_DENSE: usize = 4096;
/// With at most this share of rows per column, and so many entries, the rows themselves correct a sparse factor.
const FEW_ROWS: f64 = 0.4;
const MAX_ENTRIES: usize = 1 << 25;
/// That factor gets this share of the diagonal, so that it is definite.
const RIDGE: f64 = 1e-6;
/// Where rows interact, some shifts change nothing. This share of the diagonal keeps rounding errors from moving along them.
const DAMPING: f64 = 1e-8;
/// How many times stiffer than the factor's diagonal a row of `D` may be. A whole Hessian needs more of the
/// sixteen digits for itself.
const STIFFEST: f64 = 1e13;
const STIFFEST_IF_DENSE: f64 = 1e10;

pub struct Hessian<'a> {
    /// What goes into the sparse factor.
    base: Base,
    /// For products, unless the base is exact.
    curvature: Option<Curvature<'a>>,
    /// `Xᵀ√W`, if the rows are few.
    few: Option<Mat<f64>>,
    /// For the formula of Woodbury: the sparse factor's inverse times that, and the capacitance.
    correction: Option<(Mat<f64>, JitteredCholesky)>,
    /// The roots of the diagonal. A column without curvature has the typical one.
    pub norms: Vec<f64>,
}

impl<'a> Hessian<'a> {
    pub fn identity(len: usize) -> Self {
        Self {
            base: Base::Diagonal(vec![1.0; len]),
            curvature: None,
            few: None,
            correction: None,
            norms: vec![1.0; len],
        }
    }

    pub fn new(curvature: Curvature<'a>) -> Self {
        let (x, all) = (curvature.design, Vec::from_iter(0..curvature.design.n_cols()));
        let (n_rows, len, squares) = (x.n_rows(), all.len(), curvature.squared_norms(&all));
        let mut positive = Vec::from_iter(squares.iter().copied().filter(|&square| square > 0.0));
        positive.sort_by(f64::total_cmp);
        let typical = positive.get(positive.len() / 2).copied().unwrap_or(1.0);
        let norms =
            Vec::from_iter(squares.iter().map(|&it| if it > 0.0 { it } else { typical }.sqrt()));
        // With a column of ones, a signal's identity matrix has two entries in each row.
        let is_signal = x.n_stored(&all) <= 2 * n_rows;
        let are_few = (n_rows as f64) < FEW_ROWS * len as f64 && n_rows * len <= MAX_ENTRIES;
        if len <= SMALL
            || (len <= MAX_DENSE && !is_signal && (!are_few || curvature.coupling.is_some()))
        {
            let mut whole = curvature.true_block(&all, &all);
            let damping = if curvature.coupling.is_some() { DAMPING } else { 0.0 };
            whole
                .iter_mut()
                .step_by(len + 1)
                .zip(&squares)
                .for_each(|(entry, square)| *entry += damping * square);
            return Self { base: Base::Dense(whole), norms, ..Self::identity(0) };
        }
        let few = (are_few && !is_signal).then(|| {
            let mut rows = Mat::zeros(n_rows, len);
            all.iter().for_each(|&j| x.add_product(&[j], &[1.0], rows.col_as_slice_mut(j)));
            Mat::from_fn(len, n_rows, |j, i| {
                rows[(i, j)] * curvature.weights.as_ref().map_or(1.0, |all| all[i].sqrt())
            })
        });
        let ridge = || norms.iter().map(|norm| RIDGE * norm * norm).collect();
        let base = Base::Diagonal(if few.is_some() { ridge() } else { squares });
        Self { base, curvature: Some(curvature), few, correction: None, norms }
    }

    pub fn is_dense(&self) -> bool {
        matches!(self.base, Base::Dense(_))
    }

    /// The largest weight that the factor can give a row of `D`, beside the curvature of its columns.
    pub fn stiffest(&self) -> f64 {
        match self.few {
            Some(_) => STIFFEST * RIDGE,
            None if self.is_dense() => STIFFEST_IF_DENSE,
            None => STIFFEST,
        }
    }

    pub fn product(&self, v: &[f64]) -> Vec<f64> {
        match (&self.curvature, &self.base) {
            (Some(curvature), _) => curvature.product(&Vec::from_iter(0..v.len()), v),
            (None, Base::Dense(all)) => all.chunks(v.len()).map(|column| dot(column, v)).collect(),
            (None, Base::Diagonal(all)) => all.iter().zip(v).map(|(entry, v)| entry * v).collect(),
        }
    }

    /// Whether it could be factorised, with these weights of the rows of `D`.
    pub fn factorise(&mut self, matrix: &mut NormalMatrix, weights: &[f64]) -> bool {
        let is_done = matrix.factorise(&self.base, weights);
        let Some(few) = self.few.as_ref().filter(|_| is_done) else { return is_done };
        let (mut solved, mut inner) = (few.clone(), Mat::identity(few.ncols(), few.ncols()));
        (0..few.ncols()).for_each(|i| matrix.solve(solved.col_as_slice_mut(i)));
        matmul(&mut inner, Accum::Add, few.transpose(), &solved, 1.0, Par::Seq);
        self.correction =
            JitteredCholesky::new(few.ncols(), |i, j| inner[(i, j)], 0.0).map(|it| (solved, it));
        self.correction.is_some()
    }

    pub fn solve(&self, matrix: &mut NormalMatrix, right: &mut [f64]) {
        matrix.solve(right);
        if let Some((few, (solved, inner))) = self.few.as_ref().zip(self.correction.as_ref()) {
            let shares = inner
                .solve(&Vec::from_iter((0..few.ncols()).map(|i| dot(few.col_as_slice(i), right))));
            shares
                .iter()
                .enumerate()
                .for_each(|(i, share)| add_scaled(right, -share, solved.col_as_slice(i)));
        }
    }
}
