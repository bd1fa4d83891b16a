//! Tells the columns that encode one variable, and so share a unit, from measurements that each have
//! their own.

use prox_design::Design;

/// Room for rounding, also in `f32`.
const SLACK: f64 = 1e-6;
/// Where some function of a basis is not zero, it is at least about this large.
const LEAST_HEIGHT: f64 = 0.1;
/// A column that varies by less than this fraction of its size is a constant with rounding errors. Those of
/// a difference, such as `(x + 0.1) − x`, are relative to `x`, so it is far above the machine's precision.
pub const MAX_CONSTANT_VARIATION: f64 = 1e-11;
/// The same in single precision, which has few digits to spare: eight units in the last place.
pub const MAX_F32_VARIATION: f64 = 8.0 * f32::EPSILON as f64;

/// The training rows, as scaling sees them.
pub struct Columns<'c> {
    /// About the means, if the problem is centred.
    pub view: &'c dyn Design,
    /// A weighted sum over the rows is their mean.
    pub weights: &'c [f64],
    pub means: &'c [f64],
    pub bounds: Bounds<'c>,
}

/// Bounds on the entries of some columns, if they can be had. That may cost a pass over them.
pub type Bounds<'c> = &'c dyn Fn(&[usize]) -> Option<[f64; 2]>;

#[derive(Clone, Copy, PartialEq)]
pub enum Coding {
    /// Indicators, such as a factor's levels.
    Levels,
    /// Local functions of a variable, such as B-splines.
    Basis,
    Other,
}

/// Whether a column with this mean and mean square could have all its entries in `[0, 1]`.
pub fn could_be_fractions(mean: f64, square: f64) -> bool {
    square <= mean * (1.0 + SLACK) + f64::EPSILON
}

pub fn is_unit_range([least, largest]: [f64; 2]) -> bool {
    least >= -SLACK && largest <= 1.0 + SLACK
}

/// Whether two ascending numbers differ by no more than rounding, in the precision that holds them both. Whole
/// numbers are exact.
pub fn is_rounding([least, largest]: [f64; 2]) -> bool {
    let (width, size) = (largest - least, least.abs().max(largest.abs()));
    let is_single = [least, largest].iter().all(|&end| f64::from(end as f32) == end);
    width <= MAX_CONSTANT_VARIATION * size
        || is_single && width <= MAX_F32_VARIATION * size && width < 1.0
}

impl Coding {
    /// The moments settle most groups, without a look at the entries.
    pub fn of(x: &Columns<'_>, columns: &[usize], variances: &[f64], is_centred: bool) -> Self {
        let varying = columns.iter().zip(variances).filter(|column| *column.1 > 0.0);
        let moments = varying.clone().map(|(&j, variance)| {
            (x.means[j], if is_centred { variance + x.means[j] * x.means[j] } else { *variance })
        });
        let any = |holds: fn(f64, f64) -> bool| moments.clone().any(|(m, square)| holds(m, square));
        if varying.clone().count() < 2 || any(|mean, square| !could_be_fractions(mean, square)) {
            Self::Other
        } else if !any(|mean, square| (square - mean).abs() > SLACK * mean) {
            Self::Levels
        } else if any(|mean, square| square > (LEAST_HEIGHT - SLACK) * mean)
            // A spread above the mean is that of a column which is mostly near zero.
            && any(|mean, square| square > (2.0 + SLACK) * mean * mean)
            && (x.bounds)(&Vec::from_iter(varying.map(|column| *column.0))).is_some_and(is_unit_range)
        {
            Self::Basis
        } else {
            Self::Other
        }
    }
}

pub fn mean_of_positive(variances: &[f64]) -> f64 {
    variances.iter().sum::<f64>() / variances.iter().filter(|&&v| v > 0.0).count() as f64
}
