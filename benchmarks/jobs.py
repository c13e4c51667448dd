"""Ranking, survival and claims with an exposure, beside the libraries that do those jobs."""

import argparse
import pickle
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from datasets import Generated
from measure import best_time, times
from sklearn.metrics import mean_poisson_deviance, ndcg_score
from sklearn.model_selection import GroupKFold, KFold, train_test_split
from sksurv import datasets as survival_sets
from sksurv import ensemble as survival_peers
from sksurv.metrics import concordance_index_censored

import ensemble_core as ec

SEEDED = {"random_state": 0, "n_jobs": 2}
QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 2}
RANKERS: dict[str, Callable[..., Any]] = {
    "BoostedTreesRanker": lambda X, y, q: ec.BoostedTreesRanker(**SEEDED).fit(X, y, groups=q),
    "BoostedTreesRegressor": lambda X, y, q: ec.BoostedTreesRegressor(**SEEDED).fit(X, y),
    "XGBRanker": lambda X, y, q: xgboost.XGBRanker(**SEEDED).fit(X, y, qid=q),
    "LGBMRanker": lambda X, y, q: lightgbm.LGBMRanker(verbose=-1, **SEEDED).fit(
        X, y, group=np.unique(q, return_counts=True)[1]
    ),
    "CatBoostRanker": lambda X, y, q: catboost.CatBoostRanker(**QUIET).fit(X, y, group_id=q),
}
SURVIVAL_SETS = ("aids", "breast_cancer", "flchain", "gbsg2", "veterans_lung_cancer", "whas500")


def _ndcg(y: Any, scores: Any, queries: Any) -> float:
    """Over the queries that can be ranked well or badly."""
    rows = [own for own in (queries == each for each in np.unique(queries)) if np.ptp(y[own])]
    return float(np.mean([ndcg_score([2.0 ** y[own] - 1], [scores[own]], k=10) for own in rows]))


def ranking(path: Path) -> Iterator[str]:
    """NDCG@10 over five folds of queries, of a Parquet file with ``query`` and ``target``."""
    X = pd.read_parquet(path).sort_values("query", kind="stable")
    y, queries = X.pop("target").to_numpy(), pd.factorize(X.pop("query"))[0]
    for name, fit in RANKERS.items():
        scores = np.zeros(len(y))
        for kept, held in GroupKFold(5, shuffle=True, random_state=0).split(X, y, queries):
            scores[held] = fit(X.iloc[kept], y[kept], queries[kept]).predict(X.iloc[held])
        yield f"| {name} | {_ndcg(y, scores, queries):.3f} |"


def ranking_speed() -> Iterator[str]:
    """A million rows in queries of 100; 100 rounds of 31 leaves, on the pairs of the top ten."""
    X, X_test, y, y_test = Generated(1_000_000, 5).load()
    queries, shared = np.arange(len(y)) // 100, SEEDED | {"learning_rate": 0.1, "reg_lambda": 1.0}
    pairs = {"lambdarank_num_pair_per_sample": 10, "grow_policy": "lossguide", "max_depth": 0}
    fits = [
        (ec.BoostedTreesRanker(n_estimators=100, **shared), {"groups": queries}),
        (xgboost.XGBRanker(max_leaves=31, **pairs, **shared), {"qid": queries}),
        (
            lightgbm.LGBMRanker(lambdarank_truncation_level=10, verbose=-1, **shared),
            {"group": np.bincount(queries)},
        ),
    ]
    for model, arguments in fits:
        seconds = best_time(partial(model.fit, X, y, **arguments), 1)
        score = _ndcg(y_test, model.predict(X_test), queries[: len(y_test)])
        yield f"| {type(model).__name__} | {seconds:.1f} s | {score:.3f} |"


