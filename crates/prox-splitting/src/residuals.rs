//! The test of Boyd, Parikh, Chu, Peleato and Eckstein 2011, *Distributed optimization and statistical learning
//! via the alternating direction method of multipliers*, without its absolute tolerance, which has units.

use prox_core::vector::{difference, distance, norm, norm_linf, norm_of};
use prox_solvers::Residuals;
use prox_solvers::certificate::{
    EPSILON, PEAK_FRACTION, RESIDUAL_COST_ROUNDING, RESIDUAL_ROUNDINGS,
};

use crate::composite::Composite;
use crate::primal_dual::PrimalDual;

/// `Lx` counts as zero below this fraction of the largest residual so far.
pub const ZERO_IMAGE_FRACTION: f64 = 1e-3;

/// What a residual is measured against where its own terms vanish at the minimiser.
pub struct ResidualScales {
    /// The sum of the magnitudes of the objective's terms, and the largest that this has been.
    pub objective: f64,
    pub largest_objective: f64,
    /// It rises while the residuals do not fall, since an ill-conditioned step magnifies errors.
    pub rounding: f64,
    /// The losses' gradient at zero.
    pub gradient: Vec<f64>,
    /// Other units for the entries of `x`: those that they should have, or else the caller's.
    pub units: Option<Vec<f64>>,
    /// What turns each `Lx` back into the caller's units, if they have been changed.
    pub rows: Vec<Vec<f64>>,
    /// The largest `|Lx − z|` that each entry of each term has had.
    pub peaks: Vec<Vec<f64>>,
    /// The same for the imbalance, at zero and over the first steps. Later, a short step may fill it with noise.
    pub imbalances: Vec<f64>,
}

impl ResidualScales {
    pub fn new(problem: &Composite<'_>, units: Option<Vec<f64>>, rows: Vec<Vec<f64>>) -> Self {
        let mut gradient = problem.gradient_at(&vec![0.0; problem.len]);
        gradient.iter_mut().filter(|slope| !slope.is_finite()).for_each(|slope| *slope = 0.0);
        Self {
            objective: 0.0,
            largest_objective: 0.0,
            rounding: RESIDUAL_ROUNDINGS[0],
            imbalances: gradient.iter().map(|slope| slope.abs()).collect(),
            gradient,
            units,
            rows,
            peaks: problem.terms.iter().map(|term| vec![0.0; term.len]).collect(),
        }
    }

    /// The caller's unit of entry `i` of term `k`.
    pub fn unit(&self, k: usize, i: usize) -> f64 {
        self.rows.get(k).map_or(1.0, |factors| factors[i].recip())
    }

    pub fn record(&mut self, at: &PrimalDual, is_first: bool) {
        for (peak, now) in self.imbalances.iter_mut().zip(&at.imbalance).filter(|_| is_first) {
            *peak = peak.max(now.abs());
        }
        for ((peaks, image), pair) in self.peaks.iter_mut().zip(&at.images).zip(&at.pairs) {
            for ((peak, image), z) in peaks.iter_mut().zip(image).zip(&pair.z) {
                *peak = peak.max((image - z).abs());
            }
        }
    }
}

/// What is left of an `error` after its `noise`, relative to `size`.
fn relative(error: f64, noise: f64, size: f64) -> f64 {
    if error <= noise { 0.0 } else { (error - noise) / size }
}

