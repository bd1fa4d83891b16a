//! Beyond its limits a bent effect is level, while a straight one goes on.
//!
//! The models of a path share their columns, and only some of them bend a number. So its own column is never
//! clamped, and a model that bends it takes back what that column adds beyond the limits.

use prox_core::vector::is_zero;
use prox_design::Design;

use crate::model::encoding::UNLIMITED;
use crate::model::fitted::Model;

/// A number that some of a path's models bend.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Levelling {
    pub column: usize,
    limits: [f64; 2],
    /// For each model and response, the column's coefficient if the model bends it, and else 0.
    slopes: Vec<f64>,
}

impl Levelling {
    /// For `models` of one regression.
    pub fn all_of(models: &[Model]) -> Vec<Self> {
        let (Some(encoding), count) = (&models[0].metadata.encoding, models[0].n_responses()) else {
            return Vec::new();
        };
        let mut all = Vec::new();
        for (variable, span) in encoding.variables.iter().zip(encoding.spans()) {
            let limits = variable.coding.limits();
            if limits == UNLIMITED {
                continue;
            }
            let line = Vec::from_iter(span.start * count..(span.start + 1) * count);
            let curve = Vec::from_iter((span.end - variable.coding.curve_width()) * count..span.end * count);
            let slopes = |model: &Model| {
                let beta = model.coefficients();
                if is_zero(&beta.gather(&curve)) { vec![0.0; count] } else { beta.gather(&line) }
            };
            all.push(Self { column: span.start, limits, slopes: models.iter().flat_map(slopes).collect() });
        }
        all.retain(|number| !is_zero(&number.slopes));
        all
    }

    /// Corrects the `links` of the rows of `x`, which stand by model and then by response.
    pub fn apply(&self, x: &dyn Design, links: &mut [f64]) {
        let mut values = vec![0.0; x.n_rows()];
        x.add_product(&[self.column], &[1.0], &mut values);
        for (i, value) in values.into_iter().enumerate() {
            let excess = value - value.clamp(self.limits[0], self.limits[1]);
            if excess != 0.0 {
                let each = links[i..].iter_mut().step_by(x.n_rows()).zip(&self.slopes);
                each.for_each(|(link, slope)| *link -= slope * excess);
            }
        }
    }
}
