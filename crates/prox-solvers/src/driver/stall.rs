/// An error has fallen if it is below this fraction of the least so far.
const PROGRESS_RATIO: f64 = 0.9;

/// Tells when rounding errors, and not slow convergence, keep an error from falling.
pub struct Stall {
    best: f64,
    strikes: usize,
    patience: usize,
}

impl Stall {
    /// It gives up after `patience` idle steps without progress.
    pub fn new(patience: usize) -> Self {
        Self { best: f64::INFINITY, strikes: 0, patience }
    }

    /// Takes the latest error, and whether rounding alone explains the latest step.
    /// Returns whether to give up.
    pub fn record(&mut self, error: f64, is_idle: bool) -> bool {
        if error < PROGRESS_RATIO * self.best {
            (self.best, self.strikes) = (error, 0);
        } else if is_idle {
            self.strikes += 1;
        }
        self.strikes >= self.patience
    }

    /// Whether a step has been idle since the last progress.
    pub fn is_suspected(&self) -> bool {
        self.strikes > 0
    }
}
