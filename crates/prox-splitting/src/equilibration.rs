//! Equilibration: units for the entries of `x` and of each `Lx`, in which the columns and the rows are about equally long: the
//! alternation of Sinkhorn and Knopp 1967, *Concerning nonnegative matrices and doubly stochastic matrices*.
//!
//! Only a penalty that is a sum over entries has a prox in such units. They are powers of two, so no digit changes.

use prox_core::vector::{add_scaled, norm_linf, times};
use prox_core::{
    LinearOperator, Penalty, Rescaled, SmoothLoss, SparseOperator, rough_column_norms,
    rough_row_norms,
};
use prox_solvers::{Solution, SolveError};

use crate::Result;
use crate::composite::{Composite, Term};
use crate::residuals::ResidualScales;

/// Norms within this factor of each other are left alone. It is well above the error of their estimates.
const MAX_NORM_RATIO: f64 = 12.0;
/// Two or three alternations find the orders of magnitude.
const ROUNDS: usize = 3;

/// One over each of `norms` as a power of two, beside the largest; or `None` if they are about equal.
fn units(norms: &[f64]) -> Option<Vec<f64>> {
    let top = norm_linf(norms);
    let unit = |&norm: &f64| if norm > 0.0 { (top / norm).log2().round().exp2() } else { 1.0 };
    let are_unequal = norms.iter().any(|&norm| norm > 0.0 && MAX_NORM_RATIO * norm < top);
    are_unequal.then(|| norms.iter().map(unit).collect())
}

fn is_entrywise(term: &Term<'_>) -> bool {
    term.penalty.prox_by_entry(&mut vec![0.0; term.len], &vec![1.0; term.len])
}

/// `x = columns ∘ x̃`, and each operator's rows are multiplied by its `rows`.
struct Units {
    columns: Vec<f64>,
    rows: Vec<Vec<f64>>,
}

impl Units {
    /// The losses' curvature sets the columns' units if it is known, and otherwise the operators do.
    fn find(problem: &Composite<'_>, may_scale_columns: bool) -> Self {
        let rows = problem.terms.iter().map(|term| vec![1.0; term.len]).collect();
        let mut found = Self { columns: vec![1.0; problem.len], rows };
        let norms = problem.losses.iter().filter_map(|loss| loss.column_norms());
        let of_losses = norms.reduce(|a, b| a.iter().zip(b).map(|(a, b)| a.hypot(b)).collect());
        if may_scale_columns && let Some(columns) = of_losses.as_deref().and_then(units) {
            found.columns = columns;
        }
        for _ in 0..ROUNDS {
            let mut sum = vec![0.0; problem.len];
            for (k, term) in problem.terms.iter().enumerate() {
                let more =
                    found.operator(term, k).and_then(|scaled| units(&rough_row_norms(&scaled)));
                if let Some(more) = more.filter(|_| is_entrywise(term)) {
                    found.rows[k] = times(&found.rows[k], &more);
                }
                if let Some(operator) =
                    found.operator(term, k).filter(|_| may_scale_columns && of_losses.is_none())
                {
                    let norms = rough_column_norms(&operator);
                    add_scaled(&mut sum, norm_linf(&norms).max(f64::MIN_POSITIVE).recip(), &norms);
                }
            }
            let Some(more) = units(&sum) else { break };
            found.columns = times(&found.columns, &more);
        }
        found
    }

    fn operator<'u>(&'u self, term: &Term<'u>, k: usize) -> Option<ScaledOperator<'u>> {
        let (rows, columns) = (&self.rows[k], &self.columns);
        Some(ScaledOperator { operator: term.operator?, rows, columns })
    }
}

