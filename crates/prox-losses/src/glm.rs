use std::rc::Rc;
use std::sync::Arc;

use prox_core::vector::{add_scaled, dot, norm, sum};
use prox_core::{Family, Rows, SmoothLoss};
use prox_design::linalg::unit;
use prox_design::{DesignRef, IntoDesign, Kernels, vectorised};

use crate::checks::{check_offsets, check_response, check_together, check_weights};
use crate::error::require;
use crate::{BlockLoss, Curvature, Evaluation, LossError, Recession, Result};

/// No row's quadratic model may predict a decrease of more than this many times the whole loss. A row's
/// curvature is raised to keep it so.
pub const MAX_GAIN: f64 = 100.0;
/// How far below zero a deviance may be rounded, as a fraction of the terms that cancel in it.
const CANCELLATION_TOL: f64 = 256.0 * f64::EPSILON;
/// About the loss, per unit of curvature, of residuals that are only rounding errors.
const ROUNDED_LOSS: f64 = 1e-28;

/// The loss `F(offsets + Xβ)` of a generalised linear model, for any [`Family`] `F`: a weighted sum
/// of half-deviances, not a mean.
///
/// `X` is borrowed. There is no intercept, unless `X` has a column of ones.
///
/// ```
/// use prox_core::SmoothLoss;
/// use prox_design::faer::mat;
/// use prox_losses::{GlmLoss, Logistic};
///
/// let x = mat![[1.0], [-1.0]];
/// let loss = GlmLoss::new(&x, &[1.0, 0.0], &Logistic)?;
/// let mut gradient = [0.0];
/// assert_eq!(loss.value_and_gradient(&[0.0], &mut gradient), 2.0 * 2f64.ln());
/// assert_eq!(gradient, [-1.0]);
/// # Ok::<(), prox_losses::LossError>(())
/// ```
pub struct GlmLoss<'a> {
    design: DesignRef<'a>,
    family: &'a dyn Family,
    y: Vec<f64>,
    weights: Vec<f64>,
    offsets: Vec<f64>,
    /// The weights times the mean curvature at `β = 0`.
    typical_curvatures: Arc<[f64]>,
    /// Their inverse roots, or 0.
    units: Vec<f64>,
    all_columns: Vec<usize>,
}

impl<'a> GlmLoss<'a> {
    /// The loss of a faer matrix, dense or sparse, or of any [`Design`](prox_design::Design).
    pub fn new(x: impl IntoDesign<'a>, y: &[f64], family: &'a dyn Family) -> Result<Self> {
        let design = x.into_design()?;
        check_response(y, design.n_rows(), family)?;
        let name = family.name();
        require!(family.nonsmooth().is_none(), "{name} is not smooth: use NonSmoothLoss");
        let loss = Self {
            all_columns: (0..design.n_cols()).collect(),
            design,
            family,
            y: y.to_vec(),
            weights: vec![1.0; y.len()],
            offsets: vec![0.0; y.len()],
            typical_curvatures: Arc::default(),
            units: vec![0.0; y.len()],
        };
        Ok(loss.with_typical_curvatures())
    }

    /// Sets the row weights: none negative, and not all zero.
    pub fn with_weights(self, weights: &[f64]) -> Result<Self> {
        check_weights(weights, self.y.len())?;
        check_together(self.family, &self.y, Some(weights))?;
        Ok(Self { weights: weights.to_vec(), ..self }.with_typical_curvatures())
    }

    /// Sets the offsets, a known part of each row's predictor.
    pub fn with_offsets(self, offsets: &[f64]) -> Result<Self> {
        check_offsets(offsets, self.y.len())?;
        Ok(Self { offsets: offsets.to_vec(), ..self }.with_typical_curvatures())
    }

    /// How `step` on `columns` moves the rows.
    ///
    /// # Panics
    /// If a column is out of range, or there is not one step per column.
    pub fn recession(&self, columns: &[usize], step: &[f64]) -> Recession {
        let mut moves = vec![0.0; self.y.len()];
        self.design.add_product(columns, step, &mut moves);
        let [along, against] = self.family.recession(self.rows(), &moves);
        Recession { along, against }
    }

    fn with_typical_curvatures(self) -> Self {
        let mean = sum(&self.at(&[], &[]).curvatures) / sum(&self.weights);
        let mean = if mean.is_normal() { mean } else { 1.0 };
        let units = self.weights.iter().map(|w| unit(w * mean)).collect();
        Self { typical_curvatures: self.weights.iter().map(|w| w * mean).collect(), units, ..self }
    }

    fn rows(&self) -> Rows<'_> {
        Rows { y: &self.y, weights: &self.weights }
    }

    fn at(&self, columns: &[usize], beta: &[f64]) -> Evaluation {
        let mut at = Evaluation { predictors: self.offsets.clone(), ..Evaluation::default() };
        self.shift(columns, beta, &mut at);
        at
    }

    fn shift(&self, columns: &[usize], steps: &[f64], at: &mut Evaluation) {
        self.design.add_product(columns, steps, &mut at.predictors);
        self.score(at);
    }

    fn score(&self, at: &mut Evaluation) {
        at.derivatives.resize(at.predictors.len(), 0.0);
        at.curvatures.resize(at.predictors.len(), 0.0);
        at.values.clear();
        at.rounding_scales.clear();
        let (n_rows, kernels) = (self.y.len(), Kernels::default());
        // An inverse link rounds its result too. A loss of residuals has none, nor any unit.
        let link = if self.family.facts().is_of_residuals { 0.0 } else { 1.0 };
        let mut sizes = vec![0.0; n_rows];
        let outputs = at.derivatives.chunks_mut(n_rows).zip(at.curvatures.chunks_mut(n_rows));
        for (eta, (gradient, curvature)) in at.predictors.chunks_mut(n_rows).zip(outputs) {
            // A row that does not count must not overflow either.
            let rows = eta.iter_mut().zip(&self.weights);
            kernels
                .vectorised(|| rows.for_each(|(eta, &w)| *eta = if w == 0.0 { 0.0 } else { *eta }));
            let value = self.family.evaluate(self.rows(), eta, gradient, curvature);
            at.values.push(value);
            let rounding = (ROUNDED_LOSS * sum(curvature)).max(f64::MIN_POSITIVE);
            let per_gain = if value >= 0.0 { 0.5 / (MAX_GAIN * value.max(rounding)) } else { 0.0 };
            at.rounding_scales.push(vectorised!(kernels, || {
                let rows = curvature.iter_mut().zip(&*gradient).zip(&*eta).zip(&self.units);
                for (size, (((h, g), eta), unit)) in sizes.iter_mut().zip(rows) {
                    *h = h.max(g * (g * per_gain));
                    *size = (g.abs() + *h * (link + eta.abs())) * unit;
                }
                norm(&sizes)
            }));
        }
    }
}

