//! Learns an encoding. Which terms exist is decided once, on all rows. A fold learns only their levels,
//! means and knots anew, so that it scores the model that is finally fitted.

use prox_core::vector::is_zero;

use super::frame::{Frame, Values};
use super::spline::Basis;
use super::tally::{Levels, Missing, Numbers, Tallies, Tally};
use crate::data::columns::is_rounding;
use crate::error::{ModelError, Result};
use crate::model::encoding::{Coding, Curve, Encoding, Pair, Variable};
use crate::spec::fit_spec::FitSpec;
use crate::spec::grouping::Lists;
use crate::spec::terms::Resolved;

/// With fewer distinct values, a number is more like a count or a grade than a measurement.
const LEAST_DISTINCT: usize = 10;
/// Text names its rows if it has this many levels per observation, and enough observations to tell.
const IDENTIFYING_RATIO: f64 = 0.9;
const LEAST_TO_IDENTIFY: f64 = 20.0;
/// A missing value gets an indicator or a level if it occurs in so many observations, or in this fraction of
/// them. Fewer would give the indicator whatever effect fits those rows exactly.
const LEAST_MISSING: f64 = 10.0;
const LEAST_MISSING_FRACTION: f64 = 0.1;

impl Encoding {
    /// From the rows of `frame` that have a positive weight.
    pub fn learn(frame: &Frame, spec: &FitSpec, weights: &[f64]) -> Result<Self> {
        let tallies = Tallies::of(frame, weights, spec.terms.indicates_missing)?;
        Self::of_tallies(&tallies, spec, |name, least_distinct| {
            curve(frame, name, weights, least_distinct)
        })
    }

    /// `curve` learns that of a variable, if it has so many distinct values.
    pub fn of_tallies(
        tallies: &Tallies,
        spec: &FitSpec,
        curve: impl Fn(&str, usize) -> Result<Option<Curve>>,
    ) -> Result<Self> {
        let (terms, count) = (&spec.terms, tallies.count());
        let is_indicated = |missing: Missing| {
            missing.n_rows > 0
                && tallies.count_missing(missing)
                    >= LEAST_MISSING.min(LEAST_MISSING_FRACTION * count)
        };
        let Resolved { mut is_named, pairs, .. } =
            terms.resolve(tallies.variables.len(), |j| tallies.variables[j].0.clone())?;
        for &j in spec.grouping.lists.iter().flat_map(Lists::members) {
            // The groups are checked later.
            if let Some(is_named) = is_named.get_mut(j) {
                *is_named = true;
            }
        }
        let variable = |((name, tally), &is_named): (&(String, Tally), &bool)| {
            let (is_spline, is_linear) =
                (terms.splines.contains(name), terms.linear.contains(name));
            let coding = match tally {
                Tally::Levels(_) if is_spline || is_linear => {
                    return Err(ModelError::variable(
                        name,
                        "holds levels, but its term needs numbers",
                    ));
                }
                Tally::Levels(levels) if is_identifier(levels, count) && !is_named => {
                    Coding::Identifier
                }
                Tally::Levels(levels) => factor(levels, is_indicated(levels.missing)),
                Tally::Numbers(numbers) => {
                    let curve = if is_spline {
                        curve(name, 0)?
                    } else if terms.is_additive && !is_linear {
                        curve(name, LEAST_DISTINCT)?
                    } else {
                        None
                    };
                    number(numbers, is_indicated(numbers.missing), curve)
                }
            };
            Ok(Variable { name: name.clone(), coding })
        };
        let variables =
            tallies.variables.iter().zip(&is_named).map(variable).collect::<Result<Vec<_>>>()?;
        let pair = |places: [usize; 2]| {
            let [a, b] = places.map(|k| &variables[k]);
            // With more cells than observations, a pair would be an identifier too.
            let is_too_fine = a.coding.margin_width() as f64 * b.coding.margin_width() as f64
                > count
                && !terms.names_pair(&a.name, &b.name);
            Pair { variables: places, is_left_out: is_too_fine || !(varies(a) && varies(b)) }
        };
        let pairs = pairs.into_iter().map(pair).collect();
        Ok(Self { variables, pairs, allows_missing: terms.indicates_missing })
    }

