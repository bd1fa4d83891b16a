"""Raw frames: a very large factor, and the Ames houses beside their encoding by hand.

Every fit uses two threads. The peak memory is the whole process's, so the large factor comes first.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedKFold, cross_val_score
from sklearn.preprocessing import SplineTransformer

from common import data, options, report, timing
from common.processes import megabytes
from proximal_rs import GroupLassoCV, UnseenLevelWarning, fit_path

N_THREADS = 2
FIVE_RUNS = timing.Repeats(5, 5)


def by_hand(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    blocks = [
        SplineTransformer(n_knots=4).fit_transform(frame[[name]])
        if pd.api.types.is_numeric_dtype(column) and column.nunique() > 12
        else pd.get_dummies(column.astype(str)).to_numpy(float)
        for name, column in frame.items()
    ]
    return np.hstack(blocks), np.repeat(range(len(blocks)), [block.shape[1] for block in blocks])


def houses() -> None:
    warnings.simplefilter("ignore", UnseenLevelWarning)  # Some levels occur in one fold only.
    frame = data.table("modeldata", "ames").fillna("None")
    price = np.log(frame.pop("Sale_Price"))
    matrix, groups = by_hand(frame)
    print(f"encoding by hand: {timing.least_time(partial(by_hand, frame), FIVE_RUNS):.2f} s\n")
    report.header("Family", "Input", "Cross-validation", "Held-out score")
    folds = RepeatedKFold(n_splits=5, n_repeats=2, random_state=2)
    for family, y in ("gaussian", price), ("binomial", price > price.median()):
        for name, X, settings in [
            ("matrix", matrix, {"groups": groups}),
            ("frame", frame, {"terms": "additive"}),
        ]:
            model = GroupLassoCV(family=family, n_threads=N_THREADS, **settings)
            seconds = timing.least_time(partial(model.fit, X, y), FIVE_RUNS)
            score = cross_val_score(model, X, y, cv=folds).mean()
            report.row(family, name, f"{seconds:.2f} s", f"{score:.4f}")


def large_factor() -> None:
    rng, n_rows, n_levels = np.random.default_rng(0), 10**6, 10**4
    codes, x = rng.integers(0, n_levels, n_rows), rng.standard_normal(n_rows)
    frame = pd.DataFrame({"level": pd.Categorical(codes), "x": x})
    y = rng.standard_normal(n_levels)[codes] + x + rng.standard_normal(n_rows)
    fits = {
        "path": partial(fit_path, n_threads=N_THREADS),
        "cross-validation": GroupLassoCV(n_threads=N_THREADS).fit,
    }
    report.header("Large factor", "Time", "Peak of the process")
    for name, fit in fits.items():
        seconds = timing.least_time(partial(fit, frame, y), timing.ONCE)
        report.row(name, f"{seconds:.1f} s", f"{megabytes('VmHWM'):.0f} MB")


PROBLEMS = {"large-factor": large_factor, "houses": houses}


def main() -> None:
    chosen = options.parser(PROBLEMS).parse_args().problems
    for name, run in PROBLEMS.items():
        if name in chosen:
            run()
            print()


if __name__ == "__main__":
    main()
