//! Both ends of a pass over blocks of rows. Python only carries the bytes between them.

use std::error::Error;
use std::sync::mpsc::{Sender, channel};

use prox_design::DesignError;
use prox_losses::LossError;
use prox_models::{Answer, Cluster, ModelError, Moments, Query, Shard};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::data::Rows;
use crate::error::refusal;
use crate::family::Family;
use crate::frame::Frame;
use crate::matrix::{Matrix, Shape, Vector};

/// A query, and where to send its answer.
pub type Question = (Vec<u8>, Sender<PyBackedBytes>);

/// Hands each query to the thread that called the fit.
pub struct Relay {
    pub n_cols: usize,
    pub n_responses: usize,
    pub has_offsets: bool,
    pub holds_frames: bool,
    pub questions: Sender<Question>,
}

impl Cluster for Relay {
    fn n_cols(&self) -> usize {
        self.n_cols
    }

    fn n_responses(&self) -> usize {
        self.n_responses
    }

    fn has_offsets(&self) -> bool {
        self.has_offsets
    }

    fn holds_frames(&self) -> bool {
        self.holds_frames
    }

    fn ask(&self, query: &Query) -> Result<Answer, Box<dyn Error + Send + Sync>> {
        let (sender, receiver) = channel();
        self.questions.send((postcard::to_stdvec(query)?, sender))?;
        Ok(postcard::from_bytes(&receiver.recv()?)?)
    }
}

#[derive(FromPyObject)]
enum Inputs {
    Frame((String, Shape, Py<Frame>)),
    Matrix(Matrix),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Block {
    index: usize,
    first_row: usize,
    rows: Rows<Inputs>,
    folds: Option<Vector<usize>>,
    family: Family,
}

impl Block {
    fn answer(&self, query: &Query) -> Result<Answer, ModelError> {
        let coded = self.rows.y.0.clone().code(&self.family.spec)?;
        let mut shard = match &self.rows.x {
            Inputs::Frame((.., frame)) => Shard::from_frame(self.index, &frame.get().0, &coded.y),
            Inputs::Matrix(x) => Shard::new(self.index, x.design()?, &coded.y)?,
        };
        if let Some(weights) = &self.rows.weights {
            shard = shard.weights(weights);
        }
        if let Some(offsets) = &self.rows.offsets {
            shard = shard.offsets(offsets);
        }
        if let Some(labels) = &self.folds {
            shard = shard.folds(labels);
        }
        shard.answer(query, &*coded.family)
    }

    /// Counts the row of a bad entry from the start of all blocks.
    fn locate(&self, mut error: ModelError) -> ModelError {
        if let ModelError::Design(DesignError::Entry { row, .. })
        | ModelError::Loss(LossError::Entry { index: row, .. }) = &mut error
        {
            *row += self.first_row;
        }
        error
    }
}

fn garbled(error: postcard::Error) -> PyErr {
    PyValueError::new_err(format!("all machines need the same release of proximal-rs: {error}"))
}

#[pyfunction]
pub fn answer(py: Python<'_>, query: &[u8], block: Block) -> PyResult<Vec<u8>> {
    py.detach(|| {
        let answer = block.answer(&postcard::from_bytes(query).map_err(garbled)?);
        postcard::to_stdvec(&answer.map_err(|error| refusal(block.locate(error)))?).map_err(garbled)
    })
}

#[pyfunction]
pub fn merge(py: Python<'_>, answers: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    py.detach(|| {
        let mut all = Answer::default();
        for answer in &answers {
            all.merge(postcard::from_bytes(answer).map_err(garbled)?).map_err(refusal)?;
        }
        postcard::to_stdvec(&all).map_err(garbled)
    })
}

#[pyfunction]
pub fn check_width(n_columns: usize) -> PyResult<()> {
    Moments::check_width(n_columns).map_err(refusal)
}
