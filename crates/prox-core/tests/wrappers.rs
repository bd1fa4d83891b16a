//! Wrappers pass on each optional method, and combinators believe what a penalty declares.

use prox_core::testkit::TestKit;
use prox_core::*;

type Outcome = Result<(), Box<dyn std::error::Error>>;

const X: [f64; 2] = [3.0, 4.0];

/// A penalty on one block of two entries, with a different answer to every question.
struct Knowing(Groups);

const DECLARED: BlockProperties = BlockProperties { ridge: 9.0, ..BlockProperties::SYMMETRIC };

impl Knowing {
    fn new() -> Self {
        Self(Groups::from_sizes([2]).unwrap())
    }
}

#[deny(clippy::missing_trait_methods)]
impl BlockPenalty for Knowing {
    fn groups(&self) -> &Groups {
        &self.0
    }
    fn block_value(&self, _: usize, _: &[f64]) -> f64 {
        0.0
    }
    fn block_prox(&self, _: usize, _: &mut [f64], _: f64) {}
    fn block_conjugate(&self, _: usize, _: &[f64]) -> Option<f64> {
        Some(1.0)
    }
    fn block_dual_scale(&self, _: usize, _: &[f64]) -> Option<f64> {
        Some(2.0)
    }
    fn block_subdifferential_distance(&self, _: usize, _: &[f64], _: &[f64]) -> Option<f64> {
        Some(3.0)
    }
    fn radial_slope(&self, _: usize, _: f64) -> Option<RadialSlope> {
        Some(RadialSlope { first: 4.0, second: 0.0 })
    }
    fn support_slope(&self, _: usize, _: &[f64], _: &mut [f64]) -> Option<RadialSlope> {
        Some(RadialSlope { first: 5.0, second: 0.0 })
    }
    fn is_unpenalised(&self, _: usize) -> bool {
        false
    }
    fn is_constraint(&self, _: usize) -> bool {
        false
    }
    fn concavity(&self) -> f64 {
        6.0
    }
    fn blocks_with_strength(&self, _: f64) -> Option<Box<dyn BlockPenalty + '_>> {
        None
    }
    fn block_lambda_max(&self, _: usize, _: &[f64]) -> Option<f64> {
        Some(7.0)
    }
    fn properties(&self, _: usize) -> BlockProperties {
        DECLARED
    }
    fn batches(&self) -> Option<&dyn BatchPenalty> {
        Some(self)
    }
}

impl BatchPenalty for Knowing {
    fn batch_values(&self, _: &[usize], _: &[f64], out: &mut [f64]) {
        out.fill(8.0);
    }
    fn batch_prox(&self, _: &[usize], x: &mut [f64], steps: &[f64]) {
        x.fill(steps[0]);
    }
}

/// The answers about block 0, in the order of the trait's methods.
fn answers(penalty: &dyn BlockPenalty) -> [Option<f64>; 10] {
    let (mut values, mut moved) = ([0.0], X);
    if let Some(batches) = penalty.batches() {
        batches.batch_values(&[0], &X, &mut values);
        batches.batch_prox(&[0], &mut moved, &[10.0]);
    }
    [
        penalty.block_conjugate(0, &X),
        penalty.block_dual_scale(0, &X),
        penalty.block_subdifferential_distance(0, &X, &X),
        penalty.radial_slope(0, 1.0).map(|slope| slope.first),
        penalty.support_slope(0, &X, &mut [0.0; 2]).map(|slope| slope.first),
        Some(penalty.concavity()),
        penalty.block_lambda_max(0, &X),
        penalty.batches().map(|_| values[0]),
        Some(penalty.properties(0).ridge),
        penalty.batches().map(|_| moved[0]),
    ]
}

#[test]
fn a_multiple_passes_on_all_but_the_penaltys_own_strengths() {
    let mut expected = [2.0, 2.0, 6.0, 8.0, 10.0, 12.0, 0.0, 16.0, 18.0, 20.0].map(Some);
    expected[6] = None;
    assert_eq!(answers(&*multiple(&Knowing::new(), 2.0)), expected);
}

#[test]
fn the_sign_constraint_passes_on_all_but_the_radial_slope() {
    let penalty = NonNegative::new(Knowing::new());
    // On its support, the constrained penalty has the slope of the radial one.
    let mut expected = [1.0, 2.0, 3.0, 0.0, 4.0, 6.0, 7.0, 8.0, 9.0, 10.0].map(Some);
    expected[3] = None;
    assert_eq!(answers(&penalty), expected);
    assert!(is_radial(&Knowing::new(), 0) && !is_radial(&penalty, 0));
    let (constraint, ignores_signs) = (Constraint::Signs, None);
    assert_eq!(penalty.properties(0), BlockProperties { constraint, ignores_signs, ..DECLARED });
}

