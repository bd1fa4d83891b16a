//! A frame's rows as a matrix: numbers and curves dense, factors as codes, and pairs as their margins.

use faer::{Mat, MatMut};
use prox_design::{
    CategoricalMatrix, DesignRef, Interactions, IntoDesign, Margin, Part, Repeated, SideBySide,
};

use super::frame::{Frame, Values};
use super::levels::KnownLevels;
use crate::data::views::owned;
use crate::error::{ModelError, Result};
use crate::model::encoding::{Coding, Encoding, Variable};
use crate::runtime::memory::check_room;

/// A matrix of up to so many entries is written out whole, unless that makes this many for each stored one.
const MAX_DENSE_ENTRIES: usize = 1 << 23;
const MAX_DENSE_GROWTH: usize = 8;

/// What becomes of a level that the encoding has not seen.
#[derive(Clone, Copy, PartialEq)]
pub enum Unseen {
    /// It is the average of the others.
    Average,
    /// Its rows have no weight.
    Ignored,
}

/// A variable in the encoding's terms.
enum Read<'r> {
    Numbers(&'r [f64]),
    /// With −1 for the average.
    Codes(Vec<i32>),
    Nothing,
}

impl Variable {
    fn read<'r>(&self, frame: &'r Frame, allows_missing: bool, unseen: Unseen) -> Result<Read<'r>> {
        if self.coding == Coding::Identifier {
            return Ok(Read::Nothing);
        }
        match (&self.coding, frame.values(&self.name, allows_missing)?) {
            (Coding::Number { .. }, Values::Numbers(values, _)) => Ok(Read::Numbers(values)),
            (
                Coding::Factor { levels: known, level_type, .. },
                Values::Levels { codes, levels, kind },
            ) => {
                let known =
                    KnownLevels { name: &self.name, levels: known, level_type: *level_type };
                let mut places = known.places(levels, kind.level_type)?;
                // Rows that count may be missing, without a level of their own.
                places[0].get_or_insert(-1);
                let other = if unseen == Unseen::Average { -1 } else { 0 };
                let recode = |code: &i32| places[(code + 1) as usize].unwrap_or(other);
                Ok(Read::Codes(codes.iter().map(recode).collect()))
            }
            (Coding::Number { .. }, _) => Err(ModelError::variable(
                &self.name,
                "held numbers in the fit, but now holds levels",
            )),
            _ => Err(ModelError::variable(
                &self.name,
                "held levels in the fit, but now holds numbers",
            )),
        }
    }

    /// Its columns, over zeros.
    fn write(&self, read: &Read<'_>, mut out: MatMut<'_, f64>) {
        match (&self.coding, read) {
            (Coding::Number { mean, has_indicator, curve, .. }, Read::Numbers(values)) => {
                for (i, &value) in values.iter().enumerate() {
                    out[(i, 0)] = if value.is_nan() { *mean } else { value };
                    if value.is_nan() && *has_indicator {
                        out[(i, 1)] = 1.0;
                    }
                }
                if let Some(curve) = curve {
                    curve.write(
                        values,
                        out.subcols_mut(1 + usize::from(*has_indicator), curve.columns.len()),
                    );
                }
            }
            (Coding::Factor { frequencies, .. }, Read::Codes(codes)) => {
                for (i, &code) in codes.iter().enumerate() {
                    match usize::try_from(code) {
                        Ok(level) => out[(i, level)] = 1.0,
                        Err(_) => (0..frequencies.len())
                            .for_each(|level| out[(i, level)] = frequencies[level]),
                    }
                }
            }
            _ => {}
        }
    }

    fn margin(&self, read: &Read<'_>, n_rows: usize) -> Margin {
        let [least, largest] = self.coding.limits();
        match (&self.coding, read) {
            (Coding::Number { mean, .. }, Read::Numbers(values)) => Margin::numbers(
                values
                    .iter()
                    .map(
                        |&value| {
                            if value.is_nan() { 0.0 } else { value.clamp(least, largest) - mean }
                        },
                    )
                    .collect(),
            ),
            (Coding::Factor { frequencies, .. }, Read::Codes(codes)) => {
                Margin::factor(codes, frequencies.clone())
            }
            _ => Margin::numbers(vec![0.0; n_rows]),
        }
    }
}

