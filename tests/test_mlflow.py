"""Models go into MLflow with their parameters, and come back."""

import pytest
from numpy.testing import assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC

import ensemble_core as ec
from tests.storage.common import assert_same_answers, example, numbers_of, table

mlflow = pytest.importorskip("mlflow")
X, _, LABELS = table()


def test_a_run_records_each_model_and_its_parameters():
    booster = example(ec.BoostedTreesClassifier).set_params(max_leaves=3)
    first = CalibratedClassifierCV(booster, cv=2).fit(X, LABELS)
    second = CalibratedClassifierCV(ec.DecisionTreeClassifier(), cv=3).fit(X, LABELS)
    with mlflow.start_run() as run:
        one = ec.mlflow.log_model(first, method="predict_proba", registered_model_name="grades")
        two = ec.mlflow.log_model(second, params={"note": "plain"})
    recorded = mlflow.get_run(run.info.run_id).data.params
    assert (recorded["model.cv"], recorded["model.estimator__max_leaves"]) == ("2", "3")
    own = mlflow.get_logged_model(two.model_id).params
    assert (own["cv"], own["note"]) == ("3", "plain")
    assert_same_answers(first, ec.mlflow.load_model("models:/grades/1"), X)
    assert_same_answers(second, ec.mlflow.load_model(two.model_uri), X)
    assert_array_equal(mlflow.pyfunc.load_model(one.model_uri).predict(X), first.predict_proba(X))


def test_trust_is_not_read_from_the_logged_model():
    vote = ec.VotingClassifier([("svc (rbf)", SVC())]).fit(numbers := numbers_of(X), LABELS)
    uri = ec.mlflow.log_model(vote, trusted=[SVC], extra_pip_requirements=["scipy"]).model_uri
    assert_same_answers(vote, ec.mlflow.load_model(uri, trusted=[SVC]), numbers)
    with pytest.raises(ValueError, match="pass trusted="):
        ec.mlflow.load_model(uri)


def test_mistakes_are_named(tmp_path):
    with pytest.raises(ValueError, match="no method 'predict_proba'"):
        ec.mlflow.log_model(ec.DecisionTreeRegressor(), method="predict_proba")
    with pytest.raises(ValueError, match="not a model that ensemble_core.mlflow logged"):
        ec.mlflow.load_model(str(tmp_path))
