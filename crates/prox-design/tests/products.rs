//! Every storage and every instruction set, against plain loops.

use faer::sparse::{SparseColMat, SparseRowMat, Triplet};
use faer::{Mat, Side};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use prox_design::{
    CategoricalMatrix, Decode, Decoded, Genotypes, Interactions, Margin, Part, SideBySide,
};
use prox_design::{DenseMatrix, Design, IntoDesign, Kernels, SparseMatrix, largest_eigenvalue};
use prox_design::{DesignRef, Recombination, Recombined, WithOnes};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

type Rng = Xoshiro256PlusPlus;

/// Values that `f32` holds exactly.
fn draw(rng: &mut Rng, len: usize) -> Vec<f64> {
    (0..len).map(|_| f64::from(rng.random_range(-1.0f32..1.0))).collect()
}

/// Compressed lines, in which entries are shuffled and some are split in two.
fn compress(x: faer::MatRef<'_, f64>, rng: &mut Rng) -> (Vec<i64>, Vec<i64>, Vec<f64>) {
    let (mut pointers, mut entries) = (vec![0], Vec::new());
    for line in x.col_iter() {
        let start = entries.len();
        for (i, &value) in line.iter().enumerate().filter(|(_, value)| **value != 0.0) {
            let parts = 1 + usize::from(rng.random_bool(0.1));
            entries.extend(vec![(i as i64, value / parts as f64); parts]);
        }
        entries[start..].shuffle(rng);
        pointers.push(entries.len() as i64);
    }
    let (indices, values) = entries.into_iter().unzip();
    (pointers, indices, values)
}

/// A decoder that reads any matrix, as one stored by columns or by rows.
struct Plain<'a>(&'a Mat<f64>, bool);

impl Decode for Plain<'_> {
    fn shape(&self) -> (usize, usize) {
        self.0.shape()
    }

    fn decode(&self, column: usize, first_row: usize, out: &mut [f64]) {
        out.copy_from_slice(&self.0.col_as_slice(column)[first_row..][..out.len()]);
    }

    fn is_by_rows(&self) -> bool {
        self.1
    }
}

fn for_each_storage(x: &Mat<f64>, rng: &mut Rng, mut check: impl FnMut(&dyn Design, &mut Rng)) {
    let (n, p) = x.shape();
    let by_columns: Vec<f64> = (0..n * p).map(|t| x[(t % n, t / n)]).collect();
    let by_rows: Vec<f64> = (0..n * p).map(|t| x[(t / p, t % p)]).collect();
    let narrow = |values: &[f64]| values.iter().map(|&x| x as f32).collect::<Vec<_>>();
    let upside_down = Mat::from_fn(n, p, |i, j| x[(n - 1 - i, j)]);
    for kernels in Kernels::available() {
        let of_f64 = [
            DenseMatrix::from_column_major(&by_columns, n, p),
            DenseMatrix::from_row_major(&by_rows, n, p),
            DenseMatrix::from_faer(upside_down.as_ref().reverse_rows()),
        ];
        of_f64.into_iter().for_each(|x| check(&x.unwrap().with_kernels(kernels), rng));
        let (by_columns, by_rows) = (narrow(&by_columns), narrow(&by_rows));
        let of_f32 = [
            DenseMatrix::from_column_major(&by_columns, n, p),
            DenseMatrix::from_row_major(&by_rows, n, p),
        ];
        of_f32.into_iter().for_each(|x| check(&x.unwrap().with_kernels(kernels), rng));
    }
    for is_by_rows in [false, true] {
        check(&Decoded::new(Plain(x, is_by_rows)).unwrap(), rng);
    }

    let (pointers, indices, values) = compress(x.as_ref(), rng);
    check(&SparseMatrix::from_csc(n, p, &pointers, &indices, &values).unwrap(), rng);
    let (pointers, indices, values) = compress(x.transpose(), rng);
    let short = |indices: &[i64]| indices.iter().map(|&i| i as i32).collect::<Vec<_>>();
    let csr = SparseMatrix::from_csr(n, p, &short(&pointers), &short(&indices), &narrow(&values));
    check(&csr.unwrap(), rng);

    let triplets = (0..n * p).map(|t| Triplet::new(t % n, t / n, by_columns[t]));
    let triplets: Vec<_> = triplets.filter(|triplet| triplet.val != 0.0).collect();
    let csc = SparseColMat::try_new_from_triplets(n, p, &triplets).unwrap();
    check(&*csc.into_design().unwrap(), rng);
    let csr = SparseRowMat::try_new_from_triplets(n, p, &triplets).unwrap();
    check(&*csr.into_design().unwrap(), rng);
}

