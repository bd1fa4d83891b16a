use pulp::{Simd, WithSimd};

use crate::Element;

/// The `f64` in the widest register, of AVX-512.
pub const MAX_LANES: usize = 8;
/// In bytes: what one [`prefetch`] brings.
pub const CACHE_LINE: usize = 64;

pub struct Count;

impl WithSimd for Count {
    type Output = usize;

    fn with_simd<S: Simd>(self, _: S) -> usize {
        S::F64_LANES
    }
}

/// One register of `entries`, widened to `f64`.
///
/// # Safety
/// `start + S::F64_LANES` must be at most `entries.len()`, and a value of `S` must exist.
#[inline(always)]
pub unsafe fn load<S: Simd, T: Element>(entries: &[T], start: usize) -> S::f64s {
    debug_assert!(start + S::F64_LANES <= entries.len());
    // SAFETY: the caller vouches for a register's worth of entries from here. `T` is `f64` or `f32`,
    // told apart by size, and a `V4` or a `V3` exists only where there is AVX-512 or AVX2.
    unsafe {
        let first = entries.as_ptr().add(start);
        if size_of::<T>() == size_of::<f64>() {
            return first.cast::<S::f64s>().read_unaligned();
        }
        #[cfg(target_arch = "x86_64")]
        {
            use std::any::TypeId;
            use std::arch::x86_64::{_mm_loadu_ps, _mm256_cvtps_pd, _mm256_loadu_ps};
            if TypeId::of::<S>() == TypeId::of::<pulp::x86::V4>() {
                let avx512 = pulp::x86::V4::new_unchecked().avx512f;
                return bytemuck::cast(avx512._mm512_cvtps_pd(_mm256_loadu_ps(first.cast())));
            } else if TypeId::of::<S>() == TypeId::of::<pulp::x86::V3>() {
                return bytemuck::cast(_mm256_cvtps_pd(_mm_loadu_ps(first.cast())));
            }
        }
        let mut register: S::f64s = bytemuck::Zeroable::zeroed();
        let lanes: &mut [f64] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut register));
        for (lane, value) in lanes.iter_mut().enumerate() {
            *value = (*first.add(lane)).into();
        }
        register
    }
}

/// # Safety
/// `start + S::F64_LANES` must be at most `entries.len()`.
#[inline(always)]
pub unsafe fn store<S: Simd>(entries: &mut [f64], start: usize, register: S::f64s) {
    debug_assert!(start + S::F64_LANES <= entries.len());
    // SAFETY: a register is `S::F64_LANES` plain `f64`, and the caller vouches for the room.
    unsafe { entries.as_mut_ptr().add(start).cast::<S::f64s>().write_unaligned(register) }
}

/// Ones in the last `count` lanes and zeros before them, for `count ≤ S::F64_LANES`.
#[inline(always)]
pub fn last_lanes<S: Simd>(count: usize) -> S::f64s {
    const RAMP: [[f64; MAX_LANES]; 2] = [[0.0; MAX_LANES], [1.0; MAX_LANES]];
    let lanes = &RAMP.as_flattened()[MAX_LANES + count - S::F64_LANES..][..S::F64_LANES];
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(lanes))
}

/// Asks for the cache line at `start`, which may be out of range.
#[inline(always)]
pub fn prefetch<T>(_entries: &[T], _start: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and never faults, and every x86-64 processor has it.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(_entries.as_ptr().wrapping_add(_start).cast());
    }
}
