//! Rows that are streamed into moments or kept in shards, against the same rows at hand.

mod common;

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use common::{Case, KINDS, Kind, SCALINGS, assert_close, parameters};
use faer::Mat;
use prox_core::{Family, Groups};
use prox_losses::{Gamma, Gaussian, Huber, Logistic, Multinomial, Poisson, Sqrt};
use prox_models::{Answer, Cluster, Folds, Model, ModelError, Moments, Query, Regression, Shard};
use prox_models::{ClassWeights, CrossValidation, ErrorControl, Frame, Response, Score, Terms};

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
        (all.clone().family(Poisson).fit(0.1).unwrap_err(), "only sums of squares"),
        (all.clone().weights(&case.weights).fit(0.1).unwrap_err(), "must come with the rows"),
        (all.cross_validate().unwrap_err(), "one per fold"),
        (all.selection_frequencies(0.1, 2).unwrap_err(), "do not keep rows apart"),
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

/// Rows with weights, offsets and any number of responses, in shards that end at `ends`.
#[derive(Clone)]
struct Table<F> {
    x: Mat<f64>,
    y: Vec<f64>,
    weights: Vec<f64>,
    offsets: Vec<f64>,
    family: F,
    ends: Vec<usize>,
}

impl<F: Family + Clone + 'static> Table<F> {
    /// `respond` turns a row's noisy predictors into its responses.
    fn new(family: F, count: usize, respond: impl Fn(&[f64]) -> Vec<f64>) -> Self {
        let Case { x, .. } = Case::draw(Kind::Gaussian, ROWS, 6 + count, 1.0, 7);
        let links = |i| Vec::from_iter((0..count).map(|k| x[(i, k)] + x[(i, 6 + k)]));
        let rows = Vec::from_iter((0..ROWS).map(|i| respond(&links(i))));
        Self {
            x: x.subcols(0, 6).to_owned(),
            y: (0..count * ROWS).map(|t| rows[t % ROWS][t / ROWS]).collect(),
            weights: (0..ROWS).map(|i| ((i + 1) % 4) as f64).collect(),
            offsets: (0..count * ROWS).map(|t| 0.3 * (t as f64).sin()).collect(),
            family,
            ends: vec![1, 50, ROWS],
        }
    }

    /// On the shards, and on the same rows at hand with the same folds.
    fn regressions(&self) -> [Regression<'_>; 2] {
        let rows = Regression::multi_task(&self.x, &self.y, self.n_responses()).unwrap();
        let rows = rows.weights(&self.weights).offsets(&self.offsets);
        [
            Regression::from_cluster(self.clone()).folds(Folds::Random(3)),
            rows.folds(Folds::Labels((0..ROWS).map(|i| i % 3).collect())),
        ]
        .map(|regression| regression.family(self.family.clone()))
    }
}

impl<F: Family> Cluster for Table<F> {
    fn n_cols(&self) -> usize {
        self.x.ncols()
    }

    fn n_responses(&self) -> usize {
        self.y.len() / ROWS
    }

    fn has_offsets(&self) -> bool {
        true
    }

    fn ask(&self, query: &Query) -> Result<Answer, Box<dyn std::error::Error + Send + Sync>> {
        let (mut all, mut start) = (Answer::default(), 0);
        for (index, &end) in self.ends.iter().enumerate() {
            let own = |all: &[f64]| {
                Vec::from_iter(all.chunks(ROWS).flat_map(|all| &all[start..end]).copied())
            };
            let (y, offsets, labels) =
                (own(&self.y), own(&self.offsets), Vec::from_iter(start..end));
            let shard = Shard::new(index, self.x.subrows(start, end - start), &y)?;
            let shard = shard.weights(&self.weights[start..end]).offsets(&offsets).folds(&labels);
            all.merge(shard.answer(query, &self.family)?)?;
            start = end;
        }
        Ok(all)
    }
}

