"""Shapley values against XGBoost's and shap's, and partial dependence against scikit-learn's.

Each side explains a model of its own, fitted on the same table with the same settings.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import shap
import xgboost
from datasets import Generated
from measure import best_time, times
from sklearn import ensemble, inspection

import ensemble_core as ec
from ensemble_core.explain import partial_dependence, shap_values

# What is asked, of which model, the peer's name, our work and the peer's.
Case = tuple[str, str, str, Callable[[], Any], Callable[[], Any]]
FOREST_SHARE = 100  # shap takes so long on deep trees that it gets fewer rows


def _task(n_rows: int) -> str:
    return f"SHAP, {n_rows:,} row{'s' * (n_rows > 1)}"


def boosters(X: Any, y: Any, X_test: Any, n_trees: int, threads: int) -> Iterator[Case]:
    """XGBoost's DMatrix is made beforehand, and is not timed."""
    params = {"n_estimators": n_trees, "max_depth": 6, "n_jobs": threads}
    ours = ec.compat.XGBRegressor(**params).fit(X, y)
    peer = xgboost.XGBRegressor(**params).fit(X, y).get_booster()
    for rows in (X_test[:1], X_test):
        theirs = partial(peer.predict, xgboost.DMatrix(rows), pred_contribs=True)
        work = partial(shap_values, ours, rows)
        yield _task(len(rows)), "Booster, depth 6", "XGBoost", work, theirs


def forests(X: Any, y: Any, X_test: Any, n_trees: int, threads: int) -> Iterator[Case]:
    """These peers use one thread, so ours does too. shap's explainer is made beforehand."""
    params = {"n_estimators": n_trees, "max_features": 1 / 3, "n_jobs": threads, "random_state": 0}
    ours = ec.RandomForestRegressor(**params).fit(X, y).set_params(n_jobs=1)
    peer = ensemble.RandomForestRegressor(**params).fit(X, y)
    explainer, name = shap.TreeExplainer(peer), "Forest, unpruned"
    for rows in (X_test[:1], X_test[: max(2, len(X_test) // FOREST_SHARE)]):
        theirs = partial(explainer.shap_values, rows, check_additivity=False)
        yield _task(len(rows)), name, "shap", partial(shap_values, ours, rows), theirs
    yield from dependences(name, ours, peer, X)


def histogram_boosters(X: Any, y: Any, _: Any, n_trees: int, threads: int) -> Iterator[Case]:
    """scikit-learn's recursion uses one thread, so ours does too."""
    params = {"max_iter": n_trees, "early_stopping": False}
    ours = ec.HistGradientBoostingRegressor(**params, n_jobs=threads).fit(X, y)
    peer = ensemble.HistGradientBoostingRegressor(**params).fit(X, y)
    yield from dependences("Booster, 31 leaves", ours.set_params(n_jobs=1), peer, X)


def dependences(name: str, ours: Any, peer: Any, X: Any) -> Iterator[Case]:
    """Both make their default grid, of 100 points for each feature."""
    for task, features in [("one feature", [0]), ("two features", [8, 9])]:
        work = partial(partial_dependence, ours, X, features)
        theirs = partial(inspection.partial_dependence, peer, X, features, method="recursion")
        yield f"Partial dependence, {task}", name, "scikit-learn", work, theirs


def main() -> None:
    """Print one table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", type=int, default=10_000, help="rows to fit")
    parser.add_argument("--rows", type=int, default=10_000, help="rows to explain, up to 20,000")
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    X, X_test, y, _ = Generated(options.train, 0).load()
    print("| Task | Model | Peer | Ours, ms | Theirs, ms | Speed |\n|---|---|---|--:|--:|--:|")
    for cases in (boosters, forests, histogram_boosters):
        for *names, ours, theirs in cases(
            X, y, X_test[: options.rows], options.trees, options.threads
        ):
            own, other = (best_time(work, 2.0, repeats=20) for work in (ours, theirs))
            cells = [*names, f"{1000 * own:,.2f}", f"{1000 * other:,.2f}", times(other / own)]
            print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
