use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::error::Result;

/// The results of `task(0..count)` in order, one for each fold, or the first error in that order.
pub fn until_failure<T: Send>(
    n_threads: usize,
    count: usize,
    task: impl Fn(usize) -> Result<T> + Send + Sync,
) -> Result<Vec<T>> {
    // Tasks after a failed one are skipped, but never those before it, so the error is repeatable.
    let first_failure = AtomicUsize::new(usize::MAX);
    let attempt = |index: usize| {
        let result = (index < first_failure.load(Relaxed))
            .then(|| task(index).map_err(|cause| cause.in_fold(index)))?;
        first_failure.fetch_min(if result.is_err() { index } else { usize::MAX }, Relaxed);
        Some(result)
    };
    in_order(n_threads, count, attempt).into_iter().flatten().collect()
}

/// The results of `task(0..count)`, on threads that end with the call: a pool would not survive a
/// fork. The calling thread works too, and alone if no other can be started.
pub fn in_order<T: Send>(
    n_threads: usize,
    count: usize,
    task: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let work = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
            .take_while(|&index| index < count);
        indices.map(|index| (index, task(index))).collect::<Vec<_>>()
    };
    let mut results = std::thread::scope(|scope| {
        let start = |_| std::thread::Builder::new().spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..n_threads.min(count)).filter_map(start).collect();
        let mut results = work();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_unstable_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}
