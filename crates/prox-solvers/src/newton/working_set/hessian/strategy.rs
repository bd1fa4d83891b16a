//! Every choice between methods, from shapes and counted work alone.
//!
//! Costs are in entries streamed by a sweep. A costly method is taken up once the sweeps that it
//! would replace have cost as much, so a wrong guess at most doubles the work.
//!
//! | Updates | When |
//! |---|---|
//! | Gram matrix of the working set | it is small beside the columns, and forming it will pay |
//! | residuals, on centred copies in `f32` | otherwise; that halves both the memory traffic and the arithmetic |
//! | residuals, in full precision | on tiny problems, after a rounded model has misled, or before Newton steps |
//!
//! Residual updates apply the row weights inside their kernels, so they follow a changing Hessian without a pass over
//! `X`. Recomputing a Gram matrix for new weights is costly, so it is reused for several strengths.

use crate::driver::Engine;

/// How much faster a matrix product runs than a sweep, per multiplication.
const PRODUCT_SPEEDUP: f64 = 4.0;
/// How much faster a sweep runs on copies in `f32`.
const F32_SPEEDUP: f64 = 3.0;
/// The sweeps that one strength is expected to take at least.
const SWEEPS_PER_STAGE: f64 = 10.0;
/// How much slower it runs on sparse entries.
const SPARSE_COST: f64 = 3.0;
/// A Gram matrix cannot follow a changing Hessian, so each strength costs about this many exact
/// gradients more, with its part of the new matrices.
const GRADIENTS_PER_STAGE: f64 = 3.0;
/// The sweeps that sorting sparse entries by row costs.
const SWEEPS_TO_TRANSPOSE: f64 = 2.0;
/// A working set of fewer entries stays in the nearest caches, and gains nothing from rounding.
const TINY_ENTRIES: f64 = 32768.0;
/// A Gram matrix of this many columns is cheap however few the rows.
const FEW_COLUMNS: f64 = 64.0;
/// After a crawl on a Gram matrix, a new Hessian is expected to take this many sweeps.
const CRAWL_SWEEPS: f64 = 200.0;
/// The fixed cost of a column's update.
const COLUMN_OVERHEAD: f64 = 100.0;
/// A Newton step takes the products of this many sweeps.
const SWEEPS_PER_NEWTON_STEP: f64 = 4.0;
/// The relative error of a product in `f64`.
const F64_PRECISION: f64 = 8.0 * f64::EPSILON;
/// Copies and Gram matrices get these many bytes per stored entry, so that they stay below `X`.
const BYTES_PER_ENTRY: usize = 3;
const MIN_BYTES: usize = 32 << 20;
const MAX_BYTES: usize = 512 << 20;
/// Some thirty vectors of rows count towards `MAX_BYTES`.
const BYTES_PER_ROW: usize = 256;

/// What differs between inner solvers.
#[derive(Clone, Copy)]
pub struct Tuning {
    /// The steps that its Newton method usually takes, and whether they need an unrounded model.
    pub newton_steps: f64,
    pub newton_needs_precision: bool,
    /// Bounds on the sweeps between two exact gradients: enough to pay for one, and few enough to notice a crawl.
    pub sweeps_per_model: (f64, f64),
    /// What the last sweep may gain, as a fraction of `tol` times the null loss.
    pub last_gain: f64,
}

impl Tuning {
    /// A gap is usually a thousand times the true error, but not with few active groups. Sweeps are cheap there, so they
    /// go on until all strengths are about equally accurate.
    pub const BLOCKS: Self = Self {
        newton_steps: 4.0,
        newton_needs_precision: true,
        sweeps_per_model: (20.0, 200.0),
        last_gain: 2e-5,
    };
}

/// The working set and its Hessian.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    pub n_rows: f64,
    pub n_columns: f64,
    pub n_stored: f64,
    pub is_sparse: bool,
    /// Whether the loss's rows interact.
    pub is_coupled: bool,
    /// Whether residual updates can follow a changing Hessian.
    pub is_followed: bool,
    /// For how many more strengths the Hessian will serve, if it is constant.
    pub stages_ahead: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Strategy {
    /// For a packed copy, or for a Gram matrix.
    pub budget_bytes: usize,
    pub tuning: Tuning,
    engine: Engine,
    allowed: AllowedEngines,
    shape: Shape,
    /// The sweeps that a Gram matrix would have saved since the engine was chosen.
    sweeps: f64,
    newton: NewtonAccount,
}

