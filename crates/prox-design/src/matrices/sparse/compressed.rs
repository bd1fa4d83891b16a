use std::borrow::Cow;

use bytemuck::Pod;
use faer::sparse::SparseColMatRef;

use super::index::{self, SparseIndex};
use crate::element::is_admissible;
use crate::error::{check_length, check_not_tiny};
use crate::{DesignError, Element, Result};

/// Lines, which are columns or rows, each a run of indices and values.
#[derive(Default)]
pub struct Compressed<'a, I: SparseIndex, T: Element> {
    pub spans: Vec<std::ops::Range<usize>>,
    indices: Cow<'a, [I]>,
    values: Cow<'a, [T]>,
}

impl<'a, I: SparseIndex, T: Element> Compressed<'a, I, T> {
    pub fn checked(
        n_lines: usize,
        line_len: usize,
        pointers: &[I],
        indices: &'a [I],
        values: &'a [T],
    ) -> Result<Self> {
        check_length("pointers", n_lines.saturating_add(1), pointers.len())?;
        check_length("values", indices.len(), values.len())?;
        let mut start = index::checked("pointers", 0, pointers[0], 0, 0)?;
        let mut spans = Vec::with_capacity(n_lines);
        for (position, &pointer) in pointers.iter().enumerate().skip(1) {
            let least = if position == n_lines { indices.len() } else { start };
            let end = index::checked("pointers", position, pointer, least, indices.len())?;
            spans.push(std::mem::replace(&mut start, end)..end);
        }
        for (position, &index) in indices.iter().enumerate() {
            index::checked("indices", position, index, 0, line_len - 1)?;
        }
        Ok(Self { spans, indices: indices.into(), values: values.into() })
    }

    pub fn of_faer(matrix: SparseColMatRef<'a, I, T>) -> Self
    where
        I: faer::Index,
    {
        let (pattern, values) = matrix.parts();
        let spans = (0..matrix.ncols()).map(|j| pattern.col_range(j)).collect();
        Self { spans, indices: pattern.row_idx().into(), values: values.into() }
    }

    /// Appends a line, and returns the number of entries in all.
    pub fn push(&mut self, entries: impl Iterator<Item = (I, T)>) -> usize {
        let (start, indices, values) =
            (self.values.len(), self.indices.to_mut(), self.values.to_mut());
        for (index, value) in entries {
            indices.push(index);
            values.push(value);
        }
        self.spans.push(start..values.len());
        values.len()
    }

    /// For lines that are columns.
    pub fn check_entries(&self) -> Result<()> {
        for column in 0..self.spans.len() {
            let (indices, values) = self.line(column);
            if let Some(t) = values.iter().position(|&value| !is_admissible(value)) {
                let (row, value) = (indices[t].to_usize(), values[t].into());
                return Err(DesignError::Entry { row, column, value });
            }
        }
        check_not_tiny((0..self.spans.len()).flat_map(|j| self.line(j).1).map(|&x| x.into()))
    }

    /// The same memory under types of the same sizes. Checked indices are not negative.
    pub fn cast<J: SparseIndex, U: Element>(self) -> Compressed<'a, J, U> {
        Compressed { spans: self.spans, indices: cast(self.indices), values: cast(self.values) }
    }

    #[inline]
    pub fn line(&self, line: usize) -> (&[I], &[T]) {
        (&self.indices[self.spans[line].clone()], &self.values[self.spans[line].clone()])
    }

    /// Rows to columns, by a counting sort.
    pub fn transposed(&self, n_cols: usize) -> Result<Compressed<'static, I, T>> {
        let n_rows = self.spans.len();
        let mut spans = filled(0..0, n_cols)?;
        for row in 0..n_rows {
            self.line(row).0.iter().for_each(|j| spans[j.to_usize()].end += 1);
        }
        let mut total = 0;
        for span in &mut spans {
            (*span, total) = (total..total, total + span.end);
        }
        let (mut indices, mut values) =
            (filled(I::default(), total)?, filled(T::default(), total)?);
        for row in 0..n_rows {
            let index = I::try_from(row).map_err(|_| DesignError::Shape { n_rows, n_cols })?;
            let (columns, entries) = self.line(row);
            for (j, &value) in columns.iter().zip(entries) {
                let next = &mut spans[j.to_usize()].end;
                (indices[*next], values[*next]) = (index, value);
                *next += 1;
            }
        }
        Ok(Compressed { spans, indices: indices.into(), values: values.into() })
    }
}

fn filled<V: Clone>(value: V, len: usize) -> Result<Vec<V>> {
    let mut all = Vec::new();
    all.try_reserve_exact(len).map_err(|_| DesignError::TooLarge)?;
    all.resize(len, value);
    Ok(all)
}

fn cast<A: Pod, B: Pod>(entries: Cow<'_, [A]>) -> Cow<'_, [B]> {
    match entries {
        Cow::Borrowed(entries) => Cow::Borrowed(bytemuck::cast_slice(entries)),
        Cow::Owned(entries) => Cow::Owned(bytemuck::cast_vec(entries)),
    }
}
