use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use crate::vector::{distance, dot, is_zero, norm};
use crate::{BlockPenalty, Constraint, at_strength};

pub type Verdict = Result<(), String>;
type Law = fn(Block<'_>, &mut Draws) -> Verdict;

pub const ALL: [(&str, Law); 12] = [
    ("finite at zero", finite_at_zero),
    ("firm non-expansiveness", firmly_non_expansive),
    ("prox optimality", prox_is_optimal),
    ("conjugate against prox", conjugate_matches),
    ("subdifferential distance", distance_matches),
    ("radial slope", slope_matches),
    ("support slope", support_matches),
    ("unpenalised", unpenalised_matches),
    ("lambda max", lambda_max_matches),
    ("declared constraint", constraint_matches),
    ("declared symmetry", symmetry_matches),
    ("batch against block", batch_matches),
];

/// For identities that hold up to rounding.
pub const TOL: f64 = 1e-9;
/// For identities that hold in a limit.
const LIMIT_TOL: f64 = 1e-3;

pub fn require(holds: bool, detail: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(detail()) }
}

pub struct Draws {
    pub rng: Xoshiro256PlusPlus,
    pub scale: f64,
}

impl Draws {
    /// Log-uniform between 0.01 and 100.
    pub fn magnitude(&mut self) -> f64 {
        10f64.powf(self.rng.random_range(-2.0..2.0))
    }

    /// A vector of random size in which about one entry in five is exactly zero.
    pub fn point(&mut self, len: usize) -> Vec<f64> {
        let size = self.scale * self.magnitude();
        let entry = |_| match self.rng.random_bool(0.2) {
            true => 0.0,
            false => size * self.rng.random_range(-1.0..1.0),
        };
        (0..len).map(entry).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub penalty: &'a dyn BlockPenalty,
    pub k: usize,
}

impl Block<'_> {
    fn point(self, draws: &mut Draws) -> Vec<f64> {
        draws.point(self.penalty.groups().group(self.k).len())
    }

    fn value(self, x: &[f64]) -> f64 {
        self.penalty.block_value(self.k, x)
    }

    fn prox(self, x: &[f64], step: f64) -> Vec<f64> {
        let mut p = x.to_vec();
        self.penalty.block_prox(self.k, &mut p, step);
        p
    }

    /// A random `x` and `step`, with `p = prox(x, step)` and the subgradient `v` at `p`.
    fn prox_pair(self, draws: &mut Draws) -> ProxPair {
        let (x, step) = (self.point(draws), draws.magnitude());
        let p = self.prox(&x, step);
        let v = combine(1.0 / step, &x, -1.0 / step, &p);
        ProxPair { slope_size: (norm(&x) + norm(&p)) / step, x, step, p, v }
    }
}

struct ProxPair {
    x: Vec<f64>,
    step: f64,
    p: Vec<f64>,
    v: Vec<f64>,
    /// The size of the terms that `v` is the difference of.
    slope_size: f64,
}

fn combine(a: f64, x: &[f64], b: f64, y: &[f64]) -> Vec<f64> {
    x.iter().zip(y).map(|(x, y)| a * x + b * y).collect()
}

fn scaled(a: f64, x: &[f64]) -> Vec<f64> {
    x.iter().map(|x| a * x).collect()
}

fn finite_at_zero(block: Block<'_>, draws: &mut Draws) -> Verdict {
    let x = block.point(draws);
    let zero = scaled(0.0, &x);
    [(&zero, draws.magnitude()), (&zero, 0.0), (&x, 0.0)].into_iter().try_for_each(|(x, step)| {
        let p = block.prox(x, step);
        require(p.iter().all(|p| p.is_finite()), || format!("prox({x:?}, {step}) = {p:?}"))
    })
}

fn prox_is_optimal(block: Block<'_>, draws: &mut Draws) -> Verdict {
    is_optimal_at(block, &block.point(draws), draws.magnitude(), draws)
}

pub fn is_optimal_at(block: Block<'_>, x: &[f64], step: f64, draws: &mut Draws) -> Verdict {
    let (x, p) = (x.to_vec(), block.prox(x, step));
    let cost = |z: &[f64]| block.value(z) + distance(z, &x).powi(2) / (2.0 * step);
    let least = cost(&p);
    require(least.is_finite(), || {
        format!("prox({x:?}, {step}) = {p:?} costs {least}; a constraint must allow for rounding")
    })?;
    let slack = TOL * (least.abs() + dot(&x, &x) / step);
    // Other outputs of the prox are in the domain, and so is the way to them.
    let (shorter, longer) = (block.prox(&x, step / 2.0), block.prox(&x, step * 2.0));
    let others = [block.prox_pair(draws).p, block.point(draws), scaled(0.0, &x), shorter, longer];
    for other in others.iter().chain([&x]) {
        for fraction in [1.0, 1e-1, 1e-2, 1e-3] {
            let z = combine(1.0 - fraction, &p, fraction, other);
            require(cost(&z) >= least - slack, || {
                format!("prox({x:?}, {step}) = {p:?} costs {least}, but {z:?} costs {}", cost(&z))
            })?;
        }
    }
    Ok(())
}

