//! The ranges of columns, and the rows that lie outside given bounds.

use prox_design::{Design, Values, for_each_fetched};

/// The most far rows that are listed. One more than may ever be left out.
pub const MAX_FAR_ROWS: usize = 1001;
/// The range of no rows.
const EMPTY: [f64; 2] = [f64::INFINITY, f64::NEG_INFINITY];

/// A column's least and largest entry, on a fold's training rows and on its held-out rows.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Ranges {
    pub training: [f64; 2],
    pub held_out: [f64; 2],
}

/// A column's training range, and how far outside it a held-out row may lie.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Fence {
    pub column: usize,
    pub range: [f64; 2],
    pub allowance: f64,
}

/// A row's shard, or 0 if the rows are at hand, and its place there.
pub type RowId = (usize, usize);

/// A held-out row that is beyond a [`Fence`].
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct FarRow {
    pub id: RowId,
    pub weight: f64,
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

impl Ranges {
    /// Of each of the `columns`, over the rows that have a positive weight in training and when held out.
    pub fn of(x: &dyn Design, columns: &[usize], weights: [&[f64]; 2]) -> Vec<Self> {
        let counted = weights.map(|all| Vec::from_iter((0..all.len()).filter(|&i| all[i] > 0.0)));
        let (mut all, mut dense) = (Vec::new(), vec![0.0; x.n_rows()]);
        for_each_fetched(x, &Vec::from_iter(columns.chunks(1)), |run| {
            for &j in &columns[run] {
                let [training, held_out] = if let Some(entries) = stored_entries(x, j) {
                    [0, 1].map(|side| entries.range(weights[side], counted[side].len()))
                } else {
                    write_column(x, j, &mut dense);
                    counted.each_ref().map(|rows| range_of(rows.iter().map(|&i| dense[i])))
                };
                all.push(Self { training, held_out });
            }
        });
        all
    }

    /// Adds the ranges of other rows.
    pub fn merge(&mut self, other: &Self) {
        let union = |a: [f64; 2], b: [f64; 2]| [a[0].min(b[0]), a[1].max(b[1])];
        self.training = union(self.training, other.training);
        self.held_out = union(self.held_out, other.held_out);
    }
}

impl FarRow {
    /// The rows of a `shard` that have a positive weight and are beyond some of the `fences`.
    pub fn find(x: &dyn Design, shard: usize, weights: &[f64], fences: &[Fence]) -> Vec<Self> {
        let (mut excesses, mut column) = (vec![0.0f64; x.n_rows()], vec![0.0; x.n_rows()]);
        for fence in fences {
            write_column(x, fence.column, &mut column);
            for (excess, &entry) in excesses.iter_mut().zip(&column) {
                *excess = excess.max(fence.excess(entry));
            }
        }
        let far = (0..weights.len()).filter(|&i| weights[i] > 0.0 && excesses[i] > 1.0);
        let row =
            |i: usize| Self { id: (shard, i), weight: weights[i], excess: excesses[i], n_rows: 1 };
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

fn range_of(entries: impl Iterator<Item = f64>) -> [f64; 2] {
    entries.fold(EMPTY, |[least, largest], entry| {
        [if entry < least { entry } else { least }, if entry > largest { entry } else { largest }]
    })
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
    fn range(&self, weights: &[f64], n_counted: usize) -> [f64; 2] {
        let stored = self.by_row.iter().filter(|entry| weights[entry.0 as usize] > 0.0);
        let unstored = (stored.clone().count() < n_counted).then_some(0.0);
        range_of(stored.map(|entry| entry.1).chain(unstored)).map(|end| end - self.shift)
    }
}
