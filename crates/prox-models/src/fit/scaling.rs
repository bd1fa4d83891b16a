//! Learns the scale on which coefficients are penalised, from one set of training rows.

use prox_core::vector::{gather, scatter};
use prox_design::Recombination;
use prox_design::linalg::unit;

use super::problem::Problem;
use crate::data::columns::{
    CONSTANT, Coding, Columns, SINGLE_CONSTANT, is_rounding, mean_of_positive,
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
    /// Learns `T`, unless the problem asks for none.
    pub fn learn(problem: &Problem<'_>, x: &Columns<'_>) -> Result<Option<Self>> {
        let (standardize, groups) =
            (problem.settings.inputs.standardize, &problem.layout.penalised);
        if standardize == Standardize::None {
            return Ok(None);
        }
        let mut scaling = Self {
            recombination: Recombination::identity(x.view.n_cols()),
            inverse: Recombination::identity(x.view.n_cols()),
            dimensions: groups.iter().map(<[usize]>::len).collect(),
            magnification: 1.0,
        };
        let mut variances = vec![0.0; groups.order().len()];
        x.view.squared_norms(Some(x.weights), groups.order(), &mut variances);
        for (variance, &j) in variances.iter_mut().zip(groups.order()) {
            if problem.is_centred() && is_constant(problem, x, j, variance.sqrt()) {
                *variance = 0.0;
            }
        }
        let Layout { units, indicators, .. } = &*problem.layout;
        if let Some(units) = units
            && matches!(standardize, Standardize::Auto | Standardize::Groups)
        {
            let mut by_column = vec![0.0; variances.len()];
            scatter(&variances, groups.order(), &mut by_column);
            for &j in indicators {
                if by_column[j] > 0.0 {
                    by_column[j] = INDICATOR_VARIANCE;
                }
            }
            let is_scaled = |columns: &&[usize]| {
                groups.group_of(columns[0]).is_some_and(|k| !problem.keeps_units(k))
            };
            for columns in units.iter().filter(is_scaled) {
                scaling.divide(columns, gather(&by_column, columns, &mut variances), true);
            }
            return Ok(Some(scaling));
        }
        for (k, columns) in groups.iter().enumerate() {
            let variances = &variances[groups.span(k)];
            let coding = || Coding::of(x, columns, variances, problem.is_centred());
            match standardize {
                Standardize::Auto if problem.keeps_units(k) => {}
                Standardize::Auto => scaling.divide(columns, variances, coding() != Coding::Other),
                Standardize::Orthonormal => {
                    problem.progress.check_in()?;
                    // A frame has no such basis, whatever the units of its numbers.
                    let is_basis = units.is_none() && coding() == Coding::Basis;
                    scaling.whiten(k, columns, Whitening::new(x, k, columns, variances, is_basis)?);
                }
                _ => scaling.divide(columns, variances, standardize == Standardize::Groups),
            }
        }
        Ok(Some(scaling))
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

/// Whether column `j`, which has this standard deviation, is a constant with rounding errors.
fn is_constant(problem: &Problem<'_>, x: &Columns<'_>, j: usize, spread: f64) -> bool {
    let size = x.means[j].abs();
    let bounds = || match &problem.metadata.encoding {
        Some(encoding) => encoding.range(problem.metadata.groups.group_of(j)?),
        None => (x.bounds)(&[j]),
    };
    spread <= CONSTANT * size
        || spread <= SINGLE_CONSTANT * size && bounds().is_some_and(is_rounding)
}