/// Pairwise, since a running sum of thousands of terms is less accurate than the code under test.
fn sum(range: std::ops::Range<usize>, term: &dyn Fn(usize) -> f64) -> f64 {
    let middle = range.start + range.len() / 2;
    match range.len() {
        0..8 => range.map(term).sum(),
        _ => sum(range.start..middle, term) + sum(middle..range.end, term),
    }
}

#[track_caller]
fn assert_close(found: &[f64], expected: impl Fn(usize) -> f64, tol: f64) {
    for (t, found) in found.iter().enumerate() {
        assert!((found - expected(t)).abs() <= tol, "entry {t} is {found}, not {}", expected(t));
    }
}

fn check_products(design: &dyn Design, x: &Mat<f64>, count: usize, rng: &mut Rng) {
    let (n, p) = x.shape();
    let tol = 1e-14 * (n + p) as f64 * x.norm_max().powi(2).max(1.0);
    let mut columns: Vec<usize> = (0..p).collect();
    if rng.random_bool(0.5) {
        columns.shuffle(rng);
        columns.truncate(rng.random_range(0..=p));
    }
    let m = columns.len();

    let (mut factors, before) = (draw(rng, m * count), draw(rng, n * count));
    factors.iter_mut().filter(|factor| **factor > 0.5).for_each(|factor| *factor = 0.0);
    let mut out = before.clone();
    design.add_product(&columns, &factors, &mut out);
    let term = |t: usize, l: usize| x[(t % n, columns[l])] * factors[t / n * m + l];
    assert_close(&out, |t| before[t] + (0..m).map(|l| term(t, l)).sum::<f64>(), tol);

    let mut out = vec![f64::NAN; m * count];
    design.transpose_product(&columns, &before, &mut out);
    let term = |t: usize, i: usize| x[(i, columns[t % m])] * before[t / m * n + i];
    assert_close(&out, |t| (0..n).map(|i| term(t, i)).sum(), tol);

    columns.truncate(24);
    let m = columns.len();
    let weights: Vec<f64> = draw(rng, n).iter().map(|w| (w + 0.5).max(0.0)).collect();
    for weights in [None, Some(&weights[..])] {
        let weight = |i: usize| weights.map_or(1.0, |weights| weights[i]);
        let gram = |a: usize, b: usize| sum(0..n, &|i| weight(i) * x[(i, a)] * x[(i, b)]);
        for right in [&columns[..], &columns[m / 4..]] {
            let mut out = vec![f64::NAN; m * right.len()];
            design.gram(weights, &columns, right, &mut out);
            assert_close(&out, |t| gram(columns[t % m], right[t / m]), tol);
        }
        let mut out = vec![f64::NAN; m];
        design.squared_norms(weights, &columns, &mut out);
        assert_close(&out, |l| gram(columns[l], columns[l]), tol);

        // Sums in single precision lose digits with their length. The middle budget has room for only some blocks.
        let budgets = [None, Some(4 * n * m), Some(1 << 20)];
        for (bytes, is_held) in
            budgets.into_iter().flat_map(|bytes| [(bytes, false), (bytes, true)])
        {
            let tol = if bytes.is_some() { (1e8 + 1e6 * n as f64) * tol } else { 10.0 * tol };
            let mut swept =
                design.swept(weights, bytes.map(|bytes| prox_design::Rounding::new(bytes, 3.0)));
            let (source, target) = columns.split_at(m / 2);
            let blocks = [swept.push(source), swept.push(target)];
            let (step, mut change) = (draw(rng, source.len()), vec![0.0; swept.change_len()]);
            if is_held {
                swept.hold(&change);
            }
            swept.add(blocks[0], &step, &mut change);
            let mut out = vec![f64::NAN; target.len()];
            swept.product(blocks[1], &change, &mut out);
            if is_held {
                swept.release(&mut change);
            }
            let product = |j| source.iter().zip(&step).map(|(&k, s)| s * gram(j, k)).sum::<f64>();
            assert_close(&out, |l| product(target[l]), tol);
            let energy = source.iter().zip(&step).map(|(&j, s)| s * product(j)).sum();
            assert_close(&[swept.inner(&change, &change)], |_| energy, 10.0 * tol);
        }
    }
}

