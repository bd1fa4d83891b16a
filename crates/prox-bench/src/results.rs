use std::fmt;

use crate::Trace;

/// The traces of a [`Race`](crate::Race). It prints as a Markdown table of the time to each accuracy,
/// with a dash for one that was not reached.
///
/// ```
/// use prox_bench::{GroupLasso, Race, Simulation};
///
/// let problem = GroupLasso::relative(Simulation::default().draw()?, 0.5)?;
/// let results = Race::new(&problem).solver("ours", prox_solvers::Fista::default()).run()?;
/// assert!(results.to_string().starts_with("| Time to relative duality gap |"));
/// assert!(results.svg()?.starts_with("<svg"));
/// # Ok::<(), prox_bench::BenchError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Results {
    pub(crate) traces: Vec<Trace>,
    pub(crate) accuracies: Vec<f64>,
    pub(crate) error_name: String,
}

impl Results {
    /// One per solver, in the order in which they were entered.
    pub fn traces(&self) -> &[Trace] {
        &self.traces
    }

    fn header(&self) -> Vec<String> {
        let mut cells = vec![format!("Time to {}", self.error_name)];
        cells.extend(self.accuracies.iter().map(|accuracy| format!("{accuracy:e}")));
        cells.push("End".into());
        cells
    }

    fn row(&self, trace: &Trace) -> Vec<String> {
        let time = |&accuracy| trace.time_to(accuracy).map_or("-".into(), |t| format!("{t:.1?}"));
        let mut cells = vec![trace.name.clone()];
        cells.extend(self.accuracies.iter().map(time));
        cells.push(trace.end.to_string());
        cells
    }
}

/// `text` without the control characters that would break a table's row or an SVG file.
pub(crate) fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = vec![self.header()];
        rows.extend(self.traces.iter().map(|trace| self.row(trace)));
        rows.iter_mut().flatten().for_each(|cell| *cell = one_line(cell).replace('|', "\\|"));
        let width = |k: usize| rows.iter().map(|row| row[k].chars().count()).fold(0, usize::max);
        let widths = Vec::from_iter((0..rows[0].len()).map(width));
        rows.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
        for row in rows {
            for (cell, width) in row.iter().zip(&widths) {
                write!(f, "| {cell}{} ", " ".repeat(width - cell.chars().count()))?;
            }
            writeln!(f, "|")?;
        }
        Ok(())
    }
}
