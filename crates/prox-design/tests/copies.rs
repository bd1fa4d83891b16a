//! The copies that a matrix makes of itself stand for it.

use faer::Mat;
use faer::sparse::{SparseColMat, Triplet};
use prox_design::{DenseMatrix, Design, IntoDesign, Rounding};
use rand::rngs::Xoshiro256PlusPlus as Rng;
use rand::{RngExt, SeedableRng};

fn written_out(x: &dyn Design) -> Mat<f64> {
    let mut all = Mat::zeros(x.n_rows(), x.n_cols());
    (0..x.n_cols()).for_each(|j| x.add_product(&[j], &[1.0], all.col_as_slice_mut(j)));
    all
}

#[test]
fn scaled_indicators_become_sparse_and_measurements_do_not() {
    let rng = &mut Rng::seed_from_u64(0);
    let codes = Vec::from_iter((0..900).map(|_| rng.random_range(0..40)));
    let mut entry = |i: usize, j: usize| match j {
        40 => rng.random_range(-1.0..1.0),
        41 => 1e8 + if codes[i] == 0 { 0.0 } else { 1.0 },
        _ => -0.17 + if codes[i] == j { 6.3 } else { 0.0 },
    };
    let x = Mat::from_fn(900, 42, &mut entry);
    let by_rows = x.transpose().to_owned();
    for layout in [x.as_ref(), by_rows.transpose()] {
        let copy = layout.into_design().unwrap().repacked().unwrap();
        assert_eq!(copy.design().n_stored(&Vec::from_iter(0..41)), 2 * 900);
        assert!((written_out(&*copy.design()) - &x).norm_max() < 1e-15);
    }
    assert!(x.subcols(38, 4).into_design().unwrap().repacked().is_none());
}

#[test]
fn a_sparse_matrix_becomes_dense_once_it_is_half_full() {
    let sparse = |n_stored: usize| {
        let entries =
            Vec::from_iter((0..n_stored).map(|t| Triplet::new(t % 5, t / 5, 1.0 + t as f64)));
        SparseColMat::<usize, f64>::try_new_from_triplets(5, 4, &entries).unwrap()
    };
    assert!(sparse(10).as_ref().into_design().unwrap().repacked().is_none());
    let copy = sparse(11).as_ref().into_design().unwrap().repacked().unwrap();
    assert_eq!(written_out(&*copy.design()), sparse(11).to_dense());
}

#[test]
fn large_working_sets_take_16_bits_unless_a_column_has_a_spike() {
    let (n, p, rng) = (4001, 270, &mut Rng::seed_from_u64(1));
    let mut x = Mat::from_fn(n, p, |_, _| rng.random_range(-1.0..1f64));
    x[(7, p - 1)] = 1e3;
    let design = x.as_ref().into_design().unwrap();
    let mut swept = design.swept(None, Some(Rounding::new(1 << 30, 1.0).coarse(true)));
    swept.push(&Vec::from_iter(0..p - 2));
    let errors = [p - 2, p - 1].map(|j| {
        let (block, mut change) = (swept.push(&[j]), vec![0.0; n]);
        swept.add(block, &[1.0], &mut change);
        let mut square = [0f64];
        swept.product(block, &change, &mut square);
        assert!((square[0] / x.col(j).squared_norm_l2() - 1.0).abs() < 1e-5);
        (0..n).map(|i| (change[i] - x[(i, j)]).abs()).sum::<f64>() / n as f64
    });
    assert!((1e-6..1e-5).contains(&errors[0]) && errors[1] < 1e-6, "{errors:?}");
}

#[test]
fn fetching_columns_of_a_large_row_major_matrix_changes_no_bit() {
    let (n, p) = (1100, 32_000);
    let entries = Vec::from_iter((0..n * p).map(|t| (t % 1009) as f32 / 7.0));
    let x = DenseMatrix::from_row_major(&entries, n, p).unwrap();
    let x = x.shifted(&Vec::from_iter((0..p).map(|j| j as f64 / 3.0)));
    let sparse_weights = Vec::from_iter((0..n).map(|i| if i % 3 == 0 { i as f64 } else { 0.0 }));
    let grams = || {
        [None, Some(&sparse_weights[..])].map(|weights| {
            let mut out = [0.0; 4];
            x.gram(weights, &[31_999, 5], &[5, 700], &mut out);
            out
        })
    };
    let expected = grams();
    for fetched in [&[700, 31_999, 12, 5][..], &[5, 700], &[]] {
        x.fetch(fetched);
        assert_eq!(grams(), expected);
    }
}
