use crate::{DesignError, Result};

/// The integer type of a sparse matrix's pointers and indices: `u32`, `i32`, `u64`, `i64` or
/// `usize`.
pub trait SparseIndex: sealed::Integer {}

mod sealed {
    pub trait Integer: bytemuck::Pod + Default + TryFrom<usize> + Send + Sync {
        fn to_i128(self) -> i128;
        /// For an index that has been checked.
        fn to_usize(self) -> usize;
    }
}

macro_rules! impl_sparse_index {
    ($($integer:ty),*) => {$(
        impl SparseIndex for $integer {}
        impl sealed::Integer for $integer {
            #[inline(always)]
            fn to_i128(self) -> i128 {
                self as i128
            }
            #[inline(always)]
            fn to_usize(self) -> usize {
                self as usize
            }
        }
    )*};
}
impl_sparse_index!(u32, i32, u64, i64, usize);

#[inline]
pub fn checked(
    argument: &'static str,
    position: usize,
    index: impl SparseIndex,
    least: usize,
    most: usize,
) -> Result<usize> {
    let value = index.to_i128();
    if (least as i128..=most as i128).contains(&value) {
        Ok(index.to_usize())
    } else {
        Err(DesignError::Index { argument, position, value, least, most })
    }
}
