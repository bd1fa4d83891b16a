use super::set::{Set, impl_penalty_for_set};

/// The constraint that at most `count` entries are non-zero. It is not convex.
///
/// ```
/// use prox_core::{BallL0, Penalty};
///
/// let mut x = [1.0, -3.0, 2.0];
/// BallL0::new(2).prox(&mut x, 1.0);
/// assert_eq!(x, [0.0, -3.0, 2.0]);
/// ```
#[derive(Clone, Debug)]
pub struct BallL0 {
    count: usize,
}

impl BallL0 {
    /// Of entries that tie, the earlier are kept.
    pub fn new(count: usize) -> Self {
        Self { count }
    }
}

impl Set for BallL0 {
    const IS_CONVEX: bool = false;
    const IS_SYMMETRIC: bool = true;

    fn project(&self, x: &mut [f64]) {
        if self.count < x.len() {
            let mut order = Vec::from_iter(0..x.len());
            let larger = |&a: &usize, &b: &usize| x[b].abs().total_cmp(&x[a].abs()).then(a.cmp(&b));
            order.select_nth_unstable_by(self.count, larger);
            order[self.count..].iter().for_each(|&j| x[j] = 0.0);
        }
    }
}

impl_penalty_for_set!(BallL0);
