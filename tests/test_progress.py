"""``verbose`` and scikit-learn's callbacks, on the boosters and the bags."""

import copy
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
from io import StringIO
from itertools import count
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, metrics
from sklearn.base import clone, is_classifier
from sklearn.callback import FitCallback, ProgressBar, ScoringMonitor
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ensemble_core as ec
from ensemble_core import compat
from ensemble_core._progress import _display, _status
from ensemble_core._tree.predictor import Predictor
from ensemble_core.bagging._filling import TreeBatch
from tests.common import ROUTES_TO_CALLBACKS, monitor_of, training_scores

RNG = np.random.default_rng(0)
X, FRESH = RNG.normal(size=(150, 4)), RNG.normal(size=(30, 4))
Y = X[:, 0] + np.sin(2 * X[:, 1]) + RNG.normal(size=150) / 3
LABELS = np.array(["a", "b", "c"])[np.digitize(Y, [-0.6, 0.6])]
N = 8

MODELS = [
    ec.BoostedTreesClassifier(n_estimators=N),
    ec.BoostedTreesRegressor(n_estimators=N, early_stopping=True, subsample=0.7),
    ec.GradientBoostingClassifier(n_estimators=N, subsample=0.7),
    ec.GradientBoostingRegressor(n_estimators=N, init=LinearRegression(), n_iter_no_change=9),
    ec.HistGradientBoostingClassifier(max_iter=N, early_stopping=True, scoring="accuracy"),
    ec.HistGradientBoostingRegressor(max_iter=N),
    ec.AdaBoostClassifier(n_estimators=N),
    ec.AdaBoostClassifier(GaussianNB(), n_estimators=N, learning_rate=0.2),
    ec.AdaBoostRegressor(n_estimators=N),
    ec.BaggingClassifier(n_estimators=N, n_jobs=2),
    ec.BaggingRegressor(LinearRegression(), n_estimators=N, max_features=3),
    ec.RandomSubspaceClassifier(GaussianNB(), n_estimators=N),
    ec.RandomSubspaceRegressor(n_estimators=N),
    compat.XGBClassifier(n_estimators=N),
    compat.LGBMRegressor(n_estimators=N),
    compat.CatBoostRegressor(iterations=N, learning_rate=0.1, verbose=0),
]


@pytest.fixture(params=MODELS, ids=lambda model: type(model).__name__)
def model(request):
    return clone(request.param).set_params(random_state=0)


def target(model):
    return LABELS if is_classifier(model) else Y


def answers(model, rows=FRESH):
    return model.predict_proba(rows) if is_classifier(model) else model.predict(rows)


def of_length(model, n_steps):
    name = next(n for n in ("n_estimators", "max_iter", "iterations") if n in vars(model))
    return clone(model).set_callbacks().set_params(**{name: n_steps})


def committee(**params):
    return ec.BoostedTreesRegressor(n_estimators=12, n_folds=3, random_state=0, **params)


class Quiet(FitCallback):
    """Notes each hook, and stops after ``n_steps``."""

    def __init__(self, n_steps=None):
        self.n_steps, self.events = n_steps, []

    def setup(self, estimator, context):
        self.events.append("setup")

    def teardown(self, estimator, context):
        self.events.append("teardown")

    def on_fit_task_begin(self, estimator, context):
        self.events.append("(")

    def on_fit_task_end(self, estimator, context):
        self.events.append(")")
        return context.task_name != "fit" and context.task_id + 1 == self.n_steps


class Keeper(Quiet):
    """Keeps each model, and what it said of the training rows at the time."""

    def __init__(self):
        super().__init__()
        self.before, self.models, self.said = [], [], []

    def on_fit_task_begin(self, estimator, context, *, fitted_estimator=None):
        self.before.append(fitted_estimator)

    def on_fit_task_end(self, estimator, context, *, X=None, fitted_estimator=None):
        self.models.append(fitted_estimator)
        self.said.append(answers(fitted_estimator, X))


