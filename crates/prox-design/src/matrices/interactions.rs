//! Products of two variables, which are worked out from the variables whenever they are needed.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;

use faer::MatMut;
use prox_core::vector::{add_scaled, dot, is_zero, sum};

use super::categorical::tabulate;
use super::tiles::{self, TileRows, Tiles, write_listed};
use crate::design::vector_count;
use crate::kernels::column_mut;
use crate::shifts::Shifts;
use crate::{Design, Hints, Kernels};

/// One side of a block of [`Interactions`]: each row has one value, in one of its columns.
#[derive(Clone, Debug)]
pub struct Margin {
    codes: Vec<u32>,
    values: Vec<f64>,
    /// One per column.
    proportions: Vec<f64>,
}

impl Margin {
    /// One column of numbers.
    pub fn numbers(values: Vec<f64>) -> Self {
        Self { codes: vec![0; values.len()], values, proportions: vec![1.0] }
    }

    /// A factor with a level for each of `proportions`. A row with any other code is the average row: it
    /// has each level in that proportion.
    pub fn factor(codes: &[i32], proportions: Vec<f64>) -> Self {
        let codes =
            Vec::from_iter(codes.iter().map(|&code| (code as u32).min(proportions.len() as u32)));
        Self { values: vec![1.0; codes.len()], codes, proportions }
    }

    fn width(&self) -> usize {
        self.proportions.len()
    }

    fn entry(&self, i: usize, column: usize) -> f64 {
        match self.codes[i] as usize {
            code if code == self.width() => self.values[i] * self.proportions[column],
            code => select_unpredictable(code == column, self.values[i], 0.0),
        }
    }
}

/// Blocks of columns, each all the products of the columns of two [`Margin`]s, with the second's
/// running fastest. Memory holds the margins alone, and a block's product costs one term per row.
///
/// ```
/// use prox_design::{Design, Interactions, Margin};
///
/// let margins = vec![Margin::factor(&[0, 1, -1], vec![0.75, 0.25]), Margin::numbers(vec![1.0, 2.0, 4.0])];
/// let mut out = [0.0; 3];
/// Interactions::new(margins, vec![[0, 1]]).add_product(&[0, 1], &[10.0, 100.0], &mut out);
/// assert_eq!(out, [10.0, 200.0, 130.0]);
/// ```
#[derive(Clone)]
pub struct Interactions {
    margins: Arc<[Margin]>,
    pairs: Arc<[[usize; 2]]>,
    /// Each block's first column, and then the number of columns.
    starts: Arc<[usize]>,
    shifts: Shifts,
    has_average_rows: bool,
}

/// One block's cells, as a table with a further line and a further entry in each for the average rows.
struct Table<'t> {
    sides: [&'t Margin; 2],
    columns: Range<usize>,
    stride: usize,
}

impl Table<'_> {
    fn zeros(&self) -> Vec<f64> {
        vec![0.0; (self.sides[0].width() + 1) * self.stride]
    }

    fn cell(&self, j: usize) -> usize {
        let (place, width) = (j - self.columns.start, self.stride - 1);
        place / width * self.stride + place % width
    }

    /// The cell of each row's entry, and its value.
    fn entries(&self) -> impl Iterator<Item = (usize, f64)> {
        let [a, b] = self.sides.map(|side| side.codes.iter().zip(&side.values));
        a.zip(b).map(|((&a, x), (&b, y))| (a as usize * self.stride + b as usize, x * y))
    }

    /// Gives the average rows their means of the other `cells`.
    fn average(&self, cells: &mut [f64]) {
        let (lines, last) = cells.split_at_mut(self.sides[0].width() * self.stride);
        for (line, &proportion) in lines.chunks_mut(self.stride).zip(&self.sides[0].proportions) {
            line[self.stride - 1] = dot(&line[..self.stride - 1], &self.sides[1].proportions);
            add_scaled(last, proportion, line);
        }
    }

    /// The transpose of that.
    fn distribute(&self, cells: &mut [f64]) {
        let (lines, last) = cells.split_at_mut(self.sides[0].width() * self.stride);
        for (line, &proportion) in lines.chunks_mut(self.stride).zip(&self.sides[0].proportions) {
            add_scaled(line, proportion, last);
            let average = line[self.stride - 1];
            add_scaled(&mut line[..self.stride - 1], average, &self.sides[1].proportions);
        }
    }
}

impl Interactions {
    /// A block for each of `pairs` of `margins`.
    ///
    /// # Panics
    /// If a pair is out of range, or the margins are none, or one has no columns or other rows.
    pub fn new(margins: Vec<Margin>, pairs: Vec<[usize; 2]>) -> Self {
        let n_rows = margins[0].codes.len();
        let is_valid = |side: &Margin| side.width() > 0 && side.codes.len() == n_rows;
        assert!(margins.iter().all(is_valid), "a margin has no columns, or other rows");
        let has_average_rows =
            margins.iter().any(|side| side.codes.contains(&(side.width() as u32)));
        let mut starts = vec![0];
        for (block, &[a, b]) in pairs.iter().enumerate() {
            starts.push(starts[block] + margins[a].width() * margins[b].width());
        }
        Self {
            margins: margins.into(),
            pairs: pairs.into(),
            starts: starts.into(),
            shifts: Shifts::NONE,
            has_average_rows,
        }
    }

