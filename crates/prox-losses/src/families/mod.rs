//! The built-in families.

mod elementary;
mod rowwise;

use std::sync::Arc;

use crate::builtin::Builtin;
use crate::error::{LossError, Result, require};

/// Declares and exports each family, and lists it in [`Builtin::ALL`].
macro_rules! families {
    ($($name:literal, $module:ident::$family:ident, $build:expr;)*) => {
        $(mod $module; pub use $module::$family;)*

        impl Builtin {
            /// Every built-in family.
            pub const ALL: &[Self] = &[$(Self {
                name: $name,
                build: |parameters| {
                    let build: fn(&[f64]) -> Result<$family, _> = $build;
                    build(parameters).map(|family| Arc::new(family) as _)
                },
            }),*];
        }
    };
}

// The one table: the name that users give, the type, and how to make it from its parameters.
families! {
    "gaussian", gaussian::Gaussian, |_| Ok(Gaussian);
    "binomial", logistic::Logistic, |_| Ok(Logistic);
    "poisson", poisson::Poisson, |_| Ok(Poisson);
    "huber", huber::Huber, |given| or_default(given, Huber::new);
    "multinomial", multinomial::Multinomial, |given| Multinomial::new(given.first().map_or(2, |&count| count as _));
    "cox", cox::Cox, |_| Ok(Cox::default());
    "gamma", gamma::Gamma, |_| Ok(Gamma);
    "tweedie", tweedie::Tweedie, |given| or_default(given, Tweedie::new);
    "negative_binomial", negative_binomial::NegativeBinomial, |given| or_default(given, NegativeBinomial::new);
    "sqrt", sqrt::Sqrt, |_| Ok(Sqrt);
    "quantile", quantile::Quantile, |given| or_default(given, Quantile::new);
}

/// A family of one parameter, which may be missing.
fn or_default<F: Default>(given: &[f64], new: fn(f64) -> Result<F>) -> Result<F> {
    given.first().copied().map_or_else(|| Ok(F::default()), new)
}

fn check_parameter(holds: bool, name: &str, value: f64, allowed: &str) -> Result<()> {
    require!(holds, "{name} is {value}, but must be {allowed}");
    Ok(())
}

fn check_positive(name: &str, value: f64) -> Result<()> {
    check_parameter(value > 0.0 && value.is_finite(), name, value, "finite and above 0")
}

impl Builtin {
    /// The family that users call `name`.
    pub fn named(name: &str) -> Result<&'static Self> {
        Self::ALL.iter().find(|builtin| builtin.name == name).ok_or_else(|| {
            let names = Vec::from_iter(Self::ALL.iter().map(|builtin| builtin.name));
            LossError::Invalid(format!("family is {name:?}, but must be one of {names:?}"))
        })
    }

    /// The family that a saved model records under this [name](prox_core::Family::name).
    pub fn saved_as(name: &str) -> Option<&'static Self> {
        let has_name = |builtin: &&Self| builtin.build(&[]).is_ok_and(|made| made.name() == name);
        Self::ALL.iter().find(has_name)
    }
}
