//! The kit finds planted faults, and the built-in matrices pass it, as designs and as operators.

use std::sync::atomic::{AtomicBool, Ordering};

use faer::Mat;
use prox_core::LinearOperator;
use prox_core::testkit::TestKit;
use prox_design::testkit::CheckDesign;
use prox_design::*;

type Outcome = Result<(), Box<dyn std::error::Error>>;

const N: usize = 21;
const P: usize = 12;

/// The first column is full, the second is empty, and a third of the rest is stored.
fn entry(i: usize, j: usize) -> f64 {
    let is_stored = j == 0 || (j > 1 && (i + j).is_multiple_of(3));
    if is_stored { ((1 + i * (j + 2)) as f64).sin() } else { 0.0 }
}

/// Whether the matrix with the fault "stale" has columns fetched.
static IS_STALE: AtomicBool = AtomicBool::new(false);

/// A dense matrix with the fault of this name.
struct Faulty<'a>(DesignRef<'a>, &'static str);

impl Design for Faulty<'_> {
    fn n_rows(&self) -> usize {
        if self.1 == "no rows" { 0 } else { N }
    }

    fn n_cols(&self) -> usize {
        P
    }

    fn add_product(&self, columns: &[usize], coefficients: &[f64], out: &mut [f64]) {
        let mut columns = columns.to_vec();
        match self.1 {
            "overwrites" => out.fill(0.0),
            "sorts" => columns.sort(),
            _ => {}
        }
        let count = if self.1 == "one vector" { 1 } else { out.len() / N };
        self.0.add_product(&columns, &coefficients[..count * columns.len()], &mut out[..count * N]);
    }

    fn transpose_product(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        let before = out.to_vec();
        self.0.transpose_product(columns, vectors, out);
        let factor = match self.1 {
            "scales" => 1.0 + 1e-6,
            "stale" if IS_STALE.load(Ordering::Relaxed) => 0.0,
            "bits" if columns.len() > 1 => 1.0 + 1e-15,
            _ => 1.0,
        };
        for (out, before) in out.iter_mut().zip(before) {
            *out = *out * factor + if self.1 == "adds" { before } else { 0.0 };
        }
    }

    fn gram(&self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]) {
        let (left, right) = if self.1 == "transposes" { (right, left) } else { (left, right) };
        self.0.gram(weights.filter(|_| self.1 != "unweighted gram"), left, right, out);
    }

    fn squared_norms(&self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]) {
        self.0.squared_norms(weights.filter(|_| self.1 != "unweighted norms"), columns, out);
    }

    fn range(&self, weights: &[f64], columns: &[usize]) -> [f64; 2] {
        self.0.range(if self.1 == "all rows" { &[1.0; N] } else { weights }, columns)
    }

    fn sparse_column(&self, _: usize) -> Option<SparseColumn<'_>> {
        let row = ["wrong entry", "wrong row"].iter().position(|&fault| fault == self.1)? * N;
        Some(SparseColumn { rows: vec![row as u32].into(), values: Values::Same(1.0), shift: 0.0 })
    }

    fn hints(&self, columns: &[usize]) -> Hints {
        Hints { narrowest_piece: (self.1 == "bits").then_some(1), ..Hints::dense(N, columns) }
    }

    fn fetch(&self, columns: &[usize]) {
        IS_STALE.store(!columns.is_empty(), Ordering::Relaxed);
    }

    fn repacked(&self) -> Option<Repacked> {
        (self.1 == "wrong copy").then(|| Repacked::Dense(Mat::ones(N, P)))
    }

    fn swept(&self, weights: Option<&[f64]>, _: Option<Rounding>) -> Box<dyn SweptColumns + '_> {
        Box::new(InPlace::new(self, weights.filter(|_| self.1 != "unweighted sweeps")))
    }

    fn shifted(&self, shifts: &[f64]) -> Box<dyn Design + '_> {
        match self.1 {
            "no shift" => self.0.shifted(&[0.0; P]),
            "one shift" => Box::new(Faulty(DesignRef::Owned(self.0.shifted(shifts)), "no shift")),
            _ => shifted_by_ones(self, shifts),
        }
    }
}

