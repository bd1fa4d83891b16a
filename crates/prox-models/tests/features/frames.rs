//! A frame's terms, against matrices that are built by hand.

use faer::Mat;
use prox_losses::{Logistic, Poisson};
use prox_models::{Folds, Frame, Model, Regression, Standardize, Terms};
use rand::{RngExt, SeedableRng};

use crate::common::{Case, KINDS, Kind, Rng, assert_close};
use crate::from_frame;

const N_ROWS: usize = 150;
const SITES: [&str; 3] = ["arm", "hand", "leg"];

/// Two numbers and a factor. Too few values are missing for an indicator.
struct Patients {
    ages: Vec<f64>,
    sites: Vec<Option<&'static str>>,
    doses: Vec<f64>,
    /// The response, the row weights and the family.
    outcome: Case,
}

impl Patients {
    fn draw(kind: Kind) -> Self {
        let mut outcome = Case::draw(kind, N_ROWS, 3, 1.0, 0);
        outcome.weights = (0..N_ROWS).map(|i| 0.5 + (i % 3) as f64).collect();
        let x = &outcome.x;
        let site = |value: f64| SITES[[-0.8, 0.3].partition_point(|&cut| cut < value)];
        let mut ages: Vec<f64> = (0..N_ROWS).map(|i| 50.0 + 10.0 * x[(i, 0)]).collect();
        let mut sites: Vec<_> = (0..N_ROWS).map(|i| Some(site(x[(i, 1)]))).collect();
        let doses = (0..N_ROWS).map(|i| 0.1 * x[(i, 2)]).collect();
        for i in [3, 40, 77, 110] {
            (ages[i], sites[i + 1]) = (f64::NAN, None);
        }
        Self { ages, sites, doses, outcome }
    }

    fn regression(&self, terms: Terms) -> Regression<'static> {
        let frame = Frame::default().numbers("age", self.ages.clone()).unwrap();
        let frame = frame.factor("site", self.sites.clone()).unwrap();
        let frame = frame.numbers("dose", self.doses.clone()).unwrap();
        let regression = from_frame(frame, &self.outcome.y)
            .weights(&self.outcome.weights)
            .terms(Terms { indicates_missing: true, ..terms })
            .tol(1e-12);
        match self.outcome.kind {
            Kind::Gaussian => regression,
            Kind::Logistic => regression.family(Logistic),
            Kind::Poisson => regression.family(Poisson),
        }
    }

    /// The age, three indicators and the dose. A missing entry gets its column's mean in `training`.
    fn by_hand(&self, training: &[usize]) -> Case {
        let entry = |i: usize, j: usize| match (j, self.sites[i]) {
            (0, _) => self.ages[i],
            (4, _) => self.doses[i],
            (_, None) => f64::NAN,
            (_, Some(site)) if site == SITES[j - 1] => 1.0,
            _ => 0.0,
        };
        let mean = |j: usize| {
            let seen = training.iter().filter(|&&i| !entry(i, j).is_nan());
            let weights = &self.outcome.weights;
            let total: f64 = seen.clone().map(|&i| weights[i] * entry(i, j)).sum();
            total / seen.map(|&i| weights[i]).sum::<f64>()
        };
        let filled = |i, j| if entry(i, j).is_nan() { mean(j) } else { entry(i, j) };
        Case {
            x: Mat::from_fn(N_ROWS, 5, filled),
            groups: vec![vec![0], vec![1, 2, 3], vec![4]],
            standardize: Standardize::Groups,
            ..self.outcome.clone()
        }
    }

    fn matrix(&self) -> Case {
        self.by_hand(&Vec::from_iter(0..N_ROWS))
    }
}

fn predict(model: &Model, frame: &Frame) -> Vec<f64> {
    model.predict_link(model.encode(frame).unwrap(), None).unwrap()
}

fn numbers(name: &str, values: &[f64]) -> Frame {
    Frame::default().numbers(name, values.into()).unwrap()
}

