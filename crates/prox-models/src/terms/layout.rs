//! Where each group's columns stand in the matrix that a solver sees.
//!
//! That matrix has a *place* for each column of each group, so a column that is in two groups is repeated. The
//! repeats are a view. An interaction's group repeats both variables' columns, so that it brings their main
//! effects with it: Lim and Hastie 2015, *Learning interactions via hierarchical group-lasso regularization*.

use std::ops::Range;
use std::sync::Arc;

use prox_core::Groups;

use super::members::Members;
use crate::error::Result;
use crate::model::encoding::{Coding, Encoding};
use crate::runtime::memory::{PER_COLUMN, check_room};

pub struct Layout {
    /// The column at each place, if some are repeated.
    pub sources: Option<Arc<[usize]>>,
    /// The places of each group that results speak of.
    pub groups: Groups,
    /// The places that the penalty takes together. Any others are unpenalised.
    pub penalised: Groups,
    /// What each of those is.
    pub parts: Vec<Part>,
    /// The sets of places that share one scale, such as a factor's levels. Any other place is a plain number.
    pub units: Groups,
    /// The places that indicate a missing number.
    pub indicators: Vec<usize>,
    /// For a frame, the variable or the interaction at each place.
    terms: Option<Vec<usize>>,
}

/// A penalised part of a group.
#[derive(Clone, Copy)]
pub struct Part {
    pub group: usize,
    pub kind: PartKind,
    /// The group's, unless it has the penalty's default.
    pub weight: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PartKind {
    /// Straight lines, factors and indicators of missing values.
    Main,
    /// What the group's curves add to their straight lines.
    Curve,
    Interaction,
}

impl Part {
    pub fn is_left_out(&self) -> bool {
        self.weight == Some(f64::INFINITY)
    }
}

impl Layout {
    /// Of a frame with this `encoding`, or else of a matrix. Groups that `may_overlap` always get places of their own.
    pub fn new(members: &Members, may_overlap: bool, encoding: Option<&Encoding>) -> Result<Self> {
        match encoding {
            Some(encoding) => Builder::new(encoding)?.lay_out(members),
            None => Self::of_matrix(members, may_overlap),
        }
    }

    fn of_matrix(members: &Members, may_overlap: bool) -> Result<Self> {
        let (lists, n_cols) = (&members.lists, members.is_unpenalised.len());
        let (groups, sources) = if may_overlap {
            let mut is_ungrouped = vec![true; n_cols];
            lists.members().iter().for_each(|&j| is_ungrouped[j] = false);
            let ungrouped = (0..n_cols).filter(|&j| is_ungrouped[j]);
            let sources =
                Arc::<[usize]>::from_iter(lists.members().iter().copied().chain(ungrouped));
            let spans = lists.iter().scan(0, |end, list| {
                *end += list.len();
                Some(*end - list.len()..*end)
            });
            (Groups::from_ranges(sources.len(), spans)?, Some(sources))
        } else {
            (Groups::from_indices(n_cols, lists.iter())?, None)
        };
        let parts = lists.iter().enumerate().filter(|(_, list)| members.is_penalised(list));
        let part =
            |(group, _)| Part { group, kind: PartKind::Main, weight: members.weights[group] };
        let parts = Vec::from_iter(parts.map(part));
        let penalised = if parts.len() == groups.len() {
            groups.clone()
        } else {
            Groups::from_indices(
                groups.n_features(),
                parts.iter().map(|part| groups.group(part.group)),
            )?
        };
        let units = Groups::from_ranges(groups.n_features(), [])?;
        Ok(Self { sources, groups, penalised, parts, units, indicators: Vec::new(), terms: None })
    }

    /// The same places under the lasso, each penalised by itself.
    pub fn as_lasso(&self) -> Result<Self> {
        let singletons = Groups::singletons(self.groups.n_features())?;
        let part = |group| Part { group, kind: PartKind::Main, weight: None };
        Ok(Self {
            sources: self.sources.clone(),
            parts: (0..singletons.len()).map(part).collect(),
            units: Groups::from_ranges(singletons.len(), [])?,
            groups: singletons.clone(),
            penalised: singletons,
            indicators: Vec::new(),
            terms: None,
        })
    }

    /// The caller's column or variable at a `place`. A frame's interactions are numbered after its variables.
    pub fn variable(&self, place: usize) -> usize {
        match (&self.terms, &self.sources) {
            (Some(terms), _) => terms[place],
            (None, Some(sources)) => sources[place],
            (None, None) => place,
        }
    }

    pub fn is_plain_number(&self, place: usize) -> bool {
        self.units.group_of(place).is_none()
    }

    /// Whether the penalty has a part of this `kind` that is not left out.
    pub fn has(&self, kind: PartKind) -> bool {
        self.parts.iter().any(|part| part.kind == kind && !part.is_left_out())
    }
}

/// A frame's layout so far. Its encoded columns are the first places, and their repeats follow.
struct Builder<'e> {
    encoding: &'e Encoding,
    spans: Vec<Range<usize>>,
    sources: Vec<usize>,
    terms: Vec<usize>,
    /// For each variable, the first group that has it, and whether every group that has it is left out.
    homes: Vec<Option<(usize, bool)>>,
    groups: Vec<Vec<usize>>,
    penalised: Vec<Vec<usize>>,
    parts: Vec<Part>,
    units: Vec<Range<usize>>,
    indicators: Vec<usize>,
}

