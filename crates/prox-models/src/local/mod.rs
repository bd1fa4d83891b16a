//! Rows that are at hand, in memory or mapped into it.

mod condensing;
mod held_out;
mod splits;

use prox_losses::checks::{check_offsets, check_response, check_weights};

use crate::about::repeated;
use crate::problem::Problem;
use crate::response::check_classes;
use crate::sample::{Data, Plan};
use crate::threaded::Threaded;
use crate::{ModelError, Moments, Split};

pub struct Local<'p> {
    pub problem: &'p Problem<'p, 'p>,
    pub y: &'p [f64],
    /// One per row, ones by default.
    pub weights: Vec<f64>,
    /// `X` for one fit at a time, and for fits that run side by side.
    pub x: Threaded<'p>,
    pub x_shared: Threaded<'p>,
    pub splits: Vec<Split>,
    /// Those of all rows, and of each split's held-out ones, if they pay.
    moments: Option<(Moments, Vec<Moments>)>,
}

impl<'p> Local<'p> {
    pub fn new(problem: &'p Problem<'p, 'p>, plan: Plan) -> Result<Self, ModelError> {
        let regression = problem.regression;
        let Data::Rows { x, y } = &regression.data else {
            return Err(ModelError::Unsuitable("this needs the rows on one machine"));
        };
        let (n_rows, count) = (x.n_rows(), regression.n_responses);
        check_response(y, count * n_rows, regression.family.as_ref())?;
        let weights = regression.weights.as_deref().map_or(vec![1.0; n_rows], <[f64]>::to_vec);
        check_weights(&weights, n_rows)?;
        check_classes(regression.family.as_ref(), y, n_rows)?;
        if let Some(offsets) = &regression.offsets {
            check_offsets(offsets, count * n_rows)?;
        }
        let [x, x_shared] = [regression.thread_count(), 1].map(|n_threads| Threaded {
            x: repeated(&***x, regression.sources.as_deref()),
            n_threads,
        });
        let mut local =
            Self { problem, y, weights, x, x_shared, splits: Vec::new(), moments: None };
        problem.check_variety(y, &local.weights)?;
        if plan == Plan::Folds {
            local.splits = local.checked_splits()?;
        }
        if plan != Plan::One {
            local.moments = local.summarise();
        }
        Ok(local)
    }
}

pub fn n_counted(weights: &[f64]) -> usize {
    weights.iter().filter(|&&weight| weight > 0.0).count()
}
