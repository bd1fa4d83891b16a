//! The square-root loss's alpha: Belloni, Chernozhukov and Wang 2011, *Square-root lasso: pivotal recovery
//! of sparse signals via conic programming*, by their exact rule. Here it serves any groups and penalty.
//!
//! At the true coefficients the loss's gradient depends on the noise's direction but not on its size. So
//! the alpha that holds noise at zero can be simulated.

use prox_solvers::smallest_strength_for_zero;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use rand_distr::{ChiSquared, StandardNormal};

use crate::data::means::n_counted;
use crate::data::predictors::MODELS_PER_PASS;
use crate::error::{Result, require};
use crate::fit::problem::Problem;
use crate::fit::sample::Workload;
use crate::fit::trainer::Trainer;
use crate::fit::training::Training;
use crate::sources::Data;

/// The paper's choices: the fraction of draws that is held at zero, and a margin on top.
const CONFIDENCE: f64 = 0.95;
const MARGIN: f64 = 1.1;
/// They fix that quantile to about 3%, well within the margin.
const DRAWS: usize = 256;

pub fn pivotal_alpha(problem: &Problem<'_>, data: &Data<'_>) -> Result<f64> {
    require(problem.facts().is_residual_norm(), "only the family sqrt has a pivotal alpha")?;
    let sample = data.open(problem, Workload::One)?;
    let mut alphas = Trainer::new(problem, &*sample).fold(None)?.run(alphas_of_noise)?;
    alphas.sort_by(f64::total_cmp);
    Ok(MARGIN * alphas[(CONFIDENCE * alphas.len() as f64) as usize])
}

/// The gradient is `Xᵀ√W z / ‖z‖` for normal noise `z`. Condensed rows `R` have `RᵀR = XᵀWX`, so `Rᵀz` has the
/// distribution of that numerator, and the rows that they lack only add a chi-squared variable to `‖z‖²`.
fn alphas_of_noise(training: &Training<'_>) -> Result<Vec<f64>> {
    let (weights, penalty) = (&training.weights, training.penalty.as_block());
    let columns = Vec::from_iter(0..penalty.groups().n_features());
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(training.problem.settings.validation.seed);
    let n_responses = training.problem.metadata.n_responses;
    let n_values = n_responses * training.n_counted;
    let lacking = ChiSquared::new(n_values.saturating_sub(n_counted(weights)) as f64).ok();
    let (mut slopes, mut alphas) = (vec![0.0; MODELS_PER_PASS * weights.len()], Vec::new());
    let mut gradients = vec![0.0; MODELS_PER_PASS * columns.len()];
    while alphas.len() < DRAWS {
        training.problem.progress.check_in()?;
        for slopes in slopes.chunks_mut(weights.len()) {
            let mut squares = lacking.map_or(0.0, |lacking| rng.sample(lacking));
            let counted = slopes.iter_mut().zip(weights).filter(|row| *row.1 > 0.0);
            for (place, (slope, weight)) in counted.enumerate() {
                let noise: f64 = rng.sample(StandardNormal);
                *slope = -weight.sqrt() * noise;
                // A wide table condenses to more rows than it had.
                if place < n_values {
                    squares += noise * noise;
                }
            }
            let factor = (n_responses as f64 / squares).sqrt();
            slopes.iter_mut().for_each(|slope| *slope *= factor);
        }
        training.loss.view().transpose_product(&columns, &slopes, &mut gradients);
        for gradient in gradients.chunks(columns.len()) {
            alphas.push(smallest_strength_for_zero(penalty, gradient)?);
        }
    }
    Ok(alphas)
}
