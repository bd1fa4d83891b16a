//! The data sets of the examples. `data/README.md` gives their sources.

pub mod plots;

use proximal::Groups;
use proximal::faer::Mat;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// Any error.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A regression problem with named groups.
pub struct Data {
    /// The design.
    pub x: Mat<f64>,
    /// The response.
    pub y: Vec<f64>,
    /// The groups of columns.
    pub groups: Groups,
    /// One name per group.
    pub names: Vec<String>,
}

/// The header and the columns of a table of numbers.
fn read(text: &str) -> Result<(Vec<String>, Vec<Vec<f64>>)> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let names: Vec<String> = reader.headers()?.iter().map(String::from).collect();
    let rows: Vec<Vec<f64>> = reader.deserialize().collect::<csv::Result<_>>()?;
    let columns = (0..names.len()).map(|j| rows.iter().map(|row| row[j]).collect()).collect();
    Ok((names, columns))
}

fn matrix(columns: &[Vec<f64>]) -> Mat<f64> {
    Mat::from_fn(columns[0].len(), columns.len(), |i, j| columns[j][i])
}

/// `values` less their mean.
pub fn centred(values: &[f64]) -> Vec<f64> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter().map(|value| value - mean).collect()
}

fn standardised(values: &[f64]) -> Vec<f64> {
    let centred = centred(values);
    let spread = proximal::vector::norm(&centred) / (values.len() as f64).sqrt();
    centred.iter().map(|value| value / spread).collect()
}

/// The first `len` of one fixed sequence of standard normal draws.
pub fn noise(len: usize) -> Vec<f64> {
    Xoshiro256PlusPlus::seed_from_u64(0).sample_iter(StandardNormal).take(len).collect()
}

/// 150 simulated rows of 30 columns in six groups.
pub fn simulated() -> Result<Data> {
    let (_, mut columns) = read(include_str!("../data/group_lasso.csv"))?;
    let (y, groups) = (columns.remove(0), Groups::from_sizes([3, 5, 2, 10, 4, 6])?);
    let names = (0..groups.len()).map(|k| format!("{:?}", groups.span(k))).collect();
    Ok(Data { x: matrix(&columns), y, groups, names })
}

/// The diabetes data: a standardised cubic in each variable, and the progression.
pub fn diabetes() -> Result<Data> {
    let (mut names, variables) = read(include_str!("../data/diabetes.csv"))?;
    names.pop();
    let y = variables[names.len()].clone();
    let degrees: Vec<usize> = names.iter().map(|name| if name == "sex" { 1 } else { 3 }).collect();
    let mut columns = Vec::new();
    for (variable, &degree) in variables.iter().zip(&degrees) {
        let z = standardised(variable);
        for power in 1..=degree as i32 {
            columns.push(standardised(&z.iter().map(|z| z.powi(power)).collect::<Vec<_>>()));
        }
    }
    Ok(Data { x: matrix(&columns), y, groups: Groups::from_sizes(degrees)?, names })
}

/// The breast cancer data: ten measurements, each standardised as a mean, an error and a worst value.
pub fn breast_cancer() -> Result<Data> {
    let (names, mut columns) = read(include_str!("../data/breast_cancer.csv"))?;
    let y = columns.remove(30);
    let columns: Vec<Vec<f64>> = columns.iter().map(|column| standardised(column)).collect();
    let groups = Groups::from_indices(30, (0..10).map(|k| [k, k + 10, k + 20]))?;
    let names = names[..10].iter().map(|name| name.replace("mean ", "")).collect();
    Ok(Data { x: matrix(&columns), y, groups, names })
}

/// Runs the code in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/tutorial-rust.md")]
#[doc = include_str!("../../docs/regression.md")]
#[doc = include_str!("../../docs/rust-data.md")]
#[doc = include_str!("../../docs/matrices.md")]
#[doc = include_str!("../../docs/benchmarking.md")]
#[doc = include_str!("../../docs/catalogue.md")]
#[doc = include_str!("../../docs/solvers.md")]
#[doc = include_str!("../../docs/sums.md")]
#[doc = include_str!("../../docs/custom-penalties.md")]
struct Manual;
