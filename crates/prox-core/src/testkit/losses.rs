use super::laws::{TOL, Verdict, require};
use super::{BrokenLaw, TestKit};
use crate::vector::{add_scaled, difference, distance, dot, norm};
use crate::{Family, Rows, SmoothLoss};

/// No one step of a difference is short enough for every bend and long enough for every rounding error.
const STEPS: [f64; 3] = [1e-3, 1e-5, 1e-7];
/// How well a derivative must match a difference, beside the largest that it could be.
const DERIVATIVE_TOL: f64 = 1e-4;
/// The fraction of its curvature that a damped Hessian may lack, since damping can move some between classes.
const DAMPED_TOL: f64 = 1e-2;
/// Where a function is flat, both are rounding errors of about this size or less.
const ABSOLUTE_TOL: f64 = 1e-14;
/// Gradient steps in search of a point that refutes a conjugate.
const DESCENT_STEPS: usize = 30;

/// Whether `claimed` is the derivative of `function` at `x` along `direction`, by this measure of its `error`.
fn is_derivative(
    claimed: &[f64],
    size: f64,
    function: impl Fn(&[f64]) -> Vec<f64>,
    x: &[f64],
    direction: &[f64],
    error: impl Fn(&[f64], &[f64]) -> f64,
) -> Verdict {
    let quotients = STEPS.map(|step| {
        let [after, before] = [step, -step].map(|step| {
            let mut moved = x.to_vec();
            add_scaled(&mut moved, step, direction);
            function(&moved)
        });
        Vec::from_iter(difference(&after, &before).iter().map(|change| change / (2.0 * step)))
    });
    let slack =
        DERIVATIVE_TOL * size + TOL * norm(&function(x)) + ABSOLUTE_TOL * dot(direction, direction);
    require(quotients.iter().any(|found| error(found, claimed) <= slack), || {
        let found = &quotients[1];
        format!("at {x:?} along {direction:?} it is {claimed:?}, but differences give {found:?}")
    })
}

/// A family on some rows, as a loss of its predictor.
struct OfPredictor<'a>(&'a dyn Family, Rows<'a>);

impl SmoothLoss for OfPredictor<'_> {
    fn n_features(&self) -> usize {
        self.1.y.len()
    }

    fn value(&self, eta: &[f64]) -> f64 {
        self.value_and_gradient(eta, &mut eta.to_vec())
    }

    fn gradient(&self, eta: &[f64], out: &mut [f64]) {
        self.value_and_gradient(eta, out);
    }

    fn value_and_gradient(&self, eta: &[f64], out: &mut [f64]) -> f64 {
        self.0.evaluate(self.1, eta, out, &mut eta.to_vec())
    }

    fn conjugate_gap(&self, eta: &[f64], _: f64, scale: f64) -> Option<f64> {
        self.0.conjugate_gap(self.1, eta, scale)
    }

    fn hessian_products(&self, eta: &[f64], _: &[usize], vector: &[f64]) -> Option<Vec<f64>> {
        let mut product = vector.to_vec();
        self.0.coupled()?.hessian(self.1, eta)?(&mut product);
        Some(product)
    }
}

