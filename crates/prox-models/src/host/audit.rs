//! Holds a foreign penalty's prox against its value.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use prox_core::testkit::{BrokenLaw, TestKit, agree};
use prox_core::vector::{is_zero, norm};
use prox_core::{BatchPenalty, BlockPenalty, BlockProperties, Groups};

use super::callbacks::Script;
use crate::error::ModelError;

/// The calls between two that are sampled grow by one part in this many.
const THINNING: usize = 8;
/// The kit's slack is a fraction of the value. But one such as `log(1 + x)` keeps a rounding error of 1e-16 however
/// small the solver's point is, so the kit sees this much more.
const VALUE_OFFSET: f64 = 1e-5;

/// Chooses the calls to check: each group's first that is not zero, a thinning sample, and each group's last.
#[derive(Default)]
pub struct Audit(Mutex<Calls>);

#[derive(Default)]
struct Calls {
    /// By the group and the block's size, since a frame's group may have a second block for its curves.
    last: BTreeMap<(usize, usize), Record>,
    count: usize,
    next_sample: usize,
}

#[derive(Default)]
struct Record {
    has_moved: bool,
    x: Vec<f64>,
    step: f64,
    result: Vec<f64>,
}

impl Audit {
    /// Notes a call that the solver has made, and checks it if it is due.
    pub fn record(&self, script: &Script, k: usize, x: &[f64], step: f64, result: &[f64]) {
        let is_due =
            self.0.lock().unwrap_or_else(PoisonError::into_inner).is_due(k, x, step, result);
        if is_due {
            check_call(script, k, x, step, result);
        }
    }

    /// A certificate rests on each group's last call.
    pub fn check_last_calls(&self, script: &Script) {
        for (&(k, _), last) in &self.0.lock().unwrap_or_else(PoisonError::into_inner).last {
            check_call(script, k, &last.x, last.step, &last.result);
        }
    }
}

impl Calls {
    fn is_due(&mut self, k: usize, x: &[f64], step: f64, result: &[f64]) -> bool {
        // Otherwise the prox's objective is not finite, or tells nothing.
        if !(norm(x).powi(2) / step).is_normal() {
            return false;
        }
        let last = self.last.entry((k, x.len())).or_default();
        x.clone_into(&mut last.x);
        result.clone_into(&mut last.result);
        (last.step, self.count) = (step, self.count + 1);
        if self.count > self.next_sample {
            self.next_sample = self.count + self.count / THINNING;
            return true;
        }
        !is_zero(result) && !std::mem::replace(&mut last.has_moved, true)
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
            self.script.fail(ModelError::WrongPenalty(broken.to_string()));
        }
    }
}

impl BlockPenalty for Alone<'_> {
    fn groups(&self) -> &Groups {
        &self.groups
    }

    fn block_value(&self, _: usize, x: &[f64]) -> f64 {
        self.script.value(self.k, x) + VALUE_OFFSET
    }

    fn block_prox(&self, _: usize, x: &mut [f64], step: f64) {
        self.script.prox(self.k, &Vec::from(&*x), step, x);
    }

    fn batches(&self) -> Option<&dyn BatchPenalty> {
        self.script.declared.is_batched.then_some(self)
    }

    fn properties(&self, _: usize) -> BlockProperties {
        self.script.declared.properties
    }

    fn concavity(&self) -> f64 {
        self.script.declared.concavity
    }
}

impl BatchPenalty for Alone<'_> {
    fn batch_values(&self, groups: &[usize], x: &[f64], out: &mut [f64]) {
        self.script.values(&vec![self.k; groups.len()], x, out);
        out.iter_mut().for_each(|value| *value += VALUE_OFFSET);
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

fn check_call(script: &Script, k: usize, x: &[f64], step: f64, result: &[f64]) {
    let alone = Alone::new(script, k, x.len());
    if script.declared.is_batched {
        let (mut own, mut batched) = (x.to_vec(), [0.0]);
        alone.block_prox(0, &mut own, step);
        alone.batch_values(&[0], &own, &mut batched);
        let value = alone.block_value(0, &own);
        let verdict = agree(result, &own, norm(x) + norm(&own)).and_then(|()| {
            if batched == [value] { Ok(()) } else { agree(&batched, &[value], value.abs()) }
        });
        alone.report(verdict.map_err(|difference| BrokenLaw {
            law: "batch against block",
            group: None,
            detail: format!("for prox({x:?}, {step}) or its value, a batch {difference}"),
        }));
    }
    alone.report(TestKit::default().check_prox_at(&alone, 0, x, step));
}
