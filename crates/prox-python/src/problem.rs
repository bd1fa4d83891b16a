//! The package's dataclasses, read field by field. It has checked their types.

use std::sync::Arc;
use std::sync::mpsc::Sender;

use prox_core::{Groups, GroupsError, SparseOperator};
use prox_models::{AlphaGrid, ClassWeights, Grouping, Limits, ModelError, Regression};
use prox_models::{PenaltyShape, PenaltySpec, Standardize, Ungrouped};
use pyo3::prelude::*;

use crate::cluster::{Question, Relay};
use crate::custom::{Custom, Source, Weighted};
use crate::data::Rows;
use crate::error::choose;
use crate::family::Family;
use crate::frame::{Frame, Terms};
use crate::matrix::{Shape, Vector};

const SCALINGS: [(&str, Standardize); 5] = [
    ("auto", Standardize::Auto),
    ("none", Standardize::None),
    ("columns", Standardize::Columns),
    ("groups", Standardize::Groups),
    ("orthonormal", Standardize::Orthonormal),
];

const UNGROUPED: [(&str, Ungrouped); 4] = [
    ("refuse", Ungrouped::Refuse),
    ("unpenalized", Ungrouped::Unpenalized),
    ("single", Ungrouped::Single),
    ("drop", Ungrouped::Drop),
];

#[derive(FromPyObject)]
pub enum Data {
    Rows(Rows),
    Frame(Rows<(String, Shape, Py<Frame>)>),
    Cluster {
        n_columns: usize,
        n_responses: usize,
        has_offsets: bool,
        holds_frames: bool,
        ask: Py<PyAny>,
    },
}

/// The columns of all listed groups, where each starts among them, their weights, and the number of groups with those
/// that `ungrouped` adds.
#[derive(FromPyObject)]
pub struct Members(Vector<usize>, Vector<usize>, Option<Vector<f64>>, usize);

/// A matrix's shape, and the row, column and value of each entry.
type Entries = (Shape, Vector<usize>, Vector<usize>, Vector<f64>);

/// Of the groups, the columns and the classes.
pub type Names = [Option<Vec<String>>; 3];

#[derive(FromPyObject)]
pub struct Settings {
    family: Family,
    balances_classes: bool,
    class_weights: Option<Vector<f64>>,
    /// Its shape, its parameter, and any weights of its entries.
    penalty: (String, f64, Option<Vector<f64>>),
    /// The generalized lasso's `D`.
    penalty_matrix: Option<Entries>,
    /// In its place, a penalty that is written in Python.
    pub custom: Option<Source>,
    may_overlap: bool,
    ungrouped: String,
    terms: Option<Terms>,
    positive: bool,
    adaptive: bool,
    pub relax: f64,
    fit_intercept: bool,
    standardize: String,
    alphas: Option<Vector<f64>>,
    n_alphas: usize,
    min_ratio: Option<f64>,
    max_active_groups: Option<usize>,
    n_threads: Option<usize>,
    tol: f64,
    max_iter: usize,
}

impl Settings {
    pub fn penalty(&self) -> Result<PenaltySpec, ModelError> {
        let (ref name, parameter, ref weights) = self.penalty;
        if let Some(((n_rows, n_cols), rows, columns, values)) = &self.penalty_matrix {
            let entries =
                rows.iter().zip(&**columns).zip(&**values).map(|((&i, &j), &it)| (i, j, it));
            let shape = PenaltyShape::Generalized {
                matrix: SparseOperator::new(*n_rows, *n_cols, entries)?,
            };
            return Ok(PenaltySpec { shape, is_positive: self.positive });
        }
        let entry_weights = weights.as_deref().map(Vec::from);
        let shapes = [
            ("slope", PenaltyShape::Slope { weights: entry_weights.clone(), fdr: parameter }),
            ("group_lasso", PenaltyShape::GroupLasso),
            ("sparse", PenaltyShape::Sparse { l1_ratio: parameter, entry_weights }),
            ("elastic_net", PenaltyShape::ElasticNet { l1_ratio: parameter }),
            ("mcp", PenaltyShape::Mcp { gamma: parameter }),
            ("scad", PenaltyShape::Scad { gamma: parameter }),
        ];
        Ok(PenaltySpec { shape: choose("penalty", name, &shapes)?, is_positive: self.positive })
    }
}

pub struct Problem {
    pub data: Data,
    pub groups: Members,
    pub names: Names,
    pub settings: Settings,
}

