"""The ladder of tolerances, which times different solvers to the same accuracy.

A tolerance means something different in each package. So a solver is run at ever tighter
tolerances, each answer is judged off the clock, and the first run that is accurate enough counts.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from common.timing import BEST_OF_FIVE, Repeats, repeat, timed


@dataclass(frozen=True)
class Run:
    #: Usually a tolerance, but some peers are tuned by a number of iterations.
    setting: float
    seconds: float
    answer: Any
    error: float
    #: The names of the goals that this run is the first to meet.
    goals_met: tuple[str, ...] = ()


Goal = Callable[[Run], bool]


def tolerances(loosest: float, tightest: float = 1e-17) -> list[float]:
    """The powers of ten between the two, inclusive."""
    first, last = (round(-math.log10(tol)) for tol in (loosest, tightest))
    return [float(f"1e-{digits}") for digits in range(first, last + 1)]


def within(accuracy: float) -> Goal:
    return lambda run: run.error <= accuracy


def climb(
    solve: Callable[[float], Any],
    settings: Iterable[float],
    error: Callable[[Any], float],
    goals: dict[str, Goal],
    repeats: Repeats = BEST_OF_FIVE,
) -> Iterator[Run]:
    """Tries each setting until every goal is met, and yields after each run.

    A run that meets a goal is repeated, and is yielded again with the least time so far.
    """
    for setting in settings:
        if not goals:
            return
        call = partial(solve, setting)
        seconds, answer = timed(call)
        run = Run(setting, seconds, answer, error(answer))
        run = replace(run, goals_met=tuple(name for name, goal in goals.items() if goal(run)))
        goals = {name: goal for name, goal in goals.items() if name not in run.goals_met}
        yield run
        if run.goals_met:
            for least in repeat(call, repeats, earlier=[seconds]):
                yield replace(run, seconds=least)


def time_to(
    accuracy: float,
    solve: Callable[[float], Any],
    settings: Iterable[float],
    error: Callable[[Any], float],
    budget: float = math.inf,
    min_settings: int = 1,
    repeats: Repeats = BEST_OF_FIVE,
) -> Run:
    """The first run that reaches the accuracy, or else the last, whose time is a lower bound.

    Once `min_settings` have been tried, the search ends at a run that takes over `budget` seconds.
    """
    runs = climb(solve, settings, error, {"accuracy": within(accuracy)}, repeats)
    for count, run in enumerate(runs, start=1):
        if not run.goals_met and run.seconds > budget and count >= min_settings:
            break
    return run


def excess(objectives: np.ndarray, best: np.ndarray, margin: float = 1e-7) -> float:
    """The largest excess over the best objectives along a path, relative to the first of those.

    The best objectives are proximal's, so one that is lower by `margin` refutes its certificate.
    """
    excesses = np.nan_to_num((objectives - best) / abs(best[0]), nan=np.inf)
    if excesses.min() < -margin:
        raise RuntimeError("a solver has beaten what proximal called optimal")
    return float(excesses.max())
