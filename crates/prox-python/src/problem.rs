//! The package's dataclasses, read field by field. It has checked their types.

use std::sync::mpsc::Sender;

use prox_core::Groups;
use prox_models::{AlphaGrid, Grouping, ModelError, PenaltySpec, Regression, Standardize};
use pyo3::prelude::*;

use crate::cluster::{Question, Relay};
use crate::data::Rows;
use crate::error::choose;
use crate::family::Family;
use crate::matrix::Vector;
use crate::penalty::Penalty;

const SCALINGS: [(&str, Standardize); 5] = [
    ("auto", Standardize::Auto),
    ("none", Standardize::None),
    ("columns", Standardize::Columns),
    ("groups", Standardize::Groups),
    ("orthonormal", Standardize::Orthonormal),
];

#[derive(FromPyObject)]
pub enum Data {
    Rows(Rows),
    Cluster { n_columns: usize, has_offsets: bool, ask: Py<PyAny> },
}

/// The columns of all groups, where each group starts among them, and the groups' weights.
#[derive(FromPyObject)]
pub struct Members(Vector<usize>, Vector<usize>, Option<Vector<f64>>);

/// Of the groups, the columns and the classes.
pub type Names = [Option<Vec<String>>; 3];

#[derive(FromPyObject)]
pub struct Settings {
    family: Family,
    penalty: Penalty,
    may_overlap: bool,
    positive: bool,
    fit_intercept: bool,
    standardize: String,
    grid: Grid,
    limits: Limits,
}

#[derive(FromPyObject)]
struct Grid {
    alphas: Option<Vector<f64>>,
    n_alphas: usize,
    min_ratio: Option<f64>,
    max_active_groups: Option<usize>,
}

#[derive(FromPyObject)]
struct Limits {
    tol: f64,
    max_iter: usize,
    n_threads: Option<usize>,
}

pub struct Problem {
    pub data: Data,
    pub groups: Members,
    pub names: Names,
    pub settings: Settings,
}

impl Problem {
    pub fn regression(&self, questions: &Sender<Question>) -> Result<Regression<'_>, ModelError> {
        let Settings { family, penalty, grid, limits, .. } = &self.settings;
        let standardize = choose("standardize", &self.settings.standardize, &SCALINGS)?;
        let (mut it, n_cols) = match &self.data {
            Data::Rows(Rows { x, y, weights, offsets }) => {
                let (x, y) = (x.design()?, y.0.clone());
                let n_cols = x.n_cols();
                let it = Regression::from_response_as(x, y, family.builtin, &family.parameters)?;
                let it = weights.as_deref().into_iter().fold(it, Regression::weights);
                (offsets.as_deref().into_iter().fold(it, Regression::offsets), n_cols)
            }
            &Data::Cluster { n_columns: n_cols, has_offsets, .. } => {
                let relay = Relay { n_cols, has_offsets, questions: questions.clone() };
                let it = Regression::from_cluster(relay);
                (it.builtin_family(family.builtin, &family.parameters)?, n_cols)
            }
        };
        let [_, columns, classes] = &self.names;
        it = columns.iter().fold(it, Regression::column_names);
        it = classes.iter().fold(it, Regression::class_names);
        let Grid { n_alphas, min_ratio, max_active_groups, .. } = *grid;
        let Limits { tol, max_iter, n_threads } = *limits;
        let alphas = grid.alphas.as_deref().map(Vec::from);
        let penalty = PenaltySpec { shape: penalty.0.clone(), is_positive: self.settings.positive };
        Ok(it
            .grouping(self.grouping(n_cols)?)
            .builtin_penalty(penalty)
            .fit_intercept(self.settings.fit_intercept)
            .standardize(standardize)
            .grid(AlphaGrid { alphas, n_alphas, min_ratio, max_active_groups })
            .limits(prox_models::Limits { tol, max_iter, n_threads }))
    }

    fn grouping(&self, n_cols: usize) -> Result<Grouping, ModelError> {
        let Members(columns, bounds, weights) = &self.groups;
        let lists = bounds.windows(2).map(|at| &columns[at[0]..at[1]]);
        let mut grouping = if self.settings.may_overlap {
            Grouping::overlapping(n_cols, lists)?
        } else {
            Grouping::disjoint(Groups::from_indices(n_cols, lists)?)
        };
        grouping.names = self.names[0].clone();
        grouping.weights = weights.as_deref().map(Vec::from);
        Ok(grouping)
    }
}
