//! Every choice between methods, from shapes and counted work alone.
//!
//! Costs are in entries streamed by a sweep. A costly method is taken up once the sweeps that it
//! would replace have cost as much, so a wrong guess at most doubles the work.

use prox_core::vector::sum;
use prox_design::Rounding;
use prox_losses::Curvature;

use super::coupled::CoupledUpdates;
use super::updates::{GramUpdates, ResidualUpdates, Updates};
use crate::layout::Layout;

/// How much faster a matrix product runs than a sweep, per multiplication.
const PRODUCT_SPEEDUP: f64 = 4.0;
/// How much faster a sweep runs on copies in `f32`.
const ROUNDED_SPEEDUP: f64 = 3.0;
/// The sweeps that one strength is expected to take at least.
const SWEEPS_PER_STAGE: f64 = 10.0;
/// A working set of fewer entries stays in the nearest caches, and gains nothing from rounding.
const TINY: f64 = 32768.0;
/// A Gram matrix of this many columns is cheap however few the rows.
const FEW: f64 = 64.0;
/// The most sweeps in a round.
const MAX_SWEEPS: f64 = 200.0;
/// The fixed cost of a column's update.
const OVERHEAD: f64 = 100.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    /// Residual updates on copies in `f32`.
    Rounded,
    Gram,
    /// Residual updates in full precision.
    Exact,
}

#[derive(Clone)]
pub struct Strategy<'a> {
    pub curvature: Curvature<'a>,
    /// For a packed copy, or for a Gram matrix.
    budget_bytes: usize,
    /// A typical residual.
    unit: f64,
    engine: Engine,
    /// Whether residual updates can follow a changing Hessian.
    pub is_followed: bool,
    may_round: bool,
    may_use_gram: bool,
    n_columns: f64,
    n_stored: f64,
    expected_sweeps: f64,
    /// Sweeps since the engine was chosen.
    sweeps: f64,
    /// The cost of this strength's sweeps, less that of its Newton steps.
    credit: f64,
    n_smooth: f64,
    /// Whether a round on a Gram matrix has run out of sweeps at this strength.
    has_crawled: bool,
}

impl<'a> Strategy<'a> {
    pub fn new(curvature: Curvature<'a>, n_stored: usize, null_loss: f64) -> Self {
        let total_weight =
            curvature.weights.as_deref().map_or(curvature.design.n_rows() as f64, sum);
        let unit = (null_loss / total_weight).sqrt();
        // Some thirty vectors of rows share the room.
        let room = (512usize << 20).saturating_sub(256 * curvature.design.n_rows());
        Self {
            curvature,
            unit: if unit.is_normal() { unit } else { 1.0 },
            budget_bytes: n_stored.saturating_mul(3).min(room).max(32 << 20),
            engine: Engine::Rounded,
            is_followed: false,
            may_round: true,
            may_use_gram: true,
            n_columns: 0.0,
            n_stored: 0.0,
            expected_sweeps: 0.0,
            sweeps: 0.0,
            credit: 0.0,
            n_smooth: 0.0,
            has_crawled: false,
        }
    }

    pub fn engine(&self) -> Engine {
        self.engine
    }

    pub fn updates(&self) -> Box<dyn Updates<'a> + 'a> {
        let rounding = match self.engine {
            Engine::Gram => return Box::new(GramUpdates::new(self.curvature.clone())),
            Engine::Rounded => Some(Rounding::new(self.budget_bytes, self.unit)),
            Engine::Exact => None,
        };
        let mut updates = ResidualUpdates::new(self.curvature.clone(), rounding);
        if self.curvature.coupling.is_some() && updates.follow(&self.curvature) {
            return Box::new(CoupledUpdates::new(updates, self.curvature.clone()));
        }
        Box::new(updates)
    }

    /// The relative error of the model's products.
    pub fn precision(&self) -> f64 {
        if self.engine == Engine::Rounded { f64::from(f32::EPSILON) } else { 8.0 * f64::EPSILON }
    }

    /// Says for how many more strengths the Hessian will serve, if it is constant.
    pub fn expect(&mut self, n_stages: Option<usize>) {
        // A Gram matrix cannot follow a changing Hessian, so only a strength that is slow gets one.
        self.expected_sweeps = SWEEPS_PER_STAGE * n_stages.map_or(-5.0, |count| count as f64);
    }

    pub fn is_tiny(&self) -> bool {
        self.n_stored <= TINY
    }

    /// Whether a square matrix of this side fits the budget.
    pub fn has_room_for(&self, side: usize) -> bool {
        side <= (self.budget_bytes / size_of::<f64>()).isqrt()
    }

