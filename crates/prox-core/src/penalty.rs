use crate::block_penalty::{BlockPenalty, prox_residual};
use crate::{BlockProperties, forward};

/// A penalty `g` on the whole vector, known by its value and its proximal operator
///
/// ```text
/// prox(x, t) = argmin_z  g(z) + ‖z − x‖² / (2t)
/// ```
///
/// Those two are enough for FISTA. The provided methods are optional knowledge, which a penalty
/// declines by returning `None`. For a sum over groups, implement [`BlockPenalty`] instead.
///
/// Methods may panic on slices whose length is not [`n_features`](Self::n_features).
///
/// ```
/// use prox_core::Penalty;
///
/// /// The constraint x ≥ 0.
/// struct NonNegative;
///
/// impl Penalty for NonNegative {
///     fn value(&self, x: &[f64]) -> f64 {
///         if x.iter().all(|&x| x >= 0.0) { 0.0 } else { f64::INFINITY }
///     }
///     fn prox(&self, x: &mut [f64], _step: f64) {
///         x.iter_mut().for_each(|x| *x = x.max(0.0));
///     }
/// }
///
/// // At the bound, a gradient that pushes outwards is optimal.
/// assert_eq!(NonNegative.kkt_violation(&[2.0, 0.0], &[0.0, 1.0]), 0.0);
/// ```
pub trait Penalty: Send + Sync {
    /// `g(x)`, which is `∞` where `x` breaks a constraint.
    fn value(&self, x: &[f64]) -> f64;

    /// Replaces `x` with `prox(x, step)`, for `step ≥ 0`. At 0 that is the nearest point that keeps any constraint.
    fn prox(&self, x: &mut [f64], step: f64);

    /// If it is a sum over single entries: takes the prox with a step for each, and returns true. Otherwise it returns
    /// false, and `x` is of no use. It lets a solver for sums change the units of each entry.
    fn prox_by_entry(&self, _x: &mut [f64], _steps: &[f64]) -> bool {
        false
    }

    /// The length of the vectors that it takes, or `None` for any length.
    fn n_features(&self) -> Option<usize> {
        None
    }

    /// The convex conjugate `g*(v) = sup_x ⟨v, x⟩ − g(x)`, which may be `∞`.
    /// It lets a sum of terms stop on a duality gap, and with [`dual_scale`](Self::dual_scale) FISTA too.
    fn conjugate(&self, _v: &[f64]) -> Option<f64> {
        None
    }

    /// The largest `s ≥ 0` with `g*(s·v) < ∞`, which may be `∞`.
    fn dual_scale(&self, _v: &[f64]) -> Option<f64> {
        None
    }

    /// The Euclidean distance from `−gradient` to the subdifferential `∂g(x)`.
    fn subdifferential_distance(&self, _gradient: &[f64], _x: &[f64]) -> Option<f64> {
        None
    }

    /// This penalty at strength `lambda`, for paths. Otherwise a path uses `lambda · g`.
    fn with_strength(&self, _lambda: f64) -> Option<Box<dyn Penalty + '_>> {
        None
    }

    /// As [`BlockPenalty::concavity`].
    fn concavity(&self) -> f64 {
        self.as_blocks().map_or(0.0, BlockPenalty::concavity)
    }

    /// What it declares about itself. A sum over groups declares that [by block](BlockPenalty::properties).
    fn whole_properties(&self) -> BlockProperties {
        BlockProperties::default()
    }

    /// The same function as a sum over groups, if it is one.
    fn as_blocks(&self) -> Option<&dyn BlockPenalty> {
        None
    }

    /// How far `x` is from minimising `f + g`, given `gradient = ∇f(x)`; zero at a minimiser.
    ///
    /// This is the [distance to the subdifferential](Self::subdifferential_distance) where the
    /// penalty knows it, and otherwise `‖x − prox(x − gradient, 1)‖`.
    fn kkt_violation(&self, gradient: &[f64], x: &[f64]) -> f64 {
        kkt_violation(self, gradient, x)
    }
}

pub(crate) fn kkt_violation(penalty: &(impl Penalty + ?Sized), gradient: &[f64], x: &[f64]) -> f64 {
    let exact = penalty.subdifferential_distance(gradient, x);
    exact.unwrap_or_else(|| prox_residual(gradient, x, |z| penalty.prox(z, 1.0)))
}

/// A reference or a box is the penalty that it points to, so that combinators can take either.
macro_rules! impl_for_pointer {
    ($pointer:ty) => {
        #[deny(clippy::missing_trait_methods)]
        impl<P: Penalty + ?Sized> Penalty for $pointer {
            forward! { self => **self;
                fn value(&Self, x: &[f64]) -> f64;
                fn prox(&Self, x: &mut [f64], step: f64);
                fn prox_by_entry(&Self, x: &mut [f64], steps: &[f64]) -> bool;
                fn n_features(&Self) -> Option<usize>;
                fn conjugate(&Self, v: &[f64]) -> Option<f64>;
                fn dual_scale(&Self, v: &[f64]) -> Option<f64>;
                fn subdifferential_distance(&Self, gradient: &[f64], x: &[f64]) -> Option<f64>;
                fn with_strength(&Self, lambda: f64) -> Option<Box<dyn Penalty + '_>>;
                fn concavity(&Self) -> f64;
                fn whole_properties(&Self) -> BlockProperties;
                fn as_blocks(&Self) -> Option<&dyn BlockPenalty>;
                fn kkt_violation(&Self, gradient: &[f64], x: &[f64]) -> f64;
            }
        }
    };
}
impl_for_pointer!(&P);
impl_for_pointer!(Box<P>);

/// Implements `with_strength` and `whole_properties` for a penalty that is proportional to its field `lambda`.
macro_rules! proportional_to_lambda {
    ($self:ident => $properties:expr) => {
        fn with_strength(&self, lambda: f64) -> Option<Box<dyn $crate::Penalty + '_>> {
            let mut other = self.clone();
            other.lambda = lambda;
            Some(Box::new(other))
        }

        fn whole_properties(&$self) -> $crate::BlockProperties {
            $properties
        }
    };
}
pub(crate) use proportional_to_lambda;

/// [`decline`](crate::decline) by name, for a [`Penalty`] that is made from another. No such penalty has
/// blocks or a KKT test of its own.
macro_rules! combinator_without {
    ($($method:ident),+) => {
        $($crate::penalty::combinator_without!(@$method);)+
        $crate::decline! { fn as_blocks(&Self) -> Option<&dyn $crate::BlockPenalty>; }

        fn kkt_violation(&self, gradient: &[f64], x: &[f64]) -> f64 {
            $crate::penalty::kkt_violation(self, gradient, x)
        }
    };
    (@prox_by_entry) => {
        $crate::decline! { fn prox_by_entry(&Self, &mut [f64], &[f64]) -> bool; }
    };
    (@dual_scale) => {
        $crate::decline! { fn dual_scale(&Self, &[f64]) -> Option<f64>; }
    };
    (@subdifferential_distance) => {
        $crate::decline! { fn subdifferential_distance(&Self, &[f64], &[f64]) -> Option<f64>; }
    };
    (@with_strength) => {
        $crate::decline! { fn with_strength(&Self, f64) -> Option<Box<dyn $crate::Penalty + '_>>; }
    };
    (@concavity) => {
        $crate::decline! { fn concavity(&Self) -> f64; }
    };
}
pub(crate) use combinator_without;
