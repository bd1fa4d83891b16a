use super::folds::Folds;
use super::score::Score;

/// How alphas are compared on held-out rows.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Validation {
    /// Ten random folds by default.
    pub folds: Folds,
    /// The deviance by default.
    #[serde(rename = "scoring")]
    pub score: Score,
    /// The seed of random folds and half-samples: 0.
    pub seed: u64,
}

impl Default for Validation {
    fn default() -> Self {
        Self { folds: Folds::Random(10), score: Score::Deviance, seed: 0 }
    }
}
