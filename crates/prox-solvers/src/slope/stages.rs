//! Walks the strengths. Each is solved on a working set, and then checked in one pass over `X`.

use prox_core::vector::{is_zero, scatter};
use prox_core::{BlockPenalty, SlopeBlock, at_strength};
use prox_iterates::SparseVector;
use prox_losses::BlockLoss;

use super::clusters::Clusters;
use super::screening::{choose, least_room, others, suspects};
use super::subproblem::{Subproblem, Task};
use crate::certificate::Assessment;
use crate::driver::{Budget, Fit, Meter, Solver, Stage};
use crate::results::{Reason, Result};

/// A strength far below the last is reached through others, each at this share of the one before,
/// unless there is room for all its suspects.
const STEP_DOWN: f64 = 0.5;
const MAX_STEPS_DOWN: usize = 16;
/// Accuracy is wasted on that way, or on a working set that lacks columns.
const LOOSE: f64 = 3e-2;
/// A secant is extended by at most this many of its own lengths.
const MAX_STRIDE: f64 = 2.0;
/// Zero is exact this close below `λ_max`. Sweeps could only add rounding errors to it.
const EXACT: f64 = 1e-12;

pub struct Stages<'a> {
    penalty: &'a SlopeBlock,
    subproblem: Subproblem<'a>,
    latest: Known,
    /// At the strength before.
    earlier: Option<Known>,
    least_room: usize,
}

/// A point, the whole gradient there, and the strength that it is about optimal for.
struct Known {
    point: SparseVector,
    gradient: Vec<f64>,
    strength: f64,
}

impl Known {
    /// Where the `subproblem` stands.
    fn new(subproblem: &Subproblem<'_>, strength: f64) -> Result<Self> {
        let Subproblem { oracle, set, beta, .. } = subproblem;
        let mut gradient = vec![0.0; oracle.all_columns.len()];
        if subproblem.gradient.len() == gradient.len() {
            scatter(&subproblem.gradient, set.columns(), &mut gradient);
        } else {
            oracle.gradients(&oracle.all_columns, &mut gradient)?;
        }
        Ok(Self { point: set.to_sparse(beta), gradient, strength })
    }
}

impl Solver for Stages<'_> {
    fn advance(
        &mut self,
        stages: &[Stage<'_>],
        i: usize,
        budget: &mut Budget<'_>,
    ) -> Result<Option<Fit>> {
        if budget.interruption.is_some() {
            return Ok(None);
        }
        let (penalty, tol) = (stages[i].penalty(), budget.settings.tol);
        let strength = stages[i].lambda().unwrap_or(self.penalty.slope().lambda());
        let Subproblem { set, beta, .. } = &self.subproblem;
        let is_exact =
            is_zero(&beta[set.n_free()..]) && self.latest.strength <= strength * (1.0 + EXACT);
        if is_exact || (i == 0 && !is_zero(&beta[set.n_free()..])) {
            let (assessment, _) = self.assess(penalty);
            if assessment.certificate.is_some() {
                return Ok(Some(Fit::new(self.latest.point.clone(), &assessment, 0, None)));
            }
        }
        let report = Assessment::unknown().report(0);
        let mut meter = Meter { budget, lambda: stages[i].lambda(), report };
        let mut is_retry = false;
        for round in 0.. {
            let on_the_way = STEP_DOWN * self.latest.strength;
            let is_far = !is_retry
                && round < MAX_STEPS_DOWN
                && strength < on_the_way
                && suspects(penalty, |j| self.latest.gradient[j]).len() > self.least_room;
            let aim = if is_far { on_the_way } else { strength };
            let tol = if aim > strength { tol.max(LOOSE) } else { tol };
            let (ended, is_tight) = self.attempt(aim, tol, is_retry, &mut meter)?;
            let has_hit_limit = ended.is_some_and(|reason| reason != Reason::Stalled);
            is_retry = aim == strength;
            if is_retry || has_hit_limit {
                let (assessment, is_complete) = self.assess(penalty);
                if assessment.certificate.is_some() || has_hit_limit || (is_tight && is_complete) {
                    let (point, iterations) = (self.latest.point.clone(), meter.report.iterations);
                    return Ok(Some(Fit::new(point, &assessment, iterations, ended)));
                }
            }
        }
        unreachable!("each round counts an iteration")
    }

    fn gradient(&mut self) -> Vec<f64> {
        self.latest.gradient.clone()
    }
}

