//! The guard for held-out rows that whitening blows up.
//!
//! A spline's last basis function may be nearly zero on every training row. Whitening then
//! stretches it, and a held-out row in that tail would decide the whole curve. No training row's
//! leverage within a group is above 1, so a held-out row far above that has the group's contribution
//! scaled back. The fit itself never sees held-out rows.

use prox_design::Design;

use crate::frame::Frame;
use crate::predictors::Predictors;
use crate::training::Training;
use crate::{Moments, Standardize};

const MAX_LEVERAGE: f64 = 4.0;

/// A fold's orthonormal groups, and the limit on a row's squared norm within one.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Whitened {
    frame: Frame,
    groups: Vec<Vec<usize>>,
    limit: f64,
}

#[derive(Default)]
pub struct Guard(Vec<Overreach>);

/// A group's columns, and each held-out row with the share to take off.
struct Overreach {
    columns: Vec<usize>,
    rows: Vec<(usize, f64)>,
}

impl Whitened {
    pub fn of(training: &Training<'_>) -> Option<Self> {
        (training.problem.regression.standardize == Standardize::Orthonormal).then(|| Self {
            frame: training.frame.clone(),
            groups: training.problem.about.groups.iter().map(Vec::from).collect(),
            limit: MAX_LEVERAGE * training.n_counted as f64,
        })
    }

    /// Whether some row with these moments could overreach.
    pub fn suspects(&self, held_out: &Moments) -> bool {
        let Frame { centres, recombination: Some(t) } = &self.frame else { return false };
        let squares = |&j: &usize| {
            let (columns, factors) = t.apply(&[j], &[1.0]);
            held_out.unweighted_bound(&columns, &factors, centres.as_deref())
        };
        self.groups.iter().any(|columns| columns.iter().map(squares).sum::<f64>() > self.limit)
    }

    pub fn guard(&self, x: &dyn Design, test: &[usize]) -> Guard {
        let (view, limit, order) = (self.frame.view(x), self.limit, self.groups.concat());
        let (mut is_held_out, mut totals) = (vec![0.0; x.n_rows()], vec![0.0; order.len()]);
        test.iter().for_each(|&i| is_held_out[i] = 1.0);
        view.squared_norms(Some(&is_held_out), &order, &mut totals);

        let mut totals = totals.iter();
        let is_suspect =
            |columns: &&Vec<usize>| totals.by_ref().take(columns.len()).sum::<f64>() > limit;
        let overreach = |columns: &Vec<usize>| {
            let (mut squares, mut column) = (vec![0.0; x.n_rows()], vec![0.0; x.n_rows()]);
            for &j in columns {
                column.fill(0.0);
                view.add_product(&[j], &[1.0], &mut column);
                squares.iter_mut().zip(&column).for_each(|(square, z)| *square += z * z);
            }
            let rows = (0..squares.len()).filter(|&i| is_held_out[i] > 0.0 && squares[i] > limit);
            let rows: Vec<_> = rows.map(|i| (i, 1.0 - (limit / squares[i]).sqrt())).collect();
            (!rows.is_empty()).then(|| Overreach { columns: columns.clone(), rows })
        };
        Guard(self.groups.iter().filter(is_suspect).filter_map(overreach).collect())
    }
}

impl Guard {
    pub fn is_idle(&self) -> bool {
        self.0.is_empty()
    }

    /// The corrected links of some of the fold's models.
    pub fn links(
        &self,
        predictors: &Predictors,
        x: &dyn Design,
        offsets: Option<&[f64]>,
    ) -> Vec<f64> {
        let mut links = predictors.links(x, offsets);
        self.correct(predictors, x, &mut links);
        links
    }

    pub fn correct(&self, predictors: &Predictors, x: &dyn Design, links: &mut [f64]) {
        for Overreach { columns, rows } in &self.0 {
            let parts = predictors.parts(&*predictors.centred(x), columns);
            for (links, part) in links.chunks_mut(x.n_rows()).zip(parts.chunks(x.n_rows())) {
                rows.iter().for_each(|&(i, share)| links[i] -= share * part[i]);
            }
        }
    }
}