def test_watching_changes_nothing(model):
    plain = clone(model).fit(X, target(model))
    callback = Quiet()
    if "verbose" in vars(model):
        model.set_params(verbose=2)
    model.set_callbacks(callback, Keeper()).fit(X, target(model))
    assert "".join(callback.events) == f"setup({'()' * N})teardown"
    assert_array_equal(answers(model), answers(plain))
    assert vars(model.set_callbacks()).keys() == vars(plain).keys()


def test_a_stopped_fit_is_a_shorter_fit(model):
    short = of_length(model, 3).fit(X, target(model))
    model.set_callbacks(Quiet(3)).fit(X, target(model))
    assert_array_equal(answers(model), answers(short))
    for name, value in vars(short).items():
        if name in ("estimator_weights_", "estimator_errors_"):
            assert_array_equal(getattr(model, name)[:3], value)
        elif name.endswith("_") and name != "estimator_":
            if name == "recipes_":  # they repeat the parameter
                value = [recipe | {"n_estimators": model.n_estimators} for recipe in value]
            np.testing.assert_equal(getattr(model, name), value, name)


def test_each_step_offers_the_model_so_far(model):
    keeper = Keeper()
    model.set_callbacks(keeper).fit(X, target(model))
    assert keeper.before[:2] == [None, None]
    short = of_length(model, 3).fit(X, target(model))
    for third in (keeper.models[2], keeper.before[4], pickle.loads(pickle.dumps(keeper.models[2]))):
        assert_array_equal(answers(third), answers(short))
        assert_array_equal(answers(third, X), answers(short, X))
    for interim, said in zip(keeper.models, keeper.said, strict=True):
        assert_allclose(said, answers(interim, X.copy()), rtol=1e-13, atol=1e-15)
    assert_array_equal(answers(keeper.models[-1]), answers(model))
    assert b"Keeper" not in pickle.dumps(keeper.models[2])


@pytest.mark.parametrize(
    "pattern",
    [
        ec.BoostedTreesRegressor(n_estimators=N),
        ec.GradientBoostingRegressor(n_estimators=N),
        ec.HistGradientBoostingRegressor(max_iter=N),
        ec.BaggingRegressor(n_estimators=N),
        ec.BaggingRegressor(LinearRegression(), n_estimators=N),
    ],
)
def test_a_warm_start_finishes_a_stopped_fit(pattern):
    model = clone(pattern).set_params(random_state=0, warm_start=True)
    whole, keeper = clone(model).fit(X, Y), Keeper()
    model.set_callbacks(Quiet(3)).fit(X, Y)
    third = model.predict(FRESH)
    model.set_callbacks(keeper).fit(X, Y)
    assert len(keeper.models) == N - 3 + 1
    assert_array_equal(keeper.before[1].predict(FRESH), third)
    assert_allclose(keeper.said[-2], whole.predict(X), rtol=1e-13, atol=1e-15)
    assert_array_equal(model.predict(FRESH), whole.predict(FRESH))


@pytest.mark.parametrize(
    ("pattern", "trees_in_step"),
    [
        (ec.HistGradientBoostingRegressor(max_iter=30), 1),
        (ec.BaggingRegressor(n_estimators=30), 1),
        (ec.AdaBoostRegressor(n_estimators=30, learning_rate=0.1), 1),
        (compat.XGBRegressor(n_estimators=30), 1),
        (committee(), 3),
    ],
)
def test_scoring_every_step_walks_each_tree_a_few_times(pattern, trees_in_step, monkeypatch):
    walked, make = [], Predictor.__init__

    def counting(self, terms, *args, **kwargs):
        make(self, lambda: walked.extend(found := terms()) or found, *args, **kwargs)

    monkeypatch.setattr(Predictor, "__init__", counting)
    monitor = monitor_of("r2")
    clone(pattern).set_callbacks(monitor).fit(X, Y)
    n_trees = (len(training_scores(monitor.get_logs())) - 1) * trees_in_step
    assert 20 < n_trees <= len(walked) <= 3 * n_trees


