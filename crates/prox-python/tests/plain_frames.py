"""A frame's terms as a matrix with groups, by the rules in the manual, in plain NumPy."""

import json

import numpy as np
from scipy.interpolate import CubicSpline

from proximal_rs import Interaction, LatentGroupLasso, Unpenalized


def saved_curves(model, file):
    """Each curve's knots and its columns' values there. Only these are taken from the library."""
    model.save(file)
    variables = json.loads(file.read_text())["model"]["encoding"]["variables"]
    return {entry["name"]: entry["coding"].get("number", {}).get("curve") for entry in variables}


def curve_columns(curve, values):
    """Natural splines that go on straight for a tenth of their span, and are 0 where missing."""
    first, last = curve["knots"][0], curve["knots"][-1]
    spline = CubicSpline(curve["knots"], np.transpose(curve["columns"]), bc_type="natural")
    inside = values.clip(first, last)
    beyond = (values - inside).clip(-(last - first) / 10, (last - first) / 10)
    return np.nan_to_num(spline(inside) + beyond[:, None] * spline(inside, 1))


def has_indicator(is_missing, weights):
    counts = weights if np.all(weights % 1 == 0) else np.ones(len(weights))
    return counts @ is_missing >= min(10, 0.1 * counts.sum())


def factor_columns(series, weights):
    is_missing = series.isna().to_numpy()
    levels = sorted(set(series.dropna()))
    columns = np.column_stack([series.isin([level]) for level in levels]).astype(float)
    if has_indicator(is_missing, weights):
        return np.c_[columns, is_missing]
    columns[is_missing] = weights @ columns / (weights @ ~is_missing)
    return columns


class Columns:
    """A matrix that is built from blocks, each of which is scaled to a mean variance of 1."""

    def __init__(self, weights, is_centred):
        self.share, self.is_centred = weights / weights.sum(), is_centred
        self.X, self.scales = np.zeros((len(weights), 0)), np.zeros(0)

    def add(self, block, scale=None):
        """Returns the places of the new columns."""
        means = self.is_centred * (block[0] + self.share @ (block - block[0]))
        variances = self.share @ (block - means) ** 2
        varies = np.sqrt(variances) > 1e-11 * np.abs(means)
        scale = scale or np.sqrt(variances @ varies / max(varies.sum(), 1))
        self.X, self.scales = np.c_[self.X, block], np.r_[self.scales, scale * varies]
        return list(range(len(self.scales) - len(varies), len(self.scales)))


def as_matrix(problem, curves):
    """The same problem on a matrix, without its rows of weight zero."""
    kept, terms = problem["sample_weight"] > 0, problem["terms"]
    frame, weights = problem["X"][kept], problem["sample_weight"][kept]
    columns = Columns(weights, problem["fit_intercept"] or problem["family"] == "cox")
    groups, group_weights, margins, places = [], [], {}, {}
    for name, series in frame.items():
        indicator, curve = [], []
        if series.dtype == float:
            values, is_missing = series.to_numpy(), series.isna().to_numpy()
            mean = values[0] + np.average(
                (values - values[0])[~is_missing], None, weights[~is_missing]
            )
            filled = np.where(is_missing, mean, values)[:, None]
            margins[name], places[name] = filled - mean, columns.add(filled)
            if has_indicator(is_missing, weights):
                indicator = columns.add(1.0 * is_missing[:, None], scale=0.5)
            if curves[name]:
                curve = columns.add(curve_columns(curves[name], values))
        else:
            margins[name] = factor_columns(series, weights)
            places[name] = columns.add(margins[name])
        if Unpenalized(name) not in terms:
            for group, factor in (places[name] + indicator, 1), (curve, 1.25):
                if group:
                    groups.append(group)
                    group_weights.append(factor * np.sqrt(len(group)))

    # A pair's group overlaps those of its variables, whose unpenalised columns only add weight.
    pairs = [(term.first, term.second) for term in terms if isinstance(term, Interaction)]
    for pair in pairs:
        first, second = (margins[name] for name in pair)
        if not (np.ptp(first, axis=0).any() and np.ptp(second, axis=0).any()):
            groups.append(columns.add(np.zeros((len(frame), 1))))
            group_weights.append(np.inf)
            continue
        products = columns.add((first[:, :, None] * second[:, None]).reshape(len(frame), -1))
        copies = [j for name in pair if Unpenalized(name) not in terms for j in places[name]]
        groups.append(products + copies)
        group_weights.append(np.sqrt(len(products) + first.shape[1] + second.shape[1]))

    return problem | {
        "X": columns.X,
        "y": problem["y"][kept],
        "sample_weight": weights,
        "offset": problem["offset"][kept],
        "groups": groups,
        "group_weights": np.array(group_weights),
        "penalty": LatentGroupLasso() if pairs else problem["penalty"],
        "scales": columns.scales if problem["standardize"] else None,
        "standardize": False,
    }
