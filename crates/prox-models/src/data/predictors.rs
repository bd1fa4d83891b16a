use std::ops::ControlFlow;

use prox_design::{Design, DesignRef};

use super::levelling::Levelling;
use super::views::stacked;
use crate::model::fitted::Model;

/// How many models are worth predicting in one pass over `X`.
pub const MODELS_PER_PASS: usize = 8;
/// The multiplications in a piece of a pass: a fraction of a second.
const PIECE_WORK: usize = u32::MAX as usize;
/// Each piece reads and writes all the predictors, which fewer columns would not repay.
const LEAST_PIECE_WIDTH: usize = 64;

/// The linear predictors of some models of one regression, about centres that they share.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Predictors {
    centres: Vec<f64>,
    /// The coefficients that some model uses, ascending, and each model's values there.
    places: Vec<usize>,
    coefficients: Vec<Vec<f64>>,
    /// For each model, each response's predictor at the centres.
    baselines: Vec<Vec<f64>>,
    levellings: Vec<Levelling>,
}

impl Predictors {
    /// Of two training means for one column, the later counts.
    pub fn new(models: &[Model]) -> Self {
        let (metadata, count) = (&models[0].metadata, models[0].n_responses());
        let (mut centres, mut places) = (vec![0.0; metadata.n_inputs], Vec::new());
        for (t, _, centre) in models.iter().flat_map(Model::non_zeros) {
            centres[metadata.source(t / count)] = centre;
            places.push(t);
        }
        places.sort();
        places.dedup();
        let centres: Vec<f64> =
            (0..metadata.groups.n_features()).map(|j| centres[metadata.source(j)]).collect();
        let baselines = |model: &Model| {
            let mut baselines = model.baselines.clone();
            for (t, beta, own) in model.non_zeros() {
                baselines[t % count] += beta * (centres[t / count] - own);
            }
            baselines
        };
        Self {
            baselines: models.iter().map(baselines).collect(),
            coefficients: models.iter().map(|model| model.coefficients.gather(&places)).collect(),
            levellings: Levelling::all_of(models),
            centres,
            places,
        }
    }

    pub fn of(model: &Model) -> Self {
        Self::new(std::slice::from_ref(model))
    }

    fn len(&self) -> usize {
        self.baselines.len()
    }

    fn n_responses(&self) -> usize {
        self.baselines[0].len()
    }

    /// `x` about the centres, for all responses.
    pub fn centred<'x>(&self, x: &'x dyn Design) -> DesignRef<'x> {
        stacked(DesignRef::Owned(x.shifted(&self.centres)), self.n_responses())
    }

    /// Each model's predictors, one after another, in one pass over `x`.
    pub fn links(&self, x: &dyn Design, offsets: Option<&[f64]>) -> Vec<f64> {
        self.links_until(x, offsets, &mut || ControlFlow::Continue(())).unwrap_or_default()
    }

    /// The same, unless the `observer` stops it between two pieces of that pass.
    pub fn links_until(
        &self,
        x: &dyn Design,
        offsets: Option<&[f64]>,
        observer: &mut dyn FnMut() -> ControlFlow<()>,
    ) -> Option<Vec<f64>> {
        let (centred, n_rows) = (self.centred(x), x.n_rows());
        let mut links = Vec::with_capacity(self.len() * centred.n_rows());
        for (k, &level) in self.baselines.iter().flat_map(|levels| levels.iter().enumerate()) {
            observer().continue_value()?;
            match offsets {
                Some(all) => {
                    links.extend(all[k * n_rows..][..n_rows].iter().map(|offset| offset + level))
                }
                None => links.resize(links.len() + n_rows, level),
            }
        }
        let n_pieces = centred.n_stored(&self.places).saturating_mul(self.len()) / PIECE_WORK + 1;
        let width = self.places.len().div_ceil(n_pieces).max(LEAST_PIECE_WIDTH);
        for (first, places) in (0..).step_by(width).zip(self.places.chunks(width)) {
            observer().continue_value()?;
            let values = self.coefficients.iter().flat_map(|all| &all[first..][..places.len()]);
            centred.add_product(places, &Vec::from_iter(values.copied()), &mut links);
        }
        self.levellings.iter().for_each(|number| number.apply(x, &mut links));
        Some(links)
    }

    /// The part of some `columns` in the [`links`](Self::links) of `x`, which is also given [`centred`](Self::centred).
    pub fn parts(&self, x: &dyn Design, centred: &dyn Design, columns: &[usize]) -> Vec<f64> {
        let count = self.n_responses();
        let own = columns.iter().flat_map(|j| j * count..(j + 1) * count);
        let (places, positions): (Vec<usize>, Vec<usize>) =
            own.filter_map(|t| Some((t, self.places.binary_search(&t).ok()?))).unzip();
        let values = self.coefficients.iter().flat_map(|all| positions.iter().map(|&at| all[at]));
        let mut parts = vec![0.0; self.len() * centred.n_rows()];
        centred.add_product(&places, &Vec::from_iter(values), &mut parts);
        let own = self.levellings.iter().filter(|number| columns.contains(&number.column));
        own.for_each(|number| number.apply(x, &mut parts));
        parts
    }
}
