//! `exp` and `ln` without branches or calls, so that a loop over rows is vectorised. Both are good
//! to about two units in the last place.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

use prox_design::vectorised;

/// `ln 2` in two parts. The first has few digits, so its small multiples are exact.
const LN_2: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];
/// The exponential of this overflows, and that of its negative is zero.
const MAX_EXPONENT: f64 = 750.0;
/// Adding this leaves a small number's nearest integer in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
/// Up to here, eleven terms of a series have every digit. Beyond, a difference loses under two.
const SERIES_RADIUS: f64 = 0.25;

/// The small terms are summed in several chains, which overlap in the processor. The first two come last,
/// since they decide the rounding.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let (square, mut chains, mut k) = (x * x, [0.0; 4], N);
    while k > 2 {
        k -= 1;
        let chain = &mut chains[(k - 2) % 4];
        *chain =
            if k + 4 < N { *chain * (square * square) + coefficients[k] } else { coefficients[k] };
    }
    let rest = (chains[0] + x * chains[1]) + square * (chains[2] + x * chains[3]);
    (rest * x + coefficients[1]) * x + coefficients[0]
}

/// The exponential's Taylor coefficients, from that of `x^first` on.
const fn taylor<const N: usize>(first: usize) -> [f64; N] {
    let (mut terms, mut term, mut k) = ([1.0; N], 1.0, 1);
    while k < first + N {
        term /= k as f64;
        terms[k.saturating_sub(first)] = term;
        k += 1;
    }
    terms
}

#[inline(always)]
pub fn exp(x: f64) -> f64 {
    const TAYLOR: [f64; 14] = taylor(0);
    let x = x.clamp(-MAX_EXPONENT, MAX_EXPONENT);
    let k = (x * LOG2_E + ROUNDER) - ROUNDER;
    // In two factors, so that the result may overflow or be a denormal.
    let half = (0.5 * k + ROUNDER) - ROUNDER;
    let power = |k: f64| f64::from_bits((k + (ROUNDER + 1023.0)).to_bits() << 52);
    polynomial((x - k * LN_2[0]) - k * LN_2[1], TAYLOR) * power(half) * power(k - half)
}

/// The coefficients of `2 atanh(s) / s` in `s²`, from that of `(s²)^first` on.
const fn atanh_series<const N: usize>(first: usize) -> [f64; N] {
    let (mut terms, mut k) = ([0.0; N], 0);
    while k < N {
        terms[k] = 2.0 / (2 * (first + k) + 1) as f64;
        k += 1;
    }
    terms
}

/// `1 / (1 + x)` and `ln(1 + x)` for `0 ≤ x ≤ 1`, which then need one division and no reduction.
#[inline(always)]
pub fn inverse_and_ln_1p(x: f64) -> (f64, f64) {
    let both = 1.0 / (2.0 + x * (3.0 + x));
    let s = (x + x * x) * both;
    // The first term is exact, so only the last sum rounds it.
    ((2.0 + x) * both, 2.0 * s + s * (s * s) * polynomial(s * s, const { atanh_series::<16>(1) }))
}

/// `ln(x + tail)`, for a positive, normal `x` and a `tail` below its last digit.
#[inline(always)]
pub fn ln(x: f64, tail: f64) -> f64 {
    // x = 2ᵏ·m, with m within a factor √2 of 1.
    let biased = x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let m = f64::from_bits(x.to_bits().wrapping_sub(biased << 52).wrapping_add(1f64.to_bits()));
    let k = f64::from_bits(ROUNDER.to_bits() + biased) - (ROUNDER + 1023.0);
    let s = (m - 1.0) / (m + 1.0);
    k * LN_2[0]
        + (s * polynomial(s * s, const { atanh_series::<11>(0) }) + (k * LN_2[1] + tail / x))
}

pub fn exp_each(values: &mut [f64]) {
    vectorised!(|| for value in values {
        *value = exp(*value);
    });
}

pub fn ln_each(values: &mut [f64]) {
    vectorised!(|| for value in values {
        *value = ln(*value, 0.0);
    });
}

/// `ln(1 + x)`, for a finite `x > −1`.
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    ln(1.0 + x, x - ((1.0 + x) - 1.0))
}

/// `(m + δ) ln(1 + δ/m) − δ ≥ 0`, accurate for small `δ`, and also where `m` has underflowed.
#[inline(always)]
pub fn divergence(m: f64, ln_m: f64, delta: f64) -> f64 {
    let (moved, ratio) = ((m + delta).max(0.0), delta / m);
    let is_near = delta.abs() < m / 2.0;
    let x = if is_near { 1.0 + ratio } else { moved.max(f64::MIN_POSITIVE) };
    let tail = if is_near { ratio - (x - 1.0) } else { 0.0 };
    moved * (ln(x, tail) - if is_near { 0.0 } else { ln_m.max(f64::MIN) }) - delta
}

/// How far `value = base · exp x` lies over its tangent at 0, accurate for small `x`. With a `base` of 0
/// it is the value.
#[inline(always)]
pub fn over_tangent(value: f64, base: f64, x: f64) -> f64 {
    let is_near = (x.abs() < SERIES_RADIUS) & (base > 0.0);
    if is_near {
        base * x * x * polynomial(x, const { taylor::<11>(2) })
    } else {
        value - base * (1.0 + x)
    }
}

#[test]
fn both_agree_with_the_standard_library() {
    let agree = |a: f64, b: f64| a == b || (a - b).abs() <= 3.0 * f64::EPSILON * b.abs() + 1e-323;
    for x in (-80_000..80_000).map(|i| f64::from(i) * 0.010_000_37).chain([0.0, 1e300, -1e300]) {
        assert!(agree(exp(x), x.exp()), "exp({x})");
        let y = x.clamp(-700.0, 700.0).exp();
        assert!(agree(ln(y, 0.0), y.ln()) && agree(ln_1p(y), y.ln_1p()), "ln({y})");
        let (inverse, log) = inverse_and_ln_1p(y.min(1.0));
        assert!(
            agree(inverse, 1.0 / (1.0 + y.min(1.0))) && agree(log, y.min(1.0).ln_1p()),
            "both of {y}"
        );
        assert!(y > 0.5 || agree(ln_1p(-y), (-y).ln_1p()), "ln_1p(-{y})");
    }
    assert!(exp(f64::NAN).is_nan());
}