fn check_shape(n: usize, p: usize, count: usize, seed: u64) {
    let rng = &mut Rng::seed_from_u64(seed);
    let (density, entries) = (draw(rng, p), draw(rng, n * p));
    let x = Mat::from_fn(n, p, |i, j| match rng.random_bool(density[j].abs()) {
        true => entries[i + j * n],
        false => 0.0,
    });
    let check = views_of(&x, count, rng);
    for_each_storage(&x, rng, check);
}

/// The check of a design that should equal `x`, and of the views of it.
fn views_of<'x>(
    x: &'x Mat<f64>,
    count: usize,
    rng: &mut Rng,
) -> impl Fn(&dyn Design, &mut Rng) + use<'x> {
    let (n, p) = x.shape();
    let shifts = draw(rng, p);
    let shifted = Mat::from_fn(n, p, |i, j| x[(i, j)] - shifts[j]);
    // Pairs of columns from both ends are mixed, and a column of ones follows.
    let (mut mixing, mut mixed) = (Recombination::identity(p), Mat::from_fn(n, p + 1, |_, _| 1.0));
    mixed.subcols_mut(0, p).copy_from(&shifted);
    for (a, b) in (0..p / 2).step_by(2).map(|a| (a, p - 1 - a)) {
        let t = draw(rng, 4);
        mixing.set(&[a, b], &[b, a], &t);
        for i in 0..n {
            (mixed[(i, a)], mixed[(i, b)]) = (
                t[0] * shifted[(i, b)] + t[1] * shifted[(i, a)],
                t[2] * shifted[(i, b)] + t[3] * shifted[(i, a)],
            );
        }
    }
    let mixing = std::sync::Arc::new(mixing);
    move |design, rng| {
        let view = Recombined::new(DesignRef::Owned(design.shifted(&shifts)), mixing.clone());
        check_products(&WithOnes(DesignRef::Borrowed(&view)), &mixed, count, rng);
        check_products(
            prox_design::shifted_by_ones(design, &shifts).as_ref(),
            &shifted,
            count,
            rng,
        );
        check_products(design, x, count, rng);
        let sources: Vec<usize> = (0..2 * p).map(|t| t * t % p).collect();
        let repeated = prox_design::Repeated::new(DesignRef::Borrowed(design), &sources);
        let own_shifts: Vec<f64> = sources.iter().map(|&j| shifts[j]).collect();
        check_products(
            repeated.shifted(&own_shifts).as_ref(),
            &Mat::from_fn(n, 2 * p, |i, t| shifted[(i, sources[t])]),
            count,
            rng,
        );
        let entry = |i: usize, j: usize| if i / n == j % 2 { x[(i % n, j / 2)] } else { 0.0 };
        check_products(
            &prox_design::Stacked::new(DesignRef::Borrowed(design), 2),
            &Mat::from_fn(2 * n, 2 * p, entry),
            count,
            rng,
        );
        check_products(design.shifted(&shifts).as_ref(), &shifted, count, rng);
        let weights = Vec::from_iter(draw(rng, n).iter().map(|w| w.max(0.0)));
        for j in 0..p {
            let entries = (0..n).filter(|&i| weights[i] > 0.0).map(|i| shifted[(i, j)]);
            let range = entries.fold([f64::MAX, f64::MIN], |[a, b], x| [a.min(x), b.max(x)]);
            let found = design.shifted(&shifts).range(&weights, &[j]);
            assert_close(&found.map(|x| x.clamp(f64::MIN, f64::MAX)), |t| range[t], 1e-15);
        }
    }
}