#[test]
fn a_path_on_a_frame_is_optimal_for_its_matrix() {
    for kind in KINDS {
        let patients = Patients::draw(kind);
        let path = patients.regression(Terms::default()).n_alphas(10).path().unwrap();
        let matrix = patients.matrix();
        assert!(path.iter().all(|model| matrix.kkt(model) < 1e-5), "{kind:?}");
        assert!(path[0].active_groups().is_empty());
        assert_eq!(path[9].active_groups(), [0, 1, 2]);
    }
}

#[test]
fn an_unpenalised_factor_has_no_gradient_and_sums_to_zero() {
    for kind in KINDS {
        let patients = Patients::draw(kind);
        let terms = Terms { unpenalised: vec!["site".into()], ..Terms::default() };
        let matrix = Case { groups: vec![vec![0], vec![4]], ..patients.matrix() };
        for model in patients.regression(terms).n_alphas(5).path().unwrap().iter() {
            assert!(matrix.kkt(model) < 1e-5, "{kind:?}");
            assert!(model.coefficients().to_vec()[1..4].iter().sum::<f64>().abs() < 1e-9);
        }
    }
}

#[test]
fn each_fold_learns_its_own_means_and_scales() {
    let alphas = [0.1, 0.03, 0.003];
    for kind in KINDS {
        let patients = Patients::draw(kind);
        let folds = Folds::Labels((0..N_ROWS).map(|i| i / 50).collect());
        let regression = patients.regression(Terms::default()).alphas(&alphas).folds(folds);
        let cv = regression.cross_validate().unwrap();
        for fold in 0..3 {
            let (test, training): (Vec<_>, Vec<_>) = (0..N_ROWS).partition(|i| i / 50 == fold);
            let matrix = patients.by_hand(&training);
            let (test, training) = (matrix.rows(&test), matrix.rows(&training));
            let scores = alphas.map(|alpha| {
                let model = training.regression().tol(1e-12).fit(alpha).unwrap();
                test.mean_deviance(&test.links(&model))
            });
            assert_close(&cv.fold_scores[fold], &scores, 1e-5);
        }
    }
}

#[test]
fn new_rows_match_by_name_and_unknown_values_get_the_average() {
    let patients = Patients::draw(Kind::Gaussian);
    let (model, matrix) =
        (patients.regression(Terms::default()).fit(0.001).unwrap(), patients.matrix());
    let beta = model.coefficients().to_vec();
    let average = |j: usize| beta[j] * matrix.mean_of(|i| matrix.x[(i, j)]);
    let average_site: f64 = (1..4).map(average).sum();

    let new =
        numbers("dose", &[0.2; 4]).factor("site", [Some("leg"), Some("ear"), None, Some("hand")]);
    let new = new.unwrap().numbers("age", vec![30.0, 30.0, 30.0, f64::NAN]).unwrap();
    let ages_and_sites = [
        30.0 * beta[0] + beta[3],
        30.0 * beta[0] + average_site,
        30.0 * beta[0] + average_site,
        average(0) + beta[2],
    ];
    let expected = ages_and_sites.map(|part| model.intercept() + part + 0.2 * beta[4]);
    assert_close(&predict(&model, &new), &expected, 1e-10);
    assert_eq!(model.unseen_levels(&new).unwrap(), [("site", 1)]);
}

#[test]
fn a_balanced_factor_shrinks_its_means_by_one_ratio() {
    let (means, alpha) = ([1.0, 2.0, 6.0], 0.5);
    let y: Vec<f64> = (0..30).map(|i| means[i % 3] + [-1.0, 1.0][i % 2]).collect();
    let sites = |n_rows| Frame::default().factor("site", (0..n_rows).map(|i| Some(SITES[i % 3])));
    let model = from_frame(sites(30).unwrap(), &y).tol(1e-12).fit(alpha).unwrap();
    // The objective is ‖effects − β‖² / 6 + alpha √3 √(2/9) ‖β‖, where 2/9 is an indicator's variance.
    let effects = [-2.0, -1.0, 3.0];
    let ratio = 1.0 - alpha * 6f64.sqrt() / 14f64.sqrt();
    let expected = effects.map(|effect| 3.0 + ratio * effect);
    assert_close(&predict(&model, &sites(3).unwrap()), &expected, 1e-6);
}

