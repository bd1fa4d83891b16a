//! Bad matrices get an error that names the argument and the place.

use prox_design::{DenseMatrix, DesignError, SparseMatrix};

fn message<T: std::fmt::Debug>(result: Result<T, DesignError>) -> String {
    result.unwrap_err().to_string()
}

#[test]
fn a_bad_entry_is_located_in_either_order() {
    for value in [f64::NAN, f64::INFINITY, -1e200] {
        let mut data = [0.0; 60];
        data[47] = value;
        let by_columns = message(DenseMatrix::from_column_major(&data, 20, 3));
        assert!(by_columns.starts_with(&format!("x[7, 2] is {value:e},")), "{by_columns}");
        let by_rows = message(DenseMatrix::from_row_major(&data, 20, 3));
        assert!(by_rows.starts_with("x[15, 2] is"), "{by_rows}");
    }
    let (pointers, indices, values) = ([0, 1, 2], [0, 2], [1.0, f32::NAN]);
    let csc = message(SparseMatrix::from_csc(3, 2, &pointers, &indices, &values));
    assert!(csc.starts_with("x[2, 1] is NaN"), "{csc}");
    let csr = message(SparseMatrix::from_csr(2, 3, &pointers, &indices, &values));
    assert!(csr.starts_with("x[1, 2] is NaN"), "{csr}");
}

#[test]
fn bad_shapes_are_refused() {
    let dense = |n, p| message(DenseMatrix::from_column_major(&[0.0; 6], n, p));
    assert_eq!(dense(2, 2), "data has 6 entries, but must have 4");
    assert!(dense(0, 3).starts_with("x is 0 × 3, but needs"));
    assert!(dense(usize::MAX, usize::MAX).contains("but needs"));
    assert_eq!(
        DenseMatrix::from_row_major(&[0.0, 1e-90], 1, 2).unwrap_err(),
        DesignError::TooSmall
    );
    let wide = SparseMatrix::<i64>::from_csr(1, usize::MAX, &[0, 0], &[], &[]);
    assert!(matches!(wide, Err(DesignError::Shape { .. })));
}

#[test]
fn bad_sparse_structure_is_refused() {
    let csc = |pointers: &[i32], indices: &[i32]| {
        message(SparseMatrix::from_csc(3, 3, pointers, indices, &[1.0, 2.0]))
    };
    assert_eq!(csc(&[0, 2], &[0, 1]), "pointers has 2 entries, but must have 4");
    assert_eq!(csc(&[0, 1, 1, 1], &[0]), "values has 2 entries, but must have 1");
    assert_eq!(csc(&[1, 1, 2, 2], &[0, 1]), "pointers[0] is 1, but must be from 0 to 0");
    assert_eq!(csc(&[0, 2, 1, 2], &[0, 1]), "pointers[2] is 1, but must be from 2 to 2");
    assert_eq!(csc(&[0, 1, 1, 1], &[0, 1]), "pointers[3] is 1, but must be from 2 to 2");
    assert_eq!(csc(&[0, 1, 2, 2], &[0, 3]), "indices[1] is 3, but must be from 0 to 2");
    assert_eq!(csc(&[0, 1, 2, 2], &[-1, 0]), "indices[0] is -1, but must be from 0 to 2");
}
