//! Degrees of freedom as the divergence of the fit: Vaiter, Deledalle, Fadili, Peyré and Dossal 2017,
//! *The degrees of freedom of partly smooth regularizers*. Here a penalty that does not state its
//! curvature gets it from differences of its prox.

use faer::Mat;
use prox_core::vector::{add_scaled, dot, norm, scatter};
use prox_core::{BlockPenalty, RadialSlope, at_strength};
use prox_design::linalg::{eigen, inverse_factor, product, unit};
use prox_iterates::SparseVector;
use prox_losses::{Detail, Evaluation};

use crate::error::{ModelError, Result};
use crate::fit::solver::Loss;
use crate::fit::training::Training;
use crate::model::fitted::Model;
use crate::model::path::ModelPath;
use crate::penalty::nonseparable::NonSeparable;
use crate::runtime::memory::check_room;

/// The most columns that may ever be non-zero on the path, since each alpha is cubic in them.
const MAX_COLUMNS: usize = 4096;
/// The square matrices that are held at once.
const COPIES: f64 = 6.0;
/// Directions with less curvature than this, for normalised columns, count as redundant.
const LEAST_CURVATURE: f64 = 1e-9;
/// The relative step of a difference of proxes. A direction that a prox passes less of is held fixed.
const DIFFERENCE_STEP: f64 = 1e-5;

/// The mean loss and the degrees of freedom at each alpha.
pub fn losses_and_degrees_of_freedom(
    training: &Training<'_>,
    path: &ModelPath,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let (problem, width) = (training.problem, training.loss.n_features());
    let n_features = problem.metadata.blocks.n_features();
    // A column of ones counts also where its coefficient happens to be zero.
    let counted = |scaled: &[SparseVector]| {
        let indices = scaled.iter().flat_map(SparseVector::indices).copied();
        let columns: std::collections::BTreeSet<usize> = indices.chain(n_features..width).collect();
        Vec::from_iter(columns)
    };
    let scaled = |model: &Model| training.scaled(&model.coefficients, &model.baselines);
    let scaled: Vec<SparseVector> = path.iter().map(scaled).collect();
    let all = counted(&scaled);
    if all.len() > MAX_COLUMNS {
        return Err(ModelError::value(
            "the number of columns on the path",
            all.len(),
            format!("at most {MAX_COLUMNS}"),
        ));
    }
    check_room("the degrees of freedom", COPIES * (all.len() * all.len()) as f64)?;
    let is_centred_only = problem.fits_intercept() && width == n_features;
    let n_implicit_intercepts = if is_centred_only { problem.metadata.n_responses } else { 0 };
    let (mut at, mut constant) = (Evaluation::default(), None);
    let fits = path.iter().zip(&scaled).map(|(model, theta)| {
        problem.progress.check_in()?;
        let penalty = at_strength(training.penalty.as_block(), model.alpha());
        let columns = counted(std::slice::from_ref(theta));
        let mut gradient = vec![0.0; width];
        let pick = |hessian: &[f64], among: &[usize]| {
            let places: Vec<usize> =
                columns.iter().map(|j| among.partition_point(|other| other < j)).collect();
            Mat::from_fn(places.len(), places.len(), |a, b| {
                hessian[places[a] + places[b] * among.len()]
            })
        };
        let (value, hessian) = match &training.loss {
            Loss::NonSmooth(_) => unreachable!("the table of refusals has this"),
            Loss::Distributed { loss, .. } => {
                let at = loss.expand(&theta.to_vec(), Detail::Hessian)?;
                gradient = at.gradient;
                (at.value, pick(&at.hessian, &Vec::from_iter(0..width)))
            }
            Loss::Smooth(loss) => {
                loss.evaluate(1, theta.indices(), theta.values(), &mut at)?;
                let shapeless = shapeless_columns(penalty.as_ref(), theta);
                let mut slopes = vec![0.0; shapeless.len()];
                loss.gradients(&at, &shapeless, &mut slopes)?;
                scatter(&slopes, &shapeless, &mut gradient);
                let hessian = match loss.curvature_at(&at, 0) {
                    Some(local) => pick(&local.true_block(&columns, &columns), &columns),
                    None => pick(
                        constant.get_or_insert_with(|| loss.curvature().block(&all, &all)),
                        &all,
                    ),
                };
                (at.values[0], hessian)
            }
        };
        let at = Solution { penalty: penalty.as_ref(), theta, gradient, columns, hessian };
        // Where a concave penalty leaves no strict minimum, the fit has no divergence.
        let by_groups = || {
            trace(&at.hessian, &at.penalty_hessian(f64::NEG_INFINITY))
                .or_else(|| trace(&at.hessian, &at.penalty_hessian(0.0)))
        };
        // On its face a non-separable penalty is linear, so the trace is the rank of the Hessian there.
        let on_face = |penalty: &NonSeparable| {
            let face = penalty.face(&theta.to_vec(), &at.columns);
            let along =
                product(face.transpose(), product(at.hessian.as_ref(), face.as_ref()).as_ref());
            trace(&along, &[])
        };
        let trace = (training.penalty.nonseparable().map_or_else(by_groups, on_face))
            .ok_or(ModelError::Unsuitable("the Hessian could not be factorised"))?;
        Ok((value, trace + n_implicit_intercepts as f64))
    });
    fits.collect()
}

