use std::collections::BTreeMap;
use std::error::Error;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use prox_losses::{Detail, Expansion, LossError, SummedLoss};

use super::messages::{Cluster, MISMATCH, Query, Reply, Request, Terms};

type Failure = Arc<dyn Error + Send + Sync>;

/// A cluster's passes, each of which serves all the folds that are being fitted.
pub struct Passes<'p> {
    cluster: &'p dyn Cluster,
    /// A query without requests.
    heading: Query,
    queue: Mutex<Queue>,
    has_changed: Condvar,
}

#[derive(Default)]
struct Queue {
    n_members: usize,
    n_tickets: u64,
    waiting: BTreeMap<u64, Request>,
    replies: BTreeMap<u64, Result<Reply, Failure>>,
}

/// While it lives, a pass waits for its thread's request too.
pub struct Member<'m>(&'m Passes<'m>);

impl Drop for Member<'_> {
    fn drop(&mut self) {
        self.0.lock().n_members -= 1;
        self.0.has_changed.notify_all();
    }
}

pub fn mismatch() -> LossError {
    LossError::Unavailable(Box::new(MISMATCH))
}

impl<'p> Passes<'p> {
    pub fn new(cluster: &'p dyn Cluster, heading: Query) -> Self {
        Self { cluster, heading, queue: Mutex::default(), has_changed: Condvar::new() }
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn join(&self) -> Member<'_> {
        self.lock().n_members += 1;
        Member(self)
    }

    pub fn ask(&self, request: Request) -> Result<Reply, LossError> {
        let mut queue = self.lock();
        let ticket = queue.n_tickets;
        queue.n_tickets += 1;
        queue.waiting.insert(ticket, request);
        while queue.waiting.contains_key(&ticket) {
            if queue.waiting.len() >= queue.n_members {
                self.pass(&mut queue);
                self.has_changed.notify_all();
            } else {
                queue = self.has_changed.wait(queue).unwrap_or_else(PoisonError::into_inner);
            }
        }
        let reply = queue.replies.remove(&ticket).ok_or_else(mismatch)?;
        reply.map_err(|failure| LossError::Unavailable(Box::new(failure)))
    }

    fn pass(&self, queue: &mut Queue) {
        let (tickets, requests): (Vec<u64>, _) =
            std::mem::take(&mut queue.waiting).into_iter().unzip();
        let replies = match self.cluster.ask(&Query { requests, ..self.heading.clone() }) {
            Ok(answer) => answer.0.into_iter().map(Ok).collect(),
            Err(failure) => vec![Err(Failure::from(failure)); tickets.len()],
        };
        queue.replies.extend(tickets.into_iter().zip(replies));
    }
}

pub struct ClusterLoss<'p> {
    pub passes: &'p Passes<'p>,
    pub terms: Terms,
    pub n_features: usize,
}

impl SummedLoss for ClusterLoss<'_> {
    fn n_features(&self) -> usize {
        self.n_features
    }

    fn expand(&self, beta: &[f64], detail: Detail) -> Result<Expansion, LossError> {
        let request = Request::Expand { terms: self.terms.clone(), beta: beta.to_vec(), detail };
        let Reply::Expansion(expansion) = self.passes.ask(request)? else { return Err(mismatch()) };
        Ok(expansion)
    }

    fn recedes(&self, step: &[f64]) -> Result<bool, LossError> {
        let request = Request::Recede { terms: self.terms.clone(), step: step.to_vec() };
        let Reply::Recession(recession) = self.passes.ask(request)? else { return Err(mismatch()) };
        Ok(recession.is_endless())
    }
}
