//! Checks that the methods of a [`Design`] agree with each other, on seeded random vectors.
//!
//! Needs the `testkit` feature.

mod entries;
mod laws;
mod sweeps;

use prox_core::testkit::{BrokenLaw, TestKit};

use self::entries::Entries;
use crate::Design;

/// Adds [`check_design`](Self::check_design) to [`TestKit`].
///
/// ```
/// use prox_core::testkit::TestKit;
/// use prox_design::{DenseMatrix, testkit::CheckDesign};
///
/// let x = DenseMatrix::from_column_major(&[1.0, 2.0, 0.0, -1.0, 4.0, 0.5], 3, 2)?;
/// TestKit::default().check_design(&x)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait CheckDesign {
    /// Reads the entries of `x` by [`add_product`](Design::add_product), a column at a time, and holds
    /// its methods to plain loops over them. So `x` should be small, with columns of like sizes.
    ///
    /// Columns come in runs, in any order, and not at all. Weights are absent, or some are zero.
    ///
    /// | Law | What must hold |
    /// |---|---|
    /// | shape | there is a row and a column |
    /// | product | it adds to `out`, for one vector or several |
    /// | adjoint | `transpose_product` overwrites `out`, for one vector or several |
    /// | gram | it overwrites `out`, for equal lists and for different ones |
    /// | squared norms | they are the diagonal of the Gram matrix |
    /// | range | it counts the rows of positive weight, with their zeros |
    /// | sparse column | its entries less its shift are the column |
    /// | narrowest piece | a piece of that width has the same bits as the whole |
    /// | fetch | it changes no product |
    /// | repacked | the copy has the same entries |
    /// | swept | its products are those of the Gram matrix: rounded or not, held or not, and reweighted |
    /// | shifted | all of these hold for `X − 1μᵀ`, and for a shift of that |
    fn check_design(&self, x: &dyn Design) -> Result<(), BrokenLaw>;
}

impl CheckDesign for TestKit {
    fn check_design(&self, x: &dyn Design) -> Result<(), BrokenLaw> {
        let entries =
            Entries::of(x).map_err(|detail| BrokenLaw { law: "shape", group: None, detail })?;
        for (law, holds) in laws::ALL {
            self.try_law(law, |draw| holds(x, &entries, draw))?;
        }
        self.try_law("shifted", |draw| {
            let [first, second] = [(); 2].map(|()| entries.draw_shifts(draw));
            let (once, expected) = (x.shifted(&first), entries.shifted(&first));
            laws::all_hold(&*once, &expected, draw)?;
            laws::all_hold(&*once.shifted(&second), &expected.shifted(&second), draw)
                .map_err(|detail| format!("after a second shift, {detail}"))
        })
    }
}