/// The derivatives of the penalty in a non-zero block's norm, if it is otherwise linear there.
fn slope(penalty: &dyn BlockPenalty, k: usize, block: &[f64]) -> Option<RadialSlope> {
    let on_support = || penalty.support_slope(k, block, &mut vec![0.0; block.len()]);
    penalty.radial_slope(k, norm(block)).or_else(on_support)
}

/// The columns of the active groups that have no such [`slope`].
fn shapeless_columns(penalty: &dyn BlockPenalty, theta: &SparseVector) -> Vec<usize> {
    let groups = penalty.groups();
    let is_shapeless = |&k: &usize| slope(penalty, k, &theta.gather(groups.group(k))).is_none();
    let shapeless = theta.active_groups(groups).into_iter().filter(is_shapeless);
    shapeless.flat_map(|k| groups.group(k)).copied().collect()
}

/// A fit as the solver sees it.
struct Solution<'s> {
    penalty: &'s dyn BlockPenalty,
    theta: &'s SparseVector,
    /// The loss's, at least on the [`shapeless_columns`].
    gradient: Vec<f64>,
    /// The coefficients that count, ascending, and the loss's Hessian on them.
    columns: Vec<usize>,
    hessian: Mat<f64>,
}

/// The penalty's Hessian on one group: `diagonal · I + Σ value · vector · vectorᵀ`.
struct BlockHessian {
    /// Those of its entries in the loss's Hessian.
    places: Vec<usize>,
    diagonal: f64,
    terms: Vec<(f64, Vec<f64>)>,
}

