//! Risk sets that lose rows as well as gain them, without a subtraction.
//!
//! A row is at risk for a span of times. Each span is the union of two shorter ones, which many share,
//! down to single bins. So the risks of the spans are added to those of their parts, and the hazards of the
//! parts to those of their spans. Nothing is subtracted.
//! Spans are cut as in a segment tree, so `n` rows and `T` times make at most about `2n + T log T`.

use std::collections::HashMap;
use std::ops::Range;

use crate::families::elementary::exp_each;

/// Cells are numbered from the bins on through the spans, each after its two parts.
#[derive(Clone, Debug)]
pub struct Spans {
    /// Each row's cell.
    pub places: Vec<usize>,
    n_bins: usize,
    parts: Vec<[usize; 2]>,
}

impl Spans {
    /// For rows that are at risk from their `bins` up to the times `ends`.
    pub fn new(bins: &[usize], ends: &[usize], n_times: usize) -> Self {
        let mut spans = Self { places: Vec::new(), n_bins: 2 * n_times, parts: Vec::new() };
        let mut known = HashMap::new();
        for (&bin, &end) in bins.iter().zip(ends) {
            let outlived = bin.div_ceil(2)..end;
            let rest = (!outlived.is_empty()).then(|| spans.cell(outlived, &mut known));
            let place = match (bin % 2 == 1, rest) {
                (true, Some(rest)) => spans.join([bin, rest]),
                (true, None) => bin,
                // The last time has no events.
                (false, _) => rest.unwrap_or(spans.n_bins - 2),
            };
            spans.places.push(place);
        }
        spans
    }

    fn cell(&mut self, times: Range<usize>, known: &mut HashMap<Range<usize>, usize>) -> usize {
        let (first, last) = (times.start, times.end - 1);
        if first == last {
            return 2 * first;
        } else if let Some(&cell) = known.get(&times) {
            return cell;
        }
        let level = (first ^ last).ilog2();
        let cut = last >> level << level;
        let parts = [self.cell(first..cut, known), self.cell(cut..times.end, known)];
        *known.entry(times).or_insert(self.join(parts))
    }

    fn join(&mut self, parts: [usize; 2]) -> usize {
        self.parts.push(parts);
        self.n_cells() - 1
    }

    pub fn n_cells(&self) -> usize {
        self.n_bins + self.parts.len()
    }

    fn each(&self) -> impl DoubleEndedIterator<Item = (usize, [usize; 2])> + ExactSizeIterator {
        self.parts.iter().enumerate().map(|(k, &parts)| (self.n_bins + k, parts))
    }

    /// From the largest value in each cell to the largest at each time.
    pub fn largest(&self, mut cells: Vec<f64>) -> Vec<f64> {
        for (cell, parts) in self.each().rev() {
            let own = cells[cell];
            for part in parts {
                cells[part] = if own > cells[part] { own } else { cells[part] };
            }
        }
        cells[..self.n_bins].chunks(2).map(|bins| bins[0].max(bins[1])).collect()
    }

    /// Each cell's scale, the least of its times' `tops`, and what turns a span's into those of its parts.
    pub fn scales(&self, tops: &[f64]) -> (Vec<f64>, Vec<[f64; 2]>) {
        let (mut scales, mut carries) =
            (vec![0.0; self.n_cells()], vec![[0.0; 2]; self.parts.len()]);
        scales.chunks_mut(2).zip(tops).for_each(|(bins, &top)| bins.fill(top));
        for ((cell, parts), carries) in self.each().zip(&mut carries) {
            let (first, second) = (scales[parts[0]], scales[parts[1]]);
            let own = if first < second { first } else { second };
            (scales[cell], *carries) = (own, [own - first, own - second]);
        }
        exp_each(carries.as_flattened_mut());
        (scales, carries)
    }

    /// Adds what is in each span to its bins.
    pub fn add_to_parts(&self, carries: &[[f64; 2]], cells: &mut [f64]) {
        for ((cell, [first, second]), carries) in self.each().zip(carries).rev() {
            cells[first] += carries[0] * cells[cell];
            cells[second] += carries[1] * cells[cell];
        }
    }

    /// Gives each span the sum of its bins.
    pub fn sum_parts(&self, carries: &[[f64; 2]], cells: &mut [f64]) {
        for ((cell, [first, second]), carries) in self.each().zip(carries) {
            cells[cell] = carries[0] * cells[first] + carries[1] * cells[second];
        }
    }
}
