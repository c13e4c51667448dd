"""Use the package where no extra is installed: the core works, and the rest names its extra.

Run as a script in such an environment. ``tests/test_distribution.py`` imitates one.
"""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.dummy import DummyRegressor

import ensemble_core
from ensemble_core import export, plot, tree
from ensemble_core.compat import xgboost


class Foreign(DummyRegressor):
    """A class that only skops can store."""


def check(folder):
    X, y = np.arange(80.0).reshape(40, 2), np.repeat([0.0, 1.0], 20)
    forest = ensemble_core.RandomForestRegressor(3, random_state=0).fit(X, y)
    booster = ensemble_core.GradientBoostingRegressor(n_estimators=3).fit(X, y)
    vote = ensemble_core.VotingRegressor([("foreign", Foreign())]).fit(X, y)
    ensemble_core.save(forest, folder / "forest.ecm")
    assert ensemble_core.load(folder / "forest.ecm").predict(X[[0, -1]]).tolist() == [0, 1]
    stand_in = xgboost.XGBRegressor(n_estimators=2).fit(X, y).get_booster()
    needs = [
        ("pandas", stand_in.trees_to_dataframe),
        ("graphviz", lambda: xgboost.to_graphviz(stand_in)),
        ("plot", lambda: tree.plot_tree(forest.estimators_[0])),
        ("plot", lambda: plot.importances(forest)),
        ("plot", lambda: plot.vote_agreement(forest, X)),
        ("plot", lambda: plot.learning_curve(booster)),
        ("shap", lambda: ensemble_core.explain.explanation(forest, X)),
        ("onnx", lambda: export.to_onnx(forest)),
        ("skl2onnx", export.register_onnx_converters),
        ("skops", lambda: ensemble_core.save(vote, folder / "vote.ecm")),
        ("mlflow", lambda: ensemble_core.mlflow.log_model(forest)),
        ("dask", lambda: ensemble_core.dask),
    ]
    for extra, use in needs:
        try:
            use()
        except ImportError as error:
            assert f'pip install ".[{extra}]"' in str(error), error
        else:
            raise AssertionError(f"The extra {extra!r} was not missed.")
    print("Missing extras are named:", *sorted({extra for extra, _ in needs}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        check(Path(name))
