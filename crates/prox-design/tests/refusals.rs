//! Bad matrices get an error that names the argument and the place.

use prox_design::{CategoricalMatrix, Decode, Decoded, Genotypes, Part, SideBySide};
use prox_design::{DenseMatrix, Design, DesignError, SparseMatrix};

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

#[test]
fn a_decoder_is_checked() {
    struct OneEntry(usize, f64);
    impl Decode for OneEntry {
        fn shape(&self) -> (usize, usize) {
            (self.0, 2)
        }

        fn decode(&self, column: usize, first_row: usize, out: &mut [f64]) {
            let entry = |i| if (i, column) == (2500, 1) { self.1 } else { 0.0 };
            (first_row..).zip(out).for_each(|(i, out)| *out = entry(i));
        }
    }
    assert!(message(Decoded::new(OneEntry(3000, f64::NAN))).starts_with("x[2500, 1] is NaN"));
    assert!(message(Decoded::new(OneEntry(0, 1.0))).starts_with("x is 0 × 2, but needs"));
    assert_eq!(Decoded::new(OneEntry(3000, 1e-90)).unwrap_err(), DesignError::TooSmall);
}

#[test]
fn bad_genotypes_codes_and_parts_are_refused() {
    assert_eq!(
        message(Genotypes::from_row_major(&[0; 5], 2, 3)),
        "data has 5 entries, but must have 6"
    );
    let with_means =
        |means| Genotypes::from_row_major(&[0; 2], 1, 2)?.with_missing(0).with_means(means);
    assert_eq!(message(with_means(&[1.0])), "means has 1 entries, but must have 2");
    assert!(message(with_means(&[1.0, f64::NAN])).starts_with("means[1] is NaN"));
    for code in [-2, 3, i32::MIN, i32::MAX] {
        let expected =
            format!("codes[1] is {code}, but must be at least -1 and below the 3 levels");
        assert_eq!(message(CategoricalMatrix::new(&[0, code], 3)), expected);
    }
    assert!(message(CategoricalMatrix::new(&[0], usize::MAX)).contains("but needs"));
    assert!(message(SideBySide::new(Vec::new())).starts_with("x is 0 × 0"));
    let parts = [2, 3].map(|n| Part::Factor(CategoricalMatrix::from_vec(vec![0; n], 1).unwrap()));
    assert_eq!(message(SideBySide::new(parts.into())), "parts[1] has 3 rows, but parts[0] has 2");
}

#[test]
fn plink_files_that_do_not_fit_are_refused_by_name() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("refused.v1.bed");
    let open = |bed: &[u8], fam: &str, bim: &str| {
        for (end, bytes) in [("bed", bed), ("fam", fam.as_bytes()), ("bim", bim.as_bytes())] {
            std::fs::write(path.with_extension(end), bytes).unwrap();
        }
        Genotypes::open_bed(&path)
            .map(|x| (x.n_rows(), x.n_cols()))
            .map_err(|error| error.to_string())
    };
    let (good, fam, bim) =
        ([0x6c, 0x1b, 1, 0, 0], "f i 0 0 1 -9\n".repeat(3), "1\trs\t0\t5\tA\tC\n".repeat(2));
    assert_eq!(open(&good, &fam, &bim), Ok((3, 2)));
    assert_eq!(open(&good, &(fam.replace('\n', "\r\n") + "\r\n"), bim.trim_end()), Ok((3, 2)));
    for (refusal, cause) in [
        (open(&good[..4], &fam, &bim), "v1.bed has 4 bytes, but the 3 samples of"),
        (open(&good, &fam.repeat(2), &bim), "v1.bim need 7: it is truncated, or the files do not"),
        (open(&good, &fam, &bim[..bim.len() / 2]), "need 4: the files do not belong together"),
        (open(&[0x6c, 0x1b, 0, 0, 0], &fam, &bim), "v1.bed is in sample-major mode"),
        (open(&[0x1f, 0x8b, 1, 0, 0], &fam, &bim), "does not start with the magic bytes"),
        (open(&[], &fam, &bim), "does not start with the magic bytes"),
        (open(&good, "", &bim), "v1.fam is empty"),
        (open(&good, &fam, &bim.replace('\t', ",")), "v1.bim has 1 fields in line 1, but needs 6"),
    ] {
        assert!(refusal.as_ref().is_err_and(|text| text.contains(cause)), "{refusal:?}");
    }
    std::fs::remove_file(path.with_extension("fam")).unwrap();
    assert!(
        Genotypes::open_bed(&path).unwrap_err().to_string().contains("v1.fam could not be read")
    );
}
