//! The examples of sums against CVXPY's minima, which `benches/run sums --minima` writes.

#![allow(dead_code)]

#[path = "../deblur.rs"]
mod deblur;
#[path = "../graphical_lasso.rs"]
mod graphical_lasso;
#[path = "../low_rank_plus_sparse.rs"]
mod low_rank_plus_sparse;
#[path = "../trend_filter.rs"]
mod trend_filter;

use proximal::prelude::*;
use proximal::solvers::{GraphicalLasso, InteriorPoint};
use proximal_examples::Result;

#[test]
fn each_gap_brackets_the_minimum_of_cvxpy() -> Result<()> {
    let minima: serde_json::Value = serde_json::from_str(include_str!("../data/toolbox.json"))?;
    let spoiled = &low_rank_plus_sparse::matrices(30)[1];
    let covariance = graphical_lasso::covariance(12);
    for (name, found) in [
        ("deblur", deblur::solve(Pd3o::default(), 32, &deblur::scene(32)[1])?),
        ("low_rank_plus_sparse", low_rank_plus_sparse::solve(Admm::default(), 30, spoiled)?),
        ("graphical_lasso", graphical_lasso::solve_as_a_sum(Admm::default(), 12, &covariance)?),
        ("graphical_lasso", graphical_lasso::solve(GraphicalLasso::default(), &covariance)?),
        (
            "trend_filter",
            trend_filter::solve(InteriorPoint::default(), 500, &trend_filter::series(500)[1])?,
        ),
    ] {
        let (report, minimum) = (found.report, minima[name].as_f64().ok_or(name)?);
        assert_eq!(report.certificate, Some(Certificate::DualityGap), "{name}");
        let (excess, slack) = (report.objective - minimum, 1e-9 * minimum);
        assert!(-slack <= excess && excess <= report.gap.ok_or(name)? + slack, "{name}: {report}");
        assert!(excess <= 2e-6 * minimum, "{name}: {report}");
    }
    Ok(())
}

#[test]
fn nearly_dependent_measurements_have_a_sparse_precision_at_any_strength() -> Result<()> {
    let x = proximal_examples::breast_cancer()?.x;
    let products = x.transpose() * &x / x.nrows() as f64;
    let covariance = Vec::from_iter((0..900).map(|t| products[(t % 30, t / 30)]));
    let zeros = |lambda| {
        let found = GraphicalLasso::default().solve(&covariance, lambda)?;
        Ok(found.coefficients.iter().filter(|&&entry| entry == 0.0).count())
    };
    let counts = [1e-5, 1e-3, 0.1, 1.0].into_iter().map(zeros).collect::<Result<Vec<_>>>()?;
    assert!(counts.is_sorted_by(|a, b| a < b) && counts[3] == 870, "{counts:?}");
    Ok(())
}