def test_the_monitor_scores_the_rows_and_weights_that_fit_was_given():
    table = pd.DataFrame({"x": X[:, 0], "kind": LABELS})
    weights, monitor = np.arange(150) % 3, monitor_of("neg_mean_squared_error")
    model = ec.HistGradientBoostingRegressor(max_iter=N, early_stopping=True)
    model.set_callbacks(monitor).fit(table, Y, weights)
    errors = [mean_squared_error(Y, p, sample_weight=weights) for p in model.staged_predict(table)]
    logged = [-row["neg_mean_squared_error"] for row in training_scores(monitor.get_logs())]
    assert logged == [errors[-1], *errors]


def test_a_restored_callback_need_not_request_the_weights():
    forest = pickle.loads(pickle.dumps(ec.RandomForestRegressor(N).set_callbacks(Quiet(3))))
    with config_context(enable_metadata_routing=True):
        assert len(forest.fit(X, Y, sample_weight=np.arange(150) % 3)) == 3


@pytest.mark.skipif(not ROUTES_TO_CALLBACKS, reason="needs scikit-learn 1.10")
@pytest.mark.parametrize(
    "booster",
    [ec.HistGradientBoostingRegressor(max_iter=N), ec.BoostedTreesRegressor(n_estimators=N)],
)
def test_routing_gives_the_monitor_the_weights_and_the_validation_rows(booster):
    weights, held = np.arange(150) % 3, {"X_val": FRESH, "y_val": FRESH[:, 0]}
    with config_context(enable_metadata_routing=True):
        monitor = ScoringMonitor(scoring_train="r2", scoring_val="r2")
        model = copy.copy(clone(booster).set_callbacks(monitor)).fit(X, Y, weights, **held)
    log = monitor.get_logs()
    assert log.train_scores[0]["r2"] == pytest.approx(model.score(X, Y, weights))
    assert log.val_scores[0]["r2"] == pytest.approx(model.score(*held.values()))


@pytest.mark.skipif(not ROUTES_TO_CALLBACKS, reason="needs scikit-learn 1.10")
def test_a_pipeline_routes_weights_and_validation_rows_unasked():
    given = {"sample_weight": np.arange(150) % 3, "X_val": FRESH, "y_val": FRESH[:, 0]}
    booster = ec.HistGradientBoostingRegressor(max_iter=N, random_state=0)
    with config_context(enable_metadata_routing=True):
        routed = make_pipeline(clone(booster)).fit(X, Y, **given)
    assert_array_equal(routed[0].validation_score_, booster.fit(X, Y, **given).validation_score_)


def test_a_callback_that_changes_its_model_gets_that_models_answers():
    class Meddler(Quiet):
        def on_fit_task_end(self, estimator, context, *, X=None, fitted_estimator=None):
            if context.task_name == "fit":
                return
            fitted_estimator.voting = "hard"
            assert_array_equal(answers(fitted_estimator, X), answers(fitted_estimator, X.copy()))
            fitted_estimator.voting = "soft"
            fitted_estimator.estimators_[-1] = fitted_estimator.estimators_[0]
            assert_array_equal(answers(fitted_estimator, X), answers(fitted_estimator, X.copy()))

    bag = ec.BaggingClassifier(GaussianNB(), n_estimators=3, random_state=0)
    plain = clone(bag).fit(X, LABELS)
    assert_array_equal(answers(bag.set_callbacks(Meddler()).fit(X, LABELS)), answers(plain))


