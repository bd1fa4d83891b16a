"""The package's warnings. Bad input raises ``ValueError`` or ``TypeError``."""


class LeftOutWarning(UserWarning):
    """A fit has left out a variable or an interaction that its terms do not name."""


class UnseenLevelWarning(UserWarning):
    """New rows have a level that the fit has not seen, and get the average effect for it."""
