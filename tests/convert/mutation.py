"""Change a file of XGBoost, LightGBM or CatBoost, and use whatever still converts.

Reading it and predicting may raise only ValueError. No use may crash, hang or take much memory.
"""

import copy
import json
import math
import re
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from ensemble_core._formats.reading import parse_document
from ensemble_core.convert import from_model
from tests.storage.common import SAMPLES, sample_columns, table
from tests.storage.mutation import NUMBERS, places_in, use_fully

VALUES = (
    *NUMBERS,
    *(None, True, 0.5, 1e308, -1e-308, math.nan, math.inf, "", "a", "{}", "[]", "[1,2]"),
    *([], [0], [[0]], [None], ["a", "a"], {}, {"a": 0}),
)
WORDS = [*(json.dumps(value).strip('"').encode() for value in VALUES), b"none", b"1:2", b"\n"]
X, Y, _ = table(20)
X = sample_columns(X)


@cache
def seeds():
    paths = [*SAMPLES.iterdir(), *(Path(__file__).parent / "old").glob("*-*")]
    return [path.read_bytes() for path in sorted(paths)]


@cache
def _as_json(data):
    return json.dumps(parse_document(data))


def _change_document(data, pick, n_changes):
    document = json.loads(_as_json(data))
    for _ in range(n_changes):
        places = places_in(document) or [(document, "a")]
        # A key is drawn before its place, or else the trees' long lists would get most changes.
        key = pick(list(dict.fromkeys(key for _, key in places)))
        node = pick([node for node, own in places if own == key])
        way = pick(("value", "value", "text", "other", "delete", "repeat"))
        if way == "value":
            node[key] = copy.deepcopy(pick(VALUES))
        elif way == "text":  # XGBoost's sizes are strings
            node[key] = pick(WORDS).decode()
        else:
            with suppress(KeyError):
                other, name = pick(places)
                if way == "other":
                    node[key] = copy.deepcopy(other[name])
                elif way == "repeat" and isinstance(node, list):
                    node.append(copy.deepcopy(node[key]))
                else:
                    del node[key]
    return json.dumps(document).encode()


def _change_text(data, pick):
    lines = data.split(b"\n")
    place = pick([n for n, line in enumerate(lines) if not line.startswith(b"[") or n % 8 == 0])
    words = re.split(rb"([ =:,])", lines[place])
    way = pick(("word", "word", "word", "delete", "other"))
    if way == "word":
        words[pick(range(min(2, len(words) - 1), len(words), 2))] = pick(WORDS)
    lines[place] = {"word": b"".join(words), "delete": b"", "other": pick(lines)}[way]
    return b"\n".join(lines)


def _change_bytes(data, pick):
    place = pick(range(len(data) + 1))
    new = pick((b"", b"\0", b"\x7f", b"\xff", bytes([pick(b"[]{}$#ZNTFiUIlLdDHCS")])))
    return data[:place] + new + data[place + pick((1, 1, 1, 0, 9, len(data))) :]


def mutant(below):
    """Return a changed file. ``below(n)`` makes each choice in range(n)."""

    def pick(options):
        return options[below(len(options))]

    data, n_changes = pick(seeds()), 1 + below(3) * below(2)
    is_raw = below(2 if data.startswith(b"{L") else 16) == 1
    if data.startswith(b"{") and not is_raw:
        return _change_document(data, pick, n_changes)
    for _ in range(n_changes):
        data = (_change_bytes if is_raw else _change_text)(data, pick)
    return data


def try_out(data, path, is_thorough):
    """Tell whether the file converts; if so, predict, and perhaps call everything."""
    path.write_bytes(data)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            model = from_model(path)
        except ValueError:
            return False
        for rows in (X, np.ones((2, model.n_features_in_))):
            with suppress(ValueError):
                assert len(model.predict(rows)) == len(rows)
    if is_thorough:
        use_fully(model, X, Y)
    return True
