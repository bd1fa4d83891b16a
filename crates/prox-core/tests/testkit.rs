//! The test kit passes a right penalty, and names the law that each planted fault breaks.

use prox_core::testkit::TestKit;
use prox_core::vector::{dot, norm};
use prox_core::*;

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    ZeroOverZero,
    IgnoresStep,
    HardThreshold,
    Conjugate,
    DualScale,
    Distance,
    Slope,
    Curvature,
    Unpenalised,
    LambdaMax,
    Batch,
}

/// ‖x‖ + ‖x‖²/2.
struct ElasticNet(Groups, Fault);

impl ElasticNet {
    fn off(&self, fault: Fault) -> f64 {
        if self.1 == fault { 1.05 } else { 1.0 }
    }
}

impl BlockPenalty for ElasticNet {
    fn groups(&self) -> &Groups {
        &self.0
    }
    fn block_value(&self, _: usize, x: &[f64]) -> f64 {
        norm(x) + dot(x, x) / 2.0
    }
    fn block_prox(&self, _: usize, x: &mut [f64], step: f64) {
        let step = if self.1 == Fault::IgnoresStep { 1.0 } else { step };
        let factor = match self.1 {
            Fault::ZeroOverZero => (norm(x) - step).max(0.0) / norm(x) / (1.0 + step),
            Fault::HardThreshold => f64::from(norm(x) > step),
            _ => (1.0 - step / norm(x)).max(0.0) / (1.0 + step),
        };
        x.iter_mut().for_each(|x| *x *= factor);
    }
    fn block_conjugate(&self, _: usize, v: &[f64]) -> Option<f64> {
        Some((norm(v) - 1.0).max(0.0).powi(2) / 2.0 * self.off(Fault::Conjugate))
    }
    fn block_dual_scale(&self, _: usize, v: &[f64]) -> Option<f64> {
        Some(if self.1 == Fault::DualScale { 1.0 / norm(v) } else { f64::INFINITY })
    }
    fn block_subdifferential_distance(&self, _: usize, gradient: &[f64], x: &[f64]) -> Option<f64> {
        if norm(x) == 0.0 {
            return Some((norm(gradient) - 1.0).max(0.0));
        }
        if self.1 == Fault::Distance {
            return Some((norm(gradient) - 1.0 - norm(x)).abs());
        }
        let pull = 1.0 + 1.0 / norm(x);
        Some(norm(&gradient.iter().zip(x).map(|(g, x)| g + pull * x).collect::<Vec<_>>()))
    }
    fn radial_slope(&self, _: usize, norm: f64) -> Option<RadialSlope> {
        let first = (1.0 + norm) * self.off(Fault::Slope);
        Some(RadialSlope { first, second: self.off(Fault::Curvature) })
    }
    fn is_unpenalised(&self, _: usize) -> bool {
        self.1 == Fault::Unpenalised
    }
    fn block_lambda_max(&self, _: usize, gradient: &[f64]) -> Option<f64> {
        Some(norm(gradient) * self.off(Fault::LambdaMax))
    }
    fn batches(&self) -> Option<&dyn BatchPenalty> {
        Some(self)
    }
}

impl BatchPenalty for ElasticNet {
    fn batch_prox(&self, groups: &[usize], x: &mut [f64], steps: &[f64]) {
        for (i, block) in x.chunks_mut(self.0.group(groups[0]).len()).enumerate() {
            self.block_prox(groups[i], block, steps[if self.1 == Fault::Batch { 0 } else { i }]);
        }
    }
}

#[test]
fn each_fault_breaks_its_law() {
    for (fault, law) in [
        (Fault::None, None),
        (Fault::ZeroOverZero, Some("finite at zero")),
        (Fault::IgnoresStep, Some("prox optimality")),
        (Fault::HardThreshold, Some("firm non-expansiveness")),
        (Fault::Conjugate, Some("conjugate against prox")),
        (Fault::DualScale, Some("conjugate against prox")),
        (Fault::Distance, Some("subdifferential distance")),
        (Fault::Slope, Some("radial slope")),
        (Fault::Curvature, Some("radial slope")),
        (Fault::Unpenalised, Some("unpenalised")),
        (Fault::LambdaMax, Some("lambda max")),
        (Fault::Batch, Some("batch against block")),
    ] {
        let penalty = ElasticNet(Groups::from_sizes([3, 1]).unwrap(), fault);
        let broken = TestKit::default().check_blocks(&penalty).err();
        assert_eq!(broken.as_ref().map(|broken| broken.law), law, "{broken:?}");
    }
}

/// A right penalty that claims the blocks of another.
struct TwoFaced(GroupNormL2, GroupNormL2);

impl Penalty for TwoFaced {
    fn value(&self, x: &[f64]) -> f64 {
        self.0.value(x)
    }
    fn prox(&self, x: &mut [f64], step: f64) {
        self.0.prox(x, step);
    }
    fn as_blocks(&self) -> Option<&dyn BlockPenalty> {
        Some(&self.1)
    }
}

#[test]
fn blocks_that_differ_from_the_whole_are_found() {
    let on = |sizes: [usize; 2]| GroupNormL2::new(1.0, Groups::from_sizes(sizes).unwrap()).unwrap();
    let broken = TestKit::default().check(&TwoFaced(on([1, 2]), on([2, 1])), 3).unwrap_err();
    assert_eq!(broken.law, "block against whole");
}