impl<'e> Builder<'e> {
    fn new(encoding: &'e Encoding) -> Result<Self> {
        check_room("so many columns", PER_COLUMN * encoding.n_cols() as f64)?;
        let spans = Vec::from_iter(encoding.spans());
        let of_term = |(term, span): (usize, &Range<usize>)| std::iter::repeat_n(term, span.len());
        Ok(Self {
            encoding,
            sources: (0..encoding.n_cols()).collect(),
            terms: spans.iter().enumerate().flat_map(of_term).collect(),
            spans,
            homes: vec![None; encoding.variables.len()],
            groups: Vec::new(),
            penalised: Vec::new(),
            parts: Vec::new(),
            units: Vec::new(),
            indicators: Vec::new(),
        })
    }

    fn lay_out(mut self, members: &Members) -> Result<Layout> {
        for (list, &weight) in members.lists.iter().zip(&members.weights) {
            self.add_group(list, weight, members.is_penalised(list));
        }
        for variable in 0..self.homes.len() {
            if self.homes[variable].is_none() {
                self.place(variable);
            }
        }
        for (pair, &weight) in members.weights[members.lists.len()..].iter().enumerate() {
            self.add_interaction(pair, weight);
        }
        let n_places = self.sources.len();
        self.units.retain(|unit| !unit.is_empty());
        Ok(Layout {
            sources: (n_places > self.encoding.n_cols()).then(|| self.sources.into()),
            groups: Groups::from_indices(n_places, self.groups)?,
            penalised: Groups::from_indices(n_places, self.penalised)?,
            parts: self.parts,
            units: Groups::from_ranges(n_places, self.units)?,
            indicators: self.indicators,
            terms: Some(self.terms),
        })
    }

    /// New places for the first `count` columns of a `variable`.
    fn repeat(&mut self, variable: usize, count: usize) -> Range<usize> {
        let first = self.sources.len();
        self.sources.extend(self.spans[variable].clone().take(count));
        self.terms.resize(self.sources.len(), variable);
        first..self.sources.len()
    }

    /// The places of a variable's main part and of its curve, which are repeats if some group has it already.
    fn place(&mut self, variable: usize) -> [Range<usize>; 2] {
        let (coding, own) =
            (&self.encoding.variables[variable].coding, self.spans[variable].clone());
        let span =
            if self.homes[variable].is_some() { self.repeat(variable, own.len()) } else { own };
        let (indicator, curve) =
            (span.start + coding.margin_width(), span.end - coding.curve_width());
        if matches!(coding, Coding::Factor { .. }) {
            self.units.push(span.start..indicator);
        }
        self.units.extend([indicator..curve, curve..span.end]);
        self.indicators.extend(indicator..curve);
        [span.start..curve, curve..span.end]
    }

    fn add_group(&mut self, list: &[usize], weight: Option<f64>, is_penalised: bool) {
        let is_identifier = |&variable: &usize| self.encoding.is_left_out(variable);
        let weight = if list.iter().all(is_identifier) { Some(f64::INFINITY) } else { weight };
        let (group, is_left_out) =
            (self.groups.len(), is_penalised && weight == Some(f64::INFINITY));
        let (mut all, mut main, mut curves) = (Vec::new(), Vec::new(), Vec::new());
        for &variable in list {
            let [own, curve] = self.place(variable);
            all.extend(own.start..curve.end);
            main.extend(own);
            curves.extend(curve);
            self.homes[variable].get_or_insert((group, true)).1 &= is_left_out;
        }
        self.groups.push(all);
        for (kind, places) in [(PartKind::Main, main), (PartKind::Curve, curves)] {
            if is_penalised && !places.is_empty() {
                self.parts.push(Part { group, kind, weight });
                self.penalised.push(places);
            }
        }
    }

    fn add_interaction(&mut self, index: usize, mut weight: Option<f64>) {
        let (pair, products) =
            (self.encoding.pairs[index], self.spans[self.homes.len() + index].clone());
        let mut places = Vec::from_iter(products.clone());
        self.groups.push(places.clone());
        self.units.push(products);
        if pair.is_left_out {
            weight = Some(f64::INFINITY);
        } else {
            for variable in pair.variables {
                let margin =
                    self.repeat(variable, self.encoding.variables[variable].coding.margin_width());
                if let Some((home, is_left_out)) = self.homes[variable] {
                    self.groups[home].extend(margin.clone());
                    // Otherwise it would bring back a variable that is left out.
                    weight = if is_left_out { Some(f64::INFINITY) } else { weight };
                }
                places.extend(margin.clone());
                self.units.push(margin);
            }
        }
        self.parts.push(Part { group: self.groups.len() - 1, kind: PartKind::Interaction, weight });
        self.penalised.push(places);
    }
}
