//! The ranges of columns, and the rows that lie outside given bounds.

use prox_design::{Design, Values, for_each_fetched};

/// The most far rows that are listed. One more than may ever be left out.
pub const MAX_FAR_ROWS: usize = 1001;
/// A factor for every limit on a ratio of distances in a column. Rounded data often lie exactly on a round
/// limit, where the rounding of their units would decide.
pub const PAST_A_TIE: f64 = 1.0 + 1e-5;
/// The range of no rows.
const EMPTY_RANGE: [f64; 2] = [f64::INFINITY, f64::NEG_INFINITY];
/// The most training rows at each end of a column that may be isolated from the others.
const MAX_ISOLATED: usize = 2;

/// A column's few least entries, ascending, and the same of its negation. An entry counts once for each observation.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Extremes([[f64; MAX_ISOLATED + 1]; 2]);

/// A column's ends on a fold's training rows, and its least and largest entry on the held-out rows.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Ranges {
    pub training: Extremes,
    pub held_out: [f64; 2],
}

/// A column's training range, and how far outside it a held-out row may lie.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Fence {
    pub column: usize,
    pub range: [f64; 2],
    pub allowance: f64,
}

/// A row's shard, or 0 if the rows are at hand, and its place there.
pub type RowId = (usize, usize);

/// A held-out row that is beyond a [`Fence`].
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct FarRow {
    pub id: RowId,
    pub weight: f64,
    /// The [`observations`](super::means::observations) that each of its rows stands for.
    pub n_observations: f64,
    /// Its largest [`Fence::excess`].
    pub excess: f64,
    /// 1, unless the rows are known only by their moments and it stands for a whole fold.
    pub n_rows: usize,
}

impl Fence {
    /// How many allowances `entry` lies outside the range.
    pub fn excess(&self, entry: f64) -> f64 {
        (self.range[0] - entry).max(entry - self.range[1]) / self.allowance
    }
}

impl Extremes {
    /// Of a column that has many entries at both ends of this range.
    pub fn between([least, largest]: [f64; 2]) -> Self {
        Self([[least; MAX_ISOLATED + 1], [-largest; MAX_ISOLATED + 1]])
    }

    /// Of entries, each with its number of observations.
    fn of(entries: impl Iterator<Item = (f64, f64)>) -> Self {
        let mut all = Self::between(EMPTY_RANGE);
        for (entry, count) in entries {
            for (side, value) in [entry, -entry].into_iter().enumerate() {
                if value < all.0[side][MAX_ISOLATED] {
                    for _ in 0..(count as usize).min(MAX_ISOLATED + 1) {
                        all.insert(side, value);
                    }
                }
            }
        }
        all
    }

    fn insert(&mut self, side: usize, mut value: f64) {
        for kept in &mut self.0[side] {
            if value < *kept {
                std::mem::swap(kept, &mut value);
            }
        }
    }

    pub fn range(&self) -> [f64; 2] {
        [self.0[0][0], -self.0[1][0]]
    }

    /// The range without the entries at each end that are over `distance` times its width from the others.
    pub fn range_without_isolated(&self, distance: f64) -> [f64; 2] {
        let mut ends = self.0.map(|side| side[MAX_ISOLATED]);
        if !(ends[0] < -ends[1]) {
            return self.range();
        }
        for rank in (0..MAX_ISOLATED).rev() {
            for side in 0..2 {
                if ends[side] - self.0[side][rank] <= distance * (-ends[1] - ends[0]) {
                    ends[side] = self.0[side][rank];
                }
            }
        }
        [ends[0], -ends[1]]
    }
}

