//! Saad 1993, *A flexible inner-outer preconditioned GMRES algorithm*. Keeping the preconditioned vectors makes
//! it stable even where the factor has few right digits.

use prox_core::vector::{add_scaled, dot, norm};

/// Each takes care of about one direction that the factor gets wrong.
const MAX_STEPS: usize = 80;

/// An `x` with `‖right − apply(x)‖ ≤ enough`, or the best found and `false`.
pub fn solve(
    right: Vec<f64>,
    enough: f64,
    apply: impl Fn(&[f64]) -> Vec<f64>,
    mut precondition: impl FnMut(&[f64]) -> Vec<f64>,
) -> (Vec<f64>, bool) {
    let (mut x, mut left) = (vec![0.0; right.len()], norm(&right));
    let (mut next, mut length) = (right, left);
    let (mut basis, mut directions) = (Vec::<Vec<f64>>::new(), Vec::new());
    // The Hessenberg matrix's columns after the rotations that make it triangular, and the right side after them.
    let (mut columns, mut rotations, mut factors) =
        (Vec::new(), Vec::<(f64, f64)>::new(), Vec::new());
    while left.abs() > enough && basis.len() < MAX_STEPS {
        next.iter_mut().for_each(|entry| *entry /= length);
        directions.push(precondition(&next));
        basis.push(std::mem::replace(&mut next, apply(&directions[basis.len()])));
        let project = |vector: &Vec<f64>| {
            let projection = dot(vector, &next);
            add_scaled(&mut next, -projection, vector);
            projection
        };
        let mut column = Vec::from_iter(basis.iter().map(project));
        length = norm(&next);
        for (k, &(cos, sin)) in rotations.iter().enumerate() {
            (column[k], column[k + 1]) =
                (cos * column[k] + sin * column[k + 1], cos * column[k + 1] - sin * column[k]);
        }
        let (last, pivot) = (rotations.len(), column[rotations.len()].hypot(length));
        if !pivot.is_normal() {
            break;
        }
        let (cos, sin) = (std::mem::replace(&mut column[last], pivot) / pivot, length / pivot);
        rotations.push((cos, sin));
        columns.push(column);
        factors.push(cos * left);
        left *= -sin;
    }
    for (k, column) in columns.iter().enumerate().rev() {
        let factor = factors[k] / column[k];
        add_scaled(&mut factors[..k], -factor, &column[..k]);
        add_scaled(&mut x, factor, &directions[k]);
    }
    (x, left.abs() <= enough)
}
