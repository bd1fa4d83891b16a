//! Views that own what they look at.

use faer::Mat;
use self_cell::self_cell;

use crate::{Design, DesignError, DesignRef, IntoDesign, Rounding, SweptColumns};

/// A design that is a view of its `$owner`.
macro_rules! owning {
    ($name:ident $(<$life:lifetime>)?, $cell:ident, $owner:ty) => {
        self_cell! {
            struct $cell$(<$life>)? {
                owner: $owner,
                #[covariant]
                dependent: DesignRef,
            }
        }

        impl$(<$life>)? $cell$(<$life>)? {
            fn design(&self) -> &dyn Design {
                &**self.borrow_dependent()
            }
        }

        struct $name$(<$life>)?($cell$(<$life>)?);

        impl$(<$life>)? Design for $name$(<$life>)? {
            crate::forward::same_design_as_inner!();
        }
    };
}

owning!(OwnEntries, EntriesCell, Mat<f64>);
owning!(OwnDesign<'a>, DesignCell, DesignRef<'a>);

impl<'a> IntoDesign<'a> for Mat<f64> {
    fn into_design(self) -> Result<DesignRef<'a>, DesignError> {
        let cell = EntriesCell::try_new(self, |entries| entries.into_design())?;
        Ok(DesignRef::Owned(Box::new(OwnEntries(cell))))
    }
}

impl DesignRef<'_> {
    /// As [`Design::shifted`], but the view keeps this matrix.
    pub fn into_shifted(self, shifts: &[f64]) -> Self {
        Self::Owned(match self {
            Self::Borrowed(x) => x.shifted(shifts),
            x => Box::new(OwnDesign(DesignCell::new(x, |x| DesignRef::Owned(x.shifted(shifts))))),
        })
    }
}
