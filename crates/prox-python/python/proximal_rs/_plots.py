"""Drawing. A user's text is never read as a formula."""

from __future__ import annotations

import math
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatterSciNotation
from numpy.typing import NDArray

from ._input.arrays import Floats

#: Matplotlib's colours repeat after so many.
MAX_NAMED = 10
#: The most levels that a panel has room to name.
MAX_TICKS = 13


def _alpha_axes(alphas: Floats, ax: Axes | None, quantity: str) -> Axes:
    ax = ax or plt.subplots(layout="constrained")[1]
    ax.set(xlabel="alpha", ylabel=quantity, xscale="log" if alphas.min() > 0 else "linear")
    # A range of about one decade would label every minor tick, and the labels would overlap.
    if alphas.min() > 0:
        ax.xaxis.set_minor_formatter(LogFormatterSciNotation(minor_thresholds=(1, 0.15)))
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


def _panels(names: list[str], quantity: str) -> tuple[Figure, list[Axes]]:
    if not names:
        raise ValueError("no group is active, so there is nothing to plot")
    width = min(len(names), 3)
    height = math.ceil(len(names) / width)
    figure = plt.figure(figsize=(3.4 * width, 2.8 * height), layout="constrained")
    figure.supylabel(quantity, fontsize="medium")
    for place, name in enumerate(names):
        figure.add_subplot(height, width, place + 1).set_title(_short(name, 36), parse_math=False)
    return figure, figure.axes


def _short(text: Any, most: int = 14) -> str:
    text = str(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def _name_ticks(axis: Axis, labels: Any, **style: Any) -> None:
    """As many as can be read, evenly spread."""
    places = np.unique(np.linspace(0, len(labels) - 1, MAX_TICKS).round().astype(int))
    is_numbers = labels.dtype.kind == "f"
    places = places[:: 3 if is_numbers else 1]
    texts = [f"{labels[at]:.4g}" if is_numbers else _short(labels[at]) for at in places]
    axis.set_ticks(places, texts, parse_math=False, fontsize="small", **style)


def spreads(values: pd.Series[float]) -> Figure:
    figure, (ax,) = _panels([""] * min(len(values), 1), "group")
    figure.set_size_inches(6, 1 + len(values) / 4)
    ax.barh(range(len(values), 0, -1), values)
    ax.set_yticks(
        range(len(values), 0, -1), [_short(label, 30) for label in values.index], parse_math=False
    )
    ax.set_xlabel("spread of the contribution")
    return figure


def effects(terms: list[pd.Series[float]]) -> Figure:
    figure, axes = _panels([str(effect.name) for effect in terms], "effect on the link")
    shared = [ax for ax, effect in zip(axes, terms, strict=True) if effect.index.nlevels == 1]
    for ax in shared:
        ax.sharey(shared[0])
        ax.axhline(0, color="0.8", linewidth=0.8)
    for ax, effect in zip(axes, terms, strict=True):
        if effect.index.nlevels == 2:
            _surface(ax, effect)
        elif effect.index.dtype.kind == "f":
            ax.plot(effect.index, effect)
            for value in effect[effect.index.isna()]:
                ax.axhline(value, linestyle=":", label="missing")
                ax.legend()
        else:
            effect = effect.sort_values() if len(effect) > MAX_TICKS else effect
            ax.plot(range(len(effect)), effect, "o", markersize=2 if len(effect) > MAX_TICKS else 5)
            _name_ticks(ax.xaxis, effect.index, rotation=45, ha="right")
    return figure


def _surface(ax: Axes, effect: pd.Series[float]) -> None:
    down, across = (effect.index.get_level_values(side).unique() for side in (0, 1))
    top = effect.abs().max()
    cells = effect.to_numpy().reshape(len(down), len(across))
    image = ax.imshow(
        cells, "RdBu_r", vmin=-top, vmax=top, aspect="auto", origin="lower", interpolation="nearest"
    )
    ax.figure.colorbar(image)
    _name_ticks(ax.yaxis, down)
    _name_ticks(ax.xaxis, across, rotation=45, ha="right")
    ax.set_ylabel(_short(down.name, 24), parse_math=False)
    ax.set_xlabel(_short(across.name, 24), parse_math=False)


def contributions(panels: list[tuple[str, NDArray[Any] | None, Floats]]) -> Figure:
    figure, axes = _panels([panel[0] for panel in panels], "contribution to the link")
    for ax, (_, against, part) in zip(axes, panels, strict=True):
        ax.sharey(axes[0])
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
