//! Which of a fit's levels the levels of new rows are.

use std::collections::HashMap;

use crate::error::{ModelError, Result};
use crate::model::encoding::LevelType;

/// The levels of a factor in a fit, where `None` is a missing value.
pub struct KnownLevels<'k> {
    pub name: &'k str,
    pub levels: &'k [Option<String>],
    pub level_type: Option<LevelType>,
}

impl KnownLevels<'_> {
    /// The place of a missing value, and then that of each of the `given` levels, where the fit had them.
    pub fn places(
        &self,
        given: &[String],
        given_type: Option<LevelType>,
    ) -> Result<Vec<Option<i32>>> {
        if let (Some(then), Some(now)) = (self.level_type, given_type)
            && then != now
        {
            let example = self.levels.iter().flatten().next().map_or("", String::as_str);
            let cause = match then {
                LevelType::Text => format!(
                    "held text such as {example:?} in the fit, but now holds numbers: read it as text"
                ),
                LevelType::Number => format!(
                    "held numbers such as {example} in the fit, but now holds text: convert it to numbers"
                ),
            };
            return Err(ModelError::variable(self.name, cause));
        }
        let by_text =
            HashMap::<_, i32>::from_iter(self.levels.iter().map(Option::as_deref).zip(0..));
        let are_numbers = self.level_type.or(given_type) == Some(LevelType::Number);
        let by_value = if are_numbers { self.by_value() } else { HashMap::new() };
        let place = |level: &String| {
            let exact = by_text.get(&Some(level.as_str())).copied();
            exact.or_else(|| *by_value.get(&value_bits(level)?)?)
        };
        Ok([by_text.get(&None).copied()].into_iter().chain(given.iter().map(place)).collect())
    }

    /// With `None` for a value that several levels have in single precision.
    fn by_value(&self) -> HashMap<u32, Option<i32>> {
        let mut places = HashMap::new();
        for (level, place) in self.levels.iter().zip(0..) {
            if let Some(bits) = level.as_deref().and_then(value_bits) {
                places.entry(bits).and_modify(|known| *known = None).or_insert(Some(place));
            }
        }
        places
    }
}

/// The value in single precision of a flag or a number, unless that is a whole number too long to keep its digits.
fn value_bits(level: &str) -> Option<u32> {
    let value: f64 = match level {
        "False" => 0.0,
        "True" => 1.0,
        _ => level.parse().ok()?,
    };
    let is_short = value.abs() < f64::from(1 << f32::MANTISSA_DIGITS);
    is_short.then(|| (value as f32).to_bits())
}
