"""Progress and callbacks."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.callback import FitCallback, ProgressBar

import ensemble_core as ec
from tests.common import awkward_table, monitor_of, outputs, training_scores

X = awkward_table(np.random.default_rng(0), 100)
Y = (np.nan_to_num(X[:, 0]) + np.sin(np.arange(100)) > 0).astype(int)
FORESTS = [
    ec.RandomForestClassifier(9, sampling="balanced", max_bins=16, random_state=0),
    ec.ExtraTreesRegressor(9, random_state=0),
    ec.QuantileForestRegressor(9, random_state=0),
    ec.IsolationForest(n_estimators=9, max_features=2, contamination=0.1, random_state=0),
    ec.RandomTreesEmbedding(9, random_state=0),
]
every_forest = pytest.mark.parametrize("forest", FORESTS, ids=lambda each: type(each).__name__)


def answers(forest):
    if isinstance(forest, ec.QuantileForestRegressor):
        return forest.predict(X, [0.2, 0.8])
    return outputs(forest, X) - getattr(forest, "offset_", 0)


def of_size(forest, n_estimators):
    return clone(forest).set_params(n_estimators=n_estimators).fit(X, Y)


class Stop(FitCallback):
    """Keeps the model after each tree, and stops the fit at a size."""

    def __init__(self, size):
        self.size, self.models = size, []

    def setup(self, estimator, context):
        self.models = []

    def teardown(self, estimator, context):
        self.is_over = True

    def on_fit_task_begin(self, estimator, context):
        self.is_over = False

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        if context.task_name == "tree":
            self.models.append(fitted_estimator)
        return len(fitted_estimator) == self.size


@every_forest
def test_verbose_changes_nothing(forest, capsys):
    quiet = of_size(forest, 9)
    assert capsys.readouterr() == ("", "")
    assert_array_equal(answers(clone(forest).set_params(verbose=1).fit(X, Y)), answers(quiet))
    assert "finished 9 trees" in capsys.readouterr().out


@every_forest
def test_a_callback_sees_each_size_and_can_stop_the_fit(forest):
    stop = Stop(4)
    stopped = clone(forest).set_callbacks(stop).fit(X, Y)
    assert stop.is_over
    assert [len(model) for model in stop.models] == [1, 2, 3, 4]
    assert_array_equal(answers(stop.models[1]), answers(of_size(forest, 2)))
    assert_array_equal(answers(stopped), answers(of_size(forest, 4)))
    stopped.set_params(warm_start=True).fit(X, Y)
    assert [len(model) for model in stop.models] == [5, 6, 7, 8, 9]
    assert_array_equal(answers(stopped), answers(of_size(forest, 9)))


def test_a_stopped_fit_scores_the_trees_that_it_keeps():
    forest = ec.RandomForestRegressor(1000, oob_score=True, random_state=0)
    assert (
        clone(forest).set_callbacks(Stop(25)).fit(X, Y).oob_score_ == of_size(forest, 25).oob_score_
    )


def test_scikit_learns_callbacks(capsys):
    forest, monitor = FORESTS[1], monitor_of("r2")
    watched = clone(forest).set_params(max_depth=2).set_callbacks(ProgressBar(), monitor).fit(X, Y)
    assert "100%" in capsys.readouterr().out
    scores = [
        entry["r2"] for entry in training_scores(monitor.get_logs()) if entry["task_name"] == "tree"
    ]
    forest = clone(forest).set_params(max_depth=2)
    assert scores == [of_size(forest, size).score(X, Y) for size in range(1, 10)]
    assert_array_equal(answers(watched), answers(of_size(forest, 9)))
