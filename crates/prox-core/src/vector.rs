//! Arithmetic on slices, for writing penalties.

/// The inner product `Σ aᵢ bᵢ`.
///
/// # Panics
/// If the lengths differ.
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_of(a, b, |a, b| a * b)
}

#[inline(always)]
fn sum_of(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    assert_eq!(a.len(), b.len(), "vectors of different lengths");
    if a.len() < 2 * LANES {
        return a.iter().zip(b).fold(0.0, |sum, (&a, &b)| sum + term(a, b));
    }
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..LANES {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    a_rest.iter().zip(b_rest).fold(total(sums), |sum, (&a, &b)| sum + term(a, b))
}

/// Independent partial sums, which the compiler keeps in vector registers.
const LANES: usize = 16;
/// A sum's rounding error grows with this length, and with the number of such pieces.
const PIECE: usize = 4096;
/// A sum of squares above this has lost nothing that matters to underflow.
const SAFE_SQUARES: f64 = 1e-280;

#[inline(always)]
fn total(sums: [f64; LANES]) -> f64 {
    let half: [f64; 8] = std::array::from_fn(|lane| sums[lane] + sums[lane + 8]);
    ((half[0] + half[4]) + (half[2] + half[6])) + ((half[1] + half[5]) + (half[3] + half[7]))
}

/// The Euclidean norm `‖x‖₂`, also where the squares would overflow or underflow.
///
/// ```
/// assert_eq!(prox_core::vector::norm(&[3.0, -4.0]), 5.0);
/// assert_eq!(prox_core::vector::norm(&[0.0, 1e-200]), 1e-200);
/// ```
#[inline]
pub fn norm(x: &[f64]) -> f64 {
    root_of_squares(dot(x, x), x.iter().copied())
}

/// The Euclidean norm of the values that `entries` yields.
#[inline]
pub fn norm_of(entries: impl Iterator<Item = f64> + Clone) -> f64 {
    root_of_squares(entries.clone().fold(0.0, |sum, x| sum + x * x), entries)
}

#[inline]
fn root_of_squares(squares: f64, entries: impl Iterator<Item = f64>) -> f64 {
    if (SAFE_SQUARES..f64::INFINITY).contains(&squares) || squares.is_nan() {
        squares.sqrt()
    } else {
        entries.filter(|&x| x != 0.0).fold(0.0, f64::hypot)
    }
}

/// The sum, added up in pieces so that its rounding error stays small on long slices.
pub fn sum(x: &[f64]) -> f64 {
    let of_piece = |piece: &[f64]| {
        let (chunks, rest) = piece.as_chunks::<LANES>();
        let sums =
            chunks.iter().fold([0.0; LANES], |sums, x| std::array::from_fn(|l| sums[l] + x[l]));
        total(sums) + rest.iter().sum::<f64>()
    };
    x.chunks(PIECE).map(of_piece).sum()
}

/// `Σ |xⱼ|`.
pub fn norm_l1(x: &[f64]) -> f64 {
    x.iter().map(|x| x.abs()).sum()
}

/// `max |xⱼ|`, or NaN if an entry is.
#[inline(always)]
pub fn norm_linf(x: &[f64]) -> f64 {
    // Magnitudes are ordered as their bits are, with NaN above all, and a maximum of integers is vectorised.
    f64::from_bits(x.iter().map(|x| x.abs().to_bits()).max().unwrap_or(0))
}

/// `a − b`, as far as the shorter goes.
pub fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

/// The products of the entries.
///
/// ```
/// assert_eq!(prox_core::vector::times(&[1.0, 2.0], &[3.0, 4.0]), [3.0, 8.0]);
/// ```
pub fn times(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

/// `‖a − b‖₂`.
///
/// # Panics
/// If the lengths differ.
pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    root_of_squares(sum_of(a, b, |a, b| (a - b) * (a - b)), a.iter().zip(b).map(|(a, b)| a - b))
}

/// Whether every entry is exactly zero.
#[inline]
pub fn is_zero(x: &[f64]) -> bool {
    x.iter().all(|&x| x == 0.0)
}

/// `y += a·x`.
///
/// # Panics
/// If the lengths differ.
#[inline(always)]
pub fn add_scaled(y: &mut [f64], a: f64, x: &[f64]) {
    assert_eq!(y.len(), x.len(), "vectors of different lengths");
    y.iter_mut().zip(x).for_each(|(y, x)| *y += a * x);
}

/// Replaces the contents of `out` with `x[indices]`, and returns them.
///
/// # Panics
/// If an index is out of range.
#[inline]
pub fn gather<'a>(x: &[f64], indices: &[usize], out: &'a mut Vec<f64>) -> &'a mut [f64] {
    out.clear();
    out.extend(indices.iter().map(|&j| x[j]));
    out
}

/// `x[indices] = values`.
///
/// # Panics
/// If an index is out of range, or `indices` and `values` differ in length.
#[inline]
pub fn scatter(values: &[f64], indices: &[usize], x: &mut [f64]) {
    assert_eq!(values.len(), indices.len(), "one value per index");
    indices.iter().zip(values).for_each(|(&j, &value)| x[j] = value);
}

/// The sum and the length of each run of equal entries in the nearest sequence that does not rise:
/// neighbours are pooled while they are out of order.
pub fn pools(values: impl Iterator<Item = f64>) -> Vec<(f64, usize)> {
    let mut pools = Vec::<(f64, usize)>::new();
    for value in values {
        let (mut sum, mut count) = (value, 1);
        while let Some(last) = pools.pop_if(|last| last.0 * count as f64 <= sum * last.1 as f64) {
            (sum, count) = (sum + last.0, count + last.1);
        }
        pools.push((sum, count));
    }
    pools
}
