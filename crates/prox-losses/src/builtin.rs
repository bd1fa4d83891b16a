use std::sync::Arc;

use prox_core::{Facts, Family};

use crate::error::Result;

type Built = Result<Arc<dyn Family>>;

/// An entry in the table of [`families`](crate::families), for programs that know one by its name.
///
/// ```
/// let huber = prox_losses::Builtin::named("huber")?;
/// assert!(huber.facts().is_robust);
/// assert_eq!(huber.build(&[2.0])?.parameters(), [2.0]);
/// # Ok::<(), prox_losses::LossError>(())
/// ```
#[derive(Debug)]
pub struct Builtin {
    /// What users call it.
    pub name: &'static str,
    pub(crate) build: fn(&[f64]) -> Built,
}

impl Builtin {
    /// The family with these [parameters](Family::parameters). Missing ones take their defaults, and
    /// further ones are ignored. Cox's has no rows: it can predict, but not fit.
    pub fn build(&self, parameters: &[f64]) -> Built {
        (self.build)(parameters)
    }

    /// What the family states about itself.
    pub fn facts(&self) -> Facts {
        self.build(&[]).map(|family| family.facts()).unwrap_or_default()
    }
}
