//! The gap is the textbook one, as in Ndiaye, Fercoq, Gramfort and Salmon (2017), *Gap safe screening
//! rules for sparsity enforcing penalties*. It calls no loss, penalty or kernel that a solver calls.

use prox_core::GroupNormL2;

use crate::error::{Result, check_positive};
use crate::{Data, Problem};

/// The problem `minimise Σᵢ loss(yᵢ, xᵢᵀβ) + λ Σₖ √|Gₖ| ‖β[Gₖ]‖₂`, with the loss of its
/// [`Outcome`](crate::Outcome). Its [error](Problem::error) is the duality gap over the objective.
///
/// Methods panic if `beta` has not one entry per column.
///
/// ```
/// use prox_bench::{Data, GroupLasso, Outcome};
///
/// let (x, groups) = (faer::mat![[1.0]], prox_core::Groups::singletons(1)?);
/// let data = Data { x: x.into(), y: vec![4.0], groups, outcome: Outcome::Gaussian };
/// let problem = GroupLasso::new(data, 1.0)?;
/// assert_eq!((problem.objective(&[3.0]), problem.gap(&[3.0])), (3.5, 0.0));
/// assert_eq!((problem.objective(&[0.0]), problem.gap(&[0.0])), (8.0, 4.5));
/// # Ok::<(), prox_bench::BenchError>(())
/// ```
#[derive(Clone, Debug)]
pub struct GroupLasso {
    data: Data,
    penalty: GroupNormL2,
}

impl GroupLasso {
    /// At the finite strength `lambda > 0`.
    pub fn new(data: Data, lambda: f64) -> Result<Self> {
        data.check()?;
        Self::of(data, lambda)
    }

    /// At `ratio` times `lambda_max`, the least strength at which the solution is zero.
    pub fn relative(data: Data, ratio: f64) -> Result<Self> {
        data.check()?;
        check_positive("ratio", ratio)?;
        let lambda_max = dual_norm(&data, &data.slopes(&vec![0.0; data.y.len()]));
        check_positive("lambda_max", lambda_max)?;
        Self::of(data, ratio * lambda_max)
    }

    fn of(data: Data, lambda: f64) -> Result<Self> {
        check_positive("lambda", lambda)?;
        Ok(Self { penalty: GroupNormL2::new(lambda, data.groups.clone())?, data })
    }

    /// The design, the response and the groups.
    pub fn data(&self) -> &Data {
        &self.data
    }

    /// The penalty, with its strength, its weights and its prox.
    pub fn penalty(&self) -> &GroupNormL2 {
        &self.penalty
    }

    /// The loss plus the penalty.
    pub fn objective(&self, beta: &[f64]) -> f64 {
        let (Data { x, y, groups, outcome }, lambda) = (&self.data, self.penalty.lambda());
        let loss: f64 = y.iter().zip(x.product(beta)).map(|(&y, eta)| outcome.loss(y, eta)).sum();
        let terms = groups.iter().map(|group| weight(group) * length(beta, group));
        loss + lambda * terms.sum::<f64>()
    }

    /// The duality gap: `objective − gap` is a lower bound on the minimum. The dual point is the rows'
    /// slopes, shrunk until they are feasible.
    pub fn gap(&self, beta: &[f64]) -> f64 {
        let Data { x, y, outcome, .. } = &self.data;
        let slopes = self.data.slopes(&x.product(beta));
        let scale = (self.penalty.lambda() / dual_norm(&self.data, &slopes)).min(1.0);
        let conjugates =
            y.iter().zip(slopes).map(|(&y, slope)| outcome.conjugate(y, scale * slope));
        // Unlike `max`, this keeps a NaN.
        (self.objective(beta) + conjugates.sum::<f64>()).clamp(0.0, f64::INFINITY)
    }
}

impl Problem for GroupLasso {
    fn n_features(&self) -> usize {
        self.data.groups.n_features()
    }

    fn error(&self, point: &[f64]) -> f64 {
        self.gap(point) / self.objective(point).max(f64::MIN_POSITIVE)
    }

    fn error_name(&self) -> &str {
        "relative duality gap"
    }
}

fn weight(group: &[usize]) -> f64 {
    (group.len() as f64).sqrt()
}

fn length(vector: &[f64], group: &[usize]) -> f64 {
    group.iter().fold(0.0, |length: f64, &j| length.hypot(vector[j]))
}

/// The least strength at which `slopes` are a feasible dual point.
fn dual_norm(data: &Data, slopes: &[f64]) -> f64 {
    let gradient = data.x.transpose_product(slopes);
    data.groups.iter().map(|group| length(&gradient, group) / weight(group)).fold(0.0, f64::max)
}
