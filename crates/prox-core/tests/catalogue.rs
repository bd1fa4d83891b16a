//! The penalties beyond the two norms: through the test kit, and against a brute-force search.

use prox_core::testkit::TestKit;
use prox_core::*;

const INF: f64 = f64::INFINITY;

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[test]
fn block_penalties_pass_the_kit() -> Outcome {
    let groups = || Groups::from_indices(9, [&[4][..], &[0, 7, 2], &[1, 3], &[8, 5]]).unwrap();
    let (lower, upper) = (
        [-1.0, 0.0, -INF, 0.5, -2.0, -INF, 0.0, -0.1, -3.0],
        [1.0, INF, 0.0, 2.0, INF, INF, 0.0, 0.1, -1.0],
    );
    for (lambda, weights) in
        [(0.7, [1.0, 2.0, 0.5, 1.0]), (2.0, [1.0, 0.0, INF, 0.1]), (0.0, [1.0; 4])]
    {
        let norm = GroupNormL2::new(lambda, groups())?.with_weights(weights)?;
        let mut all: Vec<Box<dyn BlockPenalty>> = vec![
            Box::new(GroupMcp::new(lambda, 2.5, groups())?.with_weights(weights)?),
            Box::new(GroupScad::new(lambda, 3.7, groups())?.with_weights(weights)?),
            Box::new(Mcp::new(lambda, 1.5, 4)?.with_weights(weights)?),
            Box::new(Scad::new(lambda, 2.1, 4)?.with_weights(weights)?),
            Box::new(norm.clone()),
        ];
        for ratio in [0.0, 0.4, 1.0] {
            let sparse = SparseGroupLasso::new(lambda, ratio, groups())?.with_weights(weights)?;
            all.push(Box::new(
                sparse.with_entry_weights([1.0, 2.0, 0.0, 1.0, 0.5, 1.0, 1.0, 3.0, 1.0])?,
            ));
            all.push(Box::new(
                GroupElasticNet::new(lambda, ratio, groups())?.with_weights(weights)?,
            ));
            all.push(Box::new(ElasticNet::new(lambda, ratio, 4)?.with_weights(weights)?));
        }
        for penalty in all {
            TestKit::default().check_blocks(penalty.as_ref())?;
            TestKit::default().check_blocks(&NonNegative::from(penalty))?;
        }
        for groups in [groups(), Groups::singletons(9)?] {
            TestKit::default().check(
                &BoundedGroupNormL2::new(GroupNormL2::new(lambda, groups)?, &lower, &upper)?,
                9,
            )?;
        }
    }
    Ok(())
}

#[test]
fn operators_pass_the_kit() -> Outcome {
    for size in [0.0, 0.3, 20.0] {
        let terms: Vec<Box<dyn Penalty>> =
            vec![Box::new(NormL2::new(1.0)?), Box::new(BallL1::new(size)?)];
        let all: [&dyn Penalty; 12] = [
            &NormL2::new(size)?,
            &Slope::new(size, &[3.0, 2.0, 2.0, 1.0, 0.5, 0.0])?,
            &TotalVariation::new(size)?,
            &FusedLasso::new(size, 0.3)?,
            &NuclearNorm::new(size, 2, 3)?,
            &Bounds::new(&[-size; 6], &[1.0; 6])?,
            &Bounds::new(&[size; 6], &[INF; 6])?,
            &BallL1::new(size)?,
            &BallL2::new(size)?,
            &Simplex::new(size)?,
            &Scaled::new(2.5, NormL1::new(size, 6)?)?,
            &SeparableSum::new(Groups::from_labels([0, 1, 1, 0, 1, 1])?, terms)?,
        ];
        for (place, penalty) in all.into_iter().enumerate() {
            TestKit::default()
                .check(penalty, 6)
                .map_err(|law| format!("{place} at {size}: {law}"))?;
        }
    }
    Ok(())
}

