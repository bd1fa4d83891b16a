//! Learns the scale on which coefficients are penalised, from one set of training rows.

use prox_core::vector::gather;
use prox_design::Recombination;
use prox_design::linalg::unit;

use super::problem::Problem;
use crate::data::columns::{
    Coding, Columns, MAX_CONSTANT_VARIATION, MAX_F32_VARIATION, is_rounding, mean_of_positive,
};
use crate::data::whitening::Whitening;
use crate::error::Result;
use crate::spec::standardize::Standardize;
use crate::terms::layout::Layout;

/// The indicator of a missing number is scaled as if half of the rows had it. By its own variance, a rare
/// one would hardly be penalised.
const INDICATOR_VARIANCE: f64 = 0.25;

pub struct Scaling {
    pub recombination: Recombination,
    /// Its pseudo-inverse, from `β` to `θ`.
    pub inverse: Recombination,
    /// For each group: its size, or its rank if it is orthonormal.
    pub dimensions: Vec<usize>,
    /// By how much `T` magnifies the relative error of the columns' products.
    pub magnification: f64,
}

impl Scaling {
    /// `T = I`.
    pub fn identity(layout: &Layout) -> Self {
        let n_places = layout.penalised.n_features();
        Self {
            recombination: Recombination::identity(n_places),
            inverse: Recombination::identity(n_places),
            dimensions: layout.penalised.iter().map(<[usize]>::len).collect(),
            magnification: 1.0,
        }
    }

    /// Learns `T`, unless the problem asks for none.
    pub fn learn(problem: &Problem<'_>, x: &Columns<'_>) -> Result<Option<Self>> {
        let (standardize, layout) = (problem.settings.standardize, &*problem.layout);
        if standardize == Standardize::None {
            return Ok(None);
        }
        let x = &Columns { bounds: &|places| bounds(problem, x, places), ..*x };
        let (mut scaling, mut variances) = (Self::identity(layout), variances(problem, x));
        let pools_units = matches!(standardize, Standardize::Auto | Standardize::Groups);
        if pools_units {
            for &j in &layout.indicators {
                variances[j] = if variances[j] > 0.0 { INDICATOR_VARIANCE } else { 0.0 };
            }
        }
        let (mut numbers, mut own) = (Vec::new(), Vec::new());
        for (k, places) in layout.penalised.iter().enumerate() {
            numbers.clear();
            numbers.extend(places.iter().filter(|&&j| !pools_units || layout.is_plain_number(j)));
            let own = gather(&variances, &numbers, &mut own);
            let coding = || Coding::of(x, &numbers, own, problem.is_centred());
            match standardize {
                Standardize::Auto if problem.keeps_units(k) => {}
                Standardize::Auto => scaling.divide(&numbers, own, coding() != Coding::Other),
                Standardize::Orthonormal => {
                    problem.progress.check_in()?;
                    let is_plain = places.iter().all(|&j| layout.is_plain_number(j));
                    let is_basis = is_plain && coding() == Coding::Basis;
                    scaling.whiten(k, places, Whitening::new(x, k, places, own, is_basis)?);
                }
                _ => scaling.divide(&numbers, own, standardize == Standardize::Groups),
            }
        }
        let unpenalised = layout.penalised.ungrouped();
        scaling.divide(unpenalised, gather(&variances, unpenalised, &mut own), false);
        for unit in layout.units.iter().filter(|_| pools_units) {
            if layout.penalised.group_of(unit[0]).is_none_or(|k| !problem.keeps_units(k)) {
                scaling.divide(unit, gather(&variances, unit, &mut own), true);
            }
        }
        Ok(Some(scaling))
    }

    /// Multiplies the standardised coefficients at some `places`, each of which has a scale of its own, by a `weight`.
    /// If that is infinite, their columns become zero.
    pub fn weigh(&mut self, places: &[usize], weight: f64) {
        for &j in places {
            let scale: f64 = self.recombination.apply(&[j], &[1.0 / weight]).1.iter().sum();
            self.recombination.set(&[j], &[j], &[scale]);
            self.inverse.set(&[j], &[j], &[if scale > 0.0 { scale.recip() } else { 0.0 }]);
        }
    }

    fn divide(&mut self, columns: &[usize], variances: &[f64], is_pooled: bool) {
        let pooled = mean_of_positive(variances);
        for (&j, &own) in columns.iter().zip(variances) {
            let variance = if is_pooled && own > 0.0 { pooled } else { own };
            self.recombination.set(&[j], &[j], &[unit(variance)]);
            self.inverse.set(&[j], &[j], &[variance.sqrt()]);
        }
    }

    fn whiten(&mut self, k: usize, columns: &[usize], whitening: Whitening) {
        self.magnification = self.magnification.max(columns.len() as f64 / whitening.weakest);
        self.recombination.set(columns, columns, &whitening.factors);
        self.inverse.set(columns, columns, &whitening.inverse);
        self.dimensions[k] = whitening.rank;
    }
}

/// That of each place, or 0 if it is a constant with rounding errors.
fn variances(problem: &Problem<'_>, x: &Columns<'_>) -> Vec<f64> {
    let mut variances = vec![0.0; x.view.n_cols()];
    x.view.squared_norms(Some(x.weights), &Vec::from_iter(0..variances.len()), &mut variances);
    for (j, variance) in variances.iter_mut().enumerate().filter(|_| problem.is_centred()) {
        let (spread, size) = (variance.sqrt(), x.means[j].abs());
        if spread <= MAX_CONSTANT_VARIATION * size
            || spread <= MAX_F32_VARIATION * size && (x.bounds)(&[j]).is_some_and(is_rounding)
        {
            *variance = 0.0;
        }
    }
    variances
}

/// Bounds on the entries at some `places`. A frame's encoding has those of its numbers.
fn bounds(problem: &Problem<'_>, x: &Columns<'_>, places: &[usize]) -> Option<[f64; 2]> {
    let metadata = &problem.metadata;
    let Some(encoding) = &metadata.encoding else { return (x.bounds)(places) };
    places.iter().try_fold([f64::INFINITY, f64::NEG_INFINITY], |[least, largest], &place| {
        let own = encoding.range(metadata.term_of(metadata.source(place)))?;
        Some([least.min(own[0]), largest.max(own[1])])
    })
}
