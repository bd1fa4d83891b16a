use prox_core::Groups;
use prox_losses::Gaussian;
use prox_losses::checks::check_response;

use crate::error::{Result, check};
use crate::{Matrix, Outcome};

/// A regression without an intercept. [`GroupLasso`](crate::GroupLasso) checks it.
///
/// ```
/// use prox_bench::{Data, GroupLasso, Outcome};
///
/// let (x, groups) = (faer::mat![[1.0, 0.0], [0.0, 2.0]], prox_core::Groups::singletons(2)?);
/// let data = Data { x: x.into(), y: vec![3.0, 1.0], groups, outcome: Outcome::Gaussian };
/// assert_eq!(GroupLasso::relative(data, 0.5)?.penalty().lambda(), 1.5);
/// # Ok::<(), prox_bench::BenchError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Data {
    /// The design.
    pub x: Matrix,
    /// The response.
    pub y: Vec<f64>,
    /// Groups that cover the columns.
    pub groups: Groups,
    /// What the response holds.
    pub outcome: Outcome,
}

impl Data {
    pub(crate) fn check(&self) -> Result<()> {
        let x = self.x.design()?;
        check_response(&self.y, x.n_rows(), &Gaussian)?;
        if self.outcome == Outcome::Logistic {
            let is_class = |y: f64| check(y == 0.0 || y == 1.0, "an entry of y", y, "0 or 1");
            self.y.iter().copied().try_for_each(is_class)?;
        }
        let (found, allowed) = (self.groups.n_features(), format!("{}, as in x", x.n_cols()));
        check(found == x.n_cols(), "the groups' number of columns", found, &allowed)?;
        // No multiple of the residual would be a dual point.
        let free = self.groups.ungrouped().len();
        check(free == 0, "the number of columns in no group", free, "0")
    }

    /// Each row's slope at the predictor `eta`.
    pub(crate) fn slopes(&self, eta: &[f64]) -> Vec<f64> {
        self.y.iter().zip(eta).map(|(&y, &eta)| self.outcome.slope(y, eta)).collect()
    }
}
