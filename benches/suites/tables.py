"""Cross-validated fits of real tables, in their own units and under the defaults.

Each table is fitted on two thirds of its rows: as a lasso, with each factor as a group, and from
the raw frame without and with curves. A fault is a warning, an error, a crash or a fit that takes
too long. The score is the fraction of the held-out deviance that is explained. Where scikit-learn
has a lasso for the family, it is fitted on scaled columns with ten shuffled folds, and a score more
than 0.03 below its own is a miss.

With --wild, one training value of one numeric column is made wild instead. Each fit is then
compared with the same fit without that column, and a score more than 0.05 below is a miss.
"""

from __future__ import annotations

import json
import multiprocessing
import os
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LassoCV, LogisticRegressionCV
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from common import options, raw_tables, timing
from common.processes import in_process
from common.raw_tables import Table
from proximal_rs import GroupLassoClassifierCV, GroupLassoCV, LeftOutWarning, UnseenLevelWarning

MARGIN, WILD_MARGIN = 0.03, 0.05
FITS = ("lasso", "grouped", "frame", "additive")
TERMS = {"frame": None, "additive": "additive"}
CLASSES = ("binomial", "multinomial")


def ours(problem: Table, fit: str) -> Any:
    groups = problem.groups if fit == "grouped" else None
    is_class = problem.family in CLASSES
    model = GroupLassoClassifierCV(groups) if is_class else GroupLassoCV(groups, problem.family)
    return model.set_params(terms=TERMS[fit], missing="indicate") if fit in TERMS else model


def peer(problem: Table) -> Any:
    if problem.family == "gaussian":
        return make_pipeline(StandardScaler(), LassoCV(cv=KFold(10, shuffle=True, random_state=0)))
    # Its multinomial lasso cannot cross-validate a class that some fold lacks.
    if problem.family in CLASSES and problem.y[~problem.is_held_out].value_counts().min() >= 2:
        solver = "liblinear" if problem.family == "binomial" else "saga"
        folds = StratifiedKFold(10, shuffle=True, random_state=0)
        settings = {"scoring": "neg_log_loss", "solver": solver, "tol": 1e-3, "random_state": 0}
        lasso = LogisticRegressionCV(l1_ratios=[1], cv=folds, intercept_scaling=10, **settings)
        return make_pipeline(StandardScaler(), lasso)
    return None


def score(model: Any, problem: Table, fit: str) -> float:
    table = problem.frame if fit in TERMS else problem.X
    train, test = ~problem.is_held_out, problem.is_held_out
    model.fit(table[train], problem.y[train])
    X, y = table[test], problem.y[test]
    if problem.family not in CLASSES:
        return float(model.score(X, y))
    is_own = y.to_numpy()[:, None] == model.classes_
    is_own, chances = is_own[is_own.any(axis=1)], model.predict_proba(X)[is_own.any(axis=1)]
    null = np.broadcast_to(is_own.mean(axis=0), is_own.shape)[is_own]
    return float(1 - np.log(chances[is_own].clip(1e-15)).sum() / np.log(null).sum())


def attempt(name: str, known: dict[str, Any], is_wild: bool) -> Iterator[dict[str, Any]]:
    """Yields the entries of a table's row as they become known."""
    problem, without = raw_tables.load(name), None
    if is_wild and problem is not None:
        problem, without = raw_tables.with_a_wild_value(name, problem) or (None, None)
    if problem is None:
        return
    yield {"family": problem.family, "rows": len(problem.X), "columns": problem.X.shape[1]}
    warnings.simplefilter("error")
    for expected in LeftOutWarning, UnseenLevelWarning:  # They describe the table, and no fault.
        warnings.simplefilter("ignore", expected)
    for fit in FITS:
        start = timing.now()
        try:
            model = ours(problem, fit)
            yield {fit: score(model, problem, fit), f"{fit} left out": model.n_left_out_}
            if without is not None:
                yield {f"{fit} without": score(ours(without, fit), without, fit)}
        except Exception as error:
            yield {"fault": f"{fit}: {type(error).__name__}: {error}"}
        yield {f"{fit} seconds": timing.now() - start}
    warnings.simplefilter("ignore")
    if "peer" in known:
        yield {"peer": known["peer"]}
    elif not is_wild and (model := peer(problem)) is not None:
        yield {"peer": score(model, problem, "lasso")}


