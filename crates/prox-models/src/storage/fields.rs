//! A model's fields as they are saved: those that a path's models share, and each fit's own.

use std::sync::Arc;

use prox_core::Groups;
use prox_iterates::SparseVector;
use prox_losses::Builtin;
use prox_solvers::{Certificate, Report};
use serde::{Deserialize, Serialize};

use super::envelope::damaged;
use crate::data::response::{MAX_RESPONSES, check_class_count};
use crate::error::Result;
use crate::model::encoding::Encoding;
use crate::model::fitted::Model;
use crate::model::genotypes::GenotypeRun;
use crate::model::hazard::{EventTimes, Hazard};
use crate::model::metadata::{Metadata, blocks};
use crate::model::steps::Steps;

const CERTIFICATES: [(Certificate, &str); 4] = [
    (Certificate::Stationary, "stationary"),
    (Certificate::DualityGap, "duality_gap"),
    (Certificate::KktResidual, "kkt_residual"),
    (Certificate::RoundingFloor, "rounding_floor"),
];

#[derive(Serialize, Deserialize)]
pub struct Stored {
    family: String,
    family_parameters: Vec<f64>,
    n_features: usize,
    n_responses: usize,
    sources: Option<Vec<usize>>,
    groups: Vec<Vec<usize>>,
    group_names: Option<Vec<String>>,
    column_names: Option<Vec<String>>,
    classes: Option<Vec<String>>,
    has_offsets: bool,
    entries: Vec<(usize, f64)>,
    fits: Vec<Fit>,
    // The envelope knows the version that each field from here on came with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    labels: Option<serde_json::Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    hazards: Option<Hazards>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    encoding: Option<Arc<Encoding>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    steps: Option<Steps>,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    genotypes: Arc<[GenotypeRun]>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_listed_groups: bool,
}

#[derive(Serialize, Deserialize)]
struct Hazards {
    times: Vec<(usize, Vec<f64>)>,
    /// For each fit.
    logs: Vec<Vec<Number>>,
}

#[derive(Serialize, Deserialize)]
struct Fit {
    alpha: f64,
    refit_ridge: Option<f64>,
    baselines: Vec<f64>,
    /// A column, its coefficient and its centre.
    terms: Vec<(usize, f64, f64)>,
    spreads: Vec<Number>,
    deviance_explained: Number,
    certificate: Option<String>,
    objective: Number,
    gap: Option<Number>,
    kkt_residual: Option<Number>,
    iterations: usize,
}

/// JSON has no infinity, and a fit that has not converged may report one.
#[derive(Serialize, Deserialize, Clone, Copy)]
#[serde(untagged)]
enum Number {
    Finite(f64),
    Bits { bits: u64 },
}

impl From<f64> for Number {
    fn from(x: f64) -> Self {
        if x.is_finite() { Self::Finite(x) } else { Self::Bits { bits: x.to_bits() } }
    }
}

impl From<Number> for f64 {
    fn from(number: Number) -> Self {
        match number {
            Number::Finite(x) => x,
            Number::Bits { bits } => f64::from_bits(bits),
        }
    }
}

impl Stored {
    /// `None` if there are no models.
    pub fn new(models: &[Model]) -> Option<Self> {
        let Model { metadata, entries, .. } = models.first()?;
        Some(Self {
            family: metadata.family_name.clone(),
            family_parameters: metadata.family_parameters.clone(),
            n_features: metadata.n_inputs,
            n_responses: metadata.n_responses,
            sources: metadata.sources.as_deref().map(Vec::from),
            groups: metadata.groups.iter().map(Vec::from).collect(),
            group_names: metadata.group_names.clone(),
            column_names: metadata.column_names.clone(),
            classes: metadata.classes.clone(),
            labels: metadata.labels.clone(),
            hazards: Hazards::new(models),
            encoding: metadata.encoding.clone(),
            steps: Some(metadata.steps).filter(|&steps| steps != Steps::ONE),
            genotypes: metadata.genotypes.clone(),
            has_listed_groups: metadata.has_listed_groups,
            has_offsets: metadata.has_offsets,
            entries: entries.to_vec(),
            fits: models.iter().map(Fit::new).collect(),
        })
    }