/// Calls from 0 to 2, some of them missing, in every storage.
fn check_genotypes(n: usize, p: usize, count: usize, seed: u64) {
    let rng = &mut Rng::seed_from_u64(seed);
    let calls = Mat::from_fn(n, p, |_, j| if j == 3 { -1 } else { rng.random_range(-1..=2i8) });
    let mean = |j: usize| {
        let known = calls.col_as_slice(j).iter().filter(|&&x| x >= 0).map(|&x| f64::from(x));
        known.clone().sum::<f64>() / known.count().max(1) as f64
    };
    let means = Vec::from_iter((0..p).map(mean));
    let plain = Mat::from_fn(n, p, |i, j| f64::from(calls[(i, j)]));
    let filled =
        Mat::from_fn(n, p, |i, j| if calls[(i, j)] < 0 { means[j] } else { plain[(i, j)] });
    let (check_plain, check_filled) = (views_of(&plain, count, rng), views_of(&filled, count, rng));

    let by_rows = Vec::from_iter((0..n * p).map(|t| calls[(t / p, t % p)]));
    let upside_down = Mat::from_fn(n, p, |i, j| calls[(n - 1 - i, j)]);
    let kernels = Kernels::available()[seed as usize % Kernels::available().len()];
    for x in [
        Genotypes::from_faer(calls.as_ref()),
        Genotypes::from_row_major(&by_rows, n, p),
        Genotypes::from_faer(upside_down.as_ref().reverse_rows()),
    ] {
        check_plain(&x.clone().unwrap().with_kernels(kernels), rng);
        check_filled(&x.unwrap().with_missing(-1).with_kernels(kernels), rng);
    }

    let mut bytes = vec![0x6c, 0x1b, 1];
    for four in (0..p).flat_map(|j| calls.col_as_slice(j).chunks(4)) {
        let bits = four.iter().rev().map(|&x| [0b01, 0b11, 0b10, 0b00][(x + 1) as usize]);
        // The bits after the last sample hold anything.
        bytes.push(bits.fold(rng.random::<u8>(), |byte, bits| byte << 2 | bits));
    }
    let path =
        std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{n}-{p}-{seed}.bed"));
    let [fam, bim] = [n, p].map(|count| "1 a 0 0 A C\n".repeat(count).into_bytes());
    let files = [("bed", bytes), ("fam", fam), ("bim", bim)]
        .map(|(end, bytes)| (path.with_extension(end), bytes));
    files.iter().for_each(|(path, bytes)| std::fs::write(path, bytes).unwrap());
    check_filled(&Genotypes::open_bed(path).unwrap().with_kernels(kernels), rng);
    files.iter().for_each(|file| std::fs::remove_file(&file.0).unwrap());
}