/// Residual updates in full precision are always allowed.
#[derive(Clone, Copy)]
struct AllowedEngines {
    rounded: bool,
    gram: bool,
    /// Whether the caller has named the engine, so that costs do not count.
    is_forced: bool,
}

/// What decides on Newton steps at one strength.
#[derive(Clone, Copy, Default)]
struct NewtonAccount {
    /// The cost of the sweeps, less that of the Newton steps.
    credit: f64,
    /// The number of unknowns, if Newton steps are due.
    due: Option<f64>,
    /// Whether an iteration on a Gram matrix has run out of sweeps.
    has_crawled: bool,
}

impl Strategy {
    pub fn new(n_rows: usize, n_stored: usize, forced: Option<Engine>, tuning: Tuning) -> Self {
        let allows = |engine| forced.is_none_or(|forced| forced == engine);
        let (rounded, gram) = (allows(Engine::ResidualF32), allows(Engine::Gram));
        let room = MAX_BYTES.saturating_sub(BYTES_PER_ROW * n_rows);
        Self {
            budget_bytes: n_stored.saturating_mul(BYTES_PER_ENTRY).min(room).max(MIN_BYTES),
            tuning,
            engine: Engine::ResidualF32,
            allowed: AllowedEngines { rounded, gram, is_forced: forced.is_some() },
            shape: Shape::default(),
            sweeps: 0.0,
            newton: NewtonAccount::default(),
        }
    }

    pub fn engine(&self) -> Engine {
        self.engine
    }

    /// The relative error of the model's products.
    pub fn precision(&self) -> f64 {
        if self.engine == Engine::ResidualF32 { f32::EPSILON.into() } else { F64_PRECISION }
    }

    pub fn is_tiny(&self) -> bool {
        self.shape.n_stored <= TINY_ENTRIES && !self.allowed.is_forced
    }

    /// Whether a square matrix of this side fits the budget.
    pub fn has_room_for(&self, side: usize) -> bool {
        side <= (self.budget_bytes / size_of::<f64>()).isqrt()
    }

    /// Chooses the engine for `shape`, and returns whether it has changed.
    pub fn reconsider(&mut self, shape: Shape) -> bool {
        let was_tiny = self.is_tiny();
        let Shape { n_columns, n_stored, is_sparse, is_coupled, .. } = shape;
        self.shape = shape;
        // Where residual updates cannot follow such a Hessian, only a Gram matrix has the true one.
        let is_needed = is_coupled && (self.is_tiny() || !shape.is_followed);
        let rounds = self.allowed.rounded && !self.is_tiny();
        let is_cheaper = 2.0 * n_columns.powi(2) <= self.pass_cost(rounds)
            || n_columns <= FEW_COLUMNS
            || is_needed;
        // A sweep reads each entry twice, and a symmetric product needs only half of its own.
        let sweeps_to_form = match (is_needed, is_sparse && !is_coupled) {
            (true, _) => n_columns / 2.0,
            (false, true) => n_stored / shape.n_rows / 2.0 + SWEEPS_TO_TRANSPOSE,
            (false, false) => n_columns / 2.0 / (2.0 * PRODUCT_SPEEDUP),
        };
        let ahead = self.shape.stages_ahead.map_or(0.0, |count| SWEEPS_PER_STAGE * count as f64);
        let pays = (self.is_tiny() && n_columns.powi(2) <= TINY_ENTRIES)
            || (self.engine == Engine::Gram && !was_tiny && !is_needed)
            || self.newton.has_crawled
            || sweeps_to_form <= self.sweeps + ahead;
        let is_possible = self.allowed.gram && self.has_room_for(n_columns as usize);
        let takes_gram = is_possible && (self.allowed.is_forced || (is_cheaper && pays));
        let engine = match (takes_gram, rounds) {
            (true, _) => Engine::Gram,
            (false, true) => Engine::ResidualF32,
            (false, false) => Engine::ResidualF64,
        };
        let has_changed = std::mem::replace(&mut self.engine, engine) != engine;
        if has_changed {
            self.sweeps = 0.0;
        }
        has_changed
    }

