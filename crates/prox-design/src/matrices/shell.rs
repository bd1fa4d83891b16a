/// The methods of a matrix that only passes on to `self.0.design()`.
macro_rules! same_design_as_inner {
    () => {
        same_design_as_inner! {
            n_rows() -> usize;
            n_cols() -> usize;
            n_stored(columns: &[usize]) -> usize;
            add_product(columns: &[usize], coefficients: &[f64], out: &mut [f64]);
            transpose_product(columns: &[usize], vectors: &[f64], out: &mut [f64]);
            gram(weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]);
            squared_norms(weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]);
            narrowest_piece(columns: &[usize]) -> Option<usize>;
            range(weights: &[f64], columns: &[usize]) -> [f64; 2];
            shifted(shifts: &[f64]) -> Box<dyn Design + '_>;
            swept(weights: Option<&[f64]>, rounding: Option<Rounding>) -> Box<dyn SweptColumns + '_>;
        }
    };
    ($($method:ident($($name:ident: $kind:ty),*) $(-> $result:ty)?;)+) => {$(
        fn $method(&self, $($name: $kind),*) $(-> $result)? {
            self.0.design().$method($($name),*)
        }
    )+};
}
pub(super) use same_design_as_inner;
