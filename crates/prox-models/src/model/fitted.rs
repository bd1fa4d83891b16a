use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use prox_core::vector::is_zero;
use prox_core::{Family, Groups};
use prox_iterates::SparseVector;
use prox_solvers::Report;

use super::encoding::{Coding, Encoding};
use super::hazard::Hazard;
use super::metadata::Metadata;

/// A fitted model, `η = offset + b₀ + xᵀβ`, in the units of your own columns.
///
/// ```
/// # use prox_design::faer::mat;
/// # use prox_models::Regression;
/// let x = mat![[1.0], [3.0]];
/// let model = Regression::new(&x, &[0.0, 4.0])?.fit(1.0)?;
/// assert_eq!((model.intercept(), model.coefficients().to_vec()), (0.0, vec![1.0]));
/// assert_eq!(model.predict(&mat![[5.0]], None)?, [5.0]);
/// println!("{}", model.summary());
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone)]
pub struct Model {
    pub(crate) metadata: Arc<Metadata>,
    pub(crate) alpha: f64,
    pub(crate) refit_ridge: Option<f64>,
    pub(crate) coefficients: SparseVector,
    /// The training mean of each column in `coefficients`, and the predictor there. Predicting from
    /// these loses no digits to large means.
    pub(crate) centres: Vec<f64>,
    pub(crate) baselines: Vec<f64>,
    /// The caller's coefficients, if groups overlap.
    pub(crate) folded: Option<SparseVector>,
    pub(crate) active_groups: Vec<usize>,
    /// One per active group.
    pub(crate) spreads: Vec<f64>,
    /// The groups that enter the model's path, and where, in the order of entry.
    pub(crate) entries: Arc<[(usize, f64)]>,
    pub(crate) deviance_explained: f64,
    pub(crate) hazard: Option<Hazard>,
    pub(crate) report: Report,
}

impl Model {
    /// The strength at which it was fitted, or for a refit, at which its groups were selected.
    pub fn alpha(&self) -> f64 {
        self.alpha
    }

    /// The ridge, if this is a [refit](crate::Regression::refit).
    pub fn refit_ridge(&self) -> Option<f64> {
        self.refit_ridge
    }

    /// Whether its groups had [adaptive](crate::Regression::adaptive) weights.
    pub fn is_adaptive(&self) -> bool {
        self.metadata.steps.is_adaptive
    }

    /// The fraction of alpha that it was [relaxed](crate::Regression::relax) to; 1 if it was not.
    pub fn relaxation(&self) -> f64 {
        self.metadata.steps.relaxation
    }

    /// `β`. With `K` responses, entry `j·K + k` is that of column `j` for response `k`.
    pub fn coefficients(&self) -> &SparseVector {
        self.folded.as_ref().unwrap_or(&self.coefficients)
    }

    /// The number of responses, or of multinomial classes.
    pub fn n_responses(&self) -> usize {
        self.metadata.n_responses
    }

    /// `b₀`, or the first response's.
    pub fn intercept(&self) -> f64 {
        self.intercepts()[0]
    }

    /// `b₀` for each response.
    pub fn intercepts(&self) -> Vec<f64> {
        let mut moves = vec![0.0; self.n_responses()];
        for (t, beta, centre) in self.non_zeros() {
            moves[t % self.n_responses()] += centre * beta;
        }
        self.baselines.iter().zip(moves).map(|(baseline, moved)| baseline - moved).collect()
    }

    /// The non-zero groups, ascending.
    pub fn active_groups(&self) -> &[usize] {
        &self.active_groups
    }

    /// Each non-zero coefficient's place, its value and its centre.
    pub(crate) fn non_zeros(&self) -> impl Iterator<Item = (usize, f64, f64)> {
        self.coefficients.iter().zip(&self.centres).map(|((t, beta), &centre)| (t, beta, centre))
    }

    pub(crate) fn spread(&self, k: usize) -> Option<f64> {
        self.active_groups.binary_search(&k).ok().map(|at| self.spreads[at])
    }

    pub(crate) fn turn_into_means(&self, family: &dyn Family, links: &mut [f64]) {
        // A risk relative to `x = 0` would overflow on a column such as the year.
        if !family.facts().has_intercept() {
            links.iter_mut().for_each(|link| *link -= self.baselines[0]);
        }
        family.means(links);
    }

