//! Penalties and losses from outside the library, which know only what they must.

mod common;

use std::sync::atomic::{AtomicUsize, Ordering};

use common::{Problem, assert_close};
use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};
use prox_core::vector::{dot, norm};
use prox_core::{BlockPenalty, Groups, NormL1, Penalty, Separable, SmoothLoss};
use prox_losses::{BlockLoss, Curvature, Evaluation, LeastSquaresLoss, LossError};
use prox_solvers::{BlockCd, Certificate, Fista, Grid, Reason, Solution, SolveError, lambda_max};

/// A block penalty with only the required methods.
struct Bare(Groups, fn(&[f64]) -> f64, fn(&mut [f64], f64));

impl BlockPenalty for Bare {
    fn groups(&self) -> &Groups {
        &self.0
    }
    fn block_value(&self, _: usize, x: &[f64]) -> f64 {
        self.1(x)
    }
    fn block_prox(&self, _: usize, x: &mut [f64], step: f64) {
        self.2(x, step);
    }
}

fn shrink(x: &mut [f64], step: f64) {
    let factor = (1.0 - step / norm(x)).max(0.0);
    x.iter_mut().for_each(|x| *x *= factor);
}

fn groups(problem: &Problem) -> Groups {
    problem.penalty(1.0).groups().clone()
}

fn by_both(loss: &LeastSquaresLoss<'_>, penalty: &Bare) -> [Solution; 2] {
    let by_blocks = BlockCd::default().tol(1e-11).solve(loss, penalty).unwrap();
    let by_fista = Fista::default().tol(1e-11).solve(loss, &Separable(penalty)).unwrap();
    for solution in [&by_blocks, &by_fista] {
        assert_eq!(solution.report.certificate, Some(Certificate::KktResidual));
    }
    [by_blocks, by_fista]
}

/// The group norm, which counts the calls that are for one block.
struct Batched(Bare, AtomicUsize);

impl BlockPenalty for Batched {
    fn groups(&self) -> &Groups {
        self.0.groups()
    }
    fn block_value(&self, k: usize, x: &[f64]) -> f64 {
        self.1.fetch_add(1, Ordering::Relaxed);
        self.0.block_value(k, x)
    }
    fn block_prox(&self, k: usize, x: &mut [f64], step: f64) {
        self.1.fetch_add(1, Ordering::Relaxed);
        self.0.block_prox(k, x, step);
    }
    fn batches(&self) -> Option<&dyn prox_core::BatchPenalty> {
        Some(self)
    }
}

/// All its groups have one size.
impl prox_core::BatchPenalty for Batched {
    fn batch_values(&self, groups: &[usize], x: &[f64], out: &mut [f64]) {
        for (i, block) in x.chunks(self.groups().group(0).len()).enumerate() {
            out[i] = self.0.block_value(groups[i], block);
        }
    }
    fn batch_prox(&self, groups: &[usize], x: &mut [f64], steps: &[f64]) {
        for (i, block) in x.chunks_mut(self.groups().group(0).len()).enumerate() {
            self.0.block_prox(groups[i], block, steps[i]);
        }
    }
}

#[test]
fn batches_reach_the_built_in_path_with_few_single_calls() {
    let mut problem = Problem::correlated(50, 400, 4, 0.5, 0);
    problem.groups.pop();
    problem.weights.pop();
    let batched = Batched(Bare(groups(&problem), norm, shrink), AtomicUsize::new(0));
    let (loss, grid) = (problem.loss(), Grid::geometric(20, 0.05));
    let expected = BlockCd::default().tol(1e-13).path(&loss, &problem.penalty(1.0), grid.clone());
    let found = BlockCd::default().tol(1e-11).path(&loss, &batched, grid).unwrap();
    for (at, expected) in found.iter().zip(&expected.unwrap()) {
        assert_close(&at.coefficients.to_vec(), &expected.coefficients.to_vec(), 1e-6);
    }
    // A true sweep takes several calls for each group.
    let n_sweeps: usize = found.iter().map(|at| at.report.iterations).sum();
    assert!(batched.1.into_inner() < 10 * n_sweeps);
}

#[test]
fn a_bare_group_norm_gets_the_built_in_path() {
    let mut problem = Problem::correlated(50, 400, 4, 0.5, 0);
    problem.groups.pop();
    problem.weights.pop();
    let (loss, bare, grid) =
        (problem.loss(), Bare(groups(&problem), norm, shrink), Grid::geometric(20, 0.05));
    let expected =
        BlockCd::default().tol(1e-13).path(&loss, &problem.penalty(1.0), grid.clone()).unwrap();
    let by_blocks = BlockCd::default().tol(1e-11).path(&loss, &bare, grid.clone()).unwrap();
    let by_fista = Fista::default().tol(1e-11).path(&loss, &Separable(&bare), grid).unwrap();
    for (at, expected) in by_blocks.iter().zip(&expected).chain(by_fista.iter().zip(&expected)) {
        assert_close(&[at.lambda / expected.lambda], &[1.0], 1e-12);
        assert_close(&at.coefficients.to_vec(), &expected.coefficients.to_vec(), 1e-6);
        assert_eq!(at.active_groups, expected.active_groups);
    }
}

