//! Checks that the methods of a penalty, an operator, a loss or a family agree with each other, on seeded
//! random points.
//!
//! Needs the `testkit` feature. Optional methods are checked where they are implemented.

mod laws;
mod linear;
mod losses;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use self::laws::{Draws, Verdict};
use crate::probes::prox_of;
use crate::vector::{distance, norm};
use crate::{BlockPenalty, Penalty, Separable, SingleBlock, at_strength};

/// Whether two vectors agree to rounding, where they were computed from numbers of this `size`.
pub fn agree(found: &[f64], expected: &[f64], size: f64) -> Result<(), String> {
    let is_close = found.len() == expected.len() && distance(found, expected) <= laws::TOL * size;
    laws::require(is_close, || format!("found {found:?}, but expected {expected:?}"))
}

/// A law that was broken, and where.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{law} fails{}: {detail}", group.map(|k| format!(" on group {k}")).unwrap_or_default())]
pub struct BrokenLaw {
    /// The law's name, as in the table of [`TestKit`].
    pub law: &'static str,
    /// The group, if the law was about one.
    pub group: Option<usize>,
    /// The inputs and the numbers that disagree.
    pub detail: String,
}

/// The checks of a penalty, with `p = prox(x, t)` and `v = (x − p) / t`:
///
/// | Law | What must hold |
/// |---|---|
/// | finite at zero | a zero block and a step of 0 give no NaN |
/// | prox optimality | no other point has a lower `g(z) + ‖z − x‖² / (2t)` than `p` |
/// | firm non-expansiveness | `‖p − p′‖² ≤ ⟨p − p′, x − x′⟩`, unless it declares a concavity |
/// | conjugate against prox | `g(p) + g*(v) = ⟨v, p⟩`, and `g*` is finite just up to the dual scale |
/// | subdifferential distance | it is the limit of the prox-gradient residual for short steps |
/// | radial slope | `v = φ′(‖p‖) · p / ‖p‖`, and `φ″` is the derivative of `φ′` |
/// | support slope | the same plus the linear part, on the non-zero entries of `p` |
/// | unpenalised | the prox of such a block is the identity |
/// | lambda max | a zero block stays just above it, and moves just below |
/// | declared constraint | the value is finite wherever its `properties` say so |
/// | declared symmetry | the value ignores signs or order, if its `properties` say so |
/// | batch against block | a batch has the values and the proxes of its blocks |
/// | prox by entry | each entry is that of the prox with its own step |
/// | block against whole | the value and the prox are those of the blocks together |
///
/// ```
/// use prox_core::{GroupNormL2, Groups, testkit::TestKit};
///
/// let penalty = GroupNormL2::new(0.7, Groups::from_sizes([3, 1])?)?;
/// TestKit::default().check_blocks(&penalty)?;
/// TestKit::default().check(&penalty, 4)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct TestKit {
    /// The seed of the random points. Default 0.
    pub seed: u64,
    /// Points per group and law. Default 100.
    pub trials: usize,
    /// Entries range from a hundredth of this to a hundred times it. Default 1.
    pub scale: f64,
}

impl Default for TestKit {
    fn default() -> Self {
        Self { seed: 0, trials: 100, scale: 1.0 }
    }
}

impl TestKit {
    /// Checks every block of `penalty`, as it is and at another strength.
    pub fn check_blocks(&self, penalty: &dyn BlockPenalty) -> Result<(), BrokenLaw> {
        let weaker = at_strength(penalty, 0.3);
        let mut draws = self.draws();
        for penalty in [penalty, weaker.as_ref()] {
            for (law, holds) in laws::ALL {
                for k in 0..penalty.groups().len() {
                    let block = laws::Block { penalty, k };
                    (0..self.trials)
                        .try_for_each(|_| holds(block, &mut draws))
                        .map_err(broken(law, Some(k)))?;
                }
            }
        }
        Ok(())
    }

    /// Checks `penalty` on vectors of length `n_features`, and against its blocks if it has any.
    ///
    /// # Panics
    /// If `n_features` is 0, or not a length that the penalty takes.
    pub fn check(&self, penalty: &dyn Penalty, n_features: usize) -> Result<(), BrokenLaw> {
        let single = SingleBlock::new(penalty, n_features).expect("n_features is out of range");
        self.check_blocks(&single).map_err(|broken| BrokenLaw { group: None, ..broken })?;
        self.try_law("prox by entry", |draw| {
            let x = draw(n_features);
            let steps = Vec::from_iter(draw(n_features).iter().map(|x| (x / self.scale).abs()));
            let mut found = x.clone();
            if !penalty.prox_by_entry(&mut found, &steps) {
                return Ok(());
            }
            let expected = (0..n_features).map(|j| prox_of(penalty, &x, steps[j])[j]);
            agree(&found, &Vec::from_iter(expected), norm(&x) + norm(&found))
        })?;
        let Some(blocks) = penalty.as_blocks() else { return Ok(()) };
        self.check_blocks(blocks)?;
        let mut draws = self.draws();
        let holds = |_| same_function(penalty, &Separable(blocks), n_features, &mut draws);
        (0..self.trials).try_for_each(holds).map_err(broken("block against whole", None))
    }

    /// Checks the prox's optimality at one point of group `k`, such as one that a solver has asked about.
    pub fn check_prox_at(
        &self,
        penalty: &dyn BlockPenalty,
        k: usize,
        x: &[f64],
        step: f64,
    ) -> Result<(), BrokenLaw> {
        laws::is_optimal_at(laws::Block { penalty, k }, x, step, &mut self.draws())
            .map_err(broken("prox optimality", Some(k)))
    }

    /// Tries a `law` of your own once per trial. It is given a source of random vectors of any length, and says
    /// what went wrong.
    pub fn try_law(
        &self,
        law: &'static str,
        mut holds: impl FnMut(&mut dyn FnMut(usize) -> Vec<f64>) -> Result<(), String>,
    ) -> Result<(), BrokenLaw> {
        let mut draws = self.draws();
        let mut draw =
            |len| (0..len).map(|_| self.scale * draws.rng.random_range(-1.0..1.0)).collect();
        (0..self.trials).try_for_each(|_| holds(&mut draw)).map_err(broken(law, None))
    }

    fn draws(&self) -> Draws {
        Draws { rng: Xoshiro256PlusPlus::seed_from_u64(self.seed), scale: self.scale }
    }
}

fn broken(law: &'static str, group: Option<usize>) -> impl FnOnce(String) -> BrokenLaw {
    move |detail| BrokenLaw { law, group, detail }
}

fn same_function(
    whole: &dyn Penalty,
    blocks: &dyn Penalty,
    len: usize,
    draws: &mut Draws,
) -> Verdict {
    let (x, step) = (draws.point(len), draws.magnitude());
    let (p, q) = (prox_of(whole, &x, step), prox_of(blocks, &x, step));
    laws::require(distance(&p, &q) <= laws::TOL * (norm(&x) + norm(&p)), || {
        format!("prox({x:?}, {step}) is {p:?}, but {q:?} by blocks")
    })?;
    [x, p].iter().try_for_each(|x| {
        let (a, b) = (whole.value(x), blocks.value(x));
        laws::require(a == b || (a - b).abs() <= laws::TOL * a.abs().min(b.abs()), || {
            format!("the value at {x:?} is {a}, but {b} by blocks")
        })
    })
}
