"""Any sum of trees as a model file of XGBoost or LightGBM."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._data import NUMBER, ORDERED, Schema
from .._formats import lightgbm_writer, xgboost_writer
from .._formats.model import OWN_KINDS, LibraryModel, are_codes, as_levels
from .._formats.nodes import arrays_of, constant_tree, nodes_of
from .._gbdt.model import Booster
from .._tree.arrays import TreeArrays, WeightedTree
from .._tree.tree_sum import TreeSum, tree_sum
from ..boosting import BoostedTreesRanker
from ..compat import lightgbm, xgboost

Steps = dict[str, Any]
_LARGEST_CODE = 10_000  # a set takes a bit for each code below its largest
_OBJECTIVES = {  # XGBoost's and LightGBM's for one output, and then for several
    "identity": ("reg:squarederror", "regression", "reg:squarederror", "custom"),
    "ranking": ("rank:ndcg", "lambdarank", None, None),
    "exp": ("count:poisson", "poisson", "count:poisson", None),
    "sigmoid": ("binary:logistic", "binary", "binary:logistic", "multiclassova"),
    "softmax": (None, None, "multi:softprob", "multiclass"),
}


def _by_output(view: TreeSum, tree: WeightedTree, scale: float) -> list[TreeArrays]:
    """Return a tree on the input's columns for each output of a weighted tree."""
    feature = np.where(tree.arrays.feature < 0, tree.arrays.feature, tree.columns())
    values, n_categories = tree.leaf_values * scale, view.schema.n_categories
    arrays = tree.arrays._replace(feature=feature, leaf_value=values, inner_value=values[:0])
    encoder: Any = view.encoder
    nodes = nodes_of(arrays if encoder is None else encoder.on_inputs(arrays))
    sets = {
        node: codes[codes < n_categories[nodes.feature[node]]] for node, codes in nodes.sets.items()
    }
    wide = arrays_of(nodes._replace(sets=sets), view.schema.n_features, has_means=False)[0]
    return [
        wide._replace(leaf_value=wide.leaf_value[:, [k]], inner_value=wide.inner_value[:, [k]])
        for k in range(values.shape[1])
    ]


def _booster(view: TreeSum, link: str, factor: float) -> Booster:
    """Return rounds of a tree for each output.

    The first holds the base score, which a margin would replace.
    """
    columns: list[list[TreeArrays]] = [[] for _ in range(view.n_outputs)]
    for tree in view.trees:
        for output, arrays in enumerate(
            _by_output(view, tree, factor * view.scale), tree.first_output
        ):
            columns[output].append(arrays)
    n_rounds, zero = max(1, *map(len, columns)), constant_tree(np.zeros(1))
    for trees, base in zip(columns, factor * view.base, strict=True):
        trees += [zero] * (n_rounds - len(trees))
        trees[0] = trees[0]._replace(
            leaf_value=trees[0].leaf_value + base, inner_value=trees[0].inner_value + base
        )
    rounds = list(zip(*columns, strict=True))
    return Booster(link, np.zeros(view.n_outputs), rounds, [1.0] * n_rounds, view.schema.n_features)


def _key(schema: Schema, column: int) -> Any:
    return column if schema.names is None else schema.names[column]


def _coded(schema: Schema, names: Any) -> tuple[Schema, dict[int, list[Any]], Steps]:
    """Return the file's schema, the levels by which it recodes a frame, and the input's steps."""
    categories, levels, listed, unseen = list(schema.categories), {}, {}, {}
    for column, known in enumerate(schema.categories):
        if known is None:
            continue
        options, key = schema.options_of(column), _key(schema, column)
        is_own_code = are_codes(known, limit=_LARGEST_CODE) and options[:2] == (False, None)
        if is_own_code and schema.kinds[column] == NUMBER:
            levels[column] = list(range(int(known.max(initial=0)) + 1))
            continue
        listed[key] = levels[column] = as_levels(known)
        categories[column] = np.arange(len(known), dtype=np.float64)
        if options.unseen_code is not None:
            unseen[key] = options.unseen_code
    kinds = [NUMBER] * schema.n_features
    ordered = {column: own for column, own in schema.options.items() if own.is_ordered}
    if schema.names is not None and all(levels.values()):
        categories = schema.categories
        kinds = [
            k if j in levels and k in OWN_KINDS else NUMBER for j, k in enumerate(schema.kinds)
        ]
    else:
        categories = [None if j in ordered else known for j, known in enumerate(categories)]
        levels, ordered = {}, {}
    times = [j for j, kind in enumerate(schema.kinds) if kind in ORDERED and kind != NUMBER]
    steps = {"categories": listed, "unseen": unseen, "seconds": [_key(schema, j) for j in times]}
    return Schema(kinds, categories, names, ordered), levels, steps


def _class_steps(classes: list[Any]) -> Steps:
    labels = [own.tolist() for own in classes]
    is_plain = len(labels) == 1 and repr(labels[0]) == repr(list(range(len(labels[0]))))
    return {} if is_plain else {"classes": labels[0] if len(labels) == 1 else labels}


