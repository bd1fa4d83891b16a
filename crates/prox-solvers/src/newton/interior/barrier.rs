//! The predictor and corrector of Mehrotra 1992, *On the implementation of a primal-dual interior point method*.
//! `Dβ` is split into its positive and negative parts, each of which is complementary to one side of `|u| ≤ λ`.

use prox_core::LinearOperator;
use prox_core::vector::{add_scaled, dot, norm_l1};

use super::iterate::Iterate;
use super::system::Model;
use crate::results::{Reason, Result};

/// It takes 10 to 40, unless rounding errors hold it up.
const MAX_STEPS: usize = 100;
/// After so many systems that could not be solved, `D` is too ill-conditioned for `f64`.
const MAX_UNSOLVED: usize = 4;
/// The fraction of the distance to the boundary that a step takes.
const BOUNDARY_FRACTION: f64 = 0.995;
/// The residuals to which the predictor and the corrector are solved.
const ACCURACIES: [f64; 2] = [1e-2, 1e-5];
/// An objective below this fraction of the first is too uncertain to measure a gap against.
const MIN_OBJECTIVE_RATIO: f64 = 1e-12;

/// How `u` enters each slack.
const SIGNS: [f64; 2] = [-1.0, 1.0];

/// The result has the signs that `Dβ` seems to have in the limit.
pub fn minimise(model: &mut Model<'_, '_>, tol: f64) -> Result<Iterate, Reason> {
    let (matrix, lambda) = (model.system.matrix, model.lambda);
    let (len, image) = (matrix.n_outputs(), matrix.image(model.origin));
    let (mut beta, mut dual) = (model.origin.to_vec(), vec![0.0; len]);
    let first = (model.at.height + lambda * norm_l1(&image)).max(f64::MIN_POSITIVE.sqrt());
    let part = |sign: f64| {
        image.iter().map(|z| (-sign * z).max(0.0) + first / (lambda * len as f64)).collect()
    };
    // The parts of `Dβ`, and the slacks `λ − u` and `λ + u`.
    let (mut parts, mut slacks): ([Vec<f64>; 2], _) =
        (SIGNS.map(part), SIGNS.map(|_| vec![lambda; len]));
    let (mut infeasible, mut signs, mut n_unsolved) = (1.0, vec![0.0; len], 0);
    for _ in 0..MAX_STEPS {
        let ((value, mut top), image) = (model.evaluate(&beta), matrix.image(&beta));
        let objective = (value + lambda * norm_l1(&image)).max(MIN_OBJECTIVE_RATIO * first);

        let gap = dot(&parts[0], &slacks[0]) + dot(&parts[1], &slacks[1]);
        if gap + infeasible * first <= tol * objective {
            break;
        } else if n_unsolved >= MAX_UNSOLVED {
            return Err(Reason::Stalled);
        }
        (model.may_step)()?;
        let scaling = |i: usize| parts[0][i] / slacks[0][i] + parts[1][i] / slacks[1][i];
        model.system.factorise((0..len).map(scaling).collect())?;
        model.system.measure(&beta, &dual, model.at.magnitude);
        add_scaled(&mut top, 1.0, &matrix.adjoint_image(&dual));
        top.iter_mut().for_each(|entry| *entry = -*entry);

        // `goals` are what each product of a part and its slack is to become.
        let mut step = |goals: &[Vec<f64>; 2], accuracy: f64| {
            let bottom = (0..len)
                .map(|i| goals[0][i] / slacks[0][i] - goals[1][i] / slacks[1][i] - image[i]);
            let (of_beta, of_dual, is_solved) =
                model.system.solve(&top, &Vec::from_iter(bottom), accuracy);
            n_unsolved += usize::from(!is_solved);
            let of_part = |k: usize, i: usize| {
                (goals[k][i] - SIGNS[k] * parts[k][i] * of_dual[i]) / slacks[k][i] - parts[k][i]
            };
            let of_parts = [0, 1].map(|k| Vec::from_iter((0..len).map(|i| of_part(k, i))));
            let [first, second] = [0, 1].map(|k| {
                longest_step(&parts[k], 1.0, &of_parts[k])
                    .min(longest_step(&slacks[k], SIGNS[k], &of_dual))
            });
            (of_beta, of_dual, of_parts, first.min(second))
        };
        let (_, of_dual, of_parts, length) = step(&SIGNS.map(|_| vec![0.0; len]), ACCURACIES[0]);
        let length = length.min(1.0);
        let after = |k: usize, i: usize| {
            (parts[k][i] + length * of_parts[k][i])
                * (slacks[k][i] + length * SIGNS[k] * of_dual[i])
        };
        let predicted: f64 = (0..len).map(|i| after(0, i) + after(1, i)).sum();
        let centre = (predicted / gap).powi(3).min(1.0) * gap / (2 * len) as f64;
        let goals = [0, 1].map(|k| {
            (0..len).map(|i| centre - length * SIGNS[k] * of_parts[k][i] * of_dual[i]).collect()
        });
        let (of_beta, of_dual, of_parts, length) = step(&goals, ACCURACIES[1]);
        let length = (BOUNDARY_FRACTION * length).min(1.0);
        if !(length > 0.0 && dot(&of_beta, &of_beta).is_finite()) {
            break;
        }
        // Tapia's indicator: a part that stays while its slack shrinks is not zero at the minimiser.
        let stays = |k: usize, i: usize| {
            of_parts[k][i] / parts[k][i] > SIGNS[k] * of_dual[i] / slacks[k][i]
        };
        let side = |i: usize| usize::from(dual[i] < 0.0);
        signs = (0..len).map(|i| if stays(side(i), i) { -SIGNS[side(i)] } else { 0.0 }).collect();
        add_scaled(&mut beta, length, &of_beta);
        add_scaled(&mut dual, length, &of_dual);
        for k in 0..2 {
            add_scaled(&mut parts[k], length, &of_parts[k]);
            add_scaled(&mut slacks[k], length * SIGNS[k], &of_dual);
        }
        infeasible *= 1.0 - length;
    }
    Ok(Iterate { beta, dual, signs, is_exact: false })
}

/// The step at which the first of the `values` reaches zero, if they move by `sign` times the `changes`.
fn longest_step(values: &[f64], sign: f64, changes: &[f64]) -> f64 {
    let rates = values.iter().zip(changes).map(|(value, change)| -sign * change / value);
    rates.fold(0.0, |most: f64, rate| if rate > most { rate } else { most }).recip()
}
