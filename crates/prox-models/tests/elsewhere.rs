//! Rows that are streamed into moments or kept in shards, against the same rows at hand.

mod common;

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use common::{Case, KINDS, Kind, SCALINGS, assert_close, parameters};
use prox_core::{Family, Groups};
use prox_losses::{Gamma, Gaussian, Logistic, Poisson};
use prox_models::{Answer, Cluster, Folds, Model, ModelError, Moments, Query, Regression, Shard};

const ROWS: usize = 120;

fn moments(case: &Case, rows: std::ops::Range<usize>) -> Moments {
    let x = case.x.subrows(rows.start, rows.len());
    Moments::of(x, &case.y[rows.clone()], Some(&case.weights[rows])).unwrap()
}

#[test]
fn moments_merge_in_any_order_and_keep_their_digits() {
    let mut case = Case::draw(Kind::Gaussian, ROWS, 9, 1.0, 0);
    case.weights = (0..ROWS).map(|i| (i % 3) as f64).collect();
    (0..ROWS).for_each(|i| case.x[(i, 1)] += 1e8);
    let (mut forward, mut backward) = (Moments::default(), Moments::default());
    (0..ROWS).for_each(|i| forward.merge(&moments(&case, i..i + 1)).unwrap());
    (0..3).rev().for_each(|f| backward.merge(&moments(&case, 40 * f..40 * f + 40)).unwrap());
    assert_eq!((forward.n_rows(), backward.n_rows()), (80, 80));

    let lists = [vec![0, 1, 2], vec![2, 3, 4, 5, 6, 7, 8]];
    let fit = |it: Regression<'_>| {
        it.overlapping_groups(&lists).unwrap().tol(1e-9).fit(0.05).unwrap().coefficients().to_vec()
    };
    let expected = fit(Regression::new(&case.x, &case.y).unwrap().weights(&case.weights));
    for all in [forward, backward] {
        assert_close(&fit(Regression::from_moments([all]).unwrap()), &expected, 1e-6);
    }
}

#[test]
fn parts_of_the_moments_are_folds() {
    let case = Case::draw(Kind::Gaussian, ROWS, 9, 1.0, 1);
    let parts = Regression::from_moments((0..3).map(|f| moments(&case, 40 * f..40 * f + 40)));
    let rows = Regression::new(&case.x, &case.y).unwrap();
    let rows = rows.folds(Folds::Labels((0..ROWS).map(|i| i / 40).collect()));
    let [found, expected] = [parts.unwrap(), rows]
        .map(|it| it.standardize(SCALINGS[1]).n_alphas(8).tol(1e-9).cross_validate().unwrap());
    assert_close(&found.scores, &expected.scores, 1e-6);
    assert_close(&parameters(&found.best.model), &parameters(&expected.best.model), 1e-6);
}

#[test]
fn what_moments_cannot_serve_is_refused() {
    let mut case = Case::draw(Kind::Gaussian, ROWS, 9, 1.0, 2);
    (0..ROWS).for_each(|i| case.x[(i, 1)] = case.x[(i, 0)]);
    let all = Regression::from_moments([moments(&case, 0..ROWS)]).unwrap();
    assert!(all.fit(0.1).is_ok() && matches!(all.fit(0.0), Err(ModelError::NeedsRows)));
    let narrow = Moments::of(case.x.subcols(0, 2), &case.y, None).unwrap();
    for (refusal, message) in [
        (all.clone().family(Poisson).fit(0.1).unwrap_err(), "use from_cluster"),
        (all.clone().weights(&case.weights).fit(0.1).unwrap_err(), "must come with the rows"),
        (all.cross_validate().unwrap_err(), "one per fold"),
        (all.selection_frequencies(0.1, 2).unwrap_err(), "on one machine"),
        (Regression::from_moments([]).unwrap_err(), "no row"),
        (moments(&case, 0..2).merge(&narrow).unwrap_err(), "has 2 columns, but must have 9"),
    ] {
        assert!(refusal.to_string().contains(message), "{refusal}");
    }
}

/// Three shards, whose folds interleave. It fails once `passes_left` is used up.
struct Shards<'a> {
    case: &'a Case,
    family: &'a dyn Family,
    passes_left: AtomicUsize,
}

impl Cluster for Shards<'_> {
    fn n_cols(&self) -> usize {
        self.case.x.ncols()
    }

    fn ask(&self, query: &Query) -> Result<Answer, Box<dyn std::error::Error + Send + Sync>> {
        let counted = self.passes_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
        counted.map_err(|_| "the network is down")?;
        let mut all = Answer::default();
        for (index, rows) in [0..1, 1..50, 50..ROWS].into_iter().enumerate() {
            let (x, labels) =
                (self.case.x.subrows(rows.start, rows.len()), Vec::from_iter(rows.clone()));
            let shard = Shard::new(index, x, &self.case.y[rows])?.folds(&labels);
            all.merge(shard.answer(query, self.family)?)?;
        }
        Ok(all)
    }
}

