//! What surrounds any saved value: its format, its version and a checksum.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, from_value};

use crate::error::{ModelError, Result};

const VERSION: u64 = 2;
/// The optional fields of `Stored`, which version 1 lacks.
const SINCE_2: [&str; 4] = ["labels", "hazards", "encoding", "steps"];

#[derive(Serialize, Deserialize)]
struct Envelope {
    format: String,
    version: u64,
    checksum: u32,
    model: Value,
}

pub fn seal<S: Serializer>(
    format: &str,
    stored: impl Serialize,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let model = serde_json::to_value(stored).map_err(serde::ser::Error::custom)?;
    let (version, checksum) = (version_of(&model), checksum(&model));
    Envelope { format: format.into(), version, checksum, model }.serialize(serializer)
}

/// The first version that can hold `model`, so that as many releases as possible open it.
fn version_of(model: &Value) -> u64 {
    if SINCE_2.iter().any(|field| model.get(field).is_some()) { 2 } else { 1 }
}

pub fn open<T: DeserializeOwned>(format: &str, file: Value) -> Result<T> {
    if file["format"] != format {
        return Err(damaged(format!("its format is not {format:?}")));
    } else if let Some(found) = file["version"].as_u64().filter(|&found| found > VERSION) {
        return Err(ModelError::NewerFormat { found, supported: VERSION });
    }
    let Envelope { version, checksum: sum, model, .. } = from_value(file).map_err(damaged)?;
    if version != version_of(&model) || sum != checksum(&model) {
        return Err(damaged("its version or its checksum is wrong"));
    }
    from_value(model).map_err(damaged)
}

pub fn damaged(cause: impl ToString) -> ModelError {
    ModelError::Damaged(cause.to_string())
}

/// Of the values and not the text, so that it survives reformatting.
fn checksum(model: &Value) -> u32 {
    fn feed(hasher: &mut crc32fast::Hasher, value: &Value) {
        match value {
            Value::Null => hasher.update(b"n"),
            Value::Bool(flag) => hasher.update(if *flag { b"t" } else { b"f" }),
            Value::Number(number) => hasher.update(&number.as_f64().unwrap_or(0.0).to_le_bytes()),
            Value::String(text) => hasher.update(text.as_bytes()),
            Value::Array(items) => items.iter().for_each(|item| feed(hasher, item)),
            Value::Object(fields) => {
                for (key, field) in std::collections::BTreeMap::from_iter(fields) {
                    hasher.update(key.as_bytes());
                    feed(hasher, field);
                }
            }
        }
        hasher.update(b";");
    }
    let mut hasher = crc32fast::Hasher::new();
    feed(&mut hasher, model);
    hasher.finalize()
}
