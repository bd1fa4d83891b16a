"""Cross-validated fits of real tables, in their own units and under the defaults.

Each table is fitted on two thirds of its rows: as a lasso, with each factor as a group, and from
the raw frame without and with curves. A fault is a warning, an error, a crash or a fit that takes
too long. The score is the share of the held-out deviance that is explained. Where scikit-learn has
a lasso for the family, it is fitted on scaled columns with ten shuffled folds, and a score more
than 0.03 below its own is a miss.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
import sys
import time
import warnings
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

import tables
from proximal_rs import GroupLassoClassifierCV, GroupLassoCV

MARGIN = 0.03
FITS = ("lasso", "grouped", "frame", "additive")
TERMS = {"frame": None, "additive": "additive"}
CLASSES = ("binomial", "multinomial")


def ours(problem: tables.Problem, fit: str) -> Any:
    groups = problem.groups if fit == "grouped" else None
    is_class = problem.family in CLASSES
    model = GroupLassoClassifierCV(groups) if is_class else GroupLassoCV(groups, problem.family)
    return model.set_params(terms=TERMS[fit], missing="indicate") if fit in TERMS else model


def peer(problem: tables.Problem) -> Any:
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


def score(model: Any, problem: tables.Problem, table: pd.DataFrame) -> float:
    train, test = ~problem.is_held_out, problem.is_held_out
    model.fit(table[train], problem.y[train])
    X, y = table[test], problem.y[test]
    if problem.family not in CLASSES:
        return float(model.score(X, y))
    is_own = y.to_numpy()[:, None] == model.classes_
    is_own, chances = is_own[is_own.any(axis=1)], model.predict_proba(X)[is_own.any(axis=1)]
    null = np.broadcast_to(is_own.mean(axis=0), is_own.shape)[is_own]
    return float(1 - np.log(chances[is_own].clip(1e-15)).sum() / np.log(null).sum())


def attempt(name: str, known: dict[str, Any], out: Any) -> None:
    if (problem := tables.load(name)) is None:
        return
    out.send({"family": problem.family, "rows": len(problem.X), "columns": problem.X.shape[1]})
    warnings.simplefilter("error")
    for fit in FITS:
        start = time.perf_counter()
        try:
            table = problem.frame if fit in TERMS else problem.X
            out.send({fit: score(ours(problem, fit), problem, table)})
        except Exception as error:
            out.send({"fault": f"{fit}: {type(error).__name__}: {error}"})
        out.send({f"{fit} seconds": time.perf_counter() - start})
    warnings.simplefilter("ignore")
    if "peer" in known:
        out.send({"peer": known["peer"]})
    elif (model := peer(problem)) is not None:
        out.send({"peer": score(model, problem, problem.X)})


def measure(name: str, known: dict[str, dict[str, Any]], patience: float) -> dict[str, Any]:
    """In a process of its own, so that a crash or a hang ends only this table."""
    context, row = multiprocessing.get_context("forkserver"), {}
    source, out = context.Pipe(duplex=False)
    child = context.Process(target=attempt, args=(name, known.get(name, {}), out))
    child.start()
    out.close()
    try:
        while source.poll(patience):
            row.update(source.recv())
    except EOFError:
        pass
    child.kill()
    child.join()
    if row and f"{FITS[-1]} seconds" not in row:
        row["fault"] = f"a crash, or no answer in {patience:g} s"
    return row


def report(rows: pd.DataFrame) -> None:
    seconds = rows[[f"{fit} seconds" for fit in FITS]].max(axis=1)
    for name, fault in rows.fault.dropna().items():
        print(f"FAULT {name} ({rows.family[name]}): {fault}")
    compared = rows[rows.peer.notna()]
    misses = pd.DataFrame({fit: ~(compared[fit] >= compared.peer - MARGIN) for fit in FITS})
    print(compared[misses.any(axis=1)][["family", "rows", "columns", *FITS, "peer"]].to_string())
    print(rows.family.value_counts().to_string())
    print(f"{len(rows)} tables, {rows.fault.notna().sum()} faults")
    print(f"seconds: median {seconds.median():.2f}, most {seconds.max():.1f} ({seconds.idxmax()})")
    for fit in FITS:
        n_ahead = (compared[fit] > compared.peer + MARGIN).sum()
        print(
            f"{fit}: {1 - misses[fit].mean():.1%} of {len(compared)} are no more than {MARGIN} "
            f"below scikit-learn, and {n_ahead} are more than that above"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", type=int, choices=range(tables.N_SETS), default=0)
    parser.add_argument("--tables", nargs="+", help="such as MASS/Boston, in place of a set")
    parser.add_argument("--patience", type=float, default=120, help="seconds for one fit")
    parser.add_argument("--json", type=Path, help="keeps the rows, and reuses the peer's scores")
    args = parser.parse_args()
    known = json.loads(args.json.read_text()) if args.json and args.json.exists() else {}
    names = args.tables or tables.names(args.set)
    multiprocessing.set_forkserver_preload(["sweep"])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        measured = pool.map(partial(measure, known=known, patience=args.patience), names)
        found = {name: row for name, row in zip(names, measured, strict=True) if row}
    if args.json:
        args.json.write_text(json.dumps({**known, **found}, indent=1))
    rows = pd.DataFrame.from_dict(found, orient="index")
    report(rows := rows.reindex(columns=rows.columns.union(["fault", "peer", *FITS])))
    sys.exit(int(rows.fault.notna().any()))


if __name__ == "__main__":
    main()
