//! What passes between a fit and the machines that hold its rows.

use std::collections::BTreeMap;
use std::error::Error;

use prox_losses::{Detail, Expansion, Recession};

use crate::data::extremes::{FarRow, Fence, Ranges, RowId};
use crate::data::moments::{MAX_COLUMNS, Moments};
use crate::data::predictors::Predictors;
use crate::data::residuals::Residuals;
use crate::data::views::Standardization;
use crate::error::{ModelError, Result};
use crate::fit::sample::Subset;
use crate::model::encoding::Encoding;
use crate::settings::Settings;
use crate::spec::score::Score;
use crate::terms::spline::Basis;
use crate::terms::tally::Tallies;

/// Rows that are split into [`Shard`](crate::Shard)s, which may be on other machines.
///
/// ```
/// use prox_design::faer::Mat;
/// use prox_losses::Poisson;
/// use prox_models::{Answer, Cluster, Query, Regression, Shard};
///
/// struct InTurn(Vec<(Mat<f64>, Vec<f64>)>);
///
/// impl Cluster for InTurn {
///     fn n_cols(&self) -> usize {
///         self.0[0].0.ncols()
///     }
///     fn ask(&self, query: &Query) -> Result<Answer, Box<dyn std::error::Error + Send + Sync>> {
///         let mut all = Answer::default();
///         for (index, (x, y)) in self.0.iter().enumerate() {
///             all.merge(Shard::new(index, x, y)?.answer(query, &Poisson)?)?;
///         }
///         Ok(all)
///     }
/// }
///
/// let shard = |x: f64, y: f64| (Mat::full(1, 1, x), vec![y]);
/// let cluster = InTurn(vec![shard(0.0, 2.0), shard(1.0, 6.0)]);
/// let model = Regression::from_cluster(cluster).family(Poisson).fit(0.0)?;
/// assert!((model.coefficients().values()[0] - 3f64.ln()).abs() < 1e-9);
/// # Ok::<(), prox_models::ModelError>(())
/// ```
pub trait Cluster: Send + Sync {
    /// The number of columns.
    fn n_cols(&self) -> usize;

    /// The number of responses, which stand one after another in each shard's `y` and offsets. A multinomial `y` has
    /// an indicator for each class, also for those that the shard lacks.
    fn n_responses(&self) -> usize {
        1
    }

    /// Whether the shards have offsets.
    fn has_offsets(&self) -> bool {
        false
    }

    /// Whether the shards are [frames](crate::Shard::from_frame), whose variables are then the columns.
    fn holds_frames(&self) -> bool {
        false
    }

    /// One pass: every shard's answer, merged. The same order of merging gives the same bits.
    fn ask(&self, query: &Query) -> Result<Answer, Box<dyn Error + Send + Sync>>;
}

/// What a [`Cluster`] is asked in one pass. Its serde form is for copies of one release.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Query {
    pub(super) family: String,
    pub(super) family_parameters: Vec<f64>,
    pub(super) class_factors: Option<Vec<f64>>,
    pub(super) n_cols: usize,
    pub(super) n_responses: usize,
    pub(super) has_offsets: bool,
    pub(super) encoding: Option<Encoding>,
    pub(super) sources: Option<Vec<usize>>,
    pub(super) folding: Folding,
    pub(super) score: Score,
    /// Whether the given weights of all shards are known to be whole numbers.
    pub(super) has_whole_weights: bool,
    /// The folds whose training rows send other intercepts to infinity than all rows do, with the sides of those.
    pub(super) separated_folds: BTreeMap<usize, Vec<f64>>,
    pub(super) requests: Vec<Request>,
}

impl Query {
    /// For all rows as they come, without requests.
    pub(super) fn new(cluster: &dyn Cluster, settings: &Settings<'_>) -> Self {
        Self {
            family: settings.outcome.family.name().to_owned(),
            family_parameters: settings.outcome.family.parameters(),
            class_factors: None,
            n_cols: cluster.n_cols(),
            n_responses: cluster.n_responses(),
            has_offsets: cluster.has_offsets(),
            encoding: None,
            sources: None,
            folding: Folding::whole(),
            score: settings.validation.score,
            has_whole_weights: false,
            separated_folds: BTreeMap::new(),
            requests: Vec::new(),
        }
    }
}

/// Each seed partitions the rows into `count` folds. Those of the second seed are numbered from `count`, and so on.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Folding {
    pub count: usize,
    pub seeds: Vec<u64>,
    /// Whether a shard's labels, if it has any, take the place of the seed.
    pub uses_labels: bool,
}

