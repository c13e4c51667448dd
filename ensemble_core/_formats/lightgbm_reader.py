"""Read LightGBM's text models, from release 2 on."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._data import ColumnOptions
from .._gbdt.model import Booster
from .._utils.typing import Ints
from .model import OWN_ATTRIBUTE, LibraryModel, NotExactError
from .nodes import Nodes, arrays_of
from .reading import (
    MOST_FEATURES,
    MOST_OUTPUTS,
    by_column,
    codes_in_sets,
    damage_reported,
    positions_among,
    read_count,
    read_names,
    read_vector,
    schema_of,
)

SUBJECT = "a model of LightGBM"
ZERO = float(np.float32(1e-35))  # LightGBM reads a value of at most this size as 0
IS_SET, DEFAULT_LEFT = 1, 2  # the low bits of ``decision_type``; the next two are one of these
NO_MISSING, ZERO_IS_MISSING, NAN_IS_MISSING = 0, 1, 2
LINKS = {
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair", "quantile"), "identity"),
    **dict.fromkeys(("mape", "lambdarank", "rank_xendcg", "custom"), "identity"),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), "exp"),
    **dict.fromkeys(("binary", "multiclassova", "cross_entropy", "xentropy"), "sigmoid"),
    **dict.fromkeys(("cross_entropy_lambda", "xentlambda"), "softplus"),
    "multiclass": "softmax",
}


def default_names(n_features: int) -> list[str]:
    """Return what LightGBM calls the columns of an array."""
    return [f"Column_{column}" for column in range(n_features)]


def _fields(block: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in block.split("\n") if line)


def _sets(fields: dict[str, str], places: Any, is_set: Any) -> dict[int, Ints]:
    """Return the codes that go left at each categorical split, which are the bits of some words."""
    if not is_set.any():
        return {}
    ends = read_vector(fields["cat_boundaries"].split(), np.int64)
    words = read_vector(fields["cat_threshold"].split(), "<u4")
    numbers = places[is_set].astype(np.int64)
    if (np.diff(ends, prepend=0, append=len(words)) < 0).any() or numbers.min() < 0:
        raise ValueError("a set of categories lies outside their list")
    if len(set(numbers.tolist())) < len(numbers):
        raise ValueError("two splits share a set of categories")
    return {
        node: np.flatnonzero(
            np.unpackbits(words[ends[k] : ends[k + 1]].view(np.uint8), bitorder="little")
        )
        for node, k in zip(np.flatnonzero(is_set).tolist(), numbers.tolist(), strict=True)
    }


def _nodes(fields: dict[str, str]) -> tuple[Nodes, set[int]]:
    """Return the splits and then the leaves, and the missing types of the numeric splits."""
    if int(fields.get("is_linear", 0)):
        raise NotExactError("LightGBM's linear leaves (linear_tree) cannot be converted.")
    leaf_values = read_vector(fields["leaf_value"].split(), np.float64)
    n_leaves = read_count(fields["num_leaves"], "num_leaves", len(leaf_values))
    n_splits = n_leaves - 1

    def read(name: str, dtype: Any, size: int = n_splits, is_needed: bool = True) -> Any:
        words = fields[name].split() if size and is_needed else fields.get(name, "").split()
        if not words and not is_needed:
            return np.zeros(size, dtype)
        if len(words) != size and size:
            raise ValueError(f"{name} has {len(words)} entries in a tree of {n_leaves} leaves")
        return read_vector(words[:size], dtype)

    def padded(at_splits: Any, filler: Any = 0) -> Any:
        return np.append(at_splits, np.full(n_leaves, filler, at_splits.dtype))

    def both(name: str, dtype: Any) -> Any:
        at_splits = read(f"internal_{name}", dtype, is_needed=False)
        return np.append(at_splits, read(f"leaf_{name}", dtype, n_leaves, is_needed=False))

    left, right = (read(f"{side}_child", np.int64) for side in ("left", "right"))
    if max(left.max(initial=-1), right.max(initial=-1)) >= n_splits:
        raise ValueError("a split's child is not in its tree")
    kinds, given = read("decision_type", np.int64), read("threshold", np.float64)
    is_set, missing_types = kinds & IS_SET != 0, kinds >> 2 & 3
    tiny = np.where(given < 0, np.nextafter(-ZERO, -1), ZERO)
    threshold = np.where(np.abs(given) <= ZERO, tiny, given)
    missing_left = np.where(missing_types == NO_MISSING, given >= 0, kinds & DEFAULT_LEFT != 0)
    counts, weights = both("count", np.int64), both("weight", np.float64)
    nodes = Nodes(
        padded(np.where(left < 0, n_splits + ~left, left), -1),
        padded(np.where(right < 0, n_splits + ~right, right), -1),
        padded(read("split_feature", np.int64)),
        padded(threshold),
        padded(missing_left & ~is_set),
        both("value", np.float64)[:, None],
        weights if weights.any() else counts.astype(np.float64),
        counts,
        padded(read("split_gain", np.float64, is_needed=False)),
        np.append(np.arange(n_splits), np.arange(n_leaves)),
        _sets(fields, given, is_set),
    )
    return nodes, set(missing_types[~is_set].tolist())


def _levels(frame_levels: Any, seen: dict[int, Ints]) -> dict[int, list[Any]]:
    """Match the categories of the training frame with the categorical features, if they fit.

    The file does not say which columns they belong to, and also has those of ordered columns.
    """
    if frame_levels is None or len(frame_levels) != len(seen):
        return {}
    levels = dict(zip(sorted(seen), frame_levels, strict=True))
    fits = all(seen[column].max(initial=0) < len(values) for column, values in levels.items())
    return levels if fits else {}


def _seen_codes(
    trees: Sequence[Nodes], infos: list[str], parameters: dict[str, str]
) -> dict[int, Ints]:
    """Return the codes that the file has for each categorical feature."""
    seen = codes_in_sets(trees, len(infos))
    listed = parameters.get("categorical_feature", "").split(",")
    for column, info in enumerate(infos):
        if info != "none" and not info.startswith("["):
            codes = read_vector(info.split(":"), np.int64)
            seen[column] = np.union1d(seen.get(column, codes[:0]), codes[codes >= 0])
        elif info == "none" and str(column) in listed:
            seen.setdefault(column, np.zeros(0, np.int64))
    return seen


def _categories(
    trees: Sequence[Nodes], seen: dict[int, Ints], levels: dict[int, list[Any]]
) -> tuple[dict[int, list[Any]], dict[int, ColumnOptions]]:
    """Restate the trees' sets, in place, as positions. Return the categories and the options."""
    known = {j: np.arange(len(levels[j])) if j in levels else codes for j, codes in seen.items()}
    for nodes in trees:
        for node, codes in nodes.sets.items():
            nodes.sets[node] = positions_among(known[int(nodes.feature[node])], codes)
    own_codes = {column: codes.tolist() for column, codes in seen.items() if len(codes)}
    ordered = {column: ColumnOptions(is_ordered=True) for column in levels if column not in seen}
    return own_codes | levels, ordered


