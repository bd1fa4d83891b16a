use prox_core::vector::sum;

use super::frame::{Frame, Values};
use super::tally::{Levels, Numbers, Tallies, Tally};
use crate::error::{ModelError, Result};
use crate::model::encoding::{Coding, Curve, Encoding, Pair, Variable};
use crate::spec::terms::Terms;

/// With fewer distinct values, a number is more like a count or a grade than a measurement.
const LEAST_DISTINCT: usize = 10;
/// A factor names its rows if it has this share of levels per row, and enough rows to tell.
const UNIQUE: f64 = 0.9;
const ENOUGH_ROWS: usize = 20;

impl Encoding {
    /// From the rows of `frame` that have a positive weight.
    pub fn learn(frame: &Frame, terms: &Terms, weights: &[f64]) -> Result<Self> {
        let curve = |name: &str, least_distinct: usize| {
            let Values::Numbers(values, order) = frame.values(name, true)? else { return Ok(None) };
            let counted =
                order.get_or_init(|| ascending(values)).iter().filter(|&&i| weights[i] > 0.0);
            let mut distinct = Vec::from_iter(counted.map(|&i| values[i]));
            distinct.dedup();
            Ok((distinct.len() >= least_distinct)
                .then(|| Curve::learn(values, weights, &distinct))
                .flatten())
        };
        Self::of_tallies(Tallies::of(frame, weights, terms.indicates_missing)?, terms, curve)
    }

    /// `curve` learns that of a variable, if it has so many distinct values.
    pub fn of_tallies(
        Tallies { n_rows, variables }: Tallies,
        terms: &Terms,
        curve: impl Fn(&str, usize) -> Result<Option<Curve>>,
    ) -> Result<Self> {
        let pairs = terms.pairs(&Vec::from_iter(variables.iter().map(|it| &*it.0)))?;
        let variable = |(name, tally): (String, Tally)| {
            let (is_spline, is_linear) =
                (terms.splines.contains(&name), terms.linear.contains(&name));
            let coding = match tally {
                Tally::Levels(_) if is_spline || is_linear => {
                    return Err(ModelError::variable(
                        &name,
                        "holds levels, but its term needs numbers",
                    ));
                }
                Tally::Levels(levels) => factor(levels, n_rows),
                Tally::Numbers(it) if is_spline => number(it, curve(&name, 0)?),
                Tally::Numbers(it) if terms.is_additive && !is_linear => {
                    number(it, curve(&name, LEAST_DISTINCT)?)
                }
                Tally::Numbers(it) => number(it, None),
            };
            Ok(Variable { name, coding })
        };
        let variables = variables.into_iter().map(variable).collect::<Result<Vec<_>>>()?;
        // With more cells than rows, a pair would be an identifier too.
        let pair = |places: [usize; 2]| {
            let [a, b] = places.map(|k| &variables[k].coding);
            let is_left_out =
                !(varies(a) && varies(b)) || a.margin_width() * b.margin_width() > n_rows;
            Pair { variables: places, is_left_out }
        };
        let pairs = pairs.into_iter().map(pair).collect();
        Ok(Self { variables, pairs, allows_missing: terms.indicates_missing })
    }
}

fn varies(coding: &Coding) -> bool {
    matches!(coding, Coding::Number { range: [least, largest], .. } if least < largest)
        || coding.margin_width() > 1
}

fn ascending(values: &[f64]) -> Vec<usize> {
    let mut order = Vec::from_iter((0..values.len()).filter(|&i| !values[i].is_nan()));
    order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    order
}

fn number(Numbers { mean, weight, range, has_gaps }: Numbers, curve: Option<Curve>) -> Coding {
    let range = if weight > 0.0 { range } else { [mean; 2] };
    Coding::Number { mean, range, has_indicator: has_gaps, curve }
}

fn factor(Levels { names, totals }: Levels, n_rows: usize) -> Coding {
    let (total, all) = (sum(&totals), names.into_iter().map(Some).chain([None]));
    let seen = all.zip(totals).filter(|level| level.1 > 0.0);
    let (levels, shares): (Vec<_>, _) = seen.map(|(level, own)| (level, own / total)).unzip();
    let is_identifier = n_rows >= ENOUGH_ROWS && levels.len() as f64 >= UNIQUE * n_rows as f64;
    if is_identifier { Coding::Identifier } else { Coding::Factor { levels, shares } }
}
