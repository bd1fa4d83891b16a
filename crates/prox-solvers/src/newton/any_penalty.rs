use prox_core::{BlockPenalty, SlopeBlock};

use super::interior::GeneralizedLasso;

/// A penalty, by the inner solver that it has. See [`ProximalNewton`](crate::ProximalNewton) for an example.
#[derive(Clone, Copy)]
pub enum AnyPenalty<'a> {
    /// A sum over groups, as for [`BlockCd`](crate::BlockCd).
    Blocks(&'a dyn BlockPenalty),
    /// The sorted ℓ1 norm, as for [`SlopeCd`](crate::SlopeCd).
    Slope(&'a SlopeBlock),
    /// The same, with `β ≥ 0` on its columns.
    NonNegativeSlope(&'a SlopeBlock),
    /// `λ‖Dβ‖₁`, as for [`InteriorPoint`](crate::InteriorPoint). A column of zeros in `D` is unpenalised.
    Generalized(&'a GeneralizedLasso),
}