/// Each is relative to the terms that it is the difference of, once their rounding errors are taken off.
pub fn residuals(problem: &Composite<'_>, at: &PrimalDual, sizes: &ResidualScales) -> Residuals {
    let (length, mut primals) = (norm(&at.x), Vec::new());
    // The size of the terms `Lᵀy`, and how those change with `x`.
    let (mut dual_size, mut stiffness) = (0.0, 0.0);
    for (k, term) in problem.terms.iter().enumerate() {
        let (pair, image) = (&at.pairs[k], &at.images[k]);
        let (reach, z, y) = (term.norm() * length, norm(&pair.z), norm(&pair.y));
        // Where `Lx` vanishes, what counts is the residual's cost in the objective.
        let floor = reach.max(ZERO_IMAGE_FRACTION * norm(&sizes.peaks[k])).min(sizes.objective / y);
        let size = norm(image).max(z).max(floor);
        if let Some(rows) = sizes.rows.get(k).filter(|_| term.operator.is_some()) {
            let own = |v: &[f64]| norm_of(v.iter().zip(rows).map(|(v, unit)| v * unit));
            let least = rows.iter().copied().fold(1.0, f64::min);
            let size = own(image).max(own(&pair.z));
            let noise = size + least * reach + pair.step * own(&pair.y);
            let error = own(&difference(image, &pair.z));
            primals.push(relative(error, sizes.rounding * noise, size.max(least * floor)));
        }
        let noise = sizes.rounding * (reach + z + pair.step * y);
        primals.push(relative(distance(image, &pair.z), noise, size));
        dual_size += term.norm() * y;
        stiffness += term.norm() * z / pair.step;
    }
    let entries = at.imbalance.iter().zip(&sizes.imbalances);
    let unexcused =
        Vec::from_iter(entries.map(|(now, peak)| (now.abs() - PEAK_FRACTION * peak).max(0.0)));
    let dual = |of_dual: &dyn Fn(&[f64]) -> f64, length: f64| {
        let (first, forces) = (of_dual(&sizes.gradient), at.adjoints.iter().chain([&at.gradient]));
        let size =
            forces.map(|force| of_dual(force)).fold(first.min(sizes.objective / length), f64::max);
        let noise = first + size + dual_size + stiffness * (of_dual(&at.x) / norm(&at.x)).max(1.0);
        // Under a step that is too short to move `x`, rounding would hide any imbalance.
        let blur = if sizes.objective > 0.0 { EPSILON * stiffness } else { 0.0 };
        let hidden =
            relative(blur, 0.0, size).min(relative(blur * length, 0.0, sizes.largest_objective));
        let of_all = relative(of_dual(&at.imbalance), sizes.rounding * noise, size);
        of_all.max(relative(of_dual(&unexcused), 0.0, size)) + hidden
    };
    // Otherwise a long column would set the scale for the short ones.
    let in_units = sizes.units.as_ref().map_or(0.0, |units| {
        let length = norm_of(at.x.iter().zip(units).map(|(x, unit)| x / unit));
        dual(&|v| norm_of(v.iter().zip(units).map(|(v, unit)| v * unit)), length)
    });
    Residuals { primal: norm_linf(&primals), dual: norm_linf(&[dual(&norm, length), in_units]) }
}

/// Whether the imbalance is only the rounding error of its terms.
pub fn is_balanced_to_rounding(
    problem: &Composite<'_>,
    at: &PrimalDual,
    sizes: &ResidualScales,
) -> bool {
    let terms = problem.terms.iter().zip(&at.pairs);
    let adjoints: f64 =
        terms.map(|(term, pair)| term.norm() * (norm(&pair.y) + norm(&pair.z) / pair.step)).sum();
    norm(&at.imbalance) <= sizes.rounding * (norm(&sizes.gradient) + norm(&at.gradient) + adjoints)
}

/// What all `Lx − z` cost in the objective. Beside a large offset in `Lx`, a residual can be small
/// and yet cost much. `values` are the penalties at `Lx`.
pub fn residual_cost(
    problem: &Composite<'_>,
    at: &PrimalDual,
    values: &[f64],
    sizes: &ResidualScales,
    tol: f64,
) -> f64 {
    // Only a fit that is perfect to rounding keeps the whole allowance. Under an offset, that would cost digits.
    let is_perfect = sizes.objective <= sizes.rounding * sizes.largest_objective;
    let (mut total, rounding) =
        (0.0, if is_perfect { sizes.rounding } else { RESIDUAL_COST_ROUNDING });
    for (k, value) in values.iter().enumerate() {
        let (term, pair, image) = (&problem.terms[k], &at.pairs[k], &at.images[k]);
        let noise = term.norm() * norm(&at.x) + norm(&pair.z) + pair.step * norm(&pair.y);
        let is_visible = |i: usize| {
            let excused = PEAK_FRACTION * sizes.peaks[k][i] + sizes.rounding * image[i].abs();
            (image[i] - pair.z[i]).abs() > excused + tol * sizes.unit(k, i)
        };
        if distance(image, &pair.z) > rounding * noise || (0..term.len).any(is_visible) {
            let costs = (0..term.len).map(|i| (pair.y[i] * (image[i] - pair.z[i])).abs());
            total += costs.sum::<f64>().max((value - term.penalty.value(&pair.z)).abs());
        }
    }
    total
}
