mod cox;
mod elementary;
mod gaussian;
mod huber;
mod logistic;
mod multinomial;
mod poisson;
mod rowwise;

pub use cox::Cox;
pub use gaussian::Gaussian;
pub use huber::Huber;
pub use logistic::Logistic;
pub use multinomial::Multinomial;
pub use poisson::Poisson;

/// `(m + δ) ln(1 + δ/m) − δ ≥ 0`, accurate for small `δ`, and also where `m` has underflowed.
#[inline(always)]
fn divergence(m: f64, ln_m: f64, delta: f64) -> f64 {
    let (moved, ratio) = (m + delta, delta / m);
    let is_near = delta.abs() < m / 2.0;
    let x = if is_near { 1.0 + ratio } else { moved.max(f64::MIN_POSITIVE) };
    let dust = if is_near { ratio - (x - 1.0) } else { 0.0 };
    let value = moved * (elementary::ln(x, dust) - if is_near { 0.0 } else { ln_m }) - delta;
    if moved <= 0.0 { m } else { value }
}
