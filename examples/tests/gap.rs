//! The judge of `prox-bench` against CVXPY's solutions.

use prox_bench::{Data, GroupLasso, Matrix, Outcome, Problem};
use proximal::faer::sparse::{SparseColMat, Triplet};
use proximal_examples::{Result, simulated};
use serde_json::{Value, from_value};

#[test]
fn the_objective_and_the_gap_bracket_the_minimum_of_cvxpy() -> Result<()> {
    let all: Value = serde_json::from_str(include_str!("../data/race.json"))?;
    let proximal_examples::Data { x, y, groups, .. } = simulated()?;
    let classes = y.iter().map(|&y| f64::from(y > 0.0)).collect();
    let (n, p) = x.shape();
    let triplets =
        Vec::from_iter((0..n * p).map(|t| Triplet::new(t % n, t / n, x[(t % n, t / n)])));
    let storages: [Matrix; 2] =
        [x.into(), SparseColMat::try_new_from_triplets(n, p, &triplets)?.into()];

    for (name, outcome, y) in
        [("gaussian", Outcome::Gaussian, y), ("logistic", Outcome::Logistic, classes)]
    {
        let [lambda, minimum] = ["lambda", "minimum"].map(|key| all[name][key].as_f64().unwrap());
        let solution: Vec<f64> = from_value(all[name]["coef"].clone())?;
        for x in storages.clone() {
            let problem =
                GroupLasso::new(Data { x, y: y.clone(), groups: groups.clone(), outcome }, lambda)?;
            assert!((problem.objective(&solution) / minimum - 1.0).abs() < 1e-12);
            assert!(problem.error(&solution) < 1e-5, "{name}: {}", problem.error(&solution));
            for factor in [-1.0, 0.0, 0.5, 0.99, 1.01, 3.0] {
                let beta = Vec::from_iter(solution.iter().map(|it| factor * it));
                let excess = problem.objective(&beta) - minimum;
                assert!(0.0 < excess && excess <= problem.gap(&beta), "{name} at {factor}");
            }
        }
    }
    Ok(())
}