@pytest.mark.parametrize("method", ["partition", "ordered_target"])
def test_a_cv_ensemble_reports_the_rounds_of_one_recipe_after_another(method):
    table = pd.DataFrame({"x": X[:, 0], "kind": LABELS})
    keeper, model = Keeper(), committee(categorical_method=method)
    plain = clone(model).fit(table, Y)
    model.set_callbacks(keeper).fit(table, Y)
    assert_array_equal(model.predict(table), plain.predict(table))
    assert model.recipes_ == plain.recipes_
    assert [each.n_iter_ for each in keeper.models] == [*range(1, 13)] * 3 + [12]
    assert [recipe["weight"] for recipe in keeper.models[15].recipes_] == [0, 1, 0, 0, 0]
    for interim, said in zip(keeper.models, keeper.said, strict=True):
        assert_array_equal(said, interim.predict(table.copy()))
    errors = [mean_squared_error(Y, said) for said in keeper.said[:12]]
    assert errors == sorted(errors, reverse=True)


@pytest.mark.parametrize(("n_steps", "n_first"), [(5, 5), (13, 12), (24, 12)])
def test_a_stopped_cv_ensemble_keeps_the_recipes_that_help(n_steps, n_first):
    n_rounds = [n_first, 0, 0, 0, 0]
    model = committee().set_callbacks(Quiet(n_steps)).fit(X, Y)
    assert [recipe["n_iter"] for recipe in model.recipes_] == n_rounds
    assert [recipe["weight"] > 0 for recipe in model.recipes_] == [n > 0 for n in n_rounds]
    assert len(model.validation_score_) - 1 == len([*model.staged_predict(X)]) == n_rounds[0]
    assert model.score(X, Y) > 0.2


def test_a_stop_keeps_the_best_round_of_an_eval_set():
    model = compat.XGBRegressor(n_estimators=50, early_stopping_rounds=20)
    model.set_callbacks(Quiet(6)).fit(X, Y, eval_set=[(X, -Y)], verbose=False)
    assert (model.best_iteration, len(model.evals_result_["validation_0"]["rmse"])) == (0, 6)


def test_a_stopped_bag_scores_its_own_members_out_of_bag():
    bag = ec.BaggingRegressor(n_estimators=40, oob_score=True, random_state=0)
    short = of_length(bag, 25).fit(X, Y)
    assert bag.set_callbacks(Quiet(25)).fit(X, Y).oob_score_ == short.oob_score_
    assert_array_equal(bag.estimators_samples_, short.estimators_samples_)


def test_a_round_that_adaboost_rejects_still_ends():
    callback = Quiet()
    model = ec.AdaBoostClassifier(DummyClassifier()).set_callbacks(callback).fit(X, Y > 1)
    assert (len(model), "".join(callback.events)) == (1, "setup(()())teardown")


def test_a_monitor_and_a_callback_both_see_the_last_round():
    callback = Quiet()
    model = ec.GradientBoostingRegressor().set_callbacks(callback)
    assert model.fit(X, Y, monitor=lambda i, *_: i == 1).n_estimators_ == 2
    assert "".join(callback.events) == "setup(()())teardown"


@pytest.mark.parametrize("hook", ["setup", "on_fit_task_begin", "on_fit_task_end"])
def test_an_error_tears_down_and_leaves_the_estimator_as_it_was(model, hook):
    def fail(estimator, context):
        raise KeyboardInterrupt

    callback = Quiet()
    setattr(callback, hook, fail)
    before = dict(vars(model.set_callbacks(callback)))
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, target(model))
    assert callback.events[-1] == "teardown"
    assert vars(model) == before


@pytest.mark.parametrize("last", [committee(), ec.BaggingRegressor(n_estimators=3)])
def test_scikit_learns_callbacks_work_in_a_search_over_a_pipeline(last, capsys):
    pytest.importorskip("rich")
    monitor = monitor_of("r2")
    pipeline = make_pipeline(StandardScaler(), clone(last).set_callbacks(monitor))
    search = GridSearchCV(pipeline, {"standardscaler__with_std": [True]}, cv=2, error_score="raise")
    search.set_callbacks(ProgressBar(max_propagation_depth=None)).fit(X, Y)
    assert "100%" in capsys.readouterr().out
    (log,) = monitor.get_logs(select="all")
    assert log.estimator_name == "GridSearchCV"
    assert sum(row["task_name"] == "fit" for row in training_scores(log)) == 3
    restored = pickle.loads(pickle.dumps(search.best_estimator_))
    assert_array_equal(restored.predict(FRESH), search.predict(FRESH))


