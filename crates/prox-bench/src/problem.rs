/// What solvers race on: it says how far a point is from a solution.
///
/// ```
/// /// The square root of 2.
/// struct Root;
///
/// impl prox_bench::Problem for Root {
///     fn n_features(&self) -> usize {
///         1
///     }
///     fn error(&self, point: &[f64]) -> f64 {
///         (point[0] * point[0] - 2.0).abs()
///     }
/// }
///
/// let newton = |_: &Root, steps: usize| vec![(0..steps).fold(1.0, |x, _| x / 2.0 + 1.0 / x)];
/// let results = prox_bench::Race::new(&Root).solver("Newton", newton).run()?;
/// assert_eq!(results.traces()[0].samples.len(), 4);
/// # Ok::<(), prox_bench::BenchError>(())
/// ```
pub trait Problem {
    /// The length of a point.
    fn n_features(&self) -> usize;

    /// A number that is 0 at a solution, such as a duality gap, and may be `∞` outside a constraint.
    /// A race asks only about finite points of the right length, and off the clock.
    fn error(&self, point: &[f64]) -> f64;

    /// What a table and a plot call that number.
    fn error_name(&self) -> &str {
        "error"
    }
}
