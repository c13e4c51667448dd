"""Have the libraries write the small files in samples/: python -m tests.convert.make_samples

The tests of stored models convert them, and the fuzzer of the readers starts from them.
"""

import json

import catboost
import lightgbm
import numpy as np
import xgboost

from tests.storage.common import SAMPLES, sample_columns, table


def write(folder):
    X, y, labels = table(200)
    X, codes = sample_columns(X), np.unique(labels, return_inverse=True)[1]
    small = {"n_estimators": 2, "max_depth": 2}
    sets = small | {"enable_categorical": True, "max_cat_to_onehot": 1}
    xgboost.XGBClassifier(**sets).fit(X, codes).save_model(folder / "xgboost_classes.json")
    xgboost.XGBRegressor(booster="dart", rate_drop=1, **sets).fit(X, y).save_model(
        folder / "xgboost_dart.ubj"
    )
    xgboost.XGBRegressor(multi_strategy="multi_output_tree", **small).fit(
        X.assign(colour=X["colour"].cat.codes, shop=X["shop"].cat.codes), np.column_stack([y, -y])
    ).save_model(folder / "xgboost_vectors.json")
    sets = small | {"verbose": -1, "min_data_per_group": 2, "min_child_samples": 2}
    lightgbm.LGBMClassifier(**sets).fit(X, labels).booster_.save_model(
        folder / "lightgbm_classes.txt"
    )
    lightgbm.LGBMRanker(boosting_type="rf", subsample=0.5, subsample_freq=1, **sets).fit(
        X, codes, group=[10] * 20
    ).booster_.save_model(folder / "lightgbm_forest.txt")
    sets = small | {"cat_features": ["colour", "shop"], "one_hot_max_size": 40, "border_count": 3}
    sets |= {"verbose": 0, "allow_writing_files": False}
    catboost.CatBoostClassifier(**sets).fit(X, labels).save_model(
        str(folder / "catboost_classes.json"), "json"
    )
    catboost.CatBoostRegressor(grow_policy="Depthwise", **sets).fit(
        X, y + 5 * (X["colour"] == "red")
    ).save_model(str(folder / "catboost_nested.json"), "json")
    for path in folder.glob("catboost_*"):
        document = json.loads(path.read_text())
        del document["model_info"]["catboost_version_info"]  # it has a person's address
        path.write_text(json.dumps(document))


if __name__ == "__main__":
    write(SAMPLES)
