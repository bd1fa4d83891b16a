//! Every built-in family and loss passes the test kit.

use std::sync::Arc;

use faer::Mat;
use prox_core::testkit::TestKit;
use prox_core::{Family, Rows, SmoothLoss, Target};
use prox_design::{IntoDesign, Stacked};
use prox_losses::*;

const WEIGHTS: [f64; 6] = [1.0, 0.0, 2.5, 0.3, 1.0, 4.0];
const EVENTS: [bool; 6] = [true, true, false, true, true, true];
const TIMES: [f64; 6] = [2.0, 5.0, 3.0, 2.0, 1.0, 3.0];

/// Near zero, ordinary, and where exponentials span many orders of magnitude.
fn kits() -> impl Iterator<Item = TestKit> {
    [0.01, 1.0, 10.0].into_iter().map(|scale| TestKit { scale, ..TestKit::default() })
}

/// The table's families, and each again with other parameters.
fn families() -> Result<Vec<Arc<dyn Family>>, LossError> {
    let mut all: Vec<Arc<dyn Family>> = Vec::new();
    for builtin in Builtin::ALL {
        if builtin.facts().target != Target::Survival {
            all.push(builtin.build(&[])?);
        }
    }
    let others = [
        ("huber", 0.2),
        ("multinomial", 3.0),
        ("tweedie", 1.9),
        ("negative_binomial", 0.1),
        ("quantile", 0.9),
    ];
    for (name, parameter) in others {
        all.push(Builtin::named(name)?.build(&[parameter])?);
    }
    // The table's Cox has no rows.
    let (starts, strata) = ([0.0, 1.0, 2.0, 0.0, 0.0, 1.5], [0, 1, 1, 0, 0, 1]);
    all.push(Arc::new(Cox::new(&TIMES, &EVENTS, None)?));
    all.push(Arc::new(Cox::with_starts(Some(&starts), &TIMES, &EVENTS, Some(&strata))?));
    Ok(all)
}

/// The responses and weights of six rows, with the edge of the family's range if it takes that.
fn rows_for(family: &dyn Family) -> (Vec<f64>, Vec<f64>) {
    let y = match family.facts().target {
        Target::Values => {
            [0.0, 2.0, 0.4, 7.0, 1.0, 3.0].map(|y| if family.check(y).is_ok() { y } else { 0.1 })
        }
        Target::Binary => [0.0, 1.0, 1.0, 0.3, 0.0, 1.0],
        Target::Survival => TIMES,
        Target::Classes => {
            let count = n_responses(family);
            let y = (0..6 * count).map(|t| if t % 6 % count == t / 6 { 1.0 } else { 0.0 });
            return (y.collect(), WEIGHTS.repeat(count));
        }
    };
    (y.into(), WEIGHTS.into())
}

fn n_responses(family: &dyn Family) -> usize {
    if family.facts().target == Target::Classes { family.parameters()[0] as usize } else { 1 }
}

fn design() -> Mat<f64> {
    Mat::from_fn(6, 3, |i, j| ((1 + i * (j + 2)) as f64).sin())
}

#[track_caller]
fn passes(name: &str, loss: &dyn SmoothLoss) {
    kits().for_each(|kit| assert_eq!(kit.check_loss(loss), Ok(()), "{name}, {kit:?}"));
}

#[test]
fn every_family_passes_and_so_does_its_smoothed_form() -> Result<(), LossError> {
    for family in families()? {
        let (y, weights) = rows_for(&*family);
        let (rows, smoothed) = (
            Rows { y: &y, weights: &weights },
            family.nonsmooth().map(|loss| loss.smoothed(0.5, 0.1)),
        );
        for (form, kit) in smoothed
            .as_deref()
            .into_iter()
            .chain([&*family])
            .flat_map(|case| kits().map(move |kit| (case, kit)))
        {
            assert_eq!(
                kit.check_family(form, rows),
                Ok(()),
                "{} of {}, {kit:?}",
                form.name(),
                family.name()
            );
        }
    }
    Ok(())
}

#[test]
fn every_smooth_family_passes_as_a_loss_of_coefficients() -> Result<(), LossError> {
    let x = design();
    for family in families()?.iter().filter(|family| family.nonsmooth().is_none()) {
        let (y, weights) = rows_for(&**family);
        let x = Stacked::new((&x).into_design()?, n_responses(&**family));
        let offsets = Vec::from_iter((0..y.len()).map(|i| (i as f64).cos()));
        let loss = GlmLoss::new(&x, &y, &**family)?;
        passes(family.name(), &loss);
        passes(family.name(), &loss.with_weights(&weights)?.with_offsets(&offsets)?);
    }
    Ok(())
}

#[test]
fn least_squares_and_quadratics_pass() -> Result<(), LossError> {
    let x = design();
    let loss = LeastSquaresLoss::new(&x, &TIMES)?;
    passes("least squares", &loss);
    passes("weighted least squares", &loss.with_weights(&WEIGHTS)?);
    passes("a quadratic", &QuadraticLoss::new((x.transpose() * &x).as_ref(), &TIMES[..3])?);
    passes("an unbounded one", &QuadraticLoss::new((&x * x.transpose()).as_ref(), &TIMES)?);
    Ok(())
}
