//! The primal-dual interior-point method of Mehrotra (1992), *On the implementation of a primal-dual interior point
//! method*, which Portnoy and Koenker (1997) brought to quantile regression. Here each group is a cone.
//!
//! It starts from the last strength's solution, with the dual point shrunk until it is strictly feasible. That halves
//! the dozen steps that a start from zero takes.

use std::ops::Range;

use prox_core::vector::{add_scaled, dot, norm, sum};
use prox_design::linalg::{JitteredCholesky, ROUNDING_JITTER};

use super::cone::{Cone, Scaling};
use super::primal_dual::PrimalDual;
use super::restricted::{Columns, Restricted};
use super::row::Row;
use crate::driver::Meter;
use crate::results::Reason;

/// Far more than the usual six to twelve. After so many, the method of multipliers takes over.
const MAX_STEPS: usize = 80;
/// The dual point starts at this fraction of the way to its boundary, and the primal one with this fraction of the gap.
const START_FRACTION: f64 = 0.95;
const START_GAP_FRACTION: f64 = 0.5;
/// A step goes at most this fraction of the way to a boundary.
const STEP_FRACTION: f64 = 0.99;
/// Below this fraction of the goal, a smaller complementarity no longer helps.
const MIN_GOAL_FRACTION: f64 = 1e-3;
/// The zero groups can be identified once the complementarity is this fraction of what the first step left.
const MIN_REDUCTION: f64 = 1.0 / 16.0;

/// A point strictly inside all bounds and cones, or a step from one.
struct Point {
    beta: Vec<f64>,
    /// `η − y` and `θ`, in every row.
    residuals: Vec<f64>,
    dual: Vec<f64>,
    /// One for each row of positive weight, and for each group whose norm is penalised.
    rows: Vec<Row>,
    cones: Vec<Cone>,
}

struct Method<'m> {
    problem: &'m Restricted<'m>,
    x: Columns<'m>,
    /// The rows of positive weight.
    counted: Vec<usize>,
    /// Each cone's place in `β`, and its strength.
    norms: Vec<(Range<usize>, f64)>,
    /// One for each column.
    ridges: Vec<f64>,
}

/// The linear system that the predictor and the corrector share.
struct System {
    curvatures: Vec<f64>,
    scalings: Vec<Scaling>,
    factor: JitteredCholesky,
}

/// A point whose gap on the working set is at most `goal` at its objective, or else the last that rounding allowed. Also
/// returns the limit that ended the steps, if one did.
pub fn minimise(
    problem: &Restricted<'_>,
    start: &PrimalDual,
    goal: impl Fn(f64) -> f64,
    meter: &mut Meter<'_, '_>,
) -> (Option<PrimalDual>, Option<Reason>) {
    let method = Method::new(problem);
    let (mut at, mut ended) = (method.start(start), None);
    let (mut sparse, mut peaks, mut first) = (at.beta.clone(), vec![0.0; at.cones.len()], None);
    for _ in 0..MAX_STEPS {
        ended = meter.iterate(None).err();
        let Some(next) = ended.is_none().then(|| method.next(&at)).flatten() else { break };
        (sparse, at) = (method.sparsified(&next, &mut peaks), next);
        let (complementarity, goal) = (at.complementarity(), goal(method.objective(&at)));
        if complementarity <= goal.min(MIN_REDUCTION * *first.get_or_insert(complementarity))
            && (complementarity <= MIN_GOAL_FRACTION * goal || method.gap(&at, &sparse) <= goal)
        {
            break;
        }
    }
    (method.finish(at, &sparse), ended)
}

impl Point {
    fn complementarity(&self) -> f64 {
        let rows: f64 = self.rows.iter().map(|row| row.complementarity()).sum();
        rows + self.cones.iter().map(Cone::complementarity).sum::<f64>()
    }

    /// The primal and the dual length of `step`.
    fn lengths(&self, step: &Self) -> [f64; 2] {
        let rows = self.rows.iter().zip(&step.rows).map(|(row, &step)| row.shrinkage(step));
        let cones = self.cones.iter().zip(&step.cones);
        let all = rows.chain(cones.map(|(cone, step)| cone.reach(step).map(f64::recip)));
        let largest = all.fold([STEP_FRACTION; 2], |a, b| [a[0].max(b[0]), a[1].max(b[1])]);
        largest.map(|shrinkage| STEP_FRACTION / shrinkage)
    }

    fn moved(&self, step: &Self, lengths: [f64; 2]) -> Self {
        let moved = |own: &[f64], length: f64, step: &[f64]| {
            Vec::from_iter(own.iter().zip(step).map(|(own, step)| own + length * step))
        };
        let (rows, cones) = (self.rows.iter().zip(&step.rows), self.cones.iter().zip(&step.cones));
        Self {
            beta: moved(&self.beta, lengths[0], &step.beta),
            residuals: moved(&self.residuals, lengths[0], &step.residuals),
            dual: moved(&self.dual, lengths[1], &step.dual),
            rows: rows.map(|(row, &step)| row.moved(step, lengths)).collect(),
            cones: cones.map(|(cone, step)| cone.moved(step, lengths)).collect(),
        }
    }
}