#[test]
fn operators_pass_and_their_faults_are_named() -> Result<(), Box<dyn std::error::Error>> {
    let kit = TestKit::default();
    for (height, width) in [(1, 1), (1, 4), (4, 1), (3, 5)] {
        kit.check_operator(&Differences::grid(height, width)?)?;
    }
    kit.check_operator(&Differences::graph(4, [(0, 3), (2, 1), (2, 2)])?)?;
    for order in 0..5 {
        let differences = Differences::line(9, order)?;
        kit.check_operator(&differences)?;
        kit.check_loss(&SquaredError::new(differences, &vec![1.0; 9 - order])?)?;
    }
    type Product = fn(&[f64], &mut [f64]);
    let faults: [(Product, &str); 3] = [
        (|x, out| out[0] += x[0], "overwriting"),
        (|x, out| out[0] = x[0] + 1.0, "linearity"),
        (|x, out| out[0] = -x[0], "adjoint"),
    ];
    for (apply, law) in faults {
        let operator = FnOperator::new(1, 1, apply, |y, out| out[0] = y[0]);
        assert_eq!(kit.check_operator(&operator).unwrap_err().law, law);
    }
    Ok(())
}

/// Least squares, with a fault under the name of the law that it breaks.
struct Squares(&'static str);

impl Family for Squares {
    fn evaluate(
        &self,
        rows: Rows,
        eta: &[f64],
        gradient: &mut [f64],
        curvature: &mut [f64],
    ) -> f64 {
        let terms = rows.iter().enumerate().map(|(i, (y, w))| {
            (gradient[i], curvature[i]) =
                (w * (eta[i] - y) * self.off("gradient"), w * self.off("curvature"));
            w * (eta[i] - y).powi(2) / 2.0
        });
        terms.sum::<f64>() - 1e3 * (1.0 - self.off("sign"))
    }
    fn conjugate_gap(&self, rows: Rows<'_>, eta: &[f64], scale: f64) -> Option<f64> {
        let value = self.evaluate(rows, eta, &mut eta.to_vec(), &mut eta.to_vec());
        Some((1.0 - scale).powi(2) * value * self.off("conjugate gap"))
    }
    fn coupled(&self) -> Option<&dyn Coupled> {
        self.0.ends_with("hessian").then_some(self)
    }
    fn link(&self, mean: f64) -> Option<f64> {
        Some(mean * self.off("link"))
    }
    fn facts(&self) -> Facts {
        Facts { is_of_residuals: true, is_shift_invariant: self.0 == "facts", ..Facts::default() }
    }
}

impl Coupled for Squares {
    fn hessian<'a>(&'a self, rows: Rows<'a>, eta: &[f64]) -> Option<prox_core::RowHessian<'a>> {
        let factor =
            if eta[0] == 0.0 { self.off("high hessian").recip() } else { self.off("low hessian") };
        let product =
            move |v: &mut [f64]| v.iter_mut().zip(rows.weights).for_each(|(v, w)| *v *= factor * w);
        Some(Box::new(product))
    }
}

impl Squares {
    fn off(&self, law: &str) -> f64 {
        if self.0 == law { 0.95 } else { 1.0 }
    }
}

#[test]
fn each_fault_of_a_family_breaks_its_law() {
    let rows = Rows { y: &[1.0, -0.5, 2.0], weights: &[1.0, 0.0, 2.5] };
    for law in ["", "sign", "gradient", "curvature", "conjugate gap", "link", "facts"] {
        let broken = TestKit::default().check_family(&Squares(law), rows).err();
        assert_eq!(broken.map_or("", |broken| broken.law), law);
    }
    for (fault, law) in
        [("true hessian", ""), ("low hessian", "hessian"), ("high hessian", "hessian")]
    {
        let broken = TestKit::default().check_family(&Squares(fault), rows).err();
        assert_eq!(broken.map_or("", |broken| broken.law), law);
    }
}

#[test]
fn slope_as_a_block_keeps_the_laws() {
    let weights = Vec::from_iter((0..40).map(|i| f64::from(40 - i).sqrt()));
    let block = SlopeBlock::new(Slope::new(0.7, &weights).unwrap()).unwrap();
    TestKit::default().check_blocks(&block).unwrap();
}

#[test]
fn the_sign_constraint_passes_on_batches() {
    let positive =
        prox_core::NonNegative::new(ElasticNet(Groups::from_sizes([3]).unwrap(), Fault::None));
    assert!(prox_core::at_strength(&positive, 2.0).batches().is_some());
    TestKit::default().check_blocks(&positive).unwrap();
}

/// The box `[−1, 1]`, under any declaration.
struct UnitBox(Groups, Constraint);

impl BlockPenalty for UnitBox {
    fn groups(&self) -> &Groups {
        &self.0
    }
    fn block_value(&self, _: usize, x: &[f64]) -> f64 {
        if x.iter().all(|x| x.abs() <= 1.0) { 0.0 } else { f64::INFINITY }
    }
    fn block_prox(&self, _: usize, x: &mut [f64], _: f64) {
        x.iter_mut().for_each(|x| *x = x.clamp(-1.0, 1.0));
    }
    fn properties(&self, _: usize) -> BlockProperties {
        BlockProperties::confined(self.1)
    }
}

#[test]
fn a_wrong_declaration_breaks_its_law() {
    let check = |constraint| {
        TestKit::default().check_blocks(&UnitBox(Groups::from_sizes([2]).unwrap(), constraint))
    };
    check(Constraint::Bounds).unwrap();
    for wrong in [Constraint::None, Constraint::Signs] {
        assert_eq!(check(wrong).unwrap_err().law, "declared constraint");
    }
}
