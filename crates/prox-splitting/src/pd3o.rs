//! Yan 2018, *A new primal–dual algorithm for minimizing the sum of three functions with a linear operator*.
//! Here each step is over-relaxed, each term has its own dual step, and the loss's curvature is learned on the way.
//! Anderson's acceleration would cost more than a step does, so it is not used.

use prox_core::SmoothLoss;
use prox_core::vector::{add_scaled, difference, dot};
use prox_solvers::Solution;
use prox_solvers::driver::{Settings, impl_settings};

use crate::Result;
use crate::balance::{Against, rebalance};
use crate::composite::Composite;
use crate::primal_dual::{Pair, PrimalDual};
use crate::residuals::ResidualScales;
use crate::run::{DEFAULT_MAX_STEPS, DEFAULT_TOL, Splitting, solve};

/// The longest primal step, times the loss's curvature. Near the limit of 2 there would be no room to over-relax.
const MAX_PRIMAL_STEP: f64 = 1.5;
/// The fraction of the largest over-relaxation that is used.
const RELAXATION_FRACTION: f64 = 0.95;
/// The curvature is taken to be this much above the most that a step has met.
const CURVATURE_MARGIN: f64 = 1.1;
/// A relative change of this size has the digits to measure it by. Under a large offset, no change is much larger.
const MIN_RELATIVE_CHANGE: f64 = 1e-11;
/// The steps between two measurements of it, once as many have gone by without a surprise.
const STEPS_PER_MEASURE: usize = 8;

/// The primal-dual three-operator method, for a [`Composite`]. A step takes one gradient, each prox once, and each
/// operator and its adjoint once. So it suits large problems whose operators have no matrix.
///
/// | Setting | Default |
/// |---|---|
/// | [`tol`](Self::tol) | 1e-6 |
/// | [`max_iter`](Self::max_iter) | 1,000,000 steps |
/// | [`max_time`](Self::max_time), [`observer`](Self::observer) | none |
/// | [`warm_start`](Self::warm_start) | zero |
///
/// See [`Composite`] for an example.
#[derive(Clone, Debug)]
pub struct Pd3o<'a> {
    settings: Settings<'a>,
}

impl_settings!(Pd3o, DEFAULT_TOL, DEFAULT_MAX_STEPS, without paths);

impl Pd3o<'_> {
    /// Minimises the sum.
    pub fn solve(&self, problem: &Composite<'_>) -> Result<Solution> {
        solve(problem, &self.settings, |problem, x| Box::new(State::new(problem, x)))
    }
}

struct State<'p> {
    problem: &'p Composite<'p>,
    /// `x` is the prox of the first plain penalty at `input`.
    input: Vec<f64>,
    x: Vec<f64>,
    gradient: Vec<f64>,
    /// The `x` and the gradient of the step before.
    before: [Vec<f64>; 2],
    /// One for each of the other terms.
    duals: Vec<Dual>,
    /// `Σ Lᵀs`, and room for two more such vectors.
    adjoints: [Vec<f64>; 3],
    /// For each term, the dual step that balance asks for.
    weights: Vec<f64>,
    step: f64,
    curvature: f64,
    /// The steps since that last rose.
    n_steady_steps: usize,
    /// Whether it has since the last balancing.
    has_risen: bool,
}

struct Dual {
    term: usize,
    s: Vec<f64>,
    step: f64,
    /// The latest prox: `z` came from `input`, at `1 / taken`.
    input: Vec<f64>,
    z: Vec<f64>,
    taken: f64,
}

impl<'p> State<'p> {
    fn new(problem: &'p Composite<'p>, x: Vec<f64>) -> Self {
        let weights = Vec::from_iter(problem.terms.iter().map(|term| term.norm().powi(-2)));
        let dual = |term: usize| {
            let (input, step) = (problem.terms[term].image(&x), weights[term]);
            let mut z = input.clone();
            problem.terms[term].penalty.prox(&mut z, step.recip());
            Dual { term, s: vec![0.0; z.len()], step, input, z, taken: step }
        };
        let duals =
            (0..weights.len()).filter(|&k| Some(k) != problem.first_plain()).map(dual).collect();
        let zeros = || vec![0.0; x.len()];
        let (gradient, before, adjoints) =
            (zeros(), [zeros(), zeros()], [zeros(), zeros(), zeros()]);
        let input = x.clone();
        let mut state = Self {
            problem,
            input,
            x,
            gradient,
            before,
            duals,
            adjoints,
            weights,
            step: 1.0,
            curvature: 0.0,
            n_steady_steps: 0,
            has_risen: false,
        };
        state.land();
        // With each loss's height above its least value, this is a lower bound, and it has the right units.
        let height = |loss: &&dyn SmoothLoss| match loss.value(&state.x) {
            value if value > 0.0 => value,
            value => loss.conjugate_gap(&state.x, value, 0.0).unwrap_or(value),
        };
        let value: f64 = problem.losses.iter().map(height).sum();
        let guess = dot(&state.gradient, &state.gradient) / (2.0 * value.abs());
        if guess.is_normal() {
            state.curvature = guess;
            state.weights.iter_mut().for_each(|weight| *weight *= guess);
        }
        let start = state.input.clone();
        state.choose_steps();
        state.input = start;
        state.land();
        state
    }

    /// Sets `x` and its gradient from the `input`.
    fn land(&mut self) {
        self.x.copy_from_slice(&self.input);
        if let Some(first) = self.problem.first_plain() {
            self.problem.terms[first].penalty.prox(&mut self.x, self.step);
        }
        self.problem.gradient(&self.x, &mut self.gradient);
    }

