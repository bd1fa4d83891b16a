//! A model's results as tables, which a host language only has to label.

use std::collections::HashMap;

use prox_core::vector::add_scaled;

use crate::error::Result;
use crate::model::fitted::Model;

/// One row of [`Model::coefficient_table`]. See there for an example.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CoefficientRow {
    /// Its group, unless it is in none.
    pub group: Option<usize>,
    /// Its column among those of the [`coefficients`](Model::coefficients).
    pub column: usize,
    /// For a frame, what the column stands for: a level, after its variable unless the group is that variable.
    pub label: Option<String>,
    /// The column's coefficient for each response. If groups overlap, it is this group's share.
    pub values: Vec<f64>,
}

impl Model {
    /// The columns of the active groups, and then those that are in no group.
    ///
    /// ```
    /// use prox_models::{Frame, Regression, Response};
    ///
    /// let frame = Frame::default().factor("town", ["Oslo", "Rome"].map(Some))?;
    /// let prices = Response::Values { values: vec![1.0, 3.0], n_responses: 1 };
    /// let table = Regression::from_frame(frame, prices)?.fit(0.1)?.coefficient_table()?;
    /// assert_eq!((table[1].label.as_deref(), table[1].values[0] > 0.0), (Some("Rome"), true));
    /// # Ok::<(), prox_models::ModelError>(())
    /// ```
    pub fn coefficient_table(&self) -> Result<Vec<CoefficientRow>> {
        let (metadata, count) = (&self.metadata, self.n_responses());
        let ungrouped = self.groups().ungrouped().iter().map(|&place| metadata.source(place));
        // Repeats of an ungrouped variable come after all of its own columns.
        let ungrouped = ungrouped.zip(self.groups().ungrouped()).filter(|&(column, &place)| {
            metadata.encoding.is_none() || column == place && !self.is_left_out(column)
        });
        let ungrouped = (None, Vec::from_iter(ungrouped.map(|(column, _)| column)));
        let active = self.active_groups.iter().map(|&k| (Some(k), self.columns(k)));
        let mut rows = Vec::new();
        for (group, columns) in active.chain([ungrouped]) {
            let mut labels = self.labels_of(group, &columns)?.into_iter();
            let mut shares = HashMap::new();
            for &place in group.map_or(self.groups().ungrouped(), |k| self.groups().group(k)) {
                let own =
                    self.coefficients.gather(&Vec::from_iter(place * count..(place + 1) * count));
                add_scaled(
                    shares.entry(metadata.source(place)).or_insert(vec![0.0; count]),
                    1.0,
                    &own,
                );
            }
            for column in columns {
                let values = shares[&column].clone();
                rows.push(CoefficientRow { group, column, label: labels.next(), values });
            }
        }
        Ok(rows)
    }

    fn is_left_out(&self, column: usize) -> bool {
        self.metadata
            .encoding
            .as_ref()
            .is_some_and(|own| own.is_left_out(self.metadata.term_of(column)))
    }

    /// One for each of a `group`'s `columns`, which are those of whole terms. A matrix has none.
    fn labels_of(&self, group: Option<usize>, columns: &[usize]) -> Result<Vec<String>> {
        let Some(encoding) = &self.metadata.encoding else { return Ok(Vec::new()) };
        let mut terms = Vec::from_iter(columns.iter().map(|&j| self.metadata.term_of(j)));
        terms.dedup();
        let mut labels = Vec::new();
        for &term in &terms {
            let name = encoding.name(term);
            let is_alone = terms.len() == 1 && group.is_some_and(|k| self.group_name(k) == name);
            labels.extend(self.column_labels(term)?.into_iter().map(|level| match &*level {
                _ if is_alone => level,
                "" => name.clone(),
                _ => format!("{name}:{level}"),
            }));
        }
        Ok(labels)
    }

    /// For each column of a matrix or variable of a frame, the summed spreads of the active groups that have it,
    /// scaled to a total of 1.
    pub fn importances(&self) -> Vec<f64> {
        let encoding = self.metadata.encoding.as_ref();
        let mut totals =
            vec![0.0; encoding.map_or(self.metadata.n_inputs, |own| own.variables.len())];
        for (&k, spread) in self.active_groups.iter().zip(&self.spreads) {
            for j in if encoding.is_some() { self.terms_in(k) } else { self.columns(k) } {
                // An interaction is no variable.
                if let Some(total) = totals.get_mut(j) {
                    *total += spread;
                }
            }
        }
        let sum = totals.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        totals.iter().map(|total| total / sum).collect()
    }
}
