//! The groups of a frame's columns.
//!
//! A pair's group has copies of both variables' columns, so that it brings their main effects with it: Lim
//! and Hastie 2015, *Learning interactions via hierarchical group-lasso regularization*. The copies are a view.

use std::sync::Arc;

use prox_core::{Groups, NormL1};

use crate::error::{Result, check_size};
use crate::model::encoding::{Coding, Encoding};
use crate::runtime::memory::{PER_COLUMN, check_room};
use crate::spec::terms::Terms;

/// Without this factor a bend would enter as easily as a line, and small tables would be bent by noise. On real
/// tables it leaves the mean score as it is, and removes a fifth of those that trail a plain lasso.
const CURVE_WEIGHT: f64 = 1.25;

/// The groups as results show them and as the penalty has them, which differ only for a frame.
/// The places are the columns, and then their copies.
pub struct Layout {
    /// The column at each place, if there are copies.
    pub sources: Option<Arc<[usize]>>,
    /// The places of each term, which results speak of.
    pub terms: Groups,
    /// The places that are penalised together, and their weights unless those are the usual ones.
    pub penalised: Groups,
    pub weights: Vec<Option<f64>>,
    /// The places that share a scale, if that is known without a look at them.
    pub units: Option<Groups>,
    /// The places that indicate a missing number, ascending.
    pub indicators: Vec<usize>,
    /// The penalised groups that are curves, and those that are pairs. Groups that are left out are in neither.
    pub curves: Vec<usize>,
    pub pairs: Vec<usize>,
}

impl Layout {
    pub fn of_columns(
        groups: Groups,
        weights: Vec<Option<f64>>,
        sources: Option<Arc<[usize]>>,
    ) -> Self {
        Self {
            sources,
            weights,
            terms: groups.clone(),
            penalised: groups,
            units: None,
            indicators: Vec::new(),
            curves: Vec::new(),
            pairs: Vec::new(),
        }
    }

    /// What penalised group `k` is, in any layout of the same terms: its term, and whether it is that term's curve.
    pub fn role(&self, k: usize) -> (Option<usize>, bool) {
        let term_of = |k: usize| self.terms.group_of(*self.penalised.group(k).first()?);
        (term_of(k), k > 0 && term_of(k - 1) == term_of(k))
    }

    /// `given` has a weight for each term.
    pub fn of_terms(encoding: &Encoding, terms: &Terms, given: Option<&[f64]>) -> Result<Self> {
        let spans = Vec::from_iter(encoding.spans());
        check_size(
            "group_weights",
            "entries",
            spans.len(),
            given.map_or(spans.len(), <[f64]>::len),
        )?;
        given.map(|all| NormL1::new(1.0, all.len())?.with_weights(all)).transpose()?;
        check_room("so many columns", PER_COLUMN * encoding.n_cols() as f64)?;
        let mut sources = Vec::from_iter(0..encoding.n_cols());
        let mut places = Vec::from_iter(spans.iter().cloned().map(Vec::from_iter));
        let (mut penalised, mut weights, mut units) = (Vec::new(), Vec::new(), Vec::new());
        let (mut indicators, mut curves, mut pairs) = (Vec::new(), Vec::new(), Vec::new());
        let is_excluded = |term: usize| given.is_some_and(|all| all[term] == f64::INFINITY);
        for (term, (variable, span)) in encoding.variables.iter().zip(&spans).enumerate() {
            let weight = match variable.coding {
                Coding::Identifier => Some(f64::INFINITY),
                _ if terms.unpenalised.contains(&variable.name) => Some(0.0),
                _ => given.map(|all| all[term]),
            };
            let (margin, curve) = (
                span.start + variable.coding.margin_width(),
                span.end - variable.coding.curve_width(),
            );
            units.extend([span.start..margin, margin..curve, curve..span.end]);
            indicators.extend(margin..curve);
            penalised.push(Vec::from_iter(span.start..curve));
            weights.push(weight);
            if curve < span.end {
                curves.extend((!is_excluded(term)).then_some(penalised.len()));
                penalised.push(Vec::from_iter(curve..span.end));
                weights.push(Some(
                    CURVE_WEIGHT * weight.unwrap_or(1.0) * ((span.end - curve) as f64).sqrt(),
                ));
            }
        }
        for (term, pair) in (encoding.variables.len()..).zip(&encoding.pairs) {
            let mut group = places[term].clone();
            units.push(spans[term].clone());
            for k in pair.variables.into_iter().filter(|_| !pair.is_left_out) {
                let copies =
                    sources.len()..sources.len() + encoding.variables[k].coding.margin_width();
                sources.extend(spans[k].clone().take(copies.len()));
                places[k].extend(copies.clone());
                group.extend(copies.clone());
                units.push(copies);
            }
            // A pair would bring back a variable that its weight leaves out.
            if pair.is_left_out || pair.variables.into_iter().chain([term]).any(is_excluded) {
                weights.push(Some(f64::INFINITY));
            } else {
                weights.push(given.map(|all| all[term]));
                pairs.push(penalised.len());
            }
            penalised.push(group);
        }
        units.retain(|unit| !unit.is_empty());
        Ok(Self {
            terms: Groups::from_indices(sources.len(), places)?,
            penalised: Groups::from_indices(sources.len(), penalised)?,
            weights,
            indicators,
            curves,
            pairs,
            units: Some(Groups::from_ranges(sources.len(), units)?),
            sources: (sources.len() > encoding.n_cols()).then(|| sources.into()),
        })
    }
}
