/// What a penalty declares about one of its blocks. The default claims nothing.
///
/// Solvers do not need it. The model layer uses it to scale columns, to refit and to place the default grid.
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
    /// `r`, if the block's value grows as `r‖x‖²/2`, and otherwise 0.
    pub ridge: f64,
}

impl BlockProperties {
    /// Of a block without a constraint or a ridge, such as a norm.
    pub const UNCONSTRAINED: Self = Self { constraint: Constraint::None, ridge: 0.0 };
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
