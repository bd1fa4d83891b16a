//! Fixtures, and a judge of models that works in the caller's units with plain code.

#![allow(dead_code)]

use faer::{Col, Mat, Side};
use prox_core::Groups;
use prox_design::{IntoDesign, SparseMatrix};
use prox_losses::{Logistic, Poisson};
use prox_models::{Model, Regression, Standardize};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

pub type Rng = Xoshiro256PlusPlus;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Gaussian,
    Logistic,
    Poisson,
}

pub const KINDS: [Kind; 3] = [Kind::Gaussian, Kind::Logistic, Kind::Poisson];
pub const SCALINGS: [Standardize; 4] =
    [Standardize::None, Standardize::Columns, Standardize::Groups, Standardize::Orthonormal];

impl Kind {
    pub fn mean(self, eta: f64) -> f64 {
        [eta, 1.0 / (1.0 + (-eta).exp()), eta.exp()][self as usize]
    }
}

#[derive(Clone, Debug)]
pub struct Case {
    pub kind: Kind,
    pub x: Mat<f64>,
    pub y: Vec<f64>,
    pub weights: Vec<f64>,
    pub offsets: Option<Vec<f64>>,
    pub groups: Vec<Vec<usize>>,
    pub group_weights: Option<Vec<f64>>,
    pub has_intercept: bool,
    pub standardize: Standardize,
}