def test_callbacks_survive_clone_and_pickle():
    model = ec.HistGradientBoostingRegressor().set_callbacks(Quiet(2))
    assert clone(model).fit(X, Y).n_iter_ == 2
    assert pickle.loads(pickle.dumps(model)).fit(X, Y).n_iter_ == 2


def test_an_unwatched_bag_is_one_native_call(monkeypatch):
    sizes, grow = [], TreeBatch.__call__
    monkeypatch.setattr(TreeBatch, "__call__", lambda b, s: sizes.append(len(s)) or grow(b, s))
    ec.BaggingRegressor(n_estimators=20).fit(X, Y)
    assert sizes == [20]


def test_a_log_gets_ever_fewer_whole_lines(capsys, monkeypatch):
    monkeypatch.setattr(_status, "monotonic", count().__next__)  # a second for each round
    model = ec.BoostedTreesRegressor(n_estimators=40, verbose=1).fit(X, Y, X_val=X, y_val=Y)
    out, err = capsys.readouterr()
    *lines, last = out.split("\n")[:-1]
    assert not err + "".join(re.findall("[\r\x1b]", out))
    assert [int(re.search(r"(\d+)/40", line)[1]) for line in lines] == [2, 6, 14, 30]
    assert lines[0].startswith("BoostedTreesRegressor: 2/40 rounds in 2.0 s, at most 38.0 s left")
    assert last.startswith("BoostedTreesRegressor: finished 40 rounds in 41.0 s, kept 40,")
    assert last.endswith(f"validation half squared error {-model.validation_score_[-1]:.5g}")


@pytest.mark.parametrize(
    ("pattern", "n_steps", "words"),
    [
        (committee(), 37, "recipe 5/5, refit 0/12"),
        (
            ec.GradientBoostingRegressor(n_estimators=3, n_iter_no_change=5),
            3,
            "validation squared error",
        ),
        (
            ec.HistGradientBoostingRegressor(max_iter=3, early_stopping=True, scoring="r2"),
            3,
            " r2 ",
        ),
        (ec.RandomSubspaceRegressor(LinearRegression(), n_estimators=3), 3, "3/3 members"),
    ],
)
def test_verbose_2_prints_every_step(pattern, n_steps, words, capsys):
    clone(pattern).set_params(verbose=2).fit(X, Y)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == n_steps + 1
    assert words in lines[-2]


def test_the_compat_classes_print_only_their_namesakes_lines(capsys):
    compat.CatBoostRegressor(iterations=2, verbose=1).set_callbacks(Quiet()).fit(X, Y)
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["0:", "1:"]


