//! Every convex penalty under every solver that takes it and two forms of the loss, against CVXPY's minima.

use proximal::faer::{Col, Mat};
use proximal::linear::Differences;
use proximal::penalties::*;
use proximal::*;
use proximal_examples::Result;

const WITHOUT_A_DUAL_SCALE: &str = "bounded_groups total_variation fused_lasso sum_largest hinge \
    squared_hinge pinball entropy negative_log half_space affine_set second_order_cone rotated_cone \
    isotonic conjugate";

fn problem() -> (Mat<f64>, Vec<f64>) {
    let x = Mat::from_fn(20, 6, |i, j| {
        (((i + 1) * (j + 1)) as f64).sin() + 0.5 * ((i + 1) as f64).cos()
    });
    (x, (1..=20).map(f64::from).map(|i| 3.0 * (0.9 * i).sin() + (2.0 * i).sin()).collect())
}

#[test]
fn minima_match_cvxpy() -> Result<()> {
    let minima: serde_json::Value = serde_json::from_str(include_str!("../data/catalogue.json"))?;
    let (pairs, lower, upper) = (Groups::from_sizes([2; 3])?, [-0.1; 6], [0.5; 6]);
    let (groups, singles) =
        (GroupNormL2::new(2.0, pairs.clone())?, GroupNormL2::new(2.0, Groups::singletons(6)?)?);
    let terms: Vec<Box<dyn Penalty>> =
        vec![Box::new(NormL2::new(2.0)?), Box::new(BallL1::new(0.2)?)];
    let signs = [1.0, -1.0, -1.0, 1.0, 1.0, -1.0];
    let moved = Tilted::new(Translated::new(NormL2::new(2.0)?, &signs)?, &signs)?;
    let penalties: [(&str, &dyn Penalty); 43] = [
        ("norm_linf", &NormLinf::new(2.0)?),
        ("norm_l21", &NormL21::new(2.0, 3, 2)?),
        ("cubed_norm", &CubedNormL2::new(2.0)?),
        ("sum_largest", &SumLargest::new(2.0, 2)?),
        ("group_slope", &GroupSlope::new(2.0, &[3.0, 2.0, 1.0], pairs.clone())?),
        ("group_linf", &GroupNormLinf::new(2.0, pairs.clone())?),
        ("exclusive", &ExclusiveLasso::new(2.0, pairs.clone())?),
        ("tree", &TreeNormL2::new(2.0, 6, [0..6, 0..2, 3..6, 4..5])?),
        ("berhu", &Berhu::new(2.0, 0.2)?),
        ("hinge", &Hinge::new(2.0, &signs)?),
        ("squared_hinge", &SquaredHinge::new(2.0, &signs)?),
        ("pinball", &Pinball::new(2.0, 0.3)?),
        ("insensitive", &EpsilonInsensitive::new(2.0, 0.2)?),
        ("entropy", &NegativeEntropy::new(2.0)?),
        ("negative_log", &NegativeLog::new(2.0)?),
        ("kullback_leibler", &KullbackLeibler::new(2.0, &[0.5; 6])?),
        ("spectral_norm", &OfSingularValues::of(NormLinf::new(2.0)?, 2, 3)?),
        ("ball_linf", &BallLinf::new(0.3)?),
        ("half_space", &Slab::half_space(&signs, -2.0)?),
        ("affine_set", &AffineSet::new(Differences::line(6, 2)?, &[0.1; 4])?),
        ("second_order_cone", &SecondOrderCone),
        ("rotated_cone", &RotatedCone),
        ("isotonic", &Isotonic),
        ("distance", &Distance::new(2.0, BallL1::new(0.2)?)?),
        ("envelope", &MoreauEnvelope::new(NormL1::new(2.0, 6)?, 0.1)?),
        ("conjugate", &Conjugate::new(Bounds::new(&lower, &upper)?)?),
        ("tilted_about_a_point", &Regularised::new(moved, 2.0)?),
        ("elastic_net", &ElasticNet::new(2.0, 0.3, 6)?),
        ("bounded_lasso", &BoundedGroupNormL2::new(singles, &lower, &upper)?),
        ("bounded_groups", &BoundedGroupNormL2::new(groups.clone(), &lower, &upper)?),
        ("non_negative", &NonNegative::new(groups)),
        ("sparse_groups", &SparseGroupLasso::new(2.0, 0.3, pairs)?),
        ("norm_l2", &NormL2::new(2.0)?),
        ("slope", &Slope::new(2.0, &[3.0, 2.0, 2.0, 1.0, 0.5, 0.0])?),
        ("total_variation", &TotalVariation::new(2.0)?),
        ("fused_lasso", &FusedLasso::new(2.0, 0.3)?),
        ("nuclear_norm", &NuclearNorm::new(2.0, 2, 3)?),
        ("bounds", &Bounds::new(&lower, &upper)?),
        ("ball_l1", &BallL1::new(0.8)?),
        ("ball_l2", &BallL2::new(0.8)?),
        ("simplex", &Simplex::new(0.8)?),
        ("scaled", &Scaled::new(3.0, NormL2::new(2.0)?)?),
        ("separable_sum", &SeparableSum::new(Groups::from_sizes([2, 4])?, terms)?),
    ];
    let (x, y) = problem();
    let loss = LeastSquaresLoss::new(&x, &y)?;
    let pull = x.transpose() * Col::from_iter(y.iter().copied());
    let quadratic =
        QuadraticLoss::new((x.transpose() * &x).as_ref(), &Vec::from_iter(pull.iter().copied()))?;
    for (name, penalty) in penalties {
        let mut solutions = vec![
            Fista::default().solve(&loss, penalty)?,
            Fista::default().solve(&quadratic, penalty)?,
        ];
        if let Some(blocks) = penalty.as_blocks() {
            solutions.push(BlockCd::default().solve(&loss, blocks)?);
            solutions.push(BlockCd::default().solve(&quadratic.least_squares()?, blocks)?);
        }
        let has_gap = !WITHOUT_A_DUAL_SCALE.split(' ').any(|other| other == name);
        assert!(solutions.iter().all(|it| it.report.gap.is_some() == has_gap), "{name}");
        let sum = Composite::new(6).loss(&loss).penalty(penalty);
        solutions.extend([
            Pd3o::default().tol(1e-9).solve(&sum)?,
            Admm::default().tol(1e-9).solve(&sum)?,
        ]);
        for Solution { coefficients, .. } in solutions {
            let objective = loss.value(&coefficients) + penalty.value(&coefficients);
            assert!(
                (objective - minima[name].as_f64().unwrap()).abs() < 1e-6,
                "{name}: {objective}"
            );
        }
    }
    Ok(())
}

