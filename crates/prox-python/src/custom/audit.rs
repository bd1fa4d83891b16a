//! A wrong prox passes its own KKT test. So it is held against the penalty's value: on random points before a
//! fit, and on some of the solver's own calls.

use prox_core::testkit::{BrokenLaw, TestKit, agree};
use prox_core::vector::{is_zero, norm};
use prox_core::{BatchPenalty, BlockPenalty, Groups};
use pyo3::exceptions::PyValueError;

use super::script::Script;

/// The calls between two that are sampled grow by one part in this many.
const THINNING: usize = 8;
/// The kit's slack is a share of the value. But one such as `log(1 + x)` keeps a rounding error of 1e-16 however
/// small the solver's point is, so the kit sees this much more.
const PEDESTAL: f64 = 1e-5;

/// Chooses the calls to check: each group's first that is not zero, a thinning sample, and each group's last.
pub struct Audit {
    groups: Vec<Record>,
    n_calls: usize,
    next_sample: usize,
}

#[derive(Clone, Default)]
struct Record {
    has_moved: bool,
    x: Vec<f64>,
    step: f64,
    result: Vec<f64>,
}

impl Audit {
    pub fn new(n_groups: usize) -> Self {
        Self { groups: vec![Record::default(); n_groups], n_calls: 0, next_sample: 0 }
    }

    /// Notes a call, and says whether to check it now.
    pub fn is_due(&mut self, k: usize, x: &[f64], step: f64, result: &[f64]) -> bool {
        // Otherwise the prox's objective is not finite, or tells nothing.
        if !(norm(x).powi(2) / step).is_normal() {
            return false;
        }
        let last = &mut self.groups[k];
        x.clone_into(&mut last.x);
        result.clone_into(&mut last.result);
        (last.step, self.n_calls) = (step, self.n_calls + 1);
        if self.n_calls > self.next_sample {
            self.next_sample = self.n_calls + self.n_calls / THINNING;
            return true;
        }
        !is_zero(result) && !std::mem::replace(&mut last.has_moved, true)
    }

    pub fn check_last_calls(&self, script: &Script) {
        for (k, last) in self.groups.iter().enumerate().filter(|it| !it.1.x.is_empty()) {
            check_call(script, k, &last.x, last.step, &last.result);
        }
    }
}

/// One group of a script, as the kit's group 0.
struct Alone<'s> {
    script: &'s Script,
    k: usize,
    groups: Groups,
}

impl<'s> Alone<'s> {
    fn new(script: &'s Script, k: usize, size: usize) -> Self {
        Self { script, k, groups: Groups::from_sizes([size]).expect("a group has this size") }
    }

    fn report(&self, verdict: Result<(), BrokenLaw>) {
        if let Err(broken) = verdict {
            let broken = BrokenLaw { group: Some(self.k), ..broken };
            self.script.fail(PyValueError::new_err(format!("the penalty is wrong: {broken}")));
        }
    }
}

impl BlockPenalty for Alone<'_> {
    fn groups(&self) -> &Groups {
        &self.groups
    }

    fn block_value(&self, _: usize, x: &[f64]) -> f64 {
        self.script.value(self.k, x) + PEDESTAL
    }

    fn block_prox(&self, _: usize, x: &mut [f64], step: f64) {
        self.script.prox(self.k, &Vec::from(&*x), step, x);
    }

    fn batches(&self) -> Option<&dyn BatchPenalty> {
        self.script.is_batched.then_some(self)
    }

    fn concavity(&self) -> f64 {
        self.script.concavity
    }
}

impl BatchPenalty for Alone<'_> {
    fn batch_values(&self, groups: &[usize], x: &[f64], out: &mut [f64]) {
        self.script.values(&vec![self.k; groups.len()], x, out);
        out.iter_mut().for_each(|value| *value += PEDESTAL);
    }

    fn batch_prox(&self, groups: &[usize], x: &mut [f64], steps: &[f64]) {
        self.script.proxes(&vec![self.k; groups.len()], &Vec::from(&*x), steps, x);
    }
}

/// On each of these groups, given by index and size.
pub fn run_kit(script: &Script, kit: &TestKit, groups: &[(usize, usize)]) {
    for &(k, size) in groups.iter().take_while(|_| !script.has_failed()) {
        let alone = Alone::new(script, k, size);
        alone.report(kit.check_blocks(&alone));
    }
}

pub fn check_call(script: &Script, k: usize, x: &[f64], step: f64, result: &[f64]) {
    let alone = Alone::new(script, k, x.len());
    if script.is_batched {
        let (mut own, mut batched) = (x.to_vec(), [0.0]);
        alone.block_prox(0, &mut own, step);
        alone.batch_values(&[0], &own, &mut batched);
        let value = alone.block_value(0, &own);
        let verdict = agree(result, &own, norm(x) + norm(&own)).and_then(|()| {
            if batched == [value] { Ok(()) } else { agree(&batched, &[value], value.abs()) }
        });
        alone.report(verdict.map_err(|it| BrokenLaw {
            law: "batch against block",
            group: None,
            detail: format!("for prox({x:?}, {step}) or its value, a batch {it}"),
        }));
    }
    alone.report(TestKit::default().check_prox_at(&alone, 0, x, step));
}
