use crate::results::{Result, SolveError};

/// The strengths of a path: a geometric grid, or any list of them.
///
/// A list may be in any order and may repeat values. It is solved from the largest strength down,
/// and comes back in the order given.
///
/// ```
/// # use prox_core::NormL1;
/// # use prox_design::faer::mat;
/// # use prox_losses::LeastSquaresLoss;
/// use prox_solvers::{BlockCd, Grid};
///
/// let x = mat![[1.0], [1.0]];
/// let (loss, penalty) = (LeastSquaresLoss::new(&x, &[3.0, 5.0])?, NormL1::new(1.0, 1)?);
/// let path = BlockCd::default().path(&loss, &penalty, Grid::geometric(3, 0.25))?;
/// assert_eq!(path.iter().map(|at| at.lambda).collect::<Vec<_>>(), [8.0, 4.0, 2.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Grid(Kind);

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    Geometric { len: usize, ratio: f64 },
    Listed(Vec<f64>),
}

/// Each strength holds a penalty and a solution.
const MAX_LEN: usize = 100_000;

impl Grid {
    /// `λᵢ = λ_max · ratio^(i / (len − 1))`, for `0 < ratio ≤ 1` and `len` up to 100,000.
    ///
    /// Where `λ_max = 0`, every strength has the same solution, and the grid starts at 1.
    pub fn geometric(len: usize, ratio: f64) -> Self {
        Self(Kind::Geometric { len, ratio })
    }

    /// The strengths. `lambda_max` is called only if it is needed, and after all checks.
    pub fn resolve(self, lambda_max: impl FnOnce() -> Result<f64>) -> Result<Vec<f64>> {
        match self.0 {
            Kind::Geometric { len, ratio } => {
                check_len(len)?;
                if !(ratio > 0.0 && ratio <= 1.0) {
                    let allowed = "above 0 and at most 1";
                    return Err(SolveError::Setting { argument: "ratio", value: ratio, allowed });
                }
                let top = Some(lambda_max()?).filter(|&top| top > 0.0).unwrap_or(1.0);
                let last = (len - 1).max(1) as f64;
                Ok((0..len).map(|i| top * ratio.powf(i as f64 / last)).collect())
            }
            Kind::Listed(lambdas) => {
                check_len(lambdas.len())?;
                match lambdas.iter().position(|lambda| !(0.0..f64::INFINITY).contains(lambda)) {
                    None => Ok(lambdas),
                    Some(index) => Err(SolveError::Entry {
                        argument: "lambdas",
                        index,
                        value: lambdas[index],
                        allowed: "finite and at least 0",
                    }),
                }
            }
        }
    }
}

fn check_len(len: usize) -> Result<()> {
    if (1..=MAX_LEN).contains(&len) {
        return Ok(());
    }
    let (argument, allowed) = ("the number of lambdas", "from 1 to 100,000");
    Err(SolveError::Setting { argument, value: len as f64, allowed })
}

impl<L: AsRef<[f64]>> From<L> for Grid {
    fn from(lambdas: L) -> Self {
        Self(Kind::Listed(lambdas.as_ref().to_vec()))
    }
}