impl<'m> Method<'m> {
    fn new(problem: &'m Restricted<'m>) -> Self {
        let (weights, mut ridges) =
            (problem.loss.rows().weights, vec![0.0; problem.set.n_columns()]);
        problem.groups.iter().for_each(|(span, slope)| ridges[span.clone()].fill(slope.second));
        let norms = problem.groups.iter().map(|(span, slope)| (span.clone(), slope.first));
        Self {
            problem,
            x: problem.columns(),
            counted: (0..weights.len()).filter(|&i| weights[i] > 0.0).collect(),
            norms: norms.filter(|norm| norm.1 > 0.0).collect(),
            ridges,
        }
    }

    fn n_cones(&self) -> f64 {
        (self.counted.len() + self.norms.len()) as f64
    }

    /// Those of the dual variable of row `i`.
    fn bounds(&self, i: usize) -> [f64; 2] {
        self.problem.slopes.map(|slope| slope * self.problem.loss.rows().weights[i])
    }

    fn residuals(&self, beta: &[f64]) -> Vec<f64> {
        let mut residuals = self.x.product(beta);
        add_scaled(&mut residuals, -1.0, self.problem.loss.rows().y);
        residuals
    }

    /// The sum over the rows of their loss less `dual · residual`.
    fn loss_above(&self, residuals: &[f64], dual: impl Fn(usize) -> f64) -> f64 {
        let term = |&i: &usize| {
            let [low, high] = self.bounds(i).map(|bound| (bound - dual(i)) * residuals[i]);
            low.max(high)
        };
        self.counted.iter().map(term).sum()
    }

    fn objective(&self, at: &Point) -> f64 {
        let norms = self.norms.iter().map(|(span, lambda)| lambda * norm(&at.beta[span.clone()]));
        let ridges = at.beta.iter().zip(&self.ridges).map(|(b, ridge)| ridge * b * b / 2.0);
        self.loss_above(&at.residuals, |_| 0.0) + norms.chain(ridges).sum::<f64>()
    }

    /// The duality gap of `beta`, if the dual point of `at` is feasible.
    fn gap(&self, at: &Point, beta: &[f64]) -> f64 {
        let norms = self.norms.iter().zip(&at.cones).map(|((span, lambda), cone)| {
            lambda * (norm(&beta[span.clone()]) + dot(&beta[span.clone()], &cone.dual[1..]))
        });
        self.loss_above(&self.residuals(beta), |i| at.dual[i]) + norms.sum::<f64>()
    }

    fn start(&self, from: &PrimalDual) -> Point {
        let beta = self.problem.set.gather(&from.beta);
        let mut gradient = self.problem.set.gather(&from.gradient);
        (0..beta.len()).for_each(|j| gradient[j] += self.ridges[j] * beta[j]);
        let ratios = self.norms.iter().map(|(span, lambda)| norm(&gradient[span.clone()]) / lambda);
        let scale = START_FRACTION / ratios.fold(1.0, f64::max);
        let cone = |(span, lambda): &(Range<usize>, f64)| {
            let scaled = |factor: f64, all: &[f64]| {
                [1.0].into_iter().chain(all[span.clone()].iter().map(|x| factor * x)).collect()
            };
            Cone { primal: scaled(*lambda, &beta), dual: scaled(scale / lambda, &gradient) }
        };
        let mut at = Point {
            residuals: self.residuals(&beta),
            dual: from.dual.iter().map(|theta| scale * theta).collect(),
            rows: Vec::new(),
            cones: self.norms.iter().map(cone).collect(),
            beta: beta.clone(),
        };
        // The excess of a cone's head over the `length` of its tail that is central for this complementarity.
        let mean = START_GAP_FRACTION * self.gap(&at, &beta) / self.n_cones();
        let excess = |length: f64| mean + mean * mean / (mean.hypot(length) + length);
        for cone in &mut at.cones {
            let length = norm(&cone.primal[1..]);
            cone.primal[0] = length + excess(length);
        }
        let row = |&i: &usize| {
            let ([low, high], residual) = (self.bounds(i), at.residuals[i]);
            let common = excess((high - low) * residual.abs() / 2.0) / (high - low);
            Row {
                above: common + residual.max(0.0),
                below: common - residual.min(0.0),
                room_above: high - at.dual[i],
                room_below: at.dual[i] - low,
            }
        };
        Point { rows: self.counted.iter().map(row).collect(), ..at }
    }

    /// `None` once rounding has broken the step.
    fn next(&self, at: &Point) -> Option<Point> {
        let (system, before) = (self.system(at)?, at.complementarity());
        let predicted = self.step(at, &system, 0.0, None);
        let reduction = at.moved(&predicted, at.lengths(&predicted)).complementarity() / before;
        let target = reduction.powi(3) * before / self.n_cones();
        let step = self.step(at, &system, target, Some(&predicted));
        let mut lengths = at.lengths(&step);
        if self.ridges.iter().any(|&ridge| ridge > 0.0) {
            // A ridge ties the dual point to the primal one.
            lengths = [lengths[0].min(lengths[1]); 2];
        }
        Some(at.moved(&step, lengths))
            .filter(|next| next.complementarity() > 0.0 && sum(&next.beta).is_finite())
    }