#[test]
fn each_fault_breaks_its_law() -> Outcome {
    let x = Mat::from_fn(N, P, entry);
    for (fault, law) in [
        ("", ""),
        ("no rows", "shape"),
        ("overwrites", "product"),
        ("sorts", "product"),
        ("one vector", "product"),
        ("adds", "adjoint"),
        ("scales", "adjoint"),
        ("transposes", "gram"),
        ("unweighted gram", "gram"),
        ("unweighted norms", "squared norms"),
        ("all rows", "range"),
        ("wrong entry", "sparse column"),
        ("wrong row", "sparse column"),
        ("bits", "narrowest piece"),
        ("stale", "fetch"),
        ("wrong copy", "repacked"),
        ("unweighted sweeps", "swept"),
        ("no shift", "shifted"),
        ("one shift", "shifted"),
    ] {
        let broken = TestKit::default().check_design(&Faulty((&x).into_design()?, fault)).err();
        assert_eq!(broken.as_ref().map_or("", |broken| broken.law), law, "{fault}: {broken:?}");
    }
    Ok(())
}

#[track_caller]
fn passes(x: &(impl Design + LinearOperator)) {
    TestKit::default().check_design(x).unwrap();
    TestKit::default().check_operator(x).unwrap();
    assert!(x.entries().is_some());
}

fn views_pass(x: &(impl Design + LinearOperator)) {
    passes(x);
    let (x, p) = (|| DesignRef::Borrowed(x), x.n_cols());
    passes(&WithOnes(x()));
    passes(&Stacked::new(x(), 2));
    passes(&Repeated::new(x(), &[p - 1, 0, 0, p / 2]));
    let mut mixing = Recombination::identity(p);
    mixing.set(&[0], &[p - 1, 0], &[0.5, -2.0]);
    passes(&Recombined::new(x(), mixing.into()));
    TestKit::default().check_operator(&x().into_shifted(&vec![0.25; p])).unwrap();
}

struct Formula;

impl Decode for Formula {
    fn shape(&self) -> (usize, usize) {
        (N, P)
    }

    fn decode(&self, column: usize, first_row: usize, out: &mut [f64]) {
        out.iter_mut().zip(first_row..).for_each(|(out, i)| *out = entry(i, column));
    }
}

#[test]
fn the_built_in_matrices_and_their_views_pass() -> Outcome {
    let by_rows = Vec::from_iter((0..N * P).map(|t| entry(t / P, t % P) as f32));
    let dense = DenseMatrix::from_row_major(&by_rows, N, P)?;
    views_pass(&dense);
    views_pass(&Decoded::new(Formula)?);

    let stored = (0..N * P).map(|t| faer::sparse::Triplet::new(t % N, t / N, entry(t % N, t / N)));
    let stored = Vec::from_iter(stored.filter(|entry| entry.val != 0.0));
    let sparse = faer::sparse::SparseColMat::try_new_from_triplets(N, P, &stored)?;
    let sparse = SparseMatrix::<usize>::from_faer(sparse.as_ref())?;
    views_pass(&sparse);

    let calls = Vec::from_iter((0..N * P).map(|t| (t * t % 7 % 4) as i8 - 1));
    views_pass(&Genotypes::from_column_major(&calls, N, P)?.with_missing(-1));

    let codes = Vec::from_iter((0..N as i32).map(|i| i * i % 7 % 4 - 1));
    let factor = || CategoricalMatrix::new(&codes, 3);
    views_pass(&factor()?);
    let [dense, sparse] = [&dense as &dyn Design, &sparse].map(|x| Part::Matrix(x.into()));
    views_pass(&SideBySide::new(vec![sparse, Part::Factor(factor()?), dense])?);

    let numbers = Margin::numbers((0..N).map(|i| entry(i, 0)).collect());
    let margins = vec![Margin::factor(&codes, vec![0.5, 0.2, 0.3]), numbers];
    views_pass(&Interactions::new(margins, vec![[0, 1], [1, 1]]));
    Ok(())
}

#[test]
fn the_kit_minds_neither_units_nor_tiny_shapes() -> Outcome {
    for (n, p, unit) in [(1, 1, 1.0), (3, 2, 0.0), (N, P, 1e-20), (N, P, 1e20)] {
        let x = Mat::from_fn(n, p, |i, j| unit * entry(i, j)).into_design()?;
        TestKit { scale: 1e-6, ..TestKit::default() }.check_design(&*x)?;
    }
    Ok(())
}

#[test]
fn a_huge_matrix_lists_its_entries_only_while_it_is_sparse() -> Outcome {
    let n = 100_000;
    // A diagonal, and one full column.
    let (pointers, rows) =
        (Vec::from_iter((0..=n).chain([2 * n])), Vec::from_iter((0..n).chain(0..n)));
    let values = vec![2.0; 2 * n];
    let x = SparseMatrix::from_csc(n, n + 1, &pointers, &rows, &values)?;
    assert_eq!(x.entries().unwrap().row(7), [(7, 2.0), (n, 2.0)]);
    assert!(DesignRef::Borrowed(&x).into_shifted(&vec![1e-3; n + 1]).entries().is_none());
    Ok(())
}