#[test]
fn concave_proxes_match_a_search_also_at_long_steps() -> Outcome {
    let mcp = |t: f64| if t < 3.0 { t - t * t / 6.0 } else { 1.5 };
    let scad = |t: f64| match t {
        ..1.0 => t,
        ..3.7 => (7.4 * t - t * t - 1.0) / 5.4,
        _ => 2.35,
    };
    type Formula = fn(f64) -> f64;
    let cases: [(&dyn Penalty, Formula); 2] =
        [(&Mcp::new(1.0, 3.0, 1)?, mcp), (&Scad::new(1.0, 3.7, 1)?, scad)];
    for (penalty, formula) in cases {
        for step in [0.1, 1.0, 2.7, 2.9, 3.0, 5.0, 20.0] {
            for x in (0..100).map(|i| 0.123 * f64::from(i)) {
                let cost = |z: f64| formula(z) + (z - x).powi(2) / (2.0 * step);
                let least = (0..13_000).map(|i| cost(1e-3 * f64::from(i))).fold(INF, f64::min);
                let mut prox = [-x];
                penalty.prox(&mut prox, step);
                assert!(cost(-prox[0]) <= least + 1e-12, "at {x} with the step {step}");
                assert!((penalty.value(&[x]) - formula(x)).abs() < 1e-12);
            }
        }
    }
    Ok(())
}

#[test]
fn total_variation_meets_its_dual_conditions_on_a_long_signal() -> Outcome {
    let signal: Vec<f64> =
        (0..200_000).map(|i| f64::from(i).sin() + f64::from(i / 5000 % 3)).collect();
    let (mut fit, mut dual) = (signal.clone(), 0.0);
    TotalVariation::new(2.0)?.prox(&mut fit, 1.5);
    for (pair, y) in fit.windows(2).zip(&signal) {
        dual += pair[0] - y;
        let slack = if pair[0] == pair[1] {
            dual.abs() - 3.0
        } else {
            (dual - 3f64.copysign(pair[1] - pair[0])).abs()
        };
        assert!(slack < 1e-7);
    }
    Ok(())
}

#[test]
fn bad_parameters_are_named() {
    let refusals = [
        (Mcp::new(1.0, 1.0, 2).err(), "gamma is 1"),
        (Scad::new(1.0, f64::NAN, 2).err(), "gamma is NaN"),
        (ElasticNet::new(1.0, 1.5, 2).err(), "l1_ratio is 1.5"),
        (Slope::new(1.0, &[1.0, 2.0]).err(), "weights[1] is 2"),
        (Bounds::new(&[0.0, 2.0], &[1.0, 1.0]).err(), "upper[1] is 1"),
        (Bounds::new(&[0.0], &[1.0, 1.0]).err(), "upper has 2 entries"),
        (BallL1::new(-1.0).err(), "radius is -1"),
    ];
    for (refusal, start) in refusals {
        assert!(refusal.is_some_and(|error| error.to_string().starts_with(start)), "{start}");
    }
}

#[test]
fn a_sign_constraint_composes_with_a_penalty_that_minds_signs() -> Outcome {
    let (variation, fused) = (TotalVariation::new(0.8)?, FusedLasso::new(1.0, 0.3)?);
    for whole in [&variation as &dyn Penalty, &fused] {
        let penalty = NonNegative::new(SingleBlock::new(whole, 6)?);
        TestKit::default().check_blocks(&penalty)?;
        // For these two it is known that the clipping comes last.
        let [mut found, mut expected] = [[2.0, -3.0, 0.4, 1.0, -0.2, 5.0]; 2];
        penalty.prox(&mut found, 1.0);
        whole.prox(&mut expected, 1.0);
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b.max(0.0)).abs() < 1e-13));
    }
    let boxed = GroupNormL2::new(0.5, Groups::from_sizes([3])?)?;
    let boxed = BoundedGroupNormL2::new(boxed, &[0.5, -1.0, -INF], &[2.0, 3.0, 1.0])?;
    Ok(TestKit::default().check_blocks(&NonNegative::new(boxed))?)
}
