//! Seeded problems for the benchmarks.

use proximal::Groups;
use proximal::faer::Mat;
use proximal::vector::{add_scaled, norm};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

fn centre(values: &mut [f64]) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
}

fn standardize(values: &mut [f64]) {
    centre(values);
    let spread = norm(values) / (values.len() as f64).sqrt();
    values.iter_mut().for_each(|value| *value /= spread);
}

/// Standardised normal columns with correlation `rho`, in groups of 10, and a centred response
/// from 10 of the groups with a signal-to-noise ratio of 3. Centring stands for an intercept.
pub fn simulate(n: usize, p: usize, rho: f64) -> (Mat<f64>, Vec<f64>, Groups) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let groups = Groups::from_sizes(vec![10; p / 10]).expect("p is a multiple of 10");
    let chosen = rand::seq::index::sample(&mut rng, groups.len(), 10);
    let mut normal = || rng.sample::<f64, _>(StandardNormal);

    let common: Vec<f64> = (0..n).map(|_| normal()).collect();
    let mut x = Mat::from_fn(n, p, |i, _| rho.sqrt() * common[i] + (1.0 - rho).sqrt() * normal());
    (0..p).for_each(|j| standardize(x.col_as_slice_mut(j)));
    let mut y = vec![0.0; n];
    for &j in chosen.iter().flat_map(|k| groups.group(k)) {
        add_scaled(&mut y, normal(), x.col_as_slice(j));
    }
    standardize(&mut y);
    y.iter_mut().for_each(|y| *y += normal() / 3f64.sqrt());
    centre(&mut y);
    (x, y, groups)
}