#[test]
fn a_ridge_has_its_closed_form_and_no_lambda_max() {
    let problem = Problem::correlated(20, 30, 3, 0.5, 1);
    let ridge = Bare(
        groups(&problem),
        |x| dot(x, x) / 2.0,
        |x, t| x.iter_mut().for_each(|x| *x /= 1.0 + t),
    );
    let system = problem.x.transpose() * &problem.x + Mat::<f64>::identity(30, 30);
    let right = problem.x.transpose() * Col::from_fn(20, |i| problem.y[i]);
    let exact: Vec<f64> = system.llt(Side::Lower).unwrap().solve(right).iter().copied().collect();
    for solution in by_both(&problem.loss(), &ridge) {
        assert_close(&solution.coefficients, &exact, 1e-7);
    }
    assert!(matches!(
        lambda_max(&problem.loss(), &ridge),
        Err(SolveError::NoLambdaMax { group: 0 })
    ));
}

#[test]
fn a_box_that_excludes_zero_is_respected() {
    let problem = Problem::correlated(40, 12, 3, 0.3, 2);
    let inside =
        |x: &[f64]| if x.iter().all(|x| (0.1..=0.5).contains(x)) { 0.0 } else { f64::INFINITY };
    let bounds =
        Bare(groups(&problem), inside, |x, _| x.iter_mut().for_each(|x| *x = x.clamp(0.1, 0.5)));
    for solution in by_both(&problem.loss(), &bounds) {
        let pulls = problem.correlations(&solution.coefficients);
        let pulled: Vec<f64> = solution
            .coefficients
            .iter()
            .zip(pulls)
            .map(|(b, pull)| (b + pull).clamp(0.1, 0.5))
            .collect();
        assert_close(&pulled, &solution.coefficients, 1e-7);
    }
}

#[test]
fn a_penalty_that_gives_nan_ends_promptly() {
    let problem = Problem::correlated(10, 6, 3, 0.3, 3);
    let broken = Bare(groups(&problem), norm, |x, _| x.fill(f64::NAN));
    let by_blocks = BlockCd::default().solve(&problem.loss(), &broken);
    for result in [by_blocks, Fista::default().solve(&problem.loss(), &Separable(&broken))] {
        let Err(SolveError::NotConverged { reason, best }) = result else { panic!("{result:?}") };
        assert_eq!(reason, Reason::NotFinite);
        assert!(best.report.iterations < 100 && best.coefficients == [0.0; 6]);
    }
}

/// The unit ball, which is not a sum over groups.
struct Ball;

impl Penalty for Ball {
    fn value(&self, x: &[f64]) -> f64 {
        if norm(x) <= 1.0 + 1e-12 { 0.0 } else { f64::INFINITY }
    }
    fn prox(&self, x: &mut [f64], _: f64) {
        let length = norm(x).max(1.0);
        x.iter_mut().for_each(|x| *x /= length);
    }
}

#[test]
fn fista_takes_a_penalty_on_the_whole_vector() {
    let problem = Problem::correlated(40, 12, 3, 0.3, 4);
    let beta = Fista::default().tol(1e-11).solve(&problem.loss(), &Ball).unwrap().coefficients;
    let pull = problem.correlations(&beta);
    assert_close(&beta, &pull.iter().map(|x| x / norm(&pull)).collect::<Vec<_>>(), 1e-8);
}

/// `Σ exp(βⱼ) − countⱼ βⱼ`, whose gradient has no Lipschitz constant.
struct Counts(Vec<f64>);

impl SmoothLoss for Counts {
    fn n_features(&self) -> usize {
        self.0.len()
    }
    fn value(&self, beta: &[f64]) -> f64 {
        beta.iter().zip(&self.0).map(|(b, count)| b.exp() - count * b).sum()
    }
    fn gradient(&self, beta: &[f64], out: &mut [f64]) {
        (0..beta.len()).for_each(|j| out[j] = beta[j].exp() - self.0[j]);
    }
}

