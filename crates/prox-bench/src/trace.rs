use std::fmt;
use std::time::Duration;

/// One solver's error against time.
///
/// ```
/// use std::time::Duration;
/// use prox_bench::{End, Sample, Trace};
///
/// let samples = vec![Sample { iterations: 1, time: Duration::from_secs(2), error: 1e-3 }];
/// let trace = Trace { name: "mine".into(), samples, end: End::TimeLimit };
/// assert_eq!(trace.time_to(1e-2), Some(Duration::from_secs(2)));
/// assert_eq!(trace.time_to(1e-4), None);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    /// The solver's name.
    pub name: String,
    /// One per budget, ascending.
    pub samples: Vec<Sample>,
    /// Why there are no more.
    pub end: End,
}

impl Trace {
    /// The time of the first budget whose error is at most `accuracy`.
    pub fn time_to(&self, accuracy: f64) -> Option<Duration> {
        self.samples.iter().find(|sample| sample.error <= accuracy).map(|sample| sample.time)
    }
}

/// One run from a cold start. See [`Trace`] for an example.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// Its budget.
    pub iterations: usize,
    /// How long it took. A short run is repeated, and this is the least.
    pub time: Duration,
    /// The [error](crate::Problem::error) of its point.
    pub error: f64,
}

/// What ended a [`Trace`], which has an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum End {
    /// The solver reached every accuracy.
    Converged,
    /// It had the race's `max_iter` as its budget.
    IterationLimit,
    /// It used up the race's `max_time`.
    TimeLimit,
    /// It gave this error, or a point that cannot be judged.
    Failed(String),
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Converged => write!(f, "converged"),
            Self::IterationLimit => write!(f, "iteration limit"),
            Self::TimeLimit => write!(f, "time limit"),
            Self::Failed(reason) => write!(f, "failed: {reason}"),
        }
    }
}
