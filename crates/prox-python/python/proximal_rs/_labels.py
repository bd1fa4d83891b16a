"""Labels as JSON that keeps their types. `docs/model-format.md` describes it."""

from __future__ import annotations

import datetime as dt
import json
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from ._problem import Names

#: Each type's name, how it becomes plainer labels, and back. A subclass stands before its base.
TYPES: list[tuple[str, type, Callable[[Any], Any], Callable[[Any], Any]]] = [
    ("integer", int, str, int),
    ("float", float, repr, float),
    ("decimal", Decimal, str, Decimal),
    ("bytes", bytes, bytes.hex, bytes.fromhex),
    ("tuple", tuple, list, tuple),
    ("timestamp", dt.datetime, lambda at: at.isoformat(), pd.Timestamp),
    ("date", dt.date, dt.date.isoformat, dt.date.fromisoformat),
    ("time", dt.time, dt.time.isoformat, dt.time.fromisoformat),
    ("duration", dt.timedelta, lambda span: pd.Timedelta(span).isoformat(), pd.Timedelta),
    (
        "interval",
        pd.Interval,
        lambda interval: [interval.left, interval.right, interval.closed],
        lambda parts: pd.Interval(*parts),
    ),
    (
        "period",
        pd.Period,
        lambda period: [str(period), period.freqstr],
        lambda period: pd.Period(*period),
    ),
]


def dumps(names: Names) -> str:
    lists = {"groups": names.groups, "columns": names.features, "classes": names.classes}
    typed = {key: _plain(list(labels)) for key, labels in lists.items() if labels is not None}
    kept = {
        key: all_ for key, all_ in typed.items() if any(type(label) is not str for label in all_)
    }
    for key in ("strata", "responses"):  # The native module has no text for these.
        if (labels := getattr(names, key)) is not None:
            kept[key] = _plain(labels)
    return json.dumps(kept or None)


def loads(text: str | None, as_text: dict[str, Any]) -> Names:
    """The labels, where those that were saved without a type are `as_text`."""
    lists = {**as_text, **json.loads(text or "{}", object_hook=_typed)}
    for key, labels in as_text.items():
        if labels is not None and not (
            type(lists[key]) is type(labels) and len(lists[key]) == len(labels)
        ):
            raise ValueError(f"the saved model is damaged: its labels do not match its {key}")
    classes = lists["classes"]
    if classes is not None:
        is_text = classes is as_text["classes"]
        classes = np.array(classes) if is_text else pd.Series(classes).to_numpy()
    strata, responses = lists.get("strata"), lists.get("responses")
    return Names(lists["groups"], lists["columns"], classes, strata, responses)


def _plain(label: Any) -> Any:
    if isinstance(label, np.datetime64 | np.timedelta64):
        label = pd.Series([label])[0]
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, list):
        return [_plain(part) for part in label]
    if isinstance(label, int | float) and abs(label) < 2**53:
        return label
    for name, kind, simplify, _ in TYPES:
        if isinstance(label, kind):
            return {"type": name, "value": _plain(simplify(label))}
    return None if label is None else str(label)


def _typed(fields: dict[str, Any]) -> Any:
    restore = {name: restore for name, _, _, restore in TYPES}.get(fields.get("type", ""))
    return fields if restore is None else restore(fields["value"])
