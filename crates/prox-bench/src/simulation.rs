use std::f64::consts::PI;

use faer::Mat;
use faer::sparse::{SparseColMat, SymbolicSparseColMat};
use prox_core::Groups;
use prox_core::vector::norm;
use rand::rngs::Xoshiro256PlusPlus as Rng;
use rand::seq::index::sample;
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, StandardNormal};

use crate::error::{Result, check, check_positive};
use crate::{Data, Matrix, Outcome};

/// How the normal entries of `X` are drawn. Dense columns are then centred and scaled to variance 1.
/// See [`Simulation`] for an example.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Columns {
    /// Dense, with this correlation between any two, from 0 to 1.
    Equicorrelated(f64),
    /// Dense, with the correlation `ρᵏ` between two that are `k` apart, for `ρ` from −1 to 1.
    Autoregressive(f64),
    /// Each entry is stored with this probability, and has variance 1 on the whole.
    Sparse(f64),
}

/// A seeded regression, whose signal has normal coefficients on a few random groups.
///
/// ```
/// use prox_bench::{Columns, Simulation};
///
/// let sparse = Simulation { n_cols: 500, columns: Columns::Sparse(0.1), ..Default::default() };
/// let data = sparse.draw()?;
/// assert_eq!((data.x.shape(), data.groups.len()), ((100, 500), 50));
/// assert_eq!(data.y, sparse.draw()?.y);
/// # Ok::<(), prox_bench::BenchError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Simulation {
    /// At least 2. Default 100.
    pub n_rows: usize,
    /// Default 200.
    pub n_cols: usize,
    /// Default: dense and independent.
    pub columns: Columns,
    /// Adjacent columns per group; the last has what is left. 1 gives a lasso. Default 10.
    pub group_size: usize,
    /// The groups that make the signal. Default 10.
    pub n_true_groups: usize,
    /// Gaussian, the default, is the signal plus noise, centred in place of an intercept. Logistic is
    /// whether the signal plus logistic noise is positive.
    pub outcome: Outcome,
    /// The signal's variance, which is 1, over the noise's. Default 3.
    pub signal_to_noise: f64,
    /// Default 0.
    pub seed: u64,
}

impl Default for Simulation {
    fn default() -> Self {
        Self {
            n_rows: 100,
            n_cols: 200,
            columns: Columns::Equicorrelated(0.0),
            group_size: 10,
            n_true_groups: 10,
            outcome: Outcome::Gaussian,
            signal_to_noise: 3.0,
            seed: 0,
        }
    }
}

impl Simulation {
    /// The data, which are the same for the same settings.
    pub fn draw(&self) -> Result<Data> {
        self.check()?;
        let (rng, n, p) = (&mut Rng::seed_from_u64(self.seed), self.n_rows, self.n_cols);
        let sizes = (0..p).step_by(self.group_size).map(|start| self.group_size.min(p - start));
        let groups = Groups::from_sizes(sizes)?;
        let chosen = sample(rng, groups.len(), self.n_true_groups);
        let x: Matrix = match self.columns {
            Columns::Equicorrelated(rho) => standardized(equicorrelated(n, p, rho, rng)).into(),
            Columns::Autoregressive(rho) => standardized(autoregressive(n, p, rho, rng)).into(),
            Columns::Sparse(density) => sparse(n, p, density, rng).into(),
        };

        let mut y = vec![0.0; n];
        for &j in chosen.iter().flat_map(|k| groups.group(k)) {
            let coefficient = normal(rng);
            x.for_each_entry(j, |i, x| y[i] += coefficient * x);
        }
        standardize(&mut y);
        self.add_noise(&mut y, rng);
        Ok(Data { x, y, groups, outcome: self.outcome })
    }