/// Has `solve` minimise the problem in equilibrated units, from a start. Its residuals are also measured in the units
/// that the entries of `x` should have had if some penalty did not allow them, or else in the caller's.
pub fn equilibrated(
    problem: &Composite<'_>,
    start: &[f64],
    solve: impl FnOnce(&Composite<'_>, Vec<f64>, ResidualScales) -> Result<Solution>,
) -> Result<Solution> {
    let are_ones = |units: &[f64]| units.iter().all(|&unit| unit == 1.0);
    let (mut units, mut wanted) = (Units::find(problem, true), None);
    if !are_ones(&units.columns)
        && !problem.terms.iter().filter(|term| term.operator.is_none()).all(is_entrywise)
    {
        wanted = Some(std::mem::replace(&mut units, Units::find(problem, false)).columns);
    }
    if are_ones(&units.columns) && units.rows.iter().all(|rows| are_ones(rows)) {
        return solve(problem, start.to_vec(), ResidualScales::new(problem, wanted, Vec::new()));
    }
    let factors = |(term, rows): (&Term<'_>, &Vec<f64>)| match term.operator {
        Some(_) => rows.iter().map(|unit| unit.recip()).collect(),
        None => units.columns.clone(),
    };
    let factors = Vec::from_iter(problem.terms.iter().zip(&units.rows).map(factors));
    let terms = || problem.terms.iter().enumerate();
    let penalties =
        Vec::from_iter(terms().map(|(k, term)| Rescaled::new(term.penalty, &factors[k])));
    let operators = Vec::from_iter(terms().map(|(k, term)| units.operator(term, k)));
    let losses = problem.losses.iter().map(|&loss| ScaledLoss { loss, columns: &units.columns });
    let losses = Vec::from_iter(losses);
    let mut scaled = losses.iter().fold(Composite::new(problem.len), |sum, loss| sum.loss(loss));
    for (k, term) in terms() {
        let penalty = penalties[k].as_ref().map_or(term.penalty, |scaled| scaled as &dyn Penalty);
        scaled = match &operators[k] {
            Some(operator) => scaled.penalty_of(penalty, operator),
            None => scaled.penalty(penalty),
        };
    }
    let restore = |solution: &mut Solution| {
        solution.coefficients = times(&solution.coefficients, &units.columns);
        for (multipliers, factors) in solution.multipliers.iter_mut().zip(&factors) {
            multipliers.iter_mut().zip(factors).for_each(|(y, factor)| *y /= factor);
        }
    };
    let longest = norm_linf(&units.columns);
    let own = || units.columns.iter().map(|unit| longest / unit).collect();
    let other_units = wanted.or_else(|| (!are_ones(&units.columns)).then(own));
    let start = start.iter().zip(&units.columns).map(|(x, unit)| x / unit).collect();
    let mut result =
        solve(&scaled, start, ResidualScales::new(&scaled, other_units, factors.clone()));
    match &mut result {
        Ok(solution) => restore(solution),
        Err(SolveError::NotConverged { best, .. }) => restore(best),
        Err(_) => {}
    }
    result
}

struct ScaledOperator<'u> {
    operator: &'u dyn LinearOperator,
    rows: &'u [f64],
    columns: &'u [f64],
}

impl LinearOperator for ScaledOperator<'_> {
    fn n_inputs(&self) -> usize {
        self.columns.len()
    }

    fn n_outputs(&self) -> usize {
        self.rows.len()
    }

    fn apply(&self, x: &[f64], out: &mut [f64]) {
        self.operator.apply(&times(x, self.columns), out);
        out.iter_mut().zip(self.rows).for_each(|(out, unit)| *out *= unit);
    }

    fn adjoint(&self, y: &[f64], out: &mut [f64]) {
        self.operator.adjoint(&times(y, self.rows), out);
        out.iter_mut().zip(self.columns).for_each(|(out, unit)| *out *= unit);
    }

    fn entries(&self) -> Option<SparseOperator> {
        let entries = self.operator.entries()?;
        let scaled =
            entries.triplets().map(|(i, j, entry)| (i, j, self.rows[i] * entry * self.columns[j]));
        SparseOperator::new(self.rows.len(), self.columns.len(), scaled).ok()
    }
}

struct ScaledLoss<'u> {
    loss: &'u dyn SmoothLoss,
    columns: &'u [f64],
}

impl SmoothLoss for ScaledLoss<'_> {
    fn n_features(&self) -> usize {
        self.columns.len()
    }

    fn value(&self, x: &[f64]) -> f64 {
        self.loss.value(&times(x, self.columns))
    }

    fn gradient(&self, x: &[f64], out: &mut [f64]) {
        self.loss.gradient(&times(x, self.columns), out);
        out.iter_mut().zip(self.columns).for_each(|(out, unit)| *out *= unit);
    }

    fn conjugate_gap(&self, x: &[f64], value: f64, scale: f64) -> Option<f64> {
        self.loss.conjugate_gap(&times(x, self.columns), value, scale)
    }

    fn strong_convexity(&self) -> f64 {
        self.loss.strong_convexity() * self.columns.iter().copied().fold(f64::MAX, f64::min).powi(2)
    }

    fn column_norms(&self) -> Option<Vec<f64>> {
        Some(times(&self.loss.column_norms()?, self.columns))
    }

    fn hessian_products(&self, x: &[f64], columns: &[usize], vectors: &[f64]) -> Option<Vec<f64>> {
        let units = columns.iter().cycle().take(vectors.len()).map(|&j| self.columns[j]);
        let (x, units) = (times(x, self.columns), Vec::from_iter(units));
        Some(times(&self.loss.hessian_products(&x, columns, &times(vectors, &units))?, &units))
    }
}
