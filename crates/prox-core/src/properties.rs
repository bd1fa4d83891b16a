/// What a penalty declares about one of its blocks, or about the whole vector. The default claims nothing.
///
/// Solvers do not need it. The model layer uses it to scale columns, to refit and to place the default grid.
/// Combinators use it to tell whether their rule is exact, and test an undeclared symmetry at trial points.
/// [`is_radial`](crate::is_radial) tells whether a block is a function of its norm.
///
/// ```
/// use prox_core::{BlockPenalty, Constraint, ElasticNet, NonNegative};
///
/// let declared = NonNegative::new(ElasticNet::new(2.0, 0.25, 1)?).properties(0);
/// assert_eq!((declared.constraint, declared.ridge), (Constraint::Signs, 1.5));
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BlockProperties {
    /// Where the block's value is finite, unless an infinite weight holds it at zero.
    pub constraint: Constraint,
    /// `r`, if the block's value has a term `r‖x‖²/2`, and otherwise 0.
    pub ridge: f64,
    /// Whether the value stays the same when any entries change sign.
    pub ignores_signs: Option<bool>,
    /// Whether the value stays the same when the entries are permuted.
    pub ignores_order: Option<bool>,
}

impl BlockProperties {
    /// Of a block without a constraint or a ridge.
    pub const UNCONSTRAINED: Self =
        Self { constraint: Constraint::None, ridge: 0.0, ignores_signs: None, ignores_order: None };
    /// Of such a block that depends only on the magnitudes of its entries, as a weighted norm does.
    pub const ABSOLUTE: Self = Self { ignores_signs: Some(true), ..Self::UNCONSTRAINED };
    /// Of such a block that also ignores the order of its entries, as the ℓp norms do.
    pub const SYMMETRIC: Self = Self { ignores_order: Some(true), ..Self::ABSOLUTE };

    /// Of a block that is confined to a set, and claims nothing else.
    pub const fn confined(constraint: Constraint) -> Self {
        Self { constraint, ..Self::UNCONSTRAINED }
    }

    /// What is still known after a change of variables, such as a shift or a rotation.
    pub(crate) fn in_other_coordinates(self) -> Self {
        match self.constraint {
            Constraint::Signs => Self::confined(Constraint::Bounds),
            other => Self::confined(other),
        }
    }

    /// Of a box with these lower and upper bounds.
    pub(crate) fn of_box(mut ranges: impl Iterator<Item = (f64, f64)> + Clone) -> Self {
        let ends = ranges.clone().flat_map(<[f64; 2]>::from).filter(|end| end.is_finite());
        let constraint = match ends.map(f64::abs).reduce(f64::max) {
            None => Constraint::None,
            Some(0.0) => Constraint::Signs,
            Some(_) => Constraint::Bounds,
        };
        let ignores_signs = Some(ranges.all(|(lower, upper)| lower == -upper));
        Self { ignores_signs, ..Self::confined(constraint) }
    }
}

/// The kind of set to which a penalty confines a block. See [`BlockProperties`] for an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Constraint {
    /// The penalty has not said.
    #[default]
    Undeclared,
    /// Every point is allowed.
    None,
    /// Some entries are held to a sign, which means the same in any units.
    Signs,
    /// Any other set, such as a box or an order. Its meaning depends on the entries' units.
    Bounds,
}
