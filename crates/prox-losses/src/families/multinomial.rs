use std::hint::select_unpredictable;

use prox_core::vector::sum;
use prox_core::{Coupled, Facts, Family, RowHessian, Rows, Target};
use prox_design::vectorised;

use super::elementary::{divergence, exp, ln_1p};
use super::logistic::Logistic;
use crate::Result;
use crate::glm::MAX_GAIN;

/// On moves that matter, the Hessian is between one and two times its diagonal: this is the middle.
const LEAST_FACTOR: f64 = 1.4;

/// Multinomial regression: `F(η) = Σᵢ wᵢ (ln Σₖ exp ηᵢₖ − Σₖ yᵢₖ ηᵢₖ)`.
///
/// `η`, `y` and the weights hold one class after another, as the rows of a
/// [`Stacked`](prox_design::Stacked) design do. Each row's `y` is 1 for one class and 0 for the others.
///
/// ```
/// use prox_core::{Family, Rows};
///
/// let rows = Rows { y: &[0.0, 1.0, 0.0], weights: &[1.0; 3] };
/// let family = prox_losses::Multinomial::new(3)?;
/// let value = family.evaluate(rows, &[0.0; 3], &mut [0.0; 3], &mut [0.0; 3]);
/// assert!((value - 3f64.ln()).abs() < 1e-15);
/// # Ok::<(), prox_losses::LossError>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Multinomial {
    n_classes: usize,
}

impl Multinomial {
    /// The loss for two classes or more.
    pub fn new(n_classes: usize) -> Result<Self> {
        super::check_parameter(n_classes >= 2, "n_classes", n_classes as f64, "at least 2")?;
        Ok(Self { n_classes })
    }

    /// Writes the probabilities `p`, their complements `q` and their logarithms, to full relative accuracy.
    fn probabilities(&self, eta: &[f64], p: &mut [f64], q: &mut [f64], ln_p: &mut [f64]) {
        let n = eta.len() / self.n_classes;
        let (mut top, mut rest, mut seen) = (eta[..n].to_vec(), vec![0.0; n], vec![0.0; n]);
        vectorised!(|| {
            let (top, rest, seen) = (&mut top[..n], &mut rest[..n], &mut seen[..n]);
            for eta in eta.chunks_exact(n) {
                for i in 0..n {
                    top[i] = top[i].max(eta[i]);
                }
            }
            // `rest` sums the odds of all classes but the first likeliest, which `q` marks.
            for ((eta, p), q) in
                eta.chunks_exact(n).zip(p.chunks_exact_mut(n)).zip(q.chunks_exact_mut(n))
            {
                for i in 0..n {
                    p[i] = exp(eta[i] - top[i]);
                    q[i] = select_unpredictable(eta[i] == top[i], 1.0 - seen[i], 0.0);
                    (rest[i], seen[i]) = (rest[i] + p[i] * (1.0 - q[i]), seen[i] + q[i]);
                }
            }
            let logs = seen;
            for i in 0..n {
                logs[i] = ln_1p(rest[i]);
            }
            let outputs =
                p.chunks_exact_mut(n).zip(q.chunks_exact_mut(n)).zip(ln_p.chunks_exact_mut(n));
            for (eta, ((p, q), ln_p)) in eta.chunks_exact(n).zip(outputs) {
                for i in 0..n {
                    p[i] /= 1.0 + rest[i];
                    q[i] = if q[i] == 1.0 { rest[i] * p[i] } else { 1.0 - p[i] };
                    ln_p[i] = (eta[i] - top[i]) - logs[i];
                }
            }
        });
    }

    fn all_probabilities(&self, eta: &[f64]) -> [Vec<f64>; 3] {
        let [mut p, mut q, mut ln_p] = [(); 3].map(|()| vec![0.0; eta.len()]);
        self.probabilities(eta, &mut p, &mut q, &mut ln_p);
        [p, q, ln_p]
    }
}

/// A row that is predicted to be in the wrong class with near certainty has a gradient but no curvature, so a
/// Newton step would be unbounded. The probability of its true class is raised until the decrease that its
/// quadratic model predicts is within [`MAX_GAIN`].
fn lift_own_class(rows: Rows<'_>, p: &mut [f64], q: &[f64], ln_p: &[f64], n_rows: usize) {
    let loss: f64 = rows.iter().zip(ln_p).map(|((y, w), ln_p)| -w * y * ln_p).sum();
    for t in (0..p.len()).filter(|&t| rows.y[t] == 1.0) {
        let lift = rows.weights[t] * q[t] * q[t] / (2.0 * MAX_GAIN * loss) - p[t];
        if lift > 0.0 {
            p[t % n_rows..].iter_mut().step_by(n_rows).for_each(|p| *p *= 1.0 - lift);
            p[t] += lift;
        }
    }
}

