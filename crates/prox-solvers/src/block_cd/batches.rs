use std::borrow::Cow;
use std::ops::Range;

use prox_core::multiple;
use prox_losses::{BlockLoss, Curvature};

use super::entry::{Checked, Entry};
use super::oracle::Oracle;
use super::screening::Screen;
use super::subproblem::{Subproblem, Task};
use crate::layout::Layout;
use crate::method::{Fit, Method, Run, Stage};
use crate::monitor::Monitor;
use crate::{Reason, SolveError, SparseVector};

/// The most strengths that one pass over `X` checks.
const WIDTH: usize = 8;
/// No working set is predicted for a strength below this share of the last one checked.
const REACH: f64 = 0.5;
/// A point this far from optimal predicts nothing.
const ROUGH: f64 = 0.02;

/// A group that would gain this share of `tol` times the null loss is let in, even if the
/// certificate would do without it.
const NOTABLE: f64 = 1e-3;

pub struct ByBlocks<'a>(pub &'a dyn BlockLoss);

struct Batches<'a, 's> {
    stages: &'s [Stage<'s>],
    entries: Vec<Entry>,
    layout: Layout,
    screen: Screen,
    oracle: Oracle<'a>,
    subproblem: Subproblem<'a>,
    gradients: Vec<f64>,
    width: usize,
    interruption: Option<Reason>,
}

impl Method for ByBlocks<'_> {
    fn n_features(&self) -> usize {
        self.0.curvature().design.n_cols()
    }

    fn run(
        &self,
        stages: &[Stage<'_>],
        start: SparseVector,
        monitor: &mut Monitor<'_, '_>,
    ) -> Result<Run, SolveError> {
        let mut run = Batches::new(self.0, stages, start, monitor.settings.tol)?;
        let mut open = run.check(&[0], monitor)?;
        while run.interruption.is_none() {
            let fresh = run.next_stages(open.len(), monitor);
            if open.is_empty() && fresh.is_empty() {
                break;
            }
            let is_complete = run.choose_working_set(&open, &fresh);
            open.extend(fresh);
            run.solve(&open, is_complete, monitor)?;
            open.retain(|&i| i < run.entries.len());
            open = run.check(&open, monitor)?;
        }
        Ok(run.finish())
    }
}

