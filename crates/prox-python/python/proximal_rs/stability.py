"""The result of stability selection."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class Stability:
    """What an estimator's ``stability_selection`` has found.

    Attributes
    ----------
    selected : list
        The labels of the groups whose frequency reaches the threshold.
    frequencies : Series
        The fraction of halves that chose each group; NaN if it is unpenalised or left out.
    n_per_half : int
        The most groups that a half chose. Well below the number that matter, few are selected.
    bound : float
        On the expected number of selected groups that a half chooses no more often than by lot.
    """

    selected: list[Hashable]
    frequencies: pd.Series[float]
    n_per_half: int
    bound: float
