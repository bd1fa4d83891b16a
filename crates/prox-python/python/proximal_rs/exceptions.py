"""The package's warnings, and the error for a combination that it does not fit."""

from collections.abc import Sequence


class UnsupportedError(ValueError):
    """The call combines features that the table of refusals lists. `features` names them."""

    def __init__(self, message: str, features: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.features = tuple(features)


class LeftOutWarning(UserWarning):
    """A fit has left out a variable or an interaction that its terms do not name."""


class UnseenLevelWarning(UserWarning):
    """New rows have a level that the fit has not seen, and get the average effect for it."""