impl Problem {
    /// The penalty for one call, if it is written in Python.
    pub fn custom(&self, py: Python<'_>) -> Option<Arc<Custom>> {
        Some(Custom::new(py, self.settings.custom.as_ref()?, self.groups.3))
    }

    pub fn regression(
        &self,
        questions: &Sender<Question>,
        custom: Option<Arc<Custom>>,
    ) -> Result<Regression<'_>, ModelError> {
        let Self { settings, names: [.., classes], .. } = self;
        let Settings { ref family, n_alphas, min_ratio, max_active_groups, .. } = *settings;
        let Settings { ref alphas, tol, max_iter, n_threads, .. } = *settings;
        let standardize = choose("standardize", &settings.standardize, &SCALINGS)?;
        let mut it = match &self.data {
            Data::Rows(rows) => {
                let x = rows.x.design()?;
                let n_cols = x.n_cols();
                self.with_columns(
                    rows.weigh(Regression::from_coded(x, rows.y.code(family)?)?),
                    n_cols,
                )?
            }
            Data::Frame(rows) => {
                let frame = rows.x.2.get().0.clone();
                self.with_terms(
                    rows.weigh(Regression::from_coded_frame(frame, rows.y.code(family)?)?),
                )
            }
            &Data::Cluster {
                n_columns: n_cols, n_responses, has_offsets, holds_frames, ..
            } => {
                let relay = Relay {
                    n_cols,
                    n_responses,
                    has_offsets,
                    holds_frames,
                    questions: questions.clone(),
                };
                let it = Regression::from_cluster(relay)
                    .builtin_family(family.builtin, &family.parameters)?;
                if holds_frames { self.with_terms(it) } else { self.with_columns(it, n_cols)? }
            }
        };
        it = classes.iter().fold(it, Regression::class_names);
        let given = settings.class_weights.as_deref().map(|all| ClassWeights::Given(all.into()));
        let balanced = settings.balances_classes.then_some(ClassWeights::Balanced);
        it = given.or(balanced).into_iter().fold(it, Regression::class_weights);
        let alphas = alphas.as_deref().map(Vec::from);
        // Threads would only take turns at the GIL.
        let n_threads = if custom.is_some() { Some(1) } else { n_threads };
        it = match custom {
            Some(custom) => it.penalty_from(move |base| Weighted::boxed(custom.clone(), &base)),
            None => it.builtin_penalty(settings.penalty()?),
        };
        Ok(it
            .ungrouped(choose("ungrouped", &settings.ungrouped, &UNGROUPED)?)
            .adaptive(settings.adaptive)
            .relax(settings.relax)
            .fit_intercept(settings.fit_intercept)
            .standardize(standardize)
            .grid(AlphaGrid { alphas, n_alphas, min_ratio, max_active_groups })
            .limits(Limits { tol, max_iter, n_threads }))
    }

    /// Sets the terms of a frame, and their weights.
    fn with_terms<'r>(&self, it: Regression<'r>) -> Regression<'r> {
        let it = self.groups.2.as_deref().into_iter().fold(it, Regression::group_weights);
        self.settings.terms.clone().map(Terms::native).into_iter().fold(it, Regression::terms)
    }

    /// An overlap in the user's names, with the setting that allows it.
    fn named(&self, error: GroupsError) -> ModelError {
        let name = |list: usize, place: usize| {
            self.names[list]
                .as_ref()
                .map_or(place.to_string(), |names| format!("{:?}", names[place]))
        };
        match error {
            GroupsError::Overlap { column, first, second } if first != second => {
                ModelError::Value {
                    place: format!("the column {}", name(1, column)),
                    value: format!("in the groups {} and {}", name(0, first), name(0, second)),
                    allowed: "in only one: groups may overlap with penalty=LatentGroupLasso()"
                        .into(),
                }
            }
            error => error.into(),
        }
    }

    /// Sets the groups and the names of a matrix.
    fn with_columns<'r>(
        &self,
        it: Regression<'r>,
        n_cols: usize,
    ) -> Result<Regression<'r>, ModelError> {
        let Members(columns, bounds, weights, _) = &self.groups;
        let lists = bounds.windows(2).map(|at| &columns[at[0]..at[1]]);
        let mut grouping = if self.settings.may_overlap {
            Grouping::overlapping(n_cols, lists)?
        } else {
            Grouping::disjoint(
                Groups::from_indices(n_cols, lists).map_err(|error| self.named(error))?,
            )
        };
        grouping.names = self.names[0].clone();
        grouping.weights = weights.as_deref().map(Vec::from);
        Ok(self.names[1].iter().fold(it.grouping(grouping), Regression::column_names))
    }
}