def _objective(text: str) -> tuple[str, str, float]:
    """Return the name, the link and the factor on the raw score."""
    name, *options = text.split() or ["custom"]
    if name not in LINKS:
        raise NotExactError(f"LightGBM's objective {name!r} is not known.")
    sigmoid = float(dict(option.partition(":")[::2] for option in options).get("sigmoid", 1))
    if not 0 < sigmoid < math.inf:
        raise ValueError(f"its sigmoid is {sigmoid}")
    return name, "square" if "sqrt" in options else LINKS[name], sigmoid


def _json_line(text: str, name: str) -> Any:
    _, found, rest = text.rpartition(f"\n{name}:")
    return json.loads(rest.partition("\n")[0]) if found else None


def _footer(text: str) -> tuple[dict[str, str], Any, dict[str, Any]]:
    """Return the parameters of the fit, the categories of its frame, and our own attribute."""
    lines = text.partition("\nparameters:\n")[2].partition("end of parameters")[0].split("\n")
    parameters = dict(line[1:-1].partition(": ")[::2] for line in lines if line.startswith("["))
    frame_levels = _json_line(text, "pandas_categorical")
    if frame_levels is not None and not all(isinstance(each, list) for each in frame_levels):
        raise ValueError("pandas_categorical is not a list of lists")
    return parameters, frame_levels, _json_line(text, OWN_ATTRIBUTE) or {}


def read(data: str | bytes) -> LibraryModel:
    """Return the model that a file's text holds."""
    with damage_reported(SUBJECT):
        text = (data if isinstance(data, str) else data.decode()).replace("\r\n", "\n")
        body, end, footer = text.partition("\nend of trees")
        head, *blocks = body.split("\nTree=")
        header = _fields(head)
        if not end or "max_feature_idx" not in header:
            raise ValueError("its list of trees has no start or no end")
        n_features = read_count(int(header["max_feature_idx"]) + 1, "num_feature", MOST_FEATURES)
        stated = header.get("num_tree_per_iteration", header["num_class"])
        n_outputs = read_count(stated, "num_tree_per_iteration", MOST_OUTPUTS)
        names = read_names(header["feature_names"].split(" "), n_features)
        infos = read_names(header["feature_infos"].split(" "), n_features) or []
        n_trees = len(header["tree_sizes"].split()) if "tree_sizes" in header else len(blocks)
        if len(blocks) != n_trees or n_trees % n_outputs:
            raise ValueError("some of its trees are missing")
        fields = list(map(_fields, blocks))
        parsed = list(map(_nodes, fields))
        trees, missing_types = [nodes for nodes, _ in parsed], set().union(*(s for _, s in parsed))
        if {ZERO_IS_MISSING, NAN_IS_MISSING} <= missing_types:
            raise NotExactError("Only some rounds of this LightGBM model have zero_as_missing.")
        parameters, frame_levels, own = _footer(footer)
        seen = _seen_codes(trees, infos, parameters)
        levels = by_column(own.get("levels") or _levels(frame_levels, seen), n_features)
        categories, options = _categories(trees, seen, levels)
        name, link, sigmoid = _objective(header.get("objective", ""))
        pairs = [arrays_of(nodes, n_features) for nodes in trees]
        starts = range(0, n_trees, n_outputs)
        rounds = [[arrays for arrays, _ in pairs[i : i + n_outputs]] for i in starts]
        names = None if names == default_names(n_features) else names
        notes = {
            "parameters": parameters,
            **({} if "levels" in own else {"pandas_categorical": frame_levels}),
            "feature_infos": infos,
            "monotone_constraints": list(map(int, header.get("monotone_constraints", "").split())),
            "shrinkage": [float(fields[i].get("shrinkage", 1)) for i in starts],
        }
        return LibraryModel(
            schema_of(n_features, names, categories, options, own),
            Booster(link, np.zeros(n_outputs), rounds, [1.0] * len(rounds), n_features),
            name,
            sigmoid=sigmoid,
            is_average="average_output" in header,
            levels=levels,
            missing=0.0 if ZERO_IS_MISSING in missing_types else math.nan,
            absent_is_missing=ZERO_IS_MISSING in missing_types,
            truncates=True,
            numbers=[[numbers for _, numbers in pairs[i : i + n_outputs]] for i in starts],
            notes=notes,
        )
