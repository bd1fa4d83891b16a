//! Paths on a user's own matrix of `i8`, against the built-in ones, in CPU seconds. It needs Linux.

use std::error::Error;
use std::hint::black_box;

use proximal::design::{Decode, Decoded, Genotypes};
use proximal::prelude::*;

const TURNS: usize = 3;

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

fn cpu_seconds() -> Result<f64, Box<dyn Error>> {
    let times = std::fs::read_to_string("/proc/thread-self/schedstat")?;
    Ok(times.split(' ').next().unwrap_or_default().parse::<f64>()? / 1e9)
}

fn main() -> Result<(), Box<dyn Error>> {
    println!(
        "| X | f64 | Genotypes | Your own | To f64 | To Genotypes |\n|---|---|---|---|---|---|"
    );
    for (n, p) in [(500, 2_000), (1_000, 20_000), (20_000, 500)] {
        let (x, y, groups) = proximal_benches::simulate(n, p, 0.3);
        let call = |x: f64| i8::from(x > 0.0) + i8::from(x > 1.0);
        let data = Vec::from_iter((0..n * p).map(|t| call(x[(t % n, t / n)])));
        let floats = Vec::from_iter(data.iter().map(|&x| f64::from(x)));
        let mut least = [f64::INFINITY; 3];
        for kind in (0..3).cycle().take(3 * TURNS) {
            let start = cpu_seconds()?;
            let x: Box<dyn Design> = match kind {
                0 => Box::new(DenseMatrix::from_column_major(&floats, n, p)?),
                1 => Box::new(Genotypes::from_column_major(&data, n, p)?),
                _ => Box::new(Decoded::new(Bytes { data: &data, n_rows: n })?),
            };
            black_box(Regression::new(x, &y)?.groups(groups.clone()).n_threads(1).path()?);
            least[kind] = least[kind].min(cpu_seconds()? - start);
        }
        let [dense, built_in, own] = least;
        let ratios = format!("{:.2} | {:.2}", own / dense, own / built_in);
        println!("| {n} × {p} | {dense:.3} s | {built_in:.3} s | {own:.3} s | {ratios} |");
    }
    Ok(())
}
