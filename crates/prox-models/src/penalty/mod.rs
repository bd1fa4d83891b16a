//! A model's penalty. It is chosen before the groups are known, and built anew for each set of training rows.

mod builtin;
pub mod custom;
pub mod nonseparable;
mod slope;

use prox_core::{BlockPenalty, GroupNormL2, Groups, NonNegative, at_strength};

use self::nonseparable::NonSeparable;
use crate::error::Result;
use crate::terms::layout::Layout;

/// The one way in which the model layer knows a penalty, whether built in or a user's.
///
/// What it declares of each group, such as a constraint, is in the [properties](BlockPenalty::properties) of what
/// it builds.
pub trait ModelPenalty: Send + Sync {
    fn properties(&self) -> PenaltyProperties<'_>;

    /// The penalty at the strength 1.
    fn build(&self, on: &Blocks<'_>) -> Result<Penalty<'_>>;

    /// Checks its parameters against the columns of all rows. A fold of a frame may have other columns.
    fn check(&self, _on: &Blocks<'_>) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub struct PenaltyProperties<'p> {
    pub structure: Structure,
    /// Whether a group's weight is by default the root of its size, and not 1.
    pub weighs_by_size: bool,
    /// Whether it is known to be convex, and proportional to its strength.
    pub is_proportional: bool,
    /// Its groups of coefficients, if it brings its own.
    pub own_groups: Option<&'p Groups>,
}

impl PenaltyProperties<'_> {
    /// Those of a penalty that says nothing of itself.
    pub const CUSTOM: Self = Self {
        structure: Structure::Separable,
        weighs_by_size: true,
        is_proportional: false,
        own_groups: None,
    };
}

#[derive(Clone, Copy, PartialEq)]
pub enum Structure {
    /// A sum over the groups, each times its weight.
    Separable,
    /// A function of all sorted magnitudes. Under this and the next, a weight scales its group's coefficients.
    Sorted,
    /// A function of differences between coefficients, which mean something only in the caller's units.
    Differences,
}

/// What a penalty is built on.
pub struct Blocks<'b> {
    pub layout: &'b Layout,
    /// The layout's penalised parts, as groups of the coefficients of all responses.
    pub groups: &'b Groups,
    pub weights: &'b [f64],
    pub n_responses: usize,
    /// The caller's number of columns or variables.
    pub n_variables: usize,
}

impl Blocks<'_> {
    pub fn group_lasso(&self) -> Result<GroupNormL2> {
        Ok(GroupNormL2::new(1.0, self.groups.clone())?.with_weights(self.weights)?)
    }

    /// The coefficients of the columns at some `places`.
    fn coefficients(&self, places: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let count = self.n_responses;
        places.into_iter().flat_map(|j| j * count..(j + 1) * count).collect()
    }
}

/// A penalty that has been built.
pub enum Penalty<'p> {
    Separable(Box<dyn BlockPenalty + 'p>),
    /// One that is separable and the caller's own.
    Borrowed(&'p dyn BlockPenalty),
    NonSeparable(NonSeparable),
}

/// Whether the data decide if a group is in the model.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Unpenalised,
    Selectable,
    LeftOut,
}

impl Penalty<'_> {
    /// Its groups are the problem's only if it is separable.
    pub fn as_block(&self) -> &dyn BlockPenalty {
        match self {
            Self::Separable(penalty) => penalty.as_ref(),
            Self::Borrowed(penalty) => *penalty,
            Self::NonSeparable(penalty) => penalty.as_block(),
        }
    }

    pub fn separable(&self) -> Option<&dyn BlockPenalty> {
        self.nonseparable().is_none().then(|| self.as_block())
    }

    pub fn nonseparable(&self) -> Option<&NonSeparable> {
        if let Self::NonSeparable(penalty) = self { Some(penalty) } else { None }
    }

    pub fn non_negative(self) -> Self {
        match self {
            Self::Separable(penalty) => Self::Separable(Box::new(NonNegative::from(penalty))),
            Self::NonSeparable(penalty) => Self::NonSeparable(penalty.non_negative()),
            Self::Borrowed(_) => self,
        }
    }

    /// That of each group, for the `weights` that it was built with.
    pub fn roles(&self, weights: &[f64]) -> Vec<Role> {
        let unit = self.separable().map(|penalty| at_strength(penalty, 1.0));
        let role = |(k, &weight): (usize, &f64)| {
            let slope = unit.as_ref().and_then(|unit| unit.radial_slope(k, 0.0));
            if weight == f64::INFINITY || slope.is_some_and(|slope| slope.first == f64::INFINITY) {
                Role::LeftOut
            } else if unit.as_ref().map_or(weight == 0.0, |unit| unit.is_constraint(k)) {
                Role::Unpenalised
            } else {
                Role::Selectable
            }
        };
        weights.iter().enumerate().map(role).collect()
    }
}