/// Cross-validates on the shards and at hand, under the same further `settings`.
#[track_caller]
fn assert_same_curve<F: Family + Clone + 'static>(
    table: &Table<F>,
    settings: impl Fn(Regression<'_>) -> Regression<'_>,
) -> CrossValidation {
    let [found, expected] = table.regressions().map(|regression| {
        let regression = regression.groups(Groups::from_sizes([1, 2, 3]).unwrap());
        settings(regression.n_alphas(4).alpha_min_ratio(0.05).tol(1e-9)).cross_validate().unwrap()
    });
    assert_close(&found.scores, &expected.scores, 1e-4);
    assert_close(&found.standard_errors, &expected.standard_errors, 1e-4);
    for (found, expected) in found.path.iter().zip(&expected.path) {
        let [a, b] = [found, expected].map(|model| {
            let means = model.predict(&table.x, Some(&table.offsets)).unwrap();
            let spreads = model.summary().groups.iter().map(|group| group.spread).sum();
            [means, vec![model.alpha(), model.deviance_explained(), spreads]].concat()
        });
        assert_close(&a, &b, 1e-3);
    }
    assert!(!found.path[3].active_groups().is_empty());
    found
}

fn one_hot(links: &[f64]) -> Vec<f64> {
    let largest = links.iter().copied().fold(f64::MIN, f64::max);
    links.iter().map(|&link| if link == largest { 1.0 } else { 0.0 }).collect()
}

#[test]
fn several_responses_are_those_at_hand() {
    let raised = |links: &[f64]| vec![links[0] + 100.0, links[1], -3.0 * links[2]];
    let squares = Table::new(Gaussian, 3, raised);
    for standardize in SCALINGS {
        assert_same_curve(&squares, |fit| fit.standardize(standardize));
    }
    assert_same_curve(&squares, |fit| fit.fit_intercept(false).score(Score::AbsoluteError));
    assert_same_curve(&Table::new(Huber::new(1.0).unwrap(), 3, raised), |fit| fit);
    let counts = |links: &[f64]| links.iter().map(|link| (link / 2.0).exp().floor()).collect();
    assert_same_curve(&Table::new(Poisson, 2, counts), |fit| fit);
}

#[test]
fn several_responses_beyond_the_digits_of_the_moments_take_passes() {
    let mut table = Table::new(Gaussian, 2, <[f64]>::to_vec);
    (0..ROWS).for_each(|i| table.x[(i, 1)] = table.x[(i, 0)]);
    let [found, expected] = table.regressions().map(|fit| fit.fit(0.0).unwrap().report().objective);
    assert_close(&[found], &[expected], 1e-9);
}

#[test]
fn multinomial_is_that_at_hand() {
    let table = Table::new(Multinomial::new(3).unwrap(), 3, one_hot);
    assert_same_curve(&table, |fit| fit);
    assert_same_curve(&table, |fit| fit.fit_intercept(false).score(Score::Misclassification));
    assert_same_curve(&table, |fit| fit.class_weights(ClassWeights::Balanced));
    assert_same_curve(&table, |fit| fit.group_weights(&[0.0, 1.0, 1.0]));
    assert_same_curve(&table, |fit| fit.class_weights(ClassWeights::Given(vec![0.5, 0.0, 1.0])));
    let [found, expected] = table.regressions().map(|fit| {
        let fit = fit.n_alphas(4).tol(1e-9);
        fit.criteria(&fit.path().unwrap()).unwrap().aic
    });
    assert_close(&found, &expected, 1e-2);
}

#[test]
fn a_class_that_a_fold_has_not_seen_is_left_out_of_its_deviance() {
    let mut table = Table::new(Multinomial::new(4).unwrap(), 3, one_hot);
    table.y.resize(4 * ROWS, 0.0);
    table.offsets.resize(4 * ROWS, 0.0);
    // Both rows are in the first fold, and in the last shard.
    for (i, k) in [60, 66].into_iter().flat_map(|i| (0..4).map(move |k| (i, k))) {
        table.y[k * ROWS + i] = if k == 3 { 1.0 } else { 0.0 };
    }
    for score in [Score::Deviance, Score::Misclassification] {
        let curve = assert_same_curve(&table, |fit| fit.score(score));
        assert!(curve.fold_scores[0].iter().all(|&score| score < 3.0));
    }
}

