//! Adding up values by bin.

/// Tables that take the terms in turn, so that a run in one bin does not wait for its own sum.
const TABLES: usize = 4;
/// With fewer terms per bin, they would cost more than they save.
const FEWEST_PER_BIN: usize = 16;
/// They are emptied after this many terms per bin, or `LEAST_PIECE`, so that no sum grows long.
const TERMS_PER_BIN: usize = 64;
const LEAST_PIECE: usize = 4096;

/// Sets each of `sums` to the total of the values in its bin. `term` gives an item's bin and value.
#[inline(always)]
pub fn tabulate<A: Copy, B: Copy>(
    items: (&[A], &[B]),
    term: impl Fn(A, B) -> (usize, f64),
    sums: &mut [f64],
) {
    sums.fill(0.0);
    let piece = LEAST_PIECE.max(TERMS_PER_BIN * sums.len());
    if items.0.len() < FEWEST_PER_BIN * sums.len() {
        let terms = items.0.iter().zip(items.1).map(|(&a, &b)| term(a, b));
        return terms.for_each(|(bin, value)| sums[bin] += value);
    }
    let mut tables = vec![[0.0; TABLES]; sums.len()];
    for (a, b) in items.0.chunks(piece).zip(items.1.chunks(piece)) {
        let (a, b) = (a.as_chunks::<TABLES>(), b.as_chunks::<TABLES>());
        let mut add = |a: &[A], b: &[B]| {
            for (table, (&a, &b)) in a.iter().zip(b).enumerate() {
                let (bin, value) = term(a, b);
                tables[bin][table] += value;
            }
        };
        a.0.iter().zip(b.0).for_each(|(a, b)| add(a, b));
        add(a.1, b.1);
        for (sum, parts) in sums.iter_mut().zip(&mut tables) {
            *sum += std::mem::take(parts).iter().sum::<f64>();
        }
    }
}
