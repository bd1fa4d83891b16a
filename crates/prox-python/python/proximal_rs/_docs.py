"""The text that docstrings share, written once."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

from ._native import families

Subject = TypeVar("Subject", bound=Callable[..., Any])

#: Without defaults, which come from each signature.
PARAMETERS = """\
X : array, sparse matrix or data frame of shape (n_samples, n_features)
    The variables. A frame's columns of text or categories are factors, and a fitted model matches a
    frame's columns by name. X is never changed. Arrays of float64, float32 or int8 are not copied,
    so they may be memory-mapped. To fit, predict or score, X may be a Dask array or data frame,
    whose rows stay on their workers.
y : array-like of shape (n_samples,)
    The response. A classifier and "multinomial" take labels of any type. "binomial" takes two
    labels, of which the larger is positive, or proportions of successes. "gaussian" may have a
    column for each of several responses, and a group is then selected for all of them at once.
    "cox" takes a `Survival`, scikit-survival's array, an array with the columns time, event and
    optionally stratum, or a frame with only those names and optionally start. A row of weight 0 may
    hold anything.
times : array-like of shape (n_times,)
    The times at which to evaluate the curves, in the same unit as in the fit. Durations are counted
    in days.
stratum : label, or array-like of shape (n_samples,)
    Each subject's stratum, or one label for all. It is needed if the fit had strata.
groups : labels, lists, mapping, int or callable
    Which columns are selected together. Give one label per column, lists of columns, a mapping from
    each group's name to its columns, the size of adjacent blocks, or a function from a column's
    name to its label, such as `by_variable`. Columns are given by position or by name. None makes
    each column a group, which is the lasso. Wrap groups that share columns in `Overlapping`. A
    column that `terms` names and no group lists is a group of its own.
ungrouped : {"refuse", "unpenalized", "single", "drop"}
    What becomes of a column that is in no group. "refuse" raises an error, "unpenalized" keeps it
    in every model without a penalty, "single" makes it a group of its own, and "drop" gives it a
    coefficient of 0.
terms : str, term or list of them
    How the variables enter the model. "additive" gives every number with at least 10 distinct
    values a smooth curve, and "pairs" adds an interaction for every two variables. `Spline`,
    `Linear`, `Interaction` and `Unpenalized` apply to the variables that they name. By default,
    numbers enter as straight lines and factors by their levels.
missing : {"refuse", "indicate"}
    What to do with missing values in X. "refuse" raises an error. "indicate" replaces a missing
    number by the mean, and gives a missing level the average effect. If a variable is missing in at
    least ten rows, or in a tenth of the rows, being missing also gets a coefficient.
variable : label
    The name of a column of X, or its position if the columns have no names.
first : label
    The name of one variable.
second : label
    The name of the other variable.
term : label
    A variable's name, or "first:second" for an interaction.
family : str or Family
    One of {families}.
    `Tweedie`, `NegativeBinomial` and `Quantile` set their family's parameter.
alphas : array-like
    The strengths of the penalty, in any order. An integer is taken as `n_alphas`. The default grid
    falls geometrically from the smallest alpha at which every penalised group is zero.
group_weights : mapping or array-like
    Each group's factor on the penalty, as a mapping from its label or as a sequence. A sequence
    follows the sorted labels if `groups` has one label per column, and otherwise the groups as
    given. 0 leaves a group unpenalised, and inf leaves it out. The default is the square root of
    the group's size, but 1 under `Slope`, `GeneralizedLasso` and a `BlockPenalty`.
sample_weight : array-like of shape (n_samples,)
    Each row's weight in the mean loss. Whole numbers count as repeated rows.
class_weight : dict or "balanced"
    A factor on the weight of each class's rows, by label. A class that is not named gets 1.
    "balanced" gives every class the same total weight. The factors are computed from all rows, and
    every fold is fitted and scored with them.
offset : array-like of shape (n_samples,)
    A known part of the linear predictor, such as the logarithm of an exposure. A model that was
    fitted with an offset needs one to predict.
fit_intercept : bool
    Whether to fit an intercept, which is not penalised.
