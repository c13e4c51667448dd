"""What earlier releases stored must load, and answer as it did."""

import json
import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator

import ensemble_core as ec
from ensemble_core._storage._helpers import KINDS as HELPERS
from ensemble_core._storage._stored import _KINDS, FORMAT_VERSION, MIGRATIONS
from tests.stored import make

FILES = sorted([*make.HERE.glob("v*/*.ecm"), *make.HERE.glob("v*/*.pkl")])


def test_every_format_has_its_models_and_a_way_forward():
    assert {path.parent.name for path in FILES} == {f"v{n + 1}" for n in range(FORMAT_VERSION)}
    assert sorted(MIGRATIONS) == list(range(1, FORMAT_VERSION))


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_public_class_is_stored_in_each_format_that_had_it(version):
    folder = make.HERE / f"v{version}"
    names = set(make.PUBLIC)
    if version < FORMAT_VERSION:
        names &= json.loads((folder / "keys.json").read_text()).keys()
    expected = {f"{name}{suffix}" for name in names for suffix in (".pkl", ".npz")}
    expected |= {f"{name}.ecm" for name in names if issubclass(make.PUBLIC[name], BaseEstimator)}
    assert sorted(expected - {path.name for path in folder.iterdir()}) == []


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_stored_model_answers_as_it_did(path):
    model = ec.load(path) if path.suffix == ".ecm" else pickle.loads(path.read_bytes())
    assert type(model) is make.PUBLIC.get(path.stem, type(model))
    found = make.expected_of(model, path.parent)
    with np.load(path.with_suffix(".npz")) as expected:
        assert expected.files
        for name in expected.files:
            if expected[name].dtype.kind == "f":  # BLAS rounds differently on other processors
                assert_allclose(found[name], expected[name], rtol=1e-12, atol=1e-14, err_msg=name)
            else:
                assert_array_equal(found[name], expected[name], err_msg=name)


def test_no_pickle_names_a_private_module_but_that_of_rebuild():
    pickles = b"".join(path.read_bytes() for path in FILES if path.suffix == ".pkl")
    assert set(re.findall(rb"ensemble_core\.[a-z_.]+", pickles)) == {b"ensemble_core._storage"}


def test_the_keys_of_every_state_are_those_of_the_format():
    pinned = json.loads((make.HERE / f"v{FORMAT_VERSION}" / "keys.json").read_text())
    found = make.state_keys(make.every_model())
    pinned = {kind: keys for kind, keys in pinned.items() if kind not in HELPERS}  # not our keys
    assert {kind: found.get(kind) for kind in pinned} == pinned, (
        "Stored state has changed. Raise FORMAT_VERSION, add a migration, and run "
        "`python -m tests.stored.make`."
    )
    kinds = {name for name, cls in _KINDS.items() if not cls.__subclasses__()}
    assert kinds - found.keys() == {"CalibratorInput"}  # see tests/storage/test_calibrators.py


def test_the_script_never_overwrites():
    with pytest.raises(FileExistsError):
        make.write(make.HERE / "v1")