impl Ranges {
    /// Of each of the `columns`, for each row's number of observations in training and when held out.
    pub fn of(x: &dyn Design, columns: &[usize], counts: [&[f64]; 2]) -> Vec<Self> {
        let counted = counts.map(|all| Vec::from_iter((0..all.len()).filter(|&i| all[i] > 0.0)));
        let (mut all, mut dense) = (Vec::new(), vec![0.0; x.n_rows()]);
        for_each_fetched(x, &Vec::from_iter(columns.chunks(1)), |run| {
            for &j in &columns[run] {
                let [training, held_out] = if let Some(entries) = stored_entries(x, j) {
                    [0, 1].map(|side| entries.extremes(counts[side], counted[side].len()))
                } else {
                    write_column(x, j, &mut dense);
                    [0, 1].map(|side| {
                        Extremes::of(counted[side].iter().map(|&i| (dense[i], counts[side][i])))
                    })
                };
                all.push(Self { training, held_out: held_out.range() });
            }
        });
        all
    }

    /// Adds the ranges of other rows.
    pub fn merge(&mut self, other: &Self) {
        for (side, values) in other.training.0.iter().enumerate() {
            values.iter().for_each(|&value| self.training.insert(side, value));
        }
        self.held_out =
            [self.held_out[0].min(other.held_out[0]), self.held_out[1].max(other.held_out[1])];
    }
}

impl FarRow {
    /// The rows of a `shard` that have a positive weight and are beyond some of the `fences`. `counts` has
    /// each row's number of observations.
    pub fn find(
        x: &dyn Design,
        shard: usize,
        weights: &[f64],
        counts: &[f64],
        fences: &[Fence],
    ) -> Vec<Self> {
        let (mut excesses, mut column) = (vec![0.0f64; x.n_rows()], vec![0.0; x.n_rows()]);
        for fence in fences {
            write_column(x, fence.column, &mut column);
            for (excess, &entry) in excesses.iter_mut().zip(&column) {
                *excess = excess.max(fence.excess(entry));
            }
        }
        let far = (0..weights.len()).filter(|&i| weights[i] > 0.0 && excesses[i] > 1.0);
        let row = |i: usize| Self {
            id: (shard, i),
            weight: weights[i],
            n_observations: counts[i],
            excess: excesses[i],
            n_rows: 1,
        };
        Self::furthest(far.map(row).collect())
    }

    /// The furthest first, and no more than are listed.
    pub fn furthest(mut rows: Vec<Self>) -> Vec<Self> {
        rows.sort_by(|a, b| b.excess.total_cmp(&a.excess));
        rows.truncate(MAX_FAR_ROWS);
        rows
    }
}

fn write_column(x: &dyn Design, j: usize, out: &mut [f64]) {
    out.fill(0.0);
    x.add_product(&[j], &[1.0], out);
}

/// A sparse column, whose range costs only its stored entries.
struct StoredEntries {
    /// Each row once.
    by_row: Vec<(u32, f64)>,
    /// What is subtracted from every row.
    shift: f64,
}

fn stored_entries(x: &dyn Design, j: usize) -> Option<StoredEntries> {
    let column = x.sparse_column(j)?;
    let value = |place: usize| match &column.values {
        Values::Same(value) => *value,
        Values::Each(values) => values[place],
    };
    let entries = column.rows.iter().enumerate();
    let mut by_row = Vec::from_iter(entries.map(|(place, &row)| (row, value(place))));
    by_row.sort_by_key(|entry| entry.0);
    by_row.dedup_by(|next, kept| {
        let is_repeat = next.0 == kept.0;
        if is_repeat {
            kept.1 += next.1;
        }
        is_repeat
    });
    Some(StoredEntries { by_row, shift: column.shift })
}

impl StoredEntries {
    fn extremes(&self, counts: &[f64], n_counted: usize) -> Extremes {
        let stored =
            self.by_row.iter().map(|&(row, value)| (value - self.shift, counts[row as usize]));
        let counted = stored.filter(|entry| entry.1 > 0.0);
        let n_unstored = n_counted - counted.clone().count();
        Extremes::of(counted.chain((n_unstored > 0).then_some((-self.shift, n_unstored as f64))))
    }
}
