"""The compiled engine, built from ``pyx/``."""

from importlib.util import find_spec

if find_spec(f"{__name__}._worker_pool") is None:
    raise ImportError(
        f"ensemble_core was imported from {__path__[0]}, where its engine is not compiled. In a "
        "source checkout, run `pip install -e .`; to use an installed copy, start Python in "
        "another folder."
    )
