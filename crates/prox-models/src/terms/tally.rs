//! What must be counted of a frame's variables to encode them. Blocks of rows add theirs up.

use std::collections::BTreeMap;
use std::hint::select_unpredictable;

use prox_core::vector::add_scaled;

use super::distinct::DistinctValues;
use super::frame::{FactorKind, Frame, Values};
use crate::data::means::{n_counted, whole_total};
use crate::error::{ModelError, Result, require};

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Tallies {
    /// The rows with a positive weight. No others count.
    pub n_rows: usize,
    /// Their total weight, if every weight is a whole number and so counts repeated rows.
    pub whole_weight: Option<f64>,
    pub variables: Vec<(String, Tally)>,
    /// Of the numbers that may get a curve, where the rows are in blocks.
    pub distinct: BTreeMap<String, DistinctValues>,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub enum Tally {
    Numbers(Numbers),
    Levels(Levels),
}

/// Of the values that are known. Without any, the range is empty.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Numbers {
    pub mean: f64,
    pub weight: f64,
    pub range: [f64; 2],
    pub missing: Missing,
}

/// The rows in which a variable is missing, and their weight.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Missing {
    pub n_rows: usize,
    pub weight: f64,
}

/// Each level's weight.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Levels {
    pub names: Vec<String>,
    pub totals: Vec<f64>,
    pub missing: Missing,
    pub kind: FactorKind,
}

impl Tallies {
    pub fn of(frame: &Frame, weights: &[f64], allows_missing: bool) -> Result<Self> {
        let tally = |name: &str| {
            let tally = match frame.values(name, allows_missing)? {
                Values::Numbers(values, _) => Tally::Numbers(Numbers::of(values, weights)),
                Values::Levels { codes, levels, kind } => {
                    Tally::Levels(Levels::of(codes, levels, *kind, weights))
                }
            };
            Ok((name.to_owned(), tally))
        };
        let variables = frame.names().into_iter().map(tally).collect::<Result<_>>()?;
        let (n_rows, whole_weight) = (n_counted(weights), whole_total(weights));
        Ok(Self { n_rows, whole_weight, variables, distinct: BTreeMap::new() })
    }

    /// Also summarises the distinct values of a variable, if it holds numbers.
    pub fn add_distinct(&mut self, frame: &Frame, name: &str, weights: &[f64]) -> Result<()> {
        if let Values::Numbers(values, _) = frame.values(name, true)? {
            let counted = values.iter().zip(weights).filter(|row| !row.0.is_nan() && *row.1 > 0.0);
            self.distinct
                .insert(name.to_owned(), DistinctValues::new(counted.map(|row| *row.0).collect()));
        }
        Ok(())
    }

    /// How many observations the rows stand for.
    pub fn count(&self) -> f64 {
        self.whole_weight.unwrap_or(self.n_rows as f64)
    }

    /// In how many of them a variable is missing.
    pub fn count_missing(&self, missing: Missing) -> f64 {
        if self.whole_weight.is_some() { missing.weight } else { missing.n_rows as f64 }
    }

    pub fn merge(&mut self, other: Self) -> Result<()> {
        let is_alike = self
            .variables
            .iter()
            .map(|(name, _)| name)
            .eq(other.variables.iter().map(|(name, _)| name));
        require(is_alike, "all shards need the same variables, in the same order")?;
        self.n_rows += other.n_rows;
        self.whole_weight = self.whole_weight.zip(other.whole_weight).map(|(a, b)| a + b);
        for ((name, own), (_, other)) in self.variables.iter_mut().zip(other.variables) {
            match (own, other) {
                (Tally::Numbers(own), Tally::Numbers(other)) => own.merge(other),
                (Tally::Levels(own), Tally::Levels(other)) => own.merge(other),
                _ => {
                    return Err(ModelError::variable(
                        name,
                        "holds numbers in some blocks, and levels in others",
                    ));
                }
            }
        }
        self.distinct
            .values_mut()
            .zip(other.distinct.values())
            .for_each(|(own, other)| own.merge(other));
        Ok(())
    }

    /// Refuses a factor in which more than `most` levels occur.
    pub fn check_levels(&self, most: usize) -> Result<()> {
        for (name, tally) in &self.variables {
            let Tally::Levels(levels) = tally else { continue };
            if levels.totals.iter().filter(|&&total| total > 0.0).count() > most {
                let cause = format!("has more than {most} levels: drop it, or fit on one machine");
                return Err(ModelError::variable(name, cause));
            }
        }
        Ok(())
    }
}

impl Missing {
    fn add_row(&mut self, weight: f64) {
        self.merge(Self { n_rows: usize::from(weight > 0.0), weight });
    }

    fn merge(&mut self, other: Self) {
        self.n_rows += other.n_rows;
        self.weight += other.weight;
    }
}

impl Numbers {
    fn of(values: &[f64], weights: &[f64]) -> Self {
        let is_known = |&(value, weight): &(&f64, &f64)| (*weight > 0.0) & !value.is_nan();
        let first = values.iter().zip(weights).find(is_known).map(|row| *row.0);
        let mut range = first.map_or([f64::INFINITY, f64::NEG_INFINITY], |first| [first; 2]);
        let (first, mut moment, mut weight) = (first.unwrap_or(0.0), 0.0, 0.0);
        let mut missing = Missing::default();
        // Without branches, since a fold's rows come in no order.
        for row in values.iter().zip(weights) {
            let (value, own) = select_unpredictable(is_known(&row), (*row.0, *row.1), (first, 0.0));
            (moment, weight) = (moment + own * (value - first), weight + own);
            missing.add_row(row.1 - own);
            if !(range[0] <= value && value <= range[1]) && own > 0.0 {
                range = [range[0].min(value), range[1].max(value)];
            }
        }
        let mean = first + moment / weight.max(f64::MIN_POSITIVE);
        Self { mean, weight, range, missing }
    }

    fn merge(&mut self, other: Self) {
        self.weight += other.weight;
        self.mean += (other.mean - self.mean) * (other.weight / self.weight.max(f64::MIN_POSITIVE));
        self.range = [self.range[0].min(other.range[0]), self.range[1].max(other.range[1])];
        self.missing.merge(other.missing);
    }
}

impl Levels {
    fn of(codes: &[i32], names: &[String], kind: FactorKind, weights: &[f64]) -> Self {
        let (mut totals, mut missing) = (vec![0.0; names.len()], Missing::default());
        for (&code, &weight) in codes.iter().zip(weights) {
            match usize::try_from(code) {
                Ok(level) => totals[level] += weight,
                Err(_) => missing.add_row(weight),
            }
        }
        Self { names: names.into(), totals, missing, kind }
    }

    /// Levels keep their order if both agree on it, and else ascend.
    fn merge(&mut self, other: Self) {
        self.missing.merge(other.missing);
        if self.names.is_empty() {
            self.kind = other.kind;
        } else if !other.names.is_empty() && self.kind.level_type != other.kind.level_type {
            self.kind.level_type = None;
        }
        if self.names == other.names {
            return add_scaled(&mut self.totals, 1.0, &other.totals);
        }
        let mut all = BTreeMap::new();
        for Self { names, totals, .. } in [self.clone(), other] {
            names
                .into_iter()
                .zip(totals)
                .for_each(|(name, own)| *all.entry(name).or_insert(0.0) += own);
        }
        (self.names, self.totals) = all.into_iter().unzip();
    }
}
