"""The reader's short way through a tree leaves just what its general way does."""

import io

import pytest

import ensemble_core as ec
from ensemble_core._storage import _reader
from ensemble_core._storage._envelope import unseal
from ensemble_core._storage._files import encode
from tests.storage.common import objects_in, opened, read, sealed

X, Y = [[0], [1], [2], [3]] * 5, [0, 1, 1, 2] * 5


def ledger(contents):
    reader = _reader.Reader(*unseal(io.BytesIO(contents), "The file"), frozenset())
    assert encode(reader.model()) == contents
    return [(type(value), *measures) for value, *measures in reader._finished]


@pytest.mark.parametrize(
    "cls", [ec.RandomForestClassifier, ec.IsolationForest, ec.AdaBoostClassifier]
)
def test_both_ways_number_and_weigh_alike(cls, monkeypatch):
    contents = encode(cls(n_estimators=3, random_state=0).fit(X, Y))
    trees = [state for kind, state in objects_in(opened(contents)[0]) if kind == "Tree"]
    assert [*map(_reader._is_plain_tree, trees)] == [True] * 3
    short = ledger(contents)
    monkeypatch.setattr(_reader, "_is_plain_tree", lambda state: False)
    assert short == ledger(contents)


def test_a_tree_cannot_claim_more_features_than_the_file_could_name():
    document, data = opened(encode(ec.DecisionTreeRegressor().fit(X, Y)))
    dict(objects_in(document))["Tree"]["n_features"] = 2**30
    with pytest.raises(ValueError, match="n_features"):
        read(sealed(document, data))