def _risks(model: Any, X: Any, y: Any, kept: Any, held: Any) -> Any:
    if not type(model).__module__.startswith("ensemble_core"):
        X = pd.get_dummies(X, drop_first=True).to_numpy(float)
    if isinstance(model, xgboost.XGBRegressor):  # a censored time is negative, so none may be 0
        is_event, time = (y[name] for name in y.dtype.names)
        y = np.where(is_event, 1, -1) * (time + 0.1)
    rows = getattr(X, "iloc", X)
    return model.fit(rows[kept], y[kept]).predict(rows[held])


def survival() -> Iterator[str]:
    """Concordance over five folds of each table of scikit-survival."""
    models = [
        ec.BoostedTreesSurvival(**SEEDED),
        ec.BoostedTreesSurvival(loss="aft", **SEEDED),
        ec.RandomSurvivalForest(**SEEDED),
        xgboost.XGBRegressor(objective="survival:cox", **SEEDED),
        survival_peers.RandomSurvivalForest(low_memory=True, **SEEDED),
    ]
    for name in SURVIVAL_SETS:
        X, y = getattr(survival_sets, f"load_{name}")()
        X = X.drop(columns="chapter", errors="ignore")  # the cause of death
        splits, cells = list(KFold(5, shuffle=True, random_state=0).split(X)), []
        for model in models:
            scores = [
                concordance_index_censored(
                    *(y[field][held] for field in y.dtype.names), _risks(model, X, y, kept, held)
                )[0]
                for kept, held in splits
            ]
            cells.append(f"{np.mean(scores):.3f}")
        yield f"| {name} | {' | '.join(cells)} |"


def survival_speed() -> Iterator[str]:
    """Two trees on 20,000 rows with times in days, and scikit-survival's default leaves."""
    X, _, risk, _ = Generated(20_000, 0).load()
    rng = np.random.default_rng(0)
    true, seen = rng.exponential(1000 * np.exp(-risk / 3)), rng.uniform(0, 3000, len(risk))
    y = np.rec.fromarrays([true <= seen, np.ceil(np.minimum(true, seen))])
    shared = SEEDED | {"n_estimators": 2, "min_samples_leaf": 3}
    forests = survival_peers.RandomSurvivalForest(**shared), ec.RandomSurvivalForest(**shared)
    theirs, ours = (best_time(partial(forest.fit, X, y), 1) for forest in forests)
    larger, smaller = (len(pickle.dumps(forest)) for forest in forests)
    yield f"| Fit | {times(theirs / ours)} |\n| Size of the model | {times(larger / smaller)} |"


def claims(path: Path) -> Iterator[str]:
    """Poisson deviance on three test fifths of a Parquet file with ``expo`` and ``target``."""
    table = pd.read_parquet(path)
    target = table.pop("target")
    for split in range(3):
        X, X_test, y, y_test = train_test_split(table, target, test_size=0.2, random_state=split)
        ours = ec.BoostedTreesRegressor(loss="poisson", exposure_feature="expo", **SEEDED).fit(X, y)
        start, rest = np.log(table["expo"] * y.sum() / X["expo"].sum()), table.drop(columns="expo")
        kept, held = train_test_split(X.index, test_size=0.15, random_state=0)
        peer = lightgbm.LGBMRegressor(objective="poisson", n_estimators=2000, verbose=-1, **SEEDED)
        peer.fit(
            rest.loc[kept], y[kept], init_score=start[kept], eval_set=[(rest.loc[held], y[held])],
            eval_init_score=[start[held]], callbacks=[lightgbm.early_stopping(50, verbose=False)],
        )  # fmt: skip
        means = np.exp(start[X_test.index] + peer.predict(rest.loc[X_test.index], raw_score=True))
        losses = [mean_poisson_deviance(y_test, each) for each in (ours.predict(X_test), means)]
        yield f"| {split} | {losses[0]:.4f} | {losses[1]:.4f} |"


def main() -> None:
    jobs = {job.__name__: job for job in (ranking, ranking_speed, survival, survival_speed, claims)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("file", type=Path, nargs="*", help="for ranking and claims")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for line in jobs[options.job](*options.file):
        print(line, flush=True)


if __name__ == "__main__":
    main()
