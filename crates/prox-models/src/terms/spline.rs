//! The part of a smooth effect that is not a straight line.
//!
//! As in gamsel (Chouldechova and Hastie 2015, *Generalized additive model selection*), its columns are
//! orthogonal to the line and to each other, and the rougher ones are smaller, so that a group's norm
//! measures roughness. Here roughness is counted from knot to knot, and so does not mind a skewed variable.

use faer::Mat;
use prox_design::linalg::{eigen, unit};

use crate::data::columns::is_rounding;
use crate::data::extremes::PAST_A_TIE;
use crate::model::encoding::{Curve, UNLIMITED};

/// They are evenly spread over the distinct values, less any isolated ones. So many allow a bend and
/// a plateau, at about the cost of the usual hand-made basis.
const N_KNOTS: usize = 8;
/// A 4 × 4 block for each interval between knots, and then the total weight.
pub const N_PRODUCTS: usize = 16 * (N_KNOTS - 1) + 1;
/// Knots closer than this fraction of their span would make the splines between the others overshoot.
const LEAST_SPACING: f64 = 1e-5 * PAST_A_TIE;
/// A shape that is `c` times as wavy as the first is smaller by `c` to this power.
const DECAY_POWER: f64 = 1.5;
/// A column with a smaller fraction of the first one's variance would never be used.
const LEAST_VARIANCE: f64 = 1e-6;
/// A curve goes on straight for this fraction of its knots' span, and is level from there. Its slope at
/// the last knot rests on few rows, and says nothing of far values.
const EXTRAPOLATED_FRACTION: f64 = 0.1;
/// A value is isolated if it lies more than the width of the others outside them. It gets no knot, since a
/// spline would swing wildly in the empty stretch. At most this fraction of the distinct values is, at each end.
const ISOLATING_GAP: f64 = PAST_A_TIE;
const MAX_ISOLATED: f64 = 0.1;

/// Knots that are moved to `[0, 1]`.
struct Knots {
    first: f64,
    span: f64,
    places: Vec<f64>,
}

impl Knots {
    fn new(knots: &[f64]) -> Self {
        let (first, span) = (knots[0], knots[knots.len() - 1] - knots[0]);
        Self { first, span, places: knots.iter().map(|knot| (knot - first) / span).collect() }
    }

    /// The `values` at the knots, each followed by the natural spline's second derivative there.
    fn with_bends(&self, values: &[f64]) -> Vec<f64> {
        let (len, spacing) = (values.len(), |k: usize| self.places[k + 1] - self.places[k]);
        let slope = |k: usize| (values[k + 1] - values[k]) / spacing(k);
        // The tridiagonal system, by elimination.
        let (mut ratios, mut bends) = (vec![0.0; len], vec![0.0; len]);
        for k in 1..len - 1 {
            let pivot = 2.0 * (spacing(k - 1) + spacing(k)) - spacing(k - 1) * ratios[k - 1];
            ratios[k] = spacing(k) / pivot;
            bends[k] = (6.0 * (slope(k) - slope(k - 1)) - spacing(k - 1) * bends[k - 1]) / pivot;
        }
        (1..len - 1).rev().for_each(|k| bends[k] -= ratios[k] * bends[k + 1]);
        values.iter().zip(bends).flat_map(|(&value, bend)| [value, bend]).collect()
    }

    /// The values beyond which a curve on them is level.
    fn reach(&self) -> [f64; 2] {
        reached([self.first, self.first + self.span])
    }

    /// Where the four numbers of [`with_bends`](Self::with_bends) start that a spline at `x` depends on,
    /// and their factors. Beyond the knots that is a straight line.
    #[inline]
    fn locate(&self, x: f64) -> (usize, [f64; 4]) {
        let at = (x - self.first) / self.span;
        let k = self.places[1..self.places.len() - 1].iter().filter(|&&knot| knot <= at).count();
        let spacing = self.places[k + 1] - self.places[k];
        let (after, bend) = ((at - self.places[k]) / spacing, |t: f64| {
            (t.clamp(0.0, 1.0).powi(3) - t) * spacing * spacing / 6.0
        });
        (2 * k, [1.0 - after, bend(1.0 - after), after, bend(after)])
    }
}

/// A curve's knots. Its columns then follow from the [`products`](Self::products) of all rows.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Basis {
    knots: Vec<f64>,
    limits: [f64; 2],
    has_isolated_values: bool,
    /// How many distinct values the knots were chosen from.
    pub n_distinct: usize,
}

impl Basis {
    /// From a variable's `ascending` values, or a summary that has both tails and a uniform sample of the distinct
    /// ones. `None` if there is no room for a bend.
    pub fn new(mut ascending: Vec<f64>, is_sampled: impl Fn(f64) -> bool) -> Option<Self> {
        ascending.dedup_by(|next, kept| is_rounding([*kept, *next]));
        let sample = Vec::from_iter(ascending.iter().copied().filter(|&value| is_sampled(value)));
        let each_end = (MAX_ISOLATED * sample.len() as f64) as usize;
        let middle = [*sample.get(each_end)?, sample[sample.len() - 1 - each_end]];
        let [least, largest] = without_isolated(&ascending, middle);
        let between = sample.into_iter().filter(|&value| least < value && value < largest);
        let values = Vec::from_iter([least].into_iter().chain(between).chain([largest]));
        let count = N_KNOTS.min(values.len());
        let mut knots =
            Vec::from_iter((0..count).map(|k| values[k * (values.len() - 1) / (count - 1)]));
        knots.dedup_by(|next, kept| *next - *kept <= LEAST_SPACING * (largest - least));
        let range = [ascending[0], ascending[ascending.len() - 1]];
        (knots.len() > 2).then(|| Self {
            knots,
            limits: reached(range),
            has_isolated_values: range != [least, largest],
            n_distinct: ascending.len(),
        })
    }

