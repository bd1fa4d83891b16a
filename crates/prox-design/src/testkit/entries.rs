use prox_core::vector::{add_scaled, dot, norm_linf};

use crate::Design;

/// A source of random vectors of any length, whose entries are as often negative as positive.
pub type Draw<'a> = &'a mut dyn FnMut(usize) -> Vec<f64>;
/// A law holds, or this is how it broke.
pub type Verdict = Result<(), String>;

/// A matrix written out, with products in plain loops.
pub struct Entries {
    pub columns: Vec<Vec<f64>>,
    /// The largest magnitude that went into an entry, which sets the size of rounding errors.
    pub largest: f64,
}

impl Entries {
    pub fn of(x: &dyn Design) -> Result<Self, String> {
        if x.n_rows() == 0 || x.n_cols() == 0 {
            return Err(format!("it is {} × {}", x.n_rows(), x.n_cols()));
        }
        let column = |j: usize| {
            let mut column = vec![0.0; x.n_rows()];
            x.add_product(&[j], &[1.0], &mut column);
            column
        };
        let columns = Vec::from_iter((0..x.n_cols()).map(column));
        let largest = columns.iter().map(|column| norm_linf(column)).fold(0.0, f64::max);
        Ok(Self { columns, largest })
    }

    pub fn n_rows(&self) -> usize {
        self.columns[0].len()
    }

    /// A bound on the length of a column.
    pub fn length(&self) -> f64 {
        self.largest * (self.n_rows() as f64).sqrt()
    }

    pub fn shifted(&self, shifts: &[f64]) -> Self {
        let columns = self.columns.iter().zip(shifts);
        let columns = columns.map(|(column, shift)| column.iter().map(|x| x - shift).collect());
        Self { columns: columns.collect(), largest: self.largest + norm_linf(shifts) }
    }

    pub fn add_product(&self, columns: &[usize], coefficients: &[f64], out: &mut [f64]) {
        columns.iter().zip(coefficients).for_each(|(&j, &x)| add_scaled(out, x, &self.columns[j]));
    }

    pub fn transpose_product(&self, columns: &[usize], vector: &[f64]) -> Vec<f64> {
        columns.iter().map(|&j| dot(&self.columns[j], vector)).collect()
    }

    /// `X[:, left]ᵀ W X[:, j]`.
    pub fn gram(&self, weights: Option<&[f64]>, left: &[usize], j: usize) -> Vec<f64> {
        self.transpose_product(left, &weighted(weights, &self.columns[j]))
    }

    /// Distinct columns, perhaps none: a run, or else in any order.
    pub fn draw_columns(&self, draw: Draw) -> Vec<usize> {
        let (keys, mut columns) = (draw(self.columns.len()), Vec::from_iter(0..self.columns.len()));
        if is_heads(draw) {
            columns.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]));
        }
        let len = draw_below(columns.len() + 1, draw);
        columns[draw_below(columns.len() + 1 - len, draw)..][..len].to_vec()
    }

    /// None, or from 0 to 1.5 with a quarter of them zero.
    pub fn draw_weights(&self, draw: Draw) -> Option<Vec<f64>> {
        let weights = draw_units(self.n_rows(), draw).into_iter().map(|x| (x + 0.5).max(0.0));
        is_heads(draw).then(|| weights.collect())
    }

    pub fn draw_shifts(&self, draw: Draw) -> Vec<f64> {
        let size = if self.largest > 0.0 { self.largest } else { 1.0 };
        draw_units(self.columns.len(), draw).iter().map(|x| x * size).collect()
    }
}

pub fn weighted(weights: Option<&[f64]>, vector: &[f64]) -> Vec<f64> {
    vector.iter().enumerate().map(|(i, x)| x * weights.map_or(1.0, |all| all[i])).collect()
}

/// Numbers from −1 to 1, whatever the kit's scale.
pub fn draw_units(len: usize, draw: Draw) -> Vec<f64> {
    let values = draw(len + 1);
    let largest = norm_linf(&values).max(f64::MIN_POSITIVE);
    values[..len].iter().map(|x| x / largest).collect()
}

/// A whole number below `end`, as the place of the largest of so many draws.
pub fn draw_below(end: usize, draw: Draw) -> usize {
    let keys = draw(end);
    (0..end).max_by(|&a, &b| keys[a].total_cmp(&keys[b])).unwrap_or(0)
}

pub fn is_heads(draw: Draw) -> bool {
    draw(1)[0] > 0.0
}
