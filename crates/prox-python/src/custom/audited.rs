use std::sync::{Arc, Mutex, Once, PoisonError};

use prox_core::testkit::TestKit;
use prox_core::{BlockPenalty, GroupNormL2, PenaltyError};
use pyo3::prelude::*;

use super::audit::{self, Audit};
use super::script::{Script, Source};

/// Every fit pays for these trials of each law, on its first, its widest and its last group.
const TRIALS: usize = 5;
const SPLIT_TERMS: &str = "a spline's line and curve are two groups under one name, so a BlockPenalty takes no Spline terms: give the basis as columns";

/// The penalty during one call from Python, which all its folds share.
pub struct Custom {
    pub script: Script,
    /// As Python counts them.
    n_groups: usize,
    audit: Mutex<Audit>,
    has_passed_kit: Once,
}

impl Custom {
    pub fn new(py: Python<'_>, source: &Source, n_groups: usize) -> Arc<Self> {
        let (script, audit) = (Script::new(py, source), Mutex::new(Audit::new(n_groups)));
        Arc::new(Self { script, n_groups, audit, has_passed_kit: Once::new() })
    }

    /// Checks that the penalty suits the groups of `base`, and the first time runs the test kit on some.
    pub fn admit(&self, base: &GroupNormL2) -> Result<(), PenaltyError> {
        let (groups, weights) = (base.groups(), base.weights());
        if groups.len() != self.n_groups {
            return Err(PenaltyError::Inexact(SPLIT_TERMS));
        }
        self.has_passed_kit.call_once(|| {
            let used = (0..groups.len()).filter(|&k| weights[k].is_normal());
            let used = used.map(|k| (k, groups.group(k).len())).filter(|it| it.1 > 0);
            let ends = [used.clone().next(), used.clone().next_back()];
            let mut tried =
                Vec::from_iter(ends.into_iter().chain([used.max_by_key(|it| it.1)]).flatten());
            tried.dedup();
            audit::run_kit(&self.script, &TestKit { trials: TRIALS, ..TestKit::default() }, &tried);
        });
        Ok(())
    }

    /// Shows the audit a call that the solver has made.
    pub fn record(&self, k: usize, x: &[f64], step: f64, result: &[f64]) {
        let mut audit = self.audit.lock().unwrap_or_else(PoisonError::into_inner);
        if audit.is_due(k, x, step, result) {
            drop(audit);
            audit::check_call(&self.script, k, x, step, result);
        }
    }

    /// Audits each group's last call, on which its certificate rests.
    pub fn check_last_calls(&self) {
        let audit = self.audit.lock().unwrap_or_else(PoisonError::into_inner);
        audit.check_last_calls(&self.script);
    }
}