    /// The weighted products of some rows' factors in [`Knots::locate`]. Those of several blocks of rows add up.
    pub fn products(&self, values: &[f64], weights: &[f64]) -> [f64; N_PRODUCTS] {
        let (knots, mut products, mut total) = (Knots::new(&self.knots), [0.0; N_PRODUCTS], 0.0);
        let [least, largest] = knots.reach();
        for (&x, &weight) in
            values.iter().zip(weights).filter(|row| !row.0.is_nan() && *row.1 > 0.0)
        {
            let (first, factors) = knots.locate(x.clamp(least, largest));
            for (line, a) in products[8 * first..][..16].chunks_exact_mut(4).zip(factors) {
                line.iter_mut().zip(factors).for_each(|(sum, b)| *sum += weight * a * b);
            }
            total += weight;
        }
        products[N_PRODUCTS - 1] = total;
        products
    }

    /// Its columns have a mean variance of 1 on the rows that have these `products`. `None` if none would vary.
    pub fn curve(&self, products: &[f64]) -> Option<Curve> {
        let (len, unit_knots) = (self.knots.len(), Knots::new(&self.knots));
        let gram = cardinal_gram(&unit_knots, products);
        // Isolated values decide the variable's own column, so the curve then holds the line through the others.
        let n_removed = if self.has_isolated_values { 1 } else { 2 };
        let product = |a: &[f64], b: &[f64]| {
            faer::ColRef::from_slice(a).transpose() * &gram * faer::ColRef::from_slice(b)
        };
        // A constant and the line, and then ever smaller cosines.
        let cosine = |c: usize, k: usize| {
            (std::f64::consts::PI * c as f64 * (k as f64 + 0.5) / len as f64).cos()
                / (c as f64).powf(DECAY_POWER)
        };
        let mut shapes = vec![vec![1.0; len], unit_knots.places.clone()];
        shapes.extend((1..len).map(|c| Vec::from_iter((0..len).map(|k| cosine(c, k)))));
        for line in 0..n_removed {
            let (lines, others) = shapes.split_at_mut(line + 1);
            for other in others {
                let along = product(other, &lines[line])
                    * unit(product(&lines[line], &lines[line])).powi(2);
                prox_core::vector::add_scaled(other, -along, &lines[line]);
            }
        }
        let shapes = Mat::from_fn(len, len - 1, |k, c| shapes[c + 2][k]);
        let (variances, mixes) = eigen((shapes.transpose() * &gram * &shapes).as_ref())?;
        let is_used = |&c: &usize| variances[c] > LEAST_VARIANCE * variances[len - 2];
        let used = Vec::from_iter((n_removed - 1..len - 1).rev().filter(is_used));
        let scale = unit(used.iter().map(|&c| variances[c]).sum::<f64>() / used.len() as f64);
        let column =
            |&c: &usize| Vec::from_iter((&shapes * mixes.col(c)).iter().map(|value| scale * value));
        (!used.is_empty()).then(|| Curve {
            knots: self.knots.clone(),
            columns: used.iter().map(column).collect(),
            limits: Some(self.limits),
        })
    }
}

impl Curve {
    /// Adds its columns at `values` to `out`, with zeros where one is missing.
    pub fn write(&self, values: &[f64], mut out: faer::MatMut<'_, f64>) {
        let knots = Knots::new(&self.knots);
        let [least, largest] = if self.limits.is_some() { knots.reach() } else { UNLIMITED };
        let located = Vec::from_iter(values.iter().map(|&x| {
            if x.is_nan() { (0, [0.0; 4]) } else { knots.locate(x.clamp(least, largest)) }
        }));
        for (column, out) in self.columns.iter().zip(out.as_mut().col_iter_mut()) {
            let numbers = knots.with_bends(column);
            for (out, (first, factors)) in out.iter_mut().zip(&located) {
                *out = prox_core::vector::dot(factors, &numbers[*first..][..4]);
            }
        }
    }
}

fn reached([least, largest]: [f64; 2]) -> [f64; 2] {
    [
        least - EXTRAPOLATED_FRACTION * (largest - least),
        largest + EXTRAPOLATED_FRACTION * (largest - least),
    ]
}

/// The range of the `ascending` values that follow on from their `middle` without an isolating distance.
fn without_isolated(ascending: &[f64], middle: [f64; 2]) -> [f64; 2] {
    let [mut first, mut last] = middle.map(|end| ascending.partition_point(|&value| value < end));
    loop {
        let allowed = ISOLATING_GAP * (ascending[last] - ascending[first]);
        if first > 0 && ascending[first] - ascending[first - 1] <= allowed {
            first -= 1;
        } else if ascending.get(last + 1).is_some_and(|next| next - ascending[last] <= allowed) {
            last += 1;
        } else {
            return [ascending[first], ascending[last]];
        }
    }
}

/// The weighted mean products of the splines that are 1 at one knot and 0 at the others.
fn cardinal_gram(knots: &Knots, blocks: &[f64]) -> Mat<f64> {
    let (len, total) = (knots.places.len(), blocks[N_PRODUCTS - 1]);
    let mut products = Mat::<f64>::zeros(2 * len, 2 * len);
    for (k, block) in blocks.chunks(16).take(len - 1).enumerate() {
        (0..16).for_each(|t| products[(2 * k + t / 4, 2 * k + t % 4)] += block[t] / total);
    }
    let identity = Mat::<f64>::identity(len, len);
    let cardinals = Vec::from_iter((0..len).map(|k| knots.with_bends(identity.col_as_slice(k))));
    let cardinals = Mat::from_fn(2 * len, len, |t, k| cardinals[k][t]);
    cardinals.transpose() * products * &cardinals
}