    pub fn would_change(mut self, shape: Shape) -> bool {
        self.reconsider(shape)
    }

    /// The engine has led uphill: the problem needs more digits than it has.
    pub fn raise_precision(&mut self) {
        self.allowed.rounded = false;
        self.allowed.gram &= self.engine != Engine::Gram;
    }

    /// Of both products with every column.
    fn pass_cost(&self, rounds: bool) -> f64 {
        let dense = if rounds { F32_SPEEDUP.recip() } else { 1.0 };
        2.0 * self.shape.n_stored * if self.shape.is_sparse { SPARSE_COST } else { dense }
    }

    fn sweep_cost(&self) -> f64 {
        let products = match self.engine {
            Engine::Gram => self.shape.n_columns.powi(2),
            engine => self.pass_cost(engine == Engine::ResidualF32),
        };
        products + COLUMN_OVERHEAD * self.shape.n_columns
    }

    fn newton_cost(&self, side: f64, steps: f64) -> f64 {
        let per_column = self.shape.n_stored / self.shape.n_columns;
        let forming =
            if self.engine == Engine::Gram { 0.0 } else { side * side * per_column / 2.0 };
        (forming + steps * side.powi(3) / 3.0) / PRODUCT_SPEEDUP
            + SWEEPS_PER_NEWTON_STEP * steps * self.sweep_cost()
    }

    /// The most sweeps on one model.
    pub fn max_sweeps(&self) -> usize {
        let sweeps =
            self.newton_cost(self.shape.n_columns, self.tuning.newton_steps) / self.sweep_cost();
        let (least, most) = self.tuning.sweeps_per_model;
        sweeps.clamp(least, most) as usize
    }

    /// Starts on a strength, which may have been worked on before.
    pub fn begin(&mut self, is_retry: bool) {
        let has_crawled = is_retry && self.newton.has_crawled;
        self.newton = NewtonAccount { has_crawled, ..NewtonAccount::default() };
        if self.shape.stages_ahead.is_none() {
            let gradients = GRADIENTS_PER_STAGE * self.pass_cost(false) / self.pass_cost(true);
            self.sweeps = self.sweeps.max(0.0) - gradients;
        }
    }

    pub fn count_sweeps(&mut self, sweeps: usize) {
        self.sweeps += sweeps as f64;
    }

    /// Weighs the latest `sweeps`, and decides whether Newton steps on `n_smooth` columns come next.
    pub fn weigh_newton(&mut self, sweeps: usize, n_smooth: usize, is_stuck: bool) {
        self.newton.credit += sweeps as f64 * self.sweep_cost();
        self.newton.has_crawled |= self.shape.stages_ahead.is_none()
            && self.engine == Engine::Gram
            && sweeps >= self.max_sweeps();
        // Each new Hessian would crawl again, so no sweeps are spent to find that out.
        let expected = if self.newton.has_crawled { CRAWL_SWEEPS * self.sweep_cost() } else { 0.0 };
        let pays = self.newton.credit.max(expected)
            >= self.newton_cost(n_smooth as f64, self.tuning.newton_steps);
        let is_due = (is_stuck || pays) && n_smooth > 0 && self.has_room_for(n_smooth);
        let needs_precision =
            is_due && self.tuning.newton_needs_precision && self.engine == Engine::ResidualF32;
        self.allowed.rounded &= !(is_stuck || needs_precision);
        self.newton.due = is_due.then_some(n_smooth as f64);
    }

    pub fn is_newton_due(&self) -> bool {
        self.newton.due.is_some()
    }

    pub fn count_newton(&mut self, steps: usize) {
        self.newton.credit -=
            self.newton.due.map_or(0.0, |side| self.newton_cost(side, steps as f64));
    }
}
