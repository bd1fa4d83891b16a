"""The group lasso for scikit-learn users: fast, and proven by a certificate."""

from . import _native
from .cross_validation import GroupLassoClassifierCV, GroupLassoCV
from .estimators import GroupLasso, GroupLassoClassifier
from .families import NegativeBinomial, Quantile, Tweedie
from .groups import by_variable
from .matrices import BedFile, CategoricalMatrix, Genotypes, SideBySide
from .model import Model
from .path import Path, fit_path
from .penalties import GroupElasticNet, GroupMCP, GroupSCAD, LatentGroupLasso, SparseGroupLasso

__version__ = _native.VERSION

__all__ = [
    "BedFile",
    "CategoricalMatrix",
    "Genotypes",
    "GroupElasticNet",
    "GroupLasso",
    "GroupLassoCV",
    "GroupLassoClassifier",
    "GroupLassoClassifierCV",
    "GroupMCP",
    "GroupSCAD",
    "LatentGroupLasso",
    "Model",
    "NegativeBinomial",
    "Path",
    "Quantile",
    "SideBySide",
    "SparseGroupLasso",
    "Tweedie",
    "by_variable",
    "fit_path",
]
