"""Turns the JSON of race.py into a Markdown table, and optionally a chart."""

from __future__ import annotations

import argparse
import json
import math
from pathlib import Path

from race import COLUMNS, OURS, Row, fastest_peer, geometric_mean, speed_up


def cell(rows: dict[str, Row], column: str, budget: float) -> str:
    ours, ratio = rows[OURS][column], speed_up(rows, column, budget)
    if math.isinf(best := fastest_peer(rows, column)):
        return f"{ours:.2g} s, >{ratio:.1f}×"
    peer = next(solver for solver, row in rows.items() if solver != OURS and row[column] == best)
    return f"{ours:.2g} s, {ratio:.1f}×" + ("" if peer == "adelie" else f" ({peer})")


def chart(ratios: dict[str, list[float]], names: list[str], file: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams["svg.fonttype"] = "none"
    figure, ax = plt.subplots(figsize=(7, 4), layout="constrained")
    for (column, values), marker in zip(ratios.items(), "osD^", strict=False):
        ax.plot(values, names, marker, label=column, alpha=0.8)
    ax.axvline(1, color="black", linewidth=1)
    ticks = [0.5, 1, 2, 5, 10, 20, 50]
    ax.set(xscale="log", xlabel="the fastest peer's time over proximal's")
    ax.set_xticks(ticks, [f"{tick:g}×" for tick in ticks])
    ax.invert_yaxis()
    ax.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=len(ratios), frameon=False)
    figure.savefig(file, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("--chart", type=Path)
    args = parser.parse_args()
    run = json.loads(args.json.read_text())
    table, budget, suite = run["table"], run["budget"], run["suite"]
    columns = [c for c in COLUMNS if all(c in rows[OURS] for rows in table.values())]
    ratios = {c: [speed_up(rows, c, budget) for rows in table.values()] for c in columns}
    lines = [["Problem", *columns], ["---"] * (len(columns) + 1)]
    lines += [[name, *(cell(rows, c, budget) for c in columns)] for name, rows in table.items()]
    lines += [
        ["**geometric mean**", *(f"**{geometric_mean(ratios[c], suite):.1f}×**" for c in columns)]
    ]
    print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n")
    if args.chart:
        chart(ratios, list(table), args.chart)


if __name__ == "__main__":
    main()
