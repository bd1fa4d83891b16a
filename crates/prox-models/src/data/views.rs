//! The views of `X` that a solver gets.

use std::sync::Arc;

use prox_design::{Design, DesignRef, Recombination, Recombined, Repeated, Stacked, WithOnes};

pub fn owned<'x>(view: impl Design + 'x) -> DesignRef<'x> {
    DesignRef::Owned(Box::new(view))
}

/// `x` with a column for each place in a group, if groups overlap.
pub fn repeated<'x>(x: impl Into<DesignRef<'x>>, sources: Option<&'x [usize]>) -> DesignRef<'x> {
    match sources {
        Some(sources) => owned(Repeated::new(x.into(), sources)),
        None => x.into(),
    }
}

/// `x` about the `centres`, if there are any.
pub fn centred<'x>(x: &'x dyn Design, centres: Option<&[f64]>) -> DesignRef<'x> {
    centres.map_or(DesignRef::Borrowed(x), |centres| DesignRef::Owned(x.shifted(centres)))
}

pub fn with_ones(x: DesignRef<'_>, has_ones: bool) -> DesignRef<'_> {
    if has_ones { owned(WithOnes(x)) } else { x }
}

/// `x` once for each response.
pub fn stacked(x: DesignRef<'_>, n_responses: usize) -> DesignRef<'_> {
    if n_responses == 1 { x } else { owned(Stacked::new(x, n_responses)) }
}

/// How `X` is centred, and then scaled.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Standardization {
    pub centres: Option<Vec<f64>>,
    pub recombination: Option<Arc<Recombination>>,
}

impl Standardization {
    pub fn scaled<'x>(&self, centred: DesignRef<'x>) -> DesignRef<'x> {
        let Some(t) = &self.recombination else { return centred };
        owned(Recombined::new(centred, t.clone()))
    }
}
