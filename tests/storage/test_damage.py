"""A file or a pickle that is not what ``save`` wrote is refused, or is at least harmless."""

import pickle
import random
import struct
import tracemalloc

import numpy as np
import pytest
from sklearn.utils import Bunch

import ensemble_core as ec
from ensemble_core._storage import FORMAT_VERSION, _stored, rebuild
from ensemble_core._storage._envelope import MAGIC, seal
from ensemble_core._storage._files import encode
from ensemble_core._tree.arrays import expand
from tests.storage.common import (
    assert_same_answers,
    example,
    fitted,
    objects_in,
    opened,
    read,
    sealed,
    table,
)
from tests.storage.mutation import mutant, try_out

X = table()[0]
STUMP = ec.DecisionTreeRegressor().fit([[0], [1]], [0, 1])
FILE = encode(STUMP)


def test_every_truncation_and_every_changed_byte():
    for place, byte in enumerate(FILE):
        with pytest.raises(ValueError, match="truncated"):
            read(FILE[:place])
        with pytest.raises(ValueError, match="damaged|newer|not a model file"):
            read(FILE[:place] + bytes([byte ^ 1 << place % 8]) + FILE[place + 1 :])
    with pytest.raises(ValueError, match="should have"):
        read(FILE + b"\0")


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (pickle.dumps(STUMP), "looks like a pickle"),
        (seal(b"{}", [], FORMAT_VERSION + 1), "Upgrade ensemble_core"),
        (seal(b"{}", [], 0), "no format 0"),
        (MAGIC + struct.pack("<IQQI", 1, 2**40, 2**63, 0), "truncated"),
        (seal(b"[" * 100_000, []), "nesting"),
        (seal(b'["\\"' + b"]" * 50_000 + b'",' + b"[" * 50_000, []), "nesting"),
        (seal(b"\xff", []), "damaged"),
        (sealed({"trusted": [], "model": ["list"]}), "contents"),
        (sealed({"trusted": [], "model": ["object", "Hedge", {}]}), "no Hedge"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_envelope_or_structure(contents, message):
    with pytest.raises(ValueError, match=message):
        read(contents)


def holding(node, data=b""):
    model = ["object", "DecisionTreeRegressor", {"max_depth": node}]
    return sealed({"trusted": [], "model": model}, data)


def chain(n_links, n_uses):
    """Tuples of which each holds the one before."""
    return ["list", ["tuple"], *(["tuple", *[["ref", n]] * n_uses] for n in range(n_links))]


TWISTER = ["array", "<u4", "C", 624]
COLLIDING = [n * (2**61 - 1) for n in range(500)]


@pytest.mark.parametrize(
    ("node", "data", "message"),
    [
        (chain(60, 2), b"", "repeats too much"),
        (chain(500, 1), b"", "too deep"),
        (["list", ["ref", 0]], b"", "IndexError"),
        (["list", ["list"], ["ref", -1]], b"", "references"),
        (["array", "<f8", "C", 2**40], b"", "shapes"),
        (["array", "<f8", "C", 2**40, 0], b"", "shapes"),
        (["array", "<f8", "C", -1], b"12345678", "shapes"),
        (["array", "<f8", "C", 2], b"12345678", "sizes"),
        (["array", "|O", "C", 1], b"12345678", "OBJECT"),
        (["array", "<U9999999", "C", 0], b"", "types"),
        (["array", "<M8[0s]", "C", 1], b"12345678", "types"),
        (["array", "<U1", "C", 1], b"\xff" * 4, "values"),
        (["array", "|b1", "C", 1], b"\2", "values"),
        (["objects", ["list", 10**12]], b"", "shapes"),
        (["bytes", -1], b"", "sizes"),
        (["bytes", 1], b"12", "contents"),
        (["range", 0, 10**15, 1], b"", "ranges"),
        (["decimal", "1e999999999"], b"", "decimals"),
        (["set", *COLLIDING], b"", "keys"),
        (["zone", "../zone"], b"", "damaged"),
        (["random_state", TWISTER, 10**6, 0, 0.0], b"\1" * 2496, "random state"),
        (["random_state", TWISTER, 0, 0, 0.0], b"\0" * 2496, "random state"),
        (["number_type", "eval"], b"", "KeyError"),
        (["number_type", ["object", "BaggingRegressor", {}]], b"", "damaged"),
        (["sklearn_class", "builtins.print"], b"", "class names"),
        (["sklearn", "sklearn.svm.SVC", {}], b"", "class names"),
        (["sklearn", "sklearn.pipeline.Pipeline", {"memory": "cache"}], b"", "pipelines"),
        (["skops", ["list"], ["bytes", 0]], b"", "does not list"),
        (["skops", ["list", "builtins.print"], ["bytes", 0]], b"", "does not list"),
        (["bunch", "_arrays", 1], b"", "cannot have"),
        (["object", "RowSampling", {"_arrays": 1}], b"", "cannot have"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_hostile_value_is_refused_in_little_memory(node, data, message):
    contents = holding(node, data)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            read(contents)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("cls", "kind", "changes"),
    [
        (ec.DecisionTreeClassifier, "Tree", {"n_features": 0}),
        (ec.DecisionTreeClassifier, "Tree", {"n_features": 6}),
        (ec.RandomForestClassifier, "Tree", {"n_features": 2**31 - 1}),
        (ec.DecisionTreeClassifier, None, {"predict": 1}),
        (ec.DecisionTreeClassifier, None, {"_rules": {}}),
        (ec.DecisionTreeClassifier, None, {"__class__": None}),
        (ec.RandomForestClassifier, None, {"tree_": None}),
        (ec.DecisionTreeClassifier, None, {"n_features_in_": 2**31 - 1}),
        (ec.BaggingRegressor, None, {"n_jobs": 10**6}),
        (ec.VotingClassifier, None, {"_in_use": ["list", True, 2**31 - 1]}),
        (ec.GradientBoostingRegressor, None, {"n_estimators_": 10**10}),
        (ec.GradientBoostingRegressor, "Booster", {"n_inputs": 6}),
        (ec.GradientBoostingRegressor, "Booster", {"link": "cubic"}),
    ],
)
def test_a_state_that_contradicts_itself(cls, kind, changes):
    document, data = opened(encode(fitted(example(cls))))
    dict(objects_in(document["model"]))[kind or cls.__name__].update(changes)
    with pytest.raises(ValueError, match="damaged"):
        read(sealed(document, data))


def changed(stored, **changes):
    function, (kind, version, state) = stored.__reduce_ex__(5)
    return function(kind, version, state | changes)


def test_the_parts_of_a_pickle_are_checked():
    model = example(ec.BoostedTreesRegressor).set_params(categorical_method="ordered_target")
    encoder = fitted(model)._booster.encoder
    for stored, changes in [
        (model, {"_choices": model._choices | {"max_bins": 10**9}}),
        (model._schema, {"categories": {9: np.zeros(1)}}),
        (model._schema, {"categories": {0: np.zeros((1, 1))}}),
        (model._schema, {"names": np.array(["a"], object)}),
        (model._booster, {"encoder": Bunch(sources=[0] * 9, n_inputs=5)}),
        (encoder, {"kept": np.array([-1])}),
        (encoder, {"encoded": [1, 5]}),
        (encoder, {"tables": encoder.tables[:1]}),
        (STUMP.tree_, {"n_classes": [2]}),
        (STUMP.tree_, {"nodes": None}),
    ]:
        with pytest.raises(ValueError, match="damaged"):
            changed(stored, **changes)


def test_a_pickle_cannot_bring_caches_or_imitate_a_tree():
    assert "_plain_width" not in vars(changed(STUMP._schema, _plain_width=9))
    assert "init_" not in vars(changed(fitted(example(ec.GradientBoostingRegressor)), init_=0))
    forest = fitted(example(ec.RandomForestRegressor))
    record = forest._tree_store.records()[0]
    fake = Bunch(_arrays=Bunch(**record.tree._arrays._asdict()))
    for lie in (record._replace(tree=fake), record._replace(columns=np.full(5, 9, np.int32))):
        store = changed(forest._tree_store, records=[tuple(lie)])
        with pytest.raises(ValueError, match="does not fit"):
            changed(forest, _tree_store=store).predict(X)


def stump(is_split=b"\x80", feature=b"\0\1", n_listed=b"\0\0", codes=b"\0", threshold=b"\0\5"):
    """The bytes of one split and two leaves, as the manual describes them."""
    leaves = b"\0\1\1" * 2 + b"\x08\0" + b"\0\7\x09"
    data = b"\0" + is_split + b"\x80" + feature + n_listed + codes + threshold + leaves + b"\0\0"
    return {"n_nodes": 3, "width": 1, "data": data}


def test_the_bytes_of_a_tree_mean_what_the_manual_says():
    tree = expand(stump(), 2)
    assert (tree.feature.tolist(), tree.right.tolist()) == ([1, -2, -2], [2, -1, -1])
    assert (tree.threshold[0], tree.missing_left[0]) == (5, 1)
    assert (tree.leaf_impurity.tolist(), tree.leaf_value.tolist()) == ([0, 0], [[7], [9]])
    tree = expand(stump(n_listed=b"\0\2", codes=b"\1\3\0\0\1", threshold=b"\0"), 2)
    assert tree.listed(0).tolist() == [3, 256]


NAN = b"\4" + struct.pack("<d", np.nan)


@pytest.mark.parametrize(
    ("state", "message"),
    [
        *((stump(is_split=bits), "not form a tree") for bits in (b"\0", b"\x40", b"\xc0")),
        (stump() | {"n_nodes": 2}, "not form a tree"),
        (stump() | {"n_nodes": 2**31 - 1}, "ends too soon"),
        (stump() | {"n_nodes": 0}, "size"),
        (stump() | {"width": 2**31 - 1}, "length"),
        (stump() | {"width": 2**64}, "size"),
        (stump() | {"data": stump()["data"] + b"\0"}, "more than a tree"),
        (stump() | {"data": stump()["data"][:-1]}, "ends too soon"),
        (stump(feature=b"\0\2"), "feature is out of range"),
        (stump(feature=NAN), "feature is out of range"),
        (stump(feature=b"\3" + struct.pack("<f", -1)), "feature is out of range"),
        (stump(feature=b"\5\0"), "bad type"),
        (stump(threshold=NAN), "not a number"),
        (stump(n_listed=b"\2\xfe\xff\xff\x7f"), "length"),
        (stump(n_listed=b"\0\2", codes=b"\0\3\3", threshold=b"\0"), "out of order"),
        (stump(n_listed=b"\0\1", codes=b"\2\xff\xff\xff\x7f", threshold=b"\0"), "category is out"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_index_of_a_tree_is_checked(state, message):
    with pytest.raises(ValueError, match=message):
        expand(state, 2)


def test_changed_files_with_true_checksums_do_no_harm():
    below = random.Random(0).randrange
    outcomes = [try_out(*mutant(below), n_rows=40 if n % 8 else 4100) for n in range(150)]
    assert 30 < sum(outcomes) < 120


def test_old_states_pass_through_each_migration(monkeypatch):
    old = pickle.dumps(STUMP).replace(b"max_depth", b"deepest__").replace(b"Schema", b"Layout")
    old_file = sealed(*opened(FILE))
    structure = old_file[28 : 28 + struct.unpack_from("<Q", old_file, 12)[0]]
    structure = structure.replace(b"max_depth", b"deepest__").replace(b"Schema", b"Layout")
    old_file = seal(structure, [bytes(opened(FILE)[1])])

    def rename_class(kind, state):
        return "Schema" if kind == "Layout" else kind, state

    def rename_key(kind, state):
        return kind, {key.replace("deepest__", "max_depth"): state[key] for key in state}

    steps = {FORMAT_VERSION: rename_class, FORMAT_VERSION + 1: rename_key}
    monkeypatch.setattr(_stored, "MIGRATIONS", steps)
    monkeypatch.setattr(_stored, "FORMAT_VERSION", FORMAT_VERSION + 2)
    for model in (pickle.loads(old), read(old_file)):
        assert model.get_params() == STUMP.get_params()
        assert_same_answers(STUMP, model, [[0], [1]])
    with pytest.raises(ValueError, match="no Layout"):
        rebuild("Layout", FORMAT_VERSION + 1, {})
