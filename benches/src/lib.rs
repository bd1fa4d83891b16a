//! The dense problem that the benchmarks share.

use prox_bench::{Columns, Data, Matrix, Simulation};
use proximal::Groups;
use proximal::faer::Mat;

/// The parts of a default [`Simulation`] of this shape, whose columns have the correlation `rho`.
pub fn simulate(n_rows: usize, n_cols: usize, rho: f64) -> (Mat<f64>, Vec<f64>, Groups) {
    let columns = Columns::Equicorrelated(rho);
    match (Simulation { n_rows, n_cols, columns, ..Simulation::default() }).draw() {
        Ok(Data { x: Matrix::Dense(x), y, groups, .. }) => (x, y, groups),
        other => panic!("no dense problem: {:?}", other.err()),
    }
}
