use prox_core::vector::sum;

use super::frame::{Frame, Values};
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
        let (names, n_rows) =
            (frame.names(), weights.iter().filter(|&&weight| weight > 0.0).count());
        let pairs = terms.pairs(&names)?;
        let variable = |&name: &&str| {
            let is_among = |list: &[String]| list.iter().any(|listed| listed == name);
            let coding = match frame.values(name, terms.indicates_missing)? {
                Values::Levels { .. } if is_among(&terms.splines) || is_among(&terms.linear) => {
                    return Err(ModelError::variable(
                        name,
                        "holds levels, but its term needs numbers",
                    ));
                }
                Values::Levels { codes, levels } => factor(codes, levels, weights, n_rows),
                Values::Numbers(values, order) => {
                    let is_additive = terms.is_additive && !is_among(&terms.linear);
                    let curve = (is_additive || is_among(&terms.splines)).then(|| {
                        let order = order.get_or_init(|| ascending(values));
                        let mut distinct = Vec::from_iter(
                            order.iter().filter(|&&i| weights[i] > 0.0).map(|&i| values[i]),
                        );
                        distinct.dedup();
                        let is_wanted =
                            distinct.len() >= LEAST_DISTINCT || is_among(&terms.splines);
                        is_wanted.then(|| Curve::learn(values, weights, &distinct))?
                    });
                    number(values, weights, curve.flatten())
                }
            };
            Ok(Variable { name: name.to_owned(), coding })
        };
        let variables = names.iter().map(variable).collect::<Result<Vec<_>>>()?;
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

fn number(values: &[f64], weights: &[f64], curve: Option<Curve>) -> Coding {
    let counted = || values.iter().zip(weights).filter(|row| *row.1 > 0.0);
    let known = || counted().filter(|row| !row.0.is_nan());
    let first = known().next().map_or(0.0, |row| *row.0);
    let (mut range, mut moment, mut total) = ([first; 2], 0.0, f64::MIN_POSITIVE);
    for (&value, weight) in known() {
        range = [range[0].min(value), range[1].max(value)];
        (moment, total) = (moment + weight * (value - first), total + weight);
    }
    let has_indicator = counted().any(|row| row.0.is_nan());
    Coding::Number { mean: first + moment / total, range, has_indicator, curve }
}

fn factor(codes: &[i32], levels: &[String], weights: &[f64], n_rows: usize) -> Coding {
    let mut totals = vec![0.0; levels.len() + 1];
    for (&code, weight) in codes.iter().zip(weights) {
        totals[usize::try_from(code).unwrap_or(levels.len())] += weight;
    }
    let (total, all) = (sum(&totals), levels.iter().map(Some).chain([None]));
    let seen = all.zip(totals).filter(|level| level.1 > 0.0);
    let (levels, shares): (Vec<_>, _) =
        seen.map(|(level, own)| (level.cloned(), own / total)).unzip();
    let is_identifier = n_rows >= ENOUGH_ROWS && levels.len() as f64 >= UNIQUE * n_rows as f64;
    if is_identifier { Coding::Identifier } else { Coding::Factor { levels, shares } }
}
