//! What surrounds any saved value: its format, its version and a checksum.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, from_value};

use crate::error::{ModelError, Result};

const VERSION: u64 = 3;
/// The optional fields of `Stored` that came with version 2.
const SINCE_2: [&str; 4] = ["/labels", "/hazards", "/encoding", "/steps"];
/// Those that came with version 3, and the new fields of a frame's variables.
const SINCE_3: [&str; 3] = ["/genotypes", "/has_listed_groups", "/labels/responses"];
const SINCE_3_IN_VARIABLES: [&str; 2] =
    ["/coding/factor/level_type", "/coding/number/curve/limits"];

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
    let mut model = serde_json::to_value(stored).map_err(serde::ser::Error::custom)?;
    drop_empty_fields(&mut model);
    let (version, checksum) = (version_of(&model), checksum(&model));
    Envelope { format: format.into(), version, checksum, model }.serialize(serializer)
}

/// An encoding cannot skip them itself, since it also travels to shards in formats that do not name their fields.
fn drop_empty_fields(model: &mut Value) {
    let Some(Value::Array(variables)) = model.pointer_mut("/encoding/variables") else { return };
    for (parent, field) in SINCE_3_IN_VARIABLES.iter().filter_map(|path| path.rsplit_once('/')) {
        for fields in variables
            .iter_mut()
            .filter_map(|variable| variable.pointer_mut(parent)?.as_object_mut())
        {
            fields.retain(|name, value| name != field || !value.is_null());
        }
    }
}

/// The first version that can hold `model`, so that as many releases as possible open it.
fn version_of(model: &Value) -> u64 {
    let has_any = |fields: &[&str]| fields.iter().any(|field| model.pointer(field).is_some());
    let is_new =
        |variable: &Value| SINCE_3_IN_VARIABLES.iter().any(|path| variable.pointer(path).is_some());
    let variables = model["encoding"]["variables"].as_array();
    if has_any(&SINCE_3) || variables.is_some_and(|all| all.iter().any(is_new)) {
        3
    } else if has_any(&SINCE_2) {
        2
    } else {
        1
    }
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