IN_TERMINAL = """
import threading, numpy as np, ensemble_core as ec
X = np.random.default_rng(0).normal(size=(200, 3))
ec.BoostedTreesRegressor(verbose=1, n_folds=1, learning_rate=0.5).fit(X, X[:, 0])
print("threads", threading.active_count())
try:
    ec.GradientBoostingRegressor(n_estimators=10**6, verbose=1).fit(X, X[:, 0])
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_bar_that_ctrl_c_closes():
    ours, theirs = os.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "80", "PYTHONPATH": os.pathsep.join(sys.path)}
    program = f"import signal; signal.signal(2, signal.default_int_handler){IN_TERMINAL}"
    child = subprocess.Popen([sys.executable, "-c", program], stdout=theirs, env=env)
    os.close(theirs)
    try:
        seen = b""
        for awaited in (b"train squared", b"interrupted\r\n"):
            while awaited not in seen:
                seen += os.read(ours, 4096) or pytest.fail(repr(seen))
            if awaited == b"train squared":
                child.send_signal(signal.SIGINT)
    finally:
        child.kill()
        child.wait()
        os.close(ours)
    done, threads, broken, after, _ = seen.decode().split("\r\n")
    assert re.search(r" \d+ rounds.*, kept \d+, validation half squared error \d\S+ *$", done)
    assert re.search(r" \d+/1000000 rounds.* left, train squared error", broken)
    assert max(map(len, (done + broken).split("\r"))) < 80
    assert (threads, after) == ("threads 1", "interrupted")


@pytest.fixture
def notebook(monkeypatch):
    ipython = pytest.importorskip("IPython")
    pytest.importorskip("ipywidgets")
    shown, start = [], _display.Bar.__init__

    def noting(self, *args, **options):
        start(self, *args, **options)
        if getattr(self._bar, "displayed", False):
            shown.append(self._bar.container)

    monkeypatch.setattr(_display.Bar, "__init__", noting)
    modules = {"IPython": SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=ipython))}
    monkeypatch.setattr(_display, "sys", SimpleNamespace(modules=modules, stdout=sys.stdout))
    return shown


def test_a_notebook_gets_a_widget_that_an_early_stop_completes(notebook):
    model = ec.HistGradientBoostingRegressor(verbose=1, early_stopping=True)
    model.set_callbacks(Quiet(4)).fit(X, Y)
    ((title, bar, figures),) = [widget.children for widget in notebook]
    assert (bar.value, bar.max, bar.bar_style) == (100, 100, "success")
    assert "HistGradientBoostingRegressor" in title.value
    assert f"{-model.validation_score_[-1]:.5g}" in figures.value


def test_a_long_fit_gets_a_widget_unasked(notebook, monkeypatch):
    monkeypatch.delenv("ENSEMBLE_CORE_PROGRESS", raising=False)
    monkeypatch.setattr(_status, "monotonic", count().__next__)
    ec.RandomForestRegressor(5).fit(X, Y)
    assert [widget.children[1].value for widget in notebook] == [5]


def test_an_error_closes_the_widget(notebook):
    with pytest.raises(ZeroDivisionError):
        ec.GradientBoostingRegressor(verbose=1).fit(X, Y, monitor=lambda i, *_: 1 / (3 - i) < 0)
    assert notebook[0].children[1].bar_style == "danger"


def test_a_notebook_without_widgets_gets_text_and_a_thread_gets_lines(notebook, monkeypatch):
    monkeypatch.setattr(_display, "find_spec", lambda name: None)
    _display.sys.stdout = out = StringIO()
    monkeypatch.setattr(sys, "stdout", out)
    bag = ec.BaggingRegressor(verbose=1)
    bag.fit(X, Y)
    worker = threading.Thread(target=bag.fit, args=(X, Y))
    worker.start()
    worker.join()
    bar, line, _ = out.getvalue().split("\n")
    assert re.search(r"\rBaggingRegressor .* 10 members in", bar)
    assert line.startswith("BaggingRegressor: finished 10 members")
    assert not notebook


class Screen(StringIO):
    """Standard output, as a terminal."""

    def isatty(self):
        return True


@pytest.fixture
def screen(monkeypatch):
    """A terminal, on which each reading of the clock takes a second."""
    monkeypatch.setattr(_display, "sys", SimpleNamespace(modules={}, stdout=Screen()))
    monkeypatch.setattr(_status, "monotonic", count().__next__)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "140")
    monkeypatch.delenv("ENSEMBLE_CORE_PROGRESS", raising=False)
    return _display.sys.stdout


def test_a_long_fit_shows_a_bar_unasked_and_clears_it(model, screen):
    model.fit(X, target(model))
    shown = screen.getvalue()
    if type(model).__module__.startswith("ensemble_core.compat"):  # silent, like their libraries
        assert not shown
        return
    assert re.search(rf"{type(model).__name__} .* \d/{N} \w+ in \d.0 s, .*left", shown)
    assert "\n" not in shown and not shown.split("\r")[-2].strip()


def test_no_bar_appears_in_a_short_fit_a_log_or_a_worker(screen, monkeypatch):
    forest = ec.RandomForestRegressor(5)
    worker = threading.Thread(target=forest.fit, args=(X, Y))
    worker.start()
    worker.join()
    for change in (
        lambda patch: patch.setattr(_status, "monotonic", lambda: 0),
        lambda patch: patch.setattr(Screen, "isatty", lambda self: False),
        lambda patch: patch.setattr(_display.multiprocessing, "parent_process", object),
        lambda patch: patch.setenv("ENSEMBLE_CORE_PROGRESS", "0"),
    ):
        with monkeypatch.context() as patch:
            change(patch)
            forest.fit(X, Y)
    assert not screen.getvalue()


def test_only_the_outermost_fit_draws(screen):
    vote = ec.VotingRegressor([("a", committee()), ("b", LinearRegression())], weights="pool", cv=2)
    vote.fit(X, Y)
    assert set(re.findall(r"\w+Regressor", screen.getvalue())) == {"VotingRegressor"}
    assert " 0/6 fits in " in screen.getvalue() and "left" not in screen.getvalue()
    assert not _display._drawn


def test_rounds_in_strides_give_the_same_model(screen, monkeypatch):
    monkeypatch.setattr(_status, "monotonic", lambda: 0)  # so the strides keep doubling
    watched = committee().set_params(n_estimators=40).fit(X, Y)
    monkeypatch.setenv("ENSEMBLE_CORE_PROGRESS", "0")
    assert_array_equal(watched.predict(FRESH), clone(watched).fit(X, Y).predict(FRESH))


def test_the_time_left_counts_a_whole_batch_and_not_the_setting_up(monkeypatch):
    monkeypatch.setattr(_status, "monotonic", iter([0, 10, 10, 14]).__next__)
    status = _status.Status("Forest", "tree", 20, 0, "steady", 1, _status.Metric())
    for n_waiting in (1, 0, 3):  # a batch of two in ten seconds, and one of four in four
        status.advance(1, n_waiting)
    assert (status.position(), status.outlook()) == ((6, 20), ["14.0 s left"])


@pytest.mark.parametrize("loss", ["poisson", "gamma"])
def test_a_deviance_is_shown_whole(loss, capsys):
    y, metric = 20 * np.exp(Y), getattr(metrics, f"mean_{loss}_deviance")
    model = ec.HistGradientBoostingRegressor(loss=loss, max_iter=3, early_stopping=True, verbose=2)
    model.set_callbacks(keeper := Keeper()).fit(X, y, X_val=X[:50], y_val=y[:50])
    shown = re.findall(rf"validation half {loss} deviance (\S+)", capsys.readouterr().out)[-1]
    assert float(shown) == pytest.approx(metric(y[:50], keeper.said[-2][:50]) / 2, rel=1e-4)


def test_a_function_is_given_each_step_and_its_validation_score(model):
    seen = []
    model.set_callbacks(lambda step, score: seen.append((step, score)) or step == 3)
    assert_array_equal(
        answers(clone(model).fit(X, target(model))),
        answers(of_length(model, 3).fit(X, target(model))),
    )
    steps, scores = zip(*seen, strict=True)
    assert steps == (1, 2, 3)
    if vars(model).get("early_stopping") is True:
        assert_array_equal(scores, model.fit(X, target(model)).validation_score_[1:])
    elif isinstance(model, ec.GradientBoostingRegressor):
        assert max(scores) < 0
    else:
        assert scores == (None,) * 3


def stop_at_two(step, score):
    return step == 2


def test_a_function_beside_other_callbacks_and_in_a_pickle():
    quiet = Quiet()
    model = ec.HistGradientBoostingRegressor().set_callbacks(stop_at_two, quiet).fit(X, Y)
    assert "".join(quiet.events) == "setup(()())teardown"
    assert b"_progress._" not in pickle.dumps(model).replace(b"test_progress", b"")
    assert pickle.loads(pickle.dumps(model)).fit(X, Y).n_iter_ == 2
    with pytest.raises(TypeError, match=r"function\(step, score\)"):
        model.set_callbacks(lambda env: None)