#[test]
fn a_missing_number_is_refused_by_name_or_gets_an_indicator() {
    let ages: Vec<f64> = (0..40).map(|i| if i < 10 { f64::NAN } else { f64::from(i) }).collect();
    let y: Vec<f64> = ages.iter().map(|age| if age.is_nan() { -7.0 } else { 2.0 * age }).collect();
    let regression = from_frame(numbers("weeks", &ages), &y).tol(1e-12);
    let refusal = regression.fit(0.1).unwrap_err().to_string();
    assert!(refusal.contains("weeks") && refusal.contains("missing"), "{refusal}");

    let terms = Terms { indicates_missing: true, ..Terms::default() };
    let model = regression.terms(terms).fit(1e-7).unwrap();
    assert_close(&predict(&model, &numbers("weeks", &[f64::NAN, 15.5])), &[-7.0, 31.0], 1e-4);
}

#[test]
fn an_interaction_brings_its_main_effects_and_fits_a_slope_for_each_level() {
    let frame = |doses: &[f64]| {
        let sites = (0..doses.len()).map(|i| Some(SITES[i % 3]));
        numbers("dose", doses).factor("site", sites).unwrap()
    };
    let truth = |doses: &[f64]| {
        Vec::from_iter((0..doses.len()).map(|i| [-2.0, 0.5, 1.5][i % 3] * (doses[i] - 5.0)))
    };
    let rng = &mut Rng::seed_from_u64(0);
    let doses: Vec<f64> = (0..90).map(|_| rng.random_range(0.0..10.0)).collect();
    let terms = Terms { interactions: vec![["dose".into(), "site".into()]], ..Terms::default() };
    let regression = from_frame(frame(&doses), &truth(&doses)).terms(terms).tol(1e-10);

    // The main effects are almost nothing, so only the hierarchy lets them in so early.
    let sparse = regression.fit(0.9 * regression.alpha_max().unwrap()).unwrap();
    assert_eq!(sparse.active_groups(), [0, 1, 2]);
    assert!(sparse.coefficients().to_vec().iter().all(|&beta| beta != 0.0));

    let (model, new) = (regression.fit(1e-6).unwrap(), [1.0, 1.0, 1.0, 8.0, 8.0, 8.0]);
    assert_close(&predict(&model, &frame(&new)), &truth(&new), 1e-4);
}

#[test]
fn a_curve_bends_only_where_the_data_do_and_levels_off_beyond_them() {
    let grid = |n: usize, step: usize| {
        Vec::from_iter((0..n).map(|i| 6.0 * (i * step % n) as f64 / (n - 1) as f64))
    };
    let frame = |bent: &[f64], straight: &[f64]| {
        numbers("bent", bent).numbers("straight", straight.into()).unwrap()
    };
    let truth = |bent: &[f64], straight: &[f64]| {
        Vec::from_iter(bent.iter().zip(straight).map(|(a, b)| a.sin() + 0.5 * b))
    };
    let (bent, straight) = (grid(200, 1), grid(200, 77));
    let regression = from_frame(frame(&bent, &straight), &truth(&bent, &straight));
    let model =
        regression.terms(Terms { is_additive: true, ..Terms::default() }).fit(1e-3).unwrap();
    assert_eq!([model.form(0), model.form(1)], [Some("curve"), Some("linear")]);

    let (bent, straight) = (grid(17, 1), grid(17, 5));
    assert_close(&predict(&model, &frame(&bent, &straight)), &truth(&bent, &straight), 0.05);

    // The curve goes on straight for a tenth of the range, and a line goes on for ever.
    let beyond = predict(&model, &frame(&[6.0, 6.3, 6.6, 50.0, 6.0], &[0.0, 0.0, 0.0, 0.0, 50.0]));
    let rise = beyond[1] - beyond[0];
    assert!((rise - 0.3 * 6f64.cos()).abs() < 0.05);
    assert_close(&beyond[2..4], &[beyond[0] + 2.0 * rise; 2], 1e-9);
    assert!((beyond[4] - beyond[0] - 25.0).abs() < 0.1);
}