    pub fn restore(self) -> Result<Vec<Model>> {
        let n_columns = self.sources.as_ref().map_or(self.n_features, Vec::len);
        let groups = Groups::from_indices(n_columns, &self.groups).map_err(damaged)?;
        let is_in_range = self.n_features <= n_columns
            && self.sources.iter().flatten().all(|&j| j < self.n_features);
        if !is_in_range || !(1..=MAX_RESPONSES).contains(&self.n_responses) {
            return Err(damaged("its columns or responses are out of range"));
        }
        let fits =
            |names: &Option<Vec<String>>, len| names.as_ref().is_none_or(|all| all.len() == len);
        if !fits(&self.classes, self.n_responses.max(2))
            || !fits(&self.group_names, groups.len())
            || !fits(&self.column_names, self.n_features)
        {
            return Err(damaged("its names do not match its groups"));
        }
        let terms = (!self.has_listed_groups).then_some(&groups);
        if self.encoding.as_ref().is_some_and(|own| !own.is_consistent(terms, self.n_features)) {
            return Err(damaged("its encoding does not match its groups"));
        }
        if !GenotypeRun::are_consistent(&self.genotypes, self.n_features) {
            return Err(damaged("its genotypes do not match its columns"));
        }
        let steps = self.steps.unwrap_or(Steps::ONE);
        if !steps.is_in_range() {
            return Err(damaged("its relaxation is out of range"));
        }
        let parameters = &self.family_parameters;
        let built = Builtin::saved_as(&self.family).map(|builtin| builtin.build(parameters));
        // With another number of parameters, it is a custom family of the same name.
        let family = (built.transpose().map_err(damaged)?)
            .filter(|family| family.parameters().len() == parameters.len());
        if let Some(family) = &family {
            check_class_count(family.as_ref(), self.n_responses).map_err(damaged)?;
        }
        let metadata = Arc::new(Metadata {
            family,
            family_parameters: self.family_parameters,
            n_inputs: self.n_features,
            sources: self.sources.map(Arc::from),
            n_responses: self.n_responses,
            blocks: blocks(&groups, self.n_responses).map_err(damaged)?,
            family_name: self.family,
            groups,
            group_names: self.group_names,
            column_names: self.column_names,
            classes: self.classes,
            labels: self.labels,
            term_ends: self.encoding.as_deref().map(Encoding::term_ends).unwrap_or_default(),
            has_listed_groups: self.has_listed_groups,
            encoding: self.encoding,
            steps,
            genotypes: self.genotypes,
            has_offsets: self.has_offsets,
        });
        let entries: Arc<[_]> = self.entries.into();
        let fits = self.fits.into_iter().map(|fit| fit.restore(metadata.clone(), entries.clone()));
        let mut models = fits.collect::<Result<Vec<_>>>()?;
        self.hazards.map_or(Ok(()), |hazards| hazards.restore(&mut models))?;
        Ok(models)
    }
}

impl Hazards {
    fn new(models: &[Model]) -> Option<Self> {
        let logs = |model: &Model| {
            Some(model.hazard.as_ref()?.logs.iter().map(|&log| log.into()).collect())
        };
        let times = models.first()?.hazard.as_ref()?.times.to_vec();
        Some(Self { times, logs: models.iter().map(logs).collect::<Option<_>>()? })
    }

    fn restore(self, models: &mut [Model]) -> Result<()> {
        let (times, is_paired) = (EventTimes::from(self.times), self.logs.len() == models.len());
        for (model, logs) in models.iter_mut().zip(self.logs) {
            let logs = logs.into_iter().map(f64::from).collect();
            model.hazard = Some(Hazard { times: times.clone(), logs });
        }
        let is_whole =
            is_paired && models.iter().flat_map(|model| &model.hazard).all(Hazard::is_consistent);
        is_whole
            .then_some(())
            .ok_or_else(|| damaged("its hazards do not match its fits or its times"))
    }
}

impl Fit {
    fn new(model: &Model) -> Self {
        let report = model.report;
        let named = CERTIFICATES.iter().find(|known| Some(known.0) == report.certificate);
        Self {
            alpha: model.alpha,
            refit_ridge: model.refit_ridge,
            baselines: model.baselines.clone(),
            terms: model.non_zeros().collect(),
            spreads: model.spreads.iter().map(|&spread| spread.into()).collect(),
            deviance_explained: model.deviance_explained.into(),
            certificate: named.map(|known| known.1.into()),
            objective: report.objective.into(),
            gap: report.gap.map(Number::from),
            kkt_residual: report.kkt_residual.map(Number::from),
            iterations: report.iterations,
        }
    }

    fn restore(self, metadata: Arc<Metadata>, entries: Arc<[(usize, f64)]>) -> Result<Model> {
        let (n_features, terms) = (metadata.blocks.n_features(), &self.terms);
        let is_ordered =
            terms.iter().map(|term| term.0).chain([n_features]).is_sorted_by(|a, b| a < b);
        if !is_ordered || terms.iter().any(|term| term.1 == 0.0) {
            return Err(damaged("its terms are out of order, out of range or zero"));
        }
        let coefficients =
            SparseVector::from_entries(n_features, terms.iter().map(|term| (term.0, term.1)));
        let active_groups = coefficients.active_groups(&metadata.blocks);
        if self.spreads.len() != active_groups.len() || self.baselines.len() != metadata.n_responses
        {
            return Err(damaged("its spreads or baselines do not match its groups"));
        }
        let named = CERTIFICATES.iter().find(|known| Some(known.1) == self.certificate.as_deref());
        if named.is_some() != self.certificate.is_some() {
            return Err(damaged("its certificate is unknown"));
        }
        let report = Report {
            residuals: None,
            certificate: named.map(|known| known.0),
            objective: self.objective.into(),
            gap: self.gap.map(f64::from),
            kkt_residual: self.kkt_residual.map(f64::from),
            iterations: self.iterations,
        };
        let mut model = Model {
            folded: metadata.fold(&coefficients),
            metadata,
            alpha: self.alpha,
            refit_ridge: self.refit_ridge,
            coefficients,
            centres: terms.iter().map(|term| term.2).collect(),
            baselines: self.baselines,
            active_groups,
            spreads: self.spreads.into_iter().map(f64::from).collect(),
            entries,
            deviance_explained: self.deviance_explained.into(),
            hazard: None,
            report,
        };
        rank_entries(&mut model);
        Ok(model)
    }
}

/// A file may list its entries by group. Of those that enter together, the larger then counts as first.
fn rank_entries(model: &mut Model) {
    if !model.entries.is_sorted_by(|a, b| a.1 >= b.1) {
        let spread = |k: usize| model.spread(k).unwrap_or(0.0);
        let mut entries = model.entries.to_vec();
        entries.sort_by(|a, b| b.1.total_cmp(&a.1).then(spread(b.0).total_cmp(&spread(a.0))));
        model.entries = entries.into();
    }
}
