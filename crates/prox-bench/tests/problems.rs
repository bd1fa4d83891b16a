//! The simulations, and the built-in solvers under the independent gap.

use faer::{Mat, mat};
use prox_bench::{Columns, Data, End, GroupLasso, Matrix, Outcome, Problem, Race, Simulation};
use prox_core::Groups;
use prox_core::vector::{dot, sum};
use prox_solvers::{BlockCd, Fista};

const ALL_COLUMNS: [Columns; 3] =
    [Columns::Equicorrelated(0.3), Columns::Autoregressive(-0.6), Columns::Sparse(0.2)];

fn entries(simulation: Simulation) -> Mat<f64> {
    match simulation.draw().unwrap().x {
        Matrix::Dense(x) => x,
        Matrix::Sparse(x) => x.to_dense(),
    }
}

#[test]
fn columns_have_the_moments_that_were_asked_for() {
    let tall = Simulation { n_rows: 20_000, n_cols: 10, group_size: 1, ..Default::default() };
    let expected = [[1.0, 0.3, 0.3], [1.0, -0.6, 0.36], [1.0, 0.0, 0.0]];
    for (columns, expected) in ALL_COLUMNS.into_iter().zip(expected) {
        let x = entries(Simulation { columns, ..tall });
        for (lag, expected) in expected.into_iter().enumerate() {
            let found = dot(x.col_as_slice(4), x.col_as_slice(4 + lag)) / 20_000.0;
            assert!((found - expected).abs() < 0.05, "{found} at lag {lag} of {columns:?}");
        }
    }
    for density in [1e-300, 0.2, 1.0] {
        let x = entries(Simulation { columns: Columns::Sparse(density), ..tall });
        let stored = x.col_as_slice(9).iter().filter(|&&entry| entry != 0.0).count();
        assert!((stored as f64 / 20_000.0 - density).abs() < 0.01);
    }
}

#[test]
fn the_noise_has_the_variance_that_was_asked_for() {
    let one = Simulation { n_rows: 20_000, n_cols: 1, n_true_groups: 1, ..Default::default() };
    let y = Simulation { signal_to_noise: 0.5, ..one }.draw().unwrap().y;
    assert!((dot(&y, &y) / 20_000.0 - 3.0).abs() < 0.1 && sum(&y).abs() < 1e-9);

    // With the variance 1/3, the noise is standard logistic over π. Then the slope of the loss vanishes at ±π.
    let data = Simulation { outcome: Outcome::Logistic, ..one }.draw().unwrap();
    let problem = GroupLasso::new(data, 1e-6).unwrap();
    let best = |size: f64| problem.objective(&[size]).min(problem.objective(&[-size]));
    assert!(best(std::f64::consts::PI) < best(2.8).min(best(3.5)));
}

/// Published times are for these data.
#[test]
fn a_seed_keeps_its_data() {
    let simulation = Simulation { columns: Columns::Equicorrelated(0.3), ..Default::default() };
    let y = simulation.draw().unwrap().y;
    assert!((y[99] - 1.1040898729542208).abs() < 1e-12, "{}", y[99]);
    assert_ne!(Simulation { seed: 1, ..simulation }.draw().unwrap().y, y);
}

#[test]
fn both_solvers_close_the_gap_of_every_kind_of_problem() {
    for (columns, group_size) in ALL_COLUMNS.into_iter().zip([1, 7, 10]) {
        for outcome in [Outcome::Gaussian, Outcome::Logistic] {
            let simulation = Simulation { columns, group_size, outcome, ..Default::default() };
            let problem = GroupLasso::relative(simulation.draw().unwrap(), 0.3).unwrap();
            let race = Race::new(&problem).accuracies(&[1e-11]).growth(4.0).max_iter(10_000);
            let race = race.solver("BlockCd", BlockCd::default()).solver("Fista", Fista::default());
            for trace in race.run().unwrap().traces() {
                assert_eq!(trace.end, End::Converged, "{trace:?} on {simulation:?}");
                assert!(trace.samples[0].error > 1e-4, "one iteration is not enough");
            }
        }
    }
}

#[test]
fn zero_is_optimal_from_the_ratio_one() {
    for outcome in [Outcome::Gaussian, Outcome::Logistic] {
        let data = Simulation { outcome, ..Default::default() }.draw().unwrap();
        let error = |ratio| GroupLasso::relative(data.clone(), ratio).unwrap().error(&[0.0; 200]);
        assert!(error(1.0) < 1e-14 && error(0.99) > 1e-6);
    }
}

fn tiny(y: &[f64], outcome: Outcome) -> Data {
    let (x, groups) = (mat![[1.0, 2.0], [3.0, -4.0]].into(), Groups::singletons(2).unwrap());
    Data { x, y: y.into(), groups, outcome }
}

#[test]
fn a_wild_point_never_looks_accurate() {
    for outcome in [Outcome::Gaussian, Outcome::Logistic] {
        let problem = GroupLasso::new(tiny(&[0.0, 1.0], outcome), 0.1).unwrap();
        for entry in [1e3, -1e3, 1e200, f64::MAX, f64::INFINITY, f64::NAN] {
            assert!(!(problem.error(&[entry, -entry]) <= 0.5), "{entry} under {outcome:?}");
        }
    }
}

#[test]
fn bad_data_are_named() {
    let refusal = |data, ratio| GroupLasso::relative(data, ratio).unwrap_err().to_string();
    let good = || tiny(&[0.0, 1.0], Outcome::Gaussian);
    let regrouped = |groups: Result<Groups, _>| Data { groups: groups.unwrap(), ..good() };
    for (data, start) in [
        (tiny(&[1.0], Outcome::Gaussian), "y has 1 entries"),
        (tiny(&[1.0, f64::NAN], Outcome::Gaussian), "y[1] is NaN"),
        (tiny(&[1.0, -1.0], Outcome::Logistic), "an entry of y is -1.0, but must be 0 or 1"),
        (tiny(&[0.0, 0.0], Outcome::Gaussian), "lambda_max is 0.0"),
        (Data { x: Mat::full(2, 2, f64::NAN).into(), ..good() }, "x[0, 0] is NaN"),
        (regrouped(Groups::singletons(3)), "the groups' number of columns is 3"),
        (regrouped(Groups::from_indices(2, [[0]])), "the number of columns in no group is 1"),
    ] {
        let found = refusal(data, 0.5);
        assert!(found.starts_with(start), "{found}");
    }
    assert!(refusal(good(), f64::NAN).starts_with("ratio is NaN"));
    assert!(GroupLasso::new(good(), 0.0).unwrap_err().to_string().starts_with("lambda is 0.0"));
}

#[test]
fn bad_simulations_are_named() {
    let good = Simulation::default();
    for (bad, start) in [
        (Simulation { n_rows: 1, ..good }, "n_rows is 1"),
        (Simulation { n_cols: 0, ..good }, "n_cols is 0"),
        (Simulation { n_rows: usize::MAX, ..good }, "the shape is"),
        (Simulation { n_true_groups: 21, ..good }, "n_true_groups is 21"),
        (Simulation { signal_to_noise: 0.0, ..good }, "signal_to_noise is 0"),
        (Simulation { columns: Columns::Equicorrelated(-0.1), ..good }, "columns is"),
        (Simulation { columns: Columns::Autoregressive(f64::NAN), ..good }, "columns is"),
        (Simulation { columns: Columns::Sparse(0.0), ..good }, "columns is"),
    ] {
        let found = bad.draw().unwrap_err().to_string();
        assert!(found.starts_with(start), "{found}");
    }
}
