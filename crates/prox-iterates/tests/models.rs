//! The iterates against plain models: a `BTreeSet` and a `Vec`.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use prox_core::{GroupNormL2, Groups, NormL1};
use prox_iterates::{ActiveSet, AtomIterate, IterateError};

fn entries(len: usize) -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec(prop_oneof![Just(0.0), -2.0..2.0], len)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn an_active_set_is_a_set(calls in prop::collection::vec((0..10, 0..8usize), 0..60)) {
        let (mut set, mut model) = (ActiveSet::new(8).unwrap(), BTreeSet::new());
        for (call, index) in calls {
            match call {
                0..5 => prop_assert_eq!(set.insert(index), model.insert(index)),
                5..8 => prop_assert_eq!(set.remove(index), model.remove(&index)),
                8 => {
                    set.retain(|member| member % 3 != index % 3);
                    model.retain(|member| member % 3 != index % 3);
                }
                _ => {
                    set.clear();
                    model.clear();
                }
            }
            prop_assert_eq!(set.len(), model.len());
            for index in 0..10 {
                let member = set.position(index).map(|position| set.as_slice()[position]);
                prop_assert_eq!(member, model.get(&index).copied());
            }
        }
    }

    #[test]
    fn an_atom_iterate_is_a_vector(
        order in Just((0..8).collect::<Vec<usize>>()).prop_shuffle(),
        mut model in entries(8),
        calls in prop::collection::vec((0..4, 0..3usize, entries(3), 0.0..2.0), 0..30),
    ) {
        let lists = [&order[..3], &order[3..4], &order[4..6]];
        let penalty = GroupNormL2::new(1.0, Groups::from_indices(8, lists)?)?;
        let mut beta = AtomIterate::from_slice(&penalty, &model)?;
        for (call, k, values, step) in calls {
            match call {
                0 => for (i, &j) in lists[k].iter().enumerate() {
                    beta.atom_mut(k)[i] = values[i];
                    model[j] = values[i];
                },
                1 => {
                    beta.prox_coordinate(&penalty, k, step)?;
                    let norm = lists[k].iter().map(|&j| model[j].powi(2)).sum::<f64>().sqrt();
                    let factor = (1.0 - step * (lists[k].len() as f64).sqrt() / norm).max(0.0);
                    lists[k].iter().for_each(|&j| model[j] *= factor);
                }
                2 => {
                    beta.ungrouped_mut()[0] = values[0];
                    model[order[6].min(order[7])] = values[0];
                }
                _ => beta.drop_zeros(),
            }
            for (found, expected) in beta.to_vec().iter().zip(&model) {
                prop_assert!((found - expected).abs() < 1e-12);
            }
            for (k, list) in lists.iter().enumerate() {
                let non_zero = list.iter().any(|&j| model[j] != 0.0);
                let active = beta.active_coordinates().contains(&k);
                prop_assert!(active || !non_zero);
                prop_assert!(call != 3 || active == non_zero);
            }
        }
    }
}

#[test]
fn mismatches_are_errors_that_change_nothing() {
    let on = |sizes: [usize; 2]| GroupNormL2::new(9.0, Groups::from_sizes(sizes).unwrap()).unwrap();
    let mut beta = AtomIterate::from_slice(&on([1, 2]), &[1.0, 2.0, 3.0]).unwrap();
    assert_eq!(beta.prox_coordinate(&on([2, 1]), 0, 1.0), Err(IterateError::MismatchedGroups));
    assert!(beta.prox_coordinate(&NormL1::new(9.0, 3).unwrap(), 0, 1.0).is_err());
    assert_eq!(beta.to_vec(), [1.0, 2.0, 3.0]);
    assert_eq!(beta.prox_coordinate(&on([1, 2]), 0, 1.0), Ok(&[0.0][..]));

    let short = AtomIterate::from_slice(&on([1, 2]), &[1.0]).unwrap_err();
    assert_eq!(short, IterateError::Length { expected: 3, found: 1 });
}