fn firmly_non_expansive(block: Block<'_>, draws: &mut Draws) -> Verdict {
    if block.penalty.concavity() > 0.0 {
        return Ok(());
    }
    let ProxPair { x, step, p, .. } = block.prox_pair(draws);
    let y = combine(1.0, &x, 1.0, &block.point(draws));
    let q = block.prox(&y, step);
    let (inputs, outputs) = (combine(1.0, &x, -1.0, &y), combine(1.0, &p, -1.0, &q));
    let slack = TOL * (dot(&x, &x) + dot(&y, &y) + dot(&p, &p));
    require(dot(&outputs, &outputs) <= dot(&outputs, &inputs) + slack, || {
        format!("with step {step}, {x:?} goes to {p:?} and {y:?} to {q:?}")
    })
}

fn conjugate_matches(block: Block<'_>, draws: &mut Draws) -> Verdict {
    let Block { penalty, k } = block;
    let ProxPair { p, v, slope_size, .. } = block.prox_pair(draws);
    let scale = match (penalty.block_conjugate(k, &v), penalty.block_dual_scale(k, &v)) {
        (None, None) => return Ok(()),
        (None, Some(_)) => return Err("a dual scale needs the conjugate".into()),
        // Without a scale, nothing brings rounding errors back into the domain.
        (Some(_), None) if norm(&v) < LIMIT_TOL * slope_size => return Ok(()),
        (Some(_), scale) => scale.unwrap_or(f64::INFINITY),
    };
    let conjugate =
        |s: f64, v: &[f64]| penalty.block_conjugate(k, &scaled(s, v)).unwrap_or(f64::NAN);
    let inside = (scale * (1.0 - 1e-12)).min(1.0);
    require((1.0 - inside) * norm(&v) <= TOL * slope_size, || {
        format!("{v:?} is a subgradient, but its dual scale is {scale}")
    })?;
    let (value, dual, pairing) = (block.value(&p), conjugate(inside, &v), dot(&v, &p));
    let slack = 10.0 * TOL * (value.abs() + slope_size * norm(&p) + dual.abs());
    require(dual.is_finite() && (value + dual - pairing).abs() <= slack, || {
        format!("at p = {p:?}, v = {v:?}: g(p) = {value}, g*(v) = {dual}, ⟨v, p⟩ = {pairing}")
    })?;

    let u = block.point(draws);
    let Some(scale) = penalty.block_dual_scale(k, &u) else {
        let (dual, pairing) = (conjugate(1.0, &u), dot(&u, &p));
        return require(value + dual >= pairing - TOL * (value.abs() + pairing.abs()), || {
            format!("g*({u:?}) = {dual}, but {p:?} gives {}", pairing - value)
        });
    };
    let inside = (scale * (1.0 - TOL)).min(100.0);
    let (dual, pairing) = (conjugate(inside, &u), inside * dot(&u, &p));
    let slack = TOL * (value.abs() + pairing.abs());
    require(scale >= 0.0 && dual.is_finite() && value + dual >= pairing - slack, || {
        format!("g*({inside} · {u:?}) = {dual}, but {p:?} gives {}", pairing - value)
    })?;
    let outside = if scale == 0.0 { 1.0 } else { scale * (1.0 + LIMIT_TOL) };
    require(scale == f64::INFINITY || conjugate(outside, &u) == f64::INFINITY, || {
        format!("the conjugate is finite beyond the dual scale {scale} of {u:?}")
    })
}

fn distance_matches(block: Block<'_>, draws: &mut Draws) -> Verdict {
    let ProxPair { p, v, slope_size, .. } = block.prox_pair(draws);
    for gradient in [scaled(-1.0, &v), block.point(draws)] {
        let Some(claimed) = block.penalty.block_subdifferential_distance(block.k, &gradient, &p)
        else {
            return Ok(());
        };
        let size = norm(&gradient) + slope_size;
        let reach = if is_zero(&p) { draws.scale } else { norm(&p) };
        // No one step is short enough for every corner and long enough for every rounding error.
        let residuals = [1e-5, 1e-7, 1e-9, 1e-11].map(|fraction| {
            let step = fraction * reach / size.max(draws.scale);
            distance(&p, &block.prox(&combine(1.0, &p, -step, &gradient), step)) / step
        });
        let agrees = |residual: &f64| (claimed - residual).abs() <= LIMIT_TOL * (size + residual);
        require(residuals.iter().any(agrees), || {
            format!("at {p:?} with gradient {gradient:?} it is {claimed}, not {}", residuals[1])
        })?;
    }
    Ok(())
}

