use std::rc::Rc;
use std::sync::Arc;

use prox_core::RowHessian;
use prox_design::{Design, largest_eigenvalue};

/// The rounding error of an entry of a true Hessian, beside the norms of its two columns.
const CANCELLATION_TOL: f64 = 64.0 * f64::EPSILON;
/// The columns of a true Hessian that share a pass over `X`. Each needs a vector of the rows.
const WIDTH: usize = 16;

/// The Hessian `XᵀWX` of a weighted least-squares model.
///
/// Methods panic if a column is out of range.
///
/// ```
/// use prox_design::DenseMatrix;
/// use prox_losses::Curvature;
///
/// let x = DenseMatrix::from_column_major(&[1.0, 1.0, 0.0, 2.0], 2, 2)?;
/// let curvature = Curvature { design: &x, weights: Some([1.0, 4.0].into()), coupling: None };
/// assert_eq!(curvature.block(&[0, 1], &[0, 1]), [5.0, 8.0, 8.0, 16.0]);
/// # Ok::<(), prox_design::DesignError>(())
/// ```
#[derive(Clone)]
pub struct Curvature<'a> {
    /// `X`.
    pub design: &'a dyn Design,
    /// The diagonal of `W`, or `None` for all ones.
    pub weights: Option<Arc<[f64]>>,
    /// The rows' true Hessian, if `W` only stands for it.
    pub coupling: Option<Rc<RowHessian<'a>>>,
}

impl<'a> Curvature<'a> {
    /// This Hessian times `factor`.
    pub fn scaled(self, factor: f64) -> Self {
        let weight = |i: usize| factor * self.weights.as_ref().map_or(1.0, |all| all[i]);
        let weights = Some((0..self.design.n_rows()).map(weight).collect());
        let coupling = self.coupling.map(|product| -> Rc<RowHessian<'a>> {
            Rc::new(Box::new(move |v| {
                product(v);
                v.iter_mut().for_each(|v| *v *= factor);
            }))
        });
        Self { design: self.design, weights, coupling }
    }

    /// The same as [`block`](Self::block) for the loss's true Hessian.
    pub fn true_block(&self, left: &[usize], right: &[usize]) -> Vec<f64> {
        let Some(coupling) = &self.coupling else { return self.block(left, right) };
        let (n_rows, mut out) = (self.design.n_rows(), vec![0.0; left.len() * right.len()]);
        let (is_symmetric, mut moves) = (left == right, Vec::new());
        for (first, columns) in (0..).step_by(WIDTH).zip(right.chunks(WIDTH)) {
            moves.clear();
            moves.resize(n_rows * columns.len(), 0.0);
            for (&j, moves) in columns.iter().zip(moves.chunks_mut(n_rows)) {
                self.design.add_product(&[j], &[1.0], moves);
                coupling(moves);
            }
            let top = if is_symmetric { first } else { 0 };
            let mut products = vec![0.0; (left.len() - top) * columns.len()];
            self.design.transpose_product(&left[top..], &moves, &mut products);
            for (b, products) in (first..).zip(products.chunks((left.len() - top).max(1))) {
                out[b * left.len() + top..][..products.len()].copy_from_slice(products);
                (0..top).for_each(|a| out[a + b * left.len()] = out[b + a * left.len()]);
            }
        }
        // Where the rows' terms cancel, as for a column that is constant in each of Cox's strata,
        // what is left must not pass for curvature.
        let (heights, widths) = (self.column_norms(left), self.column_norms(right));
        for (column, width) in out.chunks_mut(left.len().max(1)).zip(widths) {
            let entries = column.iter_mut().zip(&heights);
            entries
                .filter(|(entry, height)| entry.abs() <= CANCELLATION_TOL * *height * width)
                .for_each(|(entry, _)| *entry = 0.0);
        }
        out
    }

    /// The submatrix on `left × right`, column by column.
    pub fn block(&self, left: &[usize], right: &[usize]) -> Vec<f64> {
        let mut out = vec![0.0; left.len() * right.len()];
        self.design.gram(self.weights.as_deref(), left, right, &mut out);
        out
    }

    /// The weighted norm of each of `columns`.
    pub fn column_norms(&self, columns: &[usize]) -> Vec<f64> {
        self.squared_norms(columns).into_iter().map(f64::sqrt).collect()
    }

    /// Their squares: the diagonal of `XᵀWX`.
    pub fn squared_norms(&self, columns: &[usize]) -> Vec<f64> {
        let mut squares = vec![0.0; columns.len()];
        self.design.squared_norms(self.weights.as_deref(), columns, &mut squares);
        squares
    }

    /// The submatrix on `columns` times each of `vectors`. It is never formed, so weak directions
    /// keep their digits.
    pub fn product(&self, columns: &[usize], vectors: &[f64]) -> Vec<f64> {
        let (mut rows, mut products) = (vec![0.0; self.design.n_rows()], vec![0.0; vectors.len()]);
        let len = columns.len().max(1);
        for (vector, out) in vectors.chunks(len).zip(products.chunks_mut(len)) {
            rows.fill(0.0);
            self.design.add_product(columns, vector, &mut rows);
            self.weigh_diagonally(&mut rows);
            self.design.transpose_product(columns, &rows, out);
        }
        products
    }

    /// Multiplies a change in `Xβ` by the rows' true Hessian.
    pub fn weigh(&self, rows: &mut [f64]) {
        match &self.coupling {
            Some(coupling) => coupling(rows),
            None => self.weigh_diagonally(rows),
        }
    }

    fn weigh_diagonally(&self, rows: &mut [f64]) {
        rows.iter_mut().zip(self.weights.as_deref().unwrap_or(&[])).for_each(|(row, w)| *row *= w);
    }

    /// The largest eigenvalue of the submatrix on `columns`.
    pub fn largest_eigenvalue(&self, columns: &[usize]) -> f64 {
        largest_eigenvalue(columns.len(), |v, out| out.copy_from_slice(&self.product(columns, v)))
    }
}
