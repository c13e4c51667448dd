"""The tables that the benchmarks fit: generated, or read from a folder of Parquet files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.model_selection import train_test_split

TEST_ROWS = 20_000
MOST_CLASSES = 30


@dataclass(frozen=True)
class Generated:
    """Random features, and a noisy target of their sums, products and steps.

    ``form`` is "float32", "float64" or "DataFrame" for normal features; "categories" makes the
    first eight of those categories of 5 to 5,000 levels; "sparse" is counts, 0.2% of them stored.
    With ``n_classes=0`` the target is a number.
    """

    n_rows: int
    n_classes: int = 2
    n_features: int = 28
    form: str = "float32"

    @property
    def is_classification(self) -> bool:
        return self.n_classes > 0

    @property
    def name(self) -> str:
        task = f"{self.n_classes} classes" if self.n_classes else "regression"
        form = "" if self.form == "float32" else f", {self.form}"
        return f"{self.n_rows:,} × {self.n_features:,}{form}, {task}"

    def _dense(self, rng: np.random.Generator, n: int) -> tuple[Any, Any]:
        X = rng.standard_normal((n, self.n_features), np.float32)
        table = X if self.form == "float32" else X.astype(float)
        if self.form in ("DataFrame", "categories"):
            table = pd.DataFrame(table).add_prefix("x")
        if self.form == "categories":
            for j, n_levels in enumerate([5000, 2000, 1000, 500, 100, 50, 10, 5]):
                codes = (n_levels * rng.random(n) ** 2).astype(int)
                X[:, j] = rng.standard_normal(n_levels)[codes]
                table[f"x{j}"] = pd.Categorical(codes)
        y = X[:, :8] @ np.linspace(1, 0.2, 8, dtype=np.float32) + X[:, 8] * X[:, 9]
        return table, y + 2 * np.sin(2 * X[:, 10]) + (X[:, 11] > 0.5) * X[:, 12] + abs(X[:, 13])

    def _sparse(self, rng: np.random.Generator, n: int) -> tuple[Any, Any]:
        per_row = self.n_features // 500
        words = (self.n_features * rng.random(n * per_row) ** 3).astype(np.int32)
        rows = np.repeat(np.arange(n, dtype=np.int32), per_row)
        X = sparse.csr_matrix(
            (np.ones(len(words), np.float32), (rows, words)), (n, self.n_features)
        )
        return X, X[:, :300] @ rng.standard_normal(300)

    def load(self) -> tuple[Any, Any, Any, Any]:
        """Return the training and the test features, then the training and the test targets."""
        rng, n = np.random.default_rng(0), self.n_rows + TEST_ROWS
        X, y = self._sparse(rng, n) if self.form == "sparse" else self._dense(rng, n)
        y = y + rng.standard_normal(n)
        if self.is_classification:
            y = np.searchsorted(np.quantile(y, np.arange(1, self.n_classes) / self.n_classes), y)
        return X[: self.n_rows], X[self.n_rows :], y[: self.n_rows], y[self.n_rows :]


SHAPES = {
    "10k": Generated(10_000),
    "10k regression": Generated(10_000, 0),
    "100k": Generated(100_000),
    "regression": Generated(100_000, 0),
    "tall": Generated(1_000_000),
    "small": Generated(2000, n_features=20),
    "wide": Generated(10_000, n_features=2000),
    "sparse": Generated(100_000, n_features=20_000, form="sparse"),
    "classes": Generated(50_000, 26),
    "categories": Generated(100_000, form="categories"),
    "float64": Generated(100_000, form="float64"),
    "DataFrame": Generated(100_000, form="DataFrame"),
}


@dataclass(frozen=True)
class Stored:
    """A Parquet file with a column ``target``. ``test_size`` of its rows are held out."""

    path: Path
    test_size: float = 0.2

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def is_classification(self) -> bool:
        return holds_classes(pd.read_parquet(self.path, columns=["target"])["target"])

    def table(self) -> pd.DataFrame:
        """Return all the rows."""
        return pd.read_parquet(self.path)

    def load(self) -> tuple[Any, Any, Any, Any]:
        """Return the training and the test features, then the training and the test targets."""
        return split_table(self.table(), self.test_size)


def holds_classes(target: pd.Series) -> bool:
    if pd.api.types.is_float_dtype(target):
        return target.nunique() <= 2
    return not pd.api.types.is_numeric_dtype(target) or target.nunique() <= MOST_CLASSES


def split_table(table: pd.DataFrame, test_size: float, seed: int = 0) -> tuple[Any, Any, Any, Any]:
    """Split as ``load`` does. Classes become their numbers, and other targets floats."""
    X, target = table.drop(columns="target"), table["target"]
    classes = np.unique(target, return_inverse=True)[1] if holds_classes(target) else None
    y = target.to_numpy(float) if classes is None else classes
    for name in X.select_dtypes(exclude=["number", "bool"]):
        X[name] = X[name].astype("category")
    return tuple(train_test_split(X, y, test_size=test_size, random_state=seed, stratify=classes))


Dataset = Generated | Stored


def stored_in(folder: Path) -> list[Stored]:
    """List the folder's Parquet files."""
    paths = sorted(folder.glob("*.parquet"))
    if not paths:
        raise SystemExit(f"There are no Parquet files in {folder}.")
    return [Stored(path) for path in paths]


def with_codes(X: Any) -> Any:
    """Replace categories by their codes, for a library that takes only numbers."""
    if not isinstance(X, pd.DataFrame):
        return X
    names = X.select_dtypes("category").columns
    return X.assign(**{name: X[name].cat.codes.where(X[name].notna()) for name in names})


def with_filled_codes(X: Any) -> Any:
    """The same, for a library that refuses missing values too."""
    return with_codes(X).fillna(-1) if hasattr(X, "fillna") else X


def with_named_missing(X: Any) -> Any:
    """CatBoost refuses a missing category."""
    names = X.select_dtypes("category").columns if hasattr(X, "select_dtypes") else []
    filled = {name: X[name].cat.codes.astype("category") for name in names}
    return X.assign(**filled) if filled else X
