//! What a binding for another language needs beside [`FitSpec`](crate::FitSpec), so that it only has to convert
//! values and name results. It comes with the feature `host`.

mod callbacks;

mod audit;

mod weighted;

mod foreign;

mod choices;
mod dialect;
mod worker;

pub use callbacks::{Declarations, PenaltyCallbacks};
pub use choices::Candidate;
pub use dialect::Dialect;
pub use foreign::ForeignPenalty;
pub use worker::{POLL_INTERVAL, Worker, supervise};
