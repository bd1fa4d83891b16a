use crate::error::{Result, check_count, check_fraction, check_strength};

/// Far more than any curve needs, so a larger count is a mistake.
const MAX_ALPHAS: usize = 10_000;

/// The strengths of a path.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct AlphaGrid {
    /// Your own, in any order, in place of the default grid.
    pub alphas: Option<Vec<f64>>,
    /// The length of the default grid: 100.
    pub n_alphas: usize,
    /// Its last alpha as a fraction of `alpha_max`: about 1e-2, or 1e-4 with more rows than columns.
    #[serde(rename = "alpha_min_ratio")]
    pub min_ratio: Option<f64>,
    /// Ends a path at the first alpha with at least this many non-zero penalised groups.
    pub max_active_groups: Option<usize>,
}

impl Default for AlphaGrid {
    fn default() -> Self {
        Self { alphas: None, n_alphas: 100, min_ratio: None, max_active_groups: None }
    }
}

impl AlphaGrid {
    pub(crate) fn len(&self) -> usize {
        self.alphas.as_ref().map_or(self.n_alphas, Vec::len)
    }

    pub(crate) fn check(&self) -> Result<()> {
        for (index, &alpha) in self.alphas.iter().flatten().enumerate() {
            check_strength(format_args!("alphas[{index}]"), alpha)?;
        }
        self.min_ratio.map_or(Ok(()), |ratio| check_fraction("alpha_min_ratio", ratio))?;
        check_count("the number of alphas", self.len(), MAX_ALPHAS)
    }
}
