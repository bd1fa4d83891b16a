//! What PD3O and ADMM say of a sum must be true: that it is infeasible, that a point keeps its constraints, and
//! that it has a minimiser.

use faer::Mat;
use prox_core::vector::{add_scaled, distance, dot, norm};
use prox_core::*;
use prox_solvers::*;
use prox_splitting::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
const INF: f64 = f64::INFINITY;

fn both(problem: &Composite) -> [Result<Solution, SolveError>; 2] {
    [Pd3o::default().solve(problem), Admm::default().solve(problem)]
}

fn within(steps: usize, problem: &Composite) -> [Result<Solution, SolveError>; 2] {
    [Pd3o::default().max_iter(steps).solve(problem), Admm::default().max_iter(steps).solve(problem)]
}

fn operator(rows: &[Vec<f64>]) -> Outcome<SparseOperator> {
    let (height, width) = (rows.len(), rows[0].len());
    let entries = (0..height * width).map(|t| (t / width, t % width, rows[t / width][t % width]));
    Ok(SparseOperator::new(height, width, entries)?)
}

fn above(lower: &[f64]) -> Outcome<Bounds> {
    Ok(Bounds::new(lower, &vec![INF; lower.len()])?)
}

/// The point of `Ax ≥ 0` that is nearest to `target`, by Hildreth's method.
fn nearest_in_cone(rows: &[Vec<f64>], target: &[f64]) -> Vec<f64> {
    let (mut x, mut duals) = (target.to_vec(), vec![0.0; rows.len()]);
    for i in (0..rows.len()).cycle().take(200_000).filter(|&i| norm(&rows[i]) > 0.0) {
        let change = (-dot(&rows[i], &x) / dot(&rows[i], &rows[i])).max(-duals[i]);
        duals[i] += change;
        add_scaled(&mut x, change, &rows[i]);
    }
    x
}

fn check_cone(rows: &[Vec<f64>], target: &[f64]) -> Outcome {
    let (matrix, cone) = (operator(rows)?, above(&vec![0.0; rows.len()])?);
    let expected = nearest_in_cone(rows, target);
    let sizes: [&dyn Penalty; 2] = [&NormL2::new(1.0)?, &SquaredNormL2::new(1.0)?];
    for size in sizes {
        let apart = Translated::new(size, target)?;
        for found in both(&Composite::new(target.len()).penalty(&apart).penalty_of(&cone, &matrix))
        {
            let x = found.map_err(|error| format!("{rows:?}, {target:?}: {error}"))?.coefficients;
            assert!(distance(&x, &expected) < 1e-3, "{rows:?}, {target:?}: {x:?}");
        }
    }
    Ok(())
}

#[test]
fn a_cone_is_never_infeasible() -> Outcome {
    check_cone(&[vec![1.0, 0.0], vec![2.0, 2.0], vec![-2.0, 0.0]], &[-3.0, -3.0])?;
    check_cone(&[vec![1.0, 3.0], vec![0.0, -2.0], vec![1.0, 3.0]], &[-2.0, -2.0])?;
    for seed in 0..100 {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let (height, width) = (rng.random_range(2..8), rng.random_range(2..5));
        let mut draw = || Vec::from_iter((0..width).map(|_| f64::from(rng.random_range(-3..=3))));
        let target = draw();
        let rows = Vec::from_iter((0..height).map(|_| draw()));
        if rows.iter().any(|row| dot(row, &target) < 0.0) {
            check_cone(&rows, &target)?;
        }
    }
    Ok(())
}

#[test]
fn planes_that_meet_far_away_are_not_infeasible() -> Outcome {
    let (floor, error) = (Slab::half_space(&[0.0, 1.0], 0.0)?, SquaredError::to(&[0.0; 2])?);
    for slope in [1e-9, 1e-11] {
        let roof = Slab::half_space(&[-slope, -1.0], -1.0)?;
        for found in within(2000, &Composite::new(2).loss(&error).penalty(&floor).penalty(&roof)) {
            match found {
                Err(SolveError::NotConverged { reason: Reason::IterationLimit, .. }) => {}
                found => assert!((found?.coefficients[0] * slope - 1.0).abs() < 1e-3),
            }
        }
    }
    Ok(())
}