impl std::fmt::Debug for GlmLoss<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "GlmLoss({}, {} × {})", self.family.name(), self.y.len(), self.all_columns.len())
    }
}

impl SmoothLoss for GlmLoss<'_> {
    fn n_features(&self) -> usize {
        self.all_columns.len()
    }

    fn value(&self, beta: &[f64]) -> f64 {
        self.at(&self.all_columns, beta).values[0]
    }

    fn gradient(&self, beta: &[f64], out: &mut [f64]) {
        self.value_and_gradient(beta, out);
    }

    fn value_and_gradient(&self, beta: &[f64], out: &mut [f64]) -> f64 {
        let at = self.at(&self.all_columns, beta);
        self.design.transpose_product(&self.all_columns, &at.derivatives, out);
        at.values[0]
    }

    fn conjugate_gap(&self, beta: &[f64], _: f64, scale: f64) -> Option<f64> {
        self.conjugate_gap_at(&self.at(&self.all_columns, beta), 0, scale)
    }

    fn column_norms(&self) -> Option<Vec<f64>> {
        Some(self.curvature().column_norms(&self.all_columns))
    }

    fn hessian_products(
        &self,
        beta: &[f64],
        columns: &[usize],
        vectors: &[f64],
    ) -> Option<Vec<f64>> {
        let local = self.curvature_at(&self.at(&self.all_columns, beta), 0)?;
        if local.coupling.is_none() {
            return Some(local.product(columns, vectors));
        }
        let (hessian, len) = (local.true_block(columns, columns), columns.len().max(1));
        Some(vectors.chunks(len).flat_map(|v| hessian.chunks(len).map(|row| dot(row, v))).collect())
    }

    fn recedes(&self, columns: &[usize], step: &[f64]) -> bool {
        self.recession(columns, step).shows_separation()
    }
}

impl BlockLoss for GlmLoss<'_> {
    fn reset(&self, count: usize, at: &mut Evaluation) {
        at.predictors.clear();
        (0..count).for_each(|_| at.predictors.extend(&self.offsets));
    }

    fn advance(&self, columns: &[usize], steps: &[f64], at: &mut Evaluation) -> Result<()> {
        self.shift(columns, steps, at);
        for (value, size) in at.values.iter_mut().zip(&at.rounding_scales) {
            if *value < -CANCELLATION_TOL * size * size {
                return Err(LossError::Negative(*value));
            } else if *value < 0.0 {
                *value = 0.0;
            }
        }
        Ok(())
    }

    fn displace(&self, change: &[f64], at: &mut Evaluation) -> bool {
        add_scaled(&mut at.predictors, 1.0, change);
        self.score(at);
        true
    }

    fn gradients(&self, at: &Evaluation, columns: &[usize], out: &mut [f64]) -> Result<()> {
        self.design.transpose_product(columns, &at.derivatives, out);
        Ok(())
    }

    fn conjugate_gap_at(&self, at: &Evaluation, point: usize, scale: f64) -> Option<f64> {
        let eta = at.predictors.chunks(self.y.len()).nth(point)?;
        self.family.conjugate_gap(self.rows(), eta, scale)
    }

    fn curvature(&self) -> Curvature<'_> {
        let weights = Some(self.typical_curvatures.clone());
        Curvature { design: &*self.design, weights, coupling: None }
    }

    fn curvature_at(&self, at: &Evaluation, point: usize) -> Option<Curvature<'_>> {
        let [weights, eta] =
            [&at.curvatures, &at.predictors].map(|all| all.chunks(self.y.len()).nth(point));
        let (coupled, eta) = (self.family.coupled(), eta?);
        let coupling = coupled.and_then(|family| family.hessian(self.rows(), eta)).map(Rc::new);
        Some(Curvature { design: &*self.design, weights: Some(weights?.into()), coupling })
    }

    fn recedes(&self, at: &Evaluation, point: usize, columns: &[usize], step: &[f64]) -> bool {
        let mut moves = vec![0.0; self.y.len()];
        self.design.add_product(columns, step, &mut moves);
        if self.family.can_shard() {
            // An outlier whose gradient has underflowed moves furthest on any step, but shows no separation.
            let rows = moves.iter_mut().zip(&self.y).zip(&at.derivatives[point * self.y.len()..]);
            for ((moved, &y), _) in rows.filter(|row| *row.1 == 0.0) {
                if *moved * self.family.recession_sign(y) > 0.0 {
                    *moved = 0.0;
                }
            }
        }
        let [along, against] = self.family.recession(self.rows(), &moves);
        Recession { along, against }.shows_separation()
    }
}