standardize : bool or {"auto", "columns", "groups", "orthonormal"}
    How columns are scaled for the penalty. Coefficients are always reported in your own units.
    "columns" or True gives each column variance 1, and "groups" gives each group one scale. "auto"
    scales by column, but by group for a factor's levels or a spline basis. "orthonormal" also
    decorrelates each group, so that its encoding does not affect selection. False scales nothing.
tol : float
    A fit ends when its duality gap, which bounds how far the objective is above its minimum, is at
    most `tol` times the objective. Where no gap is known, `tol` bounds the relative violation of
    the optimality conditions.
n_threads : int
    The number of threads for folds and long passes over X. The default is every core that the
    process may use. Results do not depend on it.
penalty : Penalty
    A penalty in place of the group lasso: `SparseGroupLasso`, `GroupElasticNet`, `GroupMCP`,
    `GroupSCAD`, `LatentGroupLasso`, `Slope`, `GeneralizedLasso`, or your own `BlockPenalty`.
positive : bool
    Whether to keep the coefficients of all groups at or above zero. The intercept, `Unpenalized`
    variables and ungrouped columns that are unpenalised may have any sign.
adaptive : bool
    Whether to divide each group's weight by the root mean square of its standardised coefficients
    in a ridge fit, so that strong groups are shrunk less. Each fold makes its own ridge fit.
relax : float, bool or list of floats
    Above 0 and at most 1. The groups that alpha selects are fitted again at ``relax * alpha``, also
    within each fold. True is 0.1, and False is 1. A CV estimator can choose from a list.
huber_delta : float
    The residual at which the Huber loss turns from quadratic to linear, in the units of y. The
    default is 1.345 robust standard deviations of the residuals of a pilot fit.
n_alphas : int
    The number of alphas in the default grid.
alpha_min_ratio : float
    The last alpha of the default grid divided by the first. The default is 1e-4 with more rows than
    columns, and otherwise 1e-2. Some penalties and losses adjust it: an elastic net, for example,
    goes on until its ridge part is small too.
max_active_groups : int
    End the path at the first alpha with at least this many non-zero penalised groups.
max_iter : int
    The largest number of sweeps over the groups at one alpha.
progress : bool
    Whether to show a progress bar. It needs tqdm.
alpha : float
    The strength of the penalty, which glmnet calls lambda. The loss beside it is half the mean
    deviance, which for classes is the mean log loss. None stands for 1, or under "sqrt" for the
    pivotal alpha, which is found by simulating noise and needs no cross-validation.
warm_start : bool
    Whether to start from the previous ``coef_``. It has no effect under MCP or SCAD, which always
    start from larger alphas, or where X is encoded by terms.
l1_ratio : float or list of them
    The s of the formula, from 0 to 1. A CV estimator can choose from a list, on the same folds.
entry_weights : array-like of shape (n_features,)
    The v of the formula, which is 1 by default. All coefficients of a frame's variable get the
    variable's weight. A Series that has names of X's columns is matched by name.
cv : int, splitter, iterable of splits, or one label per row
    The folds. A number gives that many random folds, which are stratified for classes. With one
    label per row, each label is a fold, and rows labelled -1 are always in the training set, as in
    ``PredefinedSplit``.
cv_groups : array-like of shape (n_samples,)
    Rows with the same label stay in one fold. The folds get about equal numbers of rows, and of
    each class. With fewer labels than `cv`, each label is a fold.
scoring : str
    The held-out score: "deviance", "squared_error" or "absolute_error". Classes also take
    "misclassification", and two classes take "auc". "cox" takes only "deviance" and "concordance",
    which is Harrell's C within strata.
rule : {"best", "1se"}
    "best" takes the alpha with the best mean score. "1se" takes the largest alpha whose score is
    within one standard error of the best.
random_state : int, RandomState or None
    The seed of the random folds, or of the random halves of the rows.
n_samples : int
    The number of random halves of the rows to fit.
max_false : float
    The largest acceptable bound on the expected number of falsely selected groups.
threshold : float
    The fraction of the halves that must choose a group for it to be selected. It is above 0.5, and
    at most 1.
n_pairs : int
    How many times the rows are split into two halves.
unimodal : bool
    Whether to assume that, for a group of noise, the number of pairs in which both halves choose it
    has a unimodal distribution. The assumption roughly halves the bound.
