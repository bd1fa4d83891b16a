//! Penalties that are no sum over groups. Each is one block to all but its own solver.

use faer::Mat;
use prox_core::vector::norm;
use prox_core::{
    BlockPenalty, Groups, LinearOperator, NonNegative, OnEachGroup, SlopeBlock, SparseOperator,
};
use prox_design::linalg::orthogonal_complement;
use prox_iterates::SparseVector;
use prox_solvers::GeneralizedLasso;

use super::Blocks;
use crate::error::{ModelError, Result, check_size};

/// Numbers this close, relative to their size, were equal before they were taken to the caller's units and back.
const TIE_TOLERANCE: f64 = 1e-11;

/// At the strength 1.
pub enum NonSeparable {
    Slope(SlopeBlock),
    NonNegativeSlope(SlopeBlock, NonNegative<'static>),
    Generalized(OnEachGroup<GeneralizedLasso>),
}

impl NonSeparable {
    /// The generalized lasso, where `matrix` has a column for each penalised variable that is not left out, or
    /// one for every variable.
    pub fn generalized(matrix: &SparseOperator, on: &Blocks<'_>) -> Result<Self> {
        let (mut compared, mut left_out) = (Vec::new(), Vec::new());
        for (part, places) in on.layout.parts.iter().zip(on.layout.penalised.iter()) {
            if part.is_left_out() {
                left_out.extend(on.coefficients(places.iter().copied()));
            } else if part.weight != Some(0.0) {
                compared.extend(places.iter().filter(|&&j| on.layout.is_plain_number(j)));
            }
        }
        compared.sort_unstable();
        let mut places = Vec::from_iter(compared.iter().copied().map(Some));
        if matrix.n_inputs() == on.n_variables && compared.len() < on.n_variables {
            places = vec![None; on.n_variables];
            compared.iter().for_each(|&place| places[on.layout.variable(place)] = Some(place));
        }
        check_size("D", "columns", places.len(), matrix.n_inputs())?;
        let (count, n_coefficients) = (on.n_responses, on.groups.n_features());
        let mut entries = Vec::new();
        for (i, j, entry) in matrix.triplets().filter(|triplet| triplet.2 != 0.0) {
            let Some(place) = places[j] else {
                return Err(ModelError::NotCompared { column: j });
            };
            entries.extend((0..count).map(|k| (i * count + k, place * count + k, entry)));
        }
        // A row for each coefficient that is left out keeps the solver's systems regular.
        let n_rows = count * matrix.n_outputs();
        entries.extend(left_out.iter().zip(n_rows..).map(|(&t, row)| (row, t, 1.0)));
        Self::of_matrix(SparseOperator::new(n_rows + left_out.len(), n_coefficients, entries)?)
    }

    fn of_matrix(matrix: SparseOperator) -> Result<Self> {
        let one_group = Groups::from_sizes([matrix.n_inputs()])?;
        Ok(Self::Generalized(OnEachGroup::of(GeneralizedLasso::new(1.0, matrix)?, one_group)?))
    }

    pub fn non_negative(self) -> Self {
        if let Self::Slope(block) = self {
            Self::NonNegativeSlope(block.clone(), NonNegative::new(block))
        } else {
            self
        }
    }

    /// The generalized lasso for a solver with `n_features` columns, if it is that.
    pub fn as_generalized(&self, n_features: usize) -> Option<GeneralizedLasso> {
        let Self::Generalized(block) = self else { return None };
        let matrix = block.term(0).matrix();
        GeneralizedLasso::new(
            1.0,
            SparseOperator::new(matrix.n_outputs(), n_features, matrix.triplets()).ok()?,
        )
        .ok()
    }

    /// For each coefficient, whether a row of `D` has it. `None` for SLOPE.
    pub fn compared(&self) -> Option<Vec<bool>> {
        let Self::Generalized(block) = self else { return None };
        let matrix = block.term(0).matrix();
        let mut is_compared = vec![false; matrix.n_inputs()];
        matrix.triplets().for_each(|(_, t, _)| is_compared[t] = true);
        Some(is_compared)
    }

    pub fn as_block(&self) -> &dyn BlockPenalty {
        match self {
            Self::Slope(block) => block,
            Self::NonNegativeSlope(_, constrained) => constrained,
            Self::Generalized(block) => block,
        }
    }

    /// The generalized lasso with only those rows of `D` that are zero at `theta`. From its `alpha_max` on, it holds
    /// them at zero and penalises nothing else. `None` for SLOPE, or if there are no such rows.
    pub fn holding_zero_rows(&self, theta: &SparseVector) -> Result<Option<Self>> {
        let Self::Generalized(block) = self else { return Ok(None) };
        let (matrix, mut entries) = (block.term(0).matrix(), Vec::new());
        let rows = zero_rows(matrix, &theta.to_vec());
        for (i, row) in rows.iter().enumerate() {
            entries.extend(row.iter().map(|&(j, entry)| (i, j, entry)));
        }
        if rows.is_empty() {
            return Ok(None);
        }
        Self::of_matrix(SparseOperator::new(rows.len(), matrix.n_inputs(), entries)?).map(Some)
    }

    /// A basis of the directions in which the penalty is linear around `theta`. It has a row for each of the
    /// ascending `columns`, outside which `theta` is zero.
    pub fn face(&self, theta: &[f64], columns: &[usize]) -> Mat<f64> {
        let Self::Generalized(block) = self else { return self.clusters(theta, columns) };
        let rows = zero_rows(block.term(0).matrix(), theta);
        let mut transposed = Mat::zeros(columns.len(), rows.len());
        for (i, row) in rows.iter().enumerate() {
            let length = norm(&Vec::from_iter(row.iter().map(|entry| entry.1)));
            for (j, entry) in *row {
                if let Ok(place) = columns.binary_search(j) {
                    transposed[(place, i)] = entry / length;
                }
            }
        }
        orthogonal_complement(transposed, TIE_TOLERANCE)
    }

    /// SLOPE's face: a direction for each cluster of equal magnitude, and one for each unpenalised column.
    fn clusters(&self, theta: &[f64], columns: &[usize]) -> Mat<f64> {
        let (groups, size) = (self.as_block().groups(), |place: usize| theta[columns[place]].abs());
        let is_penalised = |&place: &usize| {
            columns[place] < groups.n_features() && groups.group_of(columns[place]).is_some()
        };
        let (mut ranked, unpenalised): (Vec<usize>, Vec<usize>) =
            (0..columns.len()).partition(is_penalised);
        ranked.sort_by(|&a, &b| size(b).total_cmp(&size(a)));
        let clusters = ranked.chunk_by(|&a, &b| size(b) >= (1.0 - TIE_TOLERANCE) * size(a));
        let directions = Vec::from_iter(clusters.chain(unpenalised.chunks(1)));
        let mut basis = Mat::zeros(columns.len(), directions.len());
        for (direction, places) in directions.into_iter().enumerate() {
            for &place in places {
                basis[(place, direction)] = theta[columns[place]].signum();
            }
        }
        basis
    }
}

fn zero_rows<'m>(matrix: &'m SparseOperator, theta: &[f64]) -> Vec<&'m [(usize, f64)]> {
    let is_zero = |row: &&[(usize, f64)]| {
        let terms = row.iter().map(|&(j, entry)| entry * theta[j]);
        let size: f64 = terms.clone().map(f64::abs).sum();
        !row.is_empty() && terms.sum::<f64>().abs() <= TIE_TOLERANCE * size
    };
    matrix.rows().filter(is_zero).collect()
}
