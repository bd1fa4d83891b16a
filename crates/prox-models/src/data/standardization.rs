use std::sync::Arc;

use prox_design::{Design, DesignRef, Recombination, Recombined};

/// The view of `X` that a solver gets: centred, and then standardised.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Standardization {
    pub centres: Option<Vec<f64>>,
    pub recombination: Option<Arc<Recombination>>,
}

impl Standardization {
    pub fn view<'x>(&self, x: &'x dyn Design) -> DesignRef<'x> {
        let centred = self.centres.as_ref().map(|centres| DesignRef::Owned(x.shifted(centres)));
        self.scaled(centred.unwrap_or(DesignRef::Borrowed(x)))
    }

    pub fn scaled<'x>(&self, centred: DesignRef<'x>) -> DesignRef<'x> {
        match &self.recombination {
            Some(t) => DesignRef::Owned(Box::new(Recombined::new(centred, t.clone()))),
            None => centred,
        }
    }
}
