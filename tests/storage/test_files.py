"""How ``save`` treats the file system, and what it refuses."""

import errno
import os
import pickle
import stat
import sys

import numpy as np
import pytest
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier as TheirTree

import ensemble_core as ec
from ensemble_core._storage import _stored, aligned
from ensemble_core._storage._files import encode
from tests.storage.common import (
    assert_same_answers,
    example,
    fitted,
    numbers_of,
    opened,
    read,
    sealed,
    table,
)

X, Y, LABELS = table()
NUMBERS = numbers_of(X)
OLD, NEW = ec.DecisionTreeRegressor(max_depth=1), ec.DecisionTreeRegressor(max_depth=2)
posix = pytest.mark.skipif(os.name != "posix", reason="needs links and permission bits")


@pytest.fixture
def path(tmp_path):
    ec.save(OLD, tmp_path / "model")
    return tmp_path / "model"


def assert_untouched(path):
    assert os.listdir(path.parent) == [path.name]
    assert ec.load(path).max_depth == 1


def test_the_same_model_gives_the_same_bytes(path):
    first, second = (fitted(example(ec.RandomForestClassifier)) for _ in range(2))
    ec.save(first, str(path))
    assert path.read_bytes() == encode(second)
    assert_same_answers(first, ec.load(str(path)), X)


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_a_failure_leaves_the_old_file(path, monkeypatch, step, error):
    def fail(*arguments):
        raise error

    monkeypatch.setattr(os, step, fail)
    with pytest.raises(type(error)):
        ec.save(NEW, path)
    assert_untouched(path)


@posix
def test_permissions_stay_and_links_are_followed(path):
    (plain := path.with_name("plain")).touch()
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o640)
    (link := path.with_name("link")).symlink_to(path.name)
    ec.save(NEW, link)
    assert link.is_symlink()
    assert ec.load(path).max_depth == 2
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


@posix
def test_only_a_regular_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for target in (tmp_path, tmp_path / "pipe"):
        with pytest.raises(OSError, match="regular file"):
            ec.save(NEW, target)
    with pytest.raises(FileNotFoundError, match="absent/model"):
        ec.save(NEW, tmp_path / "absent" / "model")
    assert os.listdir(tmp_path) == ["pipe"]


class Mine(ec.DecisionTreeClassifier):
    pass


def squared(y, raw):
    return raw - y, np.ones_like(y)


def nested(depth):
    return [nested(depth - 1)] if depth else []


