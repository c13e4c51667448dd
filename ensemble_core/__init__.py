"""Every ensemble method on one compiled engine, behind scikit-learn's API."""

from importlib import import_module
from types import ModuleType

from . import bagging, boosting, compat, convert, diagnostics, explain, export, forest, plot, tree
from . import mlflow as mlflow  # not in __all__, where it would hide the library
from ._storage import load, save
from ._utils.params import InvalidParameterError
from ._utils.version import __version__ as __version__
from .bagging import *  # noqa: F403
from .boosting import *  # noqa: F403
from .forest import *  # noqa: F403
from .tree import *  # noqa: F403
from .voting import (  # its functions, such as `median`, are public only there
    ApprovalVotingClassifier,
    MixtureOfExpertsClassifier,
    MixtureOfExpertsRegressor,
    MultiViewClassifier,
    MultiViewRegressor,
    StackingClassifier,
    StackingRegressor,
    Views,
    VotingClassifier,
    VotingRegressor,
)

__all__ = [
    "ApprovalVotingClassifier",
    "InvalidParameterError",
    "MixtureOfExpertsClassifier",
    "MixtureOfExpertsRegressor",
    "MultiViewClassifier",
    "MultiViewRegressor",
    "StackingClassifier",
    "StackingRegressor",
    "Views",
    "VotingClassifier",
    "VotingRegressor",
    "compat",
    "convert",
    "diagnostics",
    "explain",
    "export",
    "load",
    "plot",
    "save",
]
__all__ += bagging.__all__
__all__ += boosting.__all__
__all__ += forest.__all__
__all__ += tree.__all__


def __getattr__(name: str) -> ModuleType:
    if name == "dask":  # it imports its extra, and so waits until it is asked for
        return import_module(f"{__name__}.dask")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
