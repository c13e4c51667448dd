"""Coverage and width of QuantileForestRegressor's 90% interval on real regression tables.

Every row is predicted once, by the forest of the folds that do not hold it.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import real_sets
from datasets import holds_classes, stored_in
from sklearn.model_selection import KFold

from ensemble_core import QuantileForestRegressor

LOW, HIGH = 0.05, 0.95


def interval_score(y: np.ndarray, low: Any, high: Any) -> float:
    """The width, plus a penalty for each miss by which the true quantiles score lowest."""
    return np.mean(high - low + np.maximum(low - y, 0) / LOW + np.maximum(y - high, 0) / (1 - HIGH))


def measure(table: pd.DataFrame, n_folds: int, **params: Any) -> list[float]:
    """Return the shares inside, below and above, then the width and the score.

    The last two are relative to the interval that ignores the features.
    """
    X, y = table.drop(columns="target"), table["target"].to_numpy(float)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
    bounds = np.empty((len(y), 2))
    for train, test in KFold(n_folds, shuffle=True, random_state=0).split(X):
        forest = QuantileForestRegressor(random_state=0, **params).fit(X.iloc[train], y[train])
        bounds[test] = forest.predict(X.iloc[test], quantiles=[LOW, HIGH])
    (low, high), blind = bounds.T, np.quantile(y, [LOW, HIGH])
    below, above = np.mean(y < low), np.mean(y > high)
    width = np.mean(high - low) / np.ptp(blind)
    score = interval_score(y, low, high) / interval_score(y, *blind)
    return [1 - below - above, below, above, width, score]


def regression_tables(folder: Path, aside: bool) -> dict[str, pd.DataFrame]:
    """Read the tables whose target is a quantity."""
    sets = real_sets.ASIDE if aside else [*stored_in(folder), *real_sets.TUNING]
    tables = ((each.name, each.table()) for each in sets)
    return {name: table for name, table in tables if not holds_classes(table["target"])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Parquet files with a column 'target'")
    parser.add_argument("--aside", action="store_true", help="tables that chose no default")
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--params", type=json.loads, default={}, help="of the forest, as JSON")
    options = parser.parse_args()
    print("| Table | Rows | Coverage | Below | Above | Width | Score |\n|---|" + "--:|" * 6)
    results = []

    def report(name: str, n_rows: str, figures: Any) -> None:
        cells = [f"{x:.1%}" for x in figures[:3]] + [f"{x:.3f}" for x in figures[3:]]
        print(f"| {name} | {n_rows} | {' | '.join(cells)} |", flush=True)

    for name, table in regression_tables(options.folder, options.aside).items():
        results.append(measure(table, options.folds, **options.params))
        report(name, f"{len(table):,}", results[-1])
    report("Mean", "", np.mean(results, axis=0))


if __name__ == "__main__":
    main()
