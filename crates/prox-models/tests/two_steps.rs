//! Adaptive and relaxed fits, on orthonormal columns, where they have a closed form.

use prox_core::{GroupNormL2, Groups};
use prox_design::faer::mat;
use prox_models::Regression;

/// Least squares gives the coefficients 3 and 1.
const Y: [f64; 4] = [4.0, 2.0, -2.0, -4.0];

#[test]
fn both_steps_have_their_closed_form() {
    let x = mat![[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]];
    // The ridge at p/n = 1/2 gives 2 and 2/3, so the weights are 1/2 and 3/2.
    let adaptive = Regression::new(&x, &Y).unwrap().tol(1e-12).adaptive(true);
    let cases = [(1.0, 0.4, [2.8, 0.4]), (1.0, 1.0, [2.5, 0.0]), (0.2, 1.0, [2.9, 0.0])];
    for (share, alpha, expected) in cases {
        let found = adaptive.clone().relax(share).fit(alpha).unwrap().coefficients().to_vec();
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6), "{found:?}");
    }

    let own = GroupNormL2::new(1.0, Groups::singletons(2).unwrap()).unwrap();
    assert!(adaptive.penalty(&own).fit(1.0).unwrap_err().to_string().contains("penalty_from"));
}
