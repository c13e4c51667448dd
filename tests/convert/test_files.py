"""Files of older releases open, and damaged ones raise a ValueError.

Each file in old/ was written by the release in its name, which also predicted expected.npz.
"""

import json
import random
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ensemble_core._formats import reading
from ensemble_core.convert import from_model
from tests.convert.mutation import mutant, try_out

OLD = Path(__file__).parent / "old"
EXPECTED = dict(np.load(OLD / "expected.npz"))
X = EXPECTED.pop("X")


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_of_an_older_release(name):
    found = from_model(OLD / name).predict_proba(X)
    assert_allclose(
        found if found.shape[1] > 2 else found[:, 1],
        EXPECTED[name],
        0,
        1e-12 if "lightgbm" in name else 1e-6,
    )


def test_a_damaged_file_is_refused_or_predicts(tmp_path):
    below = random.Random(0).randrange
    outcomes = [try_out(mutant(below), tmp_path / "model", n % 8 == 0) for n in range(400)]
    assert 100 < sum(outcomes) < 300


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("left_children", 0, "damaged"),
        ("right_children", 2**31, "damaged"),
        ("split_indices", 3, "beyond"),
    ],
)
def test_a_cycle_or_an_index_out_of_range_is_refused(field, value, words, tmp_path):
    document = json.loads((OLD / "xgboost-1.7.6.json").read_text())
    document["learner"]["gradient_booster"]["model"]["trees"][0][field][0] = value
    (tmp_path / "model").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=words):
        from_model(tmp_path / "model")


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"CBM1",
        b'{"a":' * 100_000,
        *(
            b"{L" + (1).to_bytes(8) + b"a[$" + kind + b"#L" + (2**60).to_bytes(8)
            for kind in (b"Z", b"d")
        ),
    ],
    ids=["empty", "cbm", "deep", "nulls", "floats"],
)
def test_what_is_no_model_is_refused(data, tmp_path):
    (tmp_path / "model").write_bytes(data)
    with pytest.raises(ValueError, match="neither|damaged"):
        from_model(tmp_path / "model")


def test_an_oversized_file_is_not_read(monkeypatch):
    monkeypatch.setattr(reading, "MOST_BYTES", 100)
    with pytest.raises(ValueError, match="at most 100"):
        from_model(OLD / "lightgbm-3.3.5.txt")