#[test]
fn fista_takes_any_smooth_loss() {
    let (loss, penalty) = (Counts(vec![1000.5, 1.2, 0.0]), NormL1::new(0.5, 3).unwrap());
    for start in [[0.0; 3], [40.0, -40.0, 3.0]] {
        let solution =
            Fista::default().tol(1e-13).warm_start(&start).solve(&loss, &penalty).unwrap();
        assert_close(&solution.coefficients, &[1000f64.ln(), 0.0, 0.5f64.ln()], 1e-8);
        assert_eq!(solution.report.certificate, Some(Certificate::KktResidual));
    }
}

/// A loss whose rows go away after some gradients.
struct Flaky<'a>(LeastSquaresLoss<'a>, AtomicUsize);

impl BlockLoss for Flaky<'_> {
    fn reset(&self, count: usize, at: &mut Evaluation) {
        self.0.reset(count, at);
    }
    fn advance(
        &self,
        columns: &[usize],
        steps: &[f64],
        at: &mut Evaluation,
    ) -> Result<(), LossError> {
        self.0.advance(columns, steps, at)
    }
    fn gradients(
        &self,
        at: &Evaluation,
        columns: &[usize],
        out: &mut [f64],
    ) -> Result<(), LossError> {
        if self.1.fetch_sub(1, Ordering::Relaxed) == 0 {
            return Err(LossError::Unavailable("the worker has gone".into()));
        }
        self.0.gradients(at, columns, out)
    }
    fn conjugate_gap_at(&self, at: &Evaluation, point: usize, scale: f64) -> Option<f64> {
        self.0.conjugate_gap_at(at, point, scale)
    }
    fn curvature(&self) -> Curvature<'_> {
        self.0.curvature()
    }
}

#[test]
fn a_loss_that_fails_ends_the_run_with_its_error() {
    let problem = Problem::correlated(20, 30, 3, 0.5, 5);
    let loss = Flaky(problem.loss(), AtomicUsize::new(3));
    let result = BlockCd::default().path(&loss, &problem.penalty(1.0), Grid::geometric(50, 0.01));
    assert_eq!(
        result.unwrap_err().to_string(),
        "the loss could not be evaluated: the worker has gone"
    );
}

#[test]
fn the_kkt_test_is_not_fooled_by_a_large_mean() {
    let mut problem = Problem::correlated(50, 13, 3, 0.3, 6);
    (0..50).for_each(|i| problem.x[(i, 12)] = 1.0);
    problem.groups.pop();
    problem.weights.pop();
    let bare = Bare(groups(&problem), norm, shrink);
    let expected =
        BlockCd::default().tol(1e-13).solve(&problem.loss(), &problem.penalty(1.0)).unwrap();
    problem.y.iter_mut().for_each(|y| *y += 1e9);
    let by_blocks = BlockCd::default().solve(&problem.loss(), &bare);
    for solution in [by_blocks, Fista::default().solve(&problem.loss(), &Separable(&bare))] {
        assert_close(&solution.unwrap().coefficients[..12], &expected.coefficients[..12], 1e-3);
    }
}

#[test]
fn the_kkt_test_is_not_fooled_by_mixed_units_in_a_group() {
    let x = faer::mat![[1e9, 0.0], [0.0, 1.0]];
    let loss = LeastSquaresLoss::new(&x, &[1.0, 1.0]).unwrap();
    let positive = Bare(
        Groups::from_sizes([2]).unwrap(),
        |_| 0.0,
        |x, _| x.iter_mut().for_each(|x| *x = x.max(0.0)),
    );
    let by_blocks = BlockCd::default().max_iter(1000).solve(&loss, &positive);
    for result in [by_blocks, Fista::default().max_iter(1000).solve(&loss, &Separable(&positive))] {
        // The short column hardly moves, so its violation must keep a certificate from being given.
        let Err(SolveError::NotConverged { reason, best }) = &result else { panic!("{result:?}") };
        assert!(matches!(reason, Reason::IterationLimit | Reason::Stalled), "{reason}");
        assert!(best.report.objective > 0.4 && best.report.kkt_residual.unwrap() > 0.5);
    }
}

#[test]
fn an_absurd_start_gives_the_cold_answer() {
    let mut problem = Problem::correlated(30, 6, 2, 0.3, 7);
    (0..30).for_each(|i| problem.x[(i, 1)] = problem.x[(i, 0)]);
    let (loss, bare) = (problem.loss(), Bare(groups(&problem), norm, shrink));
    for start in [[1e17, -1e17, 0.0, 0.0, 0.0, 0.0], [0.0, 0.0, 1e70, 1e70, 0.0, 0.0]] {
        let by_blocks = BlockCd::default().warm_start(&start).solve(&loss, &bare);
        for solution in
            [by_blocks, Fista::default().warm_start(&start).solve(&loss, &Separable(&bare))]
        {
            assert!(problem.kkt(1.0, &solution.unwrap().coefficients) < 1e-8);
        }
    }
}
