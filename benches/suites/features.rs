//! The Rust half of `features.py`, which gives it a folder of data and the features to time.

use std::error::Error;
use std::path::Path;

use proximal::Groups;
use proximal::design::{DesignRef, SparseMatrix};
use proximal::faer::{Mat, MatRef};
use proximal::losses::{Gamma, Huber, Logistic, Poisson};
use proximal::models::{
    Folds, Model, PenaltyShape, PenaltySpec, Regression, Response, Standardize,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// As in `features.py`.
const GROUP: usize = 10;
const RATIO: f64 = 0.01;
const SECONDS_PER_FEATURE: f64 = 0.2;

fn least_time<T>(call: impl Fn() -> Result<T>) -> Result<f64> {
    Ok(proximal_benches::least_time(SECONDS_PER_FEATURE, call)?.0)
}

fn time(folder: &Path, feature: &str) -> Result<f64> {
    let read = |name: &str| -> Result<Vec<f64>> {
        let bytes = std::fs::read(folder.join(name))?;
        Ok(bytes.as_chunks().0.iter().map(|&entry| f64::from_ne_bytes(entry)).collect())
    };
    let (entries, y) = (read("X")?, read("gaussian")?);
    let (n, p) = (y.len(), entries.len() / y.len());
    let x = MatRef::from_column_major_slice(&entries, n, p);
    let groups = Groups::from_sizes(vec![GROUP; p / GROUP])?;
    let settled = |regression| {
        let regression: Regression<'_> = regression;
        regression
            .groups(groups.clone())
            .standardize(Standardize::None)
            .alpha_min_ratio(RATIO)
            .n_threads(1)
    };
    let on = |y: &[f64]| Regression::new(x, y).map(settled);
    let penalised =
        |shape, is_positive| Ok(on(&y)?.builtin_penalty(PenaltySpec { shape, is_positive }));
    let scaled = |standardize| Ok(on(&y)?.standardize(standardize));
    let own = read(if feature == "multi-task" { "tasks" } else { feature }).unwrap_or_default();

    let single = Mat::from_fn(n, p, |i, j| x[(i, j)] as f32);
    let by_rows = x.transpose().to_owned();
    let pointers = Vec::from_iter((0..=p).map(|j| (j * n) as i32));
    let indices = Vec::from_iter((0..n * p).map(|t| (t % n) as i32));
    let plain = on(&y)?;
    let (path, file) = (plain.path()?, folder.join("m"));

    let regression = || -> Result<Regression<'_>> {
        match feature {
            "plain" => Ok(on(&y)?),
            "binomial" => Ok(on(&own)?.family(Logistic)),
            "poisson" => Ok(on(&own)?.family(Poisson)),
            "gamma" => Ok(on(&own)?.family(Gamma)),
            "huber" => Ok(on(&own)?.family(Huber::default())),
            "multinomial" => Ok(settled(Regression::classifier(x, &own)?)),
            "cox" => {
                let response = Response::survival(own[..n].to_vec(), &own[n..], None)?;
                Ok(settled(Regression::from_response(x, response)?))
            }
            "multi-task" => Ok(settled(Regression::multi_task(x, &own, own.len() / n)?)),
            "lasso" => Ok(on(&y)?.groups(Groups::singletons(p)?)),
            "sparse group lasso" => {
                penalised(PenaltyShape::Sparse { l1_ratio: 0.5, entry_weights: None }, false)
            }
            "elastic net" => penalised(PenaltyShape::ElasticNet { l1_ratio: 0.5 }, false),
            "MCP" => penalised(PenaltyShape::Mcp { gamma: 3.0 }, false),
            "SCAD" => penalised(PenaltyShape::Scad { gamma: 3.7 }, false),
            "positive" => penalised(PenaltyShape::GroupLasso, true),
            "overlap" => {
                let list = |j: usize| Vec::from_iter(j..p.min(j + 3 * GROUP / 2));
                Ok(on(&y)?.overlapping_groups((0..p).step_by(GROUP).map(list))?)
            }
            "scaled: auto" => scaled(Standardize::Auto),
            "scaled: columns" => scaled(Standardize::Columns),
            "scaled: groups" => scaled(Standardize::Groups),
            "scaled: orthonormal" => scaled(Standardize::Orthonormal),
            "weights" => Ok(on(&y)?.weights(&own)),
            "offsets" => Ok(on(&y)?.offsets(&own)),
            "sparse storage" => {
                let sparse = SparseMatrix::from_csc(n, p, &pointers, &indices, &entries)?;
                Ok(settled(Regression::new(DesignRef::Owned(Box::new(sparse)), &y)?))
            }
            "f32" => Ok(settled(Regression::new(&single, &y)?)),
            "row-major" => Ok(settled(Regression::new(by_rows.transpose(), &y)?)),
            _ => Err(format!("there is no feature {feature}").into()),
        }
    };
    match feature {
        "ten folds" => least_time(|| Ok(on(&y)?.folds(Folds::Random(10)).cross_validate()?)),
        "criteria" => least_time(|| Ok(plain.criteria(&path)?)),
        "refit" => least_time(|| Ok(on(&y)?.refit(&path[50], 0.0)?)),
        "stability, 20 samples" => {
            least_time(|| Ok(on(&y)?.selection_frequencies(path[50].alpha(), 20)?))
        }
        "predict" => least_time(|| Ok(path.predict(x, None)?)),
        "save and load" => least_time(|| {
            path[99].save_to(&file)?;
            Ok(Model::load(&std::fs::read(&file)?[..])?)
        }),
        _ => least_time(|| Ok(regression()?.path()?)),
    }
}

fn main() -> Result<()> {
    let mut arguments = proximal_benches::arguments().into_iter();
    let Some(folder) = arguments.next() else {
        println!("run `benches/run features`");
        return Ok(());
    };
    for feature in arguments {
        println!("{feature}\t{}", time(folder.as_ref(), &feature)?);
    }
    Ok(())
}