pub fn normal(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

impl Case {
    pub fn new(kind: Kind, x: Mat<f64>, y: Vec<f64>, size: usize) -> Self {
        let groups = (0..x.ncols()).collect::<Vec<_>>().chunks(size).map(Vec::from).collect();
        let weights = vec![1.0; y.len()];
        Self {
            kind,
            x,
            y,
            weights,
            offsets: None,
            groups,
            group_weights: None,
            has_intercept: true,
            standardize: Standardize::None,
        }
    }

    /// Correlated columns in groups of 3, of which the first carries `signal`.
    pub fn draw(kind: Kind, n: usize, p: usize, signal: f64, seed: u64) -> Self {
        let rng = &mut Rng::seed_from_u64(seed);
        let common: Vec<f64> = (0..n).map(|_| normal(rng)).collect();
        let x = Mat::from_fn(n, p, |i, _| 0.6 * common[i] + 0.8 * normal(rng));
        let respond = |i: usize| {
            let mean = kind.mean(0.3 + signal * (x[(i, 0)] - x[(i, 1.min(p - 1))] / 2.0));
            match kind {
                Kind::Gaussian => mean + normal(rng),
                Kind::Logistic => f64::from(rng.random_bool(mean)),
                Kind::Poisson => rng.sample(rand_distr::Poisson::new(mean).unwrap()),
            }
        };
        let y = (0..n).map(respond).collect();
        Self::new(kind, x, y, 3)
    }

    pub fn on<'a>(&self, x: impl IntoDesign<'a>) -> Regression<'a> {
        let groups = Groups::from_indices(self.x.ncols(), &self.groups).unwrap();
        let mut regression =
            Regression::new(x, &self.y).unwrap().groups(groups).weights(&self.weights);
        regression = regression.fit_intercept(self.has_intercept).standardize(self.standardize);
        regression = regression.ungrouped(prox_models::Ungrouped::Unpenalized);
        if let Some(offsets) = &self.offsets {
            regression = regression.offsets(offsets);
        }
        if let Some(weights) = &self.group_weights {
            regression = regression.group_weights(weights);
        }
        match self.kind {
            Kind::Gaussian => regression,
            Kind::Logistic => regression.family(Logistic),
            Kind::Poisson => regression.family(Poisson),
        }
    }

    pub fn regression(&self) -> Regression<'_> {
        self.on(&self.x)
    }

    pub fn sparse(&self) -> SparseMatrix<'static> {
        let (mut pointers, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in self.x.row_iter() {
            indices.extend((0..row.ncols()).filter(|&j| row[j] != 0.0));
            values.extend(row.iter().filter(|&&x| x != 0.0));
            pointers.push(indices.len());
        }
        SparseMatrix::from_csr(self.x.nrows(), self.x.ncols(), &pointers, &indices, &values)
            .unwrap()
    }

    pub fn rows(&self, rows: &[usize]) -> Self {
        let pick = |all: &Vec<f64>| rows.iter().map(|&i| all[i]).collect::<Vec<_>>();
        let x = Mat::from_fn(rows.len(), self.x.ncols(), |i, j| self.x[(rows[i], j)]);
        Self {
            x,
            y: pick(&self.y),
            weights: pick(&self.weights),
            offsets: self.offsets.as_ref().map(pick),
            ..self.clone()
        }
    }

    pub fn mean_of(&self, term: impl Fn(usize) -> f64) -> f64 {
        let counted = (0..self.y.len()).filter(|&i| self.weights[i] > 0.0);
        counted.map(|i| self.weights[i] * term(i)).sum::<f64>() / self.weights.iter().sum::<f64>()
    }

    pub fn links(&self, model: &Model) -> Vec<f64> {
        let beta = model.coefficients().to_vec();
        let known =
            |i: usize| model.intercept() + self.offsets.as_ref().map_or(0.0, |offsets| offsets[i]);
        (0..self.y.len())
            .map(|i| known(i) + (0..beta.len()).map(|j| self.x[(i, j)] * beta[j]).sum::<f64>())
            .collect()
    }

    pub fn mean_deviance(&self, links: &[f64]) -> f64 {
        self.mean_of(|i| {
            let (y, mean) = (self.y[i], self.kind.mean(links[i]));
            match self.kind {
                Kind::Gaussian => (y - mean).powi(2),
                Kind::Logistic => -2.0 * if y == 1.0 { mean } else { 1.0 - mean }.ln(),
                Kind::Poisson => 2.0 * (if y > 0.0 { y * (y / mean).ln() } else { 0.0 } - y + mean),
            }
        })
    }

    /// `M`, where the group's penalty is its weight times `√(βᵀMβ)`.
    fn metric(&self, group: &[usize]) -> Mat<f64> {
        let centre = |j: usize| f64::from(self.has_intercept) * self.mean_of(|i| self.x[(i, j)]);
        let centres: Vec<f64> = group.iter().map(|&j| centre(j)).collect();
        let covariance = |a: usize, b: usize| {
            self.mean_of(|i| {
                (self.x[(i, group[a])] - centres[a]) * (self.x[(i, group[b])] - centres[b])
            })
        };
        let varying: Vec<f64> = (0..group.len())
            .map(|a| covariance(a, a))
            .filter(|&variance| variance > 1e-20)
            .collect();
        Mat::from_fn(group.len(), group.len(), |a, b| match self.standardize {
            Standardize::Orthonormal => covariance(a, b),
            _ if a != b => 0.0,
            Standardize::None => 1.0,
            Standardize::Auto | Standardize::Columns => covariance(a, a),
            Standardize::Groups => varying.iter().sum::<f64>() / varying.len().max(1) as f64,
        })
    }

    /// The largest violation of the optimality conditions, on the penalty's own scale.
    pub fn kkt(&self, model: &Model) -> f64 {
        let (links, beta) = (self.links(model), model.coefficients().to_vec());
        let residual = |i: usize| self.y[i] - self.kind.mean(links[i]);
        let pull = |j: usize| self.mean_of(|i| self.x[(i, j)] * residual(i));
        let mut violations =
            vec![if self.has_intercept { self.mean_of(residual) } else { model.intercept() }];
        violations.extend((0..beta.len()).filter(|j| !self.groups.concat().contains(j)).map(pull));
        for (k, group) in self.groups.iter().enumerate() {
            let eigen = self.metric(group).self_adjoint_eigen(Side::Lower).unwrap();
            let rotated = |entry: &dyn Fn(usize) -> f64| {
                eigen.U().transpose() * Col::from_fn(group.len(), |a| entry(group[a]))
            };
            let (b, g) = (rotated(&|j| beta[j]), rotated(&pull));
            let kept = (0..group.len())
                .filter(|&a| eigen.S()[a] > (1e-11 * eigen.S()[group.len() - 1]).max(1e-20));
            let (b, g): (Vec<f64>, Vec<f64>) =
                kept.map(|a| (b[a] * eigen.S()[a].sqrt(), g[a] / eigen.S()[a].sqrt())).unzip();
            let size =
                if self.standardize == Standardize::Orthonormal { b.len() } else { group.len() };
            let threshold = model.alpha()
                * self.group_weights.as_ref().map_or((size as f64).sqrt(), |weights| weights[k]);
            let norm = |v: &[f64]| v.iter().map(|x| x * x).sum::<f64>().sqrt();
            if norm(&b) == 0.0 {
                violations.push((norm(&g) - threshold).max(0.0));
            } else {
                violations
                    .extend(b.iter().zip(&g).map(|(entry, g)| g - threshold * entry / norm(&b)));
            }
        }
        assert!(violations.iter().all(|violation| violation.is_finite()));
        violations.iter().fold(0.0, |worst, violation| violation.abs().max(worst))
    }
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tol: f64) {
    assert_eq!(found.len(), expected.len());
    let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tol);
    assert!(is_close, "{found:?} is not within {tol:e} of {expected:?}");
}

/// The coefficients, then the intercept.
pub fn parameters(model: &Model) -> Vec<f64> {
    [model.coefficients().to_vec(), vec![model.intercept()]].concat()
}
