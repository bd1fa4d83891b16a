/// A point, with the loss and its gradient there.
#[derive(Clone, Default)]
pub struct Evaluated {
    pub beta: Vec<f64>,
    pub gradient: Vec<f64>,
    pub loss: f64,
}