#[test]
fn interactions_are_the_products_of_their_margins() {
    for (n, least_code) in [(5, 0), (700, 0), (90, -1)] {
        let rng = &mut Rng::seed_from_u64(n as u64);
        let (proportions, numbers) = ([vec![0.5, 0.2, 0.3], vec![0.75, 0.25]], draw(rng, n));
        let codes =
            [3, 2].map(|len| Vec::from_iter((0..n).map(|_| rng.random_range(least_code..len))));
        let entry = |k: usize, i: usize, column: usize| match codes.get(k).map(|all| all[i]) {
            None => numbers[i],
            Some(-1) => proportions[k][column],
            Some(code) => {
                if code as usize == column {
                    1.0
                } else {
                    0.0
                }
            }
        };
        let (pairs, widths) = (vec![[0, 1], [2, 0], [1, 2], [2, 2]], [3, 2, 1]);
        let cells = |[a, b]: [usize; 2]| {
            (0..widths[a] * widths[b]).map(move |t| [(a, t / widths[b]), (b, t % widths[b])])
        };
        let cells = Vec::from_iter(pairs.iter().copied().flat_map(cells));
        let x = Mat::from_fn(n, cells.len(), |i, j| {
            cells[j].iter().map(|&(k, column)| entry(k, i, column)).product()
        });
        let factors = [0, 1].map(|k| Margin::factor(&codes[k], proportions[k].clone()));
        let margins = factors.into_iter().chain([Margin::numbers(numbers.clone())]);
        views_of(&x, 3, rng)(&Interactions::new(margins.collect(), pairs), rng);
    }
}

/// Factors, dense and sparse columns in any order.
fn check_parts(n: usize, n_parts: usize, count: usize, seed: u64) {
    let rng = &mut Rng::seed_from_u64(seed);
    let (mut columns, mut storage) = (Vec::new(), Vec::new());
    for _ in 0..n_parts {
        let (kind, width) = (rng.random_range(0..4), rng.random_range(1..12));
        let codes = Vec::from_iter((0..n).map(|_| rng.random_range(-1..width as i32)));
        let sizes = if kind < 2 { draw(rng, n) } else { vec![1.0; n] };
        let x =
            Mat::from_fn(
                n,
                width,
                |i, j| if kind == 0 || codes[i] == j as i32 { sizes[i] } else { 0.0 },
            );
        columns.extend((0..width).map(|j| x.col_as_slice(j).to_vec()));
        storage.push((kind, compress(x.as_ref(), rng), codes, x));
    }
    let parts = storage.iter().map(|(kind, (pointers, indices, values), codes, x)| match kind {
        0 => Part::Matrix(x.into_design().unwrap()),
        1 => {
            let sparse = SparseMatrix::from_csc(n, x.ncols(), pointers, indices, values);
            Part::Matrix(DesignRef::Owned(Box::new(sparse.unwrap())))
        }
        _ => {
            let factor = CategoricalMatrix::new(codes, x.ncols()).unwrap();
            views_of(x, count, rng)(&factor, rng);
            Part::Factor(factor)
        }
    });
    let design = SideBySide::new(parts.collect()).unwrap();
    views_of(&Mat::from_fn(n, columns.len(), |i, j| columns[j][i]), count, rng)(&design, rng);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn products_match_plain_loops(n in 1..70usize, p in 1..30usize, count in 1..10usize, seed: u64) {
        check_shape(n, p, count, seed);
    }

    #[test]
    fn genotypes_match_plain_loops(n in 1..70usize, p in 1..30usize, count in 1..10usize, seed: u64) {
        check_genotypes(n, p, count, seed);
    }

    #[test]
    fn parts_side_by_side_match_plain_loops(n in 1..300usize, n_parts in 1..6usize, count in 1..4usize, seed: u64) {
        check_parts(n, n_parts, count, seed);
    }

    #[test]
    fn lanczos_matches_a_full_decomposition(n in 1..60usize, p in 1..60usize, seed: u64) {
        let entries = draw(&mut Rng::seed_from_u64(seed), n * p);
        let x = Mat::from_fn(n, p, |i, j| entries[i + j * n]);
        let gram = x.transpose() * &x;
        let exact = gram.self_adjoint_eigenvalues(Side::Lower).unwrap()[p - 1];
        let found = largest_eigenvalue(p, |v, out| {
            (0..p).for_each(|i| out[i] = (0..p).map(|j| gram[(i, j)] * v[j]).sum());
        });
        prop_assert!((-1e-13..2e-9).contains(&(found / exact - 1.0)), "{found} for {exact}");
    }
}