#[test]
fn a_hessian_of_too_many_coefficients_is_refused() {
    let table = Table::new(Multinomial::new(3).unwrap(), 3, one_hot);
    let wide = |n_cols| Table { x: Mat::zeros(ROWS, n_cols), ..table.clone() };
    let refusal = wide(1366).regressions()[0].fit(0.1).unwrap_err().to_string();
    assert!(refusal.contains("is 4098, but must be at most 4096"), "{refusal}");
    let folds = wide(1000).regressions()[0].clone().folds(Folds::Random(8)).cross_validate();
    let refusal = folds.unwrap_err().to_string();
    assert!(refusal.contains("from 2 to 7 for 1000 columns"), "{refusal}");
}

#[test]
fn the_square_root_loss_is_that_at_hand() {
    for count in [1, 2] {
        let table = Table::new(Sqrt, count, <[f64]>::to_vec);
        for score in [Score::Deviance, Score::SquaredError, Score::AbsoluteError] {
            assert_same_curve(&table, |fit| fit.score(score));
        }
        assert_same_curve(&table, |fit| fit.fit_intercept(false));
    }
    // A wild value is scored in a pass.
    let mut table = Table::new(Sqrt, 1, <[f64]>::to_vec);
    table.x[(60, 0)] = 1e3;
    assert_eq!(assert_same_curve(&table, |fit| fit).n_left_out, 1);
}

#[test]
fn the_pivotal_alpha_has_the_distribution_that_it_has_at_hand() {
    let tall = Table::new(Sqrt, 1, <[f64]>::to_vec);
    let wide = Table { x: Case::draw(Kind::Gaussian, ROWS, 150, 1.0, 8).x, ..tall.clone() };
    for table in [tall, wide, Table::new(Sqrt, 2, <[f64]>::to_vec)] {
        // One draw is within about 3%, and so the mean of 16 within 1%.
        let [found, expected] = table.regressions().map(|fit| {
            (0..16).map(|seed| fit.clone().seed(seed).pivotal_alpha().unwrap()).sum::<f64>()
        });
        assert_close(&[found / expected], &[1.0], 0.03);
    }
}

#[test]
fn one_shard_has_the_halves_of_the_rows_at_hand() {
    fn check<F: Family + Clone + 'static>(table: Table<F>, n_samples: usize) {
        let control = ErrorControl { n_pairs: 6, max_false: 1.5, ..ErrorControl::default() };
        let [found, expected] = Table { ends: vec![ROWS], ..table }.regressions().map(|fit| {
            let fit = fit.seed(3).n_alphas(20).tol(1e-8);
            let alpha = 0.3 * fit.alpha_max().unwrap();
            (
                fit.stability_selection(&control).unwrap(),
                fit.selection_frequencies(alpha, n_samples).unwrap(),
            )
        });
        assert_eq!(found, expected);
        assert!(found.1.iter().any(|&frequency| 0.0 < frequency && frequency < 1.0));
    }
    // More than are held at once.
    check(Table::new(Gaussian, 1, <[f64]>::to_vec), 105);
    check(Table::new(Sqrt, 1, <[f64]>::to_vec), 9);
    check(Table::new(Huber::default(), 1, <[f64]>::to_vec), 9);
    check(Table::new(Multinomial::new(3).unwrap(), 3, one_hot), 9);
}

#[test]
fn halves_of_several_shards_are_random_and_complementary() {
    // Column 5 is constant without row 60, so exactly one half of each pair can choose it.
    let mut table = Table::new(Gaussian, 1, <[f64]>::to_vec);
    (0..ROWS).for_each(|i| table.x[(i, 5)] = if i == 60 { 1.0 } else { 0.0 });
    table.y[60] += 20.0;
    let [found, expected] =
        table.regressions().map(|fit| fit.selection_frequencies(0.15, 400).unwrap());
    assert_eq!(found[5], 0.5);
    assert_close(&found, &expected, 0.1);
}

