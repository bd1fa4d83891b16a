//! A regression's data and settings, as Python has given them.

use std::sync::Arc;
use std::sync::mpsc::Sender;

use prox_models::host::supervise;
use prox_models::{Dataset, FitSpec, ModelError, Regression};
use pyo3::prelude::*;

use crate::cluster::{Question, Relay};
use crate::custom::Source;
use crate::data::Rows;
use crate::error::refusal;
use crate::frame::Frame;
use crate::matrix::Shape;

/// A result, and a warning for each fit that did not converge.
pub type Outcome<T> = PyResult<(T, Vec<String>)>;
/// What is told how many fits are finished and planned.
pub type Progress = Option<Py<PyAny>>;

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

pub struct Problem {
    pub data: Data,
    pub spec: FitSpec,
    pub columns: Option<Vec<String>>,
    pub classes: Option<Vec<String>>,
    /// A penalty that is written in Python.
    pub custom: Option<Source>,
}

impl Problem {
    fn regression(&self, questions: Sender<Question>) -> Result<Regression<'_>, ModelError> {
        let with = |dataset| Regression::from_spec(self.spec.clone(), dataset);
        let mut regression = match &self.data {
            Data::Rows(rows) => {
                rows.weigh(with(Dataset::Matrix(rows.x.design()?, rows.y.0.clone()))?)
            }
            Data::Frame(rows) => {
                rows.weigh(with(Dataset::Frame(rows.x.2.get().0.clone(), rows.y.0.clone()))?)
            }
            &Data::Cluster {
                n_columns: n_cols, n_responses, has_offsets, holds_frames, ..
            } => {
                let relay = Relay { n_cols, n_responses, has_offsets, holds_frames, questions };
                with(Dataset::Cluster(Arc::new(relay)))?
            }
        };
        if let Some(names) = &self.columns {
            regression = regression.column_names(names);
        }
        if let Some(names) = &self.classes {
            regression = regression.class_names(names);
        }
        Ok(regression)
    }

    /// Runs a `task` without the GIL, while this thread hears Ctrl-C, shows the progress and carries out passes.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        on_progress: Progress,
        task: impl FnOnce(Regression<'_>) -> Result<T, ModelError> + Send,
    ) -> Outcome<T> {
        let penalty = self.custom.as_ref().map(|source| source.penalty(py)).transpose()?;
        let attend = |py: Python<'_>, counts: (usize, usize), question: Option<Question>| {
            py.check_signals()?;
            if let Some(show) = &on_progress {
                show.call1(py, counts)?;
            }
            if let (Some((query, reply)), Data::Cluster { ask, .. }) = (question, &self.data) {
                let _ = reply.send(ask.bind(py).call1((query,))?.extract()?);
            }
            PyResult::Ok(())
        };
        let outcome = py.detach(|| {
            supervise(
                penalty.as_ref(),
                |worker, questions| {
                    // The fit has ended once no sender is left.
                    let work = || worker.run(self.regression(questions.clone())?, task);
                    // Otherwise Python would make and drop a thread state for each call to the penalty.
                    if penalty.is_some() { Python::attach(|py| py.detach(work)) } else { work() }
                },
                |progress, question| {
                    Ok(Python::attach(|py| {
                        attend(py, (progress.finished, progress.total), question)
                    })?)
                },
            )
        });
        outcome.map_err(refusal)
    }
}
