//! The dense kernels at each vector width, beside faer.
//!
//! The matrix fits in the last cache. Criterion times them, and takes a filter such as `f32`.

use criterion::{Criterion, Throughput};
use proximal::design::{Element, Kernels};
use proximal::faer::linalg::matmul::matmul;
use proximal::faer::{Accum, Mat, Par};

const N: usize = 500;
const P: usize = 2000;

fn time_kernels<T: Element>(criterion: &mut Criterion, storage: &str, x: &Mat<T>, count: usize) {
    let (mut rows, mut columns) = (Mat::<f64>::ones(N, count), Mat::<f64>::ones(P, count));
    let mut group = criterion.benchmark_group(format!("{storage}, {count} vectors"));
    group.throughput(Throughput::Elements((N * P * count) as u64));
    for kernels in Kernels::available() {
        group.bench_function(format!("X'V, {} lanes", kernels.lanes()), |b| {
            b.iter(|| kernels.add_dots(x.as_ref().into(), rows.as_ref(), columns.as_mut()));
        });
        columns.fill(1.0);
        group.bench_function(format!("XB, {} lanes", kernels.lanes()), |b| {
            b.iter(|| kernels.add_combination(x.as_ref().into(), columns.as_ref(), rows.as_mut()));
        });
        rows.fill(1.0);
    }
}

fn main() {
    let second = std::time::Duration::from_secs(1);
    let criterion = Criterion::default().warm_up_time(second / 4).measurement_time(second);
    let criterion = &mut criterion.sample_size(20).configure_from_args();
    let (x, ..) = proximal_benches::simulate(N, P, 0.0);
    for count in [1, 8] {
        time_kernels(criterion, "f64", &x, count);
        let (rows, mut out) = (Mat::<f64>::ones(N, count), Mat::<f64>::zeros(P, count));
        criterion.bench_function(&format!("f64, {count} vectors/X'V, faer"), |b| {
            b.iter(|| matmul(&mut out, Accum::Add, x.transpose(), &rows, 1.0, Par::Seq));
        });
    }
    time_kernels(criterion, "f32", &Mat::from_fn(N, P, |i, j| x[(i, j)] as f32), 1);
    criterion.final_summary();
}
