mod basis;
mod whitening;

use prox_design::linalg::unit;
use prox_design::{Design, Recombination};

use crate::ModelError;
use crate::problem::Problem;
use basis::Coding;
pub use basis::{could_be_shares, is_unit_range};
use whitening::Whitening;

/// The scale on which coefficients are penalised: the penalty sees `θ`, where `β = Tθ`.
///
/// Variances are weighted by row and divide by `n`. Without an intercept they are taken about zero.
/// A column without variance gets a coefficient of exactly 0.
///
/// ```
/// # use prox_design::faer::mat;
/// # use prox_models::{Regression, Standardize};
/// let (metres, millimetres) = (mat![[1.0], [3.0]], mat![[1000.0], [3000.0]]);
/// let slope = |x| Regression::new(x, &[0.0, 4.0])?.standardize(Standardize::Columns).fit(1.0);
/// assert!((slope(&metres)?.coefficients().values()[0] - 1.0).abs() < 1e-9);
/// assert!((slope(&millimetres)?.coefficients().values()[0] - 0.001).abs() < 1e-12);
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standardize {
    /// The default: [`Columns`](Self::Columns), but [`Groups`](Self::Groups) for a factor's levels or a
    /// spline basis, where scaling one by one would blow up what is rare.
    ///
    /// Those are the groups with entries in `[0, 1]` that are all 0 or 1, or of which some column
    /// reaches a fair part of that range and some column is mostly near 0. A group that the penalty
    /// constrains in more than its signs is not scaled, so that bounds stay in your own units.
    Auto,
    /// `T = I`, so the stated objective is the one solved.
    None,
    /// Each column has variance 1.
    Columns,
    /// Each group has one scale, under which its varying columns have a mean variance of 1.
    Groups,
    /// Each group's columns are uncorrelated with variance 1, and its default weight is `√rank`.
    ///
    /// The penalty is then on the spread of the group's contribution, so selection does not depend
    /// on a factor's reference level or a spline's basis. Directions weaker than 1e-6 of the
    /// strongest, after scaling the columns, do not count towards the rank. A spline basis is
    /// not stretched in directions that the training rows hardly reach, since new rows may.
    Orthonormal,
}

/// A column whose spread is below this share of its mean is a constant with rounding errors.
const CONSTANT: f64 = 4.0 * f64::EPSILON;

/// The training rows, as scaling sees them.
pub struct Columns<'c> {
    /// About the means, if the problem is centred.
    pub view: &'c dyn Design,
    /// A weighted sum over the rows is their mean.
    pub weights: &'c [f64],
    pub means: &'c [f64],
    /// Whether these columns have all their entries in `[0, 1]`, which may cost a pass over them.
    pub are_shares: &'c dyn Fn(&[usize]) -> bool,
}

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
    pub fn learn(problem: &Problem<'_, '_>, x: &Columns<'_>) -> Result<Option<Self>, ModelError> {
        let (standardize, groups) = (problem.regression.standardize, &problem.about.groups);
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
        let centring = f64::from(problem.is_centred());
        for (variance, &j) in variances.iter_mut().zip(groups.order()) {
            *variance *= f64::from(variance.sqrt() > centring * CONSTANT * x.means[j].abs());
        }
        for (k, columns) in groups.iter().enumerate() {
            let variances = &variances[groups.span(k)];
            let coding = || Coding::of(x, columns, variances, problem.is_centred());
            match standardize {
                Standardize::Auto if problem.keeps_units(k) => {}
                Standardize::Auto => scaling.divide(columns, variances, coding() != Coding::Other),
                Standardize::Orthonormal => {
                    problem.tasks.check_in()?;
                    let is_basis = coding() == Coding::Basis;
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

fn mean_of_positive(variances: &[f64]) -> f64 {
    variances.iter().sum::<f64>() / variances.iter().filter(|&&v| v > 0.0).count() as f64
}