#[test]
fn products_match_across_chunks_and_tiles() {
    check_shape(4096 + 3, 7, 5, 0);
    check_shape(19, 2 * 256 + 9, 5, 1);
}

#[test]
fn structured_products_match_across_chunks_and_tiles() {
    check_genotypes(1024 + 19, 7, 5, 0);
    check_genotypes(19, 1024 + 3, 5, 1);
    (0..3).for_each(|seed| check_parts(2 * 4096 + 3, 4, 2, seed));
}

#[test]
fn a_level_that_has_all_the_weight_vanishes_when_centred() {
    let (codes, others) = ([0, 0, 1, 0, 0, 2, 0], [0, 1, 1, 0, 1, 0, 0]);
    let weights = [0.1, 0.3, 0.0, 0.7, 0.2, 0.0, 0.11];
    let parts =
        [&codes, &others].map(|codes| Part::Factor(CategoricalMatrix::new(codes, 3).unwrap()));
    let x = SideBySide::new(parts.into()).unwrap();
    let (centred, mut out) = (x.shifted(&[1.0, 0.0, 0.0, 0.6, 0.4, 0.0]), [f64::NAN; 6]);
    centred.gram(Some(&weights), &[0, 1, 2, 3, 4, 5], &[0], &mut out);
    assert_eq!(out, [0.0; 6]);
}

#[test]
fn sweeps_on_factors_follow_new_weights() {
    let rng = &mut Rng::seed_from_u64(5);
    let (codes, numbers) = (Vec::from_iter((0..60).map(|_| rng.random_range(0..9))), draw(rng, 60));
    let dense = DenseMatrix::from_column_major(&numbers, 60, 1).unwrap();
    let factor = Part::Factor(CategoricalMatrix::from_vec(codes, 9).unwrap());
    let x = SideBySide::new(vec![factor, Part::Matrix(DesignRef::Borrowed(&dense))]).unwrap();
    let x = x.shifted(&[0.1; 10]);
    let weights = Vec::from_iter(draw(rng, 60).iter().map(|w| w + 1.0));
    let stores = [x.swept(None, None), Box::new(prox_design::InPlace::new(&*x, None))];
    let [found, expected] = stores.map(|mut swept| {
        let blocks = [0, 9, 4, 5].map(|j| swept.push(&[j]));
        assert!(swept.reweight(&weights));
        let (mut change, mut out) = (numbers.clone(), vec![0.0; 4]);
        swept.hold(&change);
        for (block, out) in blocks.into_iter().zip(out.chunks_mut(1)) {
            swept.product(block, &change, out);
            swept.add(block, &[0.5], &mut change);
            swept.add_constant(0.25, &mut change);
        }
        out.push(swept.constant_product(&change));
        swept.release(&mut change);
        [out, change].concat()
    });
    assert_close(&found, |t| expected[t], 1e-12);
}

#[test]
fn a_mean_of_1e8_costs_no_digits() {
    let (n, rng) = (50, &mut Rng::seed_from_u64(4));
    let entries: Vec<f64> = draw(rng, n * 3).iter().map(|x| 1e8 + x).collect();
    let centred = Mat::from_fn(n, 3, |i, j| entries[i + j * n] - 1e8);
    let dense = DenseMatrix::from_column_major(&entries, n, 3).unwrap();
    check_products(dense.shifted(&[1e8; 3]).as_ref(), &centred, 2, rng);
    let rows: Vec<usize> = (0..n * 3).map(|t| t % n).collect();
    let sparse = SparseMatrix::from_csc(n, 3, &[0, n, 2 * n, 3 * n], &rows, &entries).unwrap();
    check_products(sparse.shifted(&[1e8; 3]).as_ref(), &centred, 2, rng);
}

