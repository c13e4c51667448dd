"""Whatever a model holds comes back from its file, and from its pickle."""

import copy
import datetime as dt
import pickle
import pickletools
from collections import OrderedDict
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.callback import FitCallback
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Bunch

import ensemble_core as ec
from ensemble_core._storage import _sklearn
from ensemble_core._storage._files import encode
from tests.common import (
    PUBLIC_CLASSES,
    assert_same_tree,
    monitor_of,
)
from tests.storage.common import (
    assert_same_answers,
    data_for,
    example,
    fitted,
    numbers_of,
    reloaded,
    table,
)
from tests.stored.make import variants

pytestmark = pytest.mark.filterwarnings("ignore")
ROUTES = [reloaded, lambda model: pickle.loads(pickle.dumps(model)), copy.deepcopy]
X, Y, LABELS = table()
NUMBERS = numbers_of(X)


def modules_in_pickle(model):
    operations = pickletools.genops(pickle.dumps(model, protocol=2))
    names = {arg.split()[0] for op, arg, _ in operations if op.name == "GLOBAL"}
    return {name for name in names if name.startswith(("ensemble_core", "sklearn", "scipy"))}


def fitted_attributes(model):
    names = [name for name in dir(model) if name.endswith("_") and not name.startswith("_")]
    names = [name for name in names if not name.startswith("oof_")]  # which files leave out
    return {name: type(getattr(model, name)) for name in names if hasattr(model, name)}


@pytest.mark.parametrize("cls", PUBLIC_CLASSES, ids=lambda cls: cls.__name__)
def test_every_estimator(cls):
    model, rows = example(cls), data_for(example(cls), 20, seed=1)[0]
    unfitted = reloaded(model)
    assert repr(unfitted) == repr(model)
    fitted(model)
    assert_same_answers(model, fitted(unfitted), rows)
    assert modules_in_pickle(model) == {"ensemble_core._storage"}
    early = reloaded(model)
    attributes = fitted_attributes(model)  # which fills its caches, and makes its members
    for twin in (early, *(route(model) for route in ROUTES)):
        assert type(twin) is cls
        assert repr(twin) == repr(model)
        assert fitted_attributes(twin) == attributes
        assert_same_answers(model, twin, rows)


def test_variants_and_nested_ensembles():
    models = variants()
    vote = ec.VotingClassifier([("bag", models["bag_of_boosters"]), ("gone", "drop")])
    stack = ec.StackingClassifier([("vote", vote), ("frozen", models["frozen_vote"])], cv=2)
    for model in (*models.values(), fitted(stack)):
        assert modules_in_pickle(model) == {"ensemble_core._storage"}
        for route in ROUTES:
            assert_same_answers(model, route(model), X)


@pytest.mark.parametrize("route", ROUTES)
def test_frozen_members_stay_frozen_and_shared(route):
    vote = route(variants()["frozen_vote"])
    assert vote.estimators_[0] is vote.estimators[0][1]
    assert clone(vote).estimators[0][1] is vote.estimators_[0]


def test_constant_stand_ins_are_plain_data():
    model = ec.ApprovalVotingClassifier(ec.DecisionTreeClassifier(), code="one_vs_one")
    model.fit(NUMBERS, LABELS, sample_weight=LABELS == "top")
    assert any(isinstance(member, DummyClassifier) for member in model.estimators_)
    assert modules_in_pickle(model) == {"ensemble_core._storage"}
    for route in ROUTES:
        assert_same_answers(model, route(model), NUMBERS)


WARM = [cls for cls in PUBLIC_CLASSES if "warm_start" in example(cls).get_params()]


@pytest.mark.parametrize("cls", WARM, ids=lambda cls: cls.__name__)
def test_a_warm_start_goes_on_after_a_load(cls):
    model = fitted(example(cls).set_params(warm_start=True))
    more = {"n_estimators" if "n_estimators" in model.get_params() else "max_iter": 5}
    twin = fitted(reloaded(model).set_params(**more))
    assert_same_answers(fitted(model.set_params(**more)), twin, X)


