"""Drawing. A user's text is never read as a formula."""

from __future__ import annotations

import math
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ._input.arrays import Floats

#: Matplotlib's colours repeat after so many.
MAX_NAMED = 10


def _alpha_axes(alphas: Floats, ax: Axes | None, quantity: str) -> Axes:
    ax = ax or plt.subplots(layout="constrained")[1]
    ax.set(xlabel="alpha", ylabel=quantity, xscale="log" if alphas.min() > 0 else "linear")
    return ax


def path(alphas: Floats, lines: list[tuple[str, Floats]], ax: Axes | None) -> Axes:
    """The first lines get a colour and a name, and the others are grey."""
    ax = _alpha_axes(alphas, ax, "spread of the contribution")
    named = [ax.plot(alphas, line)[0] for _, line in lines[:MAX_NAMED]]
    for _, line in lines[MAX_NAMED:]:
        ax.plot(alphas, line, color="0.8", linewidth=0.8, zorder=1)
    if named:
        # Names are set afterwards, since a legend would drop one that starts with an underscore.
        legend = ax.legend(named, ["group"] * len(named), loc="upper left", bbox_to_anchor=(1, 1))
        legend.set_title("in order of entry")
        for text, (name, _) in zip(legend.get_texts(), lines, strict=False):
            text.set(text=name, parse_math=False)
    return ax


def curve(
    alphas: Floats,
    scores: Floats,
    errors: Floats,
    scoring: str,
    marks: tuple[float, float],
    ax: Axes | None,
) -> Axes:
    ax = _alpha_axes(alphas, ax, "held-out " + scoring.replace("_", " "))
    order = np.argsort(alphas)
    alphas, scores, errors = alphas[order], scores[order], errors[order]
    ax.fill_between(alphas, scores - errors, scores + errors, alpha=0.2, linewidth=0)
    ax.plot(alphas, scores)
    ax.axvline(marks[0], color="black", linewidth=1, label="best")
    ax.axvline(marks[1], color="black", linewidth=1, linestyle="--", label="one standard error")
    ax.legend()
    return ax


def contributions(panels: list[tuple[str, NDArray[Any] | None, Floats]]) -> Figure:
    if not panels:
        raise ValueError("no group is active, so there is nothing to plot")
    width = min(len(panels), 3)
    height = math.ceil(len(panels) / width)
    figure = plt.figure(figsize=(3.2 * width, 2.6 * height), layout="constrained")
    figure.supylabel("contribution to the link", fontsize="medium")
    for place, (name, against, part) in enumerate(panels):
        ax = figure.add_subplot(height, width, place + 1, sharey=next(iter(figure.axes), None))
        ax.set_title(name, parse_math=False)
        ax.axhline(0, color="0.8", linewidth=0.8)
        if against is None:
            ax.hist(part, bins=30, orientation="horizontal")
            ax.set_xlabel("rows")
        elif against.dtype.kind in "fiuM":
            ax.plot(against, part, ".", markersize=3)
        else:
            means = pd.Series(part).groupby(list(map(str, against))).mean()
            ax.bar(range(len(means)), means)
            ax.set_xticks(range(len(means)), means.index, parse_math=False, rotation=45, ha="right")
    return figure
