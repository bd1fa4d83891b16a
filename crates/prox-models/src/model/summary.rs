use std::collections::BTreeMap;
use std::fmt;

use prox_solvers::Certificate;

use super::fitted::Model;

/// One long name must not push every row of the table off the screen.
const MAX_NAME_WIDTH: usize = 60;

/// A model by group, in order of entry. It prints as a table.
///
/// ```
/// # use prox_design::faer::mat;
/// # use prox_models::Regression;
/// let x = mat![[1.0], [3.0]];
/// let path = Regression::new(&x, &[0.0, 4.0])?.group_names(["dose"]).alphas(&[1.5, 1.0]).path()?;
/// let dose = &path[1].summary().groups[0];
/// assert_eq!((&*dose.name, dose.entry_alpha, dose.spread), ("dose", Some(1.5), 1.0));
/// # Ok::<(), prox_models::ModelError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The family, the alpha, the fit and its certificate, in words.
    pub heading: String,
    /// Every group. Those that never enter come last, and the table leaves out the inactive ones.
    pub groups: Vec<GroupSummary>,
}

/// One row of a [`Summary`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GroupSummary {
    /// The group's number.
    pub group: usize,
    /// Its name.
    pub name: String,
    /// Its number of columns.
    pub size: usize,
    /// See [`Model::form`].
    pub form: Option<&'static str>,
    /// Whether it is non-zero in this model.
    pub is_active: bool,
    /// The largest alpha at which it is non-zero, if the model comes from a path that it enters.
    pub entry_alpha: Option<f64>,
    /// The standard deviation of its contribution to the predictor over the training rows; without
    /// an intercept, the root mean square. Unlike a norm of coefficients, it is free of units.
    pub spread: f64,
}

impl Model {
    /// The model by group.
    pub fn summary(&self) -> Summary {
        let ranked = self.entries.iter().enumerate();
        let entries = BTreeMap::from_iter(ranked.map(|(rank, &(k, alpha))| (k, (alpha, rank))));
        let describe = |group: usize| {
            let spread = self.spread(group);
            GroupSummary {
                group,
                name: self.group_name(group),
                size: self.columns(group).len(),
                form: self.form(group),
                is_active: spread.is_some(),
                entry_alpha: entries.get(&group).map(|entry| entry.0),
                spread: spread.unwrap_or(0.0),
            }
        };
        let mut groups: Vec<GroupSummary> = (0..self.groups().len()).map(describe).collect();
        let rank = |row: &GroupSummary| entries.get(&row.group).map_or(usize::MAX, |entry| entry.1);
        groups.sort_by(|a, b| rank(a).cmp(&rank(b)).then(b.spread.total_cmp(&a.spread)));
        let refit = self.refit_ridge.map(|ridge| format!(", refitted with ridge {ridge}"));
        let relaxed =
            (self.relaxation() < 1.0).then(|| format!(", relaxed to {}", self.relaxation()));
        let refit = refit.or(relaxed).unwrap_or_default();
        let adaptive = if self.is_adaptive() { "adaptive " } else { "" };
        let proof = match self.report.certificate {
            None => "NOT CONVERGED",
            Some(Certificate::Stationary) => "converged",
            Some(_) => "certified",
        };
        let heading = format!(
            "{adaptive}{} model at alpha {:.4e}{refit}: {} of {} groups, {:.1}% of the deviance explained\n{proof}: {}",
            self.family_name(),
            self.alpha,
            self.active_groups.len(),
            groups.len(),
            100.0 * self.deviance_explained,
            self.report,
        );
        Summary { heading, groups }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let active = || self.groups.iter().filter(|group| group.is_active);
        let width = active()
            .map(|group| group.name.chars().count())
            .fold(5, usize::max)
            .min(MAX_NAME_WIDTH);
        write!(f, "{}\n\n{:width$}  columns  enters at     spread", self.heading, "group")?;
        for GroupSummary { name, size, entry_alpha, spread, form, .. } in active() {
            let name = name.replace(char::is_control, " ");
            let entry = entry_alpha.map_or("-".into(), |alpha| format!("{alpha:.3e}"));
            write!(f, "\n{name:width$}  {size:>7}  {entry:>9}  {spread:>9.3e}")?;
            form.iter().try_for_each(|form| write!(f, "  {form}"))?;
        }
        Ok(())
    }
}
