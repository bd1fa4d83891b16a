//! Races on a problem whose errors are known, with solvers that behave badly.

use std::time::Duration;

use prox_bench::{End, Problem, Race, Results, Solver, Trace};

/// The error of a point is the logarithm of its entry.
struct Logarithm;

impl Problem for Logarithm {
    fn n_features(&self) -> usize {
        1
    }

    fn error(&self, point: &[f64]) -> f64 {
        point[0].ln()
    }
}

/// The error of a point is its entry, or infinite if that is negative.
struct Entry;

impl Problem for Entry {
    fn n_features(&self) -> usize {
        1
    }

    fn error(&self, point: &[f64]) -> f64 {
        if point[0] < 0.0 { f64::INFINITY } else { point[0] }
    }
}

fn with_errors(error: fn(f64) -> f64) -> impl Solver<Entry> {
    move |_: &Entry, iterations: usize| vec![error(iterations as f64)]
}

fn budgets(trace: &Trace) -> Vec<usize> {
    trace.samples.iter().map(|sample| sample.iterations).collect()
}

fn race(error: fn(f64) -> f64) -> Race<'static, Entry> {
    Race::new(&Entry).solver("mine", with_errors(error)).growth(2.0)
}

fn only(race: Race<'_, Entry>) -> Trace {
    race.run().unwrap().traces()[0].clone()
}

#[test]
fn budgets_grow_until_the_least_accuracy() {
    let trace = only(race(f64::recip).accuracies(&[0.05, 0.25]));
    assert_eq!((budgets(&trace), &trace.end), (vec![1, 2, 4, 8, 16, 32], &End::Converged));
    assert_eq!(trace.time_to(0.25), Some(trace.samples[2].time));
    assert_eq!(trace.time_to(0.01), None);
    assert_eq!(budgets(&only(race(f64::recip).growth(1.01).accuracies(&[0.25]))), [1, 2, 3, 4]);
}

#[test]
fn a_solver_that_never_converges_meets_a_limit() {
    let trace = only(race(|_| 1.0).max_iter(5));
    assert_eq!((budgets(&trace), trace.end), (vec![1, 2, 4, 5], End::IterationLimit));
    let trace = only(race(|_| 1.0).max_time(Duration::ZERO));
    assert_eq!((budgets(&trace), trace.end), (vec![1], End::TimeLimit));
    let trace = only(race(|_| 1.0).max_iter(usize::MAX).growth(1e300));
    assert_eq!(budgets(&trace), [1, usize::MAX]);
}

#[test]
fn a_bad_point_ends_only_its_own_trace() {
    let results = Race::new(&Logarithm)
        .solver("late", |_: &Logarithm, n: usize| vec![if n < 3 { 2.0 } else { f64::NAN }])
        .solver("long", |_: &Logarithm, _: usize| vec![1.0; 2])
        .solver("outside", |_: &Logarithm, _: usize| vec![-1.0])
        .solver("exact", |_: &Logarithm, _: usize| vec![1.0])
        .run()
        .unwrap();
    let ends = results.traces().iter().map(|trace| (trace.samples.len(), trace.end.to_string()));
    let expected = [
        (2, "failed: entry 0 of its point is NaN"),
        (0, "failed: its point has 2 entries, but must have 1"),
        (0, "failed: the error of its point is NaN"),
        (1, "converged"),
    ];
    assert_eq!(Vec::from_iter(ends), expected.map(|(len, end)| (len, end.to_string())));
}

#[test]
fn bad_settings_are_named() {
    let refusal = |race: Race<'_, Entry>| race.run().unwrap_err().to_string();
    let race = || race(f64::recip);
    assert!(refusal(Race::new(&Entry)).starts_with("the number of solvers is 0"));
    assert!(refusal(race().accuracies(&[])).starts_with("the number of accuracies is 0"));
    assert!(refusal(race().accuracies(&[1.0, f64::NAN])).starts_with("an accuracy is NaN"));
    assert_eq!(refusal(race().growth(1.0)), "growth is 1.0, but must be finite and above 1");
    assert!(refusal(race().max_iter(0)).starts_with("max_iter is 0"));
}

fn oddly_named() -> Results {
    let race = Race::new(&Entry).solver("<b>&|\n", with_errors(|_| 0.5));
    race.accuracies(&[1.0, 0.1]).max_iter(3).run().unwrap()
}

#[test]
fn the_table_has_a_time_or_a_dash_in_aligned_columns() {
    let results = oddly_named();
    let (time, table) =
        (format!("{:.1?}", results.traces()[0].samples[0].time), results.to_string());
    let lines = Vec::from_iter(table.lines());
    let cells = |line: &str| Vec::from_iter(line.split(" | ").map(|cell| cell.trim().to_string()));
    assert_eq!(cells(lines[0])[..3], ["| Time to error", "1e0", "1e-1"]);
    assert_eq!(cells(lines[2]), [r"| <b>&\|", &time, "-", "iteration limit |"]);
    assert!(lines.len() == 3 && lines.iter().all(|line| line.chars().count() == lines[1].len()));
}

#[test]
fn a_name_in_a_plot_stays_text() {
    assert!(oddly_named().svg().unwrap().contains("&lt;b&gt;&amp;|"));
}

#[test]
fn a_plot_has_a_dot_for_each_finite_error() {
    let errors: [fn(f64) -> f64; 6] =
        [|_| 0.0, |_| f64::NAN, |_| -1.0, |_| f64::MAX, f64::exp, |n| 1.0 - 2.0 / n];
    for (error, n_dots) in errors.into_iter().zip([1, 0, 0, 11, 10, 1]) {
        let svg = race(error).max_iter(1024).run().unwrap().svg().unwrap();
        assert_eq!(svg.matches("<circle").count(), n_dots);
    }
}