    fn add_noise(&self, y: &mut [f64], rng: &mut Rng) {
        let ratio = self.signal_to_noise;
        match self.outcome {
            Outcome::Gaussian => {
                y.iter_mut().for_each(|y| *y += normal(rng) / ratio.sqrt());
                centre(y);
            }
            Outcome::Logistic => {
                // Standard logistic noise has the variance π²/3.
                let probability =
                    |signal: f64| 1.0 / (1.0 + (-signal * PI * (ratio / 3.0).sqrt()).exp());
                for y in y {
                    *y = if rng.random::<f64>() < probability(*y) { 1.0 } else { 0.0 };
                }
            }
        }
    }

    fn check(&self) -> Result<()> {
        let Self { n_rows: n, n_cols: p, columns, group_size, n_true_groups, .. } = *self;
        check(n >= 2, "n_rows", n, "at least 2")?;
        check(p >= 1, "n_cols", p, "at least 1")?;
        check(group_size >= 1, "group_size", group_size, "at least 1")?;
        let n_groups = p.div_ceil(group_size);
        let allowed = format!("at most the number of groups, {n_groups}");
        check(n_true_groups <= n_groups, "n_true_groups", n_true_groups, &allowed)?;
        check_positive("signal_to_noise", self.signal_to_noise)?;

        let (holds, allowed, numbers_per_entry) = match columns {
            Columns::Equicorrelated(rho) => ((0.0..=1.0).contains(&rho), "from 0 to 1", 1.0),
            Columns::Autoregressive(rho) => (rho.abs() <= 1.0, "from -1 to 1", 1.0),
            Columns::Sparse(density) => {
                (density > 0.0 && density <= 1.0, "above 0 and at most 1", 2.0 * density)
            }
        };
        check(holds, "columns", columns, allowed)?;
        // A failed allocation would end the process.
        let numbers = numbers_per_entry * n as f64 * p as f64 + n as f64 + p as f64;
        let fits = Vec::<f64>::new().try_reserve_exact(numbers as usize).is_ok();
        check(fits, "the shape", (n, p), "small enough for the memory")
    }
}

fn normal(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

fn equicorrelated(n: usize, p: usize, rho: f64, rng: &mut Rng) -> Mat<f64> {
    let common: Vec<f64> = (0..n).map(|_| normal(rng)).collect();
    Mat::from_fn(n, p, |i, _| rho.sqrt() * common[i] + (1.0 - rho).sqrt() * normal(rng))
}

fn autoregressive(n: usize, p: usize, rho: f64, rng: &mut Rng) -> Mat<f64> {
    let mut x = Mat::from_fn(n, p, |_, _| normal(rng));
    for (i, j) in (1..p).flat_map(|j| (0..n).map(move |i| (i, j))) {
        x[(i, j)] = rho * x[(i, j - 1)] + (1.0 - rho * rho).sqrt() * x[(i, j)];
    }
    x
}

fn sparse(n: usize, p: usize, density: f64, rng: &mut Rng) -> SparseColMat<usize, f64> {
    let (mut pointers, mut rows) = (vec![0], Vec::new());
    // Runs of zeros have geometric lengths, so only the stored entries cost anything.
    let mut zeros = || (rng.sample::<f64, _>(Exp1) / -(-density).ln_1p()) as usize;
    for _ in 0..p {
        let mut i = zeros();
        while i < n {
            rows.push(i);
            i = zeros().saturating_add(i + 1);
        }
        pointers.push(rows.len());
    }
    let values = rows.iter().map(|_| normal(rng) / density.sqrt()).collect();
    SparseColMat::new(SymbolicSparseColMat::new_checked(n, p, pointers, None, rows), values)
}

fn centre(values: &mut [f64]) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
}

fn standardize(values: &mut [f64]) {
    centre(values);
    let spread = norm(values) / (values.len() as f64).sqrt();
    values.iter_mut().for_each(|value| *value /= spread.max(f64::MIN_POSITIVE));
}

fn standardized(mut x: Mat<f64>) -> Mat<f64> {
    (0..x.ncols()).for_each(|j| standardize(x.col_as_slice_mut(j)));
    x
}
