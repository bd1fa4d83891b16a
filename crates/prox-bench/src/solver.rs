use std::error::Error;

/// A contestant in a [`Race`](crate::Race) on problems of type `P`.
///
/// Any function or closure `(&P, usize) -> Vec<f64>` is one. So are `BlockCd` and `Fista`, for a
/// [`GroupLasso`](crate::GroupLasso). Implement it yourself for a solver that can fail.
///
/// ```
/// use prox_bench::{End, GroupLasso, Race, Simulation, Solver};
///
/// struct Unlicensed;
///
/// impl Solver<GroupLasso> for Unlicensed {
///     fn run(&mut self, _: &GroupLasso, _: usize) -> Result<Vec<f64>, Box<dyn std::error::Error>> {
///         Err("no licence".into())
///     }
/// }
///
/// let problem = GroupLasso::relative(Simulation::default().draw()?, 0.5)?;
/// let results = Race::new(&problem).solver("theirs", Unlicensed).run()?;
/// assert_eq!(results.traces()[0].end, End::Failed("no licence".into()));
/// # Ok::<(), prox_bench::BenchError>(())
/// ```
pub trait Solver<P: ?Sized> {
    /// The point after at most so many `iterations` from a cold start. The whole call is timed.
    ///
    /// An iteration is any unit of work, so long as more of them lead nearer to a solution.
    fn run(&mut self, problem: &P, iterations: usize) -> Result<Vec<f64>, Box<dyn Error>>;
}

impl<P: ?Sized, F: FnMut(&P, usize) -> Vec<f64>> Solver<P> for F {
    fn run(&mut self, problem: &P, iterations: usize) -> Result<Vec<f64>, Box<dyn Error>> {
        Ok(self(problem, iterations))
    }
}