fn on_shards(case: &Case, passes: usize) -> Regression<'_> {
    let on = |family| Regression::from_cluster(Shards { case, family, passes_left: passes.into() });
    let regression = match case.kind {
        Kind::Gaussian => on(&Gaussian),
        Kind::Logistic => on(&Logistic).family(Logistic),
        Kind::Poisson => on(&Poisson).family(Poisson),
    };
    let groups = Groups::from_indices(case.x.ncols(), &case.groups).unwrap();
    regression.groups(groups).standardize(case.standardize).folds(Folds::Random(3))
}

#[test]
fn shards_give_the_curve_and_the_optimum_of_their_rows() {
    for (kind, standardize) in KINDS.into_iter().flat_map(|kind| SCALINGS.map(|it| (kind, it))) {
        let case = Case { standardize, ..Case::draw(kind, ROWS, 9, 1.0, 3) };
        let rows = case.regression().folds(Folds::Labels((0..ROWS).map(|i| i % 3).collect()));
        let [found, expected] = [on_shards(&case, 100), rows]
            .map(|it| it.alphas(&[0.1, 0.03, 0.01]).tol(1e-10).cross_validate().unwrap());
        assert_close(&found.scores, &expected.scores, 1e-5);
        assert!(found.path.iter().all(|model| case.kkt(model) < 1e-5));
    }
}

#[test]
fn gamma_is_the_same_on_shards_in_any_unit_and_after_saving() {
    let drawn = Case::draw(Kind::Gaussian, ROWS, 9, 1.0, 5);
    let curve =
        |it: Regression<'_>| it.family(Gamma).n_alphas(5).tol(1e-10).cross_validate().unwrap();
    let in_unit =
        |unit: f64| Case { y: drawn.y.iter().map(|y| unit * y.exp()).collect(), ..drawn.clone() };
    let labels = Folds::Labels((0..ROWS).map(|i| i % 3).collect());
    let plain = in_unit(1.0);
    let expected = curve(Regression::new(&plain.x, &plain.y).unwrap().folds(labels));
    for case in [1e-8, 1e12].map(in_unit) {
        let shards = Shards { case: &case, family: &Gamma, passes_left: 200.into() };
        let found = curve(Regression::from_cluster(shards).folds(Folds::Random(3)));
        assert_close(&found.scores, &expected.scores, 1e-5);
        let (model, mut file) = (found.best.model, Vec::new());
        model.save(&mut file).unwrap();
        let [before, after] =
            [model, Model::load(&file[..]).unwrap()].map(|it| it.predict(&case.x, None).unwrap());
        assert_eq!(before, after);
    }
}

#[test]
fn a_pass_that_fails_ends_every_fold() {
    let case = Case::draw(Kind::Logistic, ROWS, 9, 1.0, 4);
    let run = |passes| on_shards(&case, passes).alphas(&[0.1, 0.03, 0.01]).cross_validate();
    let failures = Vec::from_iter((0..100).map_while(|passes| run(passes).err()));
    assert!((10..100).contains(&failures.len()));
    for failure in failures {
        assert!(failure.to_string().ends_with("the network is down"), "{failure}");
    }
}

#[test]
fn a_path_of_100_alphas_takes_at_most_40_passes_and_its_folds_as_many_again() {
    for kind in [Kind::Logistic, Kind::Poisson] {
        let case = Case::draw(kind, ROWS, 9, 1.0, 6);
        let (found, expected) = (on_shards(&case, 40).path().unwrap(), case.regression());
        assert_eq!(found.len(), 100);
        for (found, expected) in found.iter().zip(&expected.tol(1e-10).path().unwrap()) {
            let (report, least) = (found.report(), expected.report().objective);
            let gap = report.gap.unwrap();
            assert!(gap <= 1e-4 * report.objective && report.objective - gap <= least + 1e-14);
        }
        on_shards(&case, 80).cross_validate().unwrap();
    }
}

#[test]
fn a_path_in_passes_keeps_to_its_limits() {
    let case = Case::draw(Kind::Logistic, ROWS, 9, 1.0, 6);
    let short = on_shards(&case, 1000).max_iter(4).keep_unconverged(drop).path().unwrap();
    assert!(short.len() == 100 && short.iter().all(|model| model.report().iterations <= 4));
    let [found, expected] = [on_shards(&case, 20), case.regression()]
        .map(|it| it.max_active_groups(2).path().unwrap().len());
    assert_eq!(found, expected);
    let stopped = on_shards(&case, 4).observer(|_| ControlFlow::Break(())).path().unwrap_err();
    assert!(stopped.to_string().ends_with("the observer stopped the run"), "{stopped}");
}
