"""The group lasso for scikit-learn users: fast, and proven by a certificate."""

from . import _native
from ._input.survival import Survival
from .cross_validation import GroupLassoClassifierCV, GroupLassoCV
from .custom import BlockPenalty, check_penalty
from .estimators import GroupLasso, GroupLassoClassifier
from .exceptions import LeftOutWarning, UnseenLevelWarning, UnsupportedError
from .families import NegativeBinomial, Quantile, Tweedie
from .groups import Overlapping, by_variable
from .matrices import BedFile, CategoricalMatrix, Genotypes, SideBySide
from .model import Model
from .path import Path, fit_path
from .penalties import (
    GeneralizedLasso,
    GroupElasticNet,
    GroupMCP,
    GroupSCAD,
    LatentGroupLasso,
    Slope,
    SparseGroupLasso,
)
from .terms import Interaction, Linear, Spline, Unpenalized

__version__ = _native.VERSION

__all__ = [
    "BedFile",
    "BlockPenalty",
    "CategoricalMatrix",
    "GeneralizedLasso",
    "Genotypes",
    "GroupElasticNet",
    "GroupLasso",
    "GroupLassoCV",
    "GroupLassoClassifier",
    "GroupLassoClassifierCV",
    "GroupMCP",
    "GroupSCAD",
    "Interaction",
    "LatentGroupLasso",
    "LeftOutWarning",
    "Linear",
    "Model",
    "NegativeBinomial",
    "Overlapping",
    "Path",
    "Quantile",
    "SideBySide",
    "Slope",
    "SparseGroupLasso",
    "Spline",
    "Survival",
    "Tweedie",
    "Unpenalized",
    "UnseenLevelWarning",
    "UnsupportedError",
    "by_variable",
    "check_penalty",
    "fit_path",
]
