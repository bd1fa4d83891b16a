//! Least squares on many more rows than columns works from [`Moments`], and reads the rows once.

use prox_core::vector::{difference, dot};
use prox_design::Design;

use super::table::Table;
use crate::data::moments::{Condensed, Moments};
use crate::data::views::repeated;
use crate::error::ModelError;
use crate::fit::per_fold::PerFold;
use crate::fit::problem::Problem;
use crate::fit::training::Observed;
use crate::runtime::threads::in_order;
use crate::spec::folds::Split;
use crate::terms::encode::Unseen;

/// Below this tolerance, the moments' rounding errors would use up the certificate.
const LEAST_TOL: f64 = 1e-9;
/// With fewer rows per column or fewer entries, the factor is no cheaper to sweep than the rows.
const ROWS_PER_COLUMN: usize = 2;
const LEAST_ENTRIES: usize = 1 << 13;
/// The products cost about one fit's passes over `X` for this many columns.
const COLUMNS_PER_FIT: usize = 8;
/// The square matrices that are made on the way, beside one for each part.
const SPARE_MATRICES: usize = 8;
/// A part's weights are held twice, and once times `y`.
const VECTORS_PER_PART: usize = 3;
/// They may take half as many numbers as `X`, or this many: 64 MB.
const LEAST_ROOM: f64 = 8e6;
/// A frame is encoded so many rows at a time, which mostly makes a dense matrix that stays in cache.
const ROWS_AT_ONCE: usize = 4096;

pub struct Summaries {
    whole: Moments,
    /// Of each split's held-out rows.
    pub held_out: Vec<Moments>,
    condensed: PerFold<Condensed>,
}

impl Summaries {
    /// `None` unless the paths will repay them.
    pub fn new(table: &Table<'_>, splits: &[Split]) -> Option<Self> {
        let (settings, n_rows, n_cols) =
            (table.problem.settings, table.x.n_rows(), table.x.n_cols());
        let n_stored = table.x.hints(&Vec::from_iter(0..n_cols)).n_stored;
        let room = (splits.len() + SPARE_MATRICES) as f64 * (n_cols as f64).powi(2)
            + (VECTORS_PER_PART * splits.len() * n_rows) as f64;
        // A round of the square-root loss costs many passes, so there even a small table repays them.
        let is_root = table.problem.facts().is_residual_norm();
        let encoding = table.problem.metadata.encoding.as_ref();
        let is_shared = encoding.is_none_or(|own| {
            own.columns_within(own).is_some() && table.problem.metadata.sources.is_none()
        });
        let n_sharing = if is_shared { splits.len() + 1 } else { 1 };
        let pays = (is_root || table.problem.facts().is_quadratic() && n_stored >= LEAST_ENTRIES)
            && settings.outcome.n_responses == 1
            && settings.limits.tol >= LEAST_TOL
            && n_rows >= ROWS_PER_COLUMN * n_cols
            && n_cols <= COLUMNS_PER_FIT * settings.grid.len() * n_sharing
            && room <= (n_stored as f64 / 2.0).max(LEAST_ROOM)
            && splits.iter().all(|split| split.train.is_none());
        if !pays {
            return None;
        }
        let (condensed, splits) =
            (PerFold::new(splits.len()), if is_shared { splits } else { &[] });
        let only =
            |split: &Split| difference(&table.weights, &split.training_weights(&table.weights));
        let mut parts: Vec<Vec<f64>> = splits.iter().map(only).collect();
        let is_partition =
            (0..n_rows).all(|i| parts.iter().map(|part| part[i]).sum::<f64>() == table.weights[i]);
        if !is_partition {
            parts.push(table.weights.clone());
        }
        let y = difference(table.observed.y, &table.observed.offsets_or_zeros());
        let x = if parts.len() == 1 { &table.x } else { &table.x_shared };
        let n_threads = settings.limits.thread_count();
        let mut parts = if encoding.is_some() && parts.len() > 1 {
            let each =
                in_order(n_threads, parts.len(), |k| of_frame(table, table.problem, &parts[k]));
            each.into_iter().collect::<Option<_>>()?
        } else {
            Moments::of_parts(x, &y, &parts, Some(&table.means), n_threads)
        };
        let mut whole = parts.last()?.clone();
        if is_partition {
            parts[..splits.len() - 1].iter().for_each(|part| whole.add(part, 1.0));
        }
        if is_root && is_nearly_perfect(&whole, table.problem) {
            return None;
        }
        parts.truncate(splits.len());
        Some(Self { whole, held_out: parts, condensed })
    }

    /// For a fold's `problem` on columns of its own.
    pub fn condensed_anew(
        &self,
        table: &Table<'_>,
        problem: &Problem<'_>,
        fold: Option<usize>,
        weights: &[f64],
    ) -> Option<&Condensed> {
        let condense = || {
            let moments = of_frame(table, problem, weights);
            moments
                .and_then(|moments| moments.condense(problem.is_centred()))
                .ok_or(ModelError::NeedsRows)
        };
        self.condensed.get(fold, condense).ok()
    }

    /// A fold's moments are the whole's less its own. `range` is that of a column on its training rows.
    /// A fold of a frame may keep only some `columns`.
    pub fn condensed(
        &self,
        fold: Option<usize>,
        is_centred: bool,
        columns: Option<&[usize]>,
        range: impl Fn(&[usize]) -> [f64; 2],
    ) -> Option<&Condensed> {
        let condense = || {
            let mut moments = self.whole.clone();
            if let Some(fold) = fold {
                moments.add(&self.held_out[fold], -1.0);
            }
            moments.settle_constants(|j| {
                let [least, largest] = range(&[j]);
                (least == largest).then_some(least)
            });
            let moments = columns.map(|columns| moments.select(columns)).unwrap_or(moments);
            moments.condense(is_centred).ok_or(ModelError::NeedsRows)
        };
        self.condensed.get(fold, condense).ok()
    }
}

/// Whether least squares leaves so little of `y` that the moments' errors would use up the certificate of its root.
fn is_nearly_perfect(moments: &Moments, problem: &Problem<'_>) -> bool {
    moments.condense(problem.is_centred()).is_none_or(
        |Condensed { rows, n_cols, error, .. }| {
            let y = rows.col_as_slice(n_cols);
            problem.settings.limits.tol * y[n_cols].powi(2) < error * dot(y, y)
        },
    )
}

/// The moments of a frame in a `problem`'s columns. Only the rows that have weight are encoded.
fn of_frame(table: &Table<'_>, problem: &Problem<'_>, weights: &[f64]) -> Option<Moments> {
    let (frame, encoding) = (table.frame?, problem.metadata.encoding.as_ref()?);
    let Observed { y, offsets } = table.observed;
    let mut all = Moments::default();
    for rows in Vec::from_iter((0..y.len()).filter(|&i| weights[i] > 0.0)).chunks(ROWS_AT_ONCE) {
        let x = encoding.design(&frame.take(rows), Unseen::Ignored).ok()?;
        let x = repeated(x, problem.metadata.sources.as_deref());
        let y = Vec::from_iter(rows.iter().map(|&i| y[i] - offsets.map_or(0.0, |all| all[i])));
        let weights = [Vec::from_iter(rows.iter().map(|&i| weights[i]))];
        all.add(&Moments::of_parts(&*x, &y, &weights, None, 1)[0], 1.0);
    }
    Some(all)
}