fn slope_matches(block: Block<'_>, draws: &mut Draws) -> Verdict {
    let ProxPair { p, v, slope_size, .. } = block.prox_pair(draws);
    let (length, slope_at) = (norm(&p), |t: f64| block.penalty.radial_slope(block.k, t));
    let Some(slope) = slope_at(length) else { return Ok(()) };
    let detail = || format!("at {p:?} the subgradient is {v:?}, but the slope is {slope:?}");
    if length == 0.0 {
        return require(norm(&v) <= slope.first + TOL * slope_size, detail);
    }
    require(distance(&v, &scaled(slope.first / length, &p)) <= TOL * slope_size, detail)?;
    let agrees = |h: f64| {
        let change = slope_at(length + h).map_or(f64::NAN, |near| near.first - slope.first);
        (change / h - slope.second).abs() <= LIMIT_TOL * (slope.second.abs() + slope.first / length)
    };
    require(agrees(1e-6 * length) || agrees(-1e-6 * length), detail)
}

fn support_matches(block: Block<'_>, draws: &mut Draws) -> Verdict {
    let ProxPair { p, v, slope_size, .. } = block.prox_pair(draws);
    let mut linear = vec![0.0; p.len()];
    let slope =
        (!is_zero(&p)).then(|| block.penalty.support_slope(block.k, &p, &mut linear)).flatten();
    let Some(slope) = slope else { return Ok(()) };
    let agrees = |j: usize| {
        p[j] == 0.0 || (v[j] - linear[j] - slope.first * p[j] / norm(&p)).abs() <= TOL * slope_size
    };
    require((0..p.len()).all(agrees), || {
        format!("at {p:?} the subgradient is {v:?}, not {linear:?} and {slope:?}")
    })
}

fn unpenalised_matches(block: Block<'_>, draws: &mut Draws) -> Verdict {
    let ProxPair { x, p, .. } = block.prox_pair(draws);
    let untouched = distance(&x, &p) <= TOL * norm(&x) && block.value(&x) == 0.0;
    require(untouched || !block.penalty.is_unpenalised(block.k), || {
        format!("{x:?} has the value {} and the prox {p:?}", block.value(&x))
    })
}

fn lambda_max_matches(block: Block<'_>, draws: &mut Draws) -> Verdict {
    let gradient = block.point(draws);
    let Some(lambda) = block.penalty.block_lambda_max(block.k, &gradient) else { return Ok(()) };
    let stays = |lambda: f64| {
        let penalty = at_strength(block.penalty, lambda);
        is_zero(&Block { penalty: penalty.as_ref(), ..block }.prox(&scaled(-1.0, &gradient), 1.0))
    };
    let holds = match lambda {
        0.0 => stays(TOL),
        f64::INFINITY => !stays(1.0 / TOL),
        _ => stays(lambda * (1.0 + TOL)) && !stays(lambda * (1.0 - LIMIT_TOL)),
    };
    require(holds, || format!("it is {lambda} for the gradient {gradient:?}"))
}

/// A penalty that allows one point other than zero allows all, or all with the same signs.
fn constraint_matches(block: Block<'_>, draws: &mut Draws) -> Verdict {
    let (allowed, any) = (block.prox_pair(draws).p, block.point(draws));
    let other = match block.penalty.properties(block.k).constraint {
        Constraint::None => any,
        Constraint::Signs => allowed.iter().map(|x| x * draws.magnitude()).collect(),
        _ => return Ok(()),
    };
    require(is_zero(&allowed) || block.value(&other).is_finite(), || {
        format!("{allowed:?} is allowed, but {other:?} is not")
    })
}

fn symmetry_matches(block: Block<'_>, draws: &mut Draws) -> Verdict {
    let (declared, x) = (block.penalty.properties(block.k), block.prox_pair(draws).p);
    let (mut other, j) = (x.clone(), draws.rng.random_range(0..x.len()));
    if declared.ignores_signs == Some(true) {
        other[j] = -other[j];
    }
    if declared.ignores_order == Some(true) {
        other.swap(0, j);
    }
    let [before, after] = [block.value(&x), block.value(&other)];
    require(before == after || (before - after).abs() <= TOL * before.abs(), || {
        format!("the value is {before} at {x:?}, but {after} at {other:?}")
    })
}

/// On two blocks, since a batch of one would not show that they get mixed up.
fn batch_matches(block: Block<'_>, draws: &mut Draws) -> Verdict {
    let Block { penalty, k } = block;
    let Some(penalty) = penalty.batches() else { return Ok(()) };
    let [a, b] = [(); 2].map(|()| block.prox_pair(draws));
    let (x, p) = ([&a.x[..], &b.x].concat(), [&a.p[..], &b.p].concat());
    let (mut found, mut values, steps) = (x.clone(), [0.0; 2], [a.step, b.step]);
    penalty.batch_prox(&[k, k], &mut found, &steps);
    require(distance(&found, &p) <= TOL * (norm(&x) + norm(&p)), || {
        format!("with steps {steps:?}, the batch {x:?} goes to {found:?}, but its blocks to {p:?}")
    })?;
    penalty.batch_values(&[k, k], &p, &mut values);
    let own = [block.value(&a.p), block.value(&b.p)];
    require(values == own || distance(&values, &own) <= TOL * norm(&own), || {
        format!("the batch {p:?} has the values {values:?}, but its blocks have {own:?}")
    })
}