    /// Chooses the engine for `layout`, and returns whether it has changed.
    pub fn reconsider(&mut self, layout: &Layout) -> bool {
        let was_tiny = self.is_tiny();
        self.n_columns = layout.len() as f64;
        self.n_stored = self.curvature.design.n_stored(layout.columns()) as f64;
        // Where residual updates cannot follow such a Hessian, only a Gram matrix has the true one.
        let is_coupled = self.curvature.coupling.is_some() && (self.is_tiny() || !self.is_followed);
        let rounds = self.may_round && !self.is_tiny();
        let handicap = if rounds { ROUNDED_SPEEDUP } else { 1.0 };
        let is_cheaper = (handicap * self.n_columns.powi(2) <= self.n_stored
            || self.n_columns <= FEW
            || is_coupled)
            && self.has_room_for(layout.len());
        let sweeps_to_form = self.n_columns / if is_coupled { 2.0 } else { 4.0 * PRODUCT_SPEEDUP };
        let pays = (self.is_tiny() && self.n_columns.powi(2) <= TINY)
            || (self.engine == Engine::Gram && !was_tiny && !is_coupled)
            || self.has_crawled
            || sweeps_to_form <= self.sweeps + self.expected_sweeps;
        let engine = match (self.may_use_gram && is_cheaper && pays, rounds) {
            (true, _) => Engine::Gram,
            (false, true) => Engine::Rounded,
            (false, false) => Engine::Exact,
        };
        let has_changed = std::mem::replace(&mut self.engine, engine) != engine;
        if has_changed {
            self.sweeps = 0.0;
        }
        has_changed
    }

    pub fn would_change(&self, layout: &Layout) -> bool {
        self.clone().reconsider(layout)
    }

    /// Takes a new Hessian, and returns whether the engine has changed.
    pub fn renew(&mut self, curvature: Curvature<'a>, layout: &Layout) -> bool {
        self.curvature = curvature;
        self.reconsider(layout)
    }

    /// The engine has led uphill: the problem needs more digits than it has.
    pub fn distrust(&mut self) {
        self.may_round = false;
        self.may_use_gram &= self.engine != Engine::Gram;
    }

    fn sweep_cost(&self) -> f64 {
        let products = match self.engine {
            Engine::Gram => self.n_columns.powi(2),
            Engine::Rounded => 2.0 * self.n_stored / ROUNDED_SPEEDUP,
            Engine::Exact => 2.0 * self.n_stored,
        };
        products + OVERHEAD * self.n_columns
    }

    fn newton_cost(&self, side: f64, steps: f64) -> f64 {
        let per_column = self.n_stored / self.n_columns;
        let forming =
            if self.engine == Engine::Gram { 0.0 } else { side * side * per_column / 2.0 };
        (forming + steps * side.powi(3) / 3.0) / PRODUCT_SPEEDUP + 4.0 * steps * self.sweep_cost()
    }

    pub fn sweeps_per_round(&self) -> usize {
        (self.newton_cost(self.n_columns, 4.0) / self.sweep_cost()).clamp(20.0, MAX_SWEEPS) as usize
    }

    /// Starts on a strength, which may have been worked on before.
    pub fn begin(&mut self, is_retry: bool) {
        (self.credit, self.has_crawled) = (0.0, self.has_crawled && is_retry);
        if self.expected_sweeps < 0.0 {
            self.sweeps = 0.0;
        }
    }

    pub fn count_sweeps(&mut self, count: usize) {
        self.sweeps += count as f64;
        self.credit += count as f64 * self.sweep_cost();
        let is_changing = self.expected_sweeps < 0.0;
        self.has_crawled |=
            is_changing && self.engine == Engine::Gram && count >= self.sweeps_per_round();
    }

    pub fn count_newton(&mut self, steps: usize) {
        self.credit -= self.newton_cost(self.n_smooth, steps as f64);
    }

    /// Whether to take Newton steps on `n_smooth` columns next. They need an unrounded model.
    pub fn wants_newton(&mut self, n_smooth: usize, is_stuck: bool) -> bool {
        self.n_smooth = n_smooth as f64;
        // Each new Hessian would crawl again, so no round of sweeps is spent to find that out.
        let expected = if self.has_crawled { MAX_SWEEPS * self.sweep_cost() } else { 0.0 };
        let is_due = is_stuck || self.credit.max(expected) >= self.newton_cost(self.n_smooth, 4.0);
        let wants = is_due && n_smooth > 0 && self.has_room_for(n_smooth);
        self.may_round &= !(is_stuck || (wants && self.engine == Engine::Rounded));
        wants
    }
}
