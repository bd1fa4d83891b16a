//! The ways to give a regression its response.

use std::fmt::Display;

use prox_core::{Family, Target};
use prox_design::IntoDesign;
use prox_losses::{Logistic, Multinomial};

use crate::{ModelError, Regression};

/// The most responses or classes.
pub const MAX_RESPONSES: usize = 1024;

impl<'a> Regression<'a> {
    /// A regression of several responses, which stand one after another in `y`, as offsets and
    /// predictions do. A group spans all responses, and keeps the root of its columns as its weight.
    pub fn multi_task(
        x: impl IntoDesign<'a>,
        y: &[f64],
        n_responses: usize,
    ) -> Result<Self, ModelError> {
        check_count("the number of responses", n_responses)?;
        let x = x.into_design()?;
        let n_rows = x.n_rows();
        if n_responses > 1 {
            crate::error::check_size(
                "y",
                "entries for each response",
                n_rows,
                y.len().div_ceil(n_responses),
            )?;
            if let Some(t) = y.iter().position(|value| !value.is_finite()) {
                return Err(ModelError::value(
                    format!("y[{}, {}]", t % n_rows, t / n_rows),
                    y[t],
                    "finite",
                ));
            }
        }
        Self::with_responses(x, y, n_responses)
    }

    /// A logistic regression of labels of any type. Of two classes, the larger is the positive one.
    /// More are multinomial, with a response for each in ascending order.
    pub fn classifier<L: PartialOrd + Display>(
        x: impl IntoDesign<'a>,
        labels: &[L],
    ) -> Result<Self, ModelError> {
        let (x, mut classes) = (x.into_design()?, Vec::<&L>::new());
        crate::error::check_size("labels", "entries", x.n_rows(), labels.len())?;
        for (i, label) in labels.iter().enumerate() {
            if label.partial_cmp(classes.first().unwrap_or(&label)).is_none() {
                return Err(ModelError::value(format!("labels[{i}]"), label, "a class"));
            }
            let place = classes.partition_point(|&class| class < label);
            if classes.get(place) != Some(&label) {
                classes.insert(place, label);
                check_count("the number of classes", classes.len())?;
            }
        }
        Self::check_shape(
            x.n_rows(),
            x.n_cols(),
            if classes.len() > 2 { classes.len() } else { 1 },
        )?;
        let indicator =
            |&class: &&L| labels.iter().map(|label| f64::from(label == class)).collect::<Vec<_>>();
        let regression = match classes[..] {
            [only] => return Err(ModelError::OneClass { class: only.to_string() }),
            [_, positive] => Self::new(x, &indicator(&positive))?.family(Logistic),
            _ => Self::multi_task(
                x,
                &Vec::from_iter(classes.iter().flat_map(indicator)),
                classes.len(),
            )?
            .family(Multinomial::new(classes.len())?),
        };
        Ok(regression.class_names(classes))
    }

    /// The names of the classes: those that `y` holds as 0 and 1, or one for each response.
    pub fn class_names(self, names: impl IntoIterator<Item: Display>) -> Self {
        Self { classes: Some(names.into_iter().map(|name| name.to_string()).collect()), ..self }
    }
}

fn check_count(what: &str, count: usize) -> Result<(), ModelError> {
    if (1..=MAX_RESPONSES).contains(&count) {
        Ok(())
    } else {
        Err(ModelError::value(what, count, format!("from 1 to {MAX_RESPONSES}")))
    }
}

/// Refuses a multinomial family that was made for another number of classes.
pub fn check_class_count(family: &dyn Family, n_responses: usize) -> Result<(), ModelError> {
    let is_fine = family.facts().target != Target::Classes
        || family.parameters().first().is_none_or(|&count| count == n_responses as f64);
    is_fine
        .then_some(())
        .ok_or(ModelError::Unsuitable("a multinomial y needs one response per class"))
}
