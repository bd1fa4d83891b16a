"""The results of a race, as a table and a chart of the fastest peer's time over proximal's."""

from __future__ import annotations

import math
import statistics
from dataclasses import dataclass
from pathlib import Path

from common import report

OURS = "proximal"
#: The peer that a cell leaves unnamed.
USUAL_PEER = "adelie"

#: One solver's seconds on one problem, by column.
Times = dict[str, float]


def fastest_peer(solvers: dict[str, Times], column: str) -> tuple[float, str]:
    """Its seconds and its name."""
    peers = ((times[column], name) for name, times in solvers.items() if name != OURS)
    return min(peers, default=(math.inf, ""))


@dataclass(frozen=True)
class Results:
    #: By problem, and then by solver.
    table: dict[str, dict[str, Times]]
    columns: list[str]
    budget: float
    max_ratio: float

    def ratio(self, problem: str, column: str) -> float:
        """Where no peer finished within the budget, this is a lower bound."""
        solvers = self.table[problem]
        return min(fastest_peer(solvers, column)[0], self.budget) / solvers[OURS][column]

    def mean(self, column: str) -> float:
        ratios = [min(self.ratio(problem, column), self.max_ratio) for problem in self.table]
        return statistics.geometric_mean(ratios) if min(ratios) > 0 else 0.0

    def least(self, column: str) -> str:
        ratio, problem = min((self.ratio(problem, column), problem) for problem in self.table)
        return f"{ratio:.2f}× ({problem})"

    def cell(self, problem: str, column: str) -> str:
        ours, ratio = self.table[problem][OURS][column], self.ratio(problem, column)
        seconds, peer = fastest_peer(self.table[problem], column)
        if math.isinf(seconds):
            return f"{ours:.2g} s, >{ratio:.1f}×"
        return f"{ours:.2g} s, {ratio:.1f}×" + ("" if peer == USUAL_PEER else f" ({peer})")

    def print(self) -> None:
        print()
        report.header("Problem", *self.columns)
        for problem in self.table:
            report.row(problem, *(self.cell(problem, column) for column in self.columns))
        report.row("**geometric mean**", *(f"**{self.mean(c):.1f}×**" for c in self.columns))
        report.row("least", *map(self.least, self.columns))

    def draw(self, file: Path) -> None:
        import matplotlib.pyplot as plt

        plt.rcParams["svg.fonttype"] = "none"
        figure, ax = plt.subplots(figsize=(7, 4), layout="constrained")
        for column, marker in zip(self.columns, "osD^v", strict=False):
            ratios = [self.ratio(problem, column) for problem in self.table]
            ax.plot(ratios, list(self.table), marker, label=column, alpha=0.8)
        ax.axvline(1, color="black", linewidth=1)
        ticks = [0.5, 1, 2, 5, 10, 20, 50]
        ax.set(xscale="log", xlabel="the fastest peer's time over proximal's")
        ax.set_xticks(ticks, [f"{tick:g}×" for tick in ticks])
        ax.invert_yaxis()
        ax.grid(alpha=0.3)
        figure.legend(loc="outside upper center", ncols=len(self.columns), frameon=False)
        figure.savefig(file, metadata={"Date": None, "Creator": None})