    /// The same terms on some of the rows that this encoding was learned from.
    pub fn relearn(&self, frame: &Frame, weights: &[f64]) -> Result<Self> {
        let tallies = Tallies::of(frame, weights, self.allows_missing)?;
        let variable = |(whole, (name, tally)): (&Variable, &(String, Tally))| {
            let coding = match (&whole.coding, tally) {
                (Coding::Factor { .. }, Tally::Levels(levels)) => {
                    factor(levels, whole.coding.missing_column().is_some())
                }
                (Coding::Number { has_indicator, curve: own, .. }, Tally::Numbers(numbers)) => {
                    let curve = if own.is_some() { curve(frame, name, weights, 0)? } else { None };
                    number(numbers, *has_indicator, curve)
                }
                _ => Coding::Identifier,
            };
            Ok(Variable { name: name.clone(), coding })
        };
        let variables = self.variables.iter().zip(&tallies.variables).map(variable);
        let variables = variables.collect::<Result<Vec<_>>>()?;
        let pair = |pair: &Pair| {
            let is_constant = pair.variables.iter().any(|&k| !varies(&variables[k]));
            Pair { is_left_out: pair.is_left_out || is_constant, ..*pair }
        };
        let pairs = self.pairs.iter().map(pair).collect();
        Ok(Self { variables, pairs, allows_missing: self.allows_missing })
    }
}

fn curve(
    frame: &Frame,
    name: &str,
    weights: &[f64],
    least_distinct: usize,
) -> Result<Option<Curve>> {
    let Values::Numbers(values, order) = frame.values(name, true)? else { return Ok(None) };
    let counted = order.get_or_init(|| ascending(values)).iter().filter(|&&i| weights[i] > 0.0);
    let basis = Basis::new(counted.map(|&i| values[i]).collect(), |_| true);
    let basis = basis.filter(|basis| basis.n_distinct >= least_distinct);
    Ok(basis.and_then(|basis| basis.curve(&basis.products(values, weights))))
}

fn varies(variable: &Variable) -> bool {
    matches!(variable.coding, Coding::Number { range, .. } if !is_rounding(range))
        || variable.coding.margin_width() > 1
}

fn ascending(values: &[f64]) -> Vec<usize> {
    let mut order = Vec::from_iter((0..values.len()).filter(|&i| !values[i].is_nan()));
    order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    order
}

fn number(
    &Numbers { mean, weight, range, .. }: &Numbers,
    has_indicator: bool,
    curve: Option<Curve>,
) -> Coding {
    let range = if weight > 0.0 { range } else { [mean; 2] };
    Coding::Number { mean, range, has_indicator, curve }
}

fn is_identifier(levels: &Levels, count: f64) -> bool {
    let n_levels = levels.totals.iter().filter(|&&total| total > 0.0).count();
    levels.kind.may_be_identifier
        && count >= LEAST_TO_IDENTIFY
        && n_levels as f64 >= IDENTIFYING_RATIO * count
}

/// Without a level of its own, a missing value is the average of the others, if there are any.
fn factor(Levels { names, totals, missing, kind }: &Levels, has_missing_level: bool) -> Coding {
    let mut seen = Vec::from_iter(names.iter().cloned().map(Some).zip(totals.iter().copied()));
    if has_missing_level || is_zero(totals) {
        seen.push((None, missing.weight));
    }
    seen.retain(|level| level.1 > 0.0);
    let total: f64 = seen.iter().map(|level| level.1).sum();
    let (levels, frequencies) = seen.into_iter().map(|(level, own)| (level, own / total)).unzip();
    Coding::Factor { levels, frequencies, level_type: kind.level_type }
}
