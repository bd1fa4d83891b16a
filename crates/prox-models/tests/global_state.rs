//! Nothing reads faer's global parallelism. This is alone in its file because that is global.

mod common;

use common::{Case, Kind};
use prox_models::Standardize;

#[test]
fn fits_work_with_faers_global_parallelism_disabled() {
    faer::disable_global_parallelism();
    let mut case = Case::draw(Kind::Logistic, 60, 30, 1.0, 0);
    case.groups.pop();
    let regression = case.regression().standardize(Standardize::Orthonormal).tol(1e-12);
    let path = regression.path().unwrap();
    assert_eq!(regression.criteria(&path).unwrap().aic.len(), 100);
    assert!(prox_losses::LeastSquaresLoss::new(&case.x, &case.y).unwrap().lipschitz() > 0.0);
}
