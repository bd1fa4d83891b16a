//! The group lasso on simulated data, by FISTA and by block coordinate descent.

use proximal::faer::Mat;
use proximal::prelude::*;
use proximal::vector::{gather, norm};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // After a header, each line has y and the 30 columns of X.
    let lines = include_str!("../data/group_lasso.csv").lines().skip(1);
    let rows = lines.map(|line| line.split(',').map(str::parse).collect());
    let rows: Vec<Vec<f64>> = rows.collect::<Result<_, _>>()?;
    let x = Mat::from_fn(rows.len(), 30, |i, j| rows[i][j + 1]);
    let y: Vec<f64> = rows.iter().map(|row| row[0]).collect();
    let groups = Groups::from_sizes([3, 5, 2, 10, 4, 6])?;

    // The coefficients from which y was drawn.
    let mut truth = vec![0.0; 30];
    truth[3..8].copy_from_slice(&[1.0, -1.0, 0.5, 0.5, -0.5]);
    truth[20..24].fill(2.0);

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
        print!("{k:>5}  {:>7}", format!("{:?}", groups.span(k)));
        for whole in [&by_fista.coefficients, beta, &truth] {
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