impl Family for Multinomial {
    fn evaluate(
        &self,
        rows: Rows<'_>,
        eta: &[f64],
        gradient: &mut [f64],
        curvature: &mut [f64],
    ) -> f64 {
        let mut terms = vec![0.0; eta.len()];
        self.probabilities(eta, gradient, curvature, &mut terms);
        let factor = (self.n_classes as f64 / (self.n_classes - 1) as f64).max(LEAST_FACTOR);
        let outputs = gradient.iter_mut().zip(curvature).zip(&mut terms);
        for (((p, q), term), (y, w)) in outputs.zip(rows.iter()) {
            (*p, *q, *term) = (w * ((1.0 - y) * *p - y * *q), w * factor * *p * *q, -w * y * *term);
        }
        sum(&terms)
    }

    fn name(&self) -> &str {
        "multinomial"
    }

    fn parameters(&self) -> Vec<f64> {
        vec![self.n_classes as f64]
    }

    fn check(&self, y: f64) -> Result<(), &'static str> {
        if y == 0.0 || y == 1.0 { Ok(()) } else { Err("0 or 1") }
    }

    fn conjugate_gap(&self, rows: Rows<'_>, eta: &[f64], scale: f64) -> Option<f64> {
        let [p, q, mut terms] = self.all_probabilities(eta);
        vectorised!(|| {
            let [p, q, y, w] = [&p, &q, rows.y, rows.weights].map(|all| &all[..terms.len()]);
            for (i, term) in terms.iter_mut().enumerate() {
                let residual = y[i] * q[i] - (1.0 - y[i]) * p[i];
                *term = w[i] * divergence(p[i], *term, (1.0 - scale) * residual);
            }
        });
        Some(sum(&terms))
    }

    fn recession_sign(&self, y: f64) -> f64 {
        2.0 * y - 1.0
    }

    fn facts(&self) -> Facts {
        Facts { target: Target::Classes, is_shift_invariant: true, ..Facts::default() }
    }

    fn coupled(&self) -> Option<&dyn Coupled> {
        Some(self)
    }
}

impl Coupled for Multinomial {
    fn hessian<'a>(&'a self, rows: Rows<'a>, eta: &[f64]) -> Option<RowHessian<'a>> {
        let [mut p, q, ln_p] = self.all_probabilities(eta);
        lift_own_class(rows, &mut p, &q, &ln_p, eta.len() / self.n_classes);
        let n_rows = eta.len() / self.n_classes;
        let mut likeliest = Vec::from_iter(0..n_rows);
        for (first, (p, q)) in (0..).step_by(n_rows).zip(p.chunks(n_rows).zip(q.chunks(n_rows))) {
            (0..n_rows).filter(|&i| p[i] > q[i]).for_each(|i| likeliest[i] = first + i);
        }
        Some(Box::new(move |v| {
            // Measured from a nearly certain class, the other classes' small terms keep their digits.
            let origins = Vec::from_iter(likeliest.iter().map(|&t| v[t]));
            let mut means = vec![0.0; n_rows];
            vectorised!(|| {
                for (v, p) in v.chunks(n_rows).zip(p.chunks(n_rows)) {
                    let terms =
                        v.iter().zip(&origins).zip(p).map(|((v, origin), p)| p * (v - origin));
                    means.iter_mut().zip(terms).for_each(|(mean, term)| *mean += term);
                }
                for (v, p) in v.chunks_mut(n_rows).zip(p.chunks(n_rows)) {
                    let rows = origins.iter().zip(&means).zip(rows.weights);
                    for ((v, p), ((origin, mean), w)) in v.iter_mut().zip(p).zip(rows) {
                        *v = w * p * ((*v - origin) - mean);
                    }
                }
            });
        }))
    }

    fn means(&self, eta: &mut [f64]) {
        eta.copy_from_slice(&self.all_probabilities(eta)[0]);
    }

    fn check_together(&self, y: &[f64], weights: Option<&[f64]>) -> Result<(), &'static str> {
        let n_rows = y.len() / self.n_classes;
        let is_in_one_class = |i: usize| y[i..].iter().step_by(n_rows).sum::<f64>() == 1.0;
        if !(y.len().is_multiple_of(self.n_classes) && (0..n_rows).all(is_in_one_class)) {
            Err("a multinomial y needs one response per class, and a single 1 in each row")
        } else if weights.is_some_and(|all| all[n_rows..] != all[..all.len() - n_rows]) {
            Err("a multinomial row needs the same weight for every class")
        } else {
            Ok(())
        }
    }

    fn recession(&self, rows: Rows<'_>, moves: &[f64]) -> [f64; 2] {
        // Beside its own class, every other class of a row has a `y` of 0, so its loss falls with its predictor.
        let mut own = vec![0.0; moves.len() / self.n_classes];
        let n_rows = own.len();
        (0..moves.len()).filter(|&t| rows.y[t] == 1.0).for_each(|t| own[t % n_rows] = moves[t]);
        let leads = moves.iter().zip(own.iter().cycle()).map(|(moved, own)| moved - own);
        <dyn Family>::recession(&Logistic, rows, &Vec::from_iter(leads))
    }
}
