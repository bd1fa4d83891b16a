use super::laws::{TOL, require};
use super::{BrokenLaw, TestKit, agree};
use crate::LinearOperator;
use crate::vector::{difference, dot, norm};

/// Power steps, which bring a vector's gain near the norm.
const POWER_STEPS: usize = 8;

impl TestKit {
    /// Checks an operator:
    ///
    /// | Law | What must hold |
    /// |---|---|
    /// | overwriting | neither product depends on what `out` held |
    /// | linearity | `L(x − x′) = Lx − Lx′` |
    /// | adjoint | `⟨Lx, y⟩ = ⟨x, Lᵀy⟩` |
    /// | norm | `‖Lx‖ ≤ norm · ‖x‖` |
    /// | entries | they give the same product |
    ///
    /// ```
    /// use prox_core::{Differences, testkit::TestKit};
    ///
    /// TestKit::default().check_operator(&Differences::grid(3, 4)?)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn check_operator(&self, operator: &dyn LinearOperator) -> Result<(), BrokenLaw> {
        let (n, m) = (operator.n_inputs(), operator.n_outputs());
        self.try_law("overwriting", |draw| {
            let (x, y, mut image, mut back) = (draw(n), draw(m), draw(m), draw(n));
            operator.apply(&x, &mut image);
            operator.adjoint(&y, &mut back);
            agree(&image, &operator.image(&x), norm(&image))?;
            agree(&back, &operator.adjoint_image(&y), norm(&back))
        })?;
        self.try_law("linearity", |draw| {
            let (x, other) = (draw(n), draw(n));
            let (a, b) = (operator.image(&x), operator.image(&other));
            let of_difference = operator.image(&difference(&x, &other));
            agree(&of_difference, &difference(&a, &b), norm(&a) + norm(&b))
        })?;
        self.try_law("adjoint", |draw| {
            let (x, y) = (draw(n), draw(m));
            let (image, back) = (operator.image(&x), operator.adjoint_image(&y));
            agree(&[dot(&x, &back)], &[dot(&image, &y)], norm(&image) * norm(&y))
        })?;
        self.try_law("norm", |draw| {
            let Some(claimed) = operator.norm() else { return Ok(()) };
            let x = (0..POWER_STEPS).fold(draw(n), |x, _| {
                let length = norm(&x).max(f64::MIN_POSITIVE);
                operator.adjoint_image(&operator.image(&x)).iter().map(|x| x / length).collect()
            });
            let length = norm(&operator.image(&x));
            require(length <= claimed * norm(&x) * (1.0 + TOL), || {
                format!("it is {claimed}, but a vector grows by {}", length / norm(&x))
            })
        })?;
        let Some(entries) = operator.entries() else { return Ok(()) };
        self.try_law("entries", |draw| {
            require(entries.n_inputs() == n, || "they have another number of columns".into())?;
            let x = draw(n);
            let image = operator.image(&x);
            agree(&entries.image(&x), &image, norm(&image))
        })
    }
}