/// One numeric variable, with a shard for each list of values.
struct Values(Vec<Vec<f64>>);

fn frame_of(values: &[f64]) -> (Frame, Vec<f64>) {
    let y = values.iter().map(|x| if x.is_nan() { 0.0 } else { x.atan().cos() }).collect();
    (Frame::default().numbers("x", values.to_vec()).unwrap(), y)
}

impl Cluster for Values {
    fn n_cols(&self) -> usize {
        1
    }

    fn holds_frames(&self) -> bool {
        true
    }

    fn ask(&self, query: &Query) -> Result<Answer, Box<dyn std::error::Error + Send + Sync>> {
        let mut all = Answer::default();
        for (index, (frame, y)) in self.0.iter().map(|values| frame_of(values)).enumerate() {
            all.merge(Shard::from_frame(index, &frame, &y).answer(query, &Gaussian)?)?;
        }
        Ok(all)
    }
}

/// A curve through the `values`: in shards of so many rows, or else at hand.
fn curve_through(values: &[f64], shard_len: Option<usize>) -> Model {
    let (frame, y) = frame_of(values);
    let regression = match shard_len {
        Some(len) => Regression::from_cluster(Values(values.chunks(len).map(Vec::from).collect())),
        None => {
            Regression::from_frame(frame.clone(), Response::Values { values: y, n_responses: 1 })
                .unwrap()
        }
    };
    let terms = Terms { is_additive: true, indicates_missing: true, ..Terms::default() };
    let model = regression.terms(terms).tol(1e-9).fit(1e-3).unwrap();
    assert_eq!(model.form(0), Some("curve"));
    model
}

fn knots_of(model: &Model) -> Vec<f64> {
    let mut file = Vec::new();
    model.save(&mut file).unwrap();
    let text = String::from_utf8(file).unwrap();
    let list = text.split_once("\"knots\":[").unwrap().1.split_once(']').unwrap().0;
    list.split(',').map(|knot| knot.parse().unwrap()).collect()
}

#[test]
fn a_curve_through_4096_distinct_values_is_that_at_hand() {
    let mut values = Vec::from_iter((0..5000).map(|i| ((i % 4095) as f64).sin().exp()));
    values.extend([f64::NAN, 1e4]);
    let models = [Some(700), None].map(|shard_len| curve_through(&values, shard_len));
    assert_eq!(knots_of(&models[0]), knots_of(&models[1]));
    let frame = frame_of(&values).0;
    let [found, expected] =
        models.map(|model| model.predict(model.encode(&frame).unwrap(), None).unwrap());
    assert_close(&found, &expected, 1e-6);
}

#[test]
fn knots_among_more_values_are_near_those_at_hand_whatever_the_shards() {
    let normal = Case::draw(Kind::Gaussian, 40_000, 1, 1.0, 9).x;
    let skewed = Vec::from_iter(normal.col(0).iter().map(|z| z.exp()));
    // Isolated values: more of them than the summary keeps of an end, and a single one.
    let with_codes = Vec::from_iter(
        skewed.iter().enumerate().map(|(i, &x)| if i % 20 == 0 { x + 1e4 } else { x }),
    );
    let with_outlier = [&skewed[..], &[-1e3]].concat();
    for (mut values, has_exact_ends) in [(skewed, true), (with_codes, false), (with_outlier, true)]
    {
        let [found, expected] =
            [Some(9000), None].map(|len| knots_of(&curve_through(&values, len)));
        values.sort_by(f64::total_cmp);
        assert_eq!(knots_of(&curve_through(&values, Some(1500))), found);
        assert!(!has_exact_ends || [found[0], found[7]] == [expected[0], expected[7]]);
        // Three standard errors of the median's rank in a sample of 4,096.
        let rank = |knot: f64| values.partition_point(|&value| value < knot) as f64 / 40_000.0;
        let [found, expected] =
            [found, expected].map(|knots| Vec::from_iter(knots.into_iter().map(rank)));
        assert_close(&found, &expected, 3.0 * 0.5 / 64.0);
    }
}
