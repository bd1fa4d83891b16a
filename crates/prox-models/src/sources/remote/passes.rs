use std::collections::BTreeMap;
use std::error::Error;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

use prox_core::vector::is_zero;
use prox_losses::{Detail, Expansion, LossError, SummedLoss};

use super::messages::{Cluster, LossSpec, MISMATCH, Query, Reply, Request};
use crate::error::ModelError;

type Failure = Arc<dyn Error + Send + Sync>;

/// A cluster's passes, each of which serves all the folds that are being fitted.
pub struct Passes<'p> {
    cluster: &'p dyn Cluster,
    /// A query without requests.
    pub heading: Query,
    /// Outside the lock, so that a thread can join while a pass is under way.
    n_members: AtomicUsize,
    queue: Mutex<Queue>,
    has_changed: Condvar,
}

#[derive(Default)]
struct Queue {
    n_tickets: u64,
    waiting: BTreeMap<u64, Request>,
    replies: BTreeMap<u64, Result<Reply, Failure>>,
}

/// While it lives, a pass waits for its thread's request too.
pub struct Member<'m>(&'m Passes<'m>);

impl Drop for Member<'_> {
    fn drop(&mut self) {
        // Under the lock, so that no thread is between counting the members and waiting.
        let _queue = self.0.lock();
        self.0.n_members.fetch_sub(1, SeqCst);
        self.0.has_changed.notify_all();
    }
}

pub fn mismatch() -> LossError {
    LossError::Unavailable(Box::new(MISMATCH))
}

impl<'p> Passes<'p> {
    pub fn new(cluster: &'p dyn Cluster, heading: Query) -> Self {
        Self {
            cluster,
            heading,
            n_members: 0.into(),
            queue: Mutex::default(),
            has_changed: Condvar::new(),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn join(&self) -> Member<'_> {
        self.n_members.fetch_add(1, SeqCst);
        Member(self)
    }

    pub fn ask(&self, request: Request) -> Result<Reply, LossError> {
        let mut queue = self.lock();
        let ticket = queue.n_tickets;
        queue.n_tickets += 1;
        queue.waiting.insert(ticket, request);
        while queue.waiting.contains_key(&ticket) {
            if queue.waiting.len() >= self.n_members.load(SeqCst) {
                self.pass(&mut queue);
                self.has_changed.notify_all();
            } else {
                queue = self.has_changed.wait(queue).unwrap_or_else(PoisonError::into_inner);
            }
        }
        let reply = queue.replies.remove(&ticket).ok_or_else(mismatch)?;
        reply.map_err(|failure| LossError::Unavailable(Box::new(failure)))
    }

    /// The reply to a request for `len` sums.
    pub fn totals(&self, request: Request, len: usize) -> Result<Vec<f64>, ModelError> {
        match self.ask(request)? {
            Reply::Totals(totals) if totals.len() == len => Ok(totals),
            _ => Err(MISMATCH),
        }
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
    passes: &'p Passes<'p>,
    spec: LossSpec,
    n_features: usize,
    /// The null loss, `alpha_max` and every solver start there.
    at_zero: OnceLock<Expansion>,
}

impl<'p> ClusterLoss<'p> {
    pub fn new(passes: &'p Passes<'p>, spec: LossSpec, n_features: usize) -> Self {
        Self { passes, spec, n_features, at_zero: OnceLock::new() }
    }
}

impl SummedLoss for ClusterLoss<'_> {
    fn n_features(&self) -> usize {
        self.n_features
    }

    fn expand(&self, beta: &[f64], detail: Detail) -> Result<Expansion, LossError> {
        if detail < Detail::Norms || !is_zero(beta) {
            return Ok(self.expand_all(&[(beta, detail)])?.remove(0));
        } else if let Some(known) = self.at_zero.get() {
            return Ok(known.clone());
        }
        let found = self.expand_all(&[(beta, detail)])?.remove(0);
        Ok(self.at_zero.get_or_init(|| found).clone())
    }

    fn expand_all(&self, points: &[(&[f64], Detail)]) -> Result<Vec<Expansion>, LossError> {
        let owned = points.iter().map(|&(beta, detail)| (beta.to_vec(), detail)).collect();
        match self.passes.ask(Request::Expand { spec: self.spec.clone(), points: owned })? {
            Reply::Expansions(all) if all.len() == points.len() => Ok(all),
            _ => Err(mismatch()),
        }
    }

    fn shares_passes(&self) -> bool {
        true
    }

    fn recedes(&self, step: &[f64]) -> Result<bool, LossError> {
        let request = Request::Recede { spec: self.spec.clone(), step: step.to_vec() };
        let Reply::Recession(recession) = self.passes.ask(request)? else { return Err(mismatch()) };
        Ok(recession.shows_separation())
    }
}
