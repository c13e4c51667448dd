"""A newcomer's mistakes are named."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import ensemble_core as ec


@pytest.mark.parametrize(
    ("cls", "name", "hint"),
    [
        (ec.BoostedTreesClassifier, "num_leaves", "Here it is max_leaves."),
        (ec.HistGradientBoostingRegressor, "num_leaves", "Here it is max_leaf_nodes."),
        (ec.HistGradientBoostingRegressor, "n_estimators", "Here it is max_iter."),
        (ec.BoostedTreesRegressor, "early_stopping_rounds", "Here it is n_iter_no_change."),
        (ec.RandomForestRegressor, "objective", "Here it is criterion."),
        (ec.GradientBoostingClassifier, "scale_pos_weight", "Here rows are weighted by"),
        (ec.DecisionTreeRegressor, "max_dept", "Did you mean max_depth?"),
    ],
)
def test_a_parameter_of_another_library_gets_our_name(cls, name, hint):
    with pytest.raises(TypeError, match=f"unexpected keyword argument '{name}'. {hint}"):
        cls(**{name: 3})
    with pytest.raises(ValueError, match=f"Invalid parameter '{name}' .*{hint}"):
        ec.BaggingRegressor(cls()).set_params(**{f"estimator__{name}": 3})


def test_a_dask_frame_is_sent_to_the_dask_functions():
    frame = pytest.importorskip("dask.dataframe").from_dict({"x": [0, 1]}, npartitions=1)
    with pytest.raises(TypeError, match=r"ensemble_core\.dask"):
        ec.RandomForestRegressor().fit(frame, [0, 1])


@pytest.mark.parametrize(
    ("model", "arguments", "hint"),
    [
        (ec.BoostedTreesClassifier(), {"eval_set": []}, "'eval_set'. Here it is X_val and y_val."),
        (ec.GradientBoostingClassifier(), {"eval_set": []}, "validation_fraction, a parameter"),
        (ec.BoostedTreesClassifier(), {"eval_metric": "auc"}, "scoring, a parameter of the con"),
        (ec.BoostedTreesClassifier(), {"callbacks": []}, "set_callbacks"),
        (ec.BoostedTreesClassifier(scoring="auc"), {}, "Here it is 'roc_auc'."),
        (ec.HistGradientBoostingClassifier(scoring="Logloss"), {}, "Here it is 'neg_log_loss'."),
        (ec.VotingRegressor([], scoring="rmse"), {}, "Here it is 'neg_root_mean_squared_error'."),
        (ec.BoostedTreesRegressor(loss="l1"), {}, "Here it is 'absolute_error'."),
        (ec.BoostedTreesRegressor(max_depth=-1), {}, "Here it is None."),
        (ec.BoostedTreesRegressor(verbose=-1), {}, "Here it is 0."),
    ],
)
def test_so_does_an_argument_of_fit_or_a_value(model, arguments, hint):
    with pytest.raises(TypeError, match=hint):
        model.fit([[0], [1]], [0, 1], **arguments)


def test_numbers_with_a_unit_are_refused():
    table = pd.DataFrame({"load": [f"{i % 30} kg" for i in range(200)]})
    with pytest.raises(ValueError, match="'load' of X is text that looks like numbers"):
        ec.DecisionTreeRegressor().fit(table, np.arange(200))


def test_the_member_that_fails_is_named():
    vote = ec.VotingRegressor([("tree", ec.DecisionTreeRegressor()), ("line", Ridge())])
    with pytest.raises(ValueError, match=r"fitting the member .*line.* \(Ridge\)"):
        vote.fit(pd.DataFrame({"town": ["Oslo", "Lima"]}), [1, 2])
