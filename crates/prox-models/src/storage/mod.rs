//! Saving and loading. `docs/model-format.md` describes the form; any change needs a new version.

mod envelope;
mod fields;
mod files;
#[cfg(test)]
mod fuzz;
