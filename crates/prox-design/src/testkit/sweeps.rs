use prox_core::testkit::agree;
use prox_core::vector::{dot, norm_l1, sum};

use super::entries::{Draw, Entries, Verdict, draw_units, is_heads, weighted};
use crate::{Design, Rounding};

/// Room for copies of all the blocks of a small matrix, in bytes.
const COPY_BYTES: usize = 1 << 20;
/// How much larger errors may be in single precision.
const SINGLE_PRECISION_FACTOR: f64 = 1e4;

/// One sweep over two blocks and the constant, beside the same on the predictor's true change.
pub fn swept(x: &dyn Design, entries: &Entries, draw: Draw) -> Verdict {
    let (mut weights, columns) = (entries.draw_weights(draw), entries.draw_columns(draw));
    let (is_rounded, is_held) = (is_heads(draw), is_heads(draw));
    let unit = if entries.largest > 0.0 { entries.largest } else { 1.0 };
    let mut store =
        x.swept(weights.as_deref(), is_rounded.then(|| Rounding::new(COPY_BYTES, unit)));
    let (first, second) = columns.split_at(columns.len() / 2);
    let blocks = [first, second].map(|block| (store.push(block), block));

    let factors = Vec::from_iter(draw_units(x.n_rows(), draw).iter().map(|x| 1.0 + x / 2.0));
    let new_weights = weighted(weights.as_deref(), &factors);
    let is_reweighted = is_heads(draw) && store.reweight(&new_weights);
    if is_reweighted {
        weights = Some(new_weights);
    }

    let (mut change, mut truth) = (vec![0.0; store.change_len()], vec![0.0; x.n_rows()]);
    let (steps, constant) = (draw_units(columns.len(), draw), unit * draw_units(1, draw)[0]);
    // Bounds on the lengths of a column and of the change.
    let length = unit * (x.n_rows() as f64).sqrt();
    let moved = length * (1.0 + norm_l1(&steps));
    let check = |method: &str, found: &[f64], expected: &[f64], length: f64| {
        let allowance = if is_rounded { SINGLE_PRECISION_FACTOR } else { 1.0 };
        let state = format!("rounded: {is_rounded}, held: {is_held}, reweighted: {is_reweighted}");
        agree(found, expected, length * moved * allowance).map_err(|error| {
            format!("for {method} after the blocks {first:?} and {second:?} ({state}), {error}")
        })
    };

    if is_held {
        store.hold(&change);
    }
    for ((block, columns), start) in blocks.into_iter().zip([0, first.len()]) {
        let steps = &steps[start..][..columns.len()];
        store.expect(block);
        store.add(block, steps, &mut change);
        entries.add_product(columns, steps, &mut truth);
    }
    store.add_constant(constant, &mut change);
    truth.iter_mut().for_each(|z| *z += constant);
    let gradient = weighted(weights.as_deref(), &truth);
    for (block, columns) in blocks {
        let mut found = vec![f64::NAN; columns.len()];
        store.product(block, &change, &mut found);
        check("product", &found, &entries.transpose_product(columns, &gradient), length)?;
    }
    let of_ones = store.constant_product(&change);
    check("constant_product", &[of_ones], &[sum(&gradient)], length / unit)?;
    if is_held {
        store.release(&mut change);
    }
    check("inner", &[store.inner(&change, &change)], &[dot(&truth, &gradient)], moved)
}