def _objective(model: Any, view: TreeSum, for_lightgbm: bool) -> tuple[str | None, str, float]:
    """Return the library's objective or None, its link, and the factor on the raw scores."""
    link, factor = {
        "logistic": ("sigmoid", 1.0),
        "doubled_logistic": ("sigmoid", 2.0),
        "samme": ("softmax", 1 / max(1, view.n_outputs - 1)),
    }.get(view.link, (view.link, 1.0))
    kind = "ranking" if isinstance(model, BoostedTreesRanker) else link
    return _objective_name(kind, view, for_lightgbm), link, factor


def _objective_name(kind: str, view: TreeSum, for_lightgbm: bool) -> str | None:
    place = for_lightgbm + 2 * (view.n_outputs > 1)
    return _OBJECTIVES[kind][place] if kind in _OBJECTIVES else None


def _restated(model: Any, caller: str) -> tuple[LibraryModel, Steps]:
    """Return the model that the file holds, and the steps that are left to the caller."""
    view, for_lightgbm = tree_sum(model, caller, takes_offset=True), caller == "to_lightgbm"
    steps = _class_steps(view.classes)
    source: Any = getattr(model, "_source", None)  # only compat's estimators have one
    if source is not None and source.hashed:
        raise ValueError(f"{caller} cannot express this {view.owner}: it hashes its categories.")
    if source is not None and not np.isnan(missing := model._read_as_missing()):
        steps["missing"] = [missing]
    is_same_library = isinstance(model, lightgbm.LGBMModel if for_lightgbm else xgboost.XGBModel)
    if is_same_library and not view.schema.checks_names:
        source = source.of_rounds(range(len(model._booster.rounds))).on_codes()
        steps["categories"] = {_key(view.schema, j): own for j, own in source.levels.items()}
        return source, steps
    objective, link, factor = _objective(model, view, for_lightgbm)
    if objective is None:
        steps["link"] = link
        link, objective = "identity", _objective_name("identity", view, for_lightgbm)
    names = view.schema.names
    # XGBoost refuses these characters in a name.
    is_barred = names is not None and not for_lightgbm and set("".join(names)) & set("[]<")
    classes = view.classes[0] if len(view.classes) == 1 and link in ("sigmoid", "softmax") else None
    booster = _booster(view, link, factor)
    restated = LibraryModel(view.schema, booster, str(objective), classes=classes).on_codes()
    schema, levels, reading = _coded(restated.schema, None if is_barred else names)
    steps |= reading | {
        role: [_key(view.schema, j)] for role, j in view.schema.roles.items() if role != "query"
    }
    steps["ranks"] = [] if view.ranks is None else view.ranks.tolist()
    # Told that the fit had no category columns, LightGBM refuses one. It would read its codes.
    notes: dict[str, Any] = {} if levels else {"pandas_categorical": []}
    return replace(restated, schema=schema, levels=levels, notes=notes), steps


def _needed(steps: Steps) -> Steps:
    single = ("missing", "offset", "exposure")
    return {name: step[0] if name in single else step for name, step in steps.items() if step}


def to_xgboost(model: Any, path: str | os.PathLike[str]) -> Steps:
    """Write a fitted tree, forest or booster as a model file that XGBoost loads.

    XGBoost rounds its input and its sums to float32, and reads the absent entries of a sparse
    matrix as missing. A forest of classes predicts their shares, a column for each.

    Parameters
    ----------
    model : estimator
    path : str or path
        A name that ends in ".json" gives JSON, and any other UBJSON.

    Returns
    -------
    steps : dict
        What the file cannot do itself, by column name or position. It has only those of these
        keys that the model needs.

        - "categories": a list for each column. Give the file a value's position in it, and NaN for
          any other value, or the code in "unseen". If the model was fitted on a frame, the library
          does that itself for a frame whose categorical columns all have the category dtype, and
          hold text or numbers.
        - "seconds": the columns of dates, times or durations, to be given in seconds.
        - "missing": a number to replace by NaN.
        - "offset", "exposure": a column to add to the raw score, or whose logarithm to add.
        - "link": a function that is still to apply; "isolation" is ``-2 ** -x``.
        - "ranks": sort each row's quantiles, and take them in this order.
        - "classes": the label of each class.

    Examples
    --------
    >>> from ensemble_core import BoostedTreesClassifier
    >>> model = BoostedTreesClassifier().fit([["a"], ["b"]] * 20, ["no", "yes"] * 20)
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     to_xgboost(model, f"{folder}/model.json")
    {'classes': ['no', 'yes'], 'categories': {0: ['a', 'b']}}
    """
    restated, steps = _restated(model, "to_xgboost")
    attributes = {
        k: v for k, v in restated.notes.get("attributes", {}).items() if k != "best_iteration"
    }
    xgboost_writer.write(replace(restated, notes=restated.notes | {"attributes": attributes}), path)
    return _needed(steps)


def to_lightgbm(model: Any, path: str | os.PathLike[str]) -> Steps:
    """Write a fitted tree, forest or booster as a model file that LightGBM loads.

    Parameters
    ----------
    model : estimator
    path : str or path

    Returns
    -------
    steps : dict
        What the file cannot do itself, as in :func:`to_xgboost`.

    Examples
    --------
    >>> from ensemble_core import RandomForestRegressor
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     to_lightgbm(RandomForestRegressor().fit([[0], [1]], [2, 4]), f"{folder}/model.txt")
    {}
    """
    restated, steps = _restated(model, "to_lightgbm")
    Path(path).expanduser().write_bytes(lightgbm_writer.to_text(restated).encode())
    return _needed(steps)