#[test]
fn concave_penalties_are_reported_as_stationary() -> Result<()> {
    let (x, y) = problem();
    let (loss, pairs) = (LeastSquaresLoss::new(&x, &y)?, Groups::from_sizes([2; 3])?);
    let penalties: [&dyn Penalty; 2] = [&GroupMcp::new(1.0, 3.0, pairs)?, &Scad::new(1.0, 3.7, 6)?];
    for penalty in penalties {
        let (blocks, grid) = (penalty.as_blocks().unwrap(), || Grid::geometric(10, 0.01));
        for at in Fista::default()
            .path(&loss, penalty, grid())?
            .into_iter()
            .chain(BlockCd::default().path(&loss, blocks, grid())?)
        {
            let (beta, mut gradient) = (at.coefficients.to_vec(), [0.0; 6]);
            loss.gradient(&beta, &mut gradient);
            assert!(
                Separable(at_strength(blocks, at.lambda).as_ref()).kkt_violation(&gradient, &beta)
                    < 1e-6
            );
            assert_eq!(at.report.certificate, Some(Certificate::Stationary));
        }
    }
    Ok(())
}

#[test]
fn a_quadratic_without_a_minimum_of_its_own_has_one_with_the_penalty() -> Result<()> {
    let loss = QuadraticLoss::new(faer::mat![[1.0, 0.0], [0.0, 0.0]].as_ref(), &[3.0, 0.5])?;
    let beta = Fista::default().solve(&loss, &NormL1::new(1.0, 2)?)?.coefficients;
    assert!((beta[0] - 2.0).abs() < 1e-7 && beta[1] == 0.0 && loss.least_squares().is_err());
    assert!(QuadraticLoss::new(faer::mat![[1.0, 2.0], [2.0, 1.0]].as_ref(), &[0.0; 2]).is_err());
    Ok(())
}