LOOP = []
LOOP.append(LOOP)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Mine(), "Mine is a subclass"),
        (ec.BaggingClassifier(Mine()), r"found in estimator\).*Mine is a subclass"),
        (ec.BoostedTreesRegressor(loss=lambda y, raw: None), r"found in loss\).*<lambda>"),
        (ec.BoostedTreesRegressor(loss=squared), r"trusted=\['.*test_files.squared'\]"),
        (ec.BaggingClassifier(SVC()), r"trusted=\['sklearn.svm.*SVC'\]"),
        (ec.VotingRegressor([], cv=(fold for fold in [])), "generator"),
        (ec.BaggingClassifier(OneVsRestClassifier(OLD)), "holds a model of ours"),
        (ec.VotingRegressor(LOOP), "contains itself"),
        (ec.VotingRegressor(nested(200)), "nested more than"),
        (ec.VotingRegressor([], weights=np.zeros(1, "i1,i1")), "array of the type"),
        (ec.VotingRegressor([], n_jobs=5000), "n_jobs"),
        ("model.ecm", "an estimator and then a path"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_stored_is_refused_by_name(path, model, message):
    with pytest.raises(TypeError, match=message):
        ec.save(model, path)
    assert_untouched(path)


def test_trusted_members_and_functions_go_through_skops(path):
    vote = ec.VotingClassifier([("svc", SVC()), ("tree", TheirTree())]).fit(NUMBERS, LABELS)
    booster = example(ec.BoostedTreesRegressor).set_params(loss=squared).fit(NUMBERS, Y)
    for model, trusted in (
        (vote, [SVC, TheirTree, "sklearn.tree._tree.Tree"]),
        (booster, [squared]),
    ):
        ec.save(model, path, trusted=trusted)
        assert_same_answers(model, ec.load(path, trusted=trusted), NUMBERS)
        with pytest.raises(ValueError, match="pass trusted="):
            ec.load(path, trusted=trusted[1:])
    assert ec.load(path, trusted=[squared]).loss is squared


@pytest.mark.parametrize("trusted", [True, "sklearn.svm.SVC", [1], [SVC()]])
def test_trust_is_a_list_of_names(path, trusted):
    with pytest.raises(TypeError, match="trusted must be a list"):
        ec.load(path, trusted=trusted)


def test_only_foreign_objects_need_skops(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "skops.io", None)
    stack = ec.StackingClassifier([("bayes", GaussianNB())], cv=2).fit(NUMBERS, LABELS)
    ec.save(stack, path)
    assert_same_answers(stack, ec.load(path), NUMBERS)
    with pytest.raises(ImportError, match=r"SVC needs skops.*\[skops\]"):
        ec.save(ec.BaggingClassifier(SVC()), path, trusted=[SVC])


def test_a_member_from_another_scikit_learn_warns():
    document, data = opened(encode(ec.BaggingClassifier(GaussianNB())))
    document["model"][2]["estimator"][2]["_sklearn_version"] = "0.1"
    with pytest.warns(InconsistentVersionWarning):
        read(sealed(document, data))


def test_a_pickled_subclass_migrates_as_its_base(monkeypatch):
    model = Mine().fit([[0], [1]], [0, 1])
    stored = pickle.dumps(model)
    current = _stored.FORMAT_VERSION
    monkeypatch.setattr(_stored, "FORMAT_VERSION", current + 1)
    monkeypatch.setitem(
        _stored.MIGRATIONS,
        current,
        lambda kind, state: (kind, state | {"was": kind} if "_schema" in state else state),
    )
    loaded = pickle.loads(stored)
    assert (type(loaded), loaded.was) == (Mine, Mine.__base__.__name__)
    assert loaded.predict([[1]]) == model.predict([[1]])


def arrays_in(value):
    if isinstance(value, np.ndarray):
        return [value]
    if isinstance(value, _stored.Stored):
        value = vars(value)
    items = value.values() if isinstance(value, dict) else value
    is_nest = isinstance(value, dict | list | tuple)
    return [array for item in items for array in arrays_in(item)] if is_nest else []


@pytest.mark.parametrize(
    "model",
    [
        ec.BoostedTreesClassifier(
            n_estimators=2, categorical_features=[0], categorical_method="ordered_target"
        ),
        ec.BaggingClassifier(n_estimators=2, max_features=1),
        ec.VotingClassifier([("tree", ec.DecisionTreeClassifier())], voting="soft"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_arrays_from_misaligned_buffers_are_aligned(model):
    X, buffers = [[0, 1], [1, 0]] * 4, []
    stored = pickle.dumps(model.fit(X, [0, 1] * 4), 5, buffer_callback=buffers.append)
    shifted = [memoryview(b"x" + bytes(buffer.raw()))[1:] for buffer in buffers]
    loaded = pickle.loads(stored, buffers=shifted)
    assert {array.flags.aligned for array in arrays_in(loaded)} == {True}
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_aligning_copies_no_more_than_it_must():
    odd, sound = np.frombuffer(bytes(17), np.float64, offset=1), [np.zeros(2)]
    sound.append(sound)
    first, second = aligned([_stored._Form("kind", {"odd": odd, "sound": sound}), odd])
    assert second.flags.aligned and not odd.flags.aligned
    assert first.state["odd"] is second and first.state["sound"] is sound
