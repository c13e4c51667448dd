"""The tables that the benchmarks fit: generated, or read from a folder of Parquet files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

N_FEATURES = 28
MOST_CLASSES = 30


@dataclass(frozen=True)
class Generated:
    """Normal float32 features, and a noisy target of sums, products and steps."""

    n_rows: int
    is_classification: bool

    @property
    def name(self) -> str:
        task = "classes" if self.is_classification else "numbers"
        return f"{self.n_rows:,} x {N_FEATURES}, {task}"

    def load(self) -> tuple[Any, Any, Any, Any]:
        """Return the training and the test features, then the training and the test targets."""
        rng = np.random.default_rng(0)
        X = rng.standard_normal((self.n_rows + 50_000, N_FEATURES), np.float32)
        y = X[:, :8] @ np.linspace(1, 0.2, 8, dtype=np.float32) + X[:, 8] * X[:, 9]
        y += 2 * np.sin(2 * X[:, 10]) + (X[:, 11] > 0.5) * X[:, 12] + abs(X[:, 13])
        y = y + rng.standard_normal(len(X))
        y = (y > 0.8).astype(int) if self.is_classification else y
        return X[: self.n_rows], X[self.n_rows :], y[: self.n_rows], y[self.n_rows :]


@dataclass(frozen=True)
class Stored:
    """A Parquet file with a column ``target``. A fifth of its rows are held out."""

    path: Path

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def is_classification(self) -> bool:
        target = pd.read_parquet(self.path, columns=["target"])["target"]
        return not pd.api.types.is_numeric_dtype(target) or target.nunique() <= MOST_CLASSES

    def load(self) -> tuple[Any, Any, Any, Any]:
        """Return the training and the test features, then the training and the test targets."""
        table = pd.read_parquet(self.path)
        y = table.pop("target").to_numpy()
        if self.is_classification:
            y = np.unique(y, return_inverse=True)[1]
        for name in table.select_dtypes(exclude=["number", "bool"]):
            table[name] = table[name].astype("category")
        stratify = y if self.is_classification else None
        return tuple(train_test_split(table, y, test_size=0.2, random_state=0, stratify=stratify))


Dataset = Generated | Stored


def stored_in(folder: Path) -> list[Stored]:
    """List the folder's Parquet files."""
    paths = sorted(folder.glob("*.parquet"))
    if not paths:
        raise SystemExit(f"There are no Parquet files in {folder}.")
    return [Stored(path) for path in paths]


def with_codes(X: Any) -> Any:
    """Replace categories by their codes, for a library that takes only numbers."""
    if isinstance(X, np.ndarray):
        return X
    names = X.select_dtypes("category").columns
    return X.assign(**{name: X[name].cat.codes.where(X[name].notna()) for name in names})