ridge : float
    Adds ``ridge / 2`` times the squared norm of the standardised coefficients. Selected groups
    often separate the classes, and then there is no fit without it.
link : bool
    Whether to return the linear predictor instead of the mean.
response : int
    Which response or multinomial class to describe, if there are several. It is always a position,
    counted from 0, and never a label: ``response=1`` is ``classes[1]``.
data : data frame
    The rows of X before encoding. A group is plotted against the variable of its name, or against
    its only column, and otherwise as a histogram.
max_groups : int
    The largest number of groups to plot.
ax : matplotlib.axes.Axes
    The axes to draw on. By default a new figure is made.
index : int
    The position of a model in the path.
file : str or path
    The JSON file.
"""

#: What a docstring may name in braces.
PASSAGES = {
    "{families}": ", ".join(f'"{name}"' for name in families()),
    "{regressor}": """\
coef_ : ndarray of shape (n_features,) or (n_responses, n_features)
    Only if each column of X has one coefficient. For factors and curves, see `coef_table`.
intercept_ : float or ndarray of shape (n_responses,)""",
    "{classifier}": """\
classes_ : ndarray
    The labels, sorted.
coef_ : ndarray of shape (1, n_features), or (n_classes, n_features) for more than two
    Only if each column of X has one coefficient. For factors and curves, see `coef_table`.
intercept_ : ndarray of shape (1,) or (n_classes,)""",
    "{fitted}": """\
active_groups_ : list
    The labels of the groups that are not zero.
dual_gap_ : float
    A proven bound on how far the objective is above its minimum. It is NaN if the fit was certified
    by ``model_.kkt_residual`` instead.
feature_importances_ : ndarray of shape (n_features,)
    For each column, the standard deviation of its group's contribution to the linear predictor,
    scaled so that they sum to 1.
n_iter_ : int
model_ : Model
n_features_in_, feature_names_in_
    The number of columns in the fit, and their names if those are all text.""",
    "{cross_validated}": """\
alpha_ : float
    ``alpha_best_`` or ``alpha_1se_``, according to `rule`.
alphas_, cv_scores_, cv_standard_errors_ : ndarray of shape (n_alphas,)
    The cross-validation curve. Lower scores are better, except for "auc" and "concordance".
l1_ratio_, relax_ : float
    The chosen values, which the other attributes describe. ``l1_ratio_`` is None if the penalty
    has no such parameter.
cv_results_ : DataFrame
    Every candidate's curve, with a row for each alpha.
fold_scores_ : ndarray of shape (n_folds, n_alphas)
at_edge_ : bool
    Whether the best alpha is the smallest tried, so that a smaller one might be better.
n_left_out_ : int
    The number of held-out rows that were not scored, because an extreme value in X would have let
    them decide alpha alone. They are still used for fitting.
left_out_ : ndarray of shape (n_left_out_,)
    Those rows' positions. It is None for a Dask X.
out_of_fold_ : ndarray of shape (n_samples,)
    Each row's mean response at ``alpha_``, from the fits that left it out; NaN if none did.
    It is None for a Dask X.
path_ : Path
    The models on all rows.""",
}

_ENTRIES = {
    name: (kind, text)
    for name, kind, text in re.findall(r"(?m)^(\w+) : (.*)((?:\n    .*)+)", PARAMETERS)
}


def documented(subject: Subject) -> Subject:
    """Gives a docstring a first section with its signature's parameters, and fills in passages."""
    if subject.__doc__ is not None:  # python -OO drops docstrings.
        parameters = inspect.signature(subject).parameters.values()
        entries = [_entry(it) for it in parameters if it.name not in ("self", "cls")]
        intro, *sections = re.split(r"\n\n(?=\w+\n---)", inspect.cleandoc(subject.__doc__))
        text = "\n\n".join([intro, "\n".join(["Parameters", "----------", *entries]), *sections])
        subject.__doc__ = re.sub(r"\{\w+\}", lambda name: PASSAGES[name[0]], text)
    return subject


def _entry(parameter: inspect.Parameter) -> str:
    kind, text = _ENTRIES[parameter.name]
    if parameter.default is not parameter.empty:
        kind += ", optional" if parameter.default is None else f", default={parameter.default!r}"
    return f"{parameter.name} : {kind}{text}"
