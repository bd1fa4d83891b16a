use std::sync::Once;

use prox_core::Groups;
use prox_core::testkit::TestKit;

use super::audit::{Audit, run_kit};
use super::callbacks::{Declarations, PenaltyCallbacks, Script};
use super::weighted::Weighted;
use crate::error::{Result, check_strength, check_value, require};
use crate::penalty::{Blocks, ModelPenalty, Penalty, PenaltyProperties};

/// Every fit pays for these trials of each law, on its first, its widest and its last group.
const TRIALS: usize = 5;

/// A penalty that is written in the host language, during one call of [`supervise`](super::supervise).
///
/// A wrong prox would pass its own KKT test. So it is held against the penalty's value, on random points before the
/// fit and on some of the solver's own calls. A group's weight is 1 by default.
pub struct ForeignPenalty {
    pub(super) script: Script,
    pub(super) audit: Audit,
    has_passed_kit: Once,
}

impl ForeignPenalty {
    /// The penalty with these callbacks.
    pub fn new(callbacks: impl PenaltyCallbacks + 'static, declared: Declarations) -> Result<Self> {
        check_strength("concavity", declared.concavity)?;
        check_strength("ridge", declared.properties.ridge)?;
        let script = Script::new(Box::new(callbacks), declared);
        Ok(Self { script, audit: Audit::default(), has_passed_kit: Once::new() })
    }

    /// Runs the test `kit` on groups of these `sizes`.
    pub fn test(&self, kit: &TestKit, sizes: &[usize]) -> Result<()> {
        let rule = "sizes must list at least one group, and none may be empty";
        require(!sizes.is_empty() && !sizes.contains(&0), rule)?;
        check_value(kit.trials > 0, "n_trials", kit.trials, "at least 1")?;
        check_value(
            kit.scale.is_normal() && kit.scale > 0.0,
            "scale",
            kit.scale,
            "finite and above 0",
        )?;
        Groups::from_sizes(sizes.iter().copied())?;
        run_kit(&self.script, kit, &Vec::from_iter(sizes.iter().copied().enumerate()));
        self.script.outcome()
    }
}

impl ModelPenalty for &ForeignPenalty {
    fn properties(&self) -> PenaltyProperties<'_> {
        PenaltyProperties { weighs_by_size: false, ..PenaltyProperties::CUSTOM }
    }

    fn build(&self, on: &Blocks<'_>) -> Result<Penalty<'_>> {
        let penalty = Weighted::new(&self.script, &self.audit, on);
        self.has_passed_kit.call_once(|| {
            let used = (0..on.groups.len()).filter(|&k| penalty.asks_host(k));
            let used = used.map(|k| (on.layout.parts[k].group, on.groups.group(k).len()));
            let tried =
                [used.clone().next(), used.clone().next_back(), used.max_by_key(|group| group.1)];
            let mut tried = Vec::from_iter(tried.into_iter().flatten());
            tried.dedup();
            run_kit(&self.script, &TestKit { trials: TRIALS, ..TestKit::default() }, &tried);
        });
        Ok(Penalty::Separable(Box::new(penalty)))
    }
}