    /// `1 − deviance / null deviance` on the training rows. The null model has only the intercept
    /// and the offsets.
    pub fn deviance_explained(&self) -> f64 {
        self.deviance_explained
    }

    /// The objective and its certificate.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The groups. If they overlap, these are groups of repeated columns; see [`columns`](Self::columns).
    pub fn groups(&self) -> &Groups {
        &self.metadata.groups
    }

    /// Your columns in group `k`.
    ///
    /// # Panics
    /// If there is no such group.
    pub fn columns(&self, k: usize) -> Vec<usize> {
        let columns = self.groups().group(k).iter().map(|&place| self.metadata.source(place));
        // A frame's group also has the repeats that interactions make of its columns.
        let mut seen = HashSet::new();
        columns.filter(|&j| seen.insert(j)).collect()
    }

    /// The terms of a frame that are in group `k`, as positions among its [`term_names`](Self::term_names). For a
    /// matrix, there are none.
    ///
    /// # Panics
    /// If there is no such group.
    pub fn terms_in(&self, k: usize) -> Vec<usize> {
        let columns = self.columns(k).into_iter().filter(|_| self.metadata.encoding.is_some());
        let mut terms = Vec::from_iter(columns.map(|j| self.metadata.term_of(j)));
        terms.dedup();
        terms
    }

    /// The names of a frame's variables, and then those of its interactions. Unless groups were listed, each of these
    /// terms is the group with the same number.
    pub fn term_names(&self) -> Vec<String> {
        self.metadata.encoding.as_deref().map(Encoding::names).unwrap_or_default()
    }

    /// The names of the terms that the fit has left out by itself: identifiers, and interactions that are constant or
    /// have more cells than there are rows.
    pub fn left_out_terms(&self) -> Vec<String> {
        self.metadata.encoding.as_deref().map(Encoding::left_out).unwrap_or_default()
    }

    /// For group `k` of a frame: "linear", "curve" if it is bent in this model, "factor", "interaction",
    /// ["left out"](Self::left_out_terms), or "group" if it has several variables.
    pub fn form(&self, k: usize) -> Option<&'static str> {
        let encoding = self.metadata.encoding.as_deref().filter(|_| k < self.groups().len())?;
        let &[term] = &self.terms_in(k)[..] else { return Some("group") };
        let is_bent = |coding: &Coding| {
            let (end, count) = (self.metadata.span(term).end, self.n_responses());
            let curve = (end - coding.curve_width()) * count..end * count;
            !is_zero(&self.coefficients().gather(&Vec::from_iter(curve)))
        };
        Some(match encoding.variables.get(term).map(|variable| &variable.coding) {
            _ if encoding.is_left_out(term) => "left out",
            None => "interaction",
            Some(Coding::Factor { .. }) => "factor",
            Some(coding) if is_bent(coding) => "curve",
            Some(_) => "linear",
        })
    }

    /// The name of group `k`, which is its number unless names were given.
    ///
    /// # Panics
    /// If names were given and there is no such group.
    pub fn group_name(&self, k: usize) -> String {
        self.metadata.name(k)
    }

    /// The names of the columns, if they were given.
    pub fn column_names(&self) -> Option<&[String]> {
        self.metadata.column_names.as_deref()
    }

    /// Whether it was fitted with offsets, and so needs them to predict.
    pub fn has_offsets(&self) -> bool {
        self.metadata.has_offsets
    }

    /// The family's name.
    pub fn family_name(&self) -> &str {
        &self.metadata.family_name
    }

    /// The family's parameters, such as Huber's threshold.
    pub fn family_parameters(&self) -> &[f64] {
        &self.metadata.family_parameters
    }

    /// A classifier's classes, ascending.
    pub fn classes(&self) -> Option<&[String]> {
        self.metadata.classes.as_deref()
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model")
            .field("family", &self.family_name())
            .field("alpha", &self.alpha)
            .field("intercept", &self.intercept())
            .field("coefficients", self.coefficients())
            .field("report", &self.report)
            .finish_non_exhaustive()
    }
}
