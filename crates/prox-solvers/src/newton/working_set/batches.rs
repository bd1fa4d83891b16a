//! Solves several strengths on one working set, and checks them all in one pass over `X`.
//!
//! The working set is predicted along the gradient's secant. A strength that fails the check joins the next batch.
//! A strength far below the start's is reached by continuation, through multiples of the penalty.

use std::borrow::Cow;

use prox_core::{BlockPenalty, multiple};
use prox_iterates::{SparseVector, WorkingSet};
use prox_losses::{BlockLoss, Curvature};

use super::screening::Screen;
use super::stage_state::{Checked, StageState};
use super::subproblem::{Oracle, Start, Subproblem, Task};
use super::sweep::{Before, InnerSolver, QuadraticModel};
use crate::driver::{Budget, Fit, Settings, Solver, Stage};
use crate::results::{Reason, Result};

/// The most strengths that one pass over `X` checks.
const MAX_BATCH: usize = 8;
/// A batch's residuals and gradients may hold this many numbers, or one for every so many entries of `X`.
const BATCH_NUMBERS: usize = 1 << 22;
const ENTRIES_PER_NUMBER: usize = 8;
/// No working set is predicted for a strength below this fraction of the last one checked.
const MIN_PREDICTED_RATIO: f64 = 0.5;
/// A secant is extended by at most this many of its own lengths for each strength.
const MAX_STRIDE: f64 = 2.0;
/// A point this far from optimal predicts nothing.
const MAX_PREDICTING_ERROR: f64 = 0.02;
/// Accuracy is wasted during continuation, or on a working set that lacks groups. Such an attempt ends
/// at this fraction of its first error.
const LOOSE_ERROR_RATIO: f64 = 0.01;
/// A group that would gain this fraction of `tol` times the null loss is let in, even if the
/// certificate would do without it.
const MIN_GAIN_FRACTION: f64 = 1e-3;

pub struct Batches<'a> {
    /// One for each stage that has been begun.
    states: Vec<StageState>,
    /// The stages that have failed their check, and will be tried again.
    retries: Vec<usize>,
    screen: Screen,
    subproblem: Subproblem<'a>,
    gradients: Vec<f64>,
    width: usize,
}

impl Solver for Batches<'_> {
    fn advance(
        &mut self,
        stages: &[Stage<'_>],
        i: usize,
        budget: &mut Budget<'_>,
    ) -> Result<Option<Fit>> {
        if i == 0 {
            self.check_all_groups(stages, &[0], budget)?;
        }
        while self.states.get(i).is_none_or(|state| state.fit.is_none()) {
            if budget.interruption.is_some() {
                return Ok(None);
            }
            let batch = self.retries_and_next_strengths(stages, budget);
            let is_complete = self.choose_working_set(stages, &batch);
            let solved = self.solve_on_working_set(stages, &batch, is_complete, budget)?;
            self.check_all_groups(stages, solved, budget)?;
        }
        Ok(self.states[i].fit.take())
    }

    fn gradient(&mut self) -> Vec<f64> {
        let last = self.states[0].checked.take().expect("the only stage keeps its check");
        let curvature = self.subproblem.oracle.loss.curvature();
        last.assessment.denoised(last.gradient, |columns| curvature.column_norms(columns))
    }
}

impl<'a> Batches<'a> {
    /// The `working_set` has only the unpenalised columns.
    pub fn new(
        loss: &'a dyn BlockLoss,
        penalty: &dyn BlockPenalty,
        mut working_set: WorkingSet,
        inner: Box<dyn InnerSolver>,
        start: &[f64],
        settings: &Settings<'_>,
    ) -> Result<Self> {
        let mut screen = Screen::new(penalty, &working_set);
        let mut oracle = Oracle::new(loss, penalty, &working_set, settings.tol)?;
        let coupling = oracle.local_curvature().and_then(|local| local.coupling);
        let mut start = SparseVector::from_dense(start);
        if !start.indices().is_empty() {
            let mut own = working_set.clone();
            let active = start.active_groups(own.groups());
            own.extend(active.into_iter().filter(|k| screen.penalised().binary_search(k).is_ok()));
            let beta = own.to_compact(&start);
            oracle.probe(&own, 1, &beta)?;
            if oracle.certifier.is_absurd(oracle.value(0), own.penalty_at(penalty, &beta)) {
                start = own.to_sparse(&[]);
            }
        }
        screen.keep(&start);
        screen.choose(&mut working_set, true);

        let curvature = Curvature { coupling, ..loss.curvature() };
        let (design, n_stored) = (curvature.design, curvature.design.n_stored(&oracle.all_columns));
        let width = (n_stored / ENTRIES_PER_NUMBER).max(BATCH_NUMBERS)
            / (design.n_rows() + 2 * design.n_cols());
        // A family keeps several vectors of rows for each strength.
        let width =
            if oracle.is_quadratic() { width } else { width.min(BATCH_NUMBERS / design.n_rows()) };
        let width = width.clamp(1, MAX_BATCH);
        let subproblem =
            Subproblem::new(working_set, oracle, inner, curvature, n_stored, settings.engine);
        let states = vec![StageState::new(start)];
        Ok(Self { states, retries: Vec::new(), screen, subproblem, gradients: Vec::new(), width })
    }

