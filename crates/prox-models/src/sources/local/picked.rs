use prox_design::DesignRef;

use super::table::Table;
use crate::data::predictors::Predictors;
use crate::data::views::repeated;
use crate::error::Result;
use crate::model::fitted::Model;

/// Some of a table's rows, for models that share their columns.
pub struct Picked<'t> {
    table: &'t Table<'t>,
    rows: &'t [usize],
    /// Of those rows alone, if they are a frame's.
    encoded: Option<DesignRef<'t>>,
}

impl<'t> Picked<'t> {
    pub fn new(table: &'t Table<'t>, rows: &'t [usize], like: &'t Model) -> Result<Self> {
        let frame = table.frame.as_ref().filter(|_| !rows.is_empty());
        let encoded = frame.map(|frame| like.encode(&frame.take(rows))).transpose()?;
        Ok(Self {
            table,
            rows,
            encoded: encoded.map(|x| repeated(x, like.metadata.sources.as_deref())),
        })
    }

    /// Their entries of vectors that have one for each of the table's rows.
    pub fn of(&self, vectors: &[f64]) -> Vec<f64> {
        let vectors = vectors.chunks(self.table.weights.len());
        vectors.flat_map(|vector| self.rows.iter().map(|&i| vector[i])).collect()
    }

    /// Each model's predictors, one after another.
    pub fn links(&self, models: &[Model]) -> Vec<f64> {
        let (predictors, offsets) = (Predictors::new(models), self.table.observed.offsets);
        match &self.encoded {
            _ if self.rows.is_empty() => Vec::new(),
            Some(x) => predictors.links(&**x, offsets.map(|all| self.of(all)).as_deref()),
            None => self.of(&predictors.links(&self.table.x_shared, offsets)),
        }
    }
}
