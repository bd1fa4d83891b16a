//! The alternating direction method of multipliers, as Douglas–Rachford splitting of the dual: Eckstein and
//! Bertsekas 1992, *On the Douglas–Rachford splitting method and the proximal point algorithm for maximal
//! monotone operators*. That is a map of one vector, which `anderson` accelerates. `coupling` is its update of `x`.

mod anderson;
mod coupling;

use prox_design::Kernels;
use prox_solvers::Solution;
use prox_solvers::driver::{Settings, impl_settings};

use self::anderson::Anderson;
use self::coupling::Coupling;
use crate::Result;
use crate::balance::{Against, rebalance};
use crate::composite::Composite;
use crate::primal_dual::{Pair, PrimalDual};
use crate::residuals::ResidualScales;
use crate::run::{DEFAULT_MAX_STEPS, DEFAULT_TOL, Splitting, solve};

/// Over-relaxation, within the range that Eckstein and Bertsekas found best.
const RELAXATION: f64 = 1.6;
/// New weights cost a factorisation and the acceleration's memory, so they wait until one is off by this factor.
const MIN_WEIGHT_RATIO: f64 = 2.0;

/// The alternating direction method of multipliers, for a [`Composite`]. A step takes each prox once, and
/// minimises the loss plus a quadratic in `x`: by a sparse Cholesky factor where the operators give their
/// [`entries`](prox_core::LinearOperator::entries), and otherwise by conjugate gradients. It needs far fewer steps
/// than [`Pd3o`](crate::Pd3o), so it suits costly proxes and ill-conditioned operators.
///
/// Its settings and their defaults are those of [`Pd3o`](crate::Pd3o).
///
/// ```
/// use prox_core::{NormL1, Slab};
/// use prox_splitting::{Admm, Composite};
///
/// // The sparsest way to meet an equation.
/// let (size, equation) = (NormL1::new(1.0, 3)?, Slab::hyperplane(&[1.0, 4.0, 2.0], 8.0)?);
/// let x = Admm::default().solve(&Composite::new(3).penalty(&size).penalty(&equation))?.coefficients;
/// assert!(x[0] == 0.0 && (x[1] - 2.0).abs() < 1e-5 && x[2] == 0.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Admm<'a> {
    settings: Settings<'a>,
}

impl_settings!(Admm, DEFAULT_TOL, DEFAULT_MAX_STEPS, without paths);

impl Admm<'_> {
    /// Minimises the sum.
    pub fn solve(&self, problem: &Composite<'_>) -> Result<Solution> {
        solve(problem, &self.settings, |problem, x| Box::new(State::new(problem, x)))
    }
}

struct State<'p> {
    problem: &'p Composite<'p>,
    coupling: Coupling<'p>,
    /// The `ρ` that balance asks for, for each term. The coupling has those in use.
    wanted: Vec<f64>,
    /// The terms that are split off from `x`, one after another: the next input of each prox, times `√ρ`.
    next: Vec<f64>,
    /// For each of those terms, the latest prox's input and output, and `Lx`.
    splits: Vec<[Vec<f64>; 3]>,
    anderson: Anderson,
}

impl<'p> State<'p> {
    fn new(problem: &'p Composite<'p>, x: Vec<f64>) -> Self {
        let (coupling, mut splits, mut next) = (Coupling::new(problem, x), Vec::new(), Vec::new());
        for k in coupling.split() {
            let image = problem.terms[k].image(&coupling.x);
            next.extend(image.iter().map(|entry| entry * coupling.weights[k].sqrt()));
            splits.push([image.clone(), image.clone(), image]);
        }
        let (wanted, anderson) = (coupling.weights.clone(), Anderson::default());
        let mut state = Self { problem, coupling, wanted, next, splits, anderson };
        state.step();
        state
    }
}

impl Splitting for State<'_> {
    fn step(&mut self) {
        let (mut rest, mut targets) = (&self.next[..], Vec::new());
        for (k, [input, z, _]) in self.coupling.split().zip(&mut self.splits) {
            let (own, weight) =
                (rest.split_off(..z.len()).unwrap_or_default(), self.coupling.weights[k]);
            let unit = weight.sqrt().recip();
            input.iter_mut().zip(own).for_each(|(input, own)| *input = unit * own);
            z.copy_from_slice(input);
            self.problem.terms[k].penalty.prox(z, weight.recip());
            targets.push(Vec::from_iter(z.iter().zip(&*input).map(|(z, input)| 2.0 * z - input)));
        }
        self.coupling.minimise(&targets);
        let mut change = Vec::with_capacity(self.next.len());
        for (k, [_, z, image]) in self.coupling.split().zip(&mut self.splits) {
            self.problem.terms[k].apply(&self.coupling.x, image);
            let factor = RELAXATION * self.coupling.weights[k].sqrt();
            change.extend(image.iter().zip(&*z).map(|(image, z)| factor * (image - z)));
        }
        Kernels::default().vectorised(|| self.anderson.advance(&mut self.next, change));
    }

    fn point(&self) -> PrimalDual {
        let pair = |(k, [input, z, _]): (usize, &[Vec<f64>; 3])| {
            Pair::new(input, z, self.coupling.weights[k].recip())
        };
        let mut pairs = Vec::from_iter(self.coupling.split().zip(&self.splits).map(pair));
        if let Some(own) = self.coupling.own_pair() {
            pairs.insert(0, own);
        }
        PrimalDual::new(self.problem, &self.coupling.x, pairs)
    }

    fn rebalance(&mut self, then: &PrimalDual, now: &PrimalDual, sizes: &ResidualScales) {
        rebalance(self.problem, then, now, sizes, Against::Image, &mut self.wanted);
        let is_off = |k: usize| {
            (self.wanted[k] / self.coupling.weights[k]).ln().abs() > MIN_WEIGHT_RATIO.ln()
        };
        if !self.coupling.split().any(is_off) {
            return;
        }
        self.coupling.set_weights(&self.wanted);
        (self.next, self.anderson) = (Vec::new(), Anderson::default());
        for (k, [.., image]) in self.coupling.split().zip(&self.splits) {
            let root = self.coupling.weights[k].sqrt();
            let entries = image.iter().zip(&now.pairs[k].y);
            self.next.extend(entries.map(|(image, y)| root * image + y / root));
        }
    }

    /// The update of `x` is optimal for these.
    fn balanced_duals(&self) -> Option<Vec<Vec<f64>>> {
        let dual = |(weight, [input, z, image]): (&f64, &[Vec<f64>; 3])| {
            (0..z.len()).map(|i| weight * (input[i] + image[i] - 2.0 * z[i])).collect()
        };
        let duals = self.coupling.weights.iter().zip(&self.splits).map(dual);
        self.problem.first_plain().is_none().then(|| duals.collect())
    }
}
