//! The defaults, on columns and responses in their own units.

mod common;

use common::{Case, KINDS, Kind, assert_close, parameters};
use faer::Mat;
use prox_core::{
    BlockPenalty, BoundedGroupNormL2, GroupElasticNet, GroupNormL2, Groups, NonNegative,
};
use prox_losses::Huber;
use prox_models::{Folds, ModelError, Moments, Regression, Standardize};

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[test]
fn a_change_of_units_changes_no_prediction() {
    for kind in KINDS {
        let case = Case { standardize: Standardize::Auto, ..Case::draw(kind, 80, 6, 1.0, 0) };
        let mut other = case.clone();
        // The first group lands in [0, 1], but is no basis.
        let units = [(0.1, 0.5), (1e-6, 1e-4), (1e-3, 0.01), (1e7, 0.0), (1e-3, 1e-4), (1.0, 1e6)];
        other.x = Mat::from_fn(80, 6, |i, j| units[j].0 * case.x[(i, j)] + units[j].1);
        let [own, found] =
            [&case, &other].map(|it| it.links(&it.regression().tol(1e-12).fit(0.02).unwrap()));
        assert_close(&found, &own, 1e-5);
    }
}

/// A factor with a rare level, and then hat functions of a skewed variable whose last is all but unused.
fn encoded() -> Case {
    let mut case = Case::draw(Kind::Gaussian, 120, 6, 0.0, 1);
    for i in 0..120 {
        let (level, at) = (if i == 5 { 2 } else { i % 2 }, (i as f64 / 119.0).powi(3) * 1.000_001);
        for j in 0..3 {
            case.x[(i, j)] = f64::from(level == j);
            case.x[(i, 3 + j)] = (1.0 - (at - j as f64).abs()).max(0.0);
        }
        case.y[i] = 0.3 * case.y[i] + level as f64 + at;
    }
    case
}

#[test]
fn a_factor_or_a_basis_gets_one_scale_wherever_its_rows_are() -> Outcome {
    let case = Case { standardize: Standardize::Groups, ..encoded() };
    let expected = parameters(&case.regression().tol(1e-10).fit(0.01)?);
    let (sparse, groups) = (case.sparse(), Groups::from_sizes([3, 3])?);
    for regression in [
        Regression::new(&case.x, &case.y)?,
        Regression::new(&sparse, &case.y)?,
        Regression::from_moments([Moments::of(&case.x, &case.y, None)?])?,
    ] {
        let model = regression.groups(groups.clone()).tol(1e-8).fit(0.01)?;
        assert_close(&parameters(&model), &expected, 1e-4);
    }
    Ok(())
}

#[test]
fn a_new_row_in_the_tail_of_a_basis_gets_a_sane_prediction() -> Outcome {
    for standardize in [Standardize::Auto, Standardize::Orthonormal] {
        let case = Case { standardize, ..encoded() };
        let tail = faer::mat![[1.0, 0.0, 0.0, 0.0, 0.0, 1.0]];
        let model = case.regression().cross_validate()?.best.model;
        assert!(model.predict(&tail, None)?[0].abs() < 3.0, "{model:?}");
    }
    Ok(())
}

#[test]
fn hubers_threshold_follows_the_noise_and_not_the_signal_or_the_outliers() -> Outcome {
    for (n_rows, n_cols, unit) in [(400, 6, 1e-6), (400, 6, 1e6), (150, 600, 1.0)] {
        let mut case = Case::draw(Kind::Gaussian, n_rows, n_cols, 20.0, 2);
        case.y.iter_mut().step_by(20).for_each(|y| *y += 1e4);
        case.y.iter_mut().for_each(|y| *y *= unit);
        let model = Regression::new(&case.x, &case.y)?.family(Huber::default()).fit(0.1 * unit)?;
        let scale = model.family_parameters()[0] / (1.345 * unit);
        assert!((0.8..1.3).contains(&scale), "{scale} at {n_rows} × {n_cols}");
    }
    Ok(())
}

