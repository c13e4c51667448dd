"""Change a model file, put its checksum right, and use whatever still loads.

Any Python exception from the use is acceptable. A crash, a hang or a huge allocation is not.
"""

import copy
import json
import os
import pickle
import re
import warnings
from contextlib import redirect_stdout, suppress
from functools import cache
from io import StringIO

import numpy as np
from scipy import sparse

import ensemble_core as ec
from ensemble_core._storage._envelope import seal, unseal
from ensemble_core._storage._stored import _KINDS
from ensemble_core.compat.xgboost import DMatrix
from tests.common import NODE_ARRAYS
from tests.storage.common import METHODS, as_fitted, data_for, read, table
from tests.stored.make import HERE

NUMBERS = (0, 1, -1, 2, 3, 7, 255, 256, 65536, 2**31 - 1, 2**31, -(2**31), 2**63, 10**30)
ODDITIES = (
    *(None, True, "", "auto", 0.5, 1e308, -1e-308, ["float", "nan"], ["float", "inf"], {}),
    *(["list"], ["tuple"], ["array", "<f8", "C", 0], ["array", "<i4", "C", 0, 3], ["bytes", 0]),
)
PROPERTIES = (
    *("feature_importances_", "estimators_", "categories_", "weights_", "init_"),
    "one_hot_encoder_",
)
# A model that nobody changed may also ask for many trees, or for billions of draws.
SHORT_FIT = {"n_estimators": 5, "max_iter": 5, "warm_start": True, "verbose": 0, "n_jobs": 1}
HUGE_SAMPLE = re.compile(rb'"(max_samples|n_draws|n_rows|n_rows_given)": (\d{5}|1e)')


@cache
def seeds():
    """Each stored file's format, structure and data, and rows and targets that suit its model."""
    found, X = [], table()[0]
    for path in sorted(HERE.glob("v*/*.ecm")):
        with path.open("rb") as file:
            sections = unseal(file, path.name)
        model = ec.load(path)
        found.append((*sections, as_fitted(X, model), data_for(model)[1]))
    return found


def places_in(node):
    """List every (container, key) under a node."""
    found, pending = [], [node]
    while pending:
        node = pending.pop()
        for key, part in node.items() if isinstance(node, dict) else enumerate(node):
            found.append((node, key))
            if isinstance(part, list | dict):
                pending.append(part)
    return found


def _change_structure(document, below):
    def pick(options):
        return options[below(len(options))]

    places = places_in(document)
    if not places:
        return
    counts = [(node, key) for node, key in places if type(node[key]) is int]
    way = below(8)
    node, key = pick(counts if way < 3 and counts else places)
    if way == 0 and counts:
        node[key] += pick((-1, 1, 2))
    elif way < 3:
        node[key] = pick(NUMBERS)
    elif way == 3:
        node[key] = copy.deepcopy(pick(NUMBERS + ODDITIES))
    elif way == 4:
        node[key] = ["ref", below(len(places) // 4 + 1)]
    elif way == 5:
        other, name = pick(places)  # an attribute may move to an object that never has it
        is_move = isinstance(node, dict) and isinstance(name, str) and below(2)
        node[name if is_move else key] = copy.deepcopy(other[name])
    elif way == 6:
        del node[key]
    else:
        names = [(node, key) for node, key in places if key == 1 and node[0] == "object"] or places
        node, key = pick(names)
        node[key] = pick(sorted(_KINDS))


def mutant(below):
    """Return a changed file, and data for its model. ``below(n)`` makes each choice in range(n)."""
    version, structure, data, X, y = seeds()[below(len(seeds()))]
    document, data = json.loads(structure), bytearray(data)
    for _ in range(1 + below(3) * below(2)):
        if below(2):
            _change_structure(document, below)
        elif data:
            place = below(len(data))
            data[place] = (data[place] ^ 1 << below(8), 0, 255, 127, below(256))[below(5)]
    text = bytearray(json.dumps(document).encode())
    if below(16) == 15:
        text[below(len(text))] = below(256)
    return seal(bytes(text), [bytes(data)], version), X, y


def _library_uses(model, X):
    """What the stand-ins and their boosters add."""
    for name in ("save_raw", "get_dump", "get_score", "trees_to_dataframe", "save_config"):
        yield lambda name=name: getattr(model.get_booster(), name)()
    for name in ("pred_leaf", "pred_contribs"):
        yield lambda name=name: model.get_booster().predict(
            DMatrix(X[:3], enable_categorical=True), **{name: True}
        )
    for name in ("model_to_string", "dump_model", "feature_importance", "upper_bound"):
        yield lambda name=name: getattr(model.booster_, name)()
    for name in ("pred_leaf", "pred_contrib"):
        yield lambda name=name: model.predict(X[:3], **{name: True})
    yield lambda: model.calc_leaf_indexes(X)
    yield lambda: model.get_feature_importance()


def _uses(model, X, y, n_rows, is_huge_sample):
    many = X.iloc[[row % len(X) for row in range(n_rows)]]
    for name in (*METHODS, "decision_path", "predict_cumulative_hazard_function"):
        yield lambda name=name: getattr(model, name)(many)
    yield lambda: model.predict(X[:1])
    yield lambda: model.predict(X.iloc[0].to_dict())
    yield lambda: model.predict(np.ones((2, X.shape[1])))
    yield lambda: model.score(X, y)
    yield lambda: model.get_tree(0).predict(X)
    yield lambda: ec.export.to_lightgbm(model, os.devnull)
    yield from _library_uses(model, X)
    yield lambda: model.predict(sparse.eye_array(4, X.shape[1], format="csr"))
    yield lambda: model.predict(X, quantiles=[0, 0.3, 1])
    yield lambda: list(model.staged_predict(X))
    yield lambda: model.get_feature_names_out()
    yield lambda: pickle.loads(pickle.dumps(model))
    yield lambda: ec.explain.shap_values(model, X[:3])
    yield lambda: ec.explain.partial_dependence(model, X, [0])
    for name in PROPERTIES:
        yield lambda name=name: getattr(model, name)
    for tree in (lambda: model.tree_, lambda: model.estimators_[0].tree_):
        yield lambda tree=tree: [getattr(tree(), name) for name in (*NODE_ARRAYS, "max_depth")]
        yield lambda tree=tree: tree().decision_path([[0.0] * X.shape[1]])
    if is_huge_sample:
        return
    yield lambda: ec.explain.oob_importances(model, X, y)
    if hasattr(model, "get_tree"):
        later = (
            ec.BoostedTreesClassifier if hasattr(model, "classes_") else ec.BoostedTreesRegressor
        )
        yield lambda: later(n_estimators=1, n_jobs=1).fit(X, y, init_model=model).predict(X)
    if "warm_start" in vars(model):
        known = {name: value for name, value in SHORT_FIT.items() if name in vars(model)}
        yield lambda: model.set_params(**known).fit(X, y).predict(X)


def use_fully(model, X, y, n_rows=40, is_huge_sample=False):
    """Call everything that a model may have. 4096 rows reach the byte predictor."""
    with warnings.catch_warnings(), redirect_stdout(StringIO()):
        warnings.simplefilter("ignore")
        for use in _uses(model, X, y, n_rows, is_huge_sample):
            with suppress(Exception):
                try:
                    use()
                except MemoryError as error:
                    raise SystemExit(f"A small file asked for much memory: {error}") from error


def try_out(contents, X, y, n_rows=40):
    """Tell whether the file loads; if so, use its model."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            model = read(contents)
        except ValueError:
            return False
    use_fully(model, X, y, n_rows, HUGE_SAMPLE.search(contents))
    return True
