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
    A frame's columns of text or categories are factors.
    A model matches a frame's columns by name.
    It is never changed. Arrays of float64 or float32 are not copied, so they may be
    memory-mapped. To fit, predict or score, it may be a Dask array or data frame, whose rows stay
    on their workers.
y : array-like of shape (n_samples,)
    For "binomial": labels of any type, of which the larger is positive, or shares of successes.
    For "multinomial": labels. For "cox": a `Survival`, scikit-survival's array, an array with the
    columns time, event and optionally stratum, or a frame with only those names and start.
    For "gaussian", several columns are several responses, which each group spans. A classifier
    takes labels. A row of weight 0 may hold anything.
times : array-like of shape (n_times,)
    In the unit of the fit's times. Durations count in days, as they do there.
stratum : label, or array-like of shape (n_samples,)
    Each subject's, if the fit had strata.
groups : labels, lists, mapping, int or callable
    One label per column; lists of columns; a mapping from a name to columns; a block size; or
    a function from a column's name to its label, such as `by_variable`. Columns are indices or
    names. None gives the lasso. Wrap groups that share columns in `Overlapping`. A column that
    `terms` names and no group lists is a group of its own.
ungrouped : {"refuse", "unpenalized", "single", "drop"}
    What becomes of a column that `groups` leave out or label as missing: an error, a place in
    every model without a penalty, a group of its own, or a coefficient of 0.
terms : str, term or list of them
    How variables enter: "additive" gives numbers smooth curves, and "pairs"
    adds all interactions of two. A list may also hold `Spline`, `Linear`, `Interaction` and
    `Unpenalized`. Variables that it does not name stay as they are.
missing : {"refuse", "indicate"}
    "indicate" gives a missing number the mean, and a missing level the average effect. A variable
    that is missing in ten rows or more, or in a tenth of them, also gets a column for that.
variable : label
    The name of a column of X, or its number if they have none.
first : label
    The name of one variable.
second : label
    The name of the other.
term : label
    A variable's name, or two that are joined by a colon.
family : str or Family
    One of {families}.
    `Tweedie`, `NegativeBinomial` and `Quantile` set their family's parameter.
alphas : array-like
    The strengths, in any order; an integer is `n_alphas`. By default they fall from the
    smallest at which every group is zero.
group_weights : mapping or array-like
    By label; or in the order of sorted labels, or else of the groups as given. 0 is not
    penalised, and inf is left out. The default is the root of the group's size.
sample_weight : array-like of shape (n_samples,)
    How much each row counts. Whole numbers count as repeated rows.
class_weight : dict or "balanced"
    A factor on each row's weight, by its label; 1 for a class that is not named. "balanced" gives
    every class the same total weight. Folds are fitted and scored with the factors of all rows.
offset : array-like of shape (n_samples,)
    A known part of the linear predictor. A model that was fitted with one needs one to predict.
fit_intercept : bool
    Whether to fit a constant, which is not penalised.
standardize : bool or {"auto", "columns", "groups", "orthonormal"}
    The scale on which coefficients are penalised; they come back in your own units. "auto"
    scales each column, but gives a factor's levels or a spline basis one scale for its group.
    True is "columns". Under "orthonormal", a variable's encoding does not affect selection.
tol : float
    A fit ends when its duality gap is at most `tol` times its objective.
n_threads : int
    By default, every core that the process may use. Results do not depend on it.
penalty : Penalty
    `SparseGroupLasso`, `GroupElasticNet`, `GroupMCP`, `GroupSCAD`, `LatentGroupLasso`, `Slope`,
    `GeneralizedLasso`, or your own `BlockPenalty`.
positive : bool
    Whether to keep the coefficients of all groups at or above zero, but for those of `Unpenalized`
    and ungrouped columns. It takes no curves or interactions.
adaptive : bool
    Whether to divide each group's weight by its size in a ridge fit, so that large groups are
    shrunk less. Each fold makes its own ridge fit.