#[test]
fn both_adapters_and_pointers_pass_on_what_the_two_traits_have_in_common() -> Outcome {
    let knowing = Knowing::new();
    let whole = Separable(&knowing);
    assert!(whole.as_blocks().is_some_and(|blocks| blocks.batches().is_some()));
    let single = SingleBlock::new(&whole, 2)?;
    let sum = SeparableSum::new(knowing.0.clone(), vec![Box::new(whole)])?;
    for blocks in [&single as &dyn BlockPenalty, &sum] {
        let [conjugate, scale, distance, _, _, concavity, ..] = answers(blocks);
        assert_eq!([conjugate, scale, distance, concavity], [1.0, 2.0, 3.0, 6.0].map(Some));
    }
    let ridge = OnEachGroup::of(SquaredNormL2::new(9.0)?, knowing.0.clone())?;
    assert_eq!(ridge.properties(0), DECLARED);
    assert_eq!(at_strength(&ridge, 2.0).properties(0).ridge, 2.0);
    Ok(())
}

#[test]
fn every_built_in_block_penalty_declares_its_constraint() -> Outcome {
    use Constraint::{Bounds as Other, None as Free, Signs};
    let (pair, inf) = (|| Groups::from_sizes([2]).unwrap(), f64::INFINITY);
    let norm = || GroupNormL2::new(1.0, pair()).unwrap();
    let each = |term: Box<dyn Penalty>| Box::new(OnEachGroup::of(term, pair()).unwrap());
    let cases: [(Box<dyn BlockPenalty>, Constraint); 14] = [
        (Box::new(norm()), Free),
        (Box::new(GroupScad::new(1.0, 3.7, pair())?), Free),
        (Box::new(SparseGroupLasso::new(1.0, 0.5, pair())?), Free),
        (Box::new(SlopeBlock::new(Slope::new(1.0, &[2.0, 1.0])?)?), Free),
        (Box::new(ExclusiveLasso::new(1.0, pair())?), Free),
        (Box::new(NonNegative::new(norm())), Signs),
        (Box::new(BoundedGroupNormL2::new(norm(), &[-inf; 2], &[inf; 2])?), Free),
        (Box::new(BoundedGroupNormL2::new(norm(), &[-inf; 2], &[0.0, inf])?), Signs),
        (Box::new(BoundedGroupNormL2::new(norm(), &[-inf; 2], &[1e70, inf])?), Other),
        (each(Box::new(Scaled::new(2.0, TotalVariation::new(1.0)?)?)), Free),
        (each(Box::new(NegativeEntropy::new(1.0)?)), Signs),
        (each(Box::new(Translated::new(NegativeEntropy::new(1.0)?, &X)?)), Other),
        (each(Box::new(Isotonic)), Other),
        (each(Box::new(MoreauEnvelope::new(Isotonic, 1.0)?)), Free),
    ];
    for (case, (penalty, expected)) in cases.iter().enumerate() {
        assert_eq!(penalty.properties(0).constraint, *expected, "case {case}");
        TestKit::default().check_blocks(penalty.as_ref())?;
    }
    Ok(())
}

/// No trial point reaches these bounds, so only their declaration shows that they are lopsided.
#[test]
fn a_declared_asymmetry_is_believed_beyond_the_trial_points() -> Outcome {
    let (lower, singletons) = ([-1e20; 2], || Groups::singletons(2).unwrap());
    for (upper, is_symmetric) in [([1e20; 2], true), ([2e20; 2], false)] {
        let refusal = OfGroupNorms::of(Bounds::new(&lower, &upper)?, singletons()).err();
        let cause = PenaltyError::Inexact("a penalty on norms must ignore signs");
        assert_eq!(refusal, (!is_symmetric).then_some(cause));

        let boxed = BoundedGroupNormL2::new(GroupNormL2::new(1.0, singletons())?, &lower, &upper)?;
        assert_eq!(NonNegative::new(boxed).block_conjugate(0, &[0.5]).is_some(), is_symmetric);
    }
    Ok(())
}

/// Total variation under any declaration.
struct Declaring(TotalVariation, BlockProperties);

impl Penalty for Declaring {
    forward! { self => self.0;
        fn value(&Self, x: &[f64]) -> f64;
        fn prox(&Self, x: &mut [f64], step: f64);
    }
    fn whole_properties(&self) -> BlockProperties {
        self.1
    }
}

#[test]
fn the_kit_finds_a_false_symmetry() -> Outcome {
    let ordered = BlockProperties { ignores_order: Some(true), ..BlockProperties::UNCONSTRAINED };
    for wrong in [BlockProperties::ABSOLUTE, ordered] {
        let broken = TestKit::default().check(&Declaring(TotalVariation::new(1.0)?, wrong), 4);
        assert_eq!(broken.unwrap_err().law, "declared symmetry");
    }
    Ok(())
}
