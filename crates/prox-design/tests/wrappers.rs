//! Views pass on each optional method that still means something for their columns.

use std::sync::Mutex;

use prox_design::*;

const VALUES: [f64; 4] = [1.0, 2.0, 3.0, 4.0];

/// A matrix that records which of its optional methods are called.
struct Spy(SparseMatrix<'static>, Mutex<Vec<&'static str>>);

impl Spy {
    fn new() -> Self {
        let x = SparseMatrix::from_csc(4, 2, &[0, 2, 4], &[0, 1, 2, 3], &VALUES).unwrap();
        Self(x, Mutex::default())
    }

    fn called(&self, method: &'static str) -> &dyn Design {
        self.1.lock().unwrap().push(method);
        &self.0
    }
}

#[deny(clippy::missing_trait_methods)]
impl Design for Spy {
    prox_core::forward! { self => self.0;
        fn n_rows(&Self) -> usize;
        fn n_cols(&Self) -> usize;
        fn add_product(&Self, columns: &[usize], coefficients: &[f64], out: &mut [f64]);
        fn transpose_product(&Self, columns: &[usize], vectors: &[f64], out: &mut [f64]);
        fn gram(&Self, weights: Option<&[f64]>, left: &[usize], right: &[usize], out: &mut [f64]);
    }
    fn shifted(&self, _zeros: &[f64]) -> Box<dyn Design + '_> {
        Box::new(Repeated::new(DesignRef::Borrowed(self), vec![0, 1]))
    }
    fn hints(&self, columns: &[usize]) -> Hints {
        self.called("hints").hints(columns)
    }
    fn squared_norms(&self, weights: Option<&[f64]>, columns: &[usize], out: &mut [f64]) {
        self.called("squared_norms").squared_norms(weights, columns, out);
    }
    fn range(&self, weights: &[f64], columns: &[usize]) -> [f64; 2] {
        self.called("range").range(weights, columns)
    }
    fn sparse_column(&self, j: usize) -> Option<SparseColumn<'_>> {
        self.called("sparse_column").sparse_column(j)
    }
    fn fetch(&self, columns: &[usize]) {
        self.called("fetch").fetch(columns);
    }
    fn genotypes(&self) -> Vec<(usize, &dyn GenotypeColumns)> {
        self.called("genotypes").genotypes()
    }
    fn repacked(&self) -> Option<Repacked> {
        self.called("repacked").repacked()
    }
    fn swept(&self, w: Option<&[f64]>, rounding: Option<Rounding>) -> Box<dyn SweptColumns + '_> {
        self.called("swept").swept(w, rounding)
    }
}

/// The optional methods that `view` passes on to the method of the same name.
fn passed_on(spy: &Spy, view: &dyn Design) -> String {
    let weights = vec![1.0; view.n_rows()];
    let calls: [(&str, &dyn Fn()); 8] = [
        ("hints", &|| assert_eq!((view.hints(&[0]).is_sparse, view.n_stored(&[0])), (true, 2))),
        ("squared_norms", &|| view.squared_norms(None, &[0], &mut [0.0])),
        ("fetch", &|| view.fetch(&[0])),
        ("swept", &|| drop(view.swept(None, None))),
        ("range", &|| assert_eq!(view.range(&weights, &[0]), [0.0, 2.0])),
        ("sparse_column", &|| drop(view.sparse_column(0))),
        ("genotypes", &|| drop(view.genotypes())),
        ("repacked", &|| drop(view.repacked())),
    ];
    let passed = calls.into_iter().filter_map(|(method, call)| {
        spy.1.lock().unwrap().clear();
        call();
        spy.1.lock().unwrap().contains(&method).then_some(method)
    });
    Vec::from_iter(passed).join(" ")
}

#[test]
fn each_view_passes_on_what_it_can() {
    let spy = Spy::new();
    let x = || DesignRef::Borrowed(&spy);
    let by_all = "hints squared_norms fetch swept";
    assert_eq!(passed_on(&spy, &WithOnes(x())), by_all);
    assert_eq!(passed_on(&spy, &Stacked::new(x(), 2)), by_all);
    assert_eq!(passed_on(&spy, &Recombined::new(x(), Recombination::identity(2).into())), by_all);

    let with_columns = format!("{by_all} range sparse_column");
    let repeated = Repeated::new(x(), vec![0, 1, 1]);
    assert_eq!(passed_on(&spy, &repeated), with_columns);
    let owned = DesignRef::Owned(Box::new(repeated)).into_shifted(&[0.0; 3]);
    assert_eq!(passed_on(&spy, &*owned), with_columns);

    // Its parts share one store, which sweeps through their sparse columns.
    let joined = SideBySide::new(vec![Part::Matrix(x())]).unwrap();
    let expected = "hints squared_norms fetch range sparse_column genotypes";
    assert_eq!(passed_on(&spy, &joined), expected);
}
