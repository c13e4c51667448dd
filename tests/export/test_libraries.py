"""XGBoost and LightGBM load our models, and predict the same."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import ensemble_core as ec
from ensemble_core.export import to_lightgbm, to_xgboost

from ..convert.common import CODES, COUNTS, FRAME, THREE, TWO, Y

xgb, lgb = map(pytest.importorskip, ("xgboost", "lightgbm"))
MANY = (np.arange(500) * 7 % 61 + 100 * (CODES % 3)).astype(str)
ROWS = FRAME.assign(
    town=FRAME.town.astype(str),
    street=MANY,
    size=pd.Categorical(CODES % 4, [3, 1, 0, 2], ordered=True),
    years=1.0 + CODES,
)
LATER = ROWS.assign(
    town=ROWS.town.mask(CODES == 1, "new"),
    street=ROWS.street.mask(CODES == 2),
    d=ROWS.d.mask(CODES == 3),
)
FEW = {"n_estimators": 6, "random_state": 0}


def coded(frame, steps):
    """Do what the steps say of the input."""
    codes = {
        name: frame[name].astype(object).map({v: k for k, v in enumerate(own)})
        for name, own in steps.get("categories", {}).items()
    }
    values = frame.assign(**codes).astype(float)
    return values.fillna(steps.get("unseen", {})).to_numpy()


def served(model, library, path, frame):
    if library == "lightgbm":
        steps = to_lightgbm(model, path / "model")
        start = np.log(frame[steps["exposure"]]) if "exposure" in steps else 0.0
        return steps, lgb.Booster(model_file=path / "model").predict(coded(frame, steps)) * np.exp(
            np.array(start)
        )
    steps = to_xgboost(model, path / library)
    margin = np.log(frame[steps["exposure"]]) if "exposure" in steps else None
    return steps, xgb.Booster(model_file=path / library).inplace_predict(
        coded(frame, steps), base_margin=margin
    )


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (ec.BoostedTreesClassifier(random_state=0), np.where(TWO, "yes", "no")),
        (ec.BoostedTreesClassifier(**FEW, categorical_method="ordered_target"), THREE),
        (ec.BoostedTreesRegressor(**FEW, loss="poisson", exposure_feature="years"), COUNTS),
        (ec.BoostedTreesRegressor(**FEW, loss="quantile", quantile=[0.6, 0.5]), Y),
        (ec.RandomForestClassifier(**FEW, max_depth=5), THREE),
        (ec.BaggingRegressor(**FEW, max_features=4), Y),
        (ec.AdaBoostClassifier(**FEW), THREE),
        (ec.GradientBoostingClassifier(**FEW, loss="exponential"), TWO),
        (ec.IsolationForest(**FEW), None),
        (ec.compat.XGBClassifier(**FEW), TWO),
        (ec.compat.LGBMRegressor(**FEW), Y),
        (ec.compat.CatBoostClassifier(**FEW, verbose=0), THREE),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_libraries_predict_the_same(model, y, tmp_path):
    model = clone(model).fit(ROWS, y)
    expected = getattr(model, "predict_proba", getattr(model, "score_samples", model.predict))(
        LATER
    )
    for library, tolerance in (("lightgbm", 1e-12), ("model.json", 1e-5), ("model.ubj", 1e-5)):
        steps, found = served(model, library, tmp_path, LATER)
        found = -(2.0**-found) if steps.get("link") == "isolation" else found
        found = np.sort(found)[:, steps["ranks"]] if "ranks" in steps else found
        assert_allclose(
            found, expected if found.ndim == expected.ndim else expected[:, 1], tolerance, tolerance
        )


def test_the_libraries_recode_a_frame_of_categories(tmp_path):
    rows = ROWS[["a", "street"]].astype({"street": "category"})
    model, later = ec.BoostedTreesRegressor(**FEW).fit(rows, Y), rows[CODES % 3 > 0]
    later = later.assign(street=later.street.cat.remove_unused_categories())
    to_xgboost(model, tmp_path / "model.json"), to_lightgbm(model, tmp_path / "model")
    assert_allclose(
        xgb.Booster(model_file=tmp_path / "model.json").inplace_predict(later),
        model.predict(later),
        atol=1e-5,
    )
    for loaded in (
        lgb.Booster(model_file=tmp_path / "model"),
        ec.convert.from_model(tmp_path / "model"),
    ):
        assert_allclose(loaded.predict(later), model.predict(later), atol=1e-12)


def test_rankers_and_survival_boosters_keep_their_scores(tmp_path):
    ranker = ec.BoostedTreesRanker(**FEW).fit(ROWS, THREE, groups=np.arange(500) // 10)
    times = np.rec.fromarrays([TWO == 1, COUNTS + 1], names="event,time")
    for model in (
        ranker,
        *(ec.BoostedTreesSurvival(**FEW, loss=loss).fit(ROWS, times) for loss in ("cox", "aft")),
    ):
        for library in ("lightgbm", "model.json"):
            assert_allclose(
                served(model, library, tmp_path, LATER)[1], model.predict(LATER), atol=1e-5
            )
