//! A cluster's terms are learned once, from all rows, and its folds share them.

use super::messages::{Cluster, MISMATCH, Query, Reply, Request};
use super::passes::Passes;
use crate::error::Result;
use crate::model::encoding::Encoding;
use crate::settings::Settings;
use crate::terms::spline::N_PRODUCTS;

/// It takes one pass, and another if there are curves.
pub fn learn_encoding(cluster: &dyn Cluster, settings: &Settings<'_>) -> Result<Encoding> {
    let (terms, passes) = (&settings.terms, Passes::new(cluster, Query::new(cluster, settings)));
    let request = Request::Tally {
        allows_missing: terms.indicates_missing,
        splines: (!terms.is_additive).then(|| terms.splines.clone()),
    };
    let Reply::Tallies(tallies) = passes.ask(request)? else { return Err(MISMATCH) };
    let bases =
        tallies.distinct.iter().filter_map(|(name, values)| Some((name.clone(), values.basis()?)));
    let (bases, mut products) = (Vec::from_iter(bases), Vec::new());
    if !bases.is_empty() {
        products = passes.totals(Request::Splines(bases.clone()), N_PRODUCTS * bases.len())?;
    }
    Encoding::of_tallies(&tallies, settings, |name, least_distinct| {
        let mut each = bases.iter().zip(products.chunks(N_PRODUCTS));
        let own = each.find(|((own, basis), _)| own == name && basis.n_distinct >= least_distinct);
        Ok(own.and_then(|((_, basis), products)| basis.curve(products)))
    })
}
