"""The clock of every suite, and the rule by which a run is repeated."""

from __future__ import annotations

import importlib
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

_uncounted_seconds = 0.0


def now() -> float:
    """Elapsed seconds, or the processor's under `run --cpu`."""
    is_cpu = os.environ.get("BENCH_CLOCK") == "cpu"
    return (time.process_time() if is_cpu else time.perf_counter()) - _uncounted_seconds


def count_only(seconds: float, since: float) -> None:
    """Sets the clock to `since + seconds`, for a program in R or Rust that has timed itself."""
    global _uncounted_seconds
    _uncounted_seconds += now() - since - seconds


def preload(*modules: str) -> None:
    """Imports the peers that their adapters import late, so that no timed run pays for it."""
    for module in modules:
        importlib.import_module(module)


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = now()
    result = call()
    return now() - start, result


@dataclass(frozen=True)
class Repeats:
    """Runs go on until they have taken `seconds` in all, within limits on their number."""

    fewest: int
    most: float
    seconds: float = 0.0

    def wants_more(self, times: Sequence[float]) -> bool:
        return len(times) < self.fewest or (len(times) < self.most and sum(times) < self.seconds)


ONCE = Repeats(1, 1)
BEST_OF_FIVE = Repeats(1, 5, seconds=2.0)


def repeat(
    call: Callable[[], object], repeats: Repeats = BEST_OF_FIVE, earlier: Iterable[float] = ()
) -> Iterator[float]:
    """Yields the least time so far after each run. The `earlier` times count as runs."""
    times = list(earlier)
    while repeats.wants_more(times):
        times.append(timed(call)[0])
        yield min(times)


def least_time(call: Callable[[], object], repeats: Repeats = BEST_OF_FIVE) -> float:
    return min(repeat(call, repeats))


def in_turns(measurements: Sequence[Callable[[], float]], repeats: Repeats) -> list[float]:
    """The least result of each measurement. They take turns, so a busy moment slows them all."""
    least, totals = [math.inf] * len(measurements), []
    while repeats.wants_more(totals):
        times = [measure() for measure in measurements]
        least = list(map(min, least, times))
        totals.append(sum(times))
    return least