@pytest.mark.parametrize(
    "value",
    [
        *(2**80, -0.0, np.nan, -np.inf, 'a\0"]\\ \ud800 é', b"\0\xff", (), (1, (2.0, [True]))),
        *({1: 2.0, "1": None, (0, "a"): [3], None: 4}, {"list": ["ref", 0]}, {3}, frozenset("a")),
        *(OrderedDict(b=1, a=2), Bunch(a=[1]), slice(1, None, 2), range(2, 9, 3), Decimal("1.10")),
        *(np.float32(0.1), np.int8(-3), np.True_, np.str_("é"), np.str_(""), np.float64(2)),
        *(np.datetime64("2020-01-02", "D"), np.timedelta64(3, "10ms"), np.datetime64("NaT", "s")),
        *(np.zeros((0, 3)), np.array(3), np.arange(6, dtype=">i2").reshape(2, 3).T, np.eye(3)[::2]),
        *(np.array(["a", "bé"]), np.array(["a"], "T"), np.array([[1, "a"], [None, 2.5]], object)),
        *(np.float32, float, np.dtype("u2"), dt.date(2020, 1, 2), dt.timedelta(-1, 2, 3)),
        dt.datetime(2020, 10, 25, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Paris")),
        dt.time(1, 2, tzinfo=dt.timezone(dt.timedelta(hours=2))),
        *(pd.Timestamp("2020-01-01 00:00:00.000000001", tz="Asia/Tokyo"), pd.Timedelta(1, "ns")),
        pd.Period("2020-02", "M"),
        *(pd.Interval(0, 1.5), pd.Index(["a", "b"]), pd.Series([1.0, 2.0], ["a", "b"], name="w")),
    ],
    ids=ascii,
)
def test_a_value_keeps_its_type(value):
    found = reloaded(ec.DecisionTreeClassifier(class_weight=value)).class_weight
    assert type(found) is type(value)
    assert repr(found) == repr(value)


def test_a_random_state_goes_on_where_it_was():
    source = np.random.RandomState(3)
    source.normal(size=3)
    twin = reloaded(ec.RandomForestRegressor(random_state=source)).random_state
    assert_array_equal(twin.normal(size=700), source.normal(size=700))


DAYS = pd.date_range("2020-03-28", periods=3, tz="Europe/Paris")
KINDS_OF_VALUE = [
    *(["a", "b", "é"], [3, 7, 2**62 + 1], [True, False, True]),
    *(DAYS, DAYS.tz_localize(None), DAYS.date, DAYS - DAYS[0], pd.cut([1, 5, 9], 3)),
]


@pytest.mark.parametrize("values", KINDS_OF_VALUE, ids=lambda values: type(values[0]).__name__)
def test_categories_and_labels_of_any_kind(values):
    column = pd.Series(values).repeat(2)
    frame = pd.DataFrame({'any text: "é"': column.astype("category")})
    model = ec.DecisionTreeClassifier().fit(frame, column)
    twin = reloaded(model)
    assert twin.predict(frame).tolist() == model.predict(frame).tolist()
    assert len(set(twin.predict(frame).tolist())) == column.nunique()
    assert_array_equal(twin.classes_, model.classes_, strict=True)
    assert_array_equal(twin.categories_[0], model.categories_[0], strict=True)
    with pytest.raises(ValueError, match="feature names"):
        twin.predict(frame.set_axis(["other"], axis=1))


@pytest.mark.parametrize("scale", [1, 1e-300, 0.5, 70_000, 2.0**40])
def test_every_number_of_a_tree_is_kept(scale):
    rows, y, _ = table(300)
    targets = np.column_stack([np.maximum(np.rint(y * 40), 0), y > 1]) * scale
    for criterion in ("squared_error", "absolute_error"):
        model = ec.DecisionTreeRegressor(criterion=criterion)
        model.fit(rows, targets, sample_weight=np.arange(300) % 3 * scale)
        assert_same_tree(model.tree_, reloaded(model).tree_)


def test_a_wide_table_takes_a_byte_for_each_column():
    wide = sparse.eye_array(4, 100_000, format="csr")
    model = ec.DecisionTreeRegressor().fit(wide, range(4))
    assert len(encode(model)) < 102_000
    assert_same_answers(model, reloaded(model), wide)


@pytest.mark.parametrize("route", ROUTES)
def test_metadata_requests_and_output_settings(route):
    with config_context(enable_metadata_routing=True):
        tree = ec.DecisionTreeClassifier(max_depth=1).set_fit_request(sample_weight="mass")
        linear = LogisticRegression().set_fit_request(sample_weight=False)
        vote = ec.VotingClassifier([("tree", tree), ("linear", linear)])
        twin = route(vote.set_output(transform="pandas"))
        assert repr(twin.get_metadata_routing()) == repr(vote.get_metadata_routing())
        for each in (vote, twin):
            each.fit(NUMBERS, LABELS, mass=np.arange(len(X)) ** 3)
    pd.testing.assert_frame_equal(route(twin).transform(NUMBERS), vote.transform(NUMBERS))
    assert modules_in_pickle(tree) == {"ensemble_core._storage"}


def test_callbacks_are_left_out_of_a_file_but_not_of_a_pickle():
    able = [cls for cls in PUBLIC_CLASSES if hasattr(cls, "set_callbacks")]
    for model in (LogisticRegression(), *map(example, able)):
        plain = encode(model)
        model.set_callbacks(monitor_of("accuracy"))
        assert encode(model) == plain
        assert pickle.loads(pickle.dumps(model))._skl_callbacks


class Checkpoint(FitCallback):
    """A callback that saves the model as it stands."""

    def __init__(self):
        self.models = []

    def setup(self, estimator, context):
        pass

    teardown = on_fit_task_begin = setup

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        self.models.append((copy.copy(fitted_estimator), reloaded(fitted_estimator)))


@pytest.mark.parametrize(
    "cls", [ec.RandomForestRegressor, ec.BaggingRegressor, ec.BoostedTreesRegressor]
)
def test_a_callback_can_save_the_model_so_far(cls):
    checkpoint = Checkpoint()
    example(cls).set_callbacks(checkpoint).fit(X, Y)
    assert len(checkpoint.models) > 1
    for twin, loaded in checkpoint.models:
        assert not {"_known", "_callback_fit_ctx"} & vars(twin).keys()
        assert_same_answers(twin, loaded, X)


def test_a_pipeline_around_a_model():
    scaled = make_pipeline(SimpleImputer(), StandardScaler())
    columns = ColumnTransformer([("size", scaled, ["size"])], remainder="passthrough")
    model = make_pipeline(columns.set_output(transform="pandas"), example(ec.BoostedTreesRegressor))
    assert_same_answers(model.fit(X, Y), reloaded(model), X)


TREE = ec.DecisionTreeClassifier(max_depth=2, random_state=0)
MANY_TARGETS = [name for name, path in _sklearn.PUBLIC_NAMES.items() if "multioutput" in path]
ARGUMENTS = {
    "ColumnTransformer": [[("a", StandardScaler(), [0])]],
    "FeatureUnion": [[("a", StandardScaler())]],
    "Pipeline": [[("a", StandardScaler())]],
    "FrozenEstimator": [LogisticRegression().fit(NUMBERS, LABELS)],
    "LeavePGroupsOut": [2],
    "LeavePOut": [1],
    "PredefinedSplit": [np.arange(len(X)) % 2],
    **{name: [TREE] for name in ("RFE", "RFECV", "SelectFromModel", *MANY_TARGETS)},
    **{name: [TREE] for name in ("FixedThresholdClassifier", "TunedThresholdClassifierCV")},
    **{name: [TREE, {"max_depth": [1]}] for name in _sklearn.PUBLIC_NAMES if "Search" in name},
}


@pytest.mark.parametrize("name", _sklearn.PUBLIC_NAMES)
def test_the_classes_of_scikit_learn_that_are_plain_data(name):
    value = _sklearn._class_named(_sklearn.PUBLIC_NAMES[name])(*ARGUMENTS.get(name, []))
    vars(value).update({"Cs": 1, "cv": 2} if name == "LogisticRegressionCV" else {})
    rows, y = (
        np.abs(NUMBERS.to_numpy()) + np.arange(len(X))[:, None] % [2, 3],
        np.arange(len(X)) % 2,
    )
    if hasattr(value, "split"):
        vars(value).update({"random_state": 0} if "Shuffle" in name or "Repeated" in name else {})
        twin = reloaded(ec.VotingRegressor([], cv=value)).cv
        folds = (each.split(rows, y, np.arange(len(X)) % 6) for each in (value, twin))
        for ours, theirs in zip(*folds, strict=True):
            assert_array_equal(ours[1], theirs[1])
    elif name.startswith("Label"):
        assert_same_answers(value.fit(LABELS), reloaded(value), LABELS)
    else:
        rows = rows[:, 0] if name == "IsotonicRegression" else rows
        y = np.column_stack([y, 1 - y]) if name in MANY_TARGETS else y
        assert_same_answers(value.fit(rows, y), reloaded(value), rows)