relax : float, bool or list of floats
    Above 0 and at most 1. The groups that alpha selects are fitted again at this share of it, in
    each fold anew. True is 0.1, and False is 1. A CV estimator chooses from a list.
huber_delta : float
    Where the Huber loss turns linear, in the units of y. By default it is 1.345 times a robust
    scale of the residuals.
n_alphas : int
    The length of the default grid.
alpha_min_ratio : float
    Its last alpha over its first: 1e-4 with more rows than columns, and otherwise 1e-2. An
    elastic net goes on until its ridge is that small too.
max_active_groups : int
    End the path at the first alpha with this many active groups.
max_iter : int
    The most sweeps at one alpha.
progress : bool
    Whether to show a bar. Needs tqdm.
alpha : float
    The penalty's strength, beside the mean of half the deviance: for classes, the mean log loss.
    None is 1, or for "sqrt" the pivotal alpha, which needs no cross-validation.
warm_start : bool
    Whether to start from ``coef_``. MCP and SCAD always start from larger alphas instead.
l1_ratio : float or list of them
    s, from 0 to 1. A CV estimator chooses from a list, on the same folds.
entry_weights : array-like of shape (n_features,)
    v, which is 1 by default. All columns of a frame's variable share one.
cv : int, splitter, iterable of splits, or one label per row
    A number gives shuffled folds, stratified for classes. Each label is a fold, except -1, whose
    rows always train, as in ``PredefinedSplit``.
cv_groups : array-like of shape (n_samples,)
    Rows with the same label stay in one fold. The folds get about equal numbers of rows, and of
    each class. With fewer labels than `cv`, each label is a fold.
scoring : str
    Or "squared_error" or "absolute_error"; for classes also "misclassification" or "auc".
    For "cox", only "concordance": Harrell's, within strata.
rule : {"best", "1se"}
    "1se" takes the largest alpha within one standard error of the best score.
random_state : int, RandomState or None
    The seed of random folds, or of half-samples.
n_samples : int
    How many half-samples to fit.
max_false : float
    The most false selections to expect.
threshold : float
    The share of halves that must choose a group: above 0.5, and at most 1.
n_pairs : int
    How often to split the rows in two.
unimodal : bool
    Whether to assume that the number of pairs in which both halves choose a group of noise has one
    mode. That about halves the bound.
ridge : float
    Adds ``ridge / 2`` times the squared norm of the standardised coefficients. Selected groups
    often separate the classes, and then there is no fit without it.
link : bool
    Whether to give the linear predictor instead.
response : int
    Which response or multinomial class, if there are several.
data : data frame
    The rows of X before encoding. A group is plotted against the variable of its name, or against
    its only column, and otherwise as a histogram.
max_groups : int
    The most groups to plot.
ax : matplotlib.axes.Axes
    Where to draw, if not in a new figure.
index : int
    A place in the path.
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
    A proven bound on how far the objective is above its minimum.
feature_importances_ : ndarray of shape (n_features,)
    The spread of each column's group, scaled so that they sum to 1.
n_iter_ : int
model_ : Model
n_features_in_, feature_names_in_
    The number of columns in the fit, and their names if those are all text.""",
    "{cross_validated}": """\
alpha_ : float
    The chosen one of ``alpha_best_`` and ``alpha_1se_``.
alphas_, cv_scores_, cv_standard_errors_ : ndarray of shape (n_alphas,)
    The curve. Lower scores are better, except for "auc" and "concordance".
l1_ratio_, relax_ : float
    The chosen ones, which the other attributes describe. Without a ratio, the first is None.
cv_results_ : DataFrame
    Every candidate's curve, with a row for each alpha.
fold_scores_ : ndarray of shape (n_folds, n_alphas)
at_edge_ : bool
    Whether the best alpha is the smallest tried, so that a smaller one might be better.
n_left_out_ : int
    How many rows count in no score, because a wild value would let them choose the model alone.
    They are still fitted.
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
