"""How much faster converted models predict than their originals: in a batch, and on one row."""

import argparse
from functools import partial
from timeit import Timer

import catboost
import lightgbm
import numpy as np
import xgboost
from sklearn import ensemble
from sklearn.datasets import make_classification

from ensemble_core.convert import from_model


def seconds(function) -> float:
    timer = Timer(function)
    number, _ = timer.autorange()
    return min(timer.repeat(3, number)) / number


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help="in a batch")
    parser.add_argument("--trees", type=int, default=300)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    X, y = make_classification(20_000 + options.rows, 30, n_informative=20, random_state=0)
    shared = {"n_estimators": options.trees, "n_jobs": options.threads}
    originals = {
        "XGBoost": xgboost.XGBClassifier(**shared),
        "LightGBM": lightgbm.LGBMClassifier(**shared, verbose=-1),
        "CatBoost": catboost.CatBoostClassifier(
            options.trees, verbose=0, allow_writing_files=False
        ),
        "RandomForest": ensemble.RandomForestClassifier(30, n_jobs=options.threads),
    }
    print(
        f"{'':14}{'batch, s':>10}{'ours':>10}{'ratio':>7}"
        f"{'one row, µs':>14}{'ours':>8}{'ratio':>7}{'largest gap':>13}"
    )
    for name, theirs in originals.items():
        ours, batch = from_model(theirs.fit(X[:20_000], y[:20_000])), X[20_000:]
        threads = {"thread_count": options.threads} if name == "CatBoost" else {}
        ours.set_params(**threads)
        pair = partial(theirs.predict_proba, **threads), ours.predict_proba
        a, b = (seconds(partial(predict, batch)) for predict in pair)
        c, d = (1e6 * seconds(partial(predict, batch[:1])) for predict in pair)
        gap = np.abs(pair[0](batch) - pair[1](batch)).max()
        print(
            f"{name:14}{a:10.4f}{b:10.4f}{a / b:7.1f}{c:14.1f}{d:8.1f}{c / d:7.1f}{gap:13.1e}",
            flush=True,
        )


if __name__ == "__main__":
    main()