    fn retries_and_next_strengths(&self, stages: &[Stage<'_>], budget: &Budget<'_>) -> Vec<usize> {
        let (next, last) = (self.states.len(), &self.states[self.states.len() - 1]);
        let is_far_from_optimal = self.retries.contains(&(next - 1))
            && last.checked().assessment.relative_error > MAX_PREDICTING_ERROR;
        let is_last = stages[next - 1].is_last(&budget.settings, &last.point);
        let waits = !self.retries.is_empty() && (is_far_from_optimal || is_last);
        let least = stages[next - 1].lambda().map(|lambda| MIN_PREDICTED_RATIO * lambda);
        let within_reach = |&i: &usize| i == next || stages[i].lambda() >= least;
        let fresh = (next..stages.len()).take_while(|i| !waits && within_reach(i));
        self.retries.iter().copied().chain(fresh).take(self.width).collect()
    }

    /// Screens by the gradient of each retry, and by that predicted for the last fresh stage.
    /// Returns whether every group that was proposed has a place.
    fn choose_working_set(&mut self, stages: &[Stage<'_>], batch: &[usize]) -> bool {
        let (penalty, next) = (stages[0].penalty(), self.states.len());
        for &i in &self.retries {
            let state = &mut self.states[i];
            state.choose_multiple(stages[i].penalty(), self.subproblem.model.set.is_joint());
            let (aim, gradient) =
                (multiple(stages[i].penalty(), state.multiple), &state.checked().gradient);
            self.screen.keep(&state.point);
            self.screen.propose(aim.as_ref(), true, |j| gradient[j]);
        }
        if let Some(&end) = batch.last().filter(|&&end| end >= next) {
            let (last, stride) = (next - 1, stride(stages, next - 1, end));
            let [now, before] =
                [last, last.saturating_sub(1)].map(|i| &self.states[i].checked().gradient);
            self.screen.keep(&self.states[last].point);
            let predicted = |j: usize| now[j] + stride * (now[j] - before[j]);
            self.screen.propose(stages[end].penalty(), false, predicted);
        }
        let may_drop = self.subproblem.may_drop_groups();
        let is_complete = self.screen.choose(&mut self.subproblem.model.set, may_drop);
        self.subproblem.cover(penalty, self.retries.len() + stages.len() - next);
        is_complete
    }

    /// Returns the stages to check: all, unless an interruption or the path's end comes first.
    fn solve_on_working_set<'b>(
        &mut self,
        stages: &[Stage<'_>],
        batch: &'b [usize],
        is_complete: bool,
        budget: &mut Budget<'_>,
    ) -> Result<&'b [usize]> {
        for (position, &i) in batch.iter().enumerate() {
            let is_fresh = i == self.states.len();
            let from = if is_fresh { i - 1 } else { i };
            if batch[..position].last() != Some(&from) {
                let (state, set) = (&self.states[from], &self.subproblem.model.set);
                let (beta, gradient) =
                    (set.to_compact(&state.point), set.gather(&state.checked().gradient));
                self.subproblem.restart_at(&beta, &gradient, state.checked().loss);
            }
            if is_fresh {
                self.states.push(StageState::new(SparseVector::default()));
            }
            self.attempt(stages, i, is_complete, budget)?;
            let is_last = is_fresh && stages[i].is_last(&budget.settings, &self.states[i].point);
            if is_last || budget.interruption.is_some() {
                break;
            }
        }
        Ok(&batch[..batch.partition_point(|&i| i < self.states.len())])
    }

    /// Solves stage `i` on the working set: for the first time, or again after it has failed its check.
    fn attempt(
        &mut self,
        stages: &[Stage<'_>],
        i: usize,
        is_complete: bool,
        budget: &mut Budget<'_>,
    ) -> Result<()> {
        let (state, set) = (&self.states[i], &self.subproblem.model.set);
        let (penalty, goal) = (stages[i].penalty(), self.subproblem.oracle.certifier.tol);
        let is_continuing = state.checked.is_some() && state.multiple > 1.0;
        let aim = is_continuing.then(|| multiple(penalty, state.multiple));
        let (tol, start) = if let Some(checked) = &state.checked {
            let loose = goal.max(LOOSE_ERROR_RATIO * checked.assessment.relative_error.min(1.0));
            let tol = if is_continuing || !is_complete { loose } else { goal };
            (tol, Start::Retry { must_confirm: state.disagreements > 0 })
        } else {
            let before = i.checked_sub(2).map(|before| &self.states[before]).map(|state| Before {
                beta: set.to_compact(&state.point),
                gradient: state.checked.as_ref().map(|checked| set.gather(&checked.gradient)),
                stride: stride(stages, i - 1, i),
            });
            (goal, Start::Fresh { before })
        };
        let mut meter = budget.meter(stages[i].lambda());
        meter.report.iterations = state.iterations;
        let task = Task { penalty: aim.as_deref().unwrap_or(penalty), tol, start };
        let ended = self.subproblem.solve(task, &mut meter)?;
        let (state, model) = (&mut self.states[i], &self.subproblem.model);
        state.point = model.set.to_sparse(model.current.beta());
        state.iterations = meter.report.iterations;
        state.ended = ended.filter(|&reason| !(is_continuing && reason == Reason::Stalled));
        state.seemed_done = ended.is_none() && !is_continuing && tol == goal;
        Ok(())
    }

    /// Certifies `batch` in one pass, in `f64`. The stages that need more work become the retries.
    fn check_all_groups(
        &mut self,
        stages: &[Stage<'_>],
        batch: &[usize],
        budget: &Budget<'_>,
    ) -> Result<()> {
        let Subproblem { model: QuadraticModel { set, .. }, oracle, .. } = &mut self.subproblem;
        let points = batch.iter().flat_map(|&i| set.to_compact(&self.states[i].point));
        let mut points: Vec<f64> = points.collect();
        oracle.move_to(set, batch.len(), &mut points)?;
        for (&i, (point, checked)) in batch.iter().zip(self.assess(stages, batch, &points)?) {
            self.states[i].record(point, checked);
        }

        self.retries.clear();
        for &i in batch {
            let ended = self.states[i].verdict(budget.interruption);
            if ended == Some(Reason::Stalled)
                && self.states[i].checked().assessment.certificate.is_none()
            {
                self.refine(stages, i)?;
            }
            let Checked { assessment, lacks_a_group, .. } = *self.states[i].checked();
            if ended.is_some() || (assessment.certificate.is_some() && !lacks_a_group) {
                self.states[i].finish(ended);
            } else {
                self.retries.push(i);
            }
        }
        // Only retries and the last two stages are started or predicted from.
        let older = batch[0].saturating_sub(2)..self.states.len().saturating_sub(2);
        older.filter(|i| !self.retries.contains(i)).for_each(|i| self.states[i].checked = None);
        Ok(())
    }

    /// Assesses the compact `points` at which the oracle stands.
    fn assess(
        &mut self,
        stages: &[Stage<'_>],
        batch: &[usize],
        points: &[f64],
    ) -> Result<Vec<(SparseVector, Checked)>> {
        let Subproblem { model: QuadraticModel { set, .. }, oracle, .. } = &self.subproblem;
        oracle.gradients(&oracle.all_columns, &mut self.gradients)?;
        self.screen.note_suspects(stages[batch[batch.len() - 1]].penalty(), set, &self.gradients);
        let gradients = self.gradients.chunks(oracle.all_columns.len());
        let assessed = batch.iter().zip(gradients).enumerate().map(|(position, (&i, gradient))| {
            let (penalty, loss) = (stages[i].penalty(), oracle.value(position));
            let mut beta = points[position * set.n_columns()..][..set.n_columns()].to_vec();
            let (violators, violation) = self.screen.violators(penalty, gradient);
            let (is_complete, mut covered) = (violators.is_empty(), Cow::Borrowed(set));
            if oracle.certifier.summary_error > 0.0 {
                covered.to_mut().extend(self.screen.penalised().iter().copied());
            } else if !is_complete {
                covered.to_mut().extend(violators);
            }
            beta.resize(covered.n_columns(), 0.0);
            let assessment =
                oracle.assess(penalty, position, &covered, &beta, &covered.gather(gradient));
            let notable = MIN_GAIN_FRACTION * oracle.certifier.tol * oracle.certifier.null_loss;
            let lacks_a_group = violation.powi(2) * loss > notable;
            let is_needed =
                assessment.certificate.is_none() || lacks_a_group || i + 2 >= self.states.len();
            let gradient = if is_needed { gradient.to_vec() } else { Vec::new() };
            let checked = Checked { loss, gradient, assessment, is_complete, lacks_a_group };
            (covered.to_sparse(&beta), checked)
        });
        Ok(assessed.collect())
    }

    /// A last attempt at a certificate for a stage that has stalled.
    fn refine(&mut self, stages: &[Stage<'_>], i: usize) -> Result<()> {
        let mut beta = self.subproblem.model.set.to_compact(&self.states[i].point);
        self.subproblem.refine(stages[i].penalty(), &mut beta)?;
        let (point, checked) = self.assess(stages, &[i], &beta)?.remove(0);
        if checked.assessment.is_better_than(&self.states[i].checked().assessment) {
            self.states[i].record(point, checked);
        }
        Ok(())
    }
}

/// How many times the step from stage `last − 1` to `last` it is on to stage `i`.
fn stride(stages: &[Stage<'_>], last: usize, i: usize) -> f64 {
    let lambda = |i: usize| stages[i].lambda().unwrap_or(0.0);
    let before = last.checked_sub(1).map_or(f64::INFINITY, lambda);
    ((lambda(last) - lambda(i)) / (before - lambda(last))).min(MAX_STRIDE * (i - last) as f64)
}
