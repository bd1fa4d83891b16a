"""The ways to say how a frame's variables enter a model."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ._docs import documented


@documented
@dataclass(frozen=True)
class Spline:
    """A smooth curve in a number, beside its straight line. It levels off just beyond the data."""

    variable: Hashable


@documented
@dataclass(frozen=True)
class Linear:
    """A number that gets no curve from ``"additive"``."""

    variable: Hashable


@documented
@dataclass(frozen=True)
class Interaction:
    """The interaction of two variables, which brings both main effects with it."""

    first: Hashable
    second: Hashable


@documented
@dataclass(frozen=True)
class Unpenalized:
    """A variable that is in every model, is not shrunk, and may have any sign."""

    variable: Hashable


Term: TypeAlias = str | Spline | Linear | Interaction | Unpenalized
TermsLike: TypeAlias = Term | Iterable[Term] | None


@dataclass
class _Terms:
    """As the native module takes them, with names as text."""

    is_additive: bool = False
    splines: list[str] = field(default_factory=list)
    linear: list[str] = field(default_factory=list)
    has_all_pairs: bool = False
    interactions: list[tuple[str, str]] = field(default_factory=list)
    unpenalised: list[str] = field(default_factory=list)
    indicates_missing: bool = False

    @classmethod
    def of(cls, given: TermsLike, missing: str) -> _Terms:
        if missing not in ("refuse", "indicate"):
            raise ValueError(f'missing is {missing!r}, but must be "refuse" or "indicate"')
        terms = cls(indicates_missing=missing == "indicate")
        is_list = isinstance(given, Iterable) and not isinstance(given, str)
        listed: Any = given if is_list else [] if given is None else [given]
        for term in listed:
            match term:
                case Spline(list()) | Linear(list()) | Unpenalized(list()):
                    kind = type(term).__name__
                    raise TypeError(
                        f"{kind} takes one variable: write terms=[{kind}(name) for name in names]"
                    )
                case "additive":
                    terms.is_additive = True
                case "pairs":
                    terms.has_all_pairs = True
                case Spline(variable):
                    terms.splines.append(str(variable))
                case Linear(variable):
                    terms.linear.append(str(variable))
                case Unpenalized(variable):
                    terms.unpenalised.append(str(variable))
                case Interaction(first, second):
                    terms.interactions.append((str(first), str(second)))
                case _:
                    raise ValueError(
                        f'terms has {term!r}, but must hold "additive", "pairs", '
                        "Spline, Linear, Interaction or Unpenalized"
                    )
        return terms
