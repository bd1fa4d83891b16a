//! A model of a frame, in the terms of its variables.

use prox_design::DesignRef;

use crate::error::{ModelError, Result, check_value};
use crate::model::encoding::{Coding, Encoding, MISSING, Pair, Variable};
use crate::model::fitted::Model;
use crate::terms::encode::Unseen;
use crate::terms::frame::Frame;

/// Enough points to draw a curve.
const N_POINTS: usize = 101;

/// A term's part in the predictor, over the values that its variables had in the fit.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Effect {
    /// One for each of its variables, with that one's name.
    pub axes: Vec<(String, Axis)>,
    /// The part at each point, with the last axis running fastest, and one response after another. With an
    /// intercept, its mean over the training rows is zero.
    pub values: Vec<f64>,
}

/// The points of an [`Effect`] along one variable.
#[derive(Clone, Debug, PartialEq)]
pub enum Axis {
    /// Evenly spaced, and then NaN if the fit had missing values.
    Numbers(Vec<f64>),
    /// All that the fit had.
    Levels(Vec<String>),
}

/// How a model reads a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableKind {
    /// As numbers.
    Number,
    /// As levels.
    Factor,
    /// Not at all, since it had another level in nearly every row.
    Identifier,
}

impl Model {
    fn encoding(&self) -> Result<&Encoding> {
        self.metadata
            .encoding
            .as_deref()
            .ok_or(ModelError::Unsuitable("the model was not fitted to a frame"))
    }

    /// The `x` that stands for a frame in this model's predictions, and in those of its path.
    ///
    /// Variables are matched by name, and others are ignored. A level that the fit has not seen gets
    /// the mean effect of the fit's rows, and [`unseen_levels`](Self::unseen_levels) counts those.
    pub fn encode(&self, frame: &Frame) -> Result<DesignRef<'static>> {
        self.encoding()?.design(frame, Unseen::Average)
    }

    /// The factors that have levels in `frame` which the fit has not seen, each with its number of such rows.
    pub fn unseen_levels(&self, frame: &Frame) -> Result<Vec<(&str, usize)>> {
        self.encoding()?.unseen_levels(frame)
    }

    /// The variables of its frame, if it had one. They are its first terms, and pairs of them follow.
    pub fn variables(&self) -> Option<Vec<(&str, VariableKind)>> {
        let kind = |coding: &Coding| match coding {
            Coding::Number { .. } => VariableKind::Number,
            Coding::Factor { .. } => VariableKind::Factor,
            Coding::Identifier => VariableKind::Identifier,
        };
        Some(
            self.encoding()
                .ok()?
                .variables
                .iter()
                .map(|own| (&*own.name, kind(&own.coding)))
                .collect(),
        )
    }

    /// What each column of a `term` stands for, such as a level. It is empty for a number itself.
    pub(crate) fn column_labels(&self, term: usize) -> Result<Vec<String>> {
        let (alone, mut labels) = (self.term_alone(term)?, Vec::new());
        match &alone.variables[..] {
            [a, b] => {
                for first in a.coding.margin_labels() {
                    let joined = |second| Vec::from_iter(first.into_iter().chain(second)).join(":");
                    labels.extend(b.coding.margin_labels().into_iter().map(joined));
                }
            }
            variables => {
                let coding = &variables[0].coding;
                labels.extend(
                    coding
                        .margin_labels()
                        .into_iter()
                        .map(|label| label.unwrap_or_default().to_owned()),
                );
                labels.resize(coding.width() - coding.curve_width(), MISSING.to_owned());
                labels.extend((1..=coding.curve_width()).map(|c| format!("(curve {c})")));
            }
        }
        Ok(labels)
    }

    /// The effect of term `k` of the [`term_names`](Self::term_names). That of a pair is what it adds to its variables' own.
    pub fn effect(&self, k: usize) -> Result<Effect> {
        let alone = self.term_alone(k)?;
        let axes = Vec::from_iter(alone.variables.iter().map(|own| (own.name.clone(), axis(own))));
        let (n_points, mut frame) =
            (axes.iter().map(|(_, axis)| axis.len()).product(), Frame::default());
        let mut repeats = n_points;
        for (variable, (name, axis)) in alone.variables.iter().zip(&axes) {
            repeats /= axis.len();
            let points = (0..n_points).map(|i| i / repeats % axis.len());
            frame = match (&variable.coding, axis) {
                (Coding::Factor { levels, .. }, _) => {
                    frame.factor(name, points.map(|at| levels[at].as_ref()))
                }
                (_, Axis::Numbers(all)) => frame.numbers(name, points.map(|at| all[at]).collect()),
                _ => Ok(frame),
            }?;
        }
        let (x, count) = (alone.design(&frame, Unseen::Average)?, self.n_responses());
        let columns = Vec::from_iter(self.metadata.span(k));
        let first = x.n_cols() - columns.len();
        let (mut centres, mut factors) = (vec![0.0; x.n_cols()], vec![0.0; count * x.n_cols()]);
        for (t, beta, centre) in self.non_zeros() {
            if let Ok(place) = columns.binary_search(&self.metadata.source(t / count)) {
                centres[first + place] = centre;
                factors[t % count * x.n_cols() + first + place] += beta;
            }
        }
        let mut values = vec![0.0; count * n_points];
        x.shifted(&centres).add_product(&Vec::from_iter(0..x.n_cols()), &factors, &mut values);
        Ok(Effect { axes, values })
    }

    /// An encoding whose last term is term `k`.
    fn term_alone(&self, k: usize) -> Result<Encoding> {
        let encoding @ Encoding { variables, pairs, .. } = self.encoding()?;
        let is_fitted = k < variables.len() + pairs.len() && !encoding.is_left_out(k);
        check_value(is_fitted, "the term", k, "one that the model has, and has not left out")?;
        let (variables, pairs) = match k.checked_sub(variables.len()) {
            None => (vec![variables[k].clone()], Vec::new()),
            Some(pair) => {
                let sides = pairs[pair].variables.map(|side| variables[side].clone());
                (sides.into(), vec![Pair { variables: [0, 1], is_left_out: false }])
            }
        };
        Ok(Encoding { variables, pairs, allows_missing: true })
    }
}

impl Axis {
    fn len(&self) -> usize {
        match self {
            Self::Numbers(all) => all.len(),
            Self::Levels(all) => all.len(),
        }
    }
}

fn axis(variable: &Variable) -> Axis {
    let Coding::Number { range: [least, largest], has_indicator, .. } = variable.coding else {
        return Axis::Levels(
            variable.coding.margin_labels().into_iter().flatten().map(String::from).collect(),
        );
    };
    let point = |i: usize| least + (largest - least) * (i as f64 / (N_POINTS - 1) as f64);
    Axis::Numbers((0..N_POINTS).map(point).chain(has_indicator.then_some(f64::NAN)).collect())
}
