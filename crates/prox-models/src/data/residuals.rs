//! The distribution of some rows' residuals, for what must not depend on outliers.

use prox_core::Family;

use crate::spec::score::Score;

/// The standard deviation of a normal distribution over its median absolute deviation.
const NORMAL_MAD: f64 = 1.482_602_218_505_602;
/// A residual beyond this many robust standard deviations is an outlier.
const OUTLIER_DEVIATIONS: f64 = 4.0;
/// The most values that travel between machines.
const MAX_SENT: usize = 2048;
/// More than the rounding error of a fraction of the weight.
const ROUNDING: f64 = 1e-12;

/// Values in ascending order, each with a positive weight.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Residuals(Vec<(f64, f64)>);

/// What a robust fit needs to know of some residuals.
#[derive(Clone, Copy, Debug)]
pub struct Outline {
    pub median: f64,
    /// The robust standard deviation, unless all are at the centre, and the fraction that is exactly there.
    pub scale: Option<f64>,
    pub tied: f64,
    /// How many robust standard deviations the furthest value is from the median.
    pub reach: f64,
}

impl FromIterator<(f64, f64)> for Residuals {
    fn from_iter<I: IntoIterator<Item = (f64, f64)>>(rows: I) -> Self {
        let mut counted = Vec::from_iter(rows.into_iter().filter(|row| row.1 > 0.0));
        counted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        Self(counted)
    }
}

impl Residuals {
    /// For one weight per row and any number of responses.
    pub fn of(y: &[f64], links: &[f64], weights: &[f64]) -> Self {
        let residuals = y.iter().zip(links).map(|(y, link)| y - link);
        residuals.zip(weights.iter().copied().cycle()).collect()
    }

    pub fn joined<'r>(parts: impl IntoIterator<Item = &'r Self>) -> Self {
        parts.into_iter().flat_map(|part| part.0.iter().copied()).collect()
    }

    /// Evenly spaced quantiles in place of many values.
    pub fn thinned(self) -> Self {
        if self.0.len() <= MAX_SENT {
            return self;
        }
        let each = self.weight() / MAX_SENT as f64;
        let (mut below, mut kept) = (0.0, Vec::new());
        for &(value, weight) in &self.0 {
            let count = ((below + weight) / each).round() - (below / each).round();
            kept.extend((count > 0.0).then_some((value, count * each)));
            below += weight;
        }
        Self(kept)
    }

    fn weight(&self) -> f64 {
        self.0.iter().map(|row| row.1).sum()
    }

    /// Halfway between the two middle values, whichever way the weights are rounded.
    pub fn median(&self) -> Option<f64> {
        let [lower, upper] = [0.5 - ROUNDING, 0.5 + ROUNDING].map(|fraction| {
            let mut left = fraction * self.weight();
            self.0.iter().find_map(|&(value, weight)| {
                left -= weight;
                (left <= 0.0).then_some(value)
            })
        });
        Some(lower?.midpoint(upper?))
    }

    /// The fraction of the weight on exactly this `value`.
    fn fraction_at(&self, value: f64) -> f64 {
        self.0.iter().filter(|row| row.0 == value).map(|row| row.1).sum::<f64>() / self.weight()
    }

    /// A robust standard deviation about `centre`, from the median of the deviations that are not 0.
    pub fn scale_about(&self, centre: f64) -> Option<f64> {
        let deviations = self.0.iter().map(|&(value, weight)| ((value - centre).abs(), weight));
        Some(NORMAL_MAD * Self::from_iter(deviations.filter(|row| row.0 > 0.0)).median()?)
    }

    /// With the median as the centre, or else 0.
    pub fn outline(&self, is_centred: bool) -> Outline {
        let median = self.median().unwrap_or(0.0);
        let (centre, own) = (if is_centred { median } else { 0.0 }, self.scale_about(median));
        let furthest = self.0.iter().map(|row| (row.0 - median).abs()).fold(0.0, f64::max);
        let scale = if is_centred { own } else { self.scale_about(centre) };
        Outline {
            median,
            scale,
            tied: self.fraction_at(centre),
            reach: own.map_or(0.0, |own| furthest / own),
        }
    }

    /// The size above which a residual is an outlier.
    pub fn limit(&self) -> f64 {
        self.scale_about(0.0).map_or(f64::INFINITY, |scale| OUTLIER_DEVIATIONS * scale)
    }

    /// The mean score with the residuals cut to `limit`, unless none is above it.
    pub fn capped_score(&self, score: Score, family: &dyn Family, limit: f64) -> Option<f64> {
        let capped = self.0.iter().map(|&(value, weight)| (value.clamp(-limit, limit), weight));
        let (y, weights): (Vec<f64>, Vec<f64>) = capped.unzip();
        let mean = || score.total(family, &y, &weights, &vec![0.0; y.len()]) / self.weight();
        self.0.iter().any(|row| row.0.abs() > limit).then(mean)
    }
}
