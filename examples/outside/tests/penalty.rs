//! The penalty against the test kit and its closed forms.

use few_changes::few_changes;
use prox_core::testkit::{TestKit, agree};
use prox_core::vector::{difference, dot, norm};
use prox_core::{Groups, Penalty};

type Outcome = Result<(), Box<dyn std::error::Error>>;

const PREVIOUS: [f64; 4] = [0.3, -0.2, 0.0, 0.5];
const LAMBDA: f64 = 0.7;
const RIDGE: f64 = 0.4;

fn penalty() -> impl Penalty {
    few_changes(LAMBDA, RIDGE, Groups::from_sizes([2, 2]).unwrap(), &PREVIOUS).unwrap()
}

#[test]
fn it_passes_the_kit() -> Outcome {
    Ok(TestKit::default().check(&penalty(), 4)?)
}

#[test]
fn its_prox_thresholds_each_change_and_then_shrinks_it() -> Outcome {
    Ok(TestKit::default().try_law("closed form", |draw| {
        let (mut x, step) = (draw(4), 2.0 * draw(1)[0].abs());
        let mut expected = difference(&x, &PREVIOUS);
        for change in expected.chunks_mut(2) {
            let factor = (1.0 - step * LAMBDA / norm(change)).max(0.0) / (1.0 + step * RIDGE);
            change.iter_mut().for_each(|change| *change *= factor);
        }
        penalty().prox(&mut x, step);
        agree(&difference(&x, &PREVIOUS), &expected, 1.0)
    })?)
}

#[test]
fn its_conjugate_is_a_squared_excess() -> Outcome {
    Ok(TestKit::default().try_law("closed form", |draw| {
        let v = draw(4);
        let excess: f64 = v.chunks(2).map(|v| (norm(v) - LAMBDA).max(0.0).powi(2)).sum();
        let found = penalty().conjugate(&v).ok_or("there is no conjugate")?;
        agree(&[found], &[dot(&v, &PREVIOUS) + excess / (2.0 * RIDGE)], 1.0)
    })?)
}
