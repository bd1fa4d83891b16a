use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use prox_core::Family;
use prox_design::{Design, IntoDesign};
use prox_losses::checks::{check_offsets, check_response, check_weights};

use crate::data::genotypes::matched;
use crate::data::means::{normalized, raised};
use crate::data::predictors::Predictors;
use crate::data::response::{Coded, Response, check_class_count};
use crate::data::unweighted::{finite, scorable};
use crate::data::views::repeated;
use crate::error::{ModelError, Result, check_size, check_value, require};
use crate::fit::null_model::null_intercepts;
use crate::model::fitted::Model;
use crate::model::path::ModelPath;
use crate::runtime::memory::check_room;
use crate::spec::score::{deviance, likeliest};

/// The vectors of a predictor's size that are needed on the way to one.
const SPARE_PREDICTORS: usize = 4;

/// A predictor taken apart: `η = offset + baseline + ungrouped + Σₖ groups[k]`.
///
/// With an intercept, each part is `(x − x̄)ᵀβ` on its columns, so its training mean is zero.
///
/// ```
/// # use prox_design::faer::mat;
/// # use prox_models::Regression;
/// let x = mat![[1.0], [3.0]];
/// let parts = Regression::new(&x, &[0.0, 4.0])?.fit(1.0)?.predict_by_group(&x)?;
/// assert_eq!((parts.baselines[0], &parts.groups[&0][..]), (2.0, &[-1.0, 1.0][..]));
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contributions {
    /// The predictor at the training means, for each response.
    pub baselines: Vec<f64>,
    /// For each active group, its part in each row.
    pub groups: BTreeMap<usize, Vec<f64>>,
    /// The part of the columns in no group, in each row.
    pub ungrouped: Vec<f64>,
}

