//! A cross-validated logistic group lasso, with a progress bar and two plots.
//!
//! The plots go to the folder given as an argument, or else to the temporary one.

use std::ops::ControlFlow;
use std::path::PathBuf;

use indicatif::ProgressBar;
use proximal::prelude::*;
use proximal_examples::{Data, Result, breast_cancer, plots};

fn main() -> Result<()> {
    let Data { x, y, groups, names } = breast_cancer()?;
    let bar = ProgressBar::new(0);
    let regression = Regression::new(&x, &y)?.family(Logistic).groups(groups).group_names(names);
    let cv = regression
        .observer(|progress| {
            bar.set_length(progress.total as u64);
            bar.set_position(progress.finished as u64);
            ControlFlow::Continue(())
        })
        .cross_validate()?;
    bar.finish_and_clear();

    let choice = &cv.one_standard_error;
    println!("{}\n", choice.model.summary());
    let is_wrong = |(chance, y): &(&f64, &f64)| (**chance > 0.5) != (**y == 1.0);
    let n_wrong = choice.out_of_fold.iter().zip(&y).filter(is_wrong).count();
    println!("out of fold, {n_wrong} of {} tumours are misclassified", y.len());

    let folder = std::env::args_os().nth(1).map_or_else(std::env::temp_dir, PathBuf::from);
    for (name, svg) in [("path", plots::path(&cv)?), ("curve", plots::curve(&cv)?)] {
        let file = folder.join(format!("breast_cancer_{name}.svg"));
        std::fs::write(&file, svg)?;
        println!("wrote {}", file.display());
    }
    Ok(())
}
