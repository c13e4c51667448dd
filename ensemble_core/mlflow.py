"""Log a model to MLflow as a model file, with its parameters, and load it back."""

import os
import re
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from ._storage import load, read_trusted, save
from ._utils.extras import require
from ._utils.version import __version__

__all__ = ["load_model", "log_model"]

_FILE = "model.ecm"
_LONGEST_VALUE = 500  # characters, which every MLflow server takes


def _parameters(model: Any) -> dict[str, str]:
    return {
        re.sub(r"[^\w.\- ]", "_", name): " ".join(str(value).split())[:_LONGEST_VALUE]
        for name, value in model.get_params().items()
    }


def _requirements(names: frozenset[str]) -> list[str]:
    packages = ["scikit-learn", "numpy", *(["skops"] if names else [])]
    return [f"ensemble_core=={__version__}", *(f"{name}=={version(name)}" for name in packages)]


def log_model(
    model: Any,
    name: str = "model",
    *,
    method: str = "predict",
    trusted: Iterable[Any] | None = None,
    **options: Any,
) -> Any:
    """Log a model and its parameters to MLflow, which can then register and serve it.

    The parameters go to the logged model and, as ``name.parameter``, to any active run.

    Parameters
    ----------
    model : estimator
        Whatever :func:`~ensemble_core.save` takes.
    name : str, default="model"
    method : str, default="predict"
        What answers when MLflow serves the model, such as "predict_proba".
    trusted : list of str, classes or functions, default=None
        As in ``save``. Name their libraries in ``extra_pip_requirements``.
    **options
        For ``mlflow.pyfunc.log_model``, such as ``signature``, ``registered_model_name`` or
        ``pip_requirements``. The default requirements pin this package, scikit-learn and NumPy.

    Returns
    -------
    mlflow.models.model.ModelInfo
        Its ``model_uri`` is for :func:`load_model` and ``mlflow.pyfunc.load_model``.

    Examples
    --------
    >>> import ensemble_core as ec
    >>> logged = ec.mlflow.log_model(ec.DecisionTreeRegressor().fit([[0], [1]], [3, 5]))
    >>> ec.mlflow.load_model(logged.model_uri).predict([[1]])
    array([5.])
    """
    mlflow, names = require("mlflow", "mlflow", "log_model"), read_trusted(trusted)
    with tempfile.TemporaryDirectory() as folder:
        save(model, path := os.path.join(folder, _FILE), trusted=names)
        if not callable(getattr(model, method, None)):
            raise ValueError(f"This {type(model).__name__} has no method {method!r} to serve.")
        if not options.keys() & {"pip_requirements", "conda_env"}:
            extra = options.pop("extra_pip_requirements", None) or []
            extra = [f"-r {extra}"] if isinstance(extra, str) else extra
            options["pip_requirements"] = [*_requirements(names), *extra]
        parameters = _parameters(model) | (options.pop("params", None) or {})
        logged = mlflow.pyfunc.log_model(
            name=name,
            loader_module=__name__,
            data_path=path,
            model_config={"method": method, "trusted": sorted(names)},
            params=parameters,
            **options,
        )
    if (run := mlflow.active_run()) is not None:
        taken = mlflow.get_run(run.info.run_id).data.params  # a run's values cannot change
        named = {f"{name}.{key}": value for key, value in parameters.items()}
        mlflow.log_params({key: value for key, value in named.items() if key not in taken})
    return logged


def load_model(model_uri: str, *, trusted: Iterable[Any] | None = None) -> Any:
    """Return the estimator that :func:`log_model` logged. No code runs from MLflow's files.

    Parameters
    ----------
    model_uri : str
        Such as "models:/churn/3", or the ``model_uri`` that ``log_model`` returned.
    trusted : list of str, classes or functions, default=None
        As in :func:`~ensemble_core.load`.

    Returns
    -------
    estimator

    Examples
    --------
    >>> import ensemble_core as ec
    >>> logged = ec.mlflow.log_model(ec.RandomForestRegressor(7), "forest")
    >>> ec.mlflow.load_model(logged.model_uri)
    RandomForestRegressor(n_estimators=7)
    """
    artifacts = require("mlflow.artifacts", "mlflow", "load_model")
    with tempfile.TemporaryDirectory() as folder:
        root = artifacts.download_artifacts(model_uri, dst_path=folder)
        if not os.path.isfile(path := os.path.join(root, "data", _FILE)):
            raise ValueError(f"{model_uri} is not a model that ensemble_core.mlflow logged.")
        return load(path, trusted=trusted)


@dataclass
class _Served:
    """What ``mlflow.pyfunc`` asks of a model."""

    model: Any
    answer: Callable[[Any], Any]

    def predict(self, data: Any, params: Any = None) -> Any:
        return self.answer(data)

    def get_raw_model(self) -> Any:
        return self.model


def _load_pyfunc(path: str, model_config: dict[str, Any]) -> _Served:
    """MLflow calls this by its name, which logged models therefore depend on."""
    model = load(path, trusted=model_config["trusted"])
    return _Served(model, getattr(model, model_config["method"]))
