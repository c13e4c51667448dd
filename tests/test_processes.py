"""Workers, threads, Ctrl-C, a cap on memory, other libraries and the portable instruction path."""

import importlib.util
import multiprocessing
import os
import pickle
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
import threadpoolctl
from numpy.testing import assert_array_equal

import ensemble_core as ec
from ensemble_core._utils.threads import thread_count
from tests.common import CLASSES, TREE_BASED, outputs, small

X = np.random.default_rng(0).normal(size=(2000, 5))
Y = X[:, 0] * X[:, 1]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals or rlimits")
can_cap_memory = pytest.mark.skipif(
    sys.platform != "linux"
    or "asan" in os.environ.get("LD_PRELOAD", "")
    or "QEMU_CPU" in os.environ,
    reason="needs rlimits, which QEMU ignores; AddressSanitizer reserves terabytes",
)


def fit_and_predict(_=None):
    families = (ec.RandomForestRegressor, ec.BaggingRegressor, ec.BoostedTreesRegressor)
    models = [small(cls, 8, n_jobs=2, early_stopping=False) for cls in families]
    return [model.fit(X, Y).predict(X) for model in models]


def run(script, **environment):
    """Each call spends seconds on imports, so scripts of one kind share a process."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script)],
        capture_output=True,
        text=True,
        timeout=90,
        cwd=Path(__file__).parents[1],
        env=os.environ | environment,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@linux_only
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_fits_after_its_parent(method, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    expected = fit_and_predict()
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert_array_equal(pool.apply_async(fit_and_predict).get(120), expected)


def test_loky_workers_fit_and_predict():
    model = small(ec.RandomForestRegressor, n_jobs=2).fit(X, Y)
    jobs = [joblib.delayed(model.fit)(X, Y), joblib.delayed(model.predict)(X)]
    refitted, predicted = joblib.Parallel(2, "loky", max_nbytes=0)(jobs)  # X comes mapped
    assert_array_equal([refitted.predict(X), predicted], [model.predict(X)] * 2)


def questions_for(model):
    """Calls that each build something at their first use."""
    questions = [lambda m: outputs(m, X[:1]), lambda m: outputs(m, X)]
    if type(model) in (ec.RandomForestRegressor, ec.BoostedTreesRegressor):
        questions.append(lambda m: ec.explain.shap_values(m, X[:3])[0])
    if isinstance(model, ec.QuantileForestRegressor):
        questions.append(lambda m: m.predict(X[:50], quantiles=[0.1, 0.9]))
    if hasattr(model, "estimators_samples_"):
        questions.append(lambda m: [member.tree_.node_count for member in m.estimators_])
    return questions


@pytest.fixture
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.usefixtures("frequent_switches")
@pytest.mark.parametrize("cls", [cls for cls in CLASSES if "Classifier" not in cls.__name__])
def test_threads_first_use_one_model_while_another_fits(cls):
    def fit():
        n_jobs = 2 if cls in TREE_BASED else None
        return small(cls, 4, n_jobs=n_jobs, early_stopping=False).fit(X[:300], Y[:300] > 0)

    twin, model = fit(), fit()
    questions = questions_for(twin) * 3
    start = threading.Barrier(len(questions))

    def ask(question):
        start.wait(60)
        return question(model)

    with ThreadPoolExecutor(len(questions) + 1) as executor:
        other = executor.submit(fit)
        for question, answer in zip(questions, executor.map(ask, questions), strict=True):
            assert_array_equal(answer, question(twin))
    assert_array_equal(outputs(other.result(), X), outputs(twin, X))


def test_a_forest_is_whole_while_another_thread_lists_its_trees(monkeypatch):
    forest = small(ec.RandomForestRegressor, 3).fit(X[:50], Y[:50])
    make, quicker = forest._tree_store._as_members, []

    def overtaken(records):
        monkeypatch.undo()
        quicker.append(forest.estimators_)
        return make(records)

    monkeypatch.setattr(forest._tree_store, "_as_members", overtaken)
    assert forest.estimators_ is quicker[0]
    assert len(forest) == 3


@pytest.mark.parametrize("order", [1, -1], ids=["ours first", "ours last"])
def test_beside_xgboost_and_lightgbm(order):
    names = {"ensemble_core": "BoostedTrees", "xgboost": "XGB", "lightgbm": "LGBM"}
    present = [item for item in names.items() if importlib.util.find_spec(item[0])]
    script = f"""
        import importlib
        import numpy as np
        X = np.random.default_rng(0).normal(size=(2000, 5))
        for module, name in {present[::order] * 2}:
            cls = getattr(importlib.import_module(module), name + "Regressor")
            model = cls(n_estimators=5, learning_rate=0.5, n_jobs=2).fit(X, X[:, 0])
            assert model.score(X, X[:, 0]) > 0.8, module
        print("done")
    """
    assert run(script).endswith("done")


def test_concurrent_callers_share_the_pool():
    with ThreadPoolExecutor(4) as executor:
        results = list(executor.map(fit_and_predict, range(8)))
    assert_array_equal(results, [fit_and_predict()] * 8)


def test_folds_start_no_thread_of_pythons(monkeypatch):
    """One that finds no memory as it starts is waited for for ever."""
    monkeypatch.delattr(threading.Thread, "start")
    model = small(ec.BoostedTreesRegressor, early_stopping=True, n_folds=3, n_jobs=2).fit(X, Y)
    assert np.isfinite(model.oof_prediction_).all()


def test_limits_on_threads_are_respected(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    everything = thread_count(None)
    assert everything == joblib.cpu_count()
    with threadpoolctl.threadpool_limits(1):
        assert (thread_count(None), thread_count(-1), thread_count(3)) == (1, 1, 3)
    assert thread_count(None) == everything
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count(None) == 1


@pytest.mark.parametrize("cls", TREE_BASED)
def test_the_engine_raises_nothing_that_is_then_dropped(cls):
    # Its tracebacks run Python code. A Ctrl-C that arrived there would be dropped with the error.
    X = np.random.default_rng(0).normal(size=(80, 3))
    model, files = small(cls), set()
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        outputs(pickle.loads(pickle.dumps(model.fit(X, (X[:, 0] > 0) * 1))), X)
    finally:
        sys.setprofile(None)
    assert [name for name in files if name.endswith(".pyx")] == []


@linux_only
def test_ctrl_c_stops_every_family_and_leaves_the_estimator_as_it_was():
    # Each fit would take hours. The last is stopped by a real signal, deep in a chain of splits.
    script = """
        import os, signal, threading
        import numpy as np
        import ensemble_core as ec
        from tests.common import CLASSES, outputs, small
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        rows = np.arange(300_000)
        X, y = rows[:, None], rows % 2
        for cls in CLASSES:
            if not cls.__name__.endswith("Regressor") or cls is ec.ExtraTreeRegressor:
                continue  # random splits halve the chain, so one such tree is soon done
            model = small(cls, 2, early_stopping=False, verbose=0).fit(X[:50], y[:50])
            before = outputs(model, X[:50])
            endless = {"n_estimators": 10**5, "max_iter": 10**5, "iterations": 10**5}
            endless |= {"tree6__max_depth": None, "tree2__max_depth": None}
            known = model.get_params()
            if cls.__name__.startswith(("AdaBoost", "MultiView")):
                endless["estimator"] = ec.DecisionTreeRegressor()
            model.set_params(**{name: endless[name] for name in endless.keys() & known})
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            try:
                model.fit(X, y)
                signal.setitimer(signal.ITIMER_REAL, 0)
                print("not interrupted:", cls.__name__)
            except KeyboardInterrupt:
                assert (outputs(model, X[:50]) == before).all(), cls
        tree = ec.DecisionTreeClassifier().fit([[0], [1]], ["a", "b"])
        rows = np.arange(1_000_000)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            tree.fit(rows[:, None], rows % 2)
        except KeyboardInterrupt:
            print(*tree.predict([[1]]), tree.fit([[0], [1]], [3, 4]).get_depth())
    """
    assert run(script) == "b 1"


@can_cap_memory
def test_every_family_and_path_outlives_a_cap_on_memory():
    # With a low threshold malloc gives freed memory back, so that it does not feed the next fit.
    script = "from tests.capped import main; main()"
    assert run(script, MALLOC_MMAP_THRESHOLD_="16384", MALLOC_ARENA_MAX="1") == "2"


def test_the_portable_path_gives_the_same_bits(capsys):
    script = """
        import hashlib
        import numpy as np
        from tests.common import TREE_BASED, awkward_table, outputs, small
        X = awkward_table(np.random.default_rng(0), 3000)
        y = (np.nan_to_num(X).sum(axis=1) // 1 % 3).astype(int)
        for cls in TREE_BASED:
            result = np.ascontiguousarray(outputs(small(cls, 5, verbose=0).fit(X, y), X))
            print(cls.__name__, hashlib.sha256(result).hexdigest())
    """
    exec(textwrap.dedent(script), {})
    here = capsys.readouterr().out.splitlines()
    assert len(here) >= len(TREE_BASED)
    other = "" if os.environ.get("ENSEMBLE_CORE_SIMD") == "portable" else "portable"
    assert run(script, ENSEMBLE_CORE_SIMD=other).splitlines() == here