    fn system(&self, at: &Point) -> Option<System> {
        let (len, mut curvatures) = (at.beta.len(), vec![0.0; at.dual.len()]);
        self.counted.iter().zip(&at.rows).for_each(|(&i, row)| curvatures[i] = row.curvature());
        let mut hessian = self.x.gram(len, &curvatures);
        let scalings = Vec::from_iter(at.cones.iter().map(Cone::scaling));
        for ((span, lambda), scaling) in self.norms.iter().zip(&scalings) {
            for (place, j) in span.clone().enumerate() {
                let mut column = vec![0.0; span.len()];
                column[place] = lambda * lambda;
                scaling.curve(&mut column);
                add_scaled(&mut hessian[j * len..][span.clone()], 1.0, &column);
            }
        }
        (0..len).for_each(|j| hessian[j * len + j] += self.ridges[j]);
        let factor = JitteredCholesky::new(len, |i, j| hessian[i + j * len], ROUNDING_JITTER)?;
        Some(System { curvatures, scalings, factor })
    }

    /// The Newton step towards the complementarity `target` in every cone. It also removes what rounding has left in
    /// the equations.
    fn step(&self, at: &Point, system: &System, target: f64, predicted: Option<&Point>) -> Point {
        let row_aims = Vec::from_iter(at.rows.iter().enumerate().map(|(place, row)| {
            row.aim(target, predicted.map_or(Row::default(), |step| step.rows[place]))
        }));
        let cone_aims = Vec::from_iter(
            system
                .scalings
                .iter()
                .enumerate()
                .map(|(place, own)| own.aim(target, predicted.map(|step| &step.cones[place]))),
        );
        // The move of the dual point if `β` stayed.
        let mut dual = vec![0.0; at.dual.len()];
        for ((&i, row), aim) in self.counted.iter().zip(&at.rows).zip(&row_aims) {
            let error = at.residuals[i] - (row.above - row.below);
            dual[i] = system.curvatures[i] * (error - (aim[0] - aim[1]));
        }
        let reached = Vec::from_iter(at.dual.iter().zip(&dual).map(|(now, step)| -(now + step)));
        let mut descent = self.x.transpose_product(at.beta.len(), &reached);
        (0..descent.len()).for_each(|j| descent[j] -= self.ridges[j] * at.beta[j]);
        for (place, (span, lambda)) in self.norms.iter().enumerate() {
            let mut pull = cone_aims[place][1..].to_vec();
            system.scalings[place].curve(&mut pull);
            add_scaled(&mut pull, 1.0, &at.cones[place].dual[1..]);
            add_scaled(&mut descent[span.clone()], *lambda, &pull);
        }

        let beta = system.factor.solve(&descent);
        let residuals = self.x.product(&beta);
        (0..dual.len()).for_each(|i| dual[i] += system.curvatures[i] * residuals[i]);
        let rows = self.counted.iter().zip(&at.rows).zip(row_aims);
        let cones = self.norms.iter().zip(&system.scalings).zip(&cone_aims);
        let cones = cones.map(|(((span, lambda), scaling), aim)| {
            scaling.step(aim, beta[span.clone()].iter().map(|b| lambda * b))
        });
        let (rows, cones) =
            (rows.map(|((&i, row), aim)| row.step(aim, dual[i])).collect(), cones.collect());
        Point { beta, residuals, dual, rows, cones }
    }

    /// `β` without the groups that are on their way to zero. Those shrink as the complementarity does, while the others
    /// stay. So a group's norm over the root of the complementarity tells them apart, by whether it is well below its peak.
    fn sparsified(&self, at: &Point, peaks: &mut [f64]) -> Vec<f64> {
        let (mut beta, root) = (at.beta.clone(), at.complementarity().sqrt());
        for ((span, _), peak) in self.norms.iter().zip(peaks) {
            let size = norm(&beta[span.clone()]) / root;
            *peak = peak.max(size);
            if size < *peak / 2.0 {
                beta[span.clone()].fill(0.0);
            }
        }
        beta
    }

    /// `beta`, with the dual point of `at` made orthogonal to the unpenalised columns.
    fn finish(&self, mut at: Point, beta: &[f64]) -> Option<PrimalDual> {
        let (set, mut rooms) = (&self.problem.set, vec![0.0; at.dual.len()]);
        for (&i, row) in self.counted.iter().zip(&at.rows) {
            rooms[i] = row.room_above.min(row.room_below);
        }
        if set.n_free() > 0 {
            self.x.balance(set.n_free(), &rooms, &mut at.dual)?;
        }
        for &i in &self.counted {
            let [low, high] = self.bounds(i);
            at.dual[i] = at.dual[i].clamp(low, high);
        }
        let beta = set.to_sparse(beta).to_vec();
        let is_finite = sum(&at.dual).is_finite();
        is_finite.then(|| PrimalDual::new(self.problem.loss, (beta, Vec::new()), |_| at.dual, 0.0))
    }
}