impl<'a> Stages<'a> {
    /// `first` is the `penalty` at the first strength.
    pub fn new(
        loss: &'a dyn BlockLoss,
        penalty: &'a SlopeBlock,
        first: &dyn BlockPenalty,
        start: &[f64],
        tol: f64,
    ) -> Result<Self> {
        let mut subproblem = Subproblem::new(loss, first, tol)?;
        let Subproblem { oracle, set, .. } = &mut subproblem;
        set.hold_part(0, &support(penalty, &SparseVector::from_dense(start)));
        oracle.measure(set);
        let mut beta = set.gather(start);
        oracle.probe(set, 1, &beta)?;
        if oracle.certifier.is_absurd(oracle.value(0), set.penalty_at(first, &beta)) {
            beta.fill(0.0);
        }
        oracle.move_to(set, 1, &mut beta)?;
        subproblem.beta = beta;
        let mut latest = Known::new(&subproblem, 0.0)?;
        let pulls = penalty.groups().group(0).iter().map(|&j| latest.gradient[j]);
        latest.strength = penalty.slope().dual_norm(&Vec::from_iter(pulls));
        let least_room = least_room(loss.curvature().design.n_rows());
        Ok(Self { penalty, subproblem, latest, earlier: None, least_room })
    }

    /// Solves at the strength `aim` on a new working set, which for a retry holds the last. Returns the
    /// reason if it fell short, and whether it tried for `tol` itself.
    fn attempt(
        &mut self,
        aim: f64,
        tol: f64,
        is_retry: bool,
        meter: &mut Meter<'_, '_>,
    ) -> Result<(Option<Reason>, bool)> {
        let Self { subproblem, latest, earlier, .. } = self;
        let penalty = &*at_strength(self.penalty, aim);
        let secant =
            earlier.as_ref().filter(|it| it.strength > latest.strength && latest.strength > aim);
        let (before, stride) = secant.map_or((&*latest, 0.0), |before| {
            (
                before,
                ((latest.strength - aim) / (before.strength - latest.strength)).min(MAX_STRIDE),
            )
        });
        let predicted =
            |j: usize| latest.gradient[j] + stride * (latest.gradient[j] - before.gradient[j]);
        let Subproblem { oracle, set, .. } = subproblem;
        let mut kept = if is_retry {
            set.columns()[set.n_free()..].to_vec()
        } else {
            support(penalty, &latest.point)
        };
        let all = penalty.groups().group(0);
        let all_fit = choose(&mut kept, &suspects(penalty, predicted), all, self.least_room);
        set.hold_part(0, &kept);
        oracle.measure(set);

        let weights = &self.penalty.slope().weights()[..set.n_columns() - set.n_free()];
        let weights = Vec::from_iter(weights.iter().map(|weight| aim * weight));
        let (beta, gradient) = (set.to_compact(&latest.point), set.gather(&latest.gradient));
        let ahead = (stride > 0.0).then(|| {
            extended(&beta, &set.to_compact(&before.point), stride, set.n_free(), &weights)
        });
        (subproblem.beta, subproblem.gradient) = (beta, gradient);
        ahead.into_iter().try_for_each(|ahead| subproblem.try_start(penalty, ahead))?;
        let task = Task { penalty, weights, tol: if all_fit { tol } else { tol.max(LOOSE) } };
        let ended = subproblem.solve(&task, meter)?;
        let last = std::mem::replace(latest, Known::new(subproblem, aim)?);
        if !is_retry {
            *earlier = Some(last);
        }
        Ok((ended, task.tol == tol))
    }

    /// Assesses the latest point over all columns, and says whether the working set has all suspects.
    fn assess(&self, penalty: &dyn BlockPenalty) -> (Assessment, bool) {
        let (Subproblem { oracle, set, .. }, latest) = (&self.subproblem, &self.latest);
        let held = &set.columns()[set.n_free()..];
        let mut missing = others(&suspects(penalty, |j| latest.gradient[j]), held);
        let is_complete = missing.is_empty();
        if oracle.certifier.summary_error > 0.0 {
            missing = others(penalty.groups().group(0), held);
        }
        let mut covered = set.clone();
        covered.hold_part(0, &[held, &missing].concat());
        let (beta, gradient) =
            (covered.to_compact(&latest.point), covered.gather(&latest.gradient));
        (oracle.assess(penalty, 0, &covered, &beta, &gradient), is_complete)
    }
}

/// The penalised columns in which `point` is not zero, ascending.
fn support(penalty: &dyn BlockPenalty, point: &SparseVector) -> Vec<usize> {
    point.indices().iter().copied().filter(|&j| penalty.groups().group_of(j).is_some()).collect()
}

/// The secant from `before` through `beta`, extended so that clusters stay whole and keep their signs.
fn extended(beta: &[f64], before: &[f64], stride: f64, n_free: usize, weights: &[f64]) -> Vec<f64> {
    let (clusters, mut ahead) = (Clusters::new(beta, n_free, weights), beta.to_vec());
    (0..n_free).for_each(|place| ahead[place] += stride * (beta[place] - before[place]));
    for places in clusters.runs().map(|run| clusters.places(run)) {
        let rises =
            places.iter().map(|&place| beta[place].signum() * (beta[place] - before[place]));
        let size = beta[places[0]].abs() + stride * rises.sum::<f64>() / places.len() as f64;
        places.iter().for_each(|&place| ahead[place] = beta[place].signum() * size.max(0.0) + 0.0);
    }
    ahead
}
