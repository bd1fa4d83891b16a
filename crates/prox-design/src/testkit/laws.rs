use prox_core::testkit::agree;
use prox_core::vector::norm;

use super::entries::{Draw, Entries, Verdict, draw_below};
use super::sweeps::swept;
use crate::Design;
use crate::design::{NO_RANGE, widened};

type Law = fn(&dyn Design, &Entries, Draw) -> Verdict;

/// Kernels take vectors up to 8 at a time, so one more leaves a remainder.
const MOST_VECTORS: usize = 9;

pub const ALL: [(&str, Law); 10] = [
    ("product", product),
    ("adjoint", adjoint),
    ("gram", gram),
    ("squared norms", squared_norms),
    ("range", range),
    ("sparse column", sparse_column),
    ("narrowest piece", narrowest_piece),
    ("fetch", fetch),
    ("repacked", repacked),
    ("swept", swept),
];

/// One trial of each law.
pub fn all_hold(x: &dyn Design, entries: &Entries, draw: Draw) -> Verdict {
    let shape = (x.n_rows(), x.n_cols());
    if shape != (entries.n_rows(), entries.columns.len()) {
        return Err(format!("its shape has become {shape:?}"));
    }
    ALL.iter().try_for_each(|(law, holds)| {
        holds(x, entries, draw).map_err(|error| format!("{law}: {error}"))
    })
}

fn product(x: &dyn Design, entries: &Entries, draw: Draw) -> Verdict {
    let (columns, count) = (entries.draw_columns(draw), 1 + draw_below(MOST_VECTORS, draw));
    let coefficients = draw(count * columns.len());
    let mut expected = Vec::from_iter(draw(count * x.n_rows()).iter().map(|x| x * entries.largest));
    let (size, mut found) =
        (norm(&expected) + entries.length() * norm(&coefficients), expected.clone());
    x.add_product(&columns, &coefficients, &mut found);
    for (k, out) in expected.chunks_mut(x.n_rows()).enumerate() {
        entries.add_product(&columns, &coefficients[k * columns.len()..], out);
    }
    agree(&found, &expected, size)
        .map_err(|error| format!("for {count} vectors on {columns:?}, {error}"))
}

fn transpose_product(x: &dyn Design, columns: &[usize], vectors: &[f64]) -> Vec<f64> {
    let mut out = vec![f64::NAN; vectors.len() / x.n_rows() * columns.len()];
    x.transpose_product(columns, vectors, &mut out);
    out
}

fn adjoint(x: &dyn Design, entries: &Entries, draw: Draw) -> Verdict {
    let (columns, count) = (entries.draw_columns(draw), 1 + draw_below(MOST_VECTORS, draw));
    let vectors = draw(count * x.n_rows());
    let expected = vectors.chunks(x.n_rows()).flat_map(|v| entries.transpose_product(&columns, v));
    let found = transpose_product(x, &columns, &vectors);
    agree(&found, &Vec::from_iter(expected), entries.length() * norm(&vectors))
        .map_err(|error| format!("for {count} vectors on {columns:?}, {error}"))
}

fn gram(x: &dyn Design, entries: &Entries, draw: Draw) -> Verdict {
    let (weights, left) = (entries.draw_weights(draw), entries.draw_columns(draw));
    [&left, &entries.draw_columns(draw)].into_iter().try_for_each(|right| {
        let mut found = vec![f64::NAN; left.len() * right.len()];
        x.gram(weights.as_deref(), &left, right, &mut found);
        let expected = right.iter().flat_map(|&j| entries.gram(weights.as_deref(), &left, j));
        agree(&found, &Vec::from_iter(expected), entries.length().powi(2)).map_err(|error| {
            format!("for {left:?} by {right:?} with the weights {weights:?}, {error}")
        })
    })
}

fn squared_norms(x: &dyn Design, entries: &Entries, draw: Draw) -> Verdict {
    let (weights, columns) = (entries.draw_weights(draw), entries.draw_columns(draw));
    let mut found = vec![f64::NAN; columns.len()];
    x.squared_norms(weights.as_deref(), &columns, &mut found);
    let expected = columns.iter().flat_map(|&j| entries.gram(weights.as_deref(), &[j], j));
    agree(&found, &Vec::from_iter(expected), entries.length().powi(2))
        .map_err(|error| format!("for {columns:?} with the weights {weights:?}, {error}"))
}

fn range(x: &dyn Design, entries: &Entries, draw: Draw) -> Verdict {
    let weights = entries.draw_weights(draw).unwrap_or_else(|| vec![1.0; x.n_rows()]);
    let columns = entries.draw_columns(draw);
    let rows = columns.iter().flat_map(|&j| entries.columns[j].iter().zip(&weights));
    let expected = rows.filter(|row| *row.1 > 0.0).map(|row| *row.0).fold(NO_RANGE, widened);
    // The range of nothing is no caller's concern.
    if expected == NO_RANGE {
        return Ok(());
    }
    agree(&x.range(&weights, &columns), &expected, entries.largest)
        .map_err(|error| format!("for {columns:?} with the weights {weights:?}, {error}"))
}

fn sparse_column(x: &dyn Design, entries: &Entries, draw: Draw) -> Verdict {
    entries.draw_columns(draw).into_iter().try_for_each(|j| {
        let Some(column) = x.sparse_column(j) else { return Ok(()) };
        if let Some(i) = column.rows.iter().find(|&&i| i as usize >= x.n_rows()) {
            return Err(format!("column {j} has an entry in row {i}, which is out of range"));
        }
        let mut found = vec![-column.shift; x.n_rows()];
        column.add_to(1.0, &mut found);
        agree(&found, &entries.columns[j], entries.length())
            .map_err(|error| format!("for column {j}, {error}"))
    })
}

fn narrowest_piece(x: &dyn Design, entries: &Entries, draw: Draw) -> Verdict {
    let (columns, vector) = (entries.draw_columns(draw), draw(x.n_rows()));
    let Some(least) = x.hints(&columns).narrowest_piece.filter(|&len| len <= columns.len()) else {
        return Ok(());
    };
    let start = draw_below(columns.len() + 1 - least, draw);
    let (whole, piece) = (transpose_product(x, &columns, &vector), &columns[start..][..least]);
    agree(&transpose_product(x, piece, &vector), &whole[start..][..least], 0.0)
        .map_err(|error| format!("for {piece:?} of {columns:?}, {error}"))
}

fn fetch(x: &dyn Design, entries: &Entries, draw: Draw) -> Verdict {
    let columns = entries.draw_columns(draw);
    x.fetch(&columns);
    let verdict = [product, adjoint, gram].iter().try_for_each(|holds| holds(x, entries, draw));
    x.fetch(&[]);
    verdict.map_err(|error| format!("with {columns:?} fetched, {error}"))
}

fn repacked(x: &dyn Design, entries: &Entries, _: Draw) -> Verdict {
    let Some(copy) = x.repacked() else { return Ok(()) };
    let found = Entries::of(&*copy.design())?;
    agree(&found.columns.concat(), &entries.columns.concat(), entries.length())
}