impl<'a, 's> Batches<'a, 's> {
    fn new(
        loss: &'a dyn BlockLoss,
        stages: &'s [Stage<'s>],
        mut start: SparseVector,
        tol: f64,
    ) -> Result<Self, SolveError> {
        let penalty = stages[0].penalty;
        let (mut layout, mut screen) = (Layout::free_columns(penalty), Screen::new(penalty));
        let mut oracle = Oracle::new(loss, penalty, &layout, tol)?;
        let coupling = oracle.local_curvature().and_then(|local| local.coupling);
        if !start.indices().is_empty() {
            let mut own = layout.clone();
            own.extend(
                start
                    .active_groups(penalty.groups())
                    .into_iter()
                    .filter(|&k| !penalty.is_unpenalised(k)),
            );
            let beta = own.to_compact(&start);
            oracle.probe(&own, 1, &beta)?;
            if oracle.certifier.is_absurd(oracle.value(0), own.penalty_at(penalty, &beta)) {
                start = SparseVector::from_entries(start.n_features(), []);
            }
        }
        screen.keep(penalty, &start);
        screen.choose(penalty, &mut layout, true);

        // A batch's residuals and gradients must stay small beside the matrix.
        let design = loss.curvature().design;
        let n_stored = design.n_stored(&oracle.all_columns);
        let width = (n_stored / 8).max(1 << 22) / (design.n_rows() + 2 * design.n_cols());
        // A family keeps several vectors of rows for each strength.
        let width =
            if oracle.is_quadratic() { width } else { width.min((1 << 22) / design.n_rows()) };
        Ok(Self {
            stages,
            entries: vec![Entry::new(start)],
            layout,
            screen,
            subproblem: Subproblem::new(
                Curvature { coupling, ..loss.curvature() },
                n_stored,
                oracle.certifier.null_loss,
            ),
            oracle,
            gradients: Vec::new(),
            width: width.clamp(1, WIDTH),
            interruption: None,
        })
    }

    fn lambda(&self, i: usize) -> f64 {
        self.stages[i].lambda.unwrap_or(0.0)
    }

    /// The stages to begin, beside `n_open` that go on.
    fn next_stages(&self, n_open: usize, monitor: &Monitor<'_, '_>) -> Range<usize> {
        let (next, last) = (self.entries.len(), &self.entries[self.entries.len() - 1]);
        let is_rough = last.fit.is_none() && last.checked().assessment.relative_error > ROUGH;
        if is_rough || self.stages[next - 1].is_last(monitor.settings, &last.point) {
            return next..next;
        }
        let within_reach =
            |&i: &usize| i == next || self.lambda(i) >= REACH * self.lambda(next - 1);
        let stages = (next..self.stages.len()).take(self.width - n_open).take_while(within_reach);
        next..next + stages.count()
    }

    /// How many times the step from stage `last − 1` to `last` it is on to stage `i`.
    fn stride(&self, last: usize, i: usize) -> f64 {
        let before = last.checked_sub(1).map_or(f64::INFINITY, |before| self.lambda(before));
        let stride = (self.lambda(last) - self.lambda(i)) / (before - self.lambda(last));
        stride.min(2.0 * (i - last) as f64)
    }

    /// Returns whether the working set holds every group that has a claim.
    fn choose_working_set(&mut self, open: &[usize], fresh: &Range<usize>) -> bool {
        let penalty = self.stages[0].penalty;
        for &i in open {
            self.entries[i].approach(self.stages[i].penalty);
            let boosted = multiple(self.stages[i].penalty, self.entries[i].boost);
            let gradient = &self.entries[i].checked().gradient;
            self.screen.keep(penalty, &self.entries[i].point);
            self.screen.claim(boosted.as_ref(), true, |j| gradient[j]);
        }
        if let Some(end) = fresh.clone().last() {
            let last = fresh.start - 1;
            let [now, before] =
                [last, last.saturating_sub(1)].map(|i| &self.entries[i].checked().gradient);
            let stride = self.stride(last, end);
            self.screen.keep(penalty, &self.entries[last].point);
            self.screen
                .claim(self.stages[end].penalty, false, |j| now[j] + stride * (now[j] - before[j]));
        }
        let is_complete =
            self.screen.choose(penalty, &mut self.layout, self.subproblem.may_drop_groups());
        let n_stages = open.len() + self.stages.len() - fresh.start;
        self.subproblem.cover(&self.layout, penalty, n_stages, &mut self.oracle);
        is_complete
    }

    /// Solves the stages of `batch` on the working set, until the run is interrupted.
    fn solve(
        &mut self,
        batch: &[usize],
        is_complete: bool,
        monitor: &Monitor<'_, '_>,
    ) -> Result<(), SolveError> {
        let mut current = None;
        for &i in batch {
            let is_fresh = i == self.entries.len();
            let from = if is_fresh { i - 1 } else { i };
            if current != Some(from) {
                let (entry, layout) = (&self.entries[from], &self.layout);
                let gradient = layout.gather(&entry.checked().gradient);
                self.subproblem.anchor(
                    &layout.to_compact(&entry.point),
                    &gradient,
                    entry.checked().loss,
                );
            }
            let (stage, tol) = (self.stages[i], self.oracle.certifier.tol);
            let (mut task, boosted) =
                (Task::new(stage, tol), multiple(stage.penalty, self.entries[from].boost));
            let is_boosted = !is_fresh && self.entries[i].boost > 1.0;
            if is_fresh {
                let before = i.checked_sub(2).map(|before| &self.entries[before].point);
                task.trend =
                    before.map(|point| (self.layout.to_compact(point), self.stride(from, i)));
            } else {
                let entry = &self.entries[i];
                (task.iterations, task.must_confirm) = (entry.iterations, entry.disagreements > 0);
                task.has_failed = true;
                if is_boosted {
                    task.stage.penalty = boosted.as_ref();
                }
                if is_boosted || !is_complete {
                    // Accuracy is wasted on the way to a strength, or on a working set that lacks groups.
                    task.tol = tol.max(0.01 * entry.checked().assessment.relative_error.min(1.0));
                }
            }
            let is_loose = is_boosted || task.tol > tol;
            let (iterations, ended) =
                self.subproblem.solve(&self.layout, &mut self.oracle, task, monitor)?;
            let point = self.layout.to_sparse(self.subproblem.beta());
            if is_fresh {
                self.entries.push(Entry::new(point));
            } else {
                self.entries[i].point = point;
            }
            let entry = &mut self.entries[i];
            entry.iterations = iterations;
            entry.ended = ended.filter(|&reason| !(is_boosted && reason == Reason::Stalled));
            entry.seemed_done = ended.is_none() && !is_loose;
            current = Some(i);
            self.interruption = ended.filter(|reason| reason.ends_the_run());
            if self.interruption.is_some()
                || (is_fresh && stage.is_last(monitor.settings, &entry.point))
            {
                break;
            }
        }
        Ok(())
    }

    /// Certifies `batch` over all groups in one pass, and returns the stages that need more work.
    fn check(
        &mut self,
        batch: &[usize],
        monitor: &mut Monitor<'_, '_>,
    ) -> Result<Vec<usize>, SolveError> {
        let points = batch.iter().flat_map(|&i| self.layout.to_compact(&self.entries[i].point));
        let mut points: Vec<f64> = points.collect();
        self.oracle.move_to(&self.layout, batch.len(), &mut points)?;
        for (&i, (point, checked)) in batch.iter().zip(self.judge(batch, &points)?) {
            self.entries[i].record(point, checked);
        }

        let mut open = Vec::new();
        for &i in batch {
            let ended = self.entries[i].verdict(self.interruption);
            if ended == Some(Reason::Stalled)
                && self.entries[i].checked().assessment.certificate.is_none()
            {
                self.sharpen(i)?;
            }
            let entry = &mut self.entries[i];
            let assessment = entry.checked().assessment;
            let is_done = assessment.certificate.is_some() && !entry.checked().lacks_a_group;
            if is_done || ended.is_some() {
                let (point, assessment) = entry.take_result();
                let report = self.oracle.certifier.report(&assessment, entry.iterations);
                entry.fit = Some(Fit::new(point, report, &assessment, ended));
                monitor.finished += 1;
            } else {
                open.push(i);
            }
        }
        let older = self.entries[batch[0].saturating_sub(2)..].iter_mut().rev().skip(2);
        older.filter(|entry| entry.fit.is_some()).for_each(|entry| entry.checked = None);
        Ok(open)
    }

    /// Assesses the compact `points` at which the oracle stands.
    fn judge(
        &mut self,
        batch: &[usize],
        points: &[f64],
    ) -> Result<Vec<(SparseVector, Checked)>, SolveError> {
        let (layout, oracle) = (&self.layout, &self.oracle);
        oracle.gradients(&oracle.all_columns, &mut self.gradients)?;
        self.screen.aim(self.stages[batch.iter().fold(0, |last, &i| last.max(i))].penalty, layout);
        let gradients = self.gradients.chunks(oracle.all_columns.len());
        let judged = batch.iter().zip(gradients).enumerate().map(|(position, (&i, gradient))| {
            let penalty = self.stages[i].penalty;
            let mut beta = points[position * layout.len()..][..layout.len()].to_vec();
            let (violators, pressure) = self.screen.violators(penalty, gradient);
            let (is_complete, mut covered) = (violators.is_empty(), Cow::Borrowed(layout));
            if oracle.certifier.summary_error > 0.0 {
                covered
                    .to_mut()
                    .extend((0..layout.n_groups()).filter(|&k| !penalty.is_unpenalised(k)));
            } else if !is_complete {
                covered.to_mut().extend(violators);
            }
            beta.resize(covered.len(), 0.0);
            let assessment =
                oracle.assess(penalty, position, &covered, &beta, &covered.gather(gradient));
            let gain = pressure.powi(2) * oracle.value(position);
            let lacks_a_group = gain > NOTABLE * oracle.certifier.tol * oracle.certifier.null_loss;
            let is_needed =
                assessment.certificate.is_none() || lacks_a_group || i + 2 >= self.entries.len();
            let checked = Checked {
                loss: oracle.value(position),
                gradient: if is_needed { gradient.to_vec() } else { Vec::new() },
                assessment,
                is_complete,
                lacks_a_group,
            };
            (covered.to_sparse(&beta), checked)
        });
        Ok(judged.collect())
    }

    /// A last attempt at a certificate for a stage that has stalled.
    fn sharpen(&mut self, i: usize) -> Result<(), SolveError> {
        let mut beta = self.layout.to_compact(&self.entries[i].point);
        self.subproblem.sharpen(
            &self.layout,
            &mut self.oracle,
            self.stages[i].penalty,
            &mut beta,
        )?;
        let (point, checked) = self.judge(&[i], &beta)?.remove(0);
        if checked.assessment.is_better_than(&self.entries[i].checked().assessment) {
            self.entries[i].record(point, checked);
        }
        Ok(())
    }

    fn finish(mut self) -> Run {
        let last = self.entries.last_mut().and_then(|entry| entry.checked.take());
        let norms = |columns: &[usize]| self.oracle.loss.curvature().column_norms(columns);
        Run {
            fits: self.entries.into_iter().filter_map(|entry| entry.fit).collect(),
            gradient: last
                .map_or(Vec::new(), |last| last.assessment.denoised(last.gradient, norms)),
            interruption: self.interruption,
        }
    }
}
