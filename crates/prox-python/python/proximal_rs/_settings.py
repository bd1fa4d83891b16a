"""From the parameters of `fit_path` or of an estimator to the settings of the native module.

That module declares each setting and checks it. Here only Python's own types are converted.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from . import _native
from ._input.arrays import vector
from .penalties import Penalty, single
from .terms import _Terms

#: What ``relax=True`` stands for. It takes out nine tenths of the shrinkage, and the rest keeps a
#: minimiser where the selected groups separate the classes.
RELAXED = 0.1
#: The others need the data, to turn labels into positions.
NAMES = _native.default_settings().keys() - {"family", "groups", "group_weights", "class_weight"}


def native_settings(parameters: Mapping[str, Any]) -> dict[str, Any]:
    settings = {name: _plain(value) for name, value in parameters.items() if name in NAMES}
    settings["penalty"] = penalty_of(parameters)._settings()
    settings["terms"] = asdict(
        _Terms.of(parameters.get("terms"), parameters.get("missing", "refuse"))
    )
    settings["relax"] = relaxation(settings.get("relax", False))
    if isinstance(settings.get("standardize"), bool):
        settings["standardize"] = "columns" if settings["standardize"] else "none"
    if isinstance(settings.get("alphas"), int):
        settings["n_alphas"] = settings.pop("alphas")
    elif settings.get("alphas") is not None:
        settings["alphas"] = vector(settings["alphas"], "alphas").tolist()
    return settings


def penalty_of(parameters: Mapping[str, Any]) -> Penalty:
    given = parameters.get("penalty")
    if given is not None and not isinstance(given, Penalty):
        raise TypeError(
            f"penalty is {given!r}, but must be an instance of a penalty class, "
            "as in penalty=GroupMCP() or penalty=SparseGroupLasso(l1_ratio=0.5)"
        )
    return given or Penalty()


def relaxation(relax: Any) -> float:
    if isinstance(relax, bool | np.bool_):
        return RELAXED if relax else 1.0
    return single(relax, "relax")


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
