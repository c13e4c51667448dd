"""Import a package that only an extra installs."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import ``module``, or say which command installs what ``purpose`` needs."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {module.partition('.')[0]}, which could not be imported ({error}). "
            f'In a clone of ensemble_core, run: pip install ".[{extra}]"'
        ) from error
