//! Views that own what they look at.

use faer::Mat;
use self_cell::self_cell;

use crate::{Design, DesignRef, GenotypeColumns, IntoDesign, Result};

enum Owner<'a> {
    Entries(Mat<f64>),
    Design(DesignRef<'a>),
}

self_cell! {
    struct Owning<'a> {
        owner: Owner<'a>,
        #[covariant]
        dependent: DesignRef,
    }
}

impl Owner<'_> {
    fn view(&self, shifts: &[f64]) -> Result<DesignRef<'_>> {
        match self {
            Self::Entries(entries) => entries.into_design(),
            Self::Design(x) => x.shifted(shifts).into_design(),
        }
    }
}

#[deny(clippy::missing_trait_methods)]
impl Design for Owning<'_> {
    crate::forward::forward_design!(self => self.borrow_dependent());
    prox_core::decline! { fn genotypes(&Self) -> Vec<(usize, &dyn GenotypeColumns)>; }
}

impl<'a> IntoDesign<'a> for Mat<f64> {
    fn into_design(self) -> Result<DesignRef<'a>> {
        let owning = Owning::try_new(Owner::Entries(self), |owner| owner.view(&[]))?;
        Ok(DesignRef::Owned(Box::new(owning)))
    }
}

impl DesignRef<'_> {
    /// As [`Design::shifted`], but the view keeps this matrix.
    pub fn into_shifted(self, shifts: &[f64]) -> Self {
        if let Self::Borrowed(x) = self {
            return Self::Owned(x.shifted(shifts));
        }
        let owning = Owning::try_new(Owner::Design(self), |owner| owner.view(shifts));
        Self::Owned(Box::new(owning.expect("a design is not checked again")))
    }
}
