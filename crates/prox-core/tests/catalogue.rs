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

type Listed = Vec<(&'static str, Box<dyn Penalty>)>;

macro_rules! listed {
    ($($penalty:expr),+ $(,)?) => {
        vec![$((stringify!($penalty), Box::new($penalty) as Box<dyn Penalty>)),+]
    };
}

/// Every function of the whole vector, on six entries.
fn functions(size: f64) -> Result<Listed, PenaltyError> {
    let (labels, normal) = ([1.0, -1.0, -1.0, 1.0, 1.0, -1.0], [1.0, -2.0, 0.0, 0.5, 3.0, 1.0]);
    let groups = || Groups::from_labels([0, 1, 1, 0, 2, 1]).unwrap();
    let terms: Vec<Box<dyn Penalty>> = vec![
        Box::new(NormL2::new(1.0)?),
        Box::new(BallL1::new(size)?),
        Box::new(NormL2::new(2.0)?),
    ];
    let cycle = Differences::graph(6, [(0, 1), (1, 2), (2, 0), (4, 5)])?;
    Ok(listed![
        NormL2::new(size)?,
        NormLinf::new(size)?,
        NormL21::new(size, 3, 2)?,
        SquaredNormL1::new(size)?,
        SquaredNormL2::new(size)?,
        CubedNormL2::new(size)?,
        SumLargest::new(size, 2)?,
        Slope::new(size, &[3.0, 2.0, 2.0, 1.0, 0.5, 0.0])?,
        Slope::new(size, &[3.0, 2.9, 2.5, 2.4, 2.2, 2.0])?,
        GroupSlope::new(size, &[3.0, 2.0, 0.5], groups())?,
        GroupNormLinf::new(size, groups())?,
        ExclusiveLasso::new(size, groups())?,
        TreeNormL2::new(size, 6, [0..6, 0..2, 3..6, 4..5])?.with_weights([0.5, 1.0, 2.0, 1.0])?,
        TotalVariation::new(size)?,
        FusedLasso::new(size, 0.3)?,
        NormL0::new(size)?,
        NormLq::new(size, 0.4)?,
        CappedL1::new(size, 0.7)?,
        LogPenalty::new(size, 0.7)?,
        Berhu::new(size, 0.7)?,
        Hinge::new(size, &labels)?,
        SquaredHinge::new(size, &labels)?,
        Pinball::new(size, 0.3)?,
        EpsilonInsensitive::new(size, 0.7)?,
        NegativeEntropy::new(size)?,
        NegativeLog::new(size + 0.1)?,
        KullbackLeibler::new(size + 0.1, &[0.0, 1.0, 2.0, 7.0, 0.0, 0.5])?,
        NuclearNorm::new(size, 2, 3)?,
        NuclearNorm::new(size, 3, 2)?,
        OfSingularValues::of(NormLinf::new(size)?, 3, 2)?,
        OfSingularValues::of(BallL1::new(size)?, 2, 3)?,
        OfSingularValues::of(BallL0::new(1), 2, 3)?,
        OfSingularValues::of(Binary::new(-1.0, 1.0)?, 3, 2)?,
        OfGroupNorms::of(BallL0::new(2), groups())?,
        Bounds::new(&[-size; 6], &[1.0; 6])?,
        Bounds::new(&[size; 6], &[INF; 6])?,
        BallL0::new(2),
        BallL1::new(size)?,
        BallL2::new(size)?,
        BallLinf::new(size)?,
        Sphere::new(size)?,
        Binary::new(-size, 1.0)?,
        Simplex::new(size)?,
        Slab::new(&normal, -1.0, size)?,
        Slab::half_space(&normal, size)?,
        Slab::hyperplane(&normal, size)?,
        AffineSet::new(&cycle, &[size, 1.0, -size - 1.0, 2.0])?,
        SecondOrderCone,
        RotatedCone,
        Isotonic,
        Tied::new(groups()),
        Distance::new(size, BallL1::new(0.5)?)?,
        Distance::new(size, SecondOrderCone)?,
        SeparableSum::new(groups(), terms)?,
    ])
}

/// Whether the function of this name is a sum over single entries.
fn is_entrywise(name: &str) -> bool {
    let kinds = "NormL0 NormL1 NormLq CappedL1 LogPenalty Berhu Hinge SquaredHinge Pinball \
        EpsilonInsensitive NegativeEntropy NegativeLog KullbackLeibler SquaredNormL2 ElasticNet \
        NonNegative Bounds BallLinf";
    kinds.split(' ').any(|kind| name.split("::").next() == Some(kind))
}

fn check_all(all: Listed, len: usize, context: &str) -> Outcome {
    let kit = TestKit { trials: 40, ..TestKit::default() };
    let broken = all.iter().filter_map(|(name, penalty)| {
        kit.check(penalty, len).err().map(|law| format!("{name} of {context}: {law}"))
    });
    let broken = Vec::from_iter(broken);
    assert!(broken.is_empty(), "{}", broken.join("\n"));
    Ok(())
}

#[test]
fn functions_pass_the_kit() -> Outcome {
    for size in [0.0, 0.3, 20.0] {
        check_all(functions(size)?, 6, &format!("size {size}"))?;
    }
    let symmetric = listed![
        LogDet::new(0.7, 3)?,
        SemidefiniteCone::new(3)?,
        OfEigenvalues::of(SumLargest::new(1.0, 1)?, 3)?,
        OfEigenvalues::of(Simplex::new(1.0)?, 3)?,
    ];
    check_all(symmetric, 9, "symmetric matrices")
}

/// Moreau's identity: `x − prox(x)` must be the prox of the conjugate, as the conjugate's own values judge it.
#[test]
fn each_conjugate_has_the_prox_that_is_left_over() -> Outcome {
    let mut count = 0;
    for (name, penalty) in functions(0.8)? {
        if let Ok(conjugate) = Conjugate::new(penalty) {
            check_all(listed![conjugate], 6, name)?;
            count += 1;
        }
    }
    assert_eq!(count, 43);

    let pairs: [(&dyn Penalty, &dyn Penalty); 3] = [
        (&NormL1::new(0.8, 3)?, &BallLinf::new(0.8)?),
        (&NormLinf::new(0.8)?, &BallL1::new(0.8)?),
        (&SumLargest::new(0.8, 1)?, &Simplex::new(0.8)?),
    ];
    for (penalty, conjugate) in pairs {
        let [x, mut a, mut b] = [[1.0, -0.7, 0.6]; 3];
        penalty.prox(&mut a, 1.0);
        conjugate.prox(&mut b, 1.0);
        assert!((0..3).all(|j| (a[j] + b[j] - x[j]).abs() < 1e-15));
    }
    Ok(())
}

/// Where the conjugate's domain has no interior, rounding puts nearly every prox outside it.
#[test]
fn each_conjugate_is_finite_at_its_own_prox() -> Outcome {
    let numbers = [0.3, -2.0, 0.0, 7.0, 0.1, -0.4];
    let turn = |i: usize| [(i, i, 0.6), (i, i ^ 1, if i.is_multiple_of(2) { 0.8 } else { -0.8 })];
    let rotation = SparseOperator::new(6, 6, (0..6).flat_map(turn))?;
    let (some, pairs) = ([1.0, 0.0, 2.0, 1.0, 0.0, 0.0], || Groups::from_sizes([2; 3]).unwrap());
    let mut all = functions(0.8)?;
    all.extend(listed![
        NormL1::new(1.0, 6)?.with_weights(some)?,
        ElasticNet::new(1.0, 0.5, 6)?.with_weights(some)?,
        GroupNormL2::new(1.0, pairs())?.with_weights([1.0, 0.0, INF])?,
        GroupNormL2::new(1.0, Groups::from_indices(6, [[0, 3]])?)?,
        NonNegative::new(NormL1::new(1.0, 6)?.with_weights(some)?),
        Bounds::new(&[0.0, -INF, -1.0, -INF, 0.0, 2.0], &[INF, INF, 1.0, 0.0, 0.0, INF])?,
        NormL2::new(0.0)?,
    ]);
    type Kept = &'static dyn Penalty;
    let combined = |penalty: Kept| -> Result<Vec<(&str, Kept)>, PenaltyError> {
        let mut all = listed![
            Scaled::new(0.3, penalty)?,
            Translated::new(penalty, &numbers)?,
            Tilted::new(penalty, &numbers)?,
            Orthogonal::new(penalty, rotation.clone())?,
            MoreauEnvelope::new(penalty, 0.6)?,
        ];
        if let Ok(rescaled) = Rescaled::new(penalty, &[0.3, -2.0, 1.0, 7.0, 0.1, -0.4]) {
            all.extend(listed![rescaled]);
        }
        Ok(all.into_iter().map(|(name, boxed)| (name, Box::leak(boxed) as Kept)).collect())
    };
    let (mut faults, mut n_rescaled_twice) = (Vec::new(), 0);
    for (name, penalty) in all.into_iter().filter(|(_, penalty)| penalty.concavity() == 0.0) {
        let once = combined(Box::leak(penalty))?;
        assert_eq!(
            once.iter().any(|(inner, _)| *inner == "rescaled"),
            is_entrywise(name),
            "{name}"
        );
        for (inner, penalty) in once {
            for (outer, penalty) in combined(penalty)? {
                let Ok(conjugate) = Conjugate::new(penalty) else { continue };
                n_rescaled_twice += usize::from([inner, outer] == ["rescaled"; 2]);
                let fault = (0..60).find_map(|t| {
                    let (size, step) =
                        ([1e-6, 1e-2, 1.0, 1e2, 1e4][t % 5], [0.01, 1.0, 30.0][t % 3]);
                    let mut x: [f64; 6] =
                        std::array::from_fn(|j| size * ((6 * t + j).pow(2) as f64).sin());
                    conjugate.prox(&mut x, step);
                    (!conjugate.value(&x).is_finite()).then_some((size, step))
                });
                faults.extend(fault.map(|at| format!("{outer} of {inner} of {name} at {at:?}")));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    // All 16 convex sums over entries, less `NonNegative` with free columns, which has no conjugate.
    assert_eq!(n_rescaled_twice, 15);

    let first_only = NormL1::new(1.0, 6)?.with_weights(some)?;
    let (conjugate, mut x) = (Conjugate::new(Orthogonal::new(first_only, rotation)?)?, numbers);
    conjugate.prox(&mut x, 1.0);
    assert_eq!([conjugate.value(&x), conjugate.value(&x.map(|x| x + 1e-6))], [0.0, INF]);
    Ok(())
}

#[test]
fn combinators_are_exact_on_every_function() -> Outcome {
    let numbers = [0.3, -2.0, 0.0, 7.0, 0.1, -0.4];
    let turn = |i: usize| [(i, i, 1.2), (i, i ^ 1, if i.is_multiple_of(2) { 1.6 } else { -1.6 })];
    let rotation = SparseOperator::new(6, 6, (0..6).flat_map(turn))?;
    let wide = SparseOperator::new(6, 12, (0..12).map(|j| (j / 2, j, 1.5)))?;
    for (name, penalty) in functions(0.8)? {
        let penalty: &'static dyn Penalty = Box::leak(penalty);
        let mut all = listed![
            Scaled::new(2.5, penalty)?,
            Translated::new(penalty, &numbers)?,
            Tilted::new(penalty, &numbers)?,
            Regularised::new(penalty, 0.6)?,
        ];
        if penalty.concavity() == 0.0 {
            all.extend(listed![MoreauEnvelope::new(penalty, 0.6)?]);
            TestKit::default().check_loss(&MoreauEnvelope::new(penalty, 0.6)?.into_loss(6)?)?;
        }
        let rescaled = Rescaled::new(penalty, &[0.3, -2.0, 1.0, 7.0, 0.1, -0.4]);
        if is_entrywise(name) {
            all.extend(listed![rescaled?]);
        } else {
            assert!(matches!(rescaled, Err(PenaltyError::Inexact(_))), "{name}");
        }
        if penalty.concavity() < INF {
            all.extend(listed![Orthogonal::new(penalty, rotation.clone())?]);
            check_all(listed![Orthogonal::new(penalty, wide.clone())?], 12, name)?;
        }
        check_all(all, 6, name)?;
    }
    Ok(())
}

#[test]
fn inexact_combinations_are_refused() -> Outcome {
    let (line, weighted) =
        (Differences::line(3, 1)?, NormL1::new(1.0, 2)?.with_weights([1.0, 2.0])?);
    let refusals = [
        (Orthogonal::new(NormL1::new(1.0, 2)?, &line).err(), "rows must be orthogonal"),
        (Rescaled::new(NormL2::new(1.0)?, &[1.0, 2.0]).err(), "sum over single entries"),
        (Conjugate::new(NormL0::new(1.0)?).err(), "only a convex penalty"),
        (Conjugate::new(FusedLasso::new(1.0, 0.5)?).err(), "does not know the value"),
        (MoreauEnvelope::new(Sphere::new(1.0)?, 1.0).err(), "only a convex penalty"),
        (Distance::new(1.0, NormL2::new(1.0)?).err(), "needs a convex constraint"),
        (Distance::new(1.0, BallL0::new(1)).err(), "needs a convex constraint"),
        (OfSingularValues::of(&weighted, 2, 2).err(), "signs and their order"),
        (OfEigenvalues::of(Isotonic, 3).err(), "ignore their order"),
        (OfGroupNorms::of(Simplex::new(1.0)?, Groups::singletons(3)?).err(), "ignore signs"),
        (TreeNormL2::new(1.0, 3, [0..2, 1..3]).err(), "nest in any that it meets"),
        (AffineSet::new(Differences::graph(2, [(0, 1), (1, 0)])?, &[1.0, 1.0]).err(), "b[1] is 1"),
        (Translated::new(&weighted, &[1.0]).err(), "shift has 1 entries"),
    ];
    for (refusal, cause) in refusals {
        assert!(refusal.is_some_and(|error| error.to_string().contains(cause)), "{cause}");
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
