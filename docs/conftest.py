"""The recipes vote with LightGBM, and are skipped where it is not installed."""

import pytest


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.path.name == "recipes.md":
        pytest.importorskip("lightgbm")