impl TestKit {
    /// Checks a loss, at points whose entries are within `±scale`:
    ///
    /// | Law | What must hold |
    /// |---|---|
    /// | gradient | it matches differences of the value |
    /// | convexity | no point is below a tangent, plus what any strong convexity claims |
    /// | hessian | it curves no less than differences of the gradient, to 1%; more is damping, as in a GLM far from its fit |
    /// | conjugate gap | it vanishes at the scale 1, and no other point shows it too small |
    ///
    /// ```
    /// use prox_core::{SquaredError, testkit::TestKit};
    ///
    /// TestKit::default().check_loss(&SquaredError::to(&[1.0, 2.0])?)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn check_loss(&self, loss: &dyn SmoothLoss) -> Result<(), BrokenLaw> {
        let len = loss.n_features();
        let gradient = |x: &[f64]| {
            let mut gradient = vec![f64::NAN; len];
            loss.gradient(x, &mut gradient);
            gradient
        };
        self.try_law("gradient", |draw| {
            let (x, direction, mut slopes) = (draw(len), draw(len), vec![f64::NAN; len]);
            let value = loss.value_and_gradient(&x, &mut slopes);
            super::agree(&[value], &[loss.value(&x)], value.abs())?;
            super::agree(&slopes, &gradient(&x), norm(&slopes))?;
            let (slope, size) = (dot(&slopes, &direction), norm(&slopes) * norm(&direction));
            is_derivative(&[slope], size, |x| vec![loss.value(x)], &x, &direction, distance)
        })?;
        self.try_law("convexity", |draw| {
            let (x, z) = (draw(len), draw(len));
            let (rise, way) = (loss.value(&z) - loss.value(&x), difference(&z, &x));
            let least = dot(&gradient(&x), &way) + loss.strong_convexity() * dot(&way, &way) / 2.0;
            require(rise >= least - TOL * (loss.value(&x).abs() + least.abs()), || {
                format!("from {x:?} to {z:?} it rises by {rise}, which is less than {least}")
            })
        })?;
        self.try_law("hessian", |draw| {
            let (x, direction) = (draw(len), draw(len));
            let product = loss.hessian_products(&x, &Vec::from_iter(0..len), &direction);
            let shortfall = |found: &[f64], claimed: &[f64]| {
                dot(&difference(found, claimed), &direction) / norm(&direction)
                    - DAMPED_TOL * norm(claimed)
            };
            let Some(product) = product else { return Ok(()) };
            is_derivative(&product, norm(&product), gradient, &x, &direction, shortfall)
        })?;
        self.try_law("conjugate gap", |draw| {
            let x = draw(len);
            let (value, slopes) = (loss.value(&x), gradient(&x));
            let slack = TOL * (value.abs() + norm(&slopes) * norm(&x));
            let Some(whole) = loss.conjugate_gap(&x, value, 1.0) else { return Ok(()) };
            require(whole.abs() <= slack, || format!("at {x:?} and the scale 1 it is {whole}"))?;
            // The gap is the most that the loss, tilted by the dual point, can fall. So walk downhill.
            let scale = (draw(1)[0] / self.scale).abs();
            let fall = |z: &[f64]| value - loss.value(z) + scale * dot(&slopes, &difference(z, &x));
            let (mut z, mut step) = (x.clone(), self.scale / norm(&slopes).max(f64::MIN_POSITIVE));
            for _ in 0..DESCENT_STEPS {
                let mut next = z.clone();
                add_scaled(&mut next, -step, &gradient(&z));
                add_scaled(&mut next, step * scale, &slopes);
                (z, step) =
                    if fall(&next) > fall(&z) { (next, 1.5 * step) } else { (z, step / 2.0) };
            }
            let claimed = loss.conjugate_gap(&x, value, scale).unwrap_or(f64::NAN);
            let least = fall(&z);
            require(claimed >= least - slack, || {
                format!("at {x:?} and the scale {scale} it is {claimed}, but {z:?} shows {least}")
            })
        })
    }

    /// Checks a family on some `rows` that it accepts: as a [loss](Self::check_loss) of its predictor, and
    ///
    /// | Law | What must hold |
    /// |---|---|
    /// | sign | neither the value nor a curvature is negative |
    /// | curvature | where rows do not interact, it is at least the second derivative |
    /// | hessian | at `η = 0`, where nothing needs damping, it matches differences of the gradient |
    /// | link | it undoes the mean |
    /// | facts | it is of residuals, or shift invariant, if it says so |
    ///
    /// See [`Family`] for what those mean.
    pub fn check_family(&self, family: &dyn Family, rows: Rows<'_>) -> Result<(), BrokenLaw> {
        let (len, facts, loss) = (rows.y.len(), family.facts(), OfPredictor(family, rows));
        let derivatives = |eta: &[f64]| {
            let (mut slopes, mut curvatures) = (vec![f64::NAN; len], vec![f64::NAN; len]);
            (family.evaluate(rows, eta, &mut slopes, &mut curvatures), slopes, curvatures)
        };
        self.try_law("sign", |draw| {
            let eta = draw(len);
            let (value, _, curvatures) = derivatives(&eta);
            require(value >= 0.0 && curvatures.iter().all(|&h| h >= 0.0), || {
                format!("at {eta:?} the value is {value}, and the curvatures are {curvatures:?}")
            })
        })?;
        self.check_loss(&loss)?;
        let raised =
            |values: &[f64], by: f64| Vec::from_iter(values.iter().map(|value| value + by));
        self.try_law("curvature", |draw| {
            let eta = draw(len);
            if facts.couples_rows || family.nonsmooth().is_some() || family.coupled().is_some() {
                return Ok(());
            }
            let (step, (_, slopes, claimed)) = (STEPS[1] * self.scale, derivatives(&eta));
            let [after, before] = [step, -step].map(|by| derivatives(&raised(&eta, by)).1);
            let found = |i: usize| (after[i] - slopes[i]).min(slopes[i] - before[i]) / step;
            let is_short =
                |&i: &usize| claimed[i] < (1.0 - DERIVATIVE_TOL) * found(i) - TOL * slopes[i].abs();
            let Some(i) = (0..len).find(is_short) else { return Ok(()) };
            let (eta, claimed, found) = (eta[i], claimed[i], found(i));
            Err(format!("in row {i} at {eta} it is {claimed}, but differences give {found}"))
        })?;
        self.try_law("hessian", |draw| {
            let (zero, direction) = (vec![0.0; len], draw(len));
            let Some(product) = loss.hessian_products(&zero, &[], &direction) else {
                return Ok(());
            };
            let gradient = |eta: &[f64]| derivatives(eta).1;
            is_derivative(&product, norm(&product), gradient, &zero, &direction, distance)
        })?;
        self.try_law("link", |draw| {
            let mean = family.mean(draw(1)[0]);
            let Some(eta) = family.link(mean) else { return Ok(()) };
            super::agree(&[family.mean(eta)], &[mean], mean.abs())
        })?;
        self.try_law("facts", |draw| {
            let (eta, by) = (draw(len), draw(1)[0]);
            let (value, y) = (loss.value(&eta), raised(rows.y, by));
            let claims =
                [(facts.is_shift_invariant, rows), (facts.is_of_residuals, Rows { y: &y, ..rows })];
            claims.into_iter().filter(|claim| claim.0).try_for_each(|(_, rows)| {
                super::agree(&[OfPredictor(family, rows).value(&raised(&eta, by))], &[value], value)
            })
        })
    }
}
