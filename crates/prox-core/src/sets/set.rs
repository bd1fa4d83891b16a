use crate::thresholding::{DUAL_SLACK, PRIMAL_SLACK, indicator};
use crate::vector::{distance, norm};

/// A closed set, known by its projection. `impl_penalty_for_set` makes it a constraint.
pub trait Set {
    const IS_CONVEX: bool = true;
    /// Then its support function is finite.
    const IS_BOUNDED: bool = false;
    const IS_ENTRYWISE: bool = false;
    /// Whether it ignores the signs and the order of the entries.
    const IS_SYMMETRIC: bool = false;

    fn project(&self, x: &mut [f64]);

    fn dimension(&self) -> Option<usize> {
        None
    }

    /// `sup ⟨v, x⟩` over a convex set. The default is that of a cone.
    fn support(&self, v: &[f64]) -> f64 {
        let mut inside = v.to_vec();
        self.project(&mut inside);
        indicator(norm(&inside) <= DUAL_SLACK * norm(v))
    }

    fn contains(&self, x: &[f64]) -> bool {
        let mut nearest = x.to_vec();
        self.project(&mut nearest);
        distance(x, &nearest) <= PRIMAL_SLACK * norm(x)
    }
}

macro_rules! impl_penalty_for_set {
    ($name:ty) => {
        impl $crate::Penalty for $name {
            fn value(&self, x: &[f64]) -> f64 {
                $crate::thresholding::indicator(self.contains(x))
            }
            fn prox(&self, x: &mut [f64], _: f64) {
                self.project(x);
            }
            fn prox_by_entry(&self, x: &mut [f64], _: &[f64]) -> bool {
                self.project(x);
                Self::IS_ENTRYWISE
            }
            fn n_features(&self) -> Option<usize> {
                self.dimension()
            }
            fn conjugate(&self, v: &[f64]) -> Option<f64> {
                Self::IS_CONVEX.then(|| self.support(v))
            }
            fn dual_scale(&self, _: &[f64]) -> Option<f64> {
                Self::IS_BOUNDED.then_some(f64::INFINITY)
            }
            fn concavity(&self) -> f64 {
                $crate::thresholding::indicator(Self::IS_CONVEX)
            }
            fn whole_properties(&self) -> $crate::BlockProperties {
                use $crate::{BlockProperties as Known, Constraint::Bounds};
                let known = if Self::IS_SYMMETRIC { Known::SYMMETRIC } else { Known::default() };
                Known { constraint: Bounds, ..known }
            }
        }
    };
}
pub(crate) use impl_penalty_for_set;
