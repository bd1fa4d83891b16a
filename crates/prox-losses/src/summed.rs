use prox_core::vector::add_scaled;

use crate::{BlockLoss, Evaluation, Result};

/// The dual scales, below 1, at which a pass measures the gap: near the end of a fit, and before.
const SHORTFALLS: [f64; 2] = [1e-6, 1e-3];
/// The points that share a product with `X`. Each needs a few vectors of the rows.
const WIDTH: usize = 8;
/// A step shows separation if it moves some predictor this far along a direction of recession. Newton steps towards
/// a minimiser soon get shorter than that.
const LEAST_ALONG: f64 = 0.1;
/// No predictor may move against that direction by more than this fraction of the move along it.
const MOST_AGAINST: f64 = 1e-4;

/// A convex loss `f(β) ≥ 0` that is a sum over rows which are kept elsewhere, so that each call costs
/// a pass over them. See [`Expansion`] for an example.
pub trait SummedLoss: Sync {
    /// The length of `β`.
    fn n_features(&self) -> usize;

    /// The sum of the parts' expansions at `beta`.
    fn expand(&self, beta: &[f64], detail: Detail) -> Result<Expansion>;

    /// The same at several points; see [`Expansion::of_all`].
    fn expand_all(&self, points: &[(&[f64], Detail)]) -> Result<Vec<Expansion>> {
        points.iter().map(|&(beta, detail)| self.expand(beta, detail)).collect()
    }

    /// Whether [`expand_all`](Self::expand_all) takes one pass. A path then asks for more gradients,
    /// in far fewer passes and with fewer Hessians.
    fn shares_passes(&self) -> bool {
        false
    }

    /// Whether `step` is a direction of recession, along which the loss keeps falling; see [`Recession`].
    fn recedes(&self, _step: &[f64]) -> Result<bool> {
        Ok(false)
    }
}

/// How much an [`Expansion`] holds. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Detail {
    /// The value and the gradient.
    Gradient,
    /// The Hessian too.
    Hessian,
    /// The columns' norms too.
    Norms,
}

/// A loss near one point. Those of several sets of rows add up.
///
/// ```
/// use prox_design::faer::mat;
/// use prox_losses::{Detail, Expansion, LeastSquaresLoss};
///
/// let mut sum = Expansion::default();
/// for (x, y) in [(mat![[1.0]], [1.0]), (mat![[2.0]], [4.0])] {
///     sum.add(1.0, &Expansion::of(&LeastSquaresLoss::new(&x, &y)?, &[1.0], Detail::Hessian)?);
/// }
/// assert_eq!((sum.value, sum.gradient, sum.hessian), (2.0, vec![-4.0], vec![5.0]));
/// # Ok::<(), prox_losses::LossError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Expansion {
    /// `f(β)`.
    pub value: f64,
    /// `∇f(β)`.
    pub gradient: Vec<f64>,
    /// `∇²f(β)`, column by column, or empty.
    pub hessian: Vec<f64>,
    /// The diagonal of a typical Hessian, or empty.
    pub squared_norms: Vec<f64>,
    /// As in [`Evaluation::rounding_scales`].
    pub rounding_scale: f64,
    /// The loss's part of the duality gap at the dual scales `1 − SHORTFALLS`.
    conjugate_gaps: [f64; SHORTFALLS.len()],
}

impl Expansion {
    /// The expansion of one part.
    ///
    /// # Panics
    /// If `beta` does not have one entry per column.
    pub fn of(loss: &dyn BlockLoss, beta: &[f64], detail: Detail) -> Result<Self> {
        Ok(Self::of_all(loss, &[(beta, detail)])?.remove(0))
    }

