//! Beyond its limits a bent effect is level, while a straight one goes on.
//!
//! The models of a path share their columns, and only some of them bend a number. So its own column is never
//! clamped, and a model that bends it takes back what that column adds beyond the limits.

use prox_core::vector::{add_scaled, is_zero};
use prox_design::Design;

use crate::model::encoding::{Coding, Curve};
use crate::model::fitted::Model;

/// An effect counts as straight while its bends are below this fraction of its line's rise over the knots.
const MAX_STRAIGHT_BEND: f64 = 0.1;

/// A number that some of a path's models bend.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Levelling {
    pub column: usize,
    limits: [f64; 2],
    /// For each model and response, the column's coefficient if the model bends it, and else 0.
    slopes: Vec<f64>,
}

impl Levelling {
    /// For `models` of one regression.
    pub fn all_of(models: &[Model]) -> Vec<Self> {
        let (Some(encoding), count) = (&models[0].metadata.encoding, models[0].n_responses())
        else {
            return Vec::new();
        };
        let mut all = Vec::new();
        for (variable, span) in encoding.variables.iter().zip(encoding.spans()) {
            let Coding::Number { curve: Some(curve @ Curve { limits: Some(limits), .. }), .. } =
                &variable.coding
            else {
                continue;
            };
            let mut slopes = Vec::new();
            for (model, response) in
                models.iter().flat_map(|model| (0..count).map(move |k| (model, k)))
            {
                let own = model
                    .coefficients()
                    .gather(&Vec::from_iter(span.clone().map(|j| j * count + response)));
                let is_straight =
                    is_straight(curve, own[0], &own[own.len() - curve.columns.len()..]);
                slopes.push(if is_straight { 0.0 } else { own[0] });
            }
            all.push(Self { column: span.start, limits: *limits, slopes });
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

/// Whether a line with this `slope`, plus a `curve` with these `coefficients`, is next to straight.
fn is_straight(curve: &Curve, slope: f64, coefficients: &[f64]) -> bool {
    let mut bends = vec![0.0; curve.knots.len()];
    for (column, &coefficient) in curve.columns.iter().zip(coefficients) {
        add_scaled(&mut bends, coefficient, column);
    }
    let width = |values: &[f64]| {
        values.iter().fold(f64::MIN, |a, &b| a.max(b))
            - values.iter().fold(f64::MAX, |a, &b| a.min(b))
    };
    width(&bends) <= MAX_STRAIGHT_BEND * slope.abs() * width(&curve.knots)
}