impl Solution<'_> {
    /// With at least the curvature `least` along each block.
    fn penalty_hessian(&self, least: f64) -> Vec<BlockHessian> {
        let of_group = |k: usize| {
            let group = self.penalty.groups().group(k);
            let block = self.theta.gather(group);
            // Each entry that counts: its place in the block, and in the Hessian.
            let place = |(i, j)| Some((i, self.columns.binary_search(j).ok()?));
            let places = Vec::from_iter(group.iter().enumerate().filter_map(place));
            let (diagonal, terms) = match slope(self.penalty, k, &block) {
                Some(RadialSlope { second, .. }) if places.len() == 1 => {
                    (second.max(least), Vec::new())
                }
                Some(RadialSlope { first, second }) => {
                    let length = norm(&block);
                    let along = places.iter().map(|&(i, _)| block[i] / length).collect();
                    (first / length, vec![(second.max(least) - first / length, along)])
                }
                None => (0.0, self.by_prox(k, &block, &places)),
            };
            BlockHessian { places: places.iter().map(|place| place.1).collect(), diagonal, terms }
        };
        self.theta.active_groups(self.penalty.groups()).into_iter().map(of_group).collect()
    }

    /// The solution is `prox(θ − t∇f)`, whose Jacobian is `(I + tP)⁻¹`. So any penalty's `P` follows
    /// from its prox, and is as good as infinite where a bound or a corner holds the entries.
    fn by_prox(&self, k: usize, block: &[f64], places: &[(usize, usize)]) -> Vec<(f64, Vec<f64>)> {
        let curvature = places.iter().map(|&(_, at)| self.hessian[(at, at)]).fold(0.0, f64::max);
        let step = 1.0 / curvature.max(2.0 * self.penalty.concavity()).max(f64::MIN_POSITIVE);
        let group = self.penalty.groups().group(k);
        let point =
            Vec::from_iter(block.iter().zip(group).map(|(b, &j)| b - step * self.gradient[j]));
        let (len, nudge) = (places.len(), DIFFERENCE_STEP * norm(&point));
        let mut jacobian = Mat::<f64>::zeros(len, len);
        for (b, side) in (0..len).flat_map(|b| [(b, 1.0), (b, -1.0)]) {
            let mut moved = point.clone();
            moved[places[b].0] += side * nudge;
            self.penalty.block_prox(k, &mut moved, step);
            (0..len).for_each(|a| jacobian[(a, b)] += side * moved[places[a].0] / (2.0 * nudge));
        }
        let Some((passed, vectors)) = eigen(jacobian.as_ref()) else { return Vec::new() };
        let bend = |passed: f64| (passed.max(DIFFERENCE_STEP).recip() - 1.0) / step;
        (0..len).map(|l| (bend(passed[l]), vectors.col_as_slice(l).to_vec())).collect()
    }
}

/// `tr (H + P)⁻¹ H`, where redundant directions count for nothing.
///
/// It is the size less `tr (H + P)⁻¹ P`, which needs only the inverse's diagonal blocks, and so under a third of the work.
fn trace(hessian: &Mat<f64>, penalty: &[BlockHessian]) -> Option<f64> {
    let len = hessian.nrows();
    let units: Vec<f64> = (0..len).map(|j| unit(hessian[(j, j)])).collect();
    let mut sum = Mat::from_fn(len, len, |i, j| hessian[(i, j)] * (units[i] * units[j]));
    let (mut diagonal, mut terms) = (vec![0.0; len], Vec::new());
    for BlockHessian { places, diagonal: own, terms: own_terms } in penalty {
        places.iter().for_each(|&j| diagonal[j] = own * units[j] * units[j]);
        for (value, vector) in own_terms {
            let entries =
                Vec::from_iter(places.iter().zip(vector).map(|(&j, x)| (j, x * units[j])));
            for &(j, b) in &entries {
                let column = sum.col_as_slice_mut(j);
                entries.iter().for_each(|&(i, a)| column[i] += value * a * b);
            }
            terms.push((value, entries));
        }
    }
    for j in 0..len {
        diagonal[j] += LEAST_CURVATURE * (sum[(j, j)] + diagonal[j]).max(1.0);
        sum[(j, j)] += diagonal[j];
    }
    let inverse = inverse_factor(sum)?;
    let column = |j: usize| &inverse.col_as_slice(j)[j..];
    let of_diagonal = (0..len).map(|j| 1.0 - diagonal[j] * dot(column(j), column(j)));
    let of_terms = terms.iter().map(|(value, entries)| {
        let mut image = vec![0.0; len];
        entries.iter().for_each(|&(j, x)| add_scaled(&mut image[j..], x, column(j)));
        -*value * dot(&image, &image)
    });
    Some(of_diagonal.chain(of_terms).sum())
}
