//! The guard for held-out rows that whitening blows up.
//!
//! A spline's last basis function may be nearly zero on every training row. Whitening then
//! stretches it, and a held-out row in that tail would decide the whole curve. No training row's
//! leverage within a group is above 1, so a held-out row far above that has the group's contribution
//! scaled back. The fit itself never sees held-out rows.

use prox_design::{Design, DesignRef, Recombined};

use crate::prediction::centred;
use crate::training::Training;
use crate::{Model, Standardise};

const MAX_LEVERAGE: f64 = 4.0;

/// The groups that overreach, each with its held-out rows and the share to take off.
#[derive(Default)]
pub struct Guard(Vec<(usize, Vec<(usize, f64)>)>);

impl Guard {
    pub fn new(training: &Training<'_>, weights: &[f64], test: &[usize]) -> Self {
        let (regression, groups) = (training.problem.regression, &training.problem.about.groups);
        let (Standardise::Orthonormal, Some(whitening)) =
            (regression.standardise, &training.recombination)
        else {
            return Self::default();
        };
        let x: &dyn Design = &training.problem.x_shared;
        let centred = training
            .centres
            .as_ref()
            .map_or(DesignRef::Borrowed(x), |at| DesignRef::Owned(x.shifted(at)));
        let view = Recombined::new(centred, whitening.clone());
        let limit = MAX_LEVERAGE * weights.iter().filter(|&&weight| weight > 0.0).count() as f64;
        let (mut is_held_out, mut totals) =
            (vec![0.0; view.n_rows()], vec![0.0; groups.n_features()]);
        test.iter().for_each(|&i| is_held_out[i] = 1.0);
        view.squared_norms(Some(&is_held_out), groups.order(), &mut totals);

        let suspects =
            (0..groups.len()).filter(|&k| totals[groups.span(k)].iter().sum::<f64>() > limit);
        let overreach = |k: usize| {
            let (mut squares, mut column) = (vec![0.0; view.n_rows()], vec![0.0; view.n_rows()]);
            for &j in groups.group(k) {
                column.fill(0.0);
                view.add_product(&[j], &[1.0], &mut column);
                squares.iter_mut().zip(&column).for_each(|(square, z)| *square += z * z);
            }
            let rows = (0..squares.len()).filter(|&i| is_held_out[i] > 0.0 && squares[i] > limit);
            let rows: Vec<_> = rows.map(|i| (i, 1.0 - (limit / squares[i]).sqrt())).collect();
            (!rows.is_empty()).then_some((k, rows))
        };
        Self(suspects.filter_map(overreach).collect())
    }

    pub fn is_idle(&self) -> bool {
        self.0.is_empty()
    }

    /// Corrects the predictors `links` of one of the fold's models.
    pub fn apply(&self, model: &Model, x: &dyn Design, links: &mut [f64]) {
        for (k, rows) in self.0.iter().filter(|(k, _)| model.active_groups.binary_search(k).is_ok())
        {
            let part =
                model.part(&*centred(std::slice::from_ref(model), x), model.about.blocks.group(*k));
            for (links, part) in links.chunks_mut(x.n_rows()).zip(part.chunks(x.n_rows())) {
                rows.iter().for_each(|&(i, share)| links[i] -= share * part[i]);
            }
        }
    }
}