impl Model {
    /// The predictor `η` of each row, one response after another.
    ///
    /// `offsets` are required if the model was fitted with some.
    pub fn predict_link<'x>(
        &self,
        x: impl IntoDesign<'x>,
        offsets: Option<&[f64]>,
    ) -> Result<Vec<f64>> {
        predict(std::slice::from_ref(self), &*x.into_design()?, offsets, true, &mut never)
    }

    /// The mean response of each row: for a classifier, the probability of the positive class,
    /// and for Cox, the risk relative to the training means.
    pub fn predict<'x>(&self, x: impl IntoDesign<'x>, offsets: Option<&[f64]>) -> Result<Vec<f64>> {
        predict(std::slice::from_ref(self), &*x.into_design()?, offsets, false, &mut never)
    }

    /// For Cox: each row's probability of no event up to and including each of `times`, one row after
    /// another, if its columns stay as they are. `strata` are required if the fit had several.
    ///
    /// ```
    /// # use prox_design::faer::mat;
    /// # use prox_models::{Regression, Response};
    /// let deaths = Response::survival(vec![1.0, 2.0], &[1.0, 0.0], None)?;
    /// let model = Regression::from_response(&mat![[3.0], [1.0]], deaths)?.fit(10.0)?;
    /// let alive = model.predict_survival(&mat![[2.0]], &[0.5, 1.0], None, None)?;
    /// assert!(alive[0] == 1.0 && (alive[1].ln() + 0.5).abs() < 1e-15);
    /// # Ok::<(), prox_models::ModelError>(())
    /// ```
    pub fn predict_survival<'x>(
        &self,
        x: impl IntoDesign<'x>,
        times: &[f64],
        strata: Option<&[usize]>,
        offsets: Option<&[f64]>,
    ) -> Result<Vec<f64>> {
        let hazard = self.hazard.as_ref().ok_or(ModelError::Unsuitable(
            "only a Cox model has a baseline hazard, and not one of a fold or from format version 1",
        ))?;
        for (t, time) in times.iter().enumerate() {
            check_value(*time >= 0.0, format_args!("times[{t}]"), time, "at least 0")?;
        }
        let rule = "the model was fitted with strata, so it needs each row's stratum";
        require(strata.is_some() || hazard.times.len() == 1, rule)?;
        let x = x.into_design()?;
        self.check_room_for(x.n_rows(), times.len())?;
        let links = self.predict_link(x, offsets)?;
        check_size("strata", "entries", links.len(), strata.map_or(links.len(), <[usize]>::len))?;
        let (curves, mut all) = (hazard.cumulative(times), Vec::new());
        for (i, link) in links.iter().enumerate() {
            let place = strata.map_or(Ok(0), |strata| {
                let found = hazard.times.binary_search_by_key(&strata[i], |known| known.0);
                found.map_err(|_| {
                    ModelError::value(format!("strata[{i}]"), strata[i], "one of the fit's")
                })
            })?;
            all.extend(
                curves[place].iter().map(|log| (-(link - self.baselines[0] + log).exp()).exp()),
            );
        }
        Ok(all)
    }

    /// `1 − deviance / null deviance` on other rows, whose null model has their own best intercept.
    /// For least squares it is R².
    pub fn deviance_explained_on<'x>(
        &self,
        x: impl IntoDesign<'x>,
        y: &[f64],
        weights: Option<&[f64]>,
        offsets: Option<&[f64]>,
    ) -> Result<f64> {
        self.explained(self.family()?.as_ref(), &*x.into_design()?, y, weights, offsets)
    }

    /// The same for any [`Response`]. Classes must be the model's own, in their order.
    pub fn deviance_explained_of<'x>(
        &self,
        x: impl IntoDesign<'x>,
        response: Response,
        weights: Option<&[f64]>,
        offsets: Option<&[f64]>,
    ) -> Result<f64> {
        let Coded { y, family, .. } = response.code_for(self.family()?.clone())?;
        self.explained(family.as_ref(), &*x.into_design()?, &y, weights, offsets)
    }

    fn explained(
        &self,
        family: &dyn Family,
        x: &dyn Design,
        y: &[f64],
        weights: Option<&[f64]>,
        offsets: Option<&[f64]>,
    ) -> Result<f64> {
        let weights = weights.map_or(vec![1.0; x.n_rows()], <[f64]>::to_vec);
        let offsets = offsets.map(|all| finite(all, &weights));
        let links = &self.predict_link(x, offsets.as_deref())?;
        let y = &*scorable(y, &weights, family);
        check_response(y, links.len(), family)?;
        check_weights(&weights, x.n_rows())?;
        check_class_count(family, self.n_responses())?;
        let weights = normalized(&weights);
        let offsets = offsets.map_or(vec![0.0; y.len()], Vec::from);
        let levels = null_intercepts(family, y, &weights, &offsets, None)?;
        let null = deviance(family, y, &weights, &raised(&offsets, &levels));
        let deviance = deviance(family, y, &weights, links);
        Ok(if null > 0.0 {
            1.0 - deviance / null
        } else if deviance == 0.0 {
            1.0
        } else {
            0.0
        })
    }

    /// Gives a loaded model its family back, where that is not built in, or gives a Cox model the
    /// times of other rows.
    pub fn with_family(mut self, family: impl Family + 'static) -> Result<Self> {
        let (name, own) = (family.name(), self.family_name());
        check_value(name == own, "the family", name, own)?;
        Arc::make_mut(&mut self.metadata).family = Some(Arc::new(family));
        Ok(self)
    }

    fn family(&self) -> Result<&Arc<dyn Family>> {
        let missing = "the model's family is not built in: restore it with with_family";
        self.metadata.family.as_ref().ok_or(ModelError::Unsuitable(missing))
    }

    /// A classifier's likelier class for each row.
    pub fn predict_class<'x>(
        &self,
        x: impl IntoDesign<'x>,
        offsets: Option<&[f64]>,
    ) -> Result<Vec<&str>> {
        let classes =
            self.classes().ok_or(ModelError::Unsuitable("the model is not a classifier"))?;
        let probabilities = self.predict(x, offsets)?;
        let n_rows = probabilities.len() / self.n_responses();
        let class = |i: usize| match self.n_responses() {
            1 => usize::from(probabilities[i] > 0.5),
            _ => likeliest(&probabilities, n_rows, i),
        };
        Ok((0..n_rows).map(|i| &*classes[class(i)]).collect())
    }

    /// Each group's part in the predictor.
    pub fn predict_by_group<'x>(&self, x: impl IntoDesign<'x>) -> Result<Contributions> {
        let x = x.into_design()?;
        self.check_room_for(x.n_rows(), self.active_groups.len() + 1)?;
        let x =
            repeated(matched(std::slice::from_ref(self), &*x)?, self.metadata.sources.as_deref());
        let (predictors, groups) = (Predictors::of(self), self.groups());
        let centred = predictors.centred(&*x);
        let part = |columns: &[usize]| predictors.parts(&*x, &*centred, columns);
        Ok(Contributions {
            baselines: self.baselines.clone(),
            groups: self.active_groups.iter().map(|&k| (k, part(groups.group(k)))).collect(),
            ungrouped: part(groups.ungrouped()),
        })
    }

    /// Refuses `count` predictors of so many rows if there is no room for them.
    fn check_room_for(&self, n_rows: usize, count: usize) -> Result<()> {
        let n_values = n_rows as f64 * (self.n_responses() * (count + SPARE_PREDICTORS)) as f64;
        check_room("predicting so many rows at once", n_values)
    }
}

