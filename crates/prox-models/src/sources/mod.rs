//! Where the rows are. Each place implements [`Sample`].

pub mod local;
pub mod remote;

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use prox_design::{DesignRef, Repacked};

use self::local::Local;
use self::local::table::Table;
use self::remote::messages::Cluster;
use self::remote::{Remote, learn_encoding};
use crate::data::moments::Moments;
use crate::data::unweighted::{finite, scorable};
use crate::error::{ModelError, Result, checked_weights};
use crate::fit::problem::Problem;
use crate::fit::sample::{Sample, Workload};
use crate::fit::training::Observed;
use crate::model::encoding::Encoding;
use crate::model::fitted::Model;
use crate::plan::{Features, Task};
use crate::refusals::Feature;
use crate::settings::Settings;
use crate::terms::encode::Unseen;
use crate::terms::frame::Frame;

/// A regression's rows.
#[derive(Clone)]
pub struct Data<'a> {
    pub source: Source<'a>,
    pub weights: Option<Arc<[f64]>>,
    pub offsets: Option<Arc<[f64]>>,
}

#[derive(Clone)]
pub enum Source<'a> {
    Rows {
        x: Arc<DesignRef<'a>>,
        y: Arc<[f64]>,
        /// Made by the first fit.
        repacked: Arc<OnceLock<Option<Repacked>>>,
    },
    Frame {
        frame: Arc<Frame>,
        y: Arc<[f64]>,
    },
    /// One per fold.
    Moments(Arc<[Moments]>),
    Cluster(Arc<dyn Cluster + 'a>),
}

impl Data<'_> {
    /// Checks that the `settings` suit the `task`, and learns a frame's terms from all its rows.
    pub fn problem<'p>(&self, settings: &'p Settings<'p>, task: Task) -> Result<Problem<'p>> {
        settings.check()?;
        let source: &[Feature] = match &self.source {
            Source::Rows { .. } => &[Feature::Matrix],
            Source::Frame { .. } => &[Feature::Frame],
            Source::Moments(_) => &[Feature::Matrix, Feature::Moments],
            Source::Cluster(cluster) if cluster.holds_frames() => {
                &[Feature::Frame, Feature::Cluster]
            }
            Source::Cluster(_) => &[Feature::Matrix, Feature::Cluster],
        };
        let features = Features::of(settings, source, task);
        features.check()?;
        let encoding = match &self.source {
            Source::Frame { frame, .. } => {
                let weights = checked_weights(self.weights.as_deref(), frame.n_rows())?;
                Some(Encoding::learn(frame, settings, &weights)?)
            }
            Source::Cluster(cluster) if cluster.holds_frames() => {
                Some(learn_encoding(&**cluster, settings)?)
            }
            _ => None,
        };
        Problem::new(settings, features, self.has_offsets(), encoding)
    }

    /// The same rows, with a frame's variables as `model` had them.
    pub fn in_order_of(&self, model: &Model) -> Result<Self> {
        let (Source::Frame { frame, y }, Some(encoding)) = (&self.source, &model.metadata.encoding)
        else {
            return Ok(self.clone());
        };
        let frame = frame.select(encoding.variables.iter().map(|variable| &*variable.name))?.into();
        Ok(Self { source: Source::Frame { frame, y: y.clone() }, ..self.clone() })
    }

    pub fn variable_names(&self) -> Option<Vec<&str>> {
        if let Source::Frame { frame, .. } = &self.source { Some(frame.names()) } else { None }
    }

    pub fn has_offsets(&self) -> bool {
        match &self.source {
            Source::Cluster(cluster) => cluster.has_offsets(),
            _ => self.offsets.is_some(),
        }
    }

    /// Checks the rows against the `problem`, and prepares what the `workload` will repay.
    pub fn open<'p>(
        &'p self,
        problem: &'p Problem<'p>,
        workload: Workload,
    ) -> Result<Box<dyn Sample + 'p>> {
        Ok(match &self.source {
            Source::Rows { .. } | Source::Frame { .. } => {
                Box::new(self.at_hand(problem, workload)?)
            }
            _ if self.weights.is_some() || self.offsets.is_some() => {
                return Err(ModelError::Unsuitable(
                    "weights and offsets must come with the rows, in Moments::of or a Shard",
                ));
            }
            Source::Moments(parts) => Box::new(Remote::of_moments(problem, parts, workload)?),
            Source::Cluster(cluster) => {
                Box::new(Remote::of_cluster(problem, &**cluster, workload)?)
            }
        })
    }

    fn at_hand<'p>(&'p self, problem: &'p Problem<'p>, workload: Workload) -> Result<Local<'p>> {
        let (x, repacked, y, frame) = match (&self.source, &problem.metadata.encoding) {
            (Source::Rows { x, y, repacked }, _) => {
                (&***x, repacked.get_or_init(|| x.repacked()).as_ref(), y, None)
            }
            (Source::Frame { frame, y }, Some(encoding)) => {
                let x = encoding.design(frame, Unseen::Ignored)?;
                (&**problem.encoded.get_or_init(|| x), None, y, Some(&**frame))
            }
            _ => return Err(ModelError::Unsuitable("this needs the rows on one machine")),
        };
        let (weights, [own_y, own_offsets]) =
            (self.weights.as_deref().unwrap_or_default(), &*problem.stand_ins);
        let observed = Observed {
            y: kept_in(own_y, scorable(y, weights, &*problem.family)),
            offsets: self.offsets.as_deref().map(|all| kept_in(own_offsets, finite(all, weights))),
        };
        let x = || repacked.map_or(x.into(), Repacked::design);
        Local::new(Table::new(problem, x, frame, observed, self.weights.as_deref())?, workload)
    }
}

fn kept_in<'v>(cell: &'v OnceLock<Vec<f64>>, values: Cow<'v, [f64]>) -> &'v [f64] {
    match values {
        Cow::Borrowed(values) => values,
        Cow::Owned(values) => cell.get_or_init(|| values),
    }
}
