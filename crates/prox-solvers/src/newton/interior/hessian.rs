//! The loss's Hessian `H`, and a factor of about `H + DᵀWD`.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use prox_core::vector::{add_scaled, dot, times};
use prox_design::linalg::JitteredCholesky;
use prox_design::normal_matrix::{Base, NormalMatrix};
use prox_losses::Curvature;

/// Up to so many columns, the whole Hessian is always cheap. Up to the second number it is formed unless the rows
/// are few or hold one entry each, and beyond that only its diagonal is factorised.
const SMALL_HESSIAN: usize = 64;
const MAX_DENSE: usize = 4096;
/// With at most this fraction of rows per column, and so many entries, the rows themselves correct a sparse factor.
const MAX_ROWS_PER_COLUMN: f64 = 0.4;
const MAX_ENTRIES: usize = 1 << 25;
/// That factor gets this fraction of the diagonal, so that it is definite.
const RIDGE: f64 = 1e-6;
/// Where rows interact, some shifts change nothing. This fraction of the diagonal keeps rounding errors from moving along them.
const DAMPING: f64 = 1e-8;
/// How many times stiffer than the factor's diagonal a row of `D` may be. A whole Hessian needs more of the
/// sixteen digits for itself.
const MAX_STIFFNESS: f64 = 1e13;
const MAX_DENSE_STIFFNESS: f64 = 1e10;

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
        Self::exact(Base::Diagonal(vec![1.0; len]), vec![1.0; len])
    }

    fn exact(base: Base, norms: Vec<f64>) -> Self {
        Self { base, curvature: None, few: None, correction: None, norms }
    }

    pub fn new(curvature: Curvature<'a>) -> Self {
        let (x, all) = (curvature.design, Vec::from_iter(0..curvature.design.n_cols()));
        let (n_rows, len, squares) = (x.n_rows(), all.len(), curvature.squared_norms(&all));
        // With a column of ones, a signal's identity matrix has two entries in each row.
        let is_signal = x.n_stored(&all) <= 2 * n_rows;
        let are_few =
            (n_rows as f64) < MAX_ROWS_PER_COLUMN * len as f64 && n_rows * len <= MAX_ENTRIES;
        if len <= SMALL_HESSIAN
            || (len <= MAX_DENSE && !is_signal && (!are_few || curvature.coupling.is_some()))
        {
            let whole = curvature.true_block(&all, &all);
            return Self::dense(whole, &squares, curvature.coupling.is_some());
        }
        let norms = positive_roots(&squares);
        let few = (are_few && !is_signal).then(|| {
            let mut rows = Mat::zeros(n_rows, len);
            all.iter().for_each(|&j| x.add_product(&[j], &[1.0], rows.col_as_slice_mut(j)));
            let root = |i: usize| curvature.weights.as_ref().map_or(1.0, |all| all[i].sqrt());
            Mat::from_fn(len, n_rows, |j, i| rows[(i, j)] * root(i))
        });
        let ridge = || norms.iter().map(|norm| RIDGE * norm * norm).collect();
        let base = Base::Diagonal(if few.is_some() { ridge() } else { squares });
        Self { base, curvature: Some(curvature), few, correction: None, norms }
    }

    /// From all its entries, and the `squares` that stand for its diagonal.
    pub fn dense(mut whole: Vec<f64>, squares: &[f64], is_coupled: bool) -> Self {
        if is_coupled {
            let diagonal = whole.iter_mut().step_by(squares.len() + 1).zip(squares);
            diagonal.for_each(|(entry, square)| *entry += DAMPING * square);
        }
        Self::exact(Base::Dense(whole), positive_roots(squares))
    }

    pub fn is_dense(&self) -> bool {
        matches!(self.base, Base::Dense(_))
    }

    /// The largest weight that the factor can give a row of `D`, beside the curvature of its columns.
    pub fn max_stiffness(&self) -> f64 {
        match self.few {
            Some(_) => MAX_STIFFNESS * RIDGE,
            None if self.is_dense() => MAX_DENSE_STIFFNESS,
            None => MAX_STIFFNESS,
        }
    }

    pub fn product(&self, v: &[f64]) -> Vec<f64> {
        match (&self.curvature, &self.base) {
            (Some(curvature), _) => curvature.product(&Vec::from_iter(0..v.len()), v),
            (None, Base::Dense(all)) => all.chunks(v.len()).map(|column| dot(column, v)).collect(),
            (None, Base::Diagonal(all)) => times(all, v),
        }
    }

    /// Whether it could be factorised, with these weights of the rows of `D`.
    pub fn factorise(&mut self, matrix: &mut NormalMatrix, weights: &[f64]) -> bool {
        let is_done = matrix.factorise(&self.base, weights);
        let Some(few) = self.few.as_ref().filter(|_| is_done) else { return is_done };
        let (mut solved, mut inner) = (few.clone(), Mat::identity(few.ncols(), few.ncols()));
        (0..few.ncols()).for_each(|i| matrix.solve(solved.col_as_slice_mut(i)));
        matmul(&mut inner, Accum::Add, few.transpose(), &solved, 1.0, Par::Seq);
        self.correction = JitteredCholesky::new(few.ncols(), |i, j| inner[(i, j)], 0.0)
            .map(|capacitance| (solved, capacitance));
        self.correction.is_some()
    }

    pub fn solve(&self, matrix: &mut NormalMatrix, right: &mut [f64]) {
        matrix.solve(right);
        if let Some((few, (solved, inner))) = self.few.as_ref().zip(self.correction.as_ref()) {
            let products =
                Vec::from_iter((0..few.ncols()).map(|i| dot(few.col_as_slice(i), right)));
            for (i, factor) in inner.solve(&products).iter().enumerate() {
                add_scaled(right, -factor, solved.col_as_slice(i));
            }
        }
    }
}

/// With the median in place of a square that is zero.
fn positive_roots(squares: &[f64]) -> Vec<f64> {
    let mut positive = Vec::from_iter(squares.iter().copied().filter(|&square| square > 0.0));
    positive.sort_by(f64::total_cmp);
    let typical = positive.get(positive.len() / 2).copied().unwrap_or(1.0);
    squares.iter().map(|&square| if square > 0.0 { square } else { typical }.sqrt()).collect()
}