impl ModelPath {
    /// Each model's [`predict_link`](Model::predict_link), one after another, in one pass over `x`.
    pub fn predict_link<'x>(
        &self,
        x: impl IntoDesign<'x>,
        offsets: Option<&[f64]>,
    ) -> Result<Vec<f64>> {
        self.predict_until(x, offsets, true, never)
    }

    /// The same for [`predict`](Model::predict).
    ///
    /// ```
    /// # use prox_design::faer::mat;
    /// # use prox_models::Regression;
    /// let x = mat![[1.0], [3.0]];
    /// let path = Regression::new(&x, &[0.0, 4.0])?.alphas(&[2.0, 1.0]).path()?;
    /// assert_eq!(path.predict(&x, None)?, [2.0, 2.0, 1.0, 3.0]);
    /// # Ok::<(), prox_models::ModelError>(())
    /// ```
    pub fn predict<'x>(&self, x: impl IntoDesign<'x>, offsets: Option<&[f64]>) -> Result<Vec<f64>> {
        self.predict_until(x, offsets, false, never)
    }

    /// The links or the means, with an `observer` that is called between pieces of the work. If that
    /// breaks, the result is [`ModelError::Stopped`].
    pub fn predict_until<'x>(
        &self,
        x: impl IntoDesign<'x>,
        offsets: Option<&[f64]>,
        is_link: bool,
        mut observer: impl FnMut() -> ControlFlow<()>,
    ) -> Result<Vec<f64>> {
        predict(self, &*x.into_design()?, offsets, is_link, &mut observer)
    }
}

fn never() -> ControlFlow<()> {
    ControlFlow::Continue(())
}

/// For `models` of one regression.
fn predict(
    models: &[Model],
    x: &dyn Design,
    offsets: Option<&[f64]>,
    is_link: bool,
    observer: &mut dyn FnMut() -> ControlFlow<()>,
) -> Result<Vec<f64>> {
    let Some(first) = models.first() else { return Ok(Vec::new()) };
    let family = (!is_link).then(|| first.family()).transpose()?;
    let x = matched(models, x)?;
    first.check_room_for(x.n_rows(), models.len())?;
    let each = first.n_responses() * x.n_rows();
    let rule = "the model was fitted with offsets, so it needs offsets to predict";
    require(offsets.is_some() || !first.has_offsets(), rule)?;
    offsets.map_or(Ok(()), |offsets| check_offsets(offsets, each))?;
    let x = repeated(&*x, first.metadata.sources.as_deref());
    let links = Predictors::new(models).links_until(&*x, offsets, observer);
    let mut all = links.ok_or(ModelError::Stopped)?;
    if let Some(family) = family {
        for (model, links) in models.iter().zip(all.chunks_mut(each)) {
            observer().continue_value().ok_or(ModelError::Stopped)?;
            model.turn_into_means(family.as_ref(), links);
        }
    }
    Ok(all)
}
