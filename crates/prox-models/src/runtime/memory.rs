//! A failed allocation would end the process, so work that needs much memory asks for it first.

use crate::error::{ModelError, Result};

/// Fewer numbers than this are not worth asking for.
const LEAST_CHECKED: f64 = 1e6;
/// Reading a container's limit takes up to 0.3 ms, which would show beside work on fewer numbers.
const LEAST_CHECKED_IN_CONTAINER: f64 = 1e7;
/// The numbers that one fit holds at its peak, as measured: for each row and response, under least
/// squares and under other families; for each column; and for each coefficient.
const PER_LINEAR_ROW: f64 = 14.0;
const PER_ROW: f64 = 44.0;
pub const PER_COLUMN: f64 = 24.0;
const PER_COEFFICIENT: f64 = 12.0;

/// Refuses `what` unless the system, and any container, would give room for this many numbers now.
pub fn check_room(what: &'static str, n_values: f64) -> Result<()> {
    let bytes = 8.0 * n_values;
    let has_room = (n_values < LEAST_CHECKED || can_allocate(n_values))
        && (n_values < LEAST_CHECKED_IN_CONTAINER
            || Cgroup::read().is_none_or(|cgroup| cgroup.has_room(bytes)));
    has_room.then_some(()).ok_or(ModelError::TooLarge { what, bytes })
}

/// Refuses `n_fits` side by side, each of this many rows, columns and responses, if there is no room.
pub fn check_fits(n_fits: usize, shape: [usize; 3], is_least_squares: bool) -> Result<()> {
    let [n_rows, n_cols, n_responses] = shape.map(|count| count as f64);
    let per_row = if is_least_squares { PER_LINEAR_ROW } else { PER_ROW };
    let each = PER_COLUMN * n_cols + n_responses * (per_row * n_rows + PER_COEFFICIENT * n_cols);
    check_room("a fit of so many rows, columns and classes or responses", n_fits as f64 * each)
}

fn can_allocate(n_values: f64) -> bool {
    let mut room = Vec::<f64>::new();
    let is_given = room.try_reserve_exact(n_values as usize).is_ok();
    // An allocation that nothing uses could be compiled away.
    std::hint::black_box(room);
    is_given
}

/// A container's memory, in bytes. Past its limit an allocation succeeds, and using it kills the process.
struct Cgroup {
    /// The machine's memory, if no lower limit is set.
    limit: u64,
    machine: u64,
    /// What its processes hold, without the page cache. A memory-mapped `X` fills that cache, but the
    /// kernel frees it on demand.
    anonymous: u64,
}

impl Cgroup {
    /// The group at the root of `/sys/fs/cgroup`, version 1 or 2, which in a container is its own.
    #[cfg(target_os = "linux")]
    fn read() -> Option<Self> {
        let mut system = sysinfo::System::new();
        system.refresh_memory();
        // Without `/proc` this is 0, and `cgroup_limits` would panic.
        let machine = Some(system.total_memory()).filter(|&bytes| bytes > 0)?;
        // Its `free_memory` counts the page cache as taken.
        let limits = system.cgroup_limits()?;
        Some(Self { limit: limits.total_memory, machine, anonymous: limits.rss })
    }

    #[cfg(not(target_os = "linux"))]
    fn read() -> Option<Self> {
        None
    }

    /// Without a limit, the allocator alone decides, since it knows of swap.
    fn has_room(&self, bytes: f64) -> bool {
        self.limit >= self.machine || bytes <= self.limit.saturating_sub(self.anonymous) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GB: u64 = 1_000_000_000;

    #[test]
    fn a_container_has_room_for_its_limit_less_what_it_holds() {
        let holding = |anonymous| Cgroup { limit: 4 * GB, machine: 64 * GB, anonymous };
        assert!(holding(GB).has_room(3e9) && !holding(GB).has_room(3.1e9));
        assert!(!holding(5 * GB).has_room(1e7));
    }

    #[test]
    fn a_cgroup_without_a_limit_refuses_nothing() {
        assert!(Cgroup { limit: 64 * GB, machine: 64 * GB, anonymous: 63 * GB }.has_room(8e9));
    }

    #[test]
    fn ordinary_work_passes_and_impossible_work_is_refused() {
        assert!(check_room("work", LEAST_CHECKED_IN_CONTAINER).is_ok());
        let refusal = check_room("work", 1e17);
        assert!(matches!(refusal, Err(ModelError::TooLarge { what: "work", bytes: 8e17 })));
    }
}
