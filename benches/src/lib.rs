//! What the Rust suites share: the clock, the choice of problems, and a dense problem.

use std::hint::black_box;
use std::time::Instant;

use cpu_time::ProcessTime;
use prox_bench::{Columns, Data, Matrix, Simulation};
use proximal::Groups;
use proximal::faer::Mat;

/// The seconds that a call takes, and its result. Under `benches/run --cpu` they are the processor's.
pub fn timed<T, E>(call: impl FnOnce() -> Result<T, E>) -> Result<(f64, T), E> {
    if std::env::var("BENCH_CLOCK").is_ok_and(|clock| clock == "cpu") {
        let start = ProcessTime::now();
        let result = black_box(call()?);
        Ok((start.elapsed().as_secs_f64(), result))
    } else {
        let start = Instant::now();
        let result = black_box(call()?);
        Ok((start.elapsed().as_secs_f64(), result))
    }
}

/// The least time of a call that is repeated for `budget` seconds in all, and its last result.
pub fn least_time<T, E>(budget: f64, call: impl Fn() -> Result<T, E>) -> Result<(f64, T), E> {
    let (mut least, mut total) = (f64::INFINITY, 0.0);
    loop {
        let (seconds, result) = timed(&call)?;
        (least, total) = (least.min(seconds), total + seconds);
        if total >= budget {
            return Ok((least, result));
        }
    }
}

/// The program's arguments without flags, such as the `--bench` that Cargo adds.
pub fn arguments() -> Vec<String> {
    std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect()
}

/// The problems that the command line names, or all if it names none.
///
/// # Errors
/// If it names a problem that is not among them.
pub fn chosen<T: Copy>(problems: &[(&str, T)]) -> Result<Vec<T>, String> {
    let (known, all): (Vec<_>, Vec<_>) = problems.iter().copied().unzip();
    let find = |name: &String| match known.iter().position(|known| known == name) {
        Some(index) => Ok(all[index]),
        None => Err(format!("there is no problem {name}; the problems are {}", known.join(", "))),
    };
    let names = arguments();
    if names.is_empty() { Ok(all) } else { names.iter().map(find).collect() }
}

/// The parts of a default [`Simulation`] of this shape, whose columns have the correlation `rho`.
pub fn simulate(n_rows: usize, n_cols: usize, rho: f64) -> (Mat<f64>, Vec<f64>, Groups) {
    let columns = Columns::Equicorrelated(rho);
    match (Simulation { n_rows, n_cols, columns, ..Simulation::default() }).draw() {
        Ok(Data { x: Matrix::Dense(x), y, groups, .. }) => (x, y, groups),
        other => panic!("no dense problem: {:?}", other.err()),
    }
}
