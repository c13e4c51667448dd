"""A newcomer's mistakes are named."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import ensemble_core as ec


@pytest.mark.parametrize("rows", [{"age": 3}, [{"age": 3}]])
def test_dicts_are_pointed_to_a_frame(rows):
    model = ec.DecisionTreeRegressor().fit(pd.DataFrame({"age": [1, 2]}), [1, 2])
    with pytest.raises(ValueError, match="a table, not dicts"):
        model.predict(rows)


def test_numbers_with_a_unit_are_refused():
    table = pd.DataFrame({"load": [f"{i % 30} kg" for i in range(200)]})
    with pytest.raises(ValueError, match="'load' of X is text that looks like numbers"):
        ec.DecisionTreeRegressor().fit(table, np.arange(200))


def test_the_member_that_fails_is_named():
    vote = ec.VotingRegressor([("tree", ec.DecisionTreeRegressor()), ("line", Ridge())])
    with pytest.raises(ValueError, match=r"fitting the member .*line.* \(Ridge\)"):
        vote.fit(pd.DataFrame({"town": ["Oslo", "Lima"]}), [1, 2])
