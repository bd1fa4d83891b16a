//! Paths on a user's own matrix of `i8`, against the built-in ones, on one thread.
//!
//! `--problems` takes any of small, wide and tall.

use std::error::Error;

use proximal::design::{Decode, Decoded, Genotypes};
use proximal::prelude::*;
use proximal_benches::{chosen, timed};

const TURNS: usize = 3;
const SHAPES: [(&str, (usize, usize)); 3] =
    [("small", (500, 2_000)), ("wide", (1_000, 20_000)), ("tall", (20_000, 500))];

struct Bytes<'a> {
    data: &'a [i8],
    n_rows: usize,
}

impl Decode for Bytes<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.n_rows, self.data.len() / self.n_rows)
    }

    #[inline]
    fn decode(&self, column: usize, first_row: usize, out: &mut [f64]) {
        let bytes = &self.data[column * self.n_rows + first_row..];
        out.iter_mut().zip(bytes).for_each(|(out, &x)| *out = x.into());
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    println!(
        "| X | f64 | Genotypes | Your own | To f64 | To Genotypes |\n|---|---|---|---|---|---|"
    );
    for (n, p) in chosen(&SHAPES)? {
        let (x, y, groups) = proximal_benches::simulate(n, p, 0.3);
        let call = |x: f64| i8::from(x > 0.0) + i8::from(x > 1.0);
        let data = Vec::from_iter((0..n * p).map(|t| call(x[(t % n, t / n)])));
        let floats = Vec::from_iter(data.iter().map(|&x| f64::from(x)));
        let mut least = [f64::INFINITY; 3];
        for kind in (0..3).cycle().take(3 * TURNS) {
            let (seconds, _) = timed(|| -> Result<_, Box<dyn Error>> {
                let x: Box<dyn Design> = match kind {
                    0 => Box::new(DenseMatrix::from_column_major(&floats, n, p)?),
                    1 => Box::new(Genotypes::from_column_major(&data, n, p)?),
                    _ => Box::new(Decoded::new(Bytes { data: &data, n_rows: n })?),
                };
                Ok(Regression::new(x, &y)?.groups(groups.clone()).n_threads(1).path()?)
            })?;
            least[kind] = least[kind].min(seconds);
        }
        let [dense, built_in, own] = least;
        let ratios = format!("{:.2} | {:.2}", own / dense, own / built_in);
        println!("| {n} × {p} | {dense:.3} s | {built_in:.3} s | {own:.3} s | {ratios} |");
    }
    Ok(())
}
