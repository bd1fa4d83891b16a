//! Macros for wrappers.
//!
//! Each wrapper of a trait in this workspace carries `#[deny(clippy::missing_trait_methods)]`. It must then
//! implement, forward or decline every optional method, so it cannot drop one silently.

/// Implements trait methods by calling the same methods on another value.
///
/// ```
/// use prox_core::{NormL2, Penalty};
///
/// struct Wrapper(NormL2);
///
/// impl Penalty for Wrapper {
///     prox_core::forward! { self => self.0;
///         fn value(&Self, x: &[f64]) -> f64;
///         fn prox(&Self, x: &mut [f64], step: f64);
///     }
/// }
///
/// assert_eq!(Wrapper(NormL2::new(2.0)?).value(&[3.0, 4.0]), 10.0);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[macro_export]
macro_rules! forward {
    ($self:ident => $target:expr;
     $(fn $method:ident($receiver:ty $(, $name:ident: $kind:ty)*) $(-> $result:ty)?;)+) => {$(
        fn $method($self: $receiver $(, $name: $kind)*) $(-> $result)? {
            $target.$method($($name),*)
        }
    )+};
}

/// Implements optional methods that a wrapper cannot offer. Each returns `None`, `false`, 0 or an empty list.
#[doc(hidden)]
#[macro_export]
macro_rules! decline {
    ($(fn $method:ident(&Self $(, $kind:ty)*) -> $result:ty;)+) => {$(
        fn $method(&self $(, _: $kind)*) -> $result {
            Default::default()
        }
    )+};
}