#[test]
fn ranges_count_zeros_and_only_rows_with_weight() {
    let x = faer::mat![[0.5, 9.0, 0.0], [0.25, 0.0, -1.0], [0.75, 0.5, 0.0]];
    for_each_storage(&x, &mut Rng::seed_from_u64(0), |design, _| {
        assert_eq!(design.range(&[1.0; 3], &[0]), [0.25, 0.75]);
        assert_eq!(design.range(&[0.0, 1.0, 2.0], &[0, 1]), [0.0, 0.75]);
        assert_eq!(design.shifted(&[0.0, 0.0, 1.0]).range(&[1.0; 3], &[2]), [-2.0, -1.0]);
    });
}

#[test]
fn a_product_that_may_be_split_has_the_same_bits_in_pieces() {
    let rng = &mut Rng::seed_from_u64(1);
    let entries = draw(rng, 45 * 1027);
    let x = Mat::from_fn(45, 1027, |i, j| entries[i + 45 * j].max(0.0));
    let mut n_split = 0;
    for_each_storage(&x, rng, |design, rng| {
        let lists = [Vec::from_iter(0..1027), Vec::from_iter((0..40).chain(41..300))];
        for (columns, count) in lists.iter().flat_map(|list| [1, 3, 9].map(|count| (list, count))) {
            let vectors = Vec::from_iter(draw(rng, 45 * count).iter().map(|v| v / 3.0));
            let products = |columns: &[usize]| {
                let mut out = vec![0.0; count * columns.len()];
                design.transpose_product(columns, &vectors, &mut out);
                out
            };
            let Some(least) = design.hints(columns).narrowest_piece else { continue };
            for piece in [0..least, 8..13 + least, 41..columns.len()] {
                let (whole, part) = (products(columns), products(&columns[piece.clone()]));
                let mut pairs = whole.chunks(columns.len()).zip(part.chunks(piece.len()));
                assert!(pairs.all(|(whole, part)| whole[piece.clone()] == *part));
                n_split += 1;
            }
        }
    });
    assert!(n_split > 100);
}

#[test]
fn large_working_sets_of_whole_numbers_take_a_byte_per_entry() {
    let (n, p, rng) = (1003, 1110, &mut Rng::seed_from_u64(6));
    // The last columns hardly vary, span every byte, and have two values that are not whole.
    let x = Mat::from_fn(n, p, |i, j| match (p - j, rng.random_range(0..20)) {
        (1, k) => [0.0, 0.3, 0.7][k % 3],
        (2, _) => f64::from(rng.random_range(0..=i8::MAX)),
        (3, _) => 100.0 + if i == 7 { 1.0 } else { 0.0 },
        (_, 0) => 0.4321,
        (_, k) => (k % 3) as f64,
    });
    let means = Vec::from_iter((0..p).map(|j| x.col(j).sum() / n as f64));
    let decoded = Decoded::new(Plain(&x, false)).unwrap();
    let centred = decoded.shifted(&means);
    let weights = Vec::from_iter(draw(rng, n).iter().map(|w| w.max(0.0)));
    for weights in [None, Some(&weights[..])] {
        let [found, expected] =
            [Some(prox_design::Rounding::new(2 * n * p, 1.0)), None].map(|rounding| {
                let mut swept = centred.swept(weights, rounding);
                let blocks = [0..1100, 1100..1107, 1107..1108, 1108..1109, 1109..1110];
                let (mut change, mut out) = (vec![0.0; n], vec![0.0; p]);
                swept.hold(&change);
                for columns in blocks {
                    let (block, step) =
                        (swept.push(&Vec::from_iter(columns.clone())), vec![0.01; columns.len()]);
                    swept.add(block, &step, &mut change);
                    swept.product(block, &change, &mut out[columns]);
                }
                out
            });
        for (j, (found, expected)) in found.iter().zip(&expected).enumerate() {
            let size = x.col(j).iter().map(|x| (x - means[j]).powi(2)).sum::<f64>().sqrt();
            assert!((found - expected).abs() < 1e-5 * size, "{found} for {expected} in column {j}");
            // A block that is read in place would be nearly exact.
            assert!(j != 1108 || (found - expected).abs() > 1e-12 * size);
        }
    }
}
