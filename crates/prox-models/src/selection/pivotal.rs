//! The square-root loss's alpha: Belloni, Chernozhukov and Wang 2011, *Square-root lasso: pivotal recovery
//! of sparse signals via conic programming*, by their exact rule. Here it serves any groups and penalty.
//!
//! At the true coefficients the loss's gradient depends on the noise's direction but not on its size. So
//! the alpha that holds noise at zero can be simulated.

use prox_core::{Family, Rows};
use prox_losses::Sqrt;
use prox_solvers::smallest_strength_for_zero;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use rand_distr::StandardNormal;

use crate::data::predictors::WIDTH;
use crate::error::{Result, require};
use crate::fit::problem::Problem;
use crate::fit::sample::Plan;
use crate::fit::trainer::Trainer;
use crate::fit::training::Training;
use crate::sources::Data;

/// The paper's choices: the share of draws that is held at zero, and a margin on top.
const CONFIDENCE: f64 = 0.95;
const MARGIN: f64 = 1.1;
/// They fix that quantile to about 3%, well within the margin.
const DRAWS: usize = 256;

pub fn pivotal_alpha(problem: &Problem<'_>, data: &Data<'_>) -> Result<f64> {
    require(problem.facts().is_residual_norm(), "only the family sqrt has a pivotal alpha")?;
    require(
        !problem.settings.steps.is_adaptive,
        "adaptive weights follow the noise, so no alpha is pivotal: give one",
    )?;
    let sample = data.open(problem, Plan::One)?;
    let mut alphas = Trainer::new(problem, &*sample).fold(None)?.run(alphas_of_noise)?;
    alphas.sort_by(f64::total_cmp);
    Ok(MARGIN * alphas[(CONFIDENCE * alphas.len() as f64) as usize])
}

fn alphas_of_noise(training: &Training<'_>) -> Result<Vec<f64>> {
    let (weights, penalty) = (&training.weights, training.penalty());
    let columns = Vec::from_iter(0..penalty.groups().n_features());
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(training.problem.settings.validation.seed);
    let (zeros, mut alphas) = (vec![0.0; weights.len()], Vec::new());
    let (mut slopes, mut gradients) = (zeros.repeat(WIDTH), vec![0.0; WIDTH * columns.len()]);
    while alphas.len() < DRAWS {
        training.problem.progress.check_in()?;
        for slopes in slopes.chunks_mut(weights.len()) {
            let draw = |&w: &f64| {
                if w > 0.0 { rng.sample::<f64, _>(StandardNormal) / w.sqrt() } else { 0.0 }
            };
            let noise = Vec::from_iter(weights.iter().map(draw));
            Sqrt.evaluate(Rows { y: &noise, weights }, &zeros, slopes, &mut zeros.clone());
        }
        training.loss.view().transpose_product(&columns, &slopes, &mut gradients);
        for gradient in gradients.chunks(columns.len()) {
            alphas.push(smallest_strength_for_zero(penalty, gradient)?);
        }
    }
    Ok(alphas)
}
