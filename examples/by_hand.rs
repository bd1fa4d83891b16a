//! Textbook FISTA and block coordinate descent, written from the library's primitives.

use proximal::prelude::*;
use proximal::vector::add_scaled;
use proximal_examples::{Data, Result, simulated};

/// FISTA on a plain vector, with the fixed step `1 / L`.
pub fn fista(loss: &LeastSquaresLoss, penalty: &GroupNormL2, steps: usize) -> Vec<f64> {
    let (p, step) = (loss.n_features(), 1.0 / loss.lipschitz());
    let (mut beta, mut ahead, mut gradient) = (vec![0.0; p], vec![0.0; p], vec![0.0; p]);
    let mut t = 1f64;
    for _ in 0..steps {
        loss.gradient(&ahead, &mut gradient);
        add_scaled(&mut ahead, -step, &gradient);
        penalty.prox(&mut ahead, step);
        let next_t = (1.0 + (1.0 + 4.0 * t * t).sqrt()) / 2.0;
        for (beta, ahead) in beta.iter_mut().zip(&mut ahead) {
            (*beta, *ahead) = (*ahead, *ahead + (t - 1.0) / next_t * (*ahead - *beta));
        }
        t = next_t;
    }
    beta
}

/// Cyclic proximal gradient steps on an iterate whose coordinates are the groups.
pub fn block_descent(
    loss: &LeastSquaresLoss,
    penalty: &GroupNormL2,
    sweeps: usize,
) -> Result<AtomIterate> {
    let (x, groups) = (loss.design(), penalty.groups());
    let (mut beta, mut residual) = (AtomIterate::new(penalty), loss.response().to_vec());
    let steps: Vec<f64> =
        groups.iter().map(|columns| 1.0 / loss.block_lipschitz(columns)).collect();
    for _ in 0..sweeps {
        for (k, columns) in groups.iter().enumerate() {
            let (mut change, mut pull) = (beta.atom(k).to_vec(), vec![0.0; columns.len()]);
            x.transpose_product(columns, &residual, &mut pull);
            add_scaled(beta.atom_mut(k), steps[k], &pull);
            add_scaled(&mut change, -1.0, beta.prox_coordinate(penalty, k, steps[k])?);
            x.add_product(columns, &change, &mut residual);
        }
    }
    beta.drop_zeros();
    Ok(beta)
}

fn main() -> Result<()> {
    let Data { x, y, groups, .. } = simulated()?;
    let (loss, penalty) = (LeastSquaresLoss::new(&x, &y)?, GroupNormL2::new(30.0, groups)?);
    let (by_fista, by_blocks) =
        (fista(&loss, &penalty, 3000), block_descent(&loss, &penalty, 2000)?);
    println!(
        "active groups: {:?} of {}",
        by_blocks.active_coordinates(),
        by_blocks.n_coordinates()
    );

    let mut gradient = vec![0.0; loss.n_features()];
    for (name, beta) in [("FISTA", by_fista), ("blocks", by_blocks.to_vec())] {
        let objective = loss.value_and_gradient(&beta, &mut gradient) + penalty.value(&beta);
        let violation = penalty.kkt_violation(&gradient, &beta);
        println!("{name:>6}: objective {objective:.10}, KKT violation {violation:.1e}");
        assert!(violation <= 1e-6);
    }
    Ok(())
}

#[test]
fn both_loops_reach_the_optimum() -> Result<()> {
    main()
}
