"""A ``Booster`` of ``compat`` becomes an estimator."""

import pytest
from numpy.testing import assert_allclose

from ensemble_core import explain, load, save
from ensemble_core.compat import lightgbm, xgboost
from ensemble_core.convert import from_model
from tests.compat.common import TWO, TWO_VAL, X_VAL, X


def of_xgboost():
    rows, held = xgboost.DMatrix(X, TWO), xgboost.DMatrix(X_VAL, TWO_VAL)
    options = {"evals": [(held, "held")], "early_stopping_rounds": 3, "verbose_eval": False}
    booster = xgboost.train({"objective": "binary:logistic"}, rows, 99, **options)
    return booster, booster.predict(held)


def of_lightgbm():
    rows, held = lightgbm.Dataset(X, TWO), lightgbm.Dataset(X_VAL, TWO_VAL)
    options = {"callbacks": [lightgbm.early_stopping(3)], "keep_training_booster": True}
    booster = lightgbm.train({"objective": "binary"}, rows, 99, [held], **options)
    return booster, booster.predict(X_VAL)


@pytest.mark.parametrize("train", [of_xgboost, of_lightgbm])
def test_the_errors_name_from_model_which_predicts_the_same(train, tmp_path):
    booster, expected = train()
    with pytest.raises(TypeError, match="from_model"):
        save(booster, tmp_path / "model")
    with pytest.raises(TypeError, match="from_model"):
        explain.shap_values(booster, X)
    save(from_model(booster), tmp_path / "model")
    assert_allclose(load(tmp_path / "model").predict_proba(X_VAL)[:, 1], expected, atol=1e-6)