#[test]
fn each_fold_has_the_threshold_of_its_own_rows() -> Outcome {
    let case = Case::draw(Kind::Gaussian, 90, 6, 2.0, 3);
    let huber = |case: &Case| -> Result<_, ModelError> {
        let regression = case.regression().family(Huber::default()).alphas(&[0.1]).tol(1e-12);
        regression
            .folds(Folds::Labels((0..case.y.len()).map(|i| i / 30).collect()))
            .cross_validate()
    };
    let (all, first_two) = (huber(&case)?, huber(&case.rows(&Vec::from_iter(0..60)))?);
    assert_close(&parameters(&all.fold_paths[2][0]), &parameters(&first_two.path[0]), 1e-5);
    Ok(())
}

#[test]
fn an_elastic_nets_grid_ends_near_least_squares_in_any_unit() -> Outcome {
    let case = Case::draw(Kind::Gaussian, 100, 6, 1.0, 4);
    let best = case.regression().fit(0.0)?.deviance_explained();
    let net = GroupElasticNet::new(1.0, 0.5, Groups::from_sizes([3, 3])?)?;
    for unit in [1e-9, 1.0, 1e9] {
        let y = Vec::from_iter(case.y.iter().map(|y| unit * y));
        let path = Regression::new(&case.x, &y)?.penalty(&net).path()?;
        assert_close(&[path[99].deviance_explained()], &[best], 1e-5);
    }
    Ok(())
}

#[test]
fn bounds_stay_in_the_callers_units_and_signs_do_not_prevent_scaling() -> Outcome {
    let mut case = Case::draw(Kind::Gaussian, 60, 3, 3.0, 5);
    case.x.col_mut(0).iter_mut().for_each(|x| *x /= 100.0);
    let (regression, lasso) =
        (Regression::new(&case.x, &case.y)?, GroupNormL2::new(1.0, Groups::singletons(3)?)?);
    let bounded = BoundedGroupNormL2::new(lasso.clone(), &[-0.5; 3], &[0.5; 3])?;
    let first = |penalty, alpha| {
        regression.clone().penalty(penalty).fit(alpha).map(|it| parameters(&it)[0])
    };
    assert_eq!(first(&bounded, 1e-4)?, 0.5);
    assert!(first(&NonNegative::new(lasso), 0.1)? > 200.0);
    Ok(())
}

/// `β₀ ≥ β₁`, which holds along every ray on which the entries are equal.
struct Descending(Groups);

impl BlockPenalty for Descending {
    fn groups(&self) -> &Groups {
        &self.0
    }
    fn block_value(&self, _: usize, x: &[f64]) -> f64 {
        if x[0] >= x[1] { 0.0 } else { f64::INFINITY }
    }
    fn block_prox(&self, _: usize, x: &mut [f64], _: f64) {
        let excess = (x[1] - x[0]).max(0.0);
        (x[0], x[1]) = (x[0] + excess / 2.0, x[1].min(x[0] + excess / 2.0));
    }
    fn properties(&self, _: usize) -> prox_core::BlockProperties {
        prox_core::BlockProperties {
            constraint: prox_core::Constraint::Bounds,
            ..Default::default()
        }
    }
}

#[test]
fn a_refit_keeps_its_constraint_or_names_the_lack_of_a_minimiser() -> Outcome {
    // Without the constraint, the coefficients of these orthogonal columns are 1 and 5.
    let x = faer::mat![[2.0, 2.0], [2.0, -2.0], [-2.0, 2.0], [-2.0, -2.0]];
    let penalty = Descending(Groups::from_sizes([2])?);
    let regression = Regression::new(&x, &[12.0, -8.0, 8.0, -12.0])?.penalty(&penalty).tol(1e-10);
    let model = regression.fit(1.0)?;
    for (ridge, both) in [(0.0, 3.0), (4.0, 1.5)] {
        assert_close(&regression.refit(&model, ridge)?.coefficients().to_vec(), &[both; 2], 1e-7);
    }

    let positive = NonNegative::new(GroupNormL2::new(1.0, Groups::singletons(2)?)?);
    let separated = Regression::classifier(&x, &[1, 1, 0, 0])?.penalty(&positive);
    let refit = separated.refit(&separated.fit(0.1)?, 0.0);
    assert!(matches!(refit, Err(ModelError::NoMinimiser { .. })), "{refit:?}");
    Ok(())
}
