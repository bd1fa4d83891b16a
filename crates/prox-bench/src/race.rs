//! Runs from cold on growing budgets, as in Moreau and others (2022), *Benchopt: reproducible, efficient
//! and collaborative optimization benchmarks*. A solver then needs no callback, and judging costs it nothing.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use crate::error::{Result, check, check_positive};
use crate::{End, Problem, Results, Sample, Solver, Trace};

const DEFAULT_ACCURACIES: [f64; 4] = [1e-2, 1e-4, 1e-6, 1e-8];
/// A time is then at most a quarter too long, and a trace costs five times its last run.
const DEFAULT_GROWTH: f64 = 1.25;
const DEFAULT_MAX_ITER: usize = 1_000_000;
const DEFAULT_MAX_TIME: Duration = Duration::from_secs(60);
/// A cold cache or an interruption can double a short run, so it gets so many tries,
const TRIES: usize = 5;
/// or as many as start within this time.
const TIME_FOR_TRIES: Duration = Duration::from_millis(50);

/// Runs each solver from cold with ever more iterations, until its error is small enough.
///
/// | Setting | Default |
/// |---|---|
/// | [`accuracies`](Self::accuracies) | 1e-2, 1e-4, 1e-6 and 1e-8 |
/// | [`growth`](Self::growth) | 1.25 |
/// | [`max_iter`](Self::max_iter) | 1,000,000 |
/// | [`max_time`](Self::max_time) | 60 s per solver |
///
/// ```
/// use prox_bench::{End, GroupLasso, Race, Simulation};
///
/// let problem = GroupLasso::relative(Simulation::default().draw()?, 0.2)?;
/// let results = Race::new(&problem)
///     .solver("ours", prox_solvers::BlockCd::default())
///     .solver("idle", |_: &GroupLasso, _: usize| vec![0.0; 200])
///     .accuracies(&[1e-3, 1e-6])
///     .run()?;
/// assert_eq!(results.traces()[0].end, End::Converged);
/// assert_eq!(results.traces()[1].end, End::IterationLimit);
/// # Ok::<(), prox_bench::BenchError>(())
/// ```
#[must_use]
pub struct Race<'a, P: ?Sized> {
    problem: &'a P,
    solvers: Vec<(String, Box<dyn Solver<P> + 'a>)>,
    accuracies: Vec<f64>,
    growth: f64,
    max_iter: usize,
    max_time: Duration,
}

impl<'a, P: Problem + ?Sized> Race<'a, P> {
    /// A race on `problem`, with no solvers yet.
    pub fn new(problem: &'a P) -> Self {
        Self {
            problem,
            solvers: Vec::new(),
            accuracies: DEFAULT_ACCURACIES.into(),
            growth: DEFAULT_GROWTH,
            max_iter: DEFAULT_MAX_ITER,
            max_time: DEFAULT_MAX_TIME,
        }
    }

    /// Enters a solver under this name.
    pub fn solver(mut self, name: impl Into<String>, solver: impl Solver<P> + 'a) -> Self {
        self.solvers.push((name.into(), Box::new(solver)));
        self
    }

    /// The errors that head the table's columns. A trace ends at the least.
    pub fn accuracies(self, accuracies: &[f64]) -> Self {
        Self { accuracies: accuracies.into(), ..self }
    }

    /// The factor from one budget to the next, above 1. A time to an accuracy may be too long by as much.
    pub fn growth(self, growth: f64) -> Self {
        Self { growth, ..self }
    }

    /// The largest budget.
    pub fn max_iter(self, max_iter: usize) -> Self {
        Self { max_iter, ..self }
    }

    /// The time for all runs of one solver. It is checked between runs, since one cannot be interrupted.
    pub fn max_time(self, max_time: Duration) -> Self {
        Self { max_time, ..self }
    }

    /// Runs the solvers, one after another.
    pub fn run(mut self) -> Result<Results> {
        check(!self.solvers.is_empty(), "the number of solvers", 0, "at least 1")?;
        check(!self.accuracies.is_empty(), "the number of accuracies", 0, "at least 1")?;
        self.accuracies.iter().try_for_each(|&error| check_positive("an accuracy", error))?;
        let grows = self.growth > 1.0 && self.growth.is_finite();
        check(grows, "growth", self.growth, "finite and above 1")?;
        check(self.max_iter >= 1, "max_iter", self.max_iter, "at least 1")?;

        let solvers = std::mem::take(&mut self.solvers).into_iter();
        let traces = solvers.map(|(name, mut solver)| self.trace(name, solver.as_mut())).collect();
        let error_name = self.problem.error_name().into();
        Ok(Results { traces, accuracies: self.accuracies, error_name })
    }

    fn trace(&self, name: String, solver: &mut dyn Solver<P>) -> Trace {
        let (start, mut samples, mut iterations) = (Instant::now(), Vec::new(), 1);
        let end = loop {
            let sample = match self.sample(solver, iterations) {
                Ok(sample) => sample,
                Err(reason) => break End::Failed(reason.to_string()),
            };
            samples.push(sample);
            if self.accuracies.iter().all(|&accuracy| sample.error <= accuracy) {
                break End::Converged;
            } else if iterations == self.max_iter {
                break End::IterationLimit;
            } else if start.elapsed() >= self.max_time {
                break End::TimeLimit;
            }
            let grown = (iterations as f64 * self.growth) as usize;
            iterations = grown.clamp(iterations + 1, self.max_iter);
        };
        Trace { name, samples, end }
    }

    fn sample(
        &self,
        solver: &mut dyn Solver<P>,
        iterations: usize,
    ) -> Result<Sample, Box<dyn Error>> {
        let mut timed = || {
            let start = Instant::now();
            let point = black_box(solver.run(black_box(self.problem), iterations));
            point.map(|point| (start.elapsed(), point))
        };
        let start = Instant::now();
        let (mut time, point) = timed()?;
        for _ in (1..TRIES).take_while(|_| start.elapsed() < TIME_FOR_TRIES) {
            time = time.min(timed()?.0);
        }
        Ok(Sample { iterations, time, error: self.judge(&point)? })
    }

    fn judge(&self, point: &[f64]) -> Result<f64, String> {
        let len = self.problem.n_features();
        if point.len() != len {
            return Err(format!("its point has {} entries, but must have {len}", point.len()));
        }
        if let Some(j) = point.iter().position(|entry| !entry.is_finite()) {
            return Err(format!("entry {j} of its point is {}", point[j]));
        }
        let error = self.problem.error(point);
        if error.is_nan() { Err("the error of its point is NaN".into()) } else { Ok(error) }
    }
}
