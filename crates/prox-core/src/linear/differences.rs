use super::{LinearOperator, SparseOperator};
use crate::parameters::{PenaltyError, check, check_count};

/// Higher differences would lose most digits of a smooth signal.
const MAX_ORDER: usize = 8;

/// Differences between neighbours on a line, a grid or a graph.
///
/// ```
/// use prox_core::{Differences, LinearOperator};
///
/// assert_eq!(Differences::line(4, 2)?.image(&[0.0, 1.0, 2.0, 5.0]), [0.0, 2.0]);
/// assert_eq!(Differences::graph(3, [(0, 2)])?.image(&[1.0, 9.0, 4.0]), [3.0]);
/// # Ok::<(), prox_core::PenaltyError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Differences(Kind);

#[derive(Clone, Debug)]
enum Kind {
    Listed { entries: SparseOperator, norm: Option<f64> },
    Grid { height: usize, width: usize },
}

impl Differences {
    /// The `len − order` differences of an `order` up to 8. Those of order 1 are `xᵢ₊₁ − xᵢ`.
    pub fn line(len: usize, order: usize) -> Result<Self, PenaltyError> {
        check_count("len", len)?;
        let is_allowed = order <= MAX_ORDER && order < len;
        check("order", order as f64, is_allowed, "below len, and at most 8")?;
        let stencil = (0..order).fold(vec![1.0], |lower: Vec<f64>, _| {
            let later = [0.0].iter().chain(&lower);
            later.zip(lower.iter().chain(&[0.0])).map(|(later, own)| later - own).collect()
        });
        let row = |i: usize| stencil.iter().zip(i..).map(move |(&value, j)| (i, j, value));
        let entries =
            SparseOperator::of(len - order, len, (0..len - order).flat_map(row).collect());
        Ok(Self(Kind::Listed { entries, norm: Some(f64::from(1 << order)) }))
    }

    /// The gradient of an image that is stored row by row: each pixel's difference to the right, and then
    /// each one's downwards, with zeros at the far edges. [`NormL21`](crate::NormL21) makes that total variation.
    pub fn grid(height: usize, width: usize) -> Result<Self, PenaltyError> {
        check_count("the number of pixels", height.saturating_mul(width))?;
        Ok(Self(Kind::Grid { height, width }))
    }

    /// `x[b] − x[a]` for each edge `(a, b)`.
    pub fn graph(
        n_nodes: usize,
        edges: impl IntoIterator<Item = (usize, usize)>,
    ) -> Result<Self, PenaltyError> {
        let ends = edges.into_iter().zip(0..).flat_map(|((a, b), i)| [(i, a, -1.0), (i, b, 1.0)]);
        let ends = Vec::from_iter(ends);
        check_count("the number of edges", ends.len() / 2)?;
        for &(_, node, _) in &ends {
            check("a node", node as f64, node < n_nodes, "below n_nodes")?;
        }
        let entries = SparseOperator::new(ends.len() / 2, n_nodes, ends)?;
        Ok(Self(Kind::Listed { entries, norm: None }))
    }
}

impl From<Differences> for SparseOperator {
    fn from(differences: Differences) -> Self {
        let (len, width) = match differences.0 {
            Kind::Listed { entries, .. } => return entries,
            Kind::Grid { height, width } => (height * width, width),
        };
        let across = (0..len).filter(|j| (j + 1) % width != 0).map(|j| (j, j, j + 1));
        let edges = across.chain((0..len - width).map(|j| (len + j, j, j + width)));
        Self::of(2 * len, len, edges.flat_map(|(i, a, b)| [(i, a, -1.0), (i, b, 1.0)]).collect())
    }
}

impl LinearOperator for Differences {
    fn n_inputs(&self) -> usize {
        match &self.0 {
            Kind::Listed { entries, .. } => entries.n_inputs(),
            Kind::Grid { height, width } => height * width,
        }
    }

    fn n_outputs(&self) -> usize {
        match &self.0 {
            Kind::Listed { entries, .. } => entries.n_outputs(),
            Kind::Grid { height, width } => 2 * height * width,
        }
    }

    fn apply(&self, x: &[f64], out: &mut [f64]) {
        let width = match &self.0 {
            Kind::Listed { entries, .. } => return entries.apply(x, out),
            &Kind::Grid { width, .. } => width,
        };
        let (across, down) = out.split_at_mut(x.len());
        for (out, reach) in [(&mut *across, 1), (&mut *down, width)] {
            out.iter_mut().zip(x).zip(&x[reach..]).for_each(|((out, own), next)| *out = next - own);
        }
        across.chunks_mut(width).for_each(|row| row[width - 1] = 0.0);
        down[x.len() - width..].fill(0.0);
    }

    fn adjoint(&self, y: &[f64], out: &mut [f64]) {
        let (height, width) = match &self.0 {
            Kind::Listed { entries, .. } => return entries.adjoint(y, out),
            &Kind::Grid { height, width } => (height, width),
        };
        let (across, down) = y.split_at(out.len());
        let add = |out: &mut [f64], sign: f64, y: &[f64]| {
            out.iter_mut().zip(y).for_each(|(out, y)| *out += sign * y);
        };
        for (i, (out, across)) in out.chunks_mut(width).zip(across.chunks(width)).enumerate() {
            out[0] = 0.0;
            out[1..].copy_from_slice(&across[..width - 1]);
            add(out, -1.0, &across[..width - 1]);
            if i + 1 < height {
                add(out, -1.0, &down[i * width..]);
            }
            if i > 0 {
                add(out, 1.0, &down[(i - 1) * width..]);
            }
        }
    }

    fn norm(&self) -> Option<f64> {
        if let Kind::Listed { norm, .. } = self.0 { norm } else { Some(8f64.sqrt()) }
    }

    fn entries(&self) -> Option<SparseOperator> {
        Some(self.clone().into())
    }
}
