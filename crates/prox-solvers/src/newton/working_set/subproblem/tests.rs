//! The outer loop's decisions, on made-up iterations.

use super::history::{Goal, History, Iteration};
use crate::certificate::Assessment;
use crate::driver::{Engine, Stall};
use crate::newton::working_set::sweep::Sweeps;
use crate::results::Reason;

use super::attempt::PATIENCE;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Next {
    Stop(Option<Reason>),
    Iterate { needs_hessian: bool },
}

/// A history with the driver's stall.
struct Run(History, Stall);

impl Run {
    fn decide(&mut self, iteration: &Iteration) -> Next {
        let check = self.0.check(iteration);
        if check.is_done || check.ended.is_some() {
            Next::Stop(check.ended)
        } else if self.1.record(self.0.latest.error, check.is_idle) {
            Next::Stop(Some(Reason::Stalled))
        } else {
            Next::Iterate { needs_hessian: self.0.go_on(iteration, self.1.is_suspected()) }
        }
    }
}

const TOL: f64 = 1e-8;
const GO_ON: Next = Next::Iterate { needs_hessian: false };
const NEW_HESSIAN: Next = Next::Iterate { needs_hessian: true };

/// A point with an objective near 1 and this gap.
fn point(error: f64) -> Assessment {
    Assessment {
        objective: 1.0 + error / 2.0,
        error,
        is_gap: true,
        relative_error: error,
        certificate: None,
        is_at_floor: false,
        magnitude: 1.0,
    }
}

fn history(is_quadratic: bool) -> Run {
    let goal =
        Goal { tol: TOL, null_loss: 2.0, last_gain: 2e-5, is_quadratic, must_confirm: false };
    Run(History::new(goal, point(0.5), 1.0), Stall::new(PATIENCE))
}

/// A full step of this length to a point with this gap, as the model foretold.
fn step(length: f64, error: f64) -> Iteration {
    Iteration {
        sweeps: Ok(Sweeps { first: length, last: length / 100.0, count: 5 }),
        engine: Engine::ResidualF32,
        length,
        reached: Some(point(error)),
        is_full_step: true,
        model_error: 0.0,
        is_hessian_current: false,
        is_hessian_free: false,
    }
}

fn uphill(engine: Engine, first: f64, last: f64) -> Iteration {
    let sweeps = Ok(Sweeps { first, last, count: 5 });
    Iteration { sweeps, engine, reached: None, is_full_step: false, ..step(1.0, 1.0) }
}

fn decisions<const N: usize>(is_quadratic: bool, iterations: [Iteration; N]) -> [Next; N] {
    let mut history = history(is_quadratic);
    iterations.map(|iteration| history.decide(&iteration))
}

#[test]
fn it_stops_at_the_tolerance_and_not_before() {
    assert_eq!(decisions(true, [step(1.0, 1.1 * TOL), step(1e-4, TOL)]), [GO_ON, Next::Stop(None)]);
}

#[test]
fn a_poor_model_earns_one_more_step_past_the_tolerance() {
    let poor = |length| Iteration { model_error: 0.1, ..step(length, TOL) };
    assert_eq!(decisions(false, [poor(1.0), poor(0.1)]), [GO_ON, Next::Stop(None)]);
    assert_eq!(decisions(false, [step(1.0, TOL)]), [Next::Stop(None)]);
}

#[test]
fn a_limit_ends_the_loop_with_its_reason() {
    let cut_short = Iteration { sweeps: Err(Reason::TimeLimit), ..step(1.0, 0.1) };
    assert_eq!(decisions(true, [cut_short]), [Next::Stop(Some(Reason::TimeLimit))]);
}

#[test]
fn only_steps_at_rounding_level_are_a_stall() {
    assert_eq!(decisions(true, [step(1e-3, 1e-4); 50]), [GO_ON; 50]);
    let idle = decisions(true, [step(1e-16, 1e-4); 6]);
    assert_eq!((&idle[..5], idle[5]), (&[GO_ON; 5][..], Next::Stop(Some(Reason::Stalled))));
}

#[test]
fn the_model_is_trusted_until_a_stall_is_suspected() {
    let mut history = history(true);
    history.decide(&step(1e-16, 1e-4));
    assert!(history.0.trusts_model(0.1 * TOL, 1.0) && !history.0.trusts_model(TOL, 1.0));
    history.decide(&step(1e-16, 1e-4));
    assert!(history.1.is_suspected() && !history.0.trusts_model(0.0, 1.0));
}

#[test]
fn a_hessian_serves_while_steps_shrink_fast() {
    let (first, fast, slow) = (step(1.0, 0.1), step(0.1, 0.01), step(0.5, 0.01));
    let followed = Iteration { is_hessian_current: true, ..slow };
    let cut = Iteration { is_full_step: false, ..fast };
    let free_at_the_end = Iteration { is_hessian_free: true, ..step(0.1, 1e-7) };
    let seconds = [fast, followed, slow, cut, free_at_the_end];
    let found = seconds.map(|second| decisions(false, [first, second])[1]);
    assert_eq!(found, [GO_ON, GO_ON, NEW_HESSIAN, NEW_HESSIAN, NEW_HESSIAN]);
    assert_eq!(decisions(true, [first, slow])[1], GO_ON);
}

#[test]
fn three_steps_that_hardly_shrink_are_a_crawl() {
    let mut history = history(false);
    let crawls = [1.0, 0.9, 0.81, 0.73, 0.1].map(|length| {
        history.decide(&step(length, 0.1));
        history.0.is_crawling()
    });
    assert_eq!(crawls, [false, false, false, true, false]);
}

#[test]
fn a_failure_is_put_down_to_rounding_unless_nothing_was_rounded() {
    assert!(uphill(Engine::ResidualF64, 1.0, 2.0).has_diverged());
    assert!(!uphill(Engine::ResidualF64, 1.0, 0.5).has_diverged());
    assert!(!uphill(Engine::ResidualF32, 1.0, 2.0).has_diverged());
    let nan =
        [Engine::ResidualF32, Engine::ResidualF64].map(|engine| uphill(engine, f64::NAN, f64::NAN));
    assert_eq!(decisions(true, nan), [GO_ON, Next::Stop(Some(Reason::NotFinite))]);
}

#[test]
fn sweeps_go_further_after_a_check_that_disappoints() {
    let length_after = |error: f64| {
        let mut history = history(true);
        history.decide(&step(1e-4, error));
        history.0.inner_tolerance(f64::EPSILON, 20).length
    };
    assert!(length_after(1e-2) < length_after(1e-6) / 10.0);
}
