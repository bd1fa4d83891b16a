"""A column as a factor: a code for each row, and the text and the type of the levels."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import frames

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAYS = [
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?/\d\d?/(\d\d){1,2}",
    r"\d\d?[-.]\d\d?[-.]\d{4}",
    rf"\d{{1,4}}[-/ ]?{_MONTH}[-/ ]?\d{{2,4}}",
    rf"{_MONTH}[-/ ]+\d\d?(,? |[-/]| [\d:]+ )\d{{2,4}}",
]
#: Months, times of day and short dates. A few of them make a factor, or may be codes.
_PERIODS = [
    r"\d{4}[-/]\d\d?|\d\d?[-/]\d{4}|\d\d[-.]\d\d[-.]\d\d",
    rf"{_MONTH}[-/ ]?\d{{2,4}}|\d{{2,4}}[-/ ]?{_MONTH}",
    r"\d\d?:\d\d(:[\d.]+)? ?([ap]m)?",
]
_WEEKDAY, _CLOCK = r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?", r"([T :]+\d\d?:\d\d.*)?"
DATE = re.compile(f"{_WEEKDAY}({'|'.join(_DAYS)}){_CLOCK}", re.IGNORECASE)
PERIOD = re.compile("|".join(_PERIODS), re.IGNORECASE)
_DIGITS = r"(\d{1,3}([,.'\s]\d{3})+([.,]\d+)?|\d*[.,]?\d+|\d+\.)([eE][-+]?\d+)?"
NUMBER = re.compile(rf"[-+−]?[$€£]?\s?[-−]?{_DIGITS}\s?[%€]?")
#: Digits alone are how codes are written, and a leading zero is how no number is.
WHOLE, PADDED = re.compile(r"\d+"), re.compile(r"0\d+")
#: Text is numbers if it has more distinct ones than this, and no more other values than that or a
#: tenth of them.
MANY_NUMBERS, FEW_MARKS = 20, 5


class Factor(NamedTuple):
    """As the native module takes it."""

    codes: NDArray[np.int32]
    levels: list[str]
    #: None if the levels are not all numbers and not all text.
    are_numbers: bool | None
    is_declared: bool


def factor(column: frames.Series) -> Factor:
    """Levels are in the order of the column's categories, or else ascend."""
    values, is_known = frames.entries(column)
    known_codes, distinct = pd.factorize(values)
    levels = list(pd.Index(distinct) if distinct.dtype.kind in "mM" else distinct)
    texts, are_numbers = list(map(_text, levels)), _are_numbers(distinct)
    keys: list[Any] = levels if are_numbers else texts
    if (listed := frames.categories(column)[0]) is not None:
        keys = pd.Index(listed).get_indexer(pd.Index(distinct)).tolist()
    order = sorted(range(len(levels)), key=keys.__getitem__)
    codes = np.full(len(column), -1, np.int32)
    codes[is_known] = np.argsort(order)[known_codes]
    return Factor(codes, [texts[k] for k in order], are_numbers, frames.is_category(column))


def _are_numbers(levels: NDArray[Any]) -> bool | None:
    if not len(levels):
        return None
    if frames.are_numbers(levels):
        return True
    return False if pd.api.types.infer_dtype(levels) == "string" else None


def _text(level: Any) -> str:
    """Equal numbers read the same, whatever their type."""
    if not isinstance(level, float | np.floating | Decimal):
        return str(level)
    if np.isfinite(float(level)) and level == int(level):
        return str(int(level))
    return str(float(level) if isinstance(level, Decimal) else level)


def require_factor(label: Any, levels: list[str]) -> None:
    """Refuses plain text that spells dates or numbers, which a level for each would misread."""
    levels, column = [level.strip() for level in levels], f"X[{label!r}]"
    declare = f'If its values are levels, declare that: {column} = {column}.astype("category")'
    dates = list(filter(DATE.fullmatch, levels))
    if len(levels) > MANY_NUMBERS:
        dates += filter(PERIOD.fullmatch, levels)
    if 2 * len(dates) > len(levels):
        style = '"ISO8601"' if re.match(r"\d{4}-\d", dates[0]) else '<yours, such as "%d/%m/%Y">'
        raise ValueError(
            f"the column {label!r} holds dates as text, such as {dates[0]!r}: turn them into "
            f"days, in pandas by {column} = (pd.to_datetime({column}, format={style}, utc=True) - "
            f"pd.Timestamp(0, tz='UTC')) / pd.Timedelta(days=1). {declare}"
        )
    numbers = list(filter(NUMBER.fullmatch, levels))
    marks = [level for level in levels if not NUMBER.fullmatch(level)]
    are_codes = all(map(WHOLE.fullmatch, numbers)) and (
        not marks or any(map(PADDED.fullmatch, numbers))
    )
    has_few_marks = len(marks) <= max(FEW_MARKS, len(numbers) / 10)
    if len(numbers) > MANY_NUMBERS and has_few_marks and not are_codes:
        beside = f", beside {', '.join(map(repr, marks[:FEW_MARKS]))}" if marks else ""
        if decorated := list(filter(re.compile(r"[^-+.\deE]").search, numbers)):
            example = decorated[0]
            remedy = "remove its units, and read it with read_csv's thousands= or decimal="
        else:
            example = numbers[0]
            remedy = f'in pandas, write {column} = pd.to_numeric({column}, errors="coerce")'
        remedy += ', and fit with missing="indicate"' if marks else ""
        raise ValueError(
            f"the column {label!r} holds numbers as text, such as {example!r}{beside}: {remedy}. "
            + declare
        )
