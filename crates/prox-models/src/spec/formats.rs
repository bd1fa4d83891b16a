//! The serde forms of those settings that cannot be derived.

use std::collections::BTreeMap;

use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer};

/// Refuses unknown names, which serde itself cannot do beside flattened fields.
pub fn nothing_else<'de, D: Deserializer<'de>>(rest: D) -> Result<(), D::Error> {
    match BTreeMap::<String, IgnoredAny>::deserialize(rest)?.keys().next() {
        Some(name) => Err(D::Error::custom(format!("there is no setting {name:?}"))),
        None => Ok(()),
    }
}

/// Weights in which null is infinite, since JSON has no other way to write that.
pub fn weights<'de, D: Deserializer<'de>>(given: D) -> Result<Option<Vec<f64>>, D::Error> {
    let weights = Option::<Vec<Option<f64>>>::deserialize(given)?;
    Ok(weights.map(|all| all.iter().map(|weight| weight.unwrap_or(f64::INFINITY)).collect()))
}

/// A sparse matrix as its number of rows, its number of columns, and each entry's row, column and value.
pub mod sparse {
    use prox_core::{LinearOperator, SparseOperator};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(matrix: &SparseOperator, out: S) -> Result<S::Ok, S::Error> {
        (matrix.n_outputs(), matrix.n_inputs(), Vec::from_iter(matrix.triplets())).serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(given: D) -> Result<SparseOperator, D::Error> {
        let (n_rows, n_cols, entries): (_, _, Vec<_>) = Deserialize::deserialize(given)?;
        SparseOperator::new(n_rows, n_cols, entries).map_err(serde::de::Error::custom)
    }
}
