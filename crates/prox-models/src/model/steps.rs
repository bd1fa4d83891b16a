/// What makes a fit one of two steps.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Steps {
    /// Whether a ridge fit sets the groups' weights.
    pub is_adaptive: bool,
    /// The fraction of alpha at which the selected groups are fitted again.
    pub relaxation: f64,
}

impl Steps {
    pub const ONE: Self = Self { is_adaptive: false, relaxation: 1.0 };

    pub fn is_in_range(self) -> bool {
        self.relaxation > 0.0 && self.relaxation <= 1.0
    }
}