impl Folding {
    pub fn whole() -> Self {
        Self { count: 1, seeds: vec![0], uses_labels: false }
    }
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub enum Request {
    /// Always alone, since other requests need the encoding that it gives.
    Tally {
        allows_missing: bool,
        /// The variables that may get a curve, or `None` for all.
        splines: Option<Vec<String>>,
    },
    /// The products of these variables' splines. It is alone too.
    Splines(Vec<(String, Basis)>),
    Survey,
    Expand {
        spec: LossSpec,
        points: Vec<(Vec<f64>, Detail)>,
    },
    Recede {
        spec: LossSpec,
        step: Vec<f64>,
    },
    /// Each model's weighted sum of scores, and then the total weight.
    Score {
        fold: usize,
        predictors: Vec<Predictors>,
        scale: Option<f64>,
        left_out: Vec<RowId>,
    },
    Ranges {
        fold: usize,
        columns: Vec<usize>,
    },
    FarRows {
        fold: usize,
        fences: Vec<Fence>,
    },
    Residuals {
        rows: Subset,
        predictors: Option<Predictors>,
    },
}

/// The mean loss of the rows outside a fold, as a solver sees it.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct LossSpec {
    pub fold: Option<usize>,
    pub total_weight: f64,
    /// What is added to each response's offsets.
    pub levels: Vec<f64>,
    /// `None` for the intercepts alone.
    pub standardization: Option<Standardization>,
    pub has_ones: bool,
    /// For a family that follows the scale of the residuals.
    pub scale: Option<f64>,
}

/// What some shards say to a [`Query`]: a `p × p` matrix and some gradients for each fold, however
/// many their rows. The default is that of no shards. Its serde form is for copies of one release.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Answer(pub(super) Vec<Reply>);

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub enum Reply {
    Tallies(Tallies),
    /// One per fold.
    Survey(Vec<Part>),
    /// One per point.
    Expansions(Vec<Expansion>),
    Recession(Recession),
    /// Sums over the rows.
    Totals(Vec<f64>),
    /// One per column.
    Ranges(Vec<Ranges>),
    FarRows(Vec<FarRow>),
    Residuals(Residuals),
}

/// What the first pass learns of some rows.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Part {
    /// Of `X` and of `y` less the offsets.
    pub moments: Moments,
    /// One per response, or none where the moments are all that is known.
    pub responses: Vec<ResponseSummary>,
}

#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct ResponseSummary {
    /// The weighted sums of `y` and of the offsets.
    pub y: f64,
    pub offsets: f64,
    /// The [`range`] of `y` in the rows that count, and in all.
    pub counted: [f64; 2],
    pub all: [f64; 2],
}

pub const MISMATCH: ModelError = ModelError::Unsuitable("an answer belongs to another query");

/// The least and the largest, or `[∞, −∞]` without any.
pub fn range<'v>(values: impl Iterator<Item = &'v f64>) -> [f64; 2] {
    values.fold([f64::INFINITY, f64::NEG_INFINITY], |range, &value| hull(range, [value; 2]))
}

fn hull(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    [a[0].min(b[0]), a[1].max(b[1])]
}

impl ResponseSummary {
    pub fn merge_all(own: &mut [Self], others: &[Self]) {
        for (own, other) in own.iter_mut().zip(others) {
            (own.y, own.offsets) = (own.y + other.y, own.offsets + other.offsets);
            (own.counted, own.all) = (hull(own.counted, other.counted), hull(own.all, other.all));
        }
    }
}

impl Answer {
    /// Adds the answer of other shards to the same query.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        if self.0.is_empty() {
            *self = other;
            return Ok(());
        } else if ![0, self.0.len()].contains(&other.0.len()) {
            return Err(MISMATCH);
        }
        for pair in self.0.iter_mut().zip(other.0) {
            match pair {
                // A column that names its rows must not be gathered.
                (Reply::Tallies(a), Reply::Tallies(b)) => {
                    a.merge(b).and_then(|()| a.check_levels(MAX_COLUMNS))?
                }
                (Reply::Survey(a), Reply::Survey(b)) if a.len() == b.len() => {
                    for (a, b) in a.iter_mut().zip(&b) {
                        a.moments.merge(&b.moments)?;
                        ResponseSummary::merge_all(&mut a.responses, &b.responses);
                    }
                }
                (Reply::Expansions(a), Reply::Expansions(b)) if a.len() == b.len() => {
                    a.iter_mut().zip(&b).for_each(|(a, b)| a.add(1.0, b));
                }
                (Reply::Recession(a), Reply::Recession(b)) => *a = a.merged(b),
                (Reply::Totals(a), Reply::Totals(b)) if a.len() == b.len() => {
                    prox_core::vector::add_scaled(a, 1.0, &b);
                }
                (Reply::Ranges(a), Reply::Ranges(b)) if a.len() == b.len() => {
                    a.iter_mut().zip(&b).for_each(|(a, b)| a.merge(b));
                }
                (Reply::FarRows(a), Reply::FarRows(b)) => {
                    *a = FarRow::furthest([&a[..], &b].concat())
                }
                (Reply::Residuals(a), Reply::Residuals(b)) => {
                    *a = Residuals::joined([&*a, &b]).thinned();
                }
                _ => return Err(MISMATCH),
            }
        }
        Ok(())
    }
}