impl Encoding {
    /// Each factor with rows in `frame` whose level the encoding has not seen, and the number of those rows.
    pub fn unseen_levels(&self, frame: &Frame) -> Result<Vec<(&str, usize)>> {
        let mut found = Vec::new();
        for variable in self
            .variables
            .iter()
            .filter(|variable| matches!(variable.coding, Coding::Factor { .. }))
        {
            if let Read::Codes(codes) =
                variable.read(frame, self.allows_missing, Unseen::Average)?
            {
                let n_averaged = codes.iter().filter(|&&code| code < 0).count();
                let is_missing_averaged = variable.coding.missing_column().is_none();
                let n_missing = if is_missing_averaged {
                    frame.values(&variable.name, true)?.n_missing()
                } else {
                    0
                };
                found.push((&*variable.name, n_averaged - n_missing));
            }
        }
        found.retain(|&(_, count)| count > 0);
        Ok(found)
    }

    pub fn design(&self, frame: &Frame, unseen: Unseen) -> Result<DesignRef<'static>> {
        let (n_rows, n_cols, spans) = (frame.n_rows(), self.n_cols(), Vec::from_iter(self.spans()));
        let read = |variable: &Variable| variable.read(frame, self.allows_missing, unseen);
        let reads = self.variables.iter().map(read).collect::<Result<Vec<_>>>()?;
        let is_factor = |&k: &usize| matches!(reads[k], Read::Codes(_));
        let per_row: usize =
            (0..reads.len()).map(|k| if is_factor(&k) { 1 } else { spans[k].len() }).sum();
        let is_small = self.pairs.is_empty()
            && n_rows * n_cols <= MAX_DENSE_ENTRIES
            && n_cols <= MAX_DENSE_GROWTH * per_row;
        let (coded, dense): (Vec<usize>, _) =
            (0..reads.len()).partition(|k| is_factor(k) && !is_small);

        // The terms in the order of the parts' columns.
        let (mut order, mut parts) = (dense.clone(), Vec::new());
        let n_dense: usize = dense.iter().map(|&k| spans[k].len()).sum();
        check_room("the columns of so many rows and variables", n_rows as f64 * n_dense as f64)?;
        let (mut entries, mut first) = (Mat::zeros(n_rows, n_dense), 0);
        for &k in &dense {
            self.variables[k].write(&reads[k], entries.subcols_mut(first, spans[k].len()));
            first += spans[k].len();
        }
        if n_dense == n_cols {
            return Ok(entries.into_design()?);
        } else if n_dense > 0 {
            parts.push(Part::Matrix(entries.into_design()?));
        }

        // After the variables come a margin of ones and one of zeros.
        let (ones, zeros, mut averaged, mut blocks) =
            (reads.len(), reads.len() + 1, Vec::new(), Vec::new());
        for k in coded {
            match &reads[k] {
                Read::Codes(codes) if !codes.contains(&-1) => {
                    parts.push(Part::Factor(CategoricalMatrix::from_vec(
                        codes.clone(),
                        spans[k].len(),
                    )?));
                    order.push(k);
                }
                _ => averaged.push(k),
            }
        }
        blocks.extend(averaged.iter().map(|&k| [k, ones]));
        blocks.extend(
            self.pairs
                .iter()
                .map(|pair| if pair.is_left_out { [zeros; 2] } else { pair.variables }),
        );
        order.extend(averaged.into_iter().chain(reads.len()..spans.len()));
        if !blocks.is_empty() {
            let own = self
                .variables
                .iter()
                .zip(&reads)
                .map(|(variable, read)| variable.margin(read, n_rows));
            let margins = own.chain([1.0, 0.0].map(|value| Margin::numbers(vec![value; n_rows])));
            parts.push(Part::Matrix(owned(Interactions::new(margins.collect(), blocks))));
        }
        let mut sources = vec![0; n_cols];
        order
            .into_iter()
            .flat_map(|term| spans[term].clone())
            .zip(0..)
            .for_each(|(j, source)| sources[j] = source);
        Ok(owned(Repeated::new(owned(SideBySide::new(parts)?), sources)))
    }
}