    /// The longest that converge, in the proportions of the weights. The point stays what it was.
    fn choose_steps(&mut self) {
        let load =
            |dual: &Dual| self.weights[dual.term] * self.problem.terms[dual.term].norm().powi(2);
        let load: f64 = self.duals.iter().map(load).sum();
        let step = load.max(self.curvature / MAX_PRIMAL_STEP).recip();
        let step = if step.is_finite() { step } else { self.step };
        self.duals.iter_mut().for_each(|dual| dual.step = self.weights[dual.term] / (step * load));
        let ratio = step / std::mem::replace(&mut self.step, step);
        self.input.iter_mut().zip(&self.x).for_each(|(input, x)| *input = x + ratio * (*input - x));
    }

    /// Shortens the steps if the last one met more curvature than they allow for.
    fn watch_curvature(&mut self) {
        let (moved, turned) =
            (difference(&self.x, &self.before[0]), difference(&self.gradient, &self.before[1]));
        let (square, along) = (dot(&turned, &turned), dot(&turned, &moved));
        let is_resolved = square
            > MIN_RELATIVE_CHANGE.powi(2) * dot(&self.gradient, &self.gradient)
            && dot(&moved, &moved) > MIN_RELATIVE_CHANGE.powi(2) * dot(&self.x, &self.x);
        if !square.is_finite() || (is_resolved && self.step * square > 4.0 * along) {
            // That step was far too long, or left the loss's domain, and is taken back.
            let met = square / along;
            self.curvature = if met > 0.0 { met.min(1e3 / self.step) } else { 1e3 / self.step };
            self.input.copy_from_slice(&self.before[0]);
            self.x.copy_from_slice(&self.before[0]);
            self.choose_steps();
            self.land();
            (self.n_steady_steps, self.has_risen) = (0, true);
        } else if is_resolved && square > self.curvature * along {
            (self.curvature, self.n_steady_steps, self.has_risen) =
                (CURVATURE_MARGIN * square / along, 0, true);
            self.choose_steps();
        }
    }
}

impl Splitting for State<'_> {
    fn step(&mut self) {
        let (step, relaxation) =
            (self.step, RELAXATION_FRACTION * (2.0 - self.step * self.curvature / 2.0));
        let [adjoint, next, ahead] = &mut self.adjoints;
        let len = self.x.len();
        let (x, input, gradient) = (&self.x[..len], &mut self.input[..len], &self.gradient[..len]);
        for (j, (ahead, adjoint)) in ahead[..len].iter_mut().zip(&adjoint[..len]).enumerate() {
            *ahead = 2.0 * x[j] - input[j] - step * (gradient[j] + adjoint);
        }
        for dual in &mut self.duals {
            let (term, inverse) = (&self.problem.terms[dual.term], dual.step.recip());
            term.apply(ahead, &mut dual.input);
            for ((input, z), s) in dual.input.iter_mut().zip(&mut dual.z).zip(&dual.s) {
                *input += inverse * s;
                *z = *input;
            }
            term.penalty.prox(&mut dual.z, inverse);
            for ((s, input), z) in dual.s.iter_mut().zip(&dual.input).zip(&dual.z) {
                *s += relaxation * (dual.step * (input - z) - *s);
            }
            dual.taken = dual.step;
        }
        for (k, dual) in self.duals.iter().enumerate() {
            self.problem.terms[dual.term].adjoint(&dual.s, if k == 0 { next } else { ahead });
            if k > 0 {
                add_scaled(next, 1.0, ahead);
            }
        }
        for (j, (adjoint, next)) in adjoint[..len].iter().zip(&next[..len]).enumerate() {
            input[j] += relaxation * (x[j] - input[j] - step * (gradient[j] + adjoint))
                - step * (next - adjoint);
        }
        std::mem::swap(adjoint, next);
        std::mem::swap(&mut self.x, &mut self.before[0]);
        std::mem::swap(&mut self.gradient, &mut self.before[1]);
        self.land();
        self.n_steady_steps += 1;
        let is_due = self.n_steady_steps < STEPS_PER_MEASURE
            || self.n_steady_steps.is_multiple_of(STEPS_PER_MEASURE);
        if !self.problem.losses.is_empty()
            && (is_due || !dot(&self.gradient, &self.gradient).is_finite())
        {
            self.watch_curvature();
        }
    }

    fn point(&self) -> PrimalDual {
        let pair = |dual: &Dual| Pair::new(&dual.input, &dual.z, dual.taken.recip());
        let mut pairs = Vec::from_iter(self.duals.iter().map(pair));
        if let Some(first) = self.problem.first_plain() {
            pairs.insert(first, Pair::new(&self.input, &self.x, self.step));
        }
        PrimalDual::new(self.problem, &self.x, pairs)
    }

    fn rebalance(&mut self, then: &PrimalDual, now: &PrimalDual, sizes: &ResidualScales) {
        rebalance(self.problem, then, now, sizes, Against::Primal, &mut self.weights);
        // The curvature may have fallen since it was met. If it has not, the next steps will show that.
        if !std::mem::take(&mut self.has_risen)
            && self.step * self.curvature >= 0.99 * MAX_PRIMAL_STEP
        {
            (self.curvature, self.n_steady_steps) = (self.curvature / 2.0, 0);
        }
        self.choose_steps();
    }
}