    /// The same at several points, which share their products with `X`.
    ///
    /// # Panics
    /// If a point does not have one entry per column.
    pub fn of_all(loss: &dyn BlockLoss, points: &[(&[f64], Detail)]) -> Result<Vec<Self>> {
        let (typical, mut at, mut all) = (loss.curvature(), Evaluation::default(), Vec::new());
        let columns = Vec::from_iter(0..typical.design.n_cols());
        for points in points.chunks(WIDTH) {
            let betas = Vec::from_iter(points.iter().flat_map(|point| point.0).copied());
            loss.evaluate(points.len(), &columns, &betas, &mut at)?;
            let mut gradients = vec![0.0; betas.len()];
            loss.gradients(&at, &columns, &mut gradients)?;
            for (i, &(_, detail)) in points.iter().enumerate() {
                let gap = |shortfall: f64| {
                    let known = loss.conjugate_gap_at(&at, i, 1.0 - shortfall);
                    known.map_or(shortfall * at.values[i], f64::abs)
                };
                let mut expansion = Self {
                    value: at.values[i],
                    gradient: gradients[i * columns.len()..][..columns.len()].to_vec(),
                    rounding_scale: at.rounding_scales[i],
                    conjugate_gaps: SHORTFALLS.map(gap),
                    ..Self::default()
                };
                if detail >= Detail::Norms {
                    let norms = typical.column_norms(&columns);
                    expansion.squared_norms = norms.iter().map(|norm| norm * norm).collect();
                }
                if detail >= Detail::Hessian {
                    let local = loss.curvature_at(&at, i).unwrap_or_else(|| typical.clone());
                    expansion.hessian = local.true_block(&columns, &columns);
                }
                all.push(expansion);
            }
        }
        Ok(all)
    }

    /// A bound on the loss's [part of the duality gap](BlockLoss::conjugate_gap_at), which needs no further pass.
    ///
    /// That part is convex in `scale`, is 0 at 1, and is at most the loss at 0.
    pub fn conjugate_gap(&self, scale: f64) -> f64 {
        let known = SHORTFALLS.into_iter().zip(self.conjugate_gaps).chain([(1.0, self.value)]);
        let chords = known.filter(|known| known.0 >= 1.0 - scale);
        chords.map(|(at, gap)| gap * (1.0 - scale) / at).fold(f64::INFINITY, f64::min)
    }

    /// Adds `weight` times another part's expansion at the same point.
    pub fn add(&mut self, weight: f64, other: &Self) {
        self.value += weight * other.value;
        add_scaled(&mut self.conjugate_gaps, weight, &other.conjugate_gaps);
        self.rounding_scale = self.rounding_scale.hypot(weight.sqrt() * other.rounding_scale);
        for (sum, terms) in [
            (&mut self.gradient, &other.gradient),
            (&mut self.hessian, &other.hessian),
            (&mut self.squared_norms, &other.squared_norms),
        ] {
            sum.resize(sum.len().max(terms.len()), 0.0);
            add_scaled(&mut sum[..terms.len()], weight, terms);
        }
    }
}

/// How far a step moves the rows' predictors, in the direction in which their loss keeps falling, and
/// in any other.
///
/// ```
/// use prox_design::faer::mat;
/// use prox_losses::{GlmLoss, Logistic};
///
/// let x = mat![[1.0], [2.0]];
/// let [ones, zeros] = [1.0, 0.0].map(|y| GlmLoss::new(&x, &[y; 2], &Logistic).unwrap().recession(&[0], &[1.0]));
/// assert!(ones.shows_separation() && !ones.merged(zeros).shows_separation());
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Recession {
    pub(crate) along: f64,
    pub(crate) against: f64,
}

impl Recession {
    /// That of both sets of rows.
    pub fn merged(self, other: Self) -> Self {
        Self { along: self.along.max(other.along), against: self.against.max(other.against) }
    }

    /// Whether the step shows perfect separation: the loss of some rows keeps falling, and the others hardly move.
    pub fn shows_separation(self) -> bool {
        self.along > LEAST_ALONG && self.against <= MOST_AGAINST * self.along
    }
}