    /// The block that has column `j`.
    fn table(&self, j: usize) -> Table<'_> {
        let block = self.starts.partition_point(|&first| first <= j) - 1;
        let sides = self.pairs[block].map(|k| &self.margins[k]);
        let columns = self.starts[block]..self.starts[block + 1];
        Table { sides, columns, stride: sides[1].width() + 1 }
    }

    /// The runs of `columns` that are in one block, each as its span among them.
    fn runs(&self, columns: &[usize]) -> impl Iterator<Item = (Table<'_>, Range<usize>)> {
        let mut start = 0;
        std::iter::from_fn(move || {
            let table = self.table(*columns.get(start)?);
            let len = columns[start..].iter().take_while(|j| table.columns.contains(j)).count();
            start += len;
            Some((table, start - len..start))
        })
    }
}

impl Design for Interactions {
    fn n_rows(&self) -> usize {
        self.margins[0].codes.len()
    }

    fn n_cols(&self) -> usize {
        self.starts[self.pairs.len()]
    }

    fn hints(&self, columns: &[usize]) -> Hints {
        Hints::sparse(self.n_rows() * self.runs(columns).count())
    }

    fn add_product(&self, columns: &[usize], coefficients: &[f64], out: &mut [f64]) {
        vector_count(self.n_rows(), out.len(), columns.len(), coefficients.len());
        for (table, run) in self.runs(columns) {
            let vectors = coefficients.chunks(columns.len()).map(|all| &all[run.clone()]);
            for (factors, out) in
                vectors.zip(out.chunks_mut(self.n_rows())).filter(|(factors, _)| !is_zero(factors))
            {
                let (mut cells, mut shift) = (table.zeros(), 0.0);
                for (&j, factor) in columns[run.clone()].iter().zip(factors) {
                    cells[table.cell(j)] += factor;
                    shift += factor * self.shifts.of(j);
                }
                table.average(&mut cells);
                out.iter_mut()
                    .zip(table.entries())
                    .for_each(|(out, (cell, x))| *out += cells[cell] * x - shift);
            }
        }
    }

    fn transpose_product(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        vector_count(self.n_rows(), vectors.len(), columns.len(), out.len());
        let totals = Vec::from_iter(vectors.chunks(self.n_rows()).map(sum));
        for (table, run) in self.runs(columns) {
            let (entries, mut cells) = (Vec::from_iter(table.entries()), table.zeros());
            let outs = out.chunks_mut(columns.len()).map(|all| &mut all[run.clone()]);
            for ((vector, total), out) in vectors.chunks(self.n_rows()).zip(&totals).zip(outs) {
                tabulate((&entries, vector), |(cell, x), v| (cell, x * v), &mut cells);
                table.distribute(&mut cells);
                for (out, &j) in out.iter_mut().zip(&columns[run.clone()]) {
                    *out = cells[table.cell(j)] - self.shifts.of(j) * total;
                }
            }
        }
    }

    fn gram(&self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]) {
        tiles::gram(self, weights, left, right, out);
    }

    fn squared_norms(&self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]) {
        assert_eq!(columns.len(), out.len(), "one output per column");
        if self.has_average_rows {
            return tiles::squared_norms(self, weights, columns, out);
        }
        for (table, run) in self.runs(columns) {
            let [mut shifts, mut squares, mut masses] = [(); 3].map(|()| table.zeros());
            columns[run.clone()].iter().for_each(|&j| shifts[table.cell(j)] = self.shifts.of(j));
            for (i, (cell, x)) in table.entries().enumerate() {
                let weight = weights.map_or(1.0, |all| all[i]);
                squares[cell] += weight * (x - shifts[cell]).powi(2);
                masses[cell] += weight;
            }
            let total = sum(&masses);
            for (out, &j) in out[run.clone()].iter_mut().zip(&columns[run]) {
                *out = squares[table.cell(j)]
                    + (total - masses[table.cell(j)]) * self.shifts.of(j).powi(2);
            }
        }
    }

    fn shifted(&self, shifts: &[f64]) -> Box<dyn Design + '_> {
        Box::new(Self { shifts: self.shifts.plus(shifts, self.n_cols()), ..self.clone() })
    }
}

impl Tiles for Interactions {
    fn kernels(&self) -> Kernels {
        Kernels::default()
    }

    fn columns_at_once(&self) -> usize {
        1
    }

    fn read(&self, rows: TileRows<'_>, columns: &[usize], mut out: MatMut<'_, f64>) {
        let (rows, factors): (Vec<usize>, Vec<f64>) = match rows {
            TileRows::Listed(rows, factors) => (rows.into(), factors.into()),
            TileRows::From(first, all) => {
                (first..first + out.nrows()).map(|i| (i, all.map_or(1.0, |all| all[i]))).unzip()
            }
        };
        for (position, &j) in columns.iter().enumerate() {
            let (table, shift) = (self.table(j), self.shifts.of(j));
            let ([a, b], cell) = (table.sides, table.cell(j));
            let (line, place) = (cell / table.stride, cell % table.stride);
            let out = column_mut(out.as_mut(), position);
            write_listed(out, &rows, &factors, |i| a.entry(i, line) * b.entry(i, place) - shift);
        }
    }
}