def measure(
    name: str, known: dict[str, dict[str, Any]], budget: float, is_wild: bool
) -> dict[str, Any]:
    """In a process of its own, so that a crash or a hang ends only this table."""
    row, work = {}, partial(attempt, name, known.get(name, {}), is_wild)
    try:
        for entries in in_process(work, budget, start_method="forkserver"):
            row.update(entries)
    except (TimeoutError, ChildProcessError) as error:
        # A failure before our first fit or after our last is the loader's or the peer's.
        if row and f"{FITS[-1]} seconds" not in row:
            row["fault"] = str(error)
    return row


def report(rows: pd.DataFrame, is_wild: bool) -> None:
    for name, fault in rows.fault.dropna().items():
        print(f"FAULT {name} ({rows.family[name]}): {fault}")
    compared = rows if is_wild else rows[rows.peer.notna()]
    rival, margin = (
        ("the fit without the column", WILD_MARGIN) if is_wild else ("scikit-learn", MARGIN)
    )
    rivals = {fit: f"{fit} without" if is_wild else "peer" for fit in FITS}
    leads = pd.DataFrame({fit: compared[fit] - compared[rivals[fit]] for fit in FITS})
    misses = ~(leads >= -margin)
    shown = ["family", "rows", "columns", *FITS, *dict.fromkeys(rivals.values())]
    if misses.any(axis=None):
        print(compared[misses.any(axis=1)][shown].round(3).to_string())
    print(rows.family.value_counts().to_string())
    print(f"{len(rows)} tables, {rows.fault.notna().sum()} faults")
    seconds = rows[[f"{fit} seconds" for fit in FITS]].max(axis=1)
    print(f"seconds: median {seconds.median():.2f}, most {seconds.max():.1f} ({seconds.idxmax()})")
    for fit in FITS:
        print(
            f"{fit}: {1 - misses[fit].mean():.1%} of {len(compared)} are no more than {margin} "
            f"below {rival}, and {(leads[fit] > margin).sum()} are more than that above; "
            f"{(rows[f'{fit} left out'] > 0).sum()} of all had a row left out of the scores"
        )


def main() -> None:
    parser = options.parser()
    parser.add_argument("--set", type=int, choices=range(raw_tables.N_SETS), default=0)
    parser.add_argument(
        "--problems", nargs="+", metavar="NAME", help="such as MASS/Boston, in place of a set"
    )
    parser.add_argument("--wild", action="store_true", help="make one value of each table wild")
    parser.add_argument("--budget", type=float, default=120, help="seconds for one fit")
    parser.add_argument("--json", type=Path, help="keeps the rows, and reuses the peer's scores")
    args = parser.parse_args()
    known = json.loads(args.json.read_text()) if args.json and args.json.exists() else {}
    names = args.problems or raw_tables.names(args.set)
    multiprocessing.set_forkserver_preload(["common.raw_tables", "sklearn.linear_model"])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        each = partial(measure, known=known, budget=args.budget, is_wild=args.wild)
        measured = pool.map(each, names)
        found = {name: row for name, row in zip(names, measured, strict=True) if row}
    if not found:
        sys.exit("no table could be loaded with a response that suits a family")
    if args.json:
        args.json.write_text(json.dumps({**known, **found}, indent=1))
    rows = pd.DataFrame.from_dict(found, orient="index")
    rows = rows.reindex(columns=rows.columns.union(["fault", "peer", *FITS]))
    report(rows, args.wild)
    sys.exit(int(rows.fault.notna().any()))


if __name__ == "__main__":
    main()
