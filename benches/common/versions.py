"""`--against DIR`: times the same calls in this version of proximal and in another.

Each version runs in processes of its own, and the processes take turns, one call at a time.
"""

from __future__ import annotations

import statistics
import sys
import warnings
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from sklearn.exceptions import ConvergenceWarning

import proximal_rs
from common import report
from common.processes import in_process
from common.timing import Repeats, in_turns, timed

#: The calls to time on one problem, by name.
Calls = dict[str, Callable[[], object]]

TURNS = Repeats(2, 50, seconds=2.0)


def compare(calls: Callable[[str], Calls], problems: Sequence[str], other: Path) -> None:
    """Prints the times of `calls(problem)`, which each process evaluates for itself."""
    own = _package_folder()
    print(f"this version: {own}\nthe other:    {other}\n")
    report.header("Problem", "Call", "This version", "The other", "This over the other")
    ratios = {}
    with ExitStack() as stack:
        # A process can be lucky in its memory layout, so each version gets two.
        folders = own, other, other, own
        workers = [stack.enter_context(closing(_start(calls, folder))) for folder in folders]
        for problem in problems:
            names, *_ = [worker.send(("build", problem)) for worker in workers]
            for name in names:
                times = in_turns(
                    [partial(worker.send, ("time", name)) for worker in workers], TURNS
                )
                this, that = min(times[0], times[3]), min(times[1], times[2])
                ratios[f"{problem}, {name}"] = this / that
                report.row(problem, name, f"{this:.3g} s", f"{that:.3g} s", f"{this / that:.2f}")
    mean, worst = statistics.geometric_mean(ratios.values()), max(ratios, key=ratios.get)
    print(f"\nthis over the other: geometric mean {mean:.3f}, most {ratios[worst]:.2f} ({worst})")


def _start(calls: Callable[[str], Calls], folder: Path) -> Generator:
    worker = in_process(partial(_answer_requests, calls))
    # A new process inherits the path on which its parent looks for modules.
    sys.path.insert(0, str(folder))
    imported = next(worker)
    del sys.path[0]
    if imported != folder:
        raise RuntimeError(f"proximal_rs came from {imported}, and not from {folder}")
    return worker


def _answer_requests(calls: Callable[[str], Calls]) -> Generator:
    # A version that stops short of its tolerance must not win by that.
    warnings.simplefilter("error", ConvergenceWarning)
    answer, named = _package_folder(), {}
    while True:
        request, name = yield answer
        if request == "build":
            named = calls(name)
            answer = list(named)
        else:
            answer, _ = timed(named[name])


def _package_folder() -> Path:
    return Path(proximal_rs.__file__).parent.parent.resolve()
