//! The group lasso on simulated data, by FISTA and by block coordinate descent.

use proximal::prelude::*;
use proximal::vector::{gather, norm};
use proximal_examples::{Data, Result, simulated, simulated_truth};

fn main() -> Result<()> {
    let Data { x, y, groups, names } = simulated()?;
    let loss = LeastSquaresLoss::new(&x, &y)?;
    let penalty = GroupNormL2::new(30.0, groups.clone())?;

    let by_fista = Fista::default().tol(1e-12).solve(&loss, &penalty)?;
    let by_blocks = BlockCd::default().tol(1e-12).solve(&loss, &penalty)?;

    println!("lambda = {}, lambda_max = {:.4}", penalty.lambda(), lambda_max(&loss, &penalty)?);
    for (solver, solution) in [("FISTA", &by_fista), ("blocks", &by_blocks)] {
        println!("{solver:>6}: active groups {:?}, {}", solution.active_groups, solution.report);
    }

    let beta = &by_blocks.coefficients;
    let mut gradient = vec![0.0; beta.len()];
    loss.gradient(beta, &mut gradient);

    println!("\ngroup  columns    FISTA   blocks    truth   KKT violation");
    for (k, columns) in groups.iter().enumerate() {
        let part = |whole: &[f64]| gather(whole, columns, &mut Vec::new()).to_vec();
        print!("{k:>5}  {:>7}", names[k]);
        for whole in [&by_fista.coefficients, beta, &simulated_truth()] {
            print!("  {:>7.4}", norm(&part(whole)));
        }
        println!(
            "   {:.1e}",
            proximal::penalties::block_kkt_violation(&penalty, k, &part(&gradient), &part(beta))
        );
    }

    let violation = penalty.kkt_violation(&gradient, beta);
    println!("\noptimality: −gradient is {violation:.1e} from the penalty's subdifferential");
    assert!(violation <= 1e-6);
    Ok(())
}