#[test]
fn a_large_entry_hides_no_contradiction() -> Outcome {
    let (signs, identity) = (above(&[0.0; 2])?, operator(&[vec![1.0, 0.0], vec![0.0, 1.0]])?);
    for point in [[1e7, -1.0], [1e12, -1.0], [1.0, -1e-8], [1e7, -1e-3]] {
        let (error, fixed) = (SquaredError::to(&point)?, Bounds::new(&point, &point)?);
        let start = || Composite::new(2).loss(&error).penalty(&fixed);
        for problem in [
            start().penalty(&signs),
            start().penalty_of(&signs, &identity),
            Composite::new(2).penalty(&signs).penalty(&fixed),
        ] {
            for found in both(&problem) {
                assert!(
                    matches!(found, Err(SolveError::Infeasible { .. })),
                    "{point:?}: {found:?}"
                );
            }
        }
    }
    // Nor does an offset.
    let (low, high) = (Bounds::new(&[0.0], &[1e7])?, above(&[1e7 + 1.0])?);
    for found in both(&Composite::new(1).penalty(&low).penalty(&high)) {
        assert!(matches!(found, Err(SolveError::Infeasible { .. })), "{found:?}");
    }
    Ok(())
}

#[test]
fn small_entries_keep_their_signs_beside_large_ones() -> Outcome {
    for seed in 0..60 {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let len = rng.random_range(3..8);
        let mut target = Vec::from_iter((0..len).map(|_| rng.random_range(-2.0..2.0)));
        target[0] = 10f64.powi(rng.random_range(3..9));
        // The price of the large entry makes the objective large too.
        let (error, price) = (SquaredError::to(&target)?, NormL1::new(0.1, len)?);
        let signs = above(&vec![0.0; len])?;
        for found in both(&Composite::new(len).loss(&error).penalty(&price).penalty(&signs)) {
            let x = found?.coefficients;
            assert!(x.iter().all(|&x| x > -2e-6), "seed {seed}: {x:?}");
        }
    }
    Ok(())
}

#[test]
fn an_offset_costs_a_median_no_digits() -> Outcome {
    let ones = SparseOperator::new(5, 1, (0..5).map(|i| (i, 0, 1.0)))?;
    for seed in 0..30 {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut seen = [(); 5].map(|()| 1e8 + rng.random_range(0.0..1.0));
        let deviations = Translated::new(NormL1::new(1.0, 5)?, &seen)?;
        seen.sort_by(f64::total_cmp);
        let found = Pd3o::default().solve(&Composite::new(1).penalty_of(&deviations, &ones))?;
        let error = found.coefficients[0] - seen[2];
        assert!(error.abs() < 2e-6, "seed {seed}: {error}");
    }
    Ok(())
}

#[test]
fn a_faint_slope_without_end_is_no_minimum() -> Outcome {
    let error = SquaredError::new(operator(&[vec![1.0, 0.0]])?, &[3.0])?;
    let cost = Tilted::new(above(&[0.0; 2])?, &[1.0, -1e-8])?;
    for found in within(2000, &Composite::new(2).loss(&error).penalty(&cost)) {
        assert!(
            matches!(found, Err(SolveError::NotConverged { reason: Reason::IterationLimit, .. })),
            "{found:?}"
        );
    }
    Ok(())
}

#[test]
fn only_a_covariance_of_full_rank_has_a_likeliest_inverse() -> Outcome {
    let mut all = vec![(Mat::ones(2, 2), true), (faer::mat![[1.0, 0.0], [0.0, 0.0]], true)];
    for seed in 0..12 {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let len = rng.random_range(2..5);
        let n_rows = if seed % 3 == 0 { 3 * len } else { rng.random_range(1..len) };
        let x = Mat::<f64>::from_fn(n_rows, len, |_, _| rng.random_range(-1.0..1.0));
        all.push((x.transpose() * &x, n_rows < len));
    }
    for (matrix, is_singular) in all {
        let len = matrix.nrows();
        let covariance = Vec::from_iter((0..len * len).map(|t| matrix[(t % len, t / len)]));
        let (barrier, trace) =
            (LogDet::new(1.0, len)?, Tilted::new(NormL2::new(0.0)?, &covariance)?);
        let (likelihood, sum) = (Tilted::new(&barrier, &covariance)?, || Composite::new(len * len));
        for problem in [sum().penalty(&likelihood), sum().penalty(&barrier).penalty(&trace)] {
            for found in within(5000, &problem) {
                match found {
                    Err(SolveError::NotConverged {
                        reason: Reason::IterationLimit | Reason::Stalled,
                        ..
                    }) if is_singular => {}
                    found => {
                        // At the inverse, the trace of the product is the dimension.
                        let trace = dot(&found?.coefficients, &covariance);
                        assert!(!is_singular && (trace - len as f64).abs() < 1e-2, "{matrix:?}");
                    }
                }
            }
        }
    }
    Ok(())
}
